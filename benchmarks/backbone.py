"""Seconds a picture for DINOv2-small's features, beside the same network run plainly by transformers."""

from functools import partial

import numpy as np
import torch
from bench import Row, timed
from PIL import Image
from torch import Tensor

from groundcore.pretrained import CPU, Pretrained
from groundcore.vision.backbones import USUAL_SIDE, backbone_features, on_black_square
from groundcore.vision.cutouts import Cutout
from groundcore.vision.objects import cut_out
from groundcore.vision.view import View

PICTURES, REPEATS = 16, 2
PEER_BATCHES = (2, 4, 8)  # the quickest counts
LEAST_COSINE = 0.995  # leaves room for bfloat16


def patchworks() -> list[Cutout]:
    tiles = np.random.default_rng(0).integers(30, 255, (PICTURES, 6, 8, 3), dtype=np.uint8)
    return [cut_out(View(np.asarray(Image.fromarray(one).resize((160, 120)))))[0] for one in tiles]


@torch.inference_mode()
def plainly(network: torch.nn.Module, preprocessor: dict, cutouts: list[Cutout], batch: int) -> Tensor:
    squares = torch.from_numpy(np.stack([on_black_square(cutout, USUAL_SIDE) for cutout in cutouts]))
    pixels = (squares / 255 - torch.tensor(preprocessor["image_mean"])) / torch.tensor(preprocessor["image_std"])
    return torch.cat([network(pixel_values=own).pooler_output for own in pixels.permute(0, 3, 1, 2).split(batch)])


def run() -> list[Row]:
    source, cutouts = Pretrained.pin("facebook/dinov2-small"), patchworks()
    peer = partial(plainly, source.load().float().eval(), source.read_json("preprocessor_config.json"))
    backbone_features(source, CPU, cutouts[:1])  # loads the network
    their_seconds = min(timed(partial(peer, cutouts, batch), REPEATS)[0] for batch in PEER_BATCHES)
    our_seconds, ours = timed(lambda: backbone_features(source, CPU, cutouts), REPEATS * len(PEER_BATCHES))
    cosine = float(torch.cosine_similarity(ours[:4], peer(cutouts[:4], 4)).min())
    assert cosine > LEAST_COSINE, f"the features differ: their cosine is {cosine:.4f}"
    return [
        ("DINOv2-small features a picture", "transformers, float32", their_seconds / PICTURES, our_seconds / PICTURES)
    ]
