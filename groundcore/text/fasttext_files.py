"""FastText's vectors, from the files in which they are published."""

import gzip
import shutil
import struct
import zlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from groundcore.cache import digest, made_once
from groundcore.errors import WordgroundError, needing

ENDINGS = (".bin", ".vec", ".bin.gz", ".vec.gz")
_MAGIC = 793712314
_HEADER = struct.Struct("<i4xi28xi24xii")  # the magic number, dimensions, buckets, words and labels


@lru_cache(maxsize=1)
def read_vectors(path: Path) -> Callable[[str], np.ndarray]:
    """A .bin builds a new word's vector from its letters. A .vec is a plain list, in which a new word gets zeros."""
    if not path.name.lower().endswith(ENDINGS):
        raise WordgroundError(f"{path}: FastText vectors end in {', '.join(ENDINGS)}. Unpack or rename it.")
    try:
        if path.name.lower().endswith((".bin", ".bin.gz")):
            with needing("fasttext", path.name):
                import fasttext

            _check_whole(plain := _unpacked(path) if path.suffix.lower() == ".gz" else path)
            return fasttext.load_model(str(plain)).get_word_vector
        with needing("gensim", path.name):
            from gensim.models import KeyedVectors

        listed = KeyedVectors.load_word2vec_format(str(path))
    except (OSError, ValueError, EOFError, struct.error, zlib.error) as error:
        raise WordgroundError(f"{path}: cannot be read as FastText vectors ({error}). Check model.vectors.") from error
    return lambda word: listed[word] if word in listed else np.zeros(listed.vector_size, np.float32)


def _unpacked(path: Path) -> Path:
    def unpack(draft: Path) -> None:
        with gzip.open(path) as packed, draft.open("wb") as plain:
            try:
                shutil.copyfileobj(packed, plain)
            except gzip.BadGzipFile as error:  # an OSError, which would be blamed on the cache's disk
                raise ValueError(error) from error

    return made_once(f"vectors/{digest(repr((path, path.stat().st_size, path.stat().st_mtime_ns)))}.bin", unpack)


def _check_whole(path: Path) -> None:
    """FastText's own loader reads past the end of a file that was cut short, and then hangs or returns nonsense."""
    with path.open("rb") as file:
        magic, dim, buckets, words, labels = _HEADER.unpack(file.read(_HEADER.size))
    if magic == _MAGIC and path.stat().st_size < 4 * dim * (buckets + words + (labels or words)):
        raise EOFError("the file is cut short")
