"""The real frames that the benchmarks use, none of which may be shipped. README.md gives their sources."""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from datamodules.downloads import Download, download
from groundcore.cache import cache_folder

REQUESTS = Path(__file__).with_name("requests")
FRAMES = Path(os.environ.get("FRAMES") or cache_folder() / "data" / "frames")
OSD = "https://raw.githubusercontent.com/PointCloudLibrary/data/5c26bdd0591ba150b91858b5c9fe5e91cb39ae86/segmentation/mOSD"


def requests_in(name: str) -> list[dict]:
    return [json.loads(line) for line in (REQUESTS / f"{name}.jsonl").read_text("utf-8").splitlines()]


def frame_folder(item: str) -> Path:
    """Return a frame's folder. A table of the Object Segmentation Database downloads if it is not there."""
    if (FRAMES / item).is_dir():
        return FRAMES / item
    if (part := item.rstrip("0123456789")) not in ("learn", "test"):
        raise SystemExit(f"{FRAMES / item} is missing. benchmarks/README.md says where to get it.")
    return download("frames", [Download(f"{OSD}/{part}/{item}.pcd", f"{item}/view.pcd")]) / item


def copy_frames(items: Iterable[str], folder: Path) -> Path:
    """Make a data folder of these frames."""
    for item in set(items):
        shutil.copytree(frame_folder(item), folder / item, copy_function=shutil.copyfile)
    return folder


def requests_folder(name: str, folder: Path) -> Path:
    """Make a folder for `evaluate --requests`."""
    copy_frames((request["item"] for request in requests_in(name)), folder)
    shutil.copyfile(REQUESTS / f"{name}.jsonl", folder / "requests.jsonl")
    return folder
