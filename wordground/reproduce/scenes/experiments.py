"""The Bayesian paper's tables. All but the cosines come from the same runs: each case, with five seeds."""

from collections.abc import Iterator, Sequence
from functools import partial
from statistics import mean, stdev

from scipy.stats import ttest_rel

from wordground.reproduce.lab import Lab, Measurement, NotRun
from wordground.reproduce.plots import Plot
from wordground.reproduce.results import Experiment, Figures, Result, attempt, shipped
from wordground.reproduce.scenes.protocol import MODALITIES, cosines, train_and_test
from wordground.reproduce.scenes.synonyms import SETS
from wordground.training.settings import Settings

PUBLISHED = shipped("scenes", "published")
CASES = ("none", "position", "pos", "fasttext", "bert", "default")  # the paper's five cues, and our own model
EMBEDDINGS = ("fasttext", "bert")
SEEDS, SMALL_SEEDS = 5, 2
SMALL = ("features.backbones=[]", "model.chains=2", "model.sweeps=10")


def cases(lab: Lab) -> Iterator[Result]:
    def figures(case: str) -> Figures:
        runs = _runs(lab, case)
        return {
            **_spread("training", [run["training"]["overall"] for run in runs]),
            **_spread("test", [run["S0"]["overall"] for run in runs]),
            **_accuracies(runs, "S0", list(MODALITIES)),
            "CPU seconds": mean(run["seconds"] for run in runs),
        }

    for case in CASES:
        yield attempt({"case": case}, PUBLISHED["cases"].get(case), figures, case)


def by_word(group: str, lab: Lab) -> Iterator[Result]:
    for word, published in PUBLISHED[group].items():
        for case in CASES:
            theirs = {"accuracy": published[case]} if case in published else None
            yield attempt({"word": word, "case": case}, theirs, _word_accuracy, lab, case, "S0", group, word)


def synonyms(lab: Lab) -> Iterator[Result]:
    def figures(case: str, name: str) -> Figures:
        return _accuracies(_runs(lab, case), name, ["overall", "object"])

    for case in (*EMBEDDINGS, "default"):
        for name in ("S0", *SETS):
            published = PUBLISHED["synonyms"].get(case, {}).get(name)
            yield attempt({"case": case, "set": name}, published, figures, case, name)


def synonyms_by_object(lab: Lab) -> Iterator[Result]:
    for word, published in PUBLISHED["synonyms_by_object"].items():
        for number, name in enumerate(SETS):
            for case in EMBEDDINGS:
                labels, theirs = {"word": word, "test": f"{name} {case}"}, {"accuracy": published[case][number]}
                yield attempt(labels, theirs, _word_accuracy, lab, case, name, "by_object", word)


def similarities(lab: Lab) -> Iterator[Result]:
    def figures(case: str, name: str, word: str) -> Figures:
        measured = lab.once(cosines, _settings(lab, case, lab.seed))[name]
        if word not in measured:
            raise NotRun(f'no sentence has the word "{word}".')
        return {"cosine": measured[word]}

    for name, own in SETS.items():
        for word, synonym in (*own.items(), ("unrelated", "")):
            published = PUBLISHED["cosines"].get(synonym, {})
            for case in EMBEDDINGS:
                labels = {"set": name, "pair": f"{word}, {synonym}" if synonym else word, "case": case}
                yield attempt(labels, published and {"cosine": published[case]}, figures, case, name, word)


def t_tests(lab: Lab) -> Iterator[Result]:
    def figures(name: str) -> Figures:
        fasttext, bert = (_by_word(_runs(lab, case), name, "by_object") for case in EMBEDDINGS)
        return paired_test([mean(bert[word]) for word in bert], [mean(fasttext[word]) for word in bert])

    for name in SETS:
        yield attempt({"set": name}, PUBLISHED["t_tests"][name], figures, name)


def paired_test(first: Sequence[float], second: Sequence[float]) -> Figures:
    """Return the mean of first less second, its 95% confidence interval, and the two-sided p."""
    differences = [one - other for one, other in zip(first, second, strict=True)]
    if len(set(differences)) < 2:
        raise NotRun("the differences do not vary, so there is no t-test.")
    test = ttest_rel(first, second)
    low, high = test.confidence_interval()
    return {"difference": mean(differences), "low": float(low), "high": float(high), "p": float(test.pvalue)}


def _settings(lab: Lab, case: str, seed: int) -> Settings:
    model = ["model=bayes"] if case == "default" else ["experiment=bayes_paper", f"model.cue={case}"]
    generated = ["data=clevr", *["data.scenes=24"] * lab.small]
    data = ["data=folder", f"data.root={lab.scenes}"] if lab.scenes else generated
    settings = lab.settings(*model, *data, "data.test_fraction=0.3", *(SMALL if lab.small else ()))
    # Past Hydra, whose grammar does not take every path.
    vectors = {"vectors": str(lab.vectors.absolute())} if lab.vectors and case == "fasttext" else {}
    return {**settings, "seed": seed, "model": settings["model"] | vectors}


def _runs(lab: Lab, case: str) -> list[Measurement]:
    seeds = range(lab.seed, lab.seed + (SMALL_SEEDS if lab.small else SEEDS))
    return [lab.once(train_and_test, _settings(lab, case, seed)) for seed in seeds]


def _spread(name: str, values: Sequence[float]) -> dict[str, float]:
    if len(values) < 2:
        return {name: values[0]} if values else {}
    return {name: mean(values), f"{name}_sd": stdev(values)}


def _accuracies(runs: Sequence[Measurement], test: str, names: Sequence[str]) -> dict[str, float]:
    figures: dict[str, float] = {}
    for name in names:
        figures |= _spread(name, [run[test][name] for run in runs if name in run[test]])
    return figures


def _by_word(runs: Sequence[Measurement], test: str, group: str) -> dict[str, list[float]]:
    """Return each word's accuracy in the runs whose test scenes have it."""
    accuracies: dict[str, list[float]] = {}
    for run in runs:
        for word, accuracy in run[test][group].items():
            accuracies.setdefault(word, []).append(accuracy)
    return accuracies


def _word_accuracy(lab: Lab, case: str, test: str, group: str, word: str) -> Figures:
    if not (accuracies := _by_word(_runs(lab, case), test, group).get(word)):
        raise NotRun(f'no test sentence has the word "{word}".')
    return {"accuracy": mean(accuracies)}


EXPERIMENTS = {
    "cases": Experiment(
        "Grounding accuracy in each case", cases, plot=Plot("case", None, ["training", "test", "spatial"])
    ),
    "colors": Experiment("Test accuracy by colour", partial(by_word, "by_color"), "case"),
    "objects": Experiment("Test accuracy by object", partial(by_word, "by_object"), "case"),
    "synonyms": Experiment("Test accuracy with synonyms", synonyms, plot=Plot("set", "case", ["overall", "object"])),
    "synonyms-by-object": Experiment("Accuracy with synonyms, by object", synonyms_by_object, "test"),
    "cosines": Experiment("Cosines between object words and their synonyms", similarities, "case"),
    "t-tests": Experiment("BERT less FastText on synonyms: paired t-tests over the objects", t_tests),
}
