"""The small classifiers that are fitted on labelled frames. `python -m recipes.confidence.fit` rebuilds them."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jaxtyping import Float
from safetensors.torch import load_file, save_file
from torch import Tensor

WEIGHTS_PATH = Path(__file__).with_name("classifiers.safetensors")


class Classifier(NamedTuple):
    """A linear model plus one hidden layer of tanh units, on standardised features."""

    mean: Float[Tensor, " feature"]
    scale: Float[Tensor, " feature"]
    linear_weight: Float[Tensor, "feature output"]
    hidden_weight: Float[Tensor, "feature unit"]
    hidden_bias: Float[Tensor, " unit"]
    output_weight: Float[Tensor, "unit output"]
    output_bias: Float[Tensor, " output"]

    def compute_logits(self, features: Float[Tensor, "*row feature"]) -> Float[Tensor, "*row output"]:
        inputs = (features.float() - self.mean) / self.scale
        hidden = (inputs @ self.hidden_weight + self.hidden_bias).tanh()
        return inputs @ self.linear_weight + hidden @ self.output_weight + self.output_bias


class Classifiers(NamedTuple):
    description: Classifier  # whether a description is true of an object
    setting: Classifier  # whether an object is on or in something that is not segmented
    confidence: Classifier  # which answer is right
    thresholds: Mapping[str, Float[Tensor, "2 level"]]  # by group of scenes: risks, and the confidence each needs

    def save_weights(self, path: Path = WEIGHTS_PATH) -> None:
        groups = {
            name: group._asdict() if isinstance(group, Classifier) else group for name, group in self._asdict().items()
        }
        save_file(
            {f"{name}.{key}": value.contiguous() for name, group in groups.items() for key, value in group.items()},
            path,
        )


@cache
def load_classifiers() -> Classifiers:
    groups: dict[str, dict[str, Tensor]] = {name: {} for name in Classifiers._fields}
    for key, value in load_file(WEIGHTS_PATH).items():
        name, _, field = key.partition(".")
        groups[name][field] = value
    return Classifiers(thresholds=groups.pop("thresholds"), **{name: Classifier(**own) for name, own in groups.items()})
