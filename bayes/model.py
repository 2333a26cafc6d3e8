"""A trained Bayesian grounder, which reads sentences against scenes that it has never seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import batched, repeat

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import avg_pool1d

from bayes import hyperparameters as hp
from bayes.cues import Semantics, Tagging, on_their_own
from bayes.data import Sentence
from bayes.features import GEOMETRY, MODALITIES, OTHER, SPATIAL, FeatureMap
from bayes.lexical import lexical_weights
from bayes.posterior import Posterior
from bayes.sentence.grammar import INNER
from bayes.sentence.reader import Reader
from bayes.sentence.slots import Slots, buckets_of
from groundcore.gallery import Gallery
from groundcore.interfaces import Opinion, Question, Role, WordReading
from groundcore.suggesting import coverage_gains
from groundcore.text.tags import UNKNOWN
from groundcore.text.vocabulary import Vocabulary
from groundcore.vision.features import Percept

BATCH_WEIGHTS = 4_000_000  # characters x words of the vocabulary in one batch of questions


@dataclass(frozen=True)
class Bayes:
    family = "bayes"

    vocabulary: Vocabulary
    backwards: list[str]  # the languages that are read from the end
    feature_map: FeatureMap
    posterior: Posterior
    reader: Reader
    tagging: Tagging
    semantics: Semantics | None
    gallery: Gallery | None  # checkpoints before format 3 have none

    def on(self, device: torch.device) -> Bayes:
        if self.semantics is None:
            return self
        embedder = self.semantics.embedder._replace(device=device)
        return replace(self, semantics=replace(self.semantics, embedder=embedder))

    def features(self, percept: Percept) -> list[Tensor]:
        """Return the coordinates of the objects, or of their pairs, in each modality."""
        return self.feature_map(percept.blocks, percept.pairs)

    def word_probabilities(self, percept: Percept) -> Float[Tensor, "object word"]:
        probabilities = torch.full((len(percept), len(self.vocabulary)), torch.nan)
        for modality, rows in enumerate(self.features(percept)[:SPATIAL] if len(percept) else []):
            known = (self.posterior.modality == modality) & rows.isfinite().all(1, keepdim=True)
            probabilities = self.posterior.truths(modality, rows).where(known, probabilities)
        return probabilities

    def word_opinions(self, percept: Percept) -> Opinion:
        """Judge each word of each object. Any object falls into some cluster, so the unfamiliar get no evidence."""
        probabilities = self.word_probabilities(percept)
        evidence = self.posterior.usage.amax(0) / self.posterior.objects_a_scene
        if self.gallery and len(percept):
            evidence = evidence * self.gallery.relevance(percept.embeddings)[:, None]
        return Opinion(probabilities.nan_to_num(), evidence * probabilities.isfinite())

    def describing(self, word: str, language: str) -> int | None:
        number = self._number(word, language)
        return number if number is not None and self.posterior.modality[number] < SPATIAL else None

    def role(self, word: str, language: str) -> Role | None:
        """Return how a word was used. One inside noun phrases, such as "matte", describes even if ungrounded."""
        if (number := self.vocabulary.number(word, language)) is None:
            return None
        if (modality := self.posterior.modality[number]) != OTHER:
            return "relation" if modality == SPATIAL else "description"
        places = self.posterior.counts[:, OTHER, :, number].sum(0)
        return "description" if places[INNER] > hp.INNER_SHARE * places.sum() else "grammar"

    def reads_backwards(self, language: str) -> bool:
        return language in self.backwards

    def relation_opinion(self, percept: Percept, words: Sequence[str], language: str) -> Opinion | None:
        numbers = [self.vocabulary.number(word, language) for word in words]
        known = [number for number in numbers if number is not None and self.posterior.modality[number] == SPATIAL]
        pairs = self.features(percept)[SPATIAL]
        if not known or not pairs.isfinite().all() or not self.posterior.is_relation(known):
            return None
        # A relation's words are one piece of evidence, not several.
        truths = self.posterior.truths(SPATIAL, pairs)[:, known].amin(1)
        by_pair = torch.zeros(len(percept), len(percept)).index_put_(tuple(percept.pairs), truths)
        return Opinion(by_pair, self.posterior.usage[SPATIAL, known].min() / 2)  # a use is divided between two objects

    def ground(self, questions: Sequence[Question]) -> list[list[WordReading]]:
        """Return each word's likeliest modality and objects, under its exact posterior."""
        longest = max((len(question.text) for question in questions), default=1)
        size = max(1, BATCH_WEIGHTS // (longest * len(self.vocabulary)))
        return [readings for batch in batched(questions, size, strict=False) for readings in self._ground(batch)]

    def suggest(self, percepts: Sequence[Percept]) -> list[Float[Tensor, " object"]]:
        """Prefer objects that lie far from any cluster that has a name, and that stand for many others."""
        known = self.posterior.named_centres(GEOMETRY)
        geometry = [self.features(percept)[GEOMETRY].nan_to_num() for percept in percepts if len(percept)]
        scores = coverage_gains(torch.cat([known[:0], *geometry]), known)
        return list(scores.split([len(percept) for percept in percepts]))

    def _number(self, word: str, language: str) -> int | None:
        """A new word stands for the known one that the encoder takes it to be a sure synonym of."""
        number = self.vocabulary.number(word, language)
        if number is not None or self.semantics is None:
            return number
        cosines = self.semantics.cosines(on_their_own([word]), torch.tensor([UNKNOWN]))[0]
        return int(cosines.argmax()) if cosines.max() > hp.SURE_SYNONYM else None

    def _ground(self, questions: Sequence[Question]) -> list[list[WordReading]]:
        sentences = [Sentence.of(question.text, question.language, self.backwards) for question in questions]
        lengths = [len(sentence.tokens) for sentence in sentences]
        word, lexical = lexical_weights(sentences, self.vocabulary, self.posterior, self.semantics)
        percepts = [
            self._narrowed(one.percept, own) for one, own in zip(questions, lexical.split(lengths), strict=True)
        ]
        readings = [_readings(sentence, repeat((OTHER, (), 1.0))) for sentence in sentences]  # of a bare table
        if not (scenes := {percept: row for row, percept in enumerate(dict.fromkeys(filter(len, percepts)))}):
            return readings
        features = [torch.cat(rows) for rows in zip(*map(self.features, scenes), strict=True)]
        words = self.posterior.words(features, by_clause=self.reader.choices is not None)
        slots, tag = Slots(len(features[0]), len(features[SPATIAL])), self.tagging(word, lengths)
        scene = torch.tensor([scenes.get(percept, 0) for percept in percepts])
        for bucket in buckets_of(lengths, scene, torch.tensor([len(percept) for percept in scenes])):
            emissions = self.reader.emissions(bucket, words, lexical, tag)
            posteriors = self.reader.posteriors(bucket, emissions, features[SPATIAL], slots)
            grounded, fillers = posteriors.tensor_split([bucket.local.start(OTHER)], dim=1)
            best, slot = torch.cat([fillers.sum(1, keepdim=True), grounded], dim=1).max(1)
            for number, own, chances in zip(bucket.sentence.tolist(), slot.T.tolist(), best.T.tolist(), strict=True):
                if len(percepts[number]):
                    referents = _referents(percepts[number].ids.tolist())
                    steps = [(*referents[one], chance) for one, chance in zip(own, chances, strict=True)]
                    readings[number] = _readings(sentences[number], steps)
        return readings

    def _narrowed(self, percept: Percept, lexical: Float[Tensor, "token modality word"]) -> Percept:
        """The chain grows with the pairs of objects. Of a crowd, keep those that the sentence's words fit best."""
        if len(percept) <= hp.MOST_GROUNDED:
            return percept
        features = self.feature_map(percept.blocks, percept.pairs[:, :1])
        words = self.posterior.words(features, by_clause=True)[: SPATIAL * len(percept)].unflatten(0, (SPATIAL, -1))
        said = torch.einsum("tsw,sow->to", lexical[:, :SPATIAL], words)
        fits = (said / said.mean(1, keepdim=True).clamp(min=1e-30)).log1p()
        by_phrase = avg_pool1d(fits.T, hp.PHRASE, 1, hp.PHRASE // 2).T
        shortfall = (by_phrase.amax(1, keepdim=True) - by_phrase) - 2 * by_phrase.std(1, keepdim=True)
        rank = by_phrase.argsort(dim=1, descending=True, stable=True).argsort(1)
        kept = (shortfall + hp.RANK_COST * rank).amin(0).topk(hp.MOST_GROUNDED, largest=False).indices
        return percept.only(kept.sort().values)


def _referents(ids: list[int]) -> list[tuple[int, tuple[int, ...]]]:
    """Return the modality and the objects of the fillers, taken as one, and then of each grounded slot."""
    objects = [(modality, (one,)) for modality in range(SPATIAL) for one in ids]
    return [(OTHER, ()), *objects, *((SPATIAL, (referent, landmark)) for referent in ids for landmark in ids)]


def _readings(sentence: Sentence, steps: Iterable[tuple[int, tuple[int, ...], float]]) -> list[WordReading]:
    readings = (
        WordReading(sentence.text[start:end], start, end, MODALITIES[modality], objects, probability)
        for (_, start, end), (modality, objects, probability) in zip(sentence.tokens, steps, strict=False)
    )
    return sorted(readings, key=lambda reading: reading.start)
