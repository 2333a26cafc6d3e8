"""Install gensim into the Python that runs this. It needs a C++ compiler, and takes about a minute.

gensim has no wheel for Python 3.14, and the C files in its source archive come from a Cython too old for it. Without
them, its own build makes new ones. The archive lacks the source of one module, edit distance, which is left out.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

VERSION = "4.4.0"


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        source = Path(scratch, f"gensim-{VERSION}")
        pip("download", "--no-deps", "--no-binary=gensim", "--dest", scratch, f"gensim=={VERSION}")
        shutil.unpack_archive(f"{source}.tar.gz", scratch)
        for generated in [*source.rglob("*.c"), *source.rglob("*.cpp")]:
            generated.unlink()
        (source / "gensim/similarities/fastss.pyx").write_text("FastSS = editdist = None\n")  # gensim imports these
        pip("install", source)
