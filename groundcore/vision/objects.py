"""Which objects a view holds: by its own mask, as a cut-out, or by segmenting it."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from groundcore.pretrained import one_blas_thread
from groundcore.vision.clouds import backproject
from groundcore.vision.cutouts import BLACK, Cutout, cutouts_of
from groundcore.vision.plausibility import check_alignment, check_unit
from groundcore.vision.segmentation import GEOMETRY, Segmenter, left_to_right, segment
from groundcore.vision.segmentation.setting import Earlier
from groundcore.vision.table import THICKNESS, find_table
from groundcore.vision.view import View, resized

BLANK = 12  # the range of a picture's values, within which it shows nothing
APART, LEAST_SHARE = 3, 0.1  # cells of 96 between the things of a cut-out, and a thing's size against the largest
CLOSE_UP = 0.7  # of the picture's width and height
BARE = 0.15  # of the picture


def cut_out(view: View, segmenter: Segmenter = GEOMETRY) -> list[Cutout]:
    return cutouts_of(view, object_mask(view, segmenter))


def object_mask(view: View, segmenter: Segmenter = GEOMETRY, earlier: Earlier | None = None) -> NDArray[np.int32]:
    with one_blas_thread():
        if view.depth is not None:
            check_unit(view)
            check_alignment(view)
        return _within_workspace(view, _found(view, segmenter, earlier) if view.mask is None else view.mask)


def is_bare_table(view: View) -> bool:
    """Tell a table with nothing on it from a frame that cannot be made out."""
    if view.depth is None or view.camera is None or _is_blank(view):
        return False
    points = backproject(torch.from_numpy(view.depth), view.camera)[:, ::4, ::4]
    if (table := find_table(points, up=view.rig.up)) is None:
        return False
    on_table = (table.height(points).abs() < THICKNESS * points[2]).float()
    height, width = on_table.shape
    return bool(on_table.mean() > BARE and on_table[height // 3 : -height // 3, width // 3 : -width // 3].mean() > 0.8)


def _found(view: View, segmenter: Segmenter, earlier: Earlier | None) -> NDArray[np.int32]:
    if segmenter.sam and view.opaque is None and _is_blank(view):
        return np.zeros(view.rgb.shape[:2], np.int32)
    some_known = earlier is not None and earlier.objects.any()
    if view.depth is not None or (segmenter.sam and some_known):
        return segment(view, segmenter, earlier)
    shown = view.opaque if view.opaque is not None else view.rgb.max(2) > BLACK
    if segmenter.sam is None:
        return (shown & (not some_known)).astype(np.int32)
    if np.r_[shown[0], shown[-1], shown[:, 0], shown[:, -1]].mean() < 0.5 or view.opaque is not None:
        return _islands(shown)
    return _of_photo(segment(view, segmenter), shown)


def _is_blank(view: View) -> bool:
    low, high = np.quantile(view.rgb[::4, ::4].reshape(-1, 3), [0.001, 0.999], axis=0)
    return bool((high - low).max() < BLANK)


def _islands(shown: NDArray[np.bool_]) -> NDArray[np.int32]:
    """A cut-out is one object, unless it holds several that lie well apart."""
    islands, _ = ndimage.label(ndimage.binary_dilation(resized(shown, (96, 96)), iterations=APART))
    islands = resized(islands, shown.shape) * shown
    sizes = np.bincount(islands.ravel(), shown.ravel()) * (np.arange(islands.max() + 1) > 0)
    large = sizes > LEAST_SHARE * sizes.max()
    return left_to_right(islands * large[islands]) if large.sum() > 1 else shown.astype(np.int32)


def _of_photo(mask: NDArray[np.int32], shown: NDArray[np.bool_]) -> NDArray[np.int32]:
    """A close-up is of one thing, whatever shows in its corners, and even if it leaves no background."""
    areas = np.bincount(mask.ravel()) * (np.arange(mask.max() + 1) > 0)
    is_cut = np.isin(np.arange(len(areas)), np.r_[0, mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    if is_cut.all() and areas.sum() < LEAST_SHARE * mask.size:
        return shown.astype(np.int32)
    main, shares = mask == areas.argmax(), areas / areas.max()
    extent = np.array([main.any(1).mean(), main.any(0).mean()])
    if extent.min() > CLOSE_UP:
        return main.astype(np.int32)
    is_scrap = (is_cut & (shares < 0.3)) | ((shares < 0.05) & (extent.max() > 0.5))
    return left_to_right(mask * ~is_scrap[mask])


def _within_workspace(view: View, mask: NDArray[np.int32]) -> NDArray[np.int32]:
    if not view.rig.workspace:
        return mask
    outside = [
        cutout.id
        for cutout in cutouts_of(view, mask)
        if not view.rig.shows(*np.add(cutout.box[:2], cutout.box[2:]) / 2)
        or (cutout.body.isfinite().all() and not view.rig.holds(cutout.body.median(1).values))
    ]
    kept = np.where(np.isin(mask, outside), 0, mask).astype(np.int32)
    return kept if view.mask is not None else left_to_right(kept)
