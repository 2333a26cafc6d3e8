"""Score `find` on real frames: with no training, beside the peer, and after learning from 101 sentences.

python benchmarks/finding.py [tables] [names] [labs] [photos]
"""

import csv
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from statistics import mean

from bench import training
from peer import PEER, Peer
from PIL import Image
from real_frames import REQUESTS, copy_frames, frame_folder, requests_folder, requests_in

import wordground
from groundcore.reference.status import RISK
from wordground.cli.inputs import pictures_at
from wordground.evaluation.requests import FIGURES, evaluate_requests


def trained(name: str, scratch: Path) -> wordground.Model:
    if not (root := scratch / "sentences").exists():
        with (REQUESTS / "descriptions.csv").open(encoding="utf-8", newline="") as file:
            copy_frames((row["item"] for row in csv.DictReader(file)), root)
        shutil.copyfile(REQUESTS / "descriptions.csv", root / "descriptions.csv")
    command = [sys.executable, "-m", "wordground", *training(root, scratch / name, f"model={name}")]
    subprocess.run(command, check=True, stdout=sys.stderr)
    return wordground.load(scratch / name / "model.ckpt")


def peer_figures(peer: Peer, name: str) -> dict[str, float]:
    """The peer always acts, on one mask. That is right if it holds a fitting pixel, and one object will do."""
    seen = cache(lambda item: peer.see(pictures_at([frame_folder(item)])[0].read().rgb))
    requests, hits = requests_in(name), []
    for request in requests:
        mask = peer.find(seen(request["item"]), request["text"])
        hits.append(any(mask[y, x] for x, y in request["at"]))
    pairs = list(zip(requests, hits, strict=True))
    right = mean(hit and (len(one["at"]) == 1 or one.get("any", False)) for one, hit in pairs)
    likeliest = mean(hit for one, hit in pairs if one["at"])
    return {"right": right, "settled": right, "likeliest": likeliest, "found_wrong": 1 - mean(hits)}


def as_photos(folder: Path) -> Path:
    """Keep only the colour of each frame."""
    for item in filter(Path.is_dir, list(folder.iterdir())):
        rgb = pictures_at([item])[0].read().rgb
        shutil.rmtree(item)
        Image.fromarray(rgb).save(item.with_suffix(".png"))
    return folder


def main(names: list[str], scratch: Path) -> None:
    folders = {name: requests_folder("tables" if name == "photos" else name, scratch / name) for name in names}
    peer = Peer()
    models = {"base": wordground.load("base"), "base, geometry alone": wordground.load("base", segmenter="geometry")}
    models |= {name: trained(name, scratch) for name in ("gsem", "bayes")}
    print(f"| Requests | Model | {' | '.join(FIGURES)} |\n|---|---|{'--:|' * len(FIGURES)}")
    for name, folder in folders.items():
        if name == "photos":
            rows = {"base": evaluate_requests(models["base"], as_photos(folder), RISK)["figures"]}
        else:
            rows = {title: evaluate_requests(model, folder, RISK)["figures"] for title, model in models.items()}
            rows[PEER] = peer_figures(peer, name)
        for title, figures in rows.items():
            cells = ("" if figures[one] is None else f"{figures[one]:.3f}" for one in FIGURES)
            print(f"| {name} | {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1:] or ["tables", "names"], Path(folder))
