"""SigLIP 2, which puts objects and phrases in one space."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from PIL import Image
from safetensors.torch import load_file
from sentencepiece import SentencePieceProcessor
from torch import Tensor
from torch.nn.functional import normalize

from groundcore import cache, hub
from groundcore.pretrained import CPU, Pretrained, for_inference, in_quickest_precision, quickest_precision
from groundcore.vision.backbones import CPU_BATCH
from groundcore.vision.cutouts import Cutout

SIGLIP2 = Pretrained("google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2")
SHIPPED = Path(__file__).with_name("everyday.safetensors")  # its embeddings of the everyday words
SCALE = 112.7  # the network's own, from a cosine to a logit
TOKENS = 64  # it was trained on lower-case text padded to this length, and fails on any other
TEXT_BATCH = 16
PHRASES_KEPT, OBJECTS_KEPT = 20_000, 256
SURROUNDINGS = 0.05  # the weight of a patch outside the object, when the patches are pooled

PIECES = "tokenizer.model"

_LOCK = threading.RLock()


@dataclass(frozen=True)
class Siglip:
    source: Pretrained = SIGLIP2
    device: torch.device = CPU

    def download(self) -> None:
        self.source.folder(hub.CONFIG, hub.WEIGHTS, [[PIECES]])

    @torch.no_grad()
    def objects(self, cutouts: Sequence[Cutout]) -> Float[Tensor, "object feature"]:
        """Show the network each object where it stands, and pool the object's own patches.

        That names real objects much better than a cut-out does, and no neighbour lends its name.
        """
        squares = [cutout.in_square() for cutout in cutouts]
        keys = [cache.digest(rgb.tobytes(), inside.tobytes()) for rgb, inside in squares]
        with _LOCK:
            known = _recent(self)  # the segmenter has often just asked about the same objects
            new = {key: square for key, square in zip(keys, squares, strict=True) if key not in known}
            known.update(zip(new, self._embed_squares(list(new.values())) if new else (), strict=True))
            embeddings = torch.stack([known[key] for key in keys])
            for key in list(known)[:-OBJECTS_KEPT]:
                del known[key]
        return embeddings

    @torch.no_grad()
    def embed_regions(
        self, image: Image.Image, weights: Float[Tensor, "region row column"]
    ) -> Float[Tensor, "region feature"]:
        """Run the network once on `image`, and pool its patches with each region's `weights`, which are positive."""
        return self._embed_images([image], weights[None])[0]

    def get_grid_size(self) -> int:
        """Return the number of patches along a side of an image."""
        config = _tower(self, "vision_model").config
        return config.image_size // config.patch_size

    def _embed_squares(self, squares: Sequence[tuple[Image.Image, Image.Image]]) -> Float[Tensor, "object feature"]:
        grid, embeddings = self.get_grid_size(), []
        for batch in batched(squares, CPU_BATCH if self.device.type == "cpu" else len(squares), strict=False):
            shares = np.array([inside.resize((grid, grid), Image.Resampling.BOX) for _, inside in batch]) / 255
            weights = torch.from_numpy(shares * (1 - SURROUNDINGS) + SURROUNDINGS)[:, None]
            embeddings.append(self._embed_images([rgb for rgb, _ in batch], weights)[:, 0])
        return torch.cat(embeddings)

    def _embed_images(
        self, images: Sequence[Image.Image], weights: Float[Tensor, "image region row column"]
    ) -> Float[Tensor, "image region feature"]:
        network = _tower(self, "vision_model")
        side, head = network.config.image_size, network.head
        pixels = np.array([image.resize((side, side), Image.Resampling.BICUBIC) for image in images])
        bias = weights.flatten(2).float().log().to(self.device).repeat_interleave(head.attention.num_heads, dim=0)
        with in_quickest_precision(self.device):
            inputs = network.embeddings(torch.from_numpy(pixels).to(self.device).permute(0, 3, 1, 2) / 127.5 - 1)
            patches = network.post_layernorm(network.encoder(inputs_embeds=inputs.contiguous()).last_hidden_state)
            # By position first, as the head reads them; otherwise torch copies its weights for every position.
            patches = patches.transpose(0, 1).contiguous().transpose(0, 1)
            probe = head.probe.expand(*weights.shape[:2], -1)
            pooled, _ = head.attention(probe, patches, patches, attn_mask=bias, need_weights=False)
            return normalize((pooled + head.mlp(head.layernorm(pooled))).float(), dim=-1).cpu()

    def phrases(self, phrases: Sequence[str]) -> Float[Tensor, "phrase feature"]:
        """Embed noun phrases. Each is computed once, and then comes from memory or from the cache."""
        with _LOCK:
            known = _remembered(self)
            for phrase in set(phrases) - known.keys():
                if saved := cache.recall(self._key(phrase)):
                    known[phrase] = saved["embedding"]
            new = [phrase for phrase in dict.fromkeys(phrases) if phrase not in known]
            for batch in batched(new, TEXT_BATCH, strict=False):
                for phrase, embedding in zip(batch, self._embed(batch), strict=True):
                    known[phrase] = embedding.clone()
                    cache.remember(self._key(phrase), {"embedding": embedding})
            embeddings = torch.stack([known[phrase] for phrase in phrases])
            while len(known) > PHRASES_KEPT:
                known.popitem()
        return embeddings

    @torch.no_grad()
    def _embed(self, phrases: Sequence[str]) -> Float[Tensor, "phrase feature"]:
        prompts = [f"a photo of a {phrase.lower()}." for phrase in phrases]
        with in_quickest_precision(self.device):
            output = _tower(self, "text_model")(input_ids=self.tokens(prompts).to(self.device))
        return normalize(output.pooler_output.float()).cpu()

    def tokens(self, texts: Sequence[str]) -> Int[Tensor, "text token"]:
        pieces = _pieces(self.source)
        ended = ([*own[: TOKENS - 1], pieces.eos_id()] for own in map(pieces.encode, texts))
        return torch.tensor([own + [pieces.pad_id()] * (TOKENS - len(own)) for own in ended])

    def _key(self, phrase: str) -> str:
        return cache.digest(self.source.fingerprint(), str(quickest_precision(self.device)), phrase)


@lru_cache(maxsize=2)
def _network(siglip: Siglip) -> Any:
    return siglip.source.load()


@lru_cache(maxsize=4)
def _tower(siglip: Siglip, name: str) -> Any:
    """A request of known phrases never reads the text tower's weights."""
    return for_inference(getattr(_network(siglip), name), siglip.device, quickest_precision(siglip.device))


@lru_cache(maxsize=2)
def _pieces(source: Pretrained) -> SentencePieceProcessor:
    return source.load_sentencepiece(PIECES)


@lru_cache(maxsize=2)
def _recent(_: Siglip) -> dict[str, Tensor]:
    return {}


@lru_cache(maxsize=2)
def _remembered(siglip: Siglip) -> dict[str, Tensor]:
    return {phrase: own.float() for phrase, own in load_file(SHIPPED).items()} if siglip.source == SIGLIP2 else {}
