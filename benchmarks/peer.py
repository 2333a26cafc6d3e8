"""What a user would build from transformers, batched and in our precision.

It takes SAM 2.1 tiny's automatic masks at 512 pixels from 16 x 16 points, and ranks their crops against the whole
request with SigLIP 2.
"""

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import interpolate, normalize

from groundcore.pretrained import quickest_precision
from groundcore.prior import siglip
from groundcore.vision.segmentation.sam import MEAN, SAM2, SIDE, STD

PEER = "SAM 2.1 and SigLIP 2"
POINTS, BATCH = 16, 16
LEAST_QUALITY, LEAST_STABILITY, DUPLICATE, LARGEST = 0.7, 0.85, 0.7, 0.3


class Peer:
    def __init__(self) -> None:
        self.precision = quickest_precision(torch.device("cpu"))
        self.sam, self.siglip = (
            one.eval().to(self.precision) for one in (SAM2.load("Sam2Model"), siglip.SIGLIP2.load())
        )
        self.sam.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
        self.sam.prompt_encoder.input_image_size, self.sam.prompt_encoder.image_embedding_size = SIDE, (SIDE // 16,) * 2
        self.tokenizer = siglip.SIGLIP2.load_tokenizer()

    @torch.inference_mode()
    def see(self, rgb: np.ndarray) -> tuple[np.ndarray, torch.Tensor]:
        pixels = (
            torch.from_numpy(np.array(Image.fromarray(rgb).resize((SIDE, SIDE)))) / 255 - torch.tensor(MEAN)
        ) / torch.tensor(STD)
        features = self.sam.get_image_embeddings(pixels.permute(2, 0, 1)[None].to(self.precision))
        grid = (torch.cartesian_prod(torch.arange(POINTS), torch.arange(POINTS)) + 0.5) * SIDE / POINTS
        outputs = [self.sam(input_points=own[None, :, None], image_embeddings=features) for own in grid.split(BATCH)]
        logits = torch.cat([one.pred_masks[0].flatten(0, 1) for one in outputs])
        quality = torch.cat([one.iou_scores.flatten() for one in outputs])
        is_stable = (logits > 1).sum((1, 2)) > LEAST_STABILITY * (logits > -1).sum((1, 2))
        is_good = (quality > LEAST_QUALITY) & is_stable & ((logits > 0).float().mean((1, 2)) < LARGEST)
        logits = logits[is_good][quality[is_good].argsort(descending=True)].float()
        shared = (cells := (logits > 0).flatten(1).float()) @ cells.T
        overlaps = shared / (shared.diag()[:, None] + shared.diag() - shared)
        masks = (
            interpolate(logits[None, ~(overlaps.triu(1) > DUPLICATE).any(0)], rgb.shape[:2], mode="bilinear")[0] > 0
        ).numpy()
        crops = [Image.fromarray(rgb).crop(Image.fromarray(mask).getbbox()).resize((224, 224)) for mask in masks]
        batch = (torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2) / 127.5 - 1).to(self.precision)
        return masks, normalize(torch.cat([self.siglip.vision_model(own).pooler_output for own in batch.split(BATCH)]))

    @torch.inference_mode()
    def encode(self, text: str) -> torch.Tensor:
        tokens = self.tokenizer([text.lower()], padding="max_length", max_length=64, return_tensors="pt")
        return self.siglip.text_model(tokens["input_ids"]).pooler_output[0]

    def find(self, seen: tuple[np.ndarray, torch.Tensor], text: str) -> np.ndarray:
        return seen[0][int((seen[1] @ self.encode(text)).argmax())]
