"""Mending a mask by clicks."""

from typing import Literal

import numpy as np
import torch

from groundcore.corpus.examples import Pixel
from groundcore.errors import WordgroundError
from groundcore.vision.segmentation.painting import enlarged
from groundcore.vision.segmentation.sam import EncodedPicture
from groundcore.vision.view import MAX_OBJECTS
from wordground.server.frames import Mask

Action = Literal["new", "add", "cut", "delete"]
LARGEST = 0.4  # of the picture


def mended(mask: Mask, sight: EncodedPicture, action: Action, at: Pixel | None, object: int | None) -> Mask:
    """Make a new object at a pixel; add what is there to an object, or cut it off; or delete the object."""
    if action != "new" and not (object and (mask == object).any()):
        raise WordgroundError(f"there is no object {object}. Choose the one to mend.")
    if action == "delete":
        return np.where(mask == object, 0, mask)
    if at is None or not (0 <= at[0] < mask.shape[1] and 0 <= at[1] < mask.shape[0]):
        raise WordgroundError(f"give `at`, a pixel of the picture, which is {mask.shape[1]} x {mask.shape[0]}.")
    clicked = int(mask[int(at[1]), int(at[0])])
    if action == "add" and clicked:
        return np.where(mask == clicked, object or 0, mask)
    if action == "cut" and clicked != object:
        raise WordgroundError("that pixel is not the object's, so there is nothing to cut off there.")
    piece = _piece(mask, sight, at, clicked)
    if action == "cut":
        return np.where(piece, 0, mask)
    if action == "new" and len(np.unique(mask)) > MAX_OBJECTS:
        raise WordgroundError(f"a picture may have {MAX_OBJECTS} objects. Delete one first.")
    return np.where(piece, mask.max() + 1 if action == "new" else object or 0, mask).astype(np.int32)


def _piece(mask: Mask, sight: EncodedPicture, at: Pixel, clicked: int) -> np.ndarray:
    """Return the surest of SAM's masks that is a thing of its own: a part of what was clicked, and not all of it."""
    (logits,), (quality,) = sight.outline(torch.tensor([[at]]) / torch.tensor(mask.shape[::-1]))
    for own in (logits[row].numpy() for row in quality.argsort(descending=True) if (logits[row] > 0).any()):
        piece, (window, inside) = np.zeros(mask.shape, bool), enlarged(own, mask.shape)
        piece[window] = inside
        piece &= mask == clicked
        if 0 < piece.sum() < (0.85 * (mask == clicked).sum() if clicked else LARGEST * mask.size):
            return piece
    raise WordgroundError("nothing separate can be seen there. Click nearer the middle of the thing.")
