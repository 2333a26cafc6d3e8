"""Whether two objects, seen apart, are the same physical thing, or of one kind."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import normalize

from groundcore.gallery import Gallery
from groundcore.prior.everyday import everyday
from groundcore.prior.siglip import SCALE, Siglip
from groundcore.reference.layout import Layout
from groundcore.vision.features import Percept

Pairs = Float[Tensor, "object other"]

# On the features of `Likeness.compared`, and then the intercept. benchmarks/calibration.py fits them.
WEIGHTS = {
    "same thing": (2.49, 1.76, 2.03, -5.09, 0.0, -13.87),
    "same thing, in a known lab": (0.0, 1.45, 1.86, -3.62, 5.55, -11.17),
    "same thing, with no prior": (0.0, 0.0, 2.52, -6.59, 0.0, -6.74),
    "same kind": (3.12, 2.08, 0.0, 0.0, 0.0, -12.51),
    "same kind, with no prior": (0.0, 0.0, 0.0, 0.0, 20.0, -11.0),  # by hand: a cosine of 0.55
}
KIND_TEMPERATURE = 4.0  # on the everyday kinds' logits, so that the runners-up count too
BENEFIT_OF_DOUBT = 6.0  # log odds: where a gallery judges, general likeness only rules out what is plainly different


class Appearance(NamedTuple):
    embeddings: Float[Tensor, "object feature"] | None  # the prior's
    colours: Float[Tensor, "object colour"]
    log_lengths: Float[Tensor, " object"]  # NaN without depth
    geometries: Float[Tensor, "object geometry"] | None = None  # in a trained model's gallery

    @classmethod
    def joined(cls, parts: Sequence[Appearance]) -> Appearance:
        columns = zip(*parts, strict=True)
        return cls(*(None if any(one is None for one in own) else torch.cat(own) for own in columns))  # type: ignore[arg-type]

    def rows(self, rows: Sequence[int] | Tensor) -> Appearance:
        return Appearance(*(None if own is None else own[torch.as_tensor(rows).long()] for own in self))  # type: ignore[arg-type]

    @property
    def objects(self) -> int:
        return len(self.colours)


class Likeness(NamedTuple):
    prior: Siglip | None
    gallery: Gallery | None = None

    def appearance(self, percept: Percept, layout: Layout) -> Appearance:
        lengths = torch.from_numpy(layout.sizes.max(1)).float() * (1 if layout.has_depth else torch.nan)
        geometries = self.gallery.geometry(self.gallery.features(percept)) if self.gallery else None
        return Appearance(percept.embeddings, percept.colours[:, :-1], lengths.log(), geometries)

    def compared(self, objects: Appearance, others: Appearance) -> Float[Tensor, "object other 5"]:
        """Compare the prior's embeddings, the everyday kinds, the colours, the lengths, and the gallery's forms."""
        colours = _closeness(objects.colours.sqrt(), others.colours.sqrt(), 0.02)
        looks = kinds = geometries = torch.zeros_like(colours)
        if self.prior and objects.embeddings is not None and others.embeddings is not None:
            names = SCALE / KIND_TEMPERATURE * self.prior.phrases(everyday().kinds).T
            looks = _closeness(objects.embeddings, others.embeddings, 0.02)
            own, other = ((one @ names).softmax(1).sqrt() for one in (objects.embeddings, others.embeddings))
            kinds = _closeness(own, other, 0.002)
        sizes = (objects.log_lengths[:, None] - others.log_lengths).abs().nan_to_num()
        if objects.geometries is not None and others.geometries is not None:
            geometries = normalize(objects.geometries) @ normalize(others.geometries).T
        return torch.stack([looks, kinds, colours, sizes, geometries], dim=-1)

    def same_thing(self, objects: Appearance, others: Appearance) -> Pairs:
        """Return log odds. What sets a thing apart shows best against the lab's others, if both are like those."""
        if not self.prior:
            return self._regression("same thing, with no prior", objects, others)
        general = self._regression("same thing", objects, others)
        if not (self.gallery and self.gallery.is_broad) or objects.geometries is None or others.geometries is None:
            return general
        in_lab = self.gallery.relevance(objects.embeddings)[:, None] * self.gallery.relevance(others.embeddings)
        return general.lerp(self._regression("same thing, in a known lab", objects, others), in_lab)

    def same_kind(self, objects: Appearance, example: Appearance) -> Float[Tensor, " object"]:
        """Return probabilities. A trained model knows how the members of a kind differ, in its own lab."""
        if objects.geometries is None or example.geometries is None:
            name = "same kind" if self.prior else "same thing, with no prior"
            return self._regression(name, objects, example)[:, 0].sigmoid()
        general = self._regression("same kind" if self.prior else "same kind, with no prior", objects, example)[:, 0]
        if not (self.gallery and self.gallery.is_broad):
            return general.sigmoid()
        plausible = (
            general + BENEFIT_OF_DOUBT * self.gallery.is_at_home(example.geometries, example.embeddings)
        ).sigmoid()
        return self.gallery.same_kind(objects.geometries, example.geometries) * plausible

    def _regression(self, name: str, objects: Appearance, others: Appearance) -> Pairs:
        *weights, intercept = WEIGHTS[name]
        return self.compared(objects, others) @ torch.tensor(weights) + intercept


def _closeness(units: Float[Tensor, "object feature"], others: Float[Tensor, "other feature"], noise: float) -> Pairs:
    return -((1 - units @ others.T).clamp(min=0) + noise).log()
