"""SAM 2.1, which outlines whatever is pointed at."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Float, UInt8
from PIL import Image
from torch import Tensor
from torch.nn.functional import avg_pool2d, gelu

from groundcore import hub
from groundcore.pretrained import CPU, Pretrained, for_inference, in_quickest_precision, quickest_precision

SAM2 = Pretrained("facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5")
SIDE = 512  # half of what it was trained on, which is five times as quick
OFF, ON, TOP_LEFT, BOTTOM_RIGHT = range(4)  # what a click is: off or on the thing, or a corner of its box
GRID = SIDE // 4  # the cells a side of its masks
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CPU_BATCH = 4

_FIRST_USE = threading.Lock()


class Outlines(NamedTuple):
    """For each prompt, three guesses: about a whole, a part and a detail."""

    logits: Float[Tensor, "prompt 3 side side"]  # over the whole picture, stretched to a square
    quality: Float[Tensor, "prompt 3"]  # the network's own estimate of each one's overlap with the truth


@dataclass(frozen=True)
class Sam:
    source: Pretrained = SAM2
    device: torch.device = CPU

    def download(self) -> None:
        self.source.folder(hub.CONFIG, hub.WEIGHTS)

    @torch.no_grad()
    def look(self, rgb: UInt8[np.ndarray, "height width 3"]) -> EncodedPicture:
        with _FIRST_USE:
            network = _network(self)
        square = torch.from_numpy(np.array(Image.fromarray(rgb).resize((SIDE, SIDE), Image.Resampling.BILINEAR)))
        pixels = (square / 255 - torch.tensor(MEAN)) / torch.tensor(STD)
        with in_quickest_precision(self.device):
            *details, features = network.get_image_embeddings(pixels.permute(2, 0, 1)[None].to(self.device))
        features = features + network.prompt_encoder.no_mask_embed.weight[..., None, None]
        maps = [*details, features, network.get_image_wide_positional_embeddings()]
        return EncodedPicture(
            network, *(own.to(quickest_precision(self.device), memory_format=torch.channels_last) for own in maps)
        )


class EncodedPicture(NamedTuple):
    """One picture, encoded. Each prompt then costs a fortieth as much."""

    network: Any
    fine: Tensor
    middling: Tensor
    coarse: Tensor
    positions: Tensor

    @torch.no_grad()
    def outline(self, clicks: Float[Tensor, "prompt click 2"], meanings: Sequence[int] = (ON,)) -> Outlines:
        """Clicks are x and y as shares of the picture."""
        if not len(clicks):
            return Outlines(torch.zeros(0, 3, GRID, GRID), torch.zeros(0, 3))
        device = self.coarse.device
        labels = torch.tensor(meanings, device=device).expand(1, len(clicks), -1)
        (prompts,), _ = self.network.prompt_encoder(clicks[None].to(device) * SIDE - 0.5, labels, None, None)
        batches = prompts.split(CPU_BATCH if device.type == "cpu" else len(clicks))
        logits, quality = (torch.cat(own).float() for own in zip(*map(self._decode, batches), strict=True))
        # An unsure mask is chequered.
        return Outlines(avg_pool2d(avg_pool2d(logits, 2, 1, 1, count_include_pad=False), 2, 1).cpu(), quality.cpu())

    def _decode(self, prompts: Float[Tensor, "prompt token feature"]) -> tuple[Tensor, Tensor]:
        """Run the decoder's layers on shared maps. Its own `forward` copies them all for each prompt."""
        decoder, count = self.network.mask_decoder, len(prompts)
        asked = torch.cat([own.weight for own in (decoder.obj_score_token, decoder.iou_token, decoder.mask_tokens)])
        tokens = torch.cat([asked.expand(count, -1, -1), prompts.to(asked.dtype)], dim=1)[:, None]
        maps = (own.expand(count, -1, -1, -1) for own in (self.coarse, self.positions))
        tokens, cells = (own[:, 0] for own in decoder.transformer(tokens, *maps, None))
        cells = cells.unflatten(1, self.coarse.shape[2:]).permute(0, 3, 1, 2)
        cells = gelu(decoder.upscale_layer_norm(decoder.upscale_conv1(cells).add_(self.middling)))
        cells = gelu(decoder.upscale_conv2(cells).add_(self.fine))
        readers = torch.stack([decoder.output_hypernetworks_mlps[own](tokens[:, 2 + own]) for own in (1, 2, 3)], dim=1)
        logits = (cells.flatten(2).mT @ readers.mT).mT.unflatten(2, (GRID, GRID))
        return logits, decoder.iou_prediction_head(tokens[:, 1])[:, 1:]


@lru_cache(maxsize=2)
def _network(sam: Sam) -> Any:
    network = sam.source.load("Sam2Model")
    network.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
    network.prompt_encoder.input_image_size = SIDE
    network.prompt_encoder.image_embedding_size = (SIDE // 16, SIDE // 16)
    network = for_inference(network, sam.device, quickest_precision(sam.device))
    network.mask_decoder.to(quickest_precision(sam.device))
    return network
