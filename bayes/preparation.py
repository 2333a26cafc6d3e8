"""From a training set to all that the sampler needs, and that the trained model keeps beside the sampler's results."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Generator, Tensor

from bayes import hyperparameters as hp
from bayes.cues import CueName, Semantics, Tagging, modality_log_prior
from bayes.data import Observations, Sentence, observe, vocabulary_of
from bayes.features import MODALITIES, FeatureMap
from bayes.initialisation.parse import parse_of
from bayes.initialisation.search import Mode, search
from groundcore.corpus.examples import Correction, Description
from groundcore.devices import computed_on
from groundcore.errors import WordgroundError
from groundcore.learning.training_set import TrainingSet, Utterance
from groundcore.pretrained import Pretrained
from groundcore.text.embeddings import ENGLISH_ENCODER, ENGLISH_FASTTEXT, MULTILINGUAL_ENCODER, Embedder
from groundcore.text.stopwords import word_list
from groundcore.text.tags import Tagger
from groundcore.text.tokens import concept, tokenize
from groundcore.text.vocabulary import Vocabulary
from groundcore.vision.features import PRIOR_BLOCK


@dataclass(frozen=True, kw_only=True)
class Options:
    """configs/model/bayes.yaml explains each."""

    sentences: Literal["clauses", "words"] = "clauses"
    cue: CueName = "bert"
    encoder: str | None = None
    context: bool = False
    vectors: str = ENGLISH_FASTTEXT
    rho: Annotated[float, Field(ge=0, le=1)] = 0.0
    tau: PositiveFloat = 0.05
    size: bool = True
    contact: bool = True
    clusters: dict[Literal["color", "geometry", "size", "spatial"], PositiveInt] | None = None
    chains: PositiveInt = 4
    sweeps: NonNegativeInt = 100
    start: Literal["parse", "search"] = "parse"


class Text(NamedTuple):
    """The training set's sentences, read in one direction."""

    backwards: list[str]
    sentences: list[Sentence]
    vocabulary: Vocabulary
    data: Observations
    mode: Mode | None


class Prepared(NamedTuple):
    feature_map: FeatureMap
    text: Text
    tagging: Tagging
    semantics: Semantics | None
    blend: Tensor | None


def prepare(training_set: TrainingSet, options: Options, generator: Generator) -> Prepared:
    scenes = training_set.scenes
    blocks = {name: block for name, block in scenes.inputs.items() if name != PRIOR_BLOCK}
    feature_map = FeatureMap.fit(blocks, scenes.edge_index, options.contact, options.size)
    features = feature_map(blocks, scenes.edge_index)
    embedder = _embedder(options, training_set)
    text = _read(training_set, features, options, embedder, generator)
    word, lengths = text.data.word, text.data.lengths

    tagger = None
    if options.cue == "pos":
        tagger = computed_on(training_set.device, Tagger.fit, word, lengths, hp.TAGS, generator)
    tagging = Tagging(hp.POSITIONS if options.cue == "position" else 1, tagger)
    semantics, blend = None, None
    if embedder:
        semantics, blend = Semantics.fit(embedder, text.sentences, word, options.rho, options.tau)
    return Prepared(feature_map, text, tagging, semantics, blend)


def _read(
    training_set: TrainingSet, features: list[Tensor], options: Options, embedder: Embedder | None, generator: Generator
) -> Text:
    """Read a language from the end if it puts the head last. Where no word list says, see which way fits better."""
    if not (utterances := _utterances(training_set)):
        raise WordgroundError("the descriptions hold no words. Say what each object is, or looks like.")
    scene = torch.tensor([one.picture for one in utterances])

    def attempt(backwards: list[str]) -> Text:
        sentences = [Sentence.of(one.text, one.language, backwards) for one in utterances]
        vocabulary = vocabulary_of(sentences)
        data = observe(features, training_set.scenes.ptr.diff(), sentences, scene, vocabulary)
        if options.sentences == "words":
            return Text(backwards, sentences, vocabulary, data, None)
        opening, parse = parse_of(training_set, utterances, sentences)
        data = data._replace(opening=opening, parse=parse if options.start == "parse" else None)
        words = [entry.word for entry in vocabulary.entries]
        log_prior = modality_log_prior(embedder, words) if embedder else torch.zeros(len(MODALITIES), len(words))
        mode = computed_on(training_set.device, search, data, log_prior, generator)
        return Text(backwards, sentences, vocabulary, data, mode)

    languages = sorted({description.language for description in training_set.descriptions})
    text = attempt([language for language in languages if not word_list(language).head_first])
    unlisted = [language for language in languages if not word_list(language).stop]
    if text.mode and unlisted and training_set.scenes.edge_index.numel():
        other = attempt(text.backwards + unlisted)
        if other.mode and other.mode.score > text.mode.score + hp.BACKWARDS_MARGIN:
            return other
    return text


def _embedder(options: Options, training_set: TrainingSet) -> Embedder | None:
    if options.cue == "fasttext":
        return Embedder.fasttext(options.vectors)
    if options.cue == "bert":
        languages = {description.language for description in training_set.descriptions}
        name = options.encoder or (ENGLISH_ENCODER if languages == {"en"} else MULTILINGUAL_ENCODER)
        return Embedder(Pretrained.pin(name), "context" if options.context else "word", training_set.device)
    return None


def _utterances(training_set: TrainingSet) -> list[Utterance]:
    """Return the sentences, with the words that the user calls true added, and those called false struck out.

    A sentence repeated word for word counts once: it is no new evidence, and would drown out what the picture shows.
    """
    false: dict[str, list[Correction]] = defaultdict(list)
    for correction in training_set.corrections:
        false[correction.item] += [] if correction.true else [correction]
    said: dict[tuple[object, ...], Description] = {}
    for one in [*training_set.affirmations, *training_set.descriptions]:
        own = (wrong for wrong in false[one.item] if None in (wrong.object, one.object) or wrong.object == one.object)
        struck = {concept(token.word, one.language) for wrong in own for token in tokenize(wrong.word)}
        words = [token.word for token in tokenize(one.text)]
        if words := [word for word in words if not struck or concept(word, one.language) not in struck]:
            kept = one._replace(text=" ".join(words)) if struck else one
            said.setdefault((one.item, one.language, one.object, *words), kept)
    return training_set.paired(list(said.values()))
