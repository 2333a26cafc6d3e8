"""Colour names, read from pixels, where an image-text network is easily misled by print and by neighbours."""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from PIL import ImageColor
from torch import Tensor

from groundcore.vision.colours import oklab
from groundcore.vision.cutouts import Cutout
from groundcore.vision.samples import colours_of

# Each basic colour as a camera sees it: lit, in shade, and pale.
SHADES = {
    "red": "e01b24 b01825 801820 c84048 a03040 601018",
    "orange": "ff8c1a e87820 d06818 f0a050 ffa040 d88830",
    "yellow": "ffee20 e8d030 d0b828 f0e890 d8d080 b8a830 e8c040 c0b870 a09820",
    "green": "20b030 108020 185830 80c050 608838 407860 98d098 204838 30a080 788830",
    "cyan": "20d0d8 30a8b0 208890 90e0e8",
    "blue": "1030e0 101890 2860c0 4070b0 88b0e8 203060 5090e0 3848a0 7898c8",
    "purple": "8020c0 602080 a060d0 482058 b088d8 a030a0",
    "pink": "ff80b8 f0a8c0 e04090 d880a0",
    "brown": "885028 603818 a07040 483020 805848 b08858 985838 584038",
    "white": "ffffff e8e8e8 d0d0d0 d8d8f0 c0c4d8 f0e8d8",
    "grey": "b0b0b0 909090 707070 585858 8890a0 a0a098",
    "black": "000000 181818 303030 282838",
}
BASIC = list(SHADES)
# Other names, and the basic colours that they may look like.
KINDRED = {
    "blue": "blue cyan", "navy": "blue", "turquoise": "cyan", "teal": "cyan green", "aqua": "cyan", "olive": "green",
    "violet": "purple", "lilac": "purple", "lavender": "purple", "magenta": "pink purple", "maroon": "red",
    "crimson": "red", "scarlet": "red", "burgundy": "red", "beige": "brown yellow white", "tan": "brown",
    "cream": "yellow white", "ivory": "white", "gold": "yellow orange", "golden": "yellow orange",
    "silver": "grey white", "copper": "brown orange", "bronze": "brown",
}  # fmt: skip
COLOUR_NAMES = frozenset([*BASIC, *KINDRED])
VIVIDNESS = 1.7  # people name a surface's own colour, which is more vivid than the pixels that show it
CHROMA_WEIGHT = 1.8  # light and shade change lightness more than they change hue
SOFTNESS = 0.07
DIMMEST_WHITE = 0.6


def colour_shares(cutouts: Sequence[Cutout]) -> Float[Tensor, "object colour+1"]:
    """Return the share of each object's pixels that has each basic colour, and then the object's lightness."""
    gain = torch.tensor([1 / max(cutout.white, DIMMEST_WHITE) for cutout in cutouts])
    pixels = oklab((colours_of(cutouts) * gain[:, None, None]).clamp(max=1))
    shades = [(name, ImageColor.getrgb(f"#{code}")) for name in BASIC for code in SHADES[name].split()]
    weights = torch.tensor([1, CHROMA_WEIGHT, CHROMA_WEIGHT])
    seen = pixels * torch.tensor([1, VIVIDNESS, VIVIDNESS])
    distances = torch.cdist(seen * weights, oklab(torch.tensor([rgb for _, rgb in shades]) / 255) * weights)
    by_shade = (-((distances / SOFTNESS) ** 2) / 2).softmax(-1).mean(1)
    naming = torch.tensor([[float(name == basic) for basic in BASIC] for name, _ in shades])
    return torch.cat([by_shade @ naming, pixels[..., 0].mean(1, keepdim=True)], dim=1)


def share_of(name: str, shares: Float[Tensor, "object colour+1"]) -> Float[Tensor, " object"]:
    return shares[:, [BASIC.index(basic) for basic in KINDRED.get(name, name).split()]].sum(1)
