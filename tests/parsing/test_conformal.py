import numpy as np
import pytest
import torch

from groundcore.prior.classifier import load_classifiers
from groundcore.reference.confidence import get_threshold
from recipes.confidence.classifiers import calibrate_thresholds, fit_classifier


def sample_answers(rng, scene_count):
    """Return overconfident answers whose errors cluster by scene."""
    scenes = np.repeat(np.arange(scene_count), 20)
    confidences = rng.beta(4, 1, len(scenes))
    return confidences, rng.random(len(scenes)) < (1 - confidences) * rng.uniform(0.5, 2.5, scene_count)[scenes], scenes


@pytest.mark.parametrize("risk", [0.05, 0.1, 0.2])
def test_the_risk_holds_on_new_scenes_without_being_wasted(risk):
    rng, error_rates = np.random.default_rng(0), []
    for _ in range(30):
        classifiers = load_classifiers()._replace(thresholds={"given": calibrate_thresholds(*sample_answers(rng, 150))})
        confidences, is_wrong, _ = sample_answers(rng, 300)
        error_rates.append(is_wrong[confidences >= get_threshold(risk, "given", classifiers)].mean())
    assert 0.8 * risk < np.mean(error_rates) <= risk


@pytest.mark.parametrize("group", ["given tabletop", "given room", "depth tabletop", "depth room", "photo"])
def test_a_lower_risk_never_lowers_the_shipped_threshold(group):
    thresholds = [get_threshold(risk, group, load_classifiers()) for risk in np.geomspace(1e-4, 0.9, 60)]
    assert thresholds == sorted(thresholds, reverse=True)
    assert thresholds[0] > 0.999


def test_a_classifier_recovers_known_probabilities():
    generator = torch.Generator().manual_seed(0)
    features = torch.randn(5000, 2, generator=generator)
    expected = (2 * features[:, 0] - features[:, 1].abs()).sigmoid()
    classifier = fit_classifier(features, expected.bernoulli(generator=generator).long(), unit_count=4, penalty=1.0)
    assert (classifier.compute_logits(features)[:, 0].sigmoid() - expected).abs().mean() < 0.03
