"""Naming an object as a person would: the briefest true phrase that singles it out."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, product

import numpy as np

from groundcore.parsing.parser import LabVocabulary
from groundcore.prior.colour_names import BASIC
from groundcore.prior.everyday import everyday
from groundcore.prior.glossary import load_glossary
from groundcore.reference.expression import Looks, Word
from groundcore.reference.interpretation import interpret_description
from groundcore.reference.layout import Objects
from groundcore.reference.scene import Scene
from groundcore.reference.status import answer
from groundcore.reference.wording import Sketch, Wording

PLAINLY = 0.7  # how true a word must be, to be said
MAIN_COLOUR = 0.4  # of an object's pixels
NOTICEABLE = 0.8  # a lead on a scale, in noticeable differences
MOST_TRIED, MOST_NOUNS = 100, 3
# The effort of each kind of word, for a speaker and a listener.
COSTS = {
    "vague": 1.4, "broader": 0.5, "compound": 0.7, "colour": 0.8, "place": 1.3, "size": 1.6, "relation": 1.6,
    "ordinal": 2.8, "rival": 2.5,
}  # fmt: skip
SHAPES = ("cylinder", "container", "tool", "toy", "fruit", "vegetable")  # said for want of a better word
PLACES = ("left", "right", "front", "back", "top", "bottom")
SIZES = ("big", "small", "tall")
RELATIONS = {"on": 0, "inside": 0, "under": 0.2, "beside": 0.5, "back": 0.7, "front": 0.7, "left": 1.0, "right": 1.0}
MOST_COUNTED = 4


class Speaker:
    """Speaks of one scene's objects, which are given by their rows."""

    def __init__(self, scene: Scene, wording: Wording, vocabulary: LabVocabulary) -> None:
        self.scene, self.wording, self.vocabulary, self.judge = scene, wording, vocabulary, scene.judge
        self.everything = list(range(len(self.judge.percept)))

    def refer(self, row: int) -> str:
        """Try the cheapest phrases first, on the listener. If none is sure to be understood, take the likeliest."""
        best, best_odds = self.wording.phrase(Sketch()), -1.0
        for sketch in islice(self.sketches(row, self.everything), MOST_TRIED):
            text = self.wording.phrase(sketch)
            heard = answer(interpret_description(text, self.wording.language, self.vocabulary), self.scene)
            if heard.status == "found" and heard.objects == [row]:
                return text
            if (odds := heard.confidence * (heard.objects[:1] == [row]) * (1 + (heard.status == "found"))) > best_odds:
                best, best_odds = text, odds
        return best

    def among(self, row: int, rivals: Sequence[int]) -> str:
        """Tell an object from a few others, which the listener has in mind too."""
        return self.wording.phrase(next(self.sketches(row, rivals), Sketch()))

    def sketches(self, row: int, rivals: Sequence[int]) -> Iterator[Sketch]:
        """Yield what is true of the object, the cheapest first. Each rival that it may be true of adds to the cost."""
        priced = []
        for cost, sketch, alike in self._plain(row, rivals):
            priced += [(cost, sketch)] * (alike == [row])
            if sketch.name is None:
                cost += (alike == [row]) + COSTS["compound"] * (" " in (sketch.noun or ""))
                marks = [*self._extremes(row, alike), *self._relations(row, alike)]
                priced += [(cost + own, sketch._replace(mark=mark, landmark=other)) for own, mark, other in marks]
        yield from (sketch for _, sketch in sorted(priced, key=lambda pair: pair[0]))

    def groups(self, rows: Sequence[int]) -> Iterator[tuple[Sketch, list[int]]]:
        """Yield what is plainly true of some of the objects and false of the rest, with those that it is true of."""
        for truths, slot in ((self._nouns, "noun"), (self._colours, "colour")):
            for word, truth in truths.items():
                if word not in SHAPES and ((truth[rows] > PLAINLY) | (truth[rows] < 1 - PLAINLY)).all():
                    yield Sketch(**{slot: word}), [row for row in rows if truth[row] > PLAINLY]  # type: ignore[arg-type]
        for side in PLACES[:4]:
            values = self._values(side)[rows]
            order = np.argsort(-values)
            for count in (
                np.flatnonzero(-np.diff(values[order]) > (NOTICEABLE if side in ("front", "back") else 0) / 2) + 1
            ):
                is_on_side = values[order[count - 1]] >= (values.max() + values.min()) / 2 >= values[order[count]]
                if is_on_side or count == len(rows) // 2:
                    yield Sketch(mark=side), [rows[place] for place in order[:count]]

    def _plain(self, row: int, rivals: Sequence[int]) -> Iterator[tuple[float, Sketch, list[int]]]:
        """Yield a name, or a noun and a colour, with its cost and the rivals that it may be true of."""
        for thing in self.judge.taught.things:
            truth = self.judge.taught.is_thing(thing, self.judge.appearance, self.judge.likeness)
            if thing.name.language == self.wording.language and truth[row] > PLAINLY and truth.argmax() == row:
                yield -2, Sketch(name=thing.name), [row]
        nouns = [(place * COSTS["broader"] + (noun in SHAPES), noun) for place, noun in enumerate(self._nouns_of(row))]
        colours = [(COSTS["colour"], name) for name, own in self._colours.items() if own[row] > PLAINLY]
        for (cost, noun), (more, colour) in product(
            [*nouns, (COSTS["vague"] * (1 + bool(nouns)), None)], [(0, None), *colours[:1]]
        ):
            truth = self._nouns.get(noun or "", np.ones(len(self.everything))) * self._colours.get(colour or "", 1)
            yield cost + more, Sketch(noun, colour), [one for one in rivals if one == row or truth[one] > 1 - PLAINLY]

    def _extremes(self, row: int, alike: Sequence[int]) -> Iterator[tuple[float, str, None]]:
        """Of two, one is "on the left". Of more, one is "the leftmost", and another "the second from the left"."""
        rivals = [one for one in alike if one != row]
        for scale in (*PLACES, *SIZES):
            values = self._values(scale)
            others = rivals or [one for one in self.everything if one != row]
            if scale in ("top", "bottom") and not any(
                self.scene.relations.layout.over[pair] > 0.5 for one in others for pair in ((row, one), (one, row))
            ):
                continue
            lead = values[row] - values[others].max(initial=-np.inf)
            if lead > NOTICEABLE * (1.5 if scale in SIZES else 1) or (lead > 0 and scale in PLACES[:2]):
                cost = COSTS["size" if scale in SIZES else "place"] + 1 / (1 + 2 * lead)
                yield cost + 0.5 * (len(rivals) > 1), scale, None
                yield cost + 0.5 * (len(rivals) <= 1) + 1.5 * (scale in ("top", "bottom")), f"most {scale}", None
            ahead = int((values[rivals] > values[row]).sum())
            if scale in PLACES[:2] and 0 < ahead < MOST_COUNTED and 2 * ahead <= len(rivals):
                if len(rivals) == 2 and scale == "left":
                    yield COSTS["place"] + 0.7, "middle", None
                yield COSTS["ordinal"] + ahead + len(rivals) / 3, f"{scale} {ahead + 1}", None

    def _relations(self, row: int, alike: Sequence[int]) -> Iterator[tuple[float, str, Sketch]]:
        rivals = [one for one in alike if one != row]
        for relation, cost in RELATIONS.items():
            holds = self._holds[relation]
            for other in np.flatnonzero(holds[row] > 0.5).tolist():
                if other in self._landmarks:
                    more, landmark = self._landmarks[other]
                    doubt = 2 * (1 - holds[row, other]) + COSTS["rival"] * holds[rivals, other].sum()
                    yield COSTS["relation"] + cost + more / 2 + doubt, f"relation {relation}", landmark

    @cached_property
    def _landmarks(self) -> dict[int, tuple[float, Sketch]]:
        """Return the objects that can be named with no landmark of their own."""
        landmarks = {}
        for row in self.everything:
            named = [one for one in self._plain(row, self.everything) if one[1].noun or one[1].name]
            own = [(cost, sketch) for cost, sketch, alike in named if alike == [row]] or [
                (cost + 2 * more, sketch._replace(mark=mark))
                for cost, sketch, alike in named
                for more, mark, _ in self._extremes(row, alike)
                if mark in SIZES or (mark.removeprefix("most ") in (*PLACES[:4], *SIZES) and mark.startswith("most"))
            ]
            if own:
                landmarks[row] = min(own, key=lambda pair: pair[0])
        return landmarks

    @cached_property
    def _holds(self) -> dict[str, np.ndarray]:
        """A lab that uses a relation in its own way is not told it in the usual one."""
        relations, opposite = self.scene.relations, self.judge.percept.rig.is_opposite("listener")
        return {name: relations.holds(name, opposite) * self.judge.meanings(name).get(name, 0) for name in RELATIONS}

    def _values(self, scale: str) -> Objects:
        return self.scene.relations.values(scale, self.judge.percept.rig.is_opposite("listener"))

    def _nouns_of(self, row: int) -> list[str]:
        """Return the lab's own words first, and then the narrowest everyday ones."""
        nouns = [noun for noun, truth in self._nouns.items() if truth[row] > PLAINLY]
        nouns.sort(key=lambda noun: len(everyday().kinds_with(noun)) if noun in everyday().spoken else 0)
        return nouns[:MOST_NOUNS]

    @cached_property
    def _nouns(self) -> dict[str, Objects]:
        language = self.wording.language
        likely = self.judge.naming and set(self.judge.naming.beliefs.topk(5).indices.flatten().tolist())
        words = {
            noun: Word(said, noun)
            for noun in everyday().spoken
            if (said := self.wording.noun(noun)) and (not likely or likely & everyday().kinds_with(noun))
        }
        taught = (
            one.word for one in self.judge.taught.examples if one.true and one.of_kind and one.language == language
        )
        words |= {word.said: word for word in taught if not word.english}
        return {noun: self._truth(word) for noun, word in words.items()}

    @cached_property
    def _colours(self) -> dict[str, Objects]:
        """A packet is not called red for a red corner."""
        shares, colours = self.judge.percept.colours[:, :-1].numpy(), {}
        for name in (BASIC[place] for place in np.unique(shares.argmax(1))):
            main = (shares.argmax(1) == BASIC.index(name)) & (shares.max(1) > MAIN_COLOUR)
            truth = self._truth(Word(load_glossary(self.wording.language).translations.get(name, name), name))
            colours[name] = np.where(main, truth, np.minimum(truth, PLAINLY))
        return colours

    def _truth(self, word: Word) -> Objects:
        judgement = self.judge.judgement(Looks((word,)))
        atoms = [own.double().numpy() for own in judgement.atoms.values()]
        return np.prod(atoms, axis=0) if atoms and not judgement.unknown else np.zeros(len(self.everything))
