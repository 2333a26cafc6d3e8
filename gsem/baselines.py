"""The two baselines: a logistic regression a word, with the objective of scikit-learn's."""

from typing import Any

import torch
from jaxtyping import Bool, Float
from pydantic import NonNegativeInt, PositiveFloat
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from groundcore.learning.training_set import TrainingSet
from gsem.heads import Heads
from gsem.model import LinearWords
from gsem.ridge import Views, errors_by_share
from gsem.training import WordLearner

ROUNDS = 10
STEPS_A_ROUND = 20
HISTORY = 10


class LogisticRegression(nn.Module):
    """`c` is the inverse of the L2 penalty, and `reads` says which inputs a word may use."""

    inputs: Tensor
    truth: Tensor
    importance: Tensor
    reads: Tensor

    def __init__(
        self,
        views: Views,
        targets: Float[Tensor, "instance word"],
        counted: Bool[Tensor, "instance word"],
        c: float,
        balanced: bool,
        reads: Bool[Tensor, "input word"] | None = None,
    ) -> None:
        super().__init__()
        inputs, truth, counted = views.features, (targets >= 0.5)[views.instance], counted[views.instance]
        self.c, self.mean, deviation = c, inputs.mean(0), inputs.std(0, correction=0)
        self.scale = torch.where(deviation > 1e-7, 1 / deviation, 0.0)
        self.weights = nn.Parameter(torch.zeros(inputs.shape[1], truth.shape[1]))
        self.bias = nn.Parameter(torch.zeros(truth.shape[1]))
        data = {
            "inputs": (inputs - self.mean) * self.scale,
            "truth": truth.float(),
            "importance": _balance(truth, counted) if balanced else counted.float(),
            "reads": torch.ones_like(self.weights) if reads is None else reads.float(),
        }
        for name, value in data.items():
            self.register_buffer(name, value, persistent=False)

    def loss(self) -> Float[Tensor, ""]:
        logits = Heads(self.weights * self.reads, self.bias).logits(self.inputs)
        misfit = binary_cross_entropy_with_logits(logits, self.truth, self.importance, reduction="sum")
        return (misfit + self.weights.square().sum() / (2 * self.c)) / len(logits)

    def optimizer(self) -> torch.optim.LBFGS:
        return torch.optim.LBFGS(
            self.parameters(), max_iter=STEPS_A_ROUND, history_size=HISTORY, line_search_fn="strong_wolfe"
        )

    def heads(self) -> Heads:
        """Return heads that read the inputs as they were given."""
        weights = self.weights.detach().cpu() * self.scale[:, None]
        return Heads(weights, self.bias.detach().cpu() - self.mean @ weights)


def best_categories(views: Views, targets: Float[Tensor, "instance word"]) -> Bool[Tensor, "feature word"]:
    """Give each word the features of colour, of shape or of the whole object, whichever predict it best held out."""
    is_colour = torch.arange(views.features.shape[1]) < views.colours
    categories = torch.stack([torch.ones_like(is_colour), is_colour, ~is_colour], dim=1)
    return categories[:, errors_by_share(views, targets, (0.5, 1.0, 0.0)).argmin(0)]


def _balance(truth: Bool[Tensor, "object word"], counted: Bool[Tensor, "object word"]) -> Float[Tensor, "object word"]:
    """Weigh the examples so that each word's positives count as much as its negatives."""
    positives, negatives = ((side & counted).sum(0).clamp(min=1) for side in (truth, ~truth))
    return counted * (counted.sum(0) / 2) / torch.where(truth, positives, negatives)


class LogisticLearner(WordLearner):
    """The category-free baseline: one logistic regression a word, on all the features."""

    def __init__(
        self,
        training_set: TrainingSet,
        seed: int = 0,
        *,
        epochs: NonNegativeInt = ROUNDS,
        c: PositiveFloat = 0.03,
        balanced: bool = True,
        **common: Any,
    ) -> None:
        super().__init__(training_set, seed, epochs, **common)
        views, targets = self.examples.views, self.examples.targets
        reads = self.features_read(views, targets)
        self.regression = LogisticRegression(views, targets, self.examples.counted, c, balanced, reads)

    def features_read(
        self, views: Views, targets: Float[Tensor, "instance word"]
    ) -> Bool[Tensor, "feature word"] | None:
        return None

    def train_dataloader(self) -> range:
        return range(1)  # L-BFGS takes all the examples at once, so each rank repeats the same work

    def training_step(self, _: int) -> Tensor:
        loss = self.regression.loss()
        # With one value of the loss, all ranks take the same steps.
        loss = loss + (self.trainer.strategy.reduce(loss.detach().clone()) - loss).detach()
        self.log("train/loss", loss, on_step=False, on_epoch=True, reduce_fx="min", batch_size=1)
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.regression.optimizer()

    def grounder(self) -> LinearWords:
        return LinearWords(**self.common_parts(), heads=self.regression.heads())


class PerCategoryLearner(LogisticLearner):
    """The predefined-category baseline: each word is a colour, a shape or an object, and reads only those features."""

    def features_read(self, views: Views, targets: Float[Tensor, "instance word"]) -> Bool[Tensor, "feature word"]:
        return best_categories(views, targets)
