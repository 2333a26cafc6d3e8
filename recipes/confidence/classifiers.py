"""Fit a `Classifier`, and choose its thresholds by conformal risk control."""

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from groundcore.prior.classifier import Classifier

ITERATION_COUNT = 150
RISK_LEVELS = (0.01, 0.02, 0.03, 0.04, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5)
THRESHOLD_GRID = np.linspace(0.3, 0.995, 140)


def fit_classifier(
    features: Float[Tensor, "row feature"],
    labels: Int[Tensor, " row"],
    unit_count: int,
    penalty: float,
    class_count: int = 2,
) -> Classifier:
    """Minimise the summed cross entropy plus `penalty` times the squared weights. Two classes share one output."""
    generator, output_count = torch.Generator().manual_seed(0), 1 if class_count == 2 else class_count
    shapes = [
        (features.shape[1], output_count),
        (features.shape[1], unit_count),
        (unit_count,),
        (unit_count, output_count),
        (output_count,),
    ]
    parameters = [(0.1 * torch.randn(shape, generator=generator)).requires_grad_() for shape in shapes]
    mean, scale = features.mean(0), features.std(0).clamp(min=0.1)
    optimizer = torch.optim.LBFGS(parameters, max_iter=ITERATION_COUNT, history_size=20, line_search_fn="strong_wolfe")

    def compute_loss() -> Tensor:
        optimizer.zero_grad()
        logits = Classifier(mean, scale, *parameters).compute_logits(features)
        loss = (
            binary_cross_entropy_with_logits(logits[:, 0], labels.float())
            if class_count == 2
            else cross_entropy(logits, labels)
        )
        loss = loss + penalty * sum(weight.square().sum() for weight in parameters if weight.ndim == 2) / len(labels)
        loss.backward()
        return loss

    optimizer.step(compute_loss)
    return Classifier(mean, scale, *(parameter.detach() for parameter in parameters))


def calibrate_thresholds(confidences: np.ndarray, is_wrong: np.ndarray, scenes: np.ndarray) -> Float[Tensor, "2 level"]:
    """Return each of RISK_LEVELS that the data can certify, with the least threshold from which it holds.

    This is conformal risk control (Angelopoulos et al., 2022) with scenes as the exchangeable units. A scene's loss
    is its wrong accepted answers less `risk` times all its accepted answers, so an expected loss of at most zero bounds
    the share that is wrong. The unseen scene is charged the worst calibration scene's loss, and at least one error.
    """
    accepted = confidences >= THRESHOLD_GRID[:, None]
    membership = (scenes[:, None] == np.unique(scenes)).astype(float)
    table = []
    for risk in RISK_LEVELS:
        losses = (accepted * (is_wrong - risk)) @ membership
        is_valid = losses.sum(1) + losses.max(1).clip(min=1) <= 0
        if is_valid.any():
            table.append((risk, THRESHOLD_GRID[is_valid.argmax()]))
    return torch.tensor(table or [(RISK_LEVELS[-1], THRESHOLD_GRID[-1])], dtype=torch.float32).T
