"""One run of the paper's protocol: learn from 70% of the scenes, and ground the words of all."""

from collections.abc import Mapping, Sequence
from statistics import mean

from datamodules.base import GroundingData
from groundcore.corpus.key import KeyedSentence
from groundcore.errors import WordgroundError
from groundcore.interfaces import Question, SentenceGrounder
from groundcore.pretrained import Pretrained
from groundcore.text.embeddings import Embedder, Use
from groundcore.text.tokens import Token, normalize
from wordground.evaluation.keyed import KeyedScores
from wordground.reproduce.lab import Lab, Measurement, trained
from wordground.reproduce.scenes.synonyms import SETS, reworded
from wordground.training.settings import Settings

MODALITIES = {"color": "color", "object": "geometry", "spatial": "spatial"}  # the paper's three, which leave out size


class GroundingScores(KeyedScores):
    """Grounding alone, since finding and naming would have an encoder read each sentence again."""

    def __init__(self, grounder: SentenceGrounder, sentences: Sequence[KeyedSentence], data: GroundingData) -> None:
        super().__init__()
        language = data.descriptions[0].language
        questions = [Question(data.seen[one.item][0][1], one.text, language) for one in sentences]
        for sentence, readings in zip(sentences, grounder.ground(questions), strict=True):
            self._mark_grounding(sentence, readings)

    def accuracies(self, synonyms: Mapping[str, str]) -> Measurement:
        """Return the paper's figures, with each synonym's under the word that it stands for."""
        figures, originals = self.compute(), {normalize(new): old for old, new in synonyms.items()}
        return {
            "overall": mean(float(mark) for own in MODALITIES.values() for mark in self.marks.get((own,), [])),
            **{name: figures[own] for name, own in MODALITIES.items() if own in figures},
            "by_color": figures.get("by_color", {}),
            "by_object": {originals.get(word, word): value for word, value in figures.get("by_object", {}).items()},
        }


def train_and_test(lab: Lab, settings: Settings) -> Measurement:
    """Return the accuracies on the training scenes, on the test scenes (S0), and with embeddings on S1 to S3."""
    cue = settings["model"]["cue"]
    if cue == "bert":
        lab.require_networks()
    data = _keyed_data(lab, settings)
    [split] = data.splits()
    grounder, seconds = trained(settings, data.training_set(split.train))
    assert isinstance(grounder, SentenceGrounder)

    def accuracies(items: Sequence[str], synonyms: Mapping[str, str]) -> Measurement:
        sentences = [reworded(one, synonyms) for one in data.corpus.key if one.item in items and one.resolvable]
        return GroundingScores(grounder, sentences, data).accuracies(synonyms)

    tests = {"S0": {}, **(SETS if cue in ("fasttext", "bert") else {})}
    return {
        "seconds": seconds,
        "training": accuracies(split.train, {}),
        **{name: accuracies(split.test, synonyms) for name, synonyms in tests.items()},
    }


def cosines(lab: Lab, settings: Settings) -> Measurement:
    """Compare each object word with its synonyms, each put in its place in the first sentence that uses it.

    Encoders differ in how alike they make all words, so `unrelated` is the mean cosine to the other words' synonyms.
    """
    model = settings["model"]
    if model["cue"] == "fasttext":
        embed = Embedder.fasttext(model["vectors"])
    else:
        lab.require_networks()
        embed = Embedder(Pretrained.pin(model["encoder"]), "context")
    key = _keyed_data(lab, settings).corpus.key
    originals = _first_uses(key, {})
    if len(originals) < 2:
        raise WordgroundError("the scenes' key has too few of the object words that have synonyms.")
    vectors, measured = embed(list(originals.values())), {}
    for name, synonyms in SETS.items():
        table = vectors @ embed(list(_first_uses(key, synonyms).values())).T
        unrelated = (table.sum() - table.trace()) / (table.numel() - len(table))
        measured[name] = {**dict(zip(originals, table.diag().tolist(), strict=True)), "unrelated": float(unrelated)}
    return measured


def _first_uses(key: Sequence[KeyedSentence], synonyms: Mapping[str, str]) -> dict[str, Use]:
    uses: dict[str, Use] = {}
    for sentence in key:
        for number, span in enumerate(sorted(sentence.words)):
            word = normalize(sentence.text[span.start : span.end])
            if span.modality == "geometry" and word in SETS["S1"] and word not in uses:
                swapped = reworded(sentence, {word: synonyms.get(word, word)})
                start, end, *_ = swapped.words[number]
                uses[word] = swapped.text, Token(normalize(swapped.text[start:end]), start, end)
    return uses


def _keyed_data(lab: Lab, settings: Settings) -> GroundingData:
    data = lab.data(settings)
    if not data.corpus.key:
        raise WordgroundError(f"{data.corpus.source}: these scenes have no key.jsonl to score against.")
    return data
