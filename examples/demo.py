"""Ask a few requests about a generated scene, and draw the answers side by side.

python examples/demo.py CKPT OUT.png
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import wordground
from datamodules.scenes.layout import sample_scene
from datamodules.scenes.raycast import render
from wordground.drawing import draw_match

SEED = 2
REQUESTS = [
    ("en", "Could you take the thing out of the red crate?"),
    ("en", "the bottle"),
    ("en", "both bottles, please"),
    ("en", "put the bottle on the right in the pan"),
    ("es", "dame lo que hay encima del barril"),
    ("en", "the blue cup"),
]
COLUMNS = 3


def main(checkpoint: str, out: Path) -> None:
    rgb, depth, mask, camera = render(sample_scene(np.random.default_rng(SEED), objects=7, twins=True))
    view, model = wordground.View(rgb, depth, camera, mask), wordground.load(checkpoint)
    (seen,) = model.see(view)
    panels = []
    for language, text in REQUESTS:
        match = model.find(seen, text, language)
        print(f"{text:58} {match.status:10} {match.question or match.objects or ''}")
        panels.append(draw_match(view, mask, match))

    width, height = (max(sides) for sides in zip(*(panel.size for panel in panels), strict=True))
    sheet = Image.new("RGB", (COLUMNS * width, -(-len(panels) // COLUMNS) * height), panels[0].getpixel((0, -1)))
    for number, panel in enumerate(panels):
        sheet.paste(panel, (number % COLUMNS * width, number // COLUMNS * height))
    out.parent.mkdir(parents=True, exist_ok=True)
    sheet.reduce(2).save(out)
    print(f"\nThe answers are drawn in {out}\n")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
