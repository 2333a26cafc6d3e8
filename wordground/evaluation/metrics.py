"""The content of metrics.json, computed the same way after training and by `wordground evaluate`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from datamodules.base import GroundingData
from groundcore.errors import WordgroundError
from groundcore.interfaces import Grounder, Question
from wordground.checkpoint import Checkpoint
from wordground.evaluation.agreement import Agreement
from wordground.evaluation.comparison import compared
from wordground.evaluation.keyed import KeyedScores
from wordground.training.settings import data_of, read_settings

HEADLINES = ("choice", "word_f1", "retrieval", "calibration_error", "target", "naming", "grounding")
MEANINGS = {
    "word_f1": "words agree with the descriptions (F1)",
    "calibration_error": "calibration error",
    "choice": "a description picks its object, from 8 pictures",
    "choice_base": "  the same with base",
    "retrieval": "a description retrieves its item",
    "target": "find picks the key's object",
    "naming": "an object is named rightly from its look alone",
    "grounding": "words are grounded as in the key",
    "color": "  colour words",
    "geometry": "  object words",
    "size": "  size words",
    "spatial": "  relations",
    "function_words_grounded": "other words are wrongly grounded",
}


class Scores(NamedTuple):
    figures: dict[str, Any]
    words: dict[str, dict[str, float]]  # F1 by language and word
    agreement: Agreement  # the outcomes behind them


def evaluate(checkpoint: Checkpoint, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """Test again on the run's own held-out items, which may have moved, or on all of the data that `data=` names."""
    if strays := [one for one in overrides if not one.startswith(("data=", "data."))]:
        raise WordgroundError(f"{strays[0]}: evaluate takes only data settings, such as data=folder data.root=PATH.")
    settings, other_data = checkpoint.config, any(one.startswith("data=") for one in overrides)
    if other_data:
        settings = {**settings, "data": read_settings(overrides)["data"]}
    elif overrides:
        given = read_settings([f"data={settings['data']['name']}", *overrides])["data"]
        changed = {name: given[name] for name in (one.partition("=")[0].removeprefix("data.") for one in overrides)}
        settings = {**settings, "data": settings["data"] | changed}
    elif not checkpoint.trials:
        raise WordgroundError("this model held no items out. Name data to test on: data=folder data.root=PATH")
    data = data_of(settings, checkpoint.recipe, checkpoint.prior)
    data.setup()
    return assess(checkpoint, data, other_data)[0]


def assess(checkpoint: Checkpoint, data: GroundingData, other_data: bool = False) -> tuple[dict[str, Any], Scores]:
    """Return the content of metrics.json, and the scores that it was rounded from."""
    if other_data:
        trained_on = set(checkpoint.trained_on)
        unseen = [item for item in data.seen if data.fingerprint(item) not in trained_on]
        if not unseen:
            raise WordgroundError(
                f"{data.corpus.source}: the model was trained on all of these items. Name other data."
            )
        protocol, tests = "items not trained on", [(checkpoint.trained, checkpoint.taught, unseen)]
    else:
        tests = [
            (own or checkpoint.trained, taught if own else checkpoint.taught, items)
            for items, own, taught in checkpoint.trials
        ]
        protocol = {0: "not tested", 1: "held-out items"}.get(len(tests), f"{len(tests)}-fold cross-validation")
        if missing := [item for *_, items in tests for item in items if item not in data.seen]:
            raise WordgroundError(f"{data.corpus.source}: the test item {missing[0]} is no longer in the data.")
    scores = Scores({}, {}, Agreement([]))
    if tests:
        scores = figures_of([(grounder, items) for grounder, _, items in tests], data)
        scores.figures.update(compared(tests, data))
    metrics = {
        "model": checkpoint.config["model"]["name"],
        "protocol": protocol,
        "items": {"train": len(checkpoint.trained_on), "test": sum(len(items) for *_, items in tests)},
        "vocabulary": len(checkpoint.trained.vocabulary),
        "figures": _rounded(scores.figures),
        "word_f1": _rounded(scores.words),
        "problems": [problem._asdict() for problem in data.corpus.problems],
    }
    return metrics, scores


def figures_of(tests: Sequence[tuple[Grounder, Sequence[str]]], data: GroundingData) -> Scores:
    """Pool the outcomes of each model on its own test items."""
    agreement, keyed = Agreement([grounder.vocabulary for grounder, _ in tests]), KeyedScores()
    for grounder, items in tests:
        percepts = {item: [percept for _, percept in data.seen[item]] for item in items}
        descriptions = [description for description in data.descriptions if description.item in percepts]
        agreement.update(grounder, percepts, descriptions, data.corpus.corrections)
        languages = {description.text: description.language for description in descriptions}
        sentences = [one for one in data.corpus.key if one.item in percepts and one.resolvable]
        usual = descriptions[0].language
        questions = [Question(percepts[one.item][0], one.text, languages.get(one.text, usual)) for one in sentences]
        keyed.update(grounder, sentences, questions)
    figures, words = agreement.compute()
    return Scores(figures | keyed.compute(), words, agreement)


def _rounded(values: dict[str, Any]) -> dict[str, Any]:
    return {name: _rounded(value) if isinstance(value, dict) else round(value, 4) for name, value in values.items()}
