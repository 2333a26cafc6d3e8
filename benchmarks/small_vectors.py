"""Train small FastText vectors on an English dictionary, for `reproduce bayes --vectors`.

python benchmarks/small_vectors.py /usr/share/dictd/gcide.dict.dz small.bin

That file is from Debian's dict-gcide. The published vectors are far better, and are several gigabytes.
"""

import gzip
import re
import sys
import tempfile
from pathlib import Path

import fasttext

if __name__ == "__main__":
    dictionary, out = sys.argv[1:]
    entries = gzip.decompress(Path(dictionary).read_bytes()).decode("latin-1").lower().split("\n\n")
    with tempfile.TemporaryDirectory() as folder:
        (text := Path(folder, "text")).write_text("\n".join(" ".join(re.findall("[a-z]+", one)) for one in entries))
        fasttext.train_unsupervised(str(text), "skipgram", dim=50, epoch=2, bucket=200_000, thread=1).save_model(out)
