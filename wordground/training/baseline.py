"""The figures of `model=logistic` on a run's own split, to put beside the run's."""

from typing import Any

from datamodules.base import GroundingData
from groundcore.errors import WordgroundError
from groundcore.interfaces import Grounder
from wordground.evaluation.metrics import figures_of
from wordground.training.fitting import fit_aside
from wordground.training.settings import Settings, prepare, read_settings

MOST_WORK = 1_000_000  # objects x words over all folds. Beyond it the baseline is worth a run of its own.


def baseline_figures(settings: Settings, data: GroundingData, words: int) -> dict[str, Any]:
    """Return no figures where the run is the baseline, tested nothing, or is too large to fit it in passing."""
    splits = data.splits()
    objects = sum(len(percept) for split in splits for item in split.train for _, percept in data.seen[item])
    if settings["model"]["name"] == "logistic" or not 0 < objects * words <= MOST_WORK:
        return {}
    new_learner = prepare("model", read_settings(["model=logistic"])["model"])
    tests: list[tuple[Grounder, list[str]]] = []
    try:
        for split in splits:
            training_set = data.training_set(split.train)
            for name in set(settings["model"]["descriptors"]) - set(settings["features"]["descriptors"]):
                del training_set.scenes.inputs[name]  # computed for this run's model alone
            learner = new_learner(training_set, settings["seed"])
            fit_aside(learner)
            tests.append((learner.grounder(), split.test))
    except WordgroundError:  # such as descriptions with relations, but no word that the baseline can learn
        return {}
    return figures_of(tests, data).figures
