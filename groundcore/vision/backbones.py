"""Features from a pretrained vision network: any that transformers or timm can load."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from PIL import Image
from torch import Tensor

from groundcore.errors import WordgroundError
from groundcore.pretrained import Pretrained, for_inference, in_quickest_precision, quickest_precision
from groundcore.vision.cutouts import Cutout

MARGIN = 0.045  # of the side, all round the object
CPU_BATCH = 4  # larger batches fall out of the processor's cache
USUAL_SIDE = 224

_FIRST_USE = threading.Lock()


class Backbone(NamedTuple):
    embed: Callable[[Float[Tensor, "object 3 side side"]], Float[Tensor, "object feature"]]
    side: int
    mean: Sequence[float]
    std: Sequence[float]
    device: torch.device

    @torch.no_grad()
    def __call__(self, cutouts: Sequence[Cutout]) -> Float[Tensor, "object feature"]:
        squares = torch.from_numpy(np.stack([on_black_square(cutout, self.side) for cutout in cutouts]))
        mean, std = (torch.tensor(values, device=self.device) for values in (self.mean, self.std))
        batches = squares.split(CPU_BATCH if self.device.type == "cpu" else len(squares))
        pixels = (((batch.to(self.device) / 255 - mean) / std).permute(0, 3, 1, 2) for batch in batches)
        with in_quickest_precision(self.device):
            return torch.cat([self.embed(batch).float() for batch in pixels]).cpu()


def backbone_features(source: Pretrained, device: torch.device, cutouts: Sequence[Cutout]) -> Tensor:
    """Load the network only when some picture is not in the cache."""
    with _FIRST_USE:
        backbone = _loaded(source, device)
    return backbone(cutouts)


def on_black_square(cutout: Cutout, side: int) -> np.ndarray:
    """Show the object alone and whole, in its own proportions."""
    margin = round(MARGIN * side)
    alone = Image.fromarray(cutout.rgb * cutout.inside[..., None])
    scale = (side - 2 * margin) / max(alone.size)
    width, height = (max(1, round(length * scale)) for length in alone.size)
    square = Image.new("RGB", (side, side))
    square.paste(alone.resize((width, height), Image.Resampling.BICUBIC), ((side - width) // 2, (side - height) // 2))
    return np.asarray(square)


@lru_cache(maxsize=4)
def _loaded(source: Pretrained, device: torch.device) -> Backbone:
    config = source.read_json("config.json")
    return _from_timm(source, config, device) if "pretrained_cfg" in config else _from_transformers(source, device)


def _from_timm(source: Pretrained, config: dict[str, Any], device: torch.device) -> Backbone:
    network, trained_on = source.load_timm(), config["pretrained_cfg"]
    network.reset_classifier(0)
    side = trained_on["input_size"][-1]
    network = for_inference(network, device, quickest_precision(device))
    return Backbone(network, side, trained_on["mean"], trained_on["std"], device)


def _from_transformers(source: Pretrained, device: torch.device) -> Backbone:
    network = source.load()
    network = getattr(network, "vision_model", network)  # a model of pictures and text, such as CLIP
    if network.main_input_name != "pixel_values":
        raise WordgroundError(f"{source.name}: this model does not read pictures. Try facebook/dinov2-small.")
    if network.config.model_type == "dinov2":
        # Only the class token is read, so the last perceptron can skip the patches.
        network.encoder.layer[-1].mlp.register_forward_pre_hook(lambda _, inputs: inputs[0][:, :1])
    network = for_inference(network, device, quickest_precision(device))
    preprocessor = source.read_json("preprocessor_config.json")

    def embed(pixels: Tensor) -> Tensor:
        return _pooled(network(pixel_values=pixels), has_class_token)

    has_class_token = any("cls_token" in name or "class_embedding" in name for name, _ in network.named_parameters())
    size = preprocessor.get("crop_size") or preprocessor.get("size") or USUAL_SIDE
    side = size if isinstance(size, int) else min(filter(None, size.values()))
    return Backbone(embed, side, preprocessor.get("image_mean", [0.0]), preprocessor.get("image_std", [1.0]), device)


def _pooled(output: Any, has_class_token: bool) -> Float[Tensor, "object feature"]:
    """Return the class token, or else the network's own pooling, or else the mean over positions."""
    states = output.last_hidden_state
    if has_class_token and states.ndim == 3:
        return states[:, 0]
    if getattr(output, "pooler_output", None) is not None:
        return output.pooler_output.flatten(1)
    return states.mean(1) if states.ndim == 3 else states.mean((2, 3))
