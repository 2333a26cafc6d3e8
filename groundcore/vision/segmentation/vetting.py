"""The prior's say in what is an object: the robot and the room are not."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from groundcore.prior.everyday import everyday
from groundcore.prior.siglip import SCALE, Siglip
from groundcore.vision.cutouts import cutouts_of
from groundcore.vision.segmentation.candidates import Candidates
from groundcore.vision.segmentation.choosing import ENOUGH
from groundcore.vision.view import View

SAY = 0.1  # the score that each unit of log odds takes away
BENEFIT = 1.0  # log odds: a thing of no everyday kind is a little like anything


def without_room_or_robot(
    view: View, mask: NDArray[np.int32], candidates: Candidates, chosen: Mapping[int, float], prior: Siglip
) -> NDArray[np.int32]:
    """A toy robot stands free, so only what reaches in from outside the picture, or is large, can be the robot."""
    if not (cutouts := cutouts_of(view, mask)):
        return mask
    names, embeddings = everyday(), prior.objects(cutouts)
    things = [kind for kind in names.kinds if kind not in (*names.room, *names.robot)]
    thing, room, robot = (
        (SCALE * embeddings @ prior.phrases(own).T).logsumexp(1).tolist() for own in (things, names.room, names.robot)
    )
    kept, rows = np.zeros(len(chosen) + 1, bool), list(chosen)
    for place, cutout in enumerate(cutouts):
        row = rows[cutout.id - 1]
        may_be_robot = candidates.reaches_in[row] or candidates.lengths[row] > 0.3
        is_robot = may_be_robot and robot[place] > thing[place] - BENEFIT
        kept[cutout.id] = not is_robot and chosen[row] - SAY * max(0, room[place] - thing[place] + BENEFIT) > ENOUGH
    return mask * kept[mask]
