"""All that a run's report shows, gathered once for the page and for W&B."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from jaxtyping import Float
from PIL import Image
from torch import Tensor

from bayes.model import Bayes
from datamodules.base import GroundingData
from wordground.checkpoint import Checkpoint
from wordground.evaluation.metrics import MEANINGS, Scores, figures_of
from wordground.report.clusters import Cluster, GroundedSentence, clusters_of, examples_of
from wordground.report.curves import Chart, chart, logged_charts
from wordground.report.latent_map import LatentMap, latent_map
from wordground.report.pages import write_page
from wordground.report.thumbnails import Sight, Thumbnails
from wordground.report.words import MOST_CARDS, WordCard, rare_words, words_of

MOST_UNTESTED_ITEMS = 300  # with nothing held out, this many training items stand in


@dataclass(frozen=True)
class Report:
    settings: dict[str, Any]
    metrics: dict[str, Any]
    baseline: dict[str, Any]  # its figures, or none
    notes: list[str]
    source: str  # the file of descriptions
    charts: list[Chart]
    map: LatentMap
    words: list[WordCard]
    unscored: list[str]
    rare: list[tuple[str, int]]
    clusters: dict[str, list[Cluster]]
    examples: list[GroundedSentence]
    images: dict[int, Image.Image]  # by the thumbnail's number

    def write(self, path: Path) -> None:
        config = yaml.safe_dump(self.settings, allow_unicode=True, sort_keys=False)
        name = Path(self.settings["out"]).name
        write_page(path, "report.html", **vars(self), name=name, config=config, meanings=MEANINGS, cards=MOST_CARDS)


def report_of(
    checkpoint: Checkpoint,
    data: GroundingData,
    metrics: dict[str, Any],
    scores: Scores,
    *,
    baseline: dict[str, Any],
    notes: list[str],
    trace: Float[Tensor, "sweep chain"] | None,
) -> Report:
    grounder, trials, thumbnails = checkpoint.trained, checkpoint.trials, Thumbnails()
    held_out = {item for trial in trials for item in trial.items}
    items = random.Random(0).sample(sorted(data.seen), len(data.seen))
    items.sort(key=lambda item: item not in held_out)
    sights = _sights(data, items)
    if not trials:
        scores = figures_of([(grounder, items[:MOST_UNTESTED_ITEMS])], data)

    words = words_of(scores, bool(trials), data, thumbnails)
    scored = {grounder.vocabulary.number(word.word, word.language) for word in words}
    learned_from = set(data.final_items())
    charts = logged_charts(Path(checkpoint.config["out"]))
    if trace is not None and len(trace):
        traces = chart("log joint of each chain", [dict(enumerate(chain, 1)) for chain in trace.T.tolist()])
        charts = [traces, *(one for one in charts if one.title != "train/log_joint")]
    clusters, examples = {}, []
    if isinstance(grounder, Bayes):
        clusters = clusters_of(grounder, sights, thumbnails)
        judge = trials[0].grounder if trials else None  # a fold's own model, which has not heard its test items
        unheard = set(trials[0].items if trials else items)
        shown = _sights(data, [item for item in items if item in unheard], views=1)
        examples = examples_of(judge if isinstance(judge, Bayes) else grounder, shown, data.descriptions)
    return Report(
        checkpoint.config,
        metrics,
        baseline,
        notes,
        Path(data.corpus.source).name,
        charts,
        latent_map(grounder, sights, thumbnails),
        words,
        [entry.word for number, entry in enumerate(grounder.vocabulary.entries) if number not in scored],
        rare_words([one for one in data.descriptions if one.item in learned_from], grounder.vocabulary),
        clusters,
        examples,
        thumbnails.images(),
    )


def _sights(data: GroundingData, items: Sequence[str], views: int = 2) -> list[Sight]:
    """Return every item's first picture, and then every item's second."""
    return [
        Sight(item, *data.seen[item][view]) for view in range(views) for item in items if view < len(data.seen[item])
    ]
