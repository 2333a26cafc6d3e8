"""Ridge regression of all words at once, in which each word chooses how far it trusts colour or geometry."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from groundcore.linalg import leading_axes, mean_by, renumbered, sum_by
from gsem import hyperparameters as hp

WORDS_AT_ONCE = 256  # which bounds the memory


ByWord = Float[Tensor, "instance word"]


class Views(NamedTuple):
    """The objects seen in training. Each is a view of an instance, whose views share their targets."""

    features: Float[Tensor, "object feature"]
    colours: int  # the first features, which are colour
    instance: Int[Tensor, " object"]
    item: Int[Tensor, " instance"]

    @property
    def geometry(self) -> Float[Tensor, "object geometry"]:
        return self.features[:, self.colours :]

    def of_instances(self, chosen: Bool[Tensor, " instance"]) -> Views:
        rows = chosen[self.instance]
        return Views(self.features[rows], self.colours, renumbered(self.instance[rows]), self.item[chosen])

    def compressed(self, axes: int) -> Views:
        """Keep only the leading axes of geometry."""
        geometry = self.geometry @ leading_axes(self.geometry, min(axes, self.geometry.shape[1]))[1]
        return self._replace(features=torch.cat([self.features[:, : self.colours], geometry], dim=1))


class Ridge(NamedTuple):
    weights: Float[Tensor, "feature word"]
    bias: Float[Tensor, " word"]
    fitted: Float[Tensor, "instance word"]
    held_out: Float[Tensor, "instance word"]  # each instance's score from a fit that did not see its item
    errors: Float[Tensor, "share word"]  # held out, and summed over the views


def solve_ridge(
    views: Views, targets: Float[Tensor, "instance word"], penalty: float, share: float
) -> tuple[Tensor, ...]:
    """Return the weights and the bias for one share of colour."""
    design = _design(views)
    gram, moments = design.T @ design, sum_by(views.instance, design).T @ targets
    solution = _solve(gram, moments, _penalties(views, penalty, share))
    return solution[:-1], solution[-1] * hp.RIDGE_INTERCEPT


def blend_ridges(
    views: Views, targets: Float[Tensor, "instance word"], penalty: float, folds: int, shares: Sequence[float]
) -> Ridge:
    """Fit once for each share of colour, and blend each word's fits by their held-out error."""
    design, fold = _design(views), renumbered(renumbered(views.item) % folds)
    sums, means = sum_by(views.instance, design), mean_by(views.instance, design)
    members = [(fold == number).nonzero()[:, 0] for number in fold.unique()]
    grams = torch.stack(
        [rows.T @ rows for rows in (design[fold[views.instance] == number] for number in fold.unique())]
    )
    moments = torch.stack([sums[instances].T @ targets[instances] for instances in members])

    # One system without each fold, and last the system of all the data.
    systems = [torch.cat([part.sum(0) - part, part.sum(0, keepdim=True)]) for part in (grams, moments)]
    solutions = torch.stack([_solve(systems[0], systems[1], _penalties(views, penalty, share)) for share in shares])
    without = solutions[:, :-1]
    errors = (without * (grams @ without - 2 * moments)).sum(
        (1, 2)
    ) + views.instance.bincount().float() @ targets.square()
    blend = (-hp.DECISIVENESS * errors.clamp(min=1e-4).log()).softmax(0)
    *by_fold, whole = (solutions * blend[:, None, None]).sum(0)

    held_out = torch.empty_like(targets)
    for instances, weights in zip(members, by_fold, strict=True):
        held_out[instances] = means[instances] @ weights
    return Ridge(whole[:-1], whole[-1] * hp.RIDGE_INTERCEPT, means @ whole, held_out, errors)


def errors_by_share(views: Views, targets: Float[Tensor, "instance word"], shares: Sequence[float]) -> Tensor:
    """Return, cheaply, how badly each share of colour predicts each word on items held out."""
    return blend_ridges(views.compressed(hp.QUICK_AXES), targets, hp.QUICK_PENALTY, hp.QUICK_FOLDS, shares).errors


def same_examples(counted: Bool[Tensor, "instance word"], most: int = WORDS_AT_ONCE) -> Iterator[tuple[Tensor, Tensor]]:
    """Group the words that learn from the same instances, such as a language's, as those instances and those words."""
    groups: dict[bytes, list[int]] = {}
    for word, instances in enumerate(counted.T.contiguous().numpy()):
        groups.setdefault(instances.tobytes(), []).append(word)
    for words in groups.values():
        yield from ((counted[:, words[0]], some) for some in torch.tensor(words).split(most))


def _design(views: Views) -> Tensor:
    return torch.nn.functional.pad(views.features, (0, 1), value=hp.RIDGE_INTERCEPT)


def _penalties(views: Views, penalty: float, share: float) -> Tensor:
    colours, geometries = views.colours, views.geometry.shape[1]
    share = share if colours and geometries else float(bool(colours))
    return penalty / torch.tensor([share] * colours + [1 - share] * geometries + [1.0]).clamp(min=1e-6)


def _solve(gram: Tensor, moments: Tensor, penalties: Tensor) -> Tensor:
    factor = torch.linalg.cholesky(gram.double() + penalties.diag())
    return torch.cholesky_solve(moments.double(), factor).float()
