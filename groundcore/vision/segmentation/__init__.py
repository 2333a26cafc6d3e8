"""From a picture to a mask of the objects in it. See docs/segmentation.md."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from groundcore.errors import WordgroundError
from groundcore.pretrained import Pretrained, quickest_precision
from groundcore.prior.siglip import Siglip
from groundcore.vision.clouds import backproject
from groundcore.vision.segmentation.candidates import Candidates
from groundcore.vision.segmentation.choosing import choose
from groundcore.vision.segmentation.geometry import segment_by_geometry
from groundcore.vision.segmentation.painting import paint, with_parts_joined
from groundcore.vision.segmentation.proposals import propose
from groundcore.vision.segmentation.resolution import enlarge_mask, shrink
from groundcore.vision.segmentation.sam import Sam
from groundcore.vision.segmentation.setting import Earlier, SceneGeometry
from groundcore.vision.segmentation.vetting import without_room_or_robot
from groundcore.vision.table import find_table
from groundcore.vision.view import View, resized


class Segmenter(NamedTuple):
    """The networks that join the geometry, if any do."""

    sam: Sam | None = None
    prior: Siglip | None = None  # tells the robot and the room from things

    @classmethod
    def of(cls, source: Pretrained | None, prior: Siglip | None, device: torch.device) -> Segmenter:
        return cls(Sam(source, device), prior) if source else cls()

    def fingerprint(self) -> str:
        return repr([(own.source.fingerprint(), quickest_precision(own.device)) for own in self if own])


GEOMETRY = Segmenter()


def segment(view: View, segmenter: Segmenter = GEOMETRY, earlier: Earlier | None = None) -> NDArray[np.int32]:
    """Return 0 for the background and for the `earlier` objects, and number the objects from 1, left to right."""
    if view.depth is None and segmenter.sam is None:
        raise WordgroundError("there is no depth, so geometry alone cannot segment the picture.")
    earlier = earlier or Earlier(*np.zeros((2, *view.rgb.shape[:2]), bool))
    frame, known = shrink(view), earlier.objects
    table = find_table(backproject(torch.from_numpy(frame.depth), frame.camera), up=view.rig.up)
    segments = segment_by_geometry(frame, table)
    is_known = np.bincount(segments.ravel(), resized(known, segments.shape).ravel()) > np.bincount(segments.ravel()) / 2
    fresh = segments * ~is_known[segments]
    if segmenter.sam is None:
        return left_to_right(enlarge_mask(fresh, frame, view) * ~known)
    setting = SceneGeometry.of(frame, table, segments, view.rig).without(earlier, fresh)
    candidates = Candidates.of(propose(segmenter.sam.look(view.rgb), setting), setting)
    chosen = choose(candidates)
    mask = with_parts_joined(paint(candidates, list(chosen), enlarge_mask(fresh, frame, view)) * ~known, setting)
    return left_to_right(
        without_room_or_robot(view, mask, candidates, chosen, segmenter.prior) if segmenter.prior else mask
    )


def left_to_right(mask: NDArray[np.int32]) -> NDArray[np.int32]:
    boxes = [(label, box) for label, box in enumerate(ndimage.find_objects(mask), 1) if box]
    middles = {label: box[1].start + np.nonzero(mask[box] == label)[1].mean() for label, box in boxes}
    numbers = np.zeros(mask.max() + 1, np.int32)
    numbers[sorted(middles, key=middles.__getitem__)] = np.arange(1, len(middles) + 1)
    return numbers[mask]
