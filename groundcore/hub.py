"""A pretrained model's files. The network is touched only for those that the local cache lacks, or holds cut short."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError, safe_open

from groundcore.errors import WordgroundError

LARGE = 20_000_000  # bytes, from which a download is announced

Part = Sequence[Sequence[str]]  # sets of files, any one of which will do; the best first

CONFIG: Part = [["config.json"]]
PREPROCESSOR: Part = [["preprocessor_config.json"]]
WEIGHTS: Part = [
    ["model.safetensors"],
    ["model.safetensors.index.json"],
    ["pytorch_model.bin"],
    ["pytorch_model.bin.index.json"],
]
TOKENIZER: Part = [
    [*settings, *vocabulary]
    for settings in (["tokenizer_config.json"], [])
    for vocabulary in (
        ["tokenizer.json"],
        ["vocab.txt"],
        ["vocab.json", "merges.txt"],
        ["spiece.model"],
        ["sentencepiece.bpe.model"],
        ["tokenizer.model"],
    )
]


def fetch(name: str, revision: str | None, part: Part) -> Path:
    """Return the folder that holds this part of a model on the hub."""
    # The cache cannot tell a tokenizer that has no settings from one whose settings have yet to come.
    complete = [files for files in part if part is not TOKENIZER or "tokenizer_config.json" in files]
    files = next((files for files in complete if all(_cached(name, revision, file) for file in files)), None)
    with _reaching(name, revision):
        files = files or (part[0] if len(part) == 1 else _offered(name, revision, part))
        first, *_ = [_cached(name, revision, file) or _download(name, revision, file) for file in files]
        if first.name.endswith(".index.json"):
            for shard in sorted(set(json.loads(first.read_bytes())["weight_map"].values())):
                _cached(name, revision, shard) or _download(name, revision, shard)
    return first.parent


def _cached(name: str, revision: str | None, file: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with _reaching(name, revision):
        found = try_to_load_from_cache(name, file, revision=revision)
    return Path(found) if isinstance(found, str) and _is_whole(Path(found)) else None


def _is_whole(path: Path) -> bool:
    try:
        if path.suffix == ".safetensors":
            with safe_open(path, "numpy"):  # which compares the header with the file's length
                return True
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 16))
            ending = file.read().rstrip()
    except OSError, SafetensorError:
        return False
    return ending.endswith((b"}", b"]")) if path.suffix == ".json" else bool(ending)


def _offered(name: str, revision: str | None, part: Part) -> Sequence[str]:
    from huggingface_hub import list_repo_files

    try:
        offered = set(list_repo_files(name, revision=revision))
    except Exception:
        offered = {file for files in part for file in files if _cached(name, revision, file)}
        if not any(offered.issuperset(files) for files in part):
            raise
    for files in part:
        if offered.issuperset(files):
            return files
    raise FileNotFoundError(f"it has no {part[0][-1]}")


def _download(name: str, revision: str | None, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    known = hf_hub_download(name, file, revision=revision, dry_run=True)
    if known.file_size and known.file_size >= LARGE:
        sys.stderr.write(f"Downloading {file} of {name}, once: {known.file_size / 1e6:,.0f} MB.\n")
    return Path(hf_hub_download(name, file, revision=revision, force_download=known.is_cached))


@contextmanager
def _reaching(name: str, revision: str | None) -> Iterator[None]:
    try:
        yield
    except WordgroundError:
        raise
    except Exception as error:  # each HTTP client has its own exception types
        cause = str(error).strip().partition("\n")[0]
        command = f"hf download {name}" + (f" --revision {revision}" if revision else "")
        raise WordgroundError(
            f"{name}: this pretrained model is not whole in the local cache and could not be downloaded ({cause}). "
            f"Check the name, or run `{command}` where huggingface.co can be reached."
        ) from error
