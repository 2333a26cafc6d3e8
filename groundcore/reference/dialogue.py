"""What to ask back, and what a reply to it settles."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from groundcore.parsing.parser import LabVocabulary
from groundcore.prior.factors import is_noun
from groundcore.reference.expression import Looks, Mention, OneOf, Word
from groundcore.reference.interpretation import Interpretation, convert_prohibition, interpret_description
from groundcore.reference.referring import Speaker
from groundcore.reference.scene import Scene
from groundcore.reference.status import Answer, Status, answer
from groundcore.reference.wording import Wording
from groundcore.text.stopwords import listed
from groundcore.text.tokens import tokenize

MOST_OFFERED = 3
CONFIRMED = 0.99  # people mishear too
BY_ELIMINATION = 0.3  # how well the last candidate must fit, to be taken without asking
NOT_IT = ("no", "neither")
ALL_REJECTED = "The replies rule out every object that fits."
UNSETTLED = "The replies do not yet settle which object is meant."


class Clarification(NamedTuple):
    text: str
    about: Sequence[int] = ()  # the rows of which "yes" is true
    offered: Mapping[int, str] = {}  # those that it names, in its order


class Turn(NamedTuple):
    """A request, as far as the talk about it has come."""

    request: str
    interpretation: Interpretation
    answer: Answer
    question: Clarification | None = None
    ruled_out: frozenset[int] = frozenset()


class Dialogue(NamedTuple):
    scene: Scene
    speaker: Speaker  # who may speak English, where the request's language has no wording here
    vocabulary: LabVocabulary
    risk: float

    def start(self, request: str, interpretation: Interpretation) -> Turn:
        return self._next(Turn(request, interpretation, answer(interpretation, self.scene, self.risk)))

    def reply(self, turn: Turn, text: str) -> Turn:
        """Take yes, no, one of the things offered, or a new description; "no" may come before one."""
        (kind, rest), was = self._opening(text), turn.answer
        question = turn.question or Clarification("", was.objects)
        offered = list(question.offered)
        said = [row for row, phrase in question.offered.items() if _words(phrase) == _words(rest)]
        if kind.isdigit() and int(kind) <= len(offered):
            said = [offered[int(kind) - 1]]
        if meant := said or list(question.about) * (kind == "yes" and not rest):
            if len(meant) == 1 or was.status == "found" or set(meant) == set(was.together):
                return self._next(turn._replace(answer=_found(was, meant)))
            others = set(range(len(was.fits))) - set(meant)
            return self._next(
                Turn(
                    turn.request,
                    turn.interpretation,
                    was._replace(objects=meant, together=(), reason=UNSETTLED),
                    question,
                    frozenset(others),
                )
            )
        refused = {"no": question.about, "neither": offered or question.about}.get(kind, ())
        ruled_out = turn.ruled_out | set(refused)
        if not rest:
            return (
                self._next(Turn(turn.request, turn.interpretation, self._without(was, ruled_out), question, ruled_out))
                if kind in NOT_IT
                else turn
            )
        # After "no" to a choice, the words that follow count for more than which one was named first.
        for excluded in dict.fromkeys([ruled_out, turn.ruled_out if offered[1:] and kind == "no" else ruled_out]):
            if (now := self._described(turn, rest, excluded)).status != "none":
                break
        return self._next(Turn(turn.request, turn.interpretation, now, question, excluded))

    def _without(self, was: Answer, ruled_out: frozenset[int]) -> Answer:
        fits = np.where(np.isin(np.arange(len(was.fits)), list(ruled_out)), 0, was.fits)
        left, was = (
            [row for row in was.objects if row not in ruled_out],
            was._replace(fits=fits, together=(), reason=UNSETTLED),
        )
        if len(left) == 1 and not was.unknown_words and fits[left[0]] > BY_ELIMINATION and not self.scene.is_new(left):
            return _found(was, left)._replace(confidence=min(CONFIRMED, (1 + float(fits[left[0]])) / 2))
        if left:
            status: Status = "ambiguous" if was.status == "ambiguous" and left[1:] else "unsure"
            return was._replace(
                status=status, objects=left, confidence=min(0.5, float(fits[left[0]] / (fits.sum() + 1e-9)))
            )
        others = [row for row in np.argsort(-fits).tolist() if fits[row] > max(fits.max() / 10, 0.02)]
        if others:
            return was._replace(status="unsure", objects=others, confidence=min(0.5, float(fits[others[0]])))
        return was._replace(status="none", objects=[], confidence=0.5, destination=None, reason=ALL_REJECTED)

    def _described(self, turn: Turn, text: str, ruled_out: frozenset[int]) -> Answer:
        """The words are about the candidates; or else about others of the kind asked for; or else about anything."""
        answers = [answer(option, self.scene, self.risk) for option in self._takes(turn, text, ruled_out)]
        best = next((one for one in answers if one.status != "none"), answers[-1])
        if best.status == "unsure":
            best = next((one for one in answers if one.status == "found" and one.objects[0] == best.objects[0]), best)
        destination = turn.answer.destination if best.destination is None else best.destination
        return best._replace(destination=destination if best.objects and destination not in best.objects else None)

    def _takes(self, turn: Turn, text: str, ruled_out: frozenset[int]) -> Iterator[Interpretation]:
        reply = convert_prohibition(interpret_description(text, self.scene.judge.language, self.vocabulary))
        allowed = OneOf(tuple(row for row in range(len(turn.answer.fits)) if row not in ruled_out))
        candidates = OneOf(tuple(row for row in turn.answer.objects if row not in ruled_out))
        asked = turn.interpretation.reading.targets
        looks = [one for target in asked[:1] for one in target.conditions if isinstance(one, Looks)]
        nouns = tuple(word for one in looks for word in one.words if is_noun(word))
        contexts = [(candidates,)] * bool(candidates.rows) + [(allowed, Looks(nouns))] * bool(nouns)
        has_noun = any(is_noun(word) for target in reply.reading.targets for word in _said_of(target))
        says_thing = self.speaker.wording.says["thing"] in _words(text)
        for context in contexts + [(allowed,)] * (has_noun or says_thing or not nouns):
            readings = {
                replace(
                    one, targets=tuple(replace(own, conditions=(*context, *own.conditions)) for own in one.targets)
                ): weight
                for one, weight in reply.readings.items()
            }
            yield reply._replace(readings=readings)

    def _next(self, turn: Turn) -> Turn:
        asks = turn.answer.status in ("ambiguous", "unsure")
        return turn._replace(question=self._question(turn.answer, turn.question) if asks else None)

    def _question(self, now: Answer, last_asked: Clarification | None) -> Clarification:
        speaker, rows = self.speaker, now.objects
        wording: Wording = speaker.wording
        if not rows:
            return Clarification(wording.question("unseen"))
        if 1 < len(now.together) <= MOST_OFFERED and set(now.together) <= set(rows):
            *first, last = (speaker.among(row, speaker.everything) for row in now.together)
            asked = Clarification(wording.question("all", ", ".join(first), last), now.together)
        elif len(rows) <= MOST_OFFERED:
            offered = {row: speaker.among(row, rows if rows[1:] else speaker.everything) for row in rows}
            *first, last = offered.values()
            text = wording.question("choice", ", ".join(first), last) if first else wording.question("check", last)
            asked = Clarification(text, rows[:1], offered)
        else:
            asked = self._halving(now, last_asked.text if last_asked else "")
        unknown = wording.question("unknown", " ".join(now.unknown_words)) + " " if now.unknown_words else ""
        return asked._replace(text=unknown + asked.text)

    def _halving(self, now: Answer, last_asked: str) -> Clarification:
        """Ask what parts the candidates most evenly, in the way that is true of the likeliest."""
        rows, wording = now.objects, self.speaker.wording
        questions = [
            Clarification(text, [row for row in rows if row in group])
            for sketch, group in self.speaker.groups(rows)
            if rows[0] in group and len(group) < len(rows)
            if (text := wording.question("is it", wording.predicate(sketch))) not in last_asked
        ]
        if questions:
            return min(questions, key=lambda one: abs(2 * len(one.about) - len(rows)) // 2)
        phrase = self.speaker.among(rows[0], rows)
        return Clarification(wording.question("check", phrase), rows[:1], {rows[0]: phrase})

    def _opening(self, text: str) -> tuple[str, str]:
        """Return how a reply opens: with yes, no, neither or the number of a choice. Return also what else it says."""
        tokens, kind, used = tokenize(text), "", 0
        tables = [listed(language).get("replies", {}) for language in ("en", self.scene.judge.language)]
        openings = {_words(one): name for table in tables for name, own in table.items() for one in own.split(",")}
        words = tuple(token.word for token in tokens)
        while length := next((n for n in range(len(words) - used, 0, -1) if words[used : used + n] in openings), 0):
            name, used = openings[words[used : used + length]], used + length
            kind = name if name != "polite" and kind in ("", "no") and (name, kind) != ("yes", "no") else kind
        if used == len(words):
            return kind, ""
        # Words such as "first" and "right" are a reply only alone, and the "no" of "no es roja" is no refusal.
        kind, pause = openings.get(words[:1], ""), text[tokens[0].end : tokens[min(1, len(tokens) - 1)].start]
        articles = listed("others")["articles"].get(self.scene.judge.language, "").split()
        goes_on = pause.strip() or any(word in articles for word in words[1:2])
        return (kind, text[tokens[1].start :]) if kind in (*NOT_IT, "yes") and goes_on else ("", text)


def _found(was: Answer, rows: Sequence[int]) -> Answer:
    destination = None if was.destination in rows else was.destination
    return Answer("found", list(rows), CONFIRMED, was.fits, [], destination)


def _said_of(mention: Mention) -> list[Word]:
    return [word for one in mention.conditions if isinstance(one, Looks) for word in one.words]


def _words(text: str) -> tuple[str, ...]:
    return tuple(token.word for token in tokenize(text))
