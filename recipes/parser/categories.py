"""Fit the model of which objects would serve a need, on the sentences that have `means=`."""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor

from groundcore.parsing.categories import NeedEncoder
from recipes.parser.augmentation import Example

RIDGE_PENALTY = 0.5
NAME_WEIGHT = 0.2  # of the similarity between a need and a category's own name


def fit_categories(
    encoder: NeedEncoder, examples: Sequence[Example]
) -> tuple[list[str], Float[Tensor, "category feature"]]:
    """Return the category names, and the weights of a ridge regression from a need's embedding to their indicators."""
    needs = [(graph, key) for graph, *_ in examples for key, entity in graph.entities.items() if entity.categories]
    labels = [graph.entities[key].categories for graph, key in needs]
    names = sorted({name for categories in labels for name in categories})
    inputs, targets = (
        encoder.embed_needs(needs),
        torch.tensor([[float(name in own) for name in names] for own in labels]),
    )
    weights = torch.linalg.solve(inputs.T @ inputs + RIDGE_PENALTY * torch.eye(inputs.shape[1]), inputs.T @ targets)
    return names, weights.T + NAME_WEIGHT * encoder.embed_texts(names)
