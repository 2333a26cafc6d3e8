"""The user's cache: downloads, generated scenes, and tensors kept under a hash of what they came from."""

import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import safetensors.torch
from filelock import FileLock
from pooch import os_cache
from safetensors import SafetensorError
from torch import Tensor

from groundcore.errors import WordgroundError
from groundcore.files import whole, writing


def cache_folder() -> Path:
    return Path(os.environ.get("WORDGROUND_CACHE") or os_cache("wordground")).absolute()


def digest(*parts: bytes | str | Path) -> str:
    """Hash the parts. A path stands for its file's content."""
    return hashlib.sha256(b"".join(map(_hash, parts))).hexdigest()[:32]


def made_once(name: str, make: Callable[[Path], object]) -> Path:
    """Return a file or folder of the cache, having `make` write it if it is missing. Other runs wait their turn."""
    path = cache_folder() / name
    if not path.exists():
        with writing(path), FileLock(f"{path}.lock"):
            if not path.exists():
                with whole(path) as draft:
                    make(draft)
    return path


def recall(key: str) -> dict[str, Tensor] | None:
    """Return what was remembered, or None where the entry is missing or cut short."""
    try:
        return safetensors.torch.load(_entry(key).read_bytes())
    except OSError, SafetensorError:
        return None


def remember(key: str, tensors: Mapping[str, Tensor]) -> None:
    # A full or read-only cache costs time, not the answer.
    with suppress(WordgroundError), whole(_entry(key)) as draft:
        draft.write_bytes(safetensors.torch.save({name: value.clone().contiguous() for name, value in tensors.items()}))


def _hash(part: bytes | str | Path) -> bytes:
    if isinstance(part, Path):
        with part.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    return hashlib.sha256(part.encode(errors="surrogatepass") if isinstance(part, str) else part).digest()


def _entry(key: str) -> Path:
    return cache_folder() / "tensors" / key[:2] / f"{key}.safetensors"
