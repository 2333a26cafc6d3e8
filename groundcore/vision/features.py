"""The one path from a picture to its objects' features, for training and for answering."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from numpy.typing import NDArray
from torch import Tensor

from groundcore import cache
from groundcore.errors import WordgroundError, blaming
from groundcore.pretrained import CPU, Pretrained, quickest_precision
from groundcore.prior.colour_names import colour_shares
from groundcore.prior.siglip import Siglip
from groundcore.vision.backbones import backbone_features
from groundcore.vision.cutouts import Cutout, cutouts_of
from groundcore.vision.descriptors import DESCRIPTORS, describe
from groundcore.vision.objects import is_bare_table, object_mask
from groundcore.vision.pictures import Picture
from groundcore.vision.rig import Rig
from groundcore.vision.samples import clouds_of, silhouettes_of
from groundcore.vision.segmentation import GEOMETRY, Segmenter
from groundcore.vision.surfaces import Surfaces
from groundcore.vision.view import View

FEATURES_VERSION = 7  # raise it whenever a picture would get other objects or features, so that caches miss
BATCH_OBJECTS = 32
BATCH_PIXELS = 20_000_000
PRIOR_BLOCK = "prior"

MaskSource = Literal["given", "depth", "photo"]  # the user, or the segmenter with or without depth
Blocks = Mapping[str, Float[Tensor, "object _feature"]]


@dataclass(frozen=True)
class Recipe:
    """How objects are found, and which features each gets."""

    descriptors: tuple[str, ...]
    backbones: tuple[Pretrained, ...] = ()
    segmenter: Pretrained | None = None  # None for geometry alone

    @classmethod
    def choose(
        cls, descriptors: Iterable[str], backbones: Iterable[str] = (), segmenter: Pretrained | None = None
    ) -> Recipe:
        descriptors = tuple(dict.fromkeys(descriptors))
        if unknown := [name for name in descriptors if name not in DESCRIPTORS]:
            raise WordgroundError(f"features.descriptors: {unknown[0]} is not one of {', '.join(DESCRIPTORS)}.")
        return cls(descriptors, tuple(map(Pretrained.pin, backbones)), segmenter)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Recipe:
        backbones = tuple(map(Pretrained.from_state, state["backbones"]))
        segmenter = state["segmenter"] and Pretrained.from_state(state["segmenter"])
        return cls(tuple(state["descriptors"]), backbones, segmenter)

    def state(self) -> dict[str, Any]:
        return {
            "descriptors": self.descriptors,
            "backbones": tuple(source.state() for source in self.backbones),
            "segmenter": self.segmenter and self.segmenter.state(),
        }


@dataclass(frozen=True, eq=False)
class Percept:
    """The objects seen in one picture. What needs depth is NaN for an object that has none."""

    ids: Int[Tensor, " object"]
    boxes: Int[Tensor, "object 4"]
    centroids: Float[Tensor, "object 3"]
    clouds: Float[Tensor, "object 3 point"]  # right, away and up
    silhouettes: Float[Tensor, "object 2 pixel"]
    colours: Float[Tensor, "object colour"]  # the share of each basic colour, then the lightness
    blocks: Blocks  # by descriptor or backbone
    embeddings: Float[Tensor, "object feature"] | None = None  # the prior's
    rig: Rig = field(default_factory=Rig)
    surfaces: Surfaces | None = None  # kept for answering, and not for training
    measured: Bool[Tensor, " object"] | None = None  # it has depth of its own, and is not just stood on the table
    made_out: bool = True  # False where finding no object does not show that there is none
    mask_source: MaskSource = "given"
    segmenter: Segmenter = GEOMETRY
    sightings: Int[Tensor, " object"] | None = None  # the frames of a stream that each has been seen in

    def __len__(self) -> int:
        return len(self.ids)

    def only(self, rows: Int[Tensor, " kept"]) -> Percept:
        """Keep some of the objects, with their features and without their pixels."""
        tensors = {name: own[rows] for name, own in vars(self).items() if isinstance(own, Tensor)}
        return replace(self, **tensors, blocks={name: own[rows] for name, own in self.blocks.items()}, surfaces=None)  # type: ignore[arg-type]

    @property
    def inputs(self) -> Blocks:
        """Return the blocks and the prior's embeddings, from which each model takes what it was trained on."""
        return dict(self.blocks) if self.embeddings is None else {**self.blocks, PRIOR_BLOCK: self.embeddings}

    @property
    def pairs(self) -> Int[Tensor, "2 pair"]:
        """Return the rows of every ordered pair of different objects."""
        return (~torch.eye(len(self), dtype=torch.bool)).nonzero().T


class Masked(NamedTuple):
    """A view whose objects are known already."""

    view: View
    mask: NDArray[np.int32]


@dataclass
class _Job:
    """A picture on its way to a percept. Its cache entry holds every column that any recipe has asked of it."""

    key: str | None
    columns: dict[str, Tensor]
    rig: Rig
    mask_source: MaskSource
    cutouts: Sequence[Cutout] = ()


def perceive(
    sources: Iterable[Picture | View | Masked],
    recipe: Recipe,
    device: torch.device = CPU,
    prior: Siglip | None = None,
    surfaces: bool = False,
    embed: bool = True,
) -> Iterator[Percept | WordgroundError]:
    """Yield each source's percept, or what is wrong with it. Files are cached; a camera's frames are not.

    Without `embed`, the prior only helps to find the objects.
    """
    columns = _columns(recipe, device, prior if embed else None)
    segmenter = Segmenter.of(recipe.segmenter, prior, device)
    waiting: list[_Job | WordgroundError] = []
    objects = pixels = 0
    for source in sources:
        try:
            job = _start(source, columns, segmenter, surfaces)
            waiting.append(job)
            objects += len(job.cutouts)
            pixels += sum(cutout.inside.size for cutout in job.cutouts)
        except WordgroundError as error:
            waiting.append(WordgroundError(*error.args))  # without the traceback, which holds the picture
        if not objects or objects >= BATCH_OBJECTS or pixels >= BATCH_PIXELS:
            yield from _finish(waiting, columns, segmenter)
            waiting, objects, pixels = [], 0, 0
    yield from _finish(waiting, columns, segmenter)


def read_with_mask(picture: Picture, segmenter: Segmenter) -> tuple[View, NDArray[np.int32]]:
    """Read a picture and find its objects. What a network has segmented is cached."""
    key = _key(picture, segmenter, "mask") if segmenter.sam and not picture.mask else None
    view = picture.read()
    if key and key != _key(picture, segmenter, "mask"):
        key = None  # a camera has written over the file since it was hashed
    if saved := key and cache.recall(key):
        labels = np.frombuffer(zlib.decompress(saved["mask"].numpy().data), np.uint8)
        return view, labels.reshape(view.rgb.shape[:2]).astype(np.int32)
    with blaming(picture.path):
        mask = object_mask(view, segmenter)
    if key:
        packed = bytearray(zlib.compress(mask.astype(np.uint8).tobytes(), 1))
        cache.remember(key, {"mask": torch.frombuffer(packed, dtype=torch.uint8)})
    return view, mask


def _key(picture: Picture, segmenter: Segmenter, what: str) -> str:
    return cache.digest(
        picture.cache_key(), str(FEATURES_VERSION), "" if picture.mask else segmenter.fingerprint(), what
    )


class _Column(NamedTuple):
    name: str  # in a percept
    compute: Callable[[Sequence[Cutout]], Tensor]


def _columns(recipe: Recipe, device: torch.device, prior: Siglip | None) -> dict[str, _Column]:
    """Return what a percept is made of, by its name in the cache."""
    computed: dict[str, Callable[[Sequence[Cutout]], Tensor]] = {
        "ids": lambda cutouts: torch.tensor([cutout.id for cutout in cutouts]),
        "boxes": lambda cutouts: torch.tensor([cutout.box for cutout in cutouts]),
        "centroids": lambda cutouts: torch.stack([cutout.body.mean(1) for cutout in cutouts]),
        "measured": lambda cutouts: torch.tensor([cutout.has_depth for cutout in cutouts]),
        "clouds": clouds_of,
        "silhouettes": silhouettes_of,
        "colours": colour_shares,
        **{name: partial(describe, name) for name in recipe.descriptors},
    }
    columns = {name: _Column(name, compute) for name, compute in computed.items()}
    precision = quickest_precision(device)
    for number, source in enumerate(recipe.backbones, 1):
        compute = partial(backbone_features, source, device)
        columns[f"{source.fingerprint()} {precision}"] = _Column(f"backbone{number}", compute)
    if prior:
        columns[f"pooled {prior.source.fingerprint()} {precision}"] = _Column("embeddings", prior.objects)
    return columns


def _start(
    source: Picture | View | Masked, columns: Mapping[str, _Column], segmenter: Segmenter, surfaces: bool
) -> _Job:
    key, known = None, {}
    if isinstance(source, Picture):
        known = cache.recall(key := _key(source, segmenter, "features")) or {}
        if known.keys() >= set(wanted := [*columns, "made_out", *(Surfaces._fields if surfaces else ())]):
            mask_source = _get_mask_source(bool(source.mask), source.has_depth)
            return _Job(None, {name: known[name] for name in wanted}, source.rig, mask_source)
        view, mask = read_with_mask(source, segmenter)
        if _key(source, segmenter, "features") != key:
            key, known = None, {}
    else:
        view, mask = source if isinstance(source, Masked) else (source, object_mask(source, segmenter))
    cutouts = cutouts_of(view, mask)
    known["made_out"] = torch.tensor(bool(cutouts) or view.mask is not None or is_bare_table(view))
    known |= Surfaces.of(view, cutouts)._asdict() if surfaces else {}
    return _Job(key, known, view.rig, _get_mask_source(view.mask is not None, view.depth is not None), cutouts)


def _get_mask_source(has_mask: bool, has_depth: bool) -> MaskSource:
    return "given" if has_mask else "depth" if has_depth else "photo"


def _finish(
    waiting: Sequence[_Job | WordgroundError], columns: Mapping[str, _Column], segmenter: Segmenter
) -> Iterator[Percept | WordgroundError]:
    """Compute each missing column for all the waiting objects at once, and hand each picture its rows."""
    for cached_name, column in columns.items():
        jobs = [one for one in waiting if isinstance(one, _Job) and cached_name not in one.columns]
        cutouts = [cutout for job in jobs for cutout in job.cutouts]
        values = column.compute(cutouts) if cutouts else torch.empty(0)
        for one, rows in zip(jobs, values.split([len(job.cutouts) for job in jobs]), strict=True):
            one.columns[cached_name] = rows
    for job in waiting:
        if isinstance(job, WordgroundError):
            yield job
            continue
        if job.key:
            cache.remember(job.key, job.columns)
        blocks = {column.name: job.columns[cached_name] for cached_name, column in columns.items()}
        own = {name: blocks.pop(name) for name in Percept.__dataclass_fields__.keys() & blocks.keys()}
        packed = [job.columns[name] for name in Surfaces._fields if name in job.columns]
        seen = {"rig": job.rig, "made_out": bool(job.columns["made_out"]), "mask_source": job.mask_source}
        yield Percept(**own, **seen, segmenter=segmenter, blocks=blocks, surfaces=Surfaces(*packed) if packed else None)  # type: ignore[arg-type]
