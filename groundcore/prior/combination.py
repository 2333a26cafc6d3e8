"""How true a phrase is of each object: the prior, moved by whatever a trained model has learned of its words."""

import math
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import regex
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from groundcore.interfaces import Grounder, Opinion
from groundcore.prior.classifier import Classifiers, load_classifiers
from groundcore.prior.factors import Factor, factors_of, is_finish, list_detail_factors, list_sense_variants
from groundcore.prior.glossary import HEAD_FIRST_LANGUAGES, get_main_sense
from groundcore.prior.likeness import Appearance, Likeness
from groundcore.prior.naming import ZeroShot, look_alike
from groundcore.prior.open_text import OpenTextFeatures
from groundcore.prior.siglip import Siglip
from groundcore.prior.taught import Example, Taught, corrected
from groundcore.reference.expression import (
    Condition,
    Graded,
    Looks,
    Mention,
    Reading,
    Related,
    Word,
    conditions_in,
)
from groundcore.reference.layout import Layout, layout_of
from groundcore.reference.relations import PLACES
from groundcore.text.tokens import in_dictionary
from groundcore.vision.features import Percept

HALF_TRUSTED = 6.0  # the evidence at which what was learned counts as much as the prior
# A word that is in no dictionary has a meaning only if it is this likely true of some object, as a brand may be.
SEEN = {"noun": 0.5, "modifier": 0.2}  # of invented words, about one in twenty passes
LEARNED_SEEN = 0.2  # the probability from which a trained model takes a word to be true of something
NAME_SEEN = 0.3  # ... and the one from which a taught name is taken to be of something in view
UNJUDGED = 0.15  # the probability of a word of which there is no opinion
MIN_RELATION_WORD_LENGTH = 3  # shorter words, such as the "in" of "in front of", are shared by many relations


class Judgement(NamedTuple):
    atoms: dict[str, Float[Tensor, " object"]]  # the phrase is true where all of these are
    unknown: list[str]
    unjudged: Bool[Tensor, " object"]
    learned_ceiling: float = 1.0  # the product of the greatest probabilities of its learned words


class Judge:
    """Answers for one picture, in one language. Either the prior or the trained model may be missing."""

    def __init__(
        self,
        percept: Percept,
        language: str,
        prior: Siglip | None,
        grounder: Grounder | None,
        taught: Taught | None = None,
        classifiers: Classifiers | None = None,
    ) -> None:
        self.percept, self.language, self.prior, self.grounder = percept, language, prior, grounder
        self.taught, self.likeness = taught or Taught(), Likeness(prior, grounder.gallery if grounder else None)
        self.classifiers = classifiers or load_classifiers()
        self._judgements: dict[Looks, Judgement] = {}

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.percept)

    @cached_property
    def naming(self) -> ZeroShot | None:
        return ZeroShot.of(self.prior, self.percept, self.layout) if self.prior else None

    @cached_property
    def open_text(self) -> OpenTextFeatures | None:
        return OpenTextFeatures(self.naming, self.percept) if self.naming else None

    @cached_property
    def appearance(self) -> Appearance:
        return self.likeness.appearance(self.percept, self.layout)

    def atoms(self, condition: Looks) -> dict[str, np.ndarray]:
        return {about: own.double().numpy() for about, own in self.judgement(condition).atoms.items()}

    def graded(self, condition: Graded, built_in: np.ndarray) -> np.ndarray:
        """A size word that the lab uses, such as "big", means what it does there.

        Sizes are hard to learn, so where the measured size says otherwise the object is doubted, but not ruled out.
        """
        opinion = self._size_opinion(condition)
        return built_in if opinion is None else np.maximum(_mixed(built_in, opinion), built_in / 2)

    def related(self, condition: Related, built_in: np.ndarray | None) -> np.ndarray:
        opinion = self._relation_opinion(condition)
        if built_in is None:
            return np.ones((len(self.percept),) * 2) if opinion is None else opinion.probability.double().numpy()
        return built_in if opinion is None else _mixed(built_in, opinion)

    def meanings(self, relation: str) -> Mapping[str, float]:
        return self.taught.conventions.get(self.language, {}).get(relation, {relation: 1.0})

    def look_alike(self) -> Float[np.ndarray, "object object"] | None:
        return look_alike(self.naming.embeddings).double().numpy() if self.naming else None

    def corrected(self, word: Word, probability: Tensor) -> Tensor:
        """Apply what has been taught of a word."""
        examples = self.examples(word)
        return corrected(probability, examples, self.appearance, self.likeness) if examples else probability

    def examples(self, word: Word) -> list[Example]:
        return [example for example in self.taught.examples if example.is_about(word, self.language)]

    def named(self, words: Sequence[Word]) -> tuple[list[Word], Tensor | None]:
        """Return those words that are the name of a thing, and the probability that each object is that thing."""
        things = [(own, thing) for thing in self.taught.things if (own := thing.name.covers(words))]
        if not things:
            return [], None
        probabilities = torch.stack(
            [self.taught.is_thing(thing, self.appearance, self.likeness) for _, thing in things]
        )
        return [word for word in words if any(word in own for own, _ in things)], probabilities.amax(0)

    def unknown_words(self, reading: Reading) -> list[str]:
        """Return the words that neither the prior nor the trained model can judge."""
        unknown = []
        for mention in [*reading.targets, *filter(None, [reading.destination])]:
            for condition in conditions_in(mention):
                if isinstance(condition, Looks):
                    unknown += self.judgement(condition).unknown
                elif (
                    isinstance(condition, Related) and not condition.relation and not self._relation_opinion(condition)
                ):
                    unknown += condition.said
        return unknown

    @staticmethod
    def owners(reading: Reading) -> set[str]:
        looks = (one for target in reading.targets for one in target.conditions if isinstance(one, Looks))
        return {word.said for one in looks for word in one.words if word.owner}

    def can_judge(self, mention: Mention, index: int) -> bool:
        """Return whether the model has an opinion of each description in `mention`, for the object at `index`."""
        judgements = (self.judgement(one) for one in conditions_in(mention) if isinstance(one, Looks))
        return not any(judgement.unjudged[index] for judgement in judgements)

    def compute_learned_ceiling(self, conditions: Iterable[Condition]) -> float:
        """Return how far a trained model's doubts lower even the best fit of words that it does see.

        Many words that are each only probably true would otherwise add up to "nothing fits".
        """
        return math.prod(self.judgement(one).learned_ceiling for one in conditions if isinstance(one, Looks))

    def score_setting(self, mention: Mention) -> np.ndarray | None:
        """Return the probability that each object is on or in `mention`, if that is furniture, a surface or a room."""
        looks = next((one for one in mention.conditions if isinstance(one, Looks)), None)
        if looks is None:
            return None
        if self.open_text is None or self.percept.surfaces is None:
            return np.ones(len(self.percept)) if is_default_support(looks) else None
        if not self.open_text.is_setting(looks):
            return None
        features = self.open_text.compute_setting_features(looks)
        return self.classifiers.setting.compute_logits(features)[:, 0].sigmoid().double().numpy()

    def judgement(self, condition: Looks) -> Judgement:
        if condition not in self._judgements:
            if not len(self.percept):
                return Judgement({}, [], torch.zeros(0, dtype=torch.bool))
            self._judgements[condition] = self.judge_description(condition)
        return self._judgements[condition]

    def select_scorable(self, looks: Looks, learned: Container[Word] = ()) -> Looks:
        """Return `looks` without the words that the prior has no opinion of.

        It has one of any word in a dictionary, unless the lab has its own meaning for it. Any other word may be a
        name, so it counts only where the prior sees it.
        """
        words = [word for word in looks.words if not word.owner or word.said.endswith("'s")]
        doubtful = [
            word for word in words if not word.english and (word in learned or not self._is_in_dictionary(word))
        ]
        factors = self.score_factors(Looks(tuple(words))) if doubtful else []
        head = next((prior for factor, prior in factors if factor.regression == "kind"), torch.ones(1))
        unseen = [
            word
            for factor, prior in factors
            for word in factor.words
            if word in doubtful and (prior * (head / head.max()).sqrt()).max() < SEEN[factor.regression]
        ]
        return Looks(tuple(word for word in words if word not in unseen), looks.details)

    def score_factors(self, looks: Looks) -> list[tuple[Factor, Tensor]]:
        assert self.naming
        factors = [*factors_of(looks.words, self.language not in HEAD_FIRST_LANGUAGES), *list_detail_factors(looks)]
        return [(factor, self.naming.probability(factor.regression, *factor.arguments)) for factor in factors]

    def judge_description(self, looks: Looks, is_request: bool = True) -> Judgement:
        """The description classifier is fitted to what people ask for. Other words use their factors' regressions."""
        words = looks.words
        if self.naming is None:  # a trained model's words are about whole objects
            words = (*words, *(word for detail in looks.details for word in detail.words))
        owners = {mark for one in self.taught.things for mark in one.name.marks if one.name.owned}
        opinions = {word: own for word in words if word.said not in owners and (own := self._opinion(word.said))}
        atoms, left = self._score_taught_words(words, opinions)
        # "My" identifies the object in "my mug". In "my striped mug" the description does, unless owners were taught.
        if not owners and (looks.details or sum(not word.owner for word in words) > 1):
            left = [word for word in left if word.english != "my"]
        learned_atoms = [atom for atom in atoms.values() if atom.max() > NAME_SEEN]
        for factor, prior in self._score_open_text(Looks(tuple(left), looks.details), opinions, is_request):
            learned = [opinions[word] for word in factor.words if word in opinions]
            probability = _pooled(prior, learned, len(factor.words)) if learned else prior
            if factor.words:
                probability = torch.stack([self.corrected(word, probability) for word in factor.words]).amin(0)
            atoms[factor.arguments[0]] = probability
            learned_atoms += [probability] * any(_trust(one.evidence).max() > 0.5 for one in learned)
            left = [word for word in left if word not in factor.words]
        # Gloss shows in how highlights move. From one image, every model mistakes it with confidence.
        has_finish = any(is_finish(word) and not self._is_taught(word) for word in words)
        unjudged = torch.full((len(self.percept),), has_finish)
        known = [word for word in left if word in opinions or self._is_taught(word)]
        for word in known:
            learned_only, evidence = opinions.get(word) or (torch.zeros(len(self.percept)), torch.ones(1))
            untaught = learned_only.where(evidence > 0, UNJUDGED)
            atoms[word.english or word.said] = probability = self.corrected(word, untaught)
            unjudged |= (evidence == 0) & ((probability - untaught).abs() < UNJUDGED / 2)
            learned_atoms.append(probability)
        unknown = [word for word in left if word not in known and word.english != "of"]
        if self.naming is None and is_default_support(looks):
            unknown = []
        ceiling = math.prod(best for atom in learned_atoms if (best := float(atom.max())) > LEARNED_SEEN)
        return Judgement(atoms, [word.said for word in unknown], unjudged, ceiling)

    def _score_open_text(self, looks: Looks, learned: Container[Word], is_request: bool) -> list[tuple[Factor, Tensor]]:
        """Return factors whose product is the description classifier's probability for the whole phrase.

        Each takes the share of the log probability that its own regression gives it, so that learned and taught
        evidence about one word replaces only that word's share.
        """
        if self.open_text is None or not (factors := self.score_factors(looks := self.select_scorable(looks, learned))):
            return []
        if not is_request:
            return factors
        features = [self.open_text.compute_description_features(one, factors) for one in list_sense_variants(looks)]
        probability = self.classifiers.description.compute_logits(torch.stack(features))[..., 0].amax(0).sigmoid()
        losses = -torch.stack([prior for _, prior in factors]).clamp(1e-6, 0.99).log()
        return [
            (factor, probability**share) for (factor, _), share in zip(factors, losses / losses.sum(0), strict=True)
        ]

    def _score_taught_words(
        self, words: Sequence[Word], learned: Container[Word]
    ) -> tuple[dict[str, Tensor], list[Word]]:
        """Return the atoms of a name and of the words that only teaching has given a meaning, and the other words."""
        name, thing = self.named(words)
        atoms = {} if thing is None else {" ".join(word.said for word in name): thing}
        new = [
            one for one in words if one not in name and not one.english and one not in learned and self._is_taught(one)
        ]
        for word in new:
            usual = self.naming.probability("noun", word.said) if self.naming and self._is_in_dictionary(word) else 0.0
            atoms[word.said] = self.corrected(word, torch.zeros(len(self.percept)) + usual)
        return atoms, [word for word in words if word not in (*name, *new)]

    def _is_taught(self, word: Word) -> bool:
        return any(example.true for example in self.examples(word))

    def _is_in_dictionary(self, word: Word) -> bool:
        """There are no dictionaries of most other scripts, and invented words are seldom written in them."""
        is_other_script = not regex.search(r"\p{Latin}", word.said)
        languages = dict.fromkeys([self.language, "en"])
        return not word.owner and (is_other_script or any(in_dictionary(word.said, code) for code in languages))

    def _opinion(self, said: str) -> Opinion | None:
        """Judge a word, or all those of a set phrase such as "cereal box"."""
        if self.grounder is None or not len(self.percept):
            return None
        numbers = [self.grounder.describing(word, self.language) for word in said.split()]
        if None in numbers:
            return None
        probabilities, evidence = (part[:, numbers] for part in self._learned)
        return Opinion(probabilities.prod(1), evidence.amin(1))

    @cached_property
    def _learned(self) -> Opinion:
        assert self.grounder
        return self.grounder.word_opinions(self.percept)

    def _size_opinion(self, condition: Graded) -> Opinion | None:
        is_size = condition.scale not in PLACES and len(condition.said) == 1
        return self._opinion(condition.said[0]) if is_size else None

    def _relation_opinion(self, condition: Related) -> Opinion | None:
        words = [word for word in condition.said if len(word) >= MIN_RELATION_WORD_LENGTH or not condition.relation]
        if self.grounder is None or not words or condition.viewer or len(self.percept) < 2:
            return None
        return self.grounder.relation_opinion(self.percept, words, self.language)


def is_default_support(looks: Looks) -> bool:
    """With no prior or no image to judge a setting by, every scene is taken to be a tabletop."""
    return [get_main_sense(word) for word in looks.words] in (["table"], ["desk"], ["counter"])


def _trust(evidence: Tensor) -> Tensor:
    return evidence**2 / (evidence**2 + HALF_TRUSTED**2)


def _mixed(built_in: np.ndarray, opinion: Opinion) -> np.ndarray:
    return built_in + _trust(opinion.evidence).double().numpy() * (opinion.probability.double().numpy() - built_in)


def _pooled(prior: Tensor, learned: Sequence[Opinion], words: int) -> Tensor:
    """Average the log odds. The model's share is that of the words that it knows, each by its evidence."""
    trust = torch.stack([_trust(opinion.evidence) for opinion in learned])
    probability = torch.stack([opinion.probability for opinion in learned]).pow(trust / trust.amax(0).clamp(min=1e-9))
    return prior.logit(1e-4).lerp(probability.prod(0).logit(1e-4), trust.sum(0) / words).sigmoid()
