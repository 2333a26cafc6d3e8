"""What a lab calls its own things, and what it means by each relation. Both are learned once the words are."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from groundcore.interfaces import Grounder
from groundcore.learning.alignment import Aligner
from groundcore.learning.training_set import TrainingSet, Utterance
from groundcore.linalg import sample
from groundcore.prior.combination import Judge
from groundcore.prior.likeness import Appearance
from groundcore.prior.taught import SAME_VIEW, Conventions, Taught
from groundcore.reference.expression import Looks, Mention, Related, Word, conditions_in
from groundcore.reference.interpretation import interpret_descriptions
from groundcore.reference.names import Name, find_generic_words, find_names
from groundcore.text.tokens import in_dictionary, normalize

MEANINGS = ("left", "right", "front", "back", "on", "under", "inside", "beside")  # that a relation may turn out to have
OTHER_MEANING = 0.003  # the prior odds of each, against the usual one
MISPLACED = 0.2  # the share of relations that are said, or read, wrongly
MOST_USES = 100  # of a relation or a name; more settle nothing new
MOST_PICTURES = 200  # in which to look for things that a named one could be mistaken for
CHANCE_ODDS = 0.035  # that two objects in different pictures are one thing
UNRECOGNISED = 0.3  # the share of a thing's views that look nothing like one another
LOCATED = 0.6  # the probability from which an object is taken for the one that was named
USUAL_NAME = 0.25  # of a lone object's descriptions
ROUNDS = 5
NAMES_SHOWN = 12

Aligners = Callable[[int, str], Aligner]  # by picture and language


class Sighting(NamedTuple):
    """A picture in which a name was used."""

    judge: Judge
    objects: Tensor  # the probability that each is the one meant
    is_pointed: bool


def learn_usage(training_set: TrainingSet, grounder: Grounder) -> Taught:
    def aligners(taught: Taught, learned: Grounder | None) -> Aligners:
        percepts, prior = training_set.percepts, training_set.prior
        return cache(lambda picture, language: Aligner(Judge(percepts[picture], language, prior, learned, taught)))

    names = names_used(training_set)  # first, since it parses all the descriptions in batches
    # What a model has learned of a name is only what the alignment told it, so the prior is asked afresh.
    words = None if training_set.prior else grounder
    taught = Taught(conventions=conventions_of(training_set.utterances, aligners(Taught(), grounder)))
    aligner = aligners(taught, words)
    pictures = sample(torch.arange(len(training_set.percepts)), MOST_PICTURES).tolist()
    everything = cache(lambda: Appearance.joined([aligner(picture, "en").judge.appearance for picture in pictures]))
    for name in names:
        sightings = _sightings(name, training_set.utterances, aligner)
        is_sure = name.owned or any(one.is_pointed for one in sightings) or _is_of_one_item(name, training_set)
        located = _located(sightings, is_sure)
        if located and not _is_brand(name, located):
            likeness = located[0].judge.likeness
            views = Appearance.joined([one.judge.appearance.rows([int(one.objects.argmax())]) for one in located])
            beside = [one.judge.appearance.rows((one.objects < 1 - LOCATED).nonzero()[:, 0]) for one in located]
            # Where nobody named it, it may be there all the same, so only what looks unlike it is some other thing.
            unlike = everything().rows((likeness.same_thing(everything(), views).amax(1) < 0).nonzero()[:, 0])
            taught = taught.with_thing(name, views, Appearance.joined([*beside, unlike]), likeness)
    return taught


def conventions_of(utterances: Sequence[Utterance], aligners: Aligners) -> Conventions:
    """Find the relations that hold otherwise than usual between the objects that the nouns pick out."""
    uses = defaultdict(list)
    for one in utterances:
        for mention in one.reading.targets if one.reading else ():
            for related in mention.conditions:
                if isinstance(related, Related) and related.relation in (*MEANINGS, "above", "below"):
                    uses[one.language, related.relation].append((one, mention, related))
    conventions: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for (language, relation), own in uses.items():
        meanings = list(dict.fromkeys([relation, *MEANINGS]))
        log_odds = np.log([1, *[OTHER_MEANING] * len(meanings[1:])])
        for one, mention, related in own[:: 1 + len(own) // MOST_USES]:
            log_odds += np.log(_fit_of_meanings(meanings, aligners(one.picture, language), one, mention, related))
        if (weights := softmax(log_odds))[0] < 0.5:
            conventions[language][relation] = {m: float(p) for m, p in zip(meanings, weights, strict=True) if p > 0.01}
    return dict(conventions)


def _fit_of_meanings(
    meanings: Sequence[str], aligner: Aligner, utterance: Utterance, mention: Mention, related: Related
) -> np.ndarray:
    """Return how much truer each meaning is of the pair spoken of than of pairs at large."""
    others = 1 - np.eye(aligner.objects)
    if not others.any():
        return np.ones(len(meanings))
    referent = aligner.looks(mention) if utterance.pointed is None else 1 - others[utterance.pointed]
    pairs = referent[:, None] * aligner.looks(related.landmarks[0]) * others
    pairs = (pairs.T if related.inverse else pairs) / pairs.sum()
    opposite = aligner.judge.percept.rig.is_opposite(related.viewer or "listener")
    truths = np.stack([aligner.relations.holds(meaning, opposite) for meaning in meanings])
    usual = np.maximum(truths.sum((1, 2)) / others.sum(), 0.15)
    return MISPLACED + (1 - MISPLACED) * (truths * pairs).sum((1, 2)) / usual


def names_used(training_set: TrainingSet) -> list[Name]:
    """Unless it has an owner, a name is never said as a kind's is, nor with nouns for different things."""
    texts = list(dict.fromkeys((one.text, one.language) for one in training_set.descriptions))
    readings = [interpretation.reading for interpretation in interpret_descriptions(texts)]
    said = list(
        dict.fromkeys(
            name for reading, text in zip(readings, texts, strict=True) for name in find_names(reading, *text)
        )
    )
    generic = {word for reading in readings for word in find_generic_words(reading)}
    names: list[Name] = []
    for name in sorted(said, key=lambda name: name.noun is None):
        if not any(known.is_same(name) for known in names):
            names.append(name)
    last = [name.marks[-1] for name in names]
    return [one for one in names if one.owned or (one.marks[-1] not in generic and last.count(one.marks[-1]) == 1)]


def _sightings(name: Name, utterances: Sequence[Utterance], aligners: Aligners) -> list[Sighting]:
    sightings: dict[int, Sighting] = {}
    for one in utterances:
        if one.language != name.language or name.marks[-1] not in normalize(one.text):
            continue
        aligner = aligners(one.picture, one.language)
        for mention, objects, _ in aligner.align(one.reading, one.pointed) if _says(one, name) else ():
            if any(isinstance(own, Looks) and name.covers(own.words) for own in mention.conditions):
                earlier = sightings[one.picture].objects if one.picture in sightings else 1
                both = earlier * (torch.from_numpy(objects).float() + 1e-6)
                sightings[one.picture] = Sighting(aligner.judge, both / both.sum(), one.pointed is not None)
        if len(sightings) >= MOST_USES:
            break
    return list(sightings.values())


def _is_of_one_item(name: Name, training_set: TrainingSet) -> bool:
    """Say whether it is what people call one object that was pictured alone."""
    uses = Counter(one.item for one in training_set.descriptions if name.marks[-1] in normalize(one.text))
    if len(uses) != 1:
        return False
    ((item, count),) = uses.items()
    is_alone = all(len(percept) == 1 for percept in training_set.pictures[training_set.items.index(item)])
    return is_alone and count >= USUAL_NAME * sum(one.item == item for one in training_set.descriptions)


def _is_brand(name: Name, located: Sequence[Sighting]) -> bool:
    """A word in no dictionary that the prior sees on the thing, as it does "Weetabix", is true of others too."""
    if name.owned or in_dictionary(name.marks[-1], name.language):
        return False
    seen = [not one.judge.judgement(Looks((Word(name.marks[-1]),))).unknown for one in located if one.judge.prior]
    return 2 * sum(seen) >= len(located)


def _says(utterance: Utterance, name: Name) -> bool:
    mentions = [*utterance.reading.targets, *utterance.reading.asides]
    return any(isinstance(one, Looks) and name.covers(one.words) for own in mentions for one in conditions_in(own))


def _located(sightings: Sequence[Sighting], is_sure: bool) -> list[Sighting]:
    """Find the thing that recurs wherever the name is said, with each sentence's other words as a soft pointer.

    Unless it `is_sure` to be a name, it must be said in several scenes, of what mostly looks like one thing.
    """
    if not sightings:
        return []
    everything = Appearance.joined([one.judge.appearance for one in sightings])
    picture = torch.repeat_interleave(torch.tensor([len(one.objects) for one in sightings]))
    same = sightings[0].judge.likeness.same_thing(everything, everything).clamp(max=SAME_VIEW).exp()
    ratios = UNRECOGNISED + (1 - UNRECOGNISED) * same / CHANCE_ODDS
    beliefs = [one.objects for one in sightings]
    for number in [*range(len(sightings))] * ROUNDS:
        # Its views are not independent witnesses, so an object gets the mean of their support, not the product.
        support = (torch.cat(beliefs) * (picture != number)) @ ratios[:, picture == number] + 1e-9
        beliefs[number] = (joint := sightings[number].objects * support) / joint.sum()
    located = [one._replace(objects=own) for one, own in zip(sightings, beliefs, strict=True) if own.max() > LOCATED]
    chosen = torch.cat(beliefs) > LOCATED
    recurs = len(located) > 1 and (ratios[chosen][:, chosen].fill_diagonal_(0) > 1).any(1).float().mean() > 0.5
    return located if is_sure or (recurs and any(len(one.objects) > 1 for one in located)) else []


def usage_notes(taught: Taught) -> list[str]:
    notes = [
        f'The descriptions ({language}) use the relation "{relation}" to mean "{max(own, key=own.__getitem__)}", '
        "and requests are read that way."
        for language, relations in taught.conventions.items()
        for relation, own in relations.items()
    ]
    names = [thing.name.shown for thing in taught.things]
    more = f", and {len(names) - NAMES_SHOWN} more" * (len(names) > NAMES_SHOWN)
    return notes + [f"Taken as names of single things: {', '.join(names[:NAMES_SHOWN])}{more}."] * bool(names)
