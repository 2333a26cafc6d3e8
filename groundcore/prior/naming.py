"""How true each factor of a description is of each object, with no training: a noun, a colour, a quality or a part.

Each is a logistic regression on a few of SigLIP's logits, which benchmarks/calibration.py fits. The factors are inputs
to the description classifier, and divide its probability among the words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from jaxtyping import Float
from torch import Tensor

from groundcore.prior.colour_names import BASIC, share_of
from groundcore.prior.everyday import everyday
from groundcore.prior.siglip import SCALE, Siglip
from groundcore.reference.layout import Layout
from groundcore.vision.features import Percept

Features = Float[Tensor, "object feature"]

HOLLOW = 7.0  # the log odds that a rim adds
TWINS = 100.0  # the odds that a twin's kind adds
SAME_SIZE = 0.3  # in the logs of length, width and height
LOOK_ALIKE = 0.12  # the cosine distance over which two objects cease to look alike

# The last of each is the intercept.
WEIGHTS = {
    "kind": (1.13, 0.18, 2.24),
    "noun": (0.43, 0.48, -3.05),
    "modifier": (0.47, -1.77),
    "part": (0.51, -2.11),
    "colour": (3.08, 0.97, 5.94),
    "quality": (0.93, -0.51),
}


def look_alike(embeddings: Features) -> Float[Tensor, "object object"]:
    return (-(torch.cdist(embeddings, embeddings) ** 2) / 2 / LOOK_ALIKE).exp()


@dataclass(eq=False)
class ZeroShot:
    """The prior's view of some objects."""

    siglip: Siglip
    embeddings: Features
    colours: Features
    beliefs: Float[Tensor, "object kind"]  # logits

    @classmethod
    def of(cls, siglip: Siglip, percept: Percept, layout: Layout) -> ZeroShot:
        """Add to the network's logits what depth shows, and that things of one size and look are often of one kind."""
        embeddings = percept.embeddings
        assert embeddings is not None
        can_be_hollow = torch.tensor([kind in everyday().hollow for kind in range(len(everyday().kinds))])
        logits = SCALE * embeddings @ siglip.phrases(everyday().kinds).T
        logits += HOLLOW * torch.from_numpy(layout.hollow).float()[:, None] * can_be_hollow
        sizes = torch.from_numpy(layout.sizes).float().log()
        twins = (-((torch.cdist(sizes, sizes) / SAME_SIZE) ** 2)).exp() * look_alike(embeddings)
        beliefs = logits + (TWINS * twins.fill_diagonal_(0) @ logits.softmax(1)).log1p()
        return cls(siglip, embeddings, percept.colours, beliefs)

    @classmethod
    def joined(cls, pictures: Sequence[ZeroShot]) -> ZeroShot:
        columns = zip(*((one.embeddings, one.colours, one.beliefs) for one in pictures), strict=True)
        return cls(pictures[0].siglip, *map(torch.cat, columns))

    def probability(self, regression: str, *words: str) -> Float[Tensor, " object"]:
        *weights, intercept = WEIGHTS[regression]
        return (getattr(self, regression)(*words) @ torch.tensor(weights) + intercept).sigmoid()

    def kind(self, phrase: str, *names: str) -> Features:
        """Everyday names: the odds of the kinds that have them all, and the phrase's own logit against all kinds."""
        covered = torch.zeros(len(everyday().kinds), dtype=torch.bool)
        covered[list(frozenset.intersection(*map(everyday().kinds_with, names)))] = True
        odds = self.beliefs[:, covered].logsumexp(1) - self.beliefs[:, ~covered].logsumexp(1)
        return torch.stack([odds, self._logits([phrase])[:, 0] - self._kinds.logsumexp(1)], dim=1)

    def noun(self, phrase: str) -> Features:
        """Any other noun phrase: its logit against the best kinds, and against the usual kind."""
        own = self._logits([phrase])[:, 0]
        return torch.stack([own - self._kinds.logsumexp(1), own - self._kinds.mean(1)], dim=1)

    def modifier(self, phrase: str, head: str) -> Features:
        """The rest of a phrase, given that its head is true: what it adds to the head's logit."""
        whole, plain = self._logits([phrase, head]).T
        return (whole - plain)[:, None]

    part = modifier  # "with a red lid", which has weights of its own

    def colour(self, name: str) -> Features:
        """The colour's share of the pixels, and the network's choice among colours."""
        share = share_of(name, self.colours)
        chosen = share_of(name, self._logits([f"{one} object" for one in BASIC]).softmax(1))
        features = [(share + 0.02).log(), (chosen + 1e-4).log()]
        return torch.stack(features, dim=1)

    def quality(self, name: str) -> Features:
        """A material, a finish or a pattern: its odds against the others of its group."""
        quality, group = everyday().rivals[name]
        shares = self._logits([f"{one} object" for one in group]).softmax(1)
        return shares[:, [group.index(quality)]].logit(eps=1e-4)

    def likeliest_kinds(self) -> list[int]:
        return self.beliefs.argmax(1).tolist()

    def doubt(self) -> Float[Tensor, " object"]:
        return 1 - self.beliefs.softmax(1).amax(1)

    @cached_property
    def _kinds(self) -> Float[Tensor, "object kind"]:
        return self._logits(everyday().kinds)

    def _logits(self, phrases: Sequence[str]) -> Float[Tensor, "object phrase"]:
        return SCALE * self.embeddings @ self.siglip.phrases(phrases).T
