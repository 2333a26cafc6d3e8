"""Teaching, which is the same for every model: what was said, of which object, and what that adds."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from groundcore.corpus.examples import Pixel
from groundcore.corpus.pointing import row_pointed
from groundcore.errors import WordgroundError
from groundcore.learning.alignment import Aligner
from groundcore.prior.combination import Judge
from groundcore.prior.describing import words_of
from groundcore.prior.factors import is_adjective, kinds_of
from groundcore.prior.likeness import Appearance
from groundcore.prior.taught import Example, Taught
from groundcore.reference.expression import Looks, Mention, Not, Word
from groundcore.reference.interpretation import (
    Interpretation,
    convert_prohibition,
    interpret_description,
    interpret_descriptions,
)
from groundcore.reference.names import Name, find_names
from groundcore.text.stopwords import word_list
from groundcore.text.tokens import concept
from groundcore.vision.features import Percept

LEAST_SHARE = 1 / 16  # of an item's sentences, for a word to be taught
CLEAR = 0.7  # the probability from which an object is taken for the one meant
KNOWN = 0.95  # a verdict that is this sure already needs no teaching

Judges = Callable[[Percept, str, Taught], Judge]


class Teaching(NamedTuple):
    """One object: views of it, what was said of it, and where it is in the first view if the user has pointed."""

    percepts: Sequence[Percept]
    sentences: Sequence[tuple[str, str]]  # text and language
    object: int | None = None
    corrections: Sequence[tuple[str, str, bool]] = ()  # word, language and truth
    at: Pixel | None = None


class Verdict(NamedTuple):
    about: Word | Name
    language: str
    true: bool


class Shown(NamedTuple):
    percept: Percept
    row: int


def with_teaching(taught: Taught, teaching: Teaching, judges: Judges) -> Taught:
    """Return `taught` itself if the teaching adds nothing to it."""
    if not (verdicts := _verdicts(teaching)):
        raise WordgroundError('there is no word to teach. Say what the object is, as in "a striped mug".')
    views = _views(teaching, verdicts, lambda percept, language: judges(percept, language, taught))
    for verdict in verdicts:
        for percept, row in views:
            judge = judges(percept, verdict.language, taught)
            if abs(float(_belief(verdict, judge)[row]) - verdict.true) > 1 - KNOWN or _is_new_view(verdict, judge, row):
                taught = _with_verdict(taught, verdict, judge, row)
    return taught


def _with_verdict(taught: Taught, verdict: Verdict, judge: Judge, row: int) -> Taught:
    """A noun spreads to the object's kind. A colour, a quality or a correction stays with that thing."""
    (about, language, true), own = verdict, judge.appearance.rows([row])
    if isinstance(about, Name):
        others = judge.appearance.rows([other for other in range(len(judge.percept)) if other != row])
        return taught.with_thing(about, *((own, others) if true else (own.rows([]), own)), judge.likeness)
    of_kind = true and not about.adjective and (not is_adjective(about) or bool(kinds_of(about)))
    return replace(taught, examples=[*taught.examples, Example(about, language, true, of_kind, own)])


def _belief(verdict: Verdict, judge: Judge) -> Tensor:
    """Return how true the model takes a word or a name to be of each object; one half if it does not know it."""
    about = verdict.about
    if isinstance(about, Name):
        thing = judge.named([*map(Word, about.marks), *filter(None, [about.noun])])[1]
        return torch.full((len(judge.percept),), 0.5) if thing is None else thing
    judgement = judge.judgement(Looks((about,)))
    atoms = torch.stack([torch.ones(len(judge.percept)), *judgement.atoms.values()]).prod(0)
    return atoms.masked_fill(judgement.unjudged | bool(judgement.unknown), 0.5)


def _is_new_view(verdict: Verdict, judge: Judge, row: int) -> bool:
    """Another side of a named thing is worth keeping, though it was recognised."""
    things = [one for one in judge.taught.things if isinstance(verdict.about, Name) and one.name.is_same(verdict.about)]
    return verdict.true and any(not one.has_view(judge.appearance.rows([row]), judge.likeness) for one in things)


def _verdicts(teaching: Teaching) -> list[Verdict]:
    """Keep what enough of the sentences say. A correction outranks them."""
    pairs = zip(interpret_descriptions(teaching.sentences), teaching.sentences, strict=True)
    said = [one for interpretation, sentence in pairs for one in dict.fromkeys(_said_in(interpretation, *sentence))]
    uses, sentences = Counter(map(_key, said)), Counter(language for _, language in teaching.sentences)
    said = [one for one in said if uses[_key(one)] >= LEAST_SHARE * sentences[one.language]]
    said.sort(key=lambda one: uses[_key(one)])
    for text, language, true in teaching.corrections:
        names = find_names(interpret_description(text, language).reading, text, language)
        said += [Verdict(about, language, true) for about in names or words_of(text, language)]
    return list({_key(one)[:2]: one for one in said}.values())


def _key(verdict: Verdict) -> tuple[str, str, bool]:
    about, language, true = verdict
    return about.shown if isinstance(about, Name) else concept(about.said, language), language, true


def _said_in(interpretation: Interpretation, text: str, language: str) -> Iterator[Verdict]:
    """A sentence with a "not" that the parser could not attach teaches nothing."""
    reading = convert_prohibition(interpretation).reading
    if word_list(language).negation.isdisjoint(reading.stray_words):
        for target in reading.targets:
            yield from _said_of(target, find_names(reading, text, language), language, True)


def _said_of(mention: Mention, names: Sequence[Name], language: str, true: bool) -> Iterator[Verdict]:
    """Words beyond a relation are about some other object. "Not a red cup" does not say which word is false."""
    for condition in mention.conditions:
        if isinstance(condition, Looks):
            own = [name for name in names if name.covers(condition.words)]
            yield from (Verdict(name, language, true) for name in own)
            marks = {mark for name in own for mark in name.marks}
            words = [one for one in condition.words if one.said not in marks and not one.owner and one.english != "of"]
            if true or (len(condition.words) == 1 and not condition.details):
                yield from (Verdict(word, language, true) for word in words)
        elif isinstance(condition, Not) and true:
            yield from _said_of(condition.excluded, names, language, False)


def _views(teaching: Teaching, verdicts: Sequence[Verdict], judges: Callable[[Percept, str], Judge]) -> list[Shown]:
    """Find the object in the first view that shows it clearly, and then by its look in the other views."""
    if not (percepts := [percept for percept in teaching.percepts if len(percept)]):
        raise WordgroundError("no object can be seen, so nothing can be taught. Give another picture.")
    pointed = row_pointed(percepts[0], teaching.object, teaching.at)
    if pointed is None and not teaching.sentences and not any(one.true for one in verdicts):
        # A word that is false of a scene is false of all in it.
        beliefs = (torch.stack([_belief(one, judges(own, one.language)) for one in verdicts]) for own in percepts)
        rows = ((belief.amax(0) > 0.5).nonzero()[:, 0].tolist() for belief in beliefs)
        return [Shown(percept, row) for percept, own in zip(percepts, rows, strict=True) for row in own]
    if pointed is not None:
        first = Shown(percepts[0], pointed)
    else:
        meant = ((percept, _row_meant(percept, teaching, verdicts, judges)) for percept in percepts)
        if not (first := next((Shown(percept, row) for percept, row in meant if row is not None), None)):  # type: ignore[assignment]
            ids = ", ".join(map(str, percepts[0].ids.tolist()))
            raise WordgroundError(
                f"the words do not tell which object is meant. "
                f"Point it out with --at X,Y, or --object, which may be {ids}."
            )
    views, language = [first], verdicts[0].language
    for percept in (one for one in percepts if one is not first.percept):
        judge = judges(percept, language)
        known = Appearance.joined([judges(one, language).appearance.rows([row]) for one, row in (first, views[-1])])
        log_odds = judge.likeness.same_thing(judge.appearance, known).amax(1)
        if len(percept) == 1 or (log_odds.max() > 0 and log_odds.softmax(0).max() > CLEAR):
            views.append(Shown(percept, int(log_odds.argmax())))
    return views


def _row_meant(
    percept: Percept, teaching: Teaching, verdicts: Sequence[Verdict], judges: Callable[[Percept, str], Judge]
) -> int | None:
    """It is the one that the known words fit; or the one that a correction is needed for; or the one with no name."""
    fits = np.ones(len(percept))
    for text, language in teaching.sentences:
        for target in interpret_description(text, language).reading.targets:
            fits *= (own := Aligner(judges(percept, language)).fits(target)) / own.max()
    beliefs = [_belief(one, judges(percept, one.language)).numpy() for one in verdicts]
    options = [fits, np.prod(beliefs, axis=0) ** 2]
    if (grounder := judges(percept, verdicts[0].language).grounder) and np.ptp(fits) < 0.1:
        options.append((grounder.word_probabilities(percept).nan_to_num().amax(1) < 0.5).numpy())
    return next((int(own.argmax()) for own in options if own.max() > CLEAR * own.sum()), None)
