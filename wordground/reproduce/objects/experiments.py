"""The GSEM paper's experiments, and an ablation of what was added to it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from statistics import mean

from wordground.reproduce.lab import Lab, Measurement, NotRun
from wordground.reproduce.objects import latent_space
from wordground.reproduce.objects.configurations import ABLATIONS, MODELS, TRAININGS, UNTRAINED, Configuration
from wordground.reproduce.plots import Plot
from wordground.reproduce.results import Experiment, Figures, Result, attempt, shipped

PUBLISHED = shipped("objects", "published")
KINDS = shipped("objects", "kinds")
COMPARED = ("gsem", "logistic", "per_category", "gsem_paper")
SIZES = {  # fewer for the paper's model, which takes five times as long
    "latent": {"gsem": (12, 25, 50, 100), "gsem_paper": (12, 50, 100)},
    "hidden": {"gsem": (100, 300, 500, 600), "gsem_paper": (100, 500, 600)},
}
PERCENTS, NOISES = (10, 30, 50, 100), (0, 10, 20, 30)
FEATURES = ("default", "resnet50", "vgg16", "nasnet", "kernel", "fusion")
ABLATION_SEEDS = 5
BOTH_F1 = ("paper F1", "strict F1")


def baselines(lab: Lab) -> Iterator[Result]:
    for model in MODELS:
        yield attempt({"model": model}, None, _summary, lab, Configuration(model))
    dissimilar = Configuration("gsem", ("model.negatives=dissimilar",))
    yield attempt({"model": "gsem, dissimilar negatives"}, None, _summary, lab, dissimilar)


def sizes(name: str, lab: Lab) -> Iterator[Result]:
    for model, own in SIZES[name].items():
        for size in own:
            yield attempt({"model": model, name: size}, None, _f1, lab, Configuration(model, (f"model.{name}={size}",)))


def less_data(lab: Lab) -> Iterator[Result]:
    for model in COMPARED:
        for percent in PERCENTS:
            published, configuration = _published("data", model, percent), Configuration(model, percent=percent)
            yield attempt({"model": model, "% of data": percent}, published, _f1, lab, configuration)


def noise(lab: Lab) -> Iterator[Result]:
    for model in COMPARED:
        for percent in NOISES:
            published, configuration = _published("noise", model, percent), Configuration(model, noise=percent)
            yield attempt({"model": model, "% noise": percent}, published, _f1, lab, configuration)


def languages(lab: Lab) -> Iterator[Result]:
    trainings = {name: Configuration("", languages=name) for name in ("en", "es", "hi", "es+hi", "en+es+hi")}
    for name in ("es", "hi"):
        trainings[f"{name}, 50% of the data"] = Configuration("", languages=name, percent=50)
        trainings[f"{name}, 20% noise"] = Configuration("", languages=name, noise=20)
    for name, training in trainings.items():
        spoken = training.languages.split("+")
        for tested in [*spoken, "all"] if spoken[1:] else spoken:
            for model in ("gsem", "logistic"):
                labels = {"trained on": name, "tested on": tested, "model": model}
                published = _published("languages", model, name, tested)
                yield attempt(labels, published, _f1, lab, training._replace(model=model), tested)


def features(lab: Lab) -> Iterator[Result]:
    def figures(configuration: Configuration) -> Figures:
        if configuration.data == "umbc" and configuration.overrides == ("features=kernel",):
            raise NotRun("kernel descriptors need depth, which UMBC does not publish.")
        return _summary(lab, configuration)

    for data in ("umbc", "uw_rgbd"):
        for name in FEATURES:
            for model in ("gsem", "logistic"):
                published = PUBLISHED["features"][model].get(name) if data == "umbc" else None
                configuration = Configuration(model, (f"features={name}",), data=data)
                yield attempt({"data": data, "features": name, "model": model}, published, figures, configuration)


def word_kinds(lab: Lab) -> Iterator[Result]:
    def figures(model: str, kind: str) -> Figures:
        words = [one for one in Configuration(model).measure(lab)["words"] if _kind(one["text"]) == kind]
        return {**_means(words, f"{kind} word"), "words": len(words)}

    for model in COMPARED:
        for kind in (*KINDS, "object"):
            yield attempt({"model": model, "kind": kind}, None, figures, model, kind)


def uw(lab: Lab) -> Iterator[Result]:
    def figures(configuration: Configuration) -> Figures:
        measured = configuration.measure(lab)
        counts = {"objects": measured["objects"], "words": len(measured["words"])}
        return {**_means(measured["words"]), **counts}

    for percent in (10, 100):
        for model in COMPARED:
            configuration = Configuration(model, percent=percent, data="uw_rgbd")
            yield attempt(
                {"% of data": percent, "model": model}, _published("uw", model, percent), figures, configuration
            )


def phrases(lab: Lab) -> Iterator[Result]:
    def figures(model: str, data: str, text: str) -> Figures:
        scored = Configuration(model, data=data).measure(lab)["phrases"]
        chosen = [one for one in scored if text in ("all", one["text"])]
        return {**_means(chosen, "phrase" if text == "all" else f'"{text}"'), "phrases": len(chosen)}

    for data in ("uw_rgbd", "umbc"):
        for model in COMPARED:
            yield attempt({"data": data, "phrase": "all", "model": model}, None, figures, model, data, "all")
    for text in PUBLISHED["phrases"]:
        labels = {"data": "uw_rgbd", "phrase": text, "model": "gsem_paper"}
        yield attempt(labels, _published("phrases", text), figures, "gsem_paper", "uw_rgbd", text)


def ablation(removals: Mapping[str, tuple[str, ...]], common: tuple[str, ...], lab: Lab) -> Iterator[Result]:
    """Most additions are meant for scarce or noisy data, so each is also taken away there."""

    def figures(configuration: Configuration) -> Figures:
        seeds = range(lab.seed, lab.seed + (1 if lab.small else ABLATION_SEEDS))
        seeded = (configuration._replace(overrides=(*configuration.overrides, f"seed={seed}")) for seed in seeds)
        return {"strict F1": mean(_f1(lab, one)["strict F1"] for one in seeded)}

    for name, overrides in removals.items():
        removal = Configuration("gsem", (*common, *overrides))
        conditions = {
            "all data": removal,
            "10% of data": removal._replace(percent=10),
            "30% noise": removal._replace(noise=30),
        }
        for condition, configuration in conditions.items():
            yield attempt({"without": name, "condition": condition}, None, figures, configuration)


def _f1(lab: Lab, configuration: Configuration, language: str = "all") -> Figures:
    return _means([one for one in configuration.measure(lab)["words"] if language in ("all", one["language"])])


def _summary(lab: Lab, configuration: Configuration) -> Figures:
    """Add the paper's F1 of the worst and the best word, and the time that one fold took to train."""
    measured = configuration.measure(lab)
    means, by_word = _means(measured["words"]), [one["paper"] for one in measured["words"]]
    return {**means, "min": min(by_word), "max": max(by_word), "CPU seconds": measured["seconds"]}


def _means(scored: Sequence[Measurement], what: str = "word") -> Figures:
    if not scored:
        raise NotRun(f"the key has no {what}: too few objects are described so.")
    return {"paper F1": mean(one["paper"] for one in scored), "strict F1": mean(one["strict"] for one in scored)}


def _kind(word: str) -> str:
    return next((kind for kind, words in KINDS.items() if word in words), "object")


def _published(*path: str | int) -> Figures | None:
    found = PUBLISHED
    for step in path:
        found = (found or {}).get(step)
    return None if found is None else {"paper F1": found}


EXPERIMENTS = {
    "baselines": Experiment("GSEM and its baselines on UMBC, in English", baselines),
    "latent": Experiment("Latent sizes", partial(sizes, "latent"), plot=Plot("latent", "model", BOTH_F1)),
    "hidden": Experiment("Hidden sizes", partial(sizes, "hidden"), plot=Plot("hidden", "model", BOTH_F1)),
    "data": Experiment("Fewer descriptions", less_data, plot=Plot("% of data", "model", BOTH_F1)),
    "noise": Experiment("Shuffled descriptions", noise, plot=Plot("% noise", "model", BOTH_F1)),
    "languages": Experiment("Languages, alone and together", languages),
    "features": Experiment("Feature sets, with the time to train one fold", features),
    "kinds": Experiment("Colour, shape and object words", word_kinds, plot=Plot("kind", "model", BOTH_F1)),
    "uw": Experiment("The UW objects", uw),
    "phrases": Experiment("Phrases of two words", phrases),
    "latent-space": Experiment("Held-out objects in the latent space", latent_space.neighbours, plot=latent_space.plot),
    "training": Experiment(
        "Strict F1 of GSEM without each part of training", partial(ablation, TRAININGS, ()), "condition"
    ),
    "ablation": Experiment(
        "Strict F1 of GSEM's start without each addition", partial(ablation, ABLATIONS, (UNTRAINED,)), "condition"
    ),
}
