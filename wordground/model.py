"""The Python interface: a trained model that answers about pictures."""

import math
import os
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import tee
from numbers import Real
from pathlib import Path

import numpy as np
import torch

from groundcore.corpus.examples import Pixel
from groundcore.corpus.folder import pixel_of
from groundcore.errors import WordgroundError
from groundcore.files import unused
from groundcore.interfaces import Question, SentenceGrounder, WordReading
from groundcore.parsing.parser import LabVocabulary, get_parser
from groundcore.parsing.query import Query
from groundcore.prior.combination import Judge
from groundcore.prior.describing import everyday_words, probabilities_of, words_of
from groundcore.prior.siglip import Siglip
from groundcore.prior.taught import Taught
from groundcore.reference.dialogue import Dialogue
from groundcore.reference.interpretation import build_vocabulary, interpret_requests
from groundcore.reference.referring import Speaker
from groundcore.reference.scene import Scene
from groundcore.reference.status import RISK
from groundcore.reference.wording import wording_of
from groundcore.text.tokens import is_language_code, normalize, tokenize
from groundcore.vision.features import Masked, Percept, perceive
from groundcore.vision.pictures import Picture
from groundcore.vision.segmentation import Segmenter
from groundcore.vision.segmentation.sam import SAM2
from groundcore.vision.view import View
from wordground.answers import Context, Grounding, Match, Naming, Suggestion
from wordground.checkpoint import Checkpoint
from wordground.grounding import as_taught, without_rivals
from wordground.matching import DIGITS, match_of, place_of
from wordground.teaching import Teaching, with_teaching
from wordground.watching import Watcher

Source = View | Picture | Masked | Percept | str | os.PathLike[str]
SEGMENTERS = {"sam2": SAM2, "geometry": None}
SCENES_KEPT = 4
NOTHING_NEW = "the model knew this already, so the teaching changed nothing."


def load(path: str | os.PathLike[str], device: str | torch.device | None = None, segmenter: str | None = None) -> Model:
    """Open a run's model.ckpt, or "base", which needs no training. Networks run on `device`, or else any GPU.

    `segmenter` is "sam2" or "geometry", which is quicker; by default the one that the model was trained with.
    """
    checkpoint = Checkpoint.load(path)
    if segmenter is not None:
        if segmenter not in SEGMENTERS:
            raise WordgroundError(f"the segmenter must be {' or '.join(SEGMENTERS)}, not {segmenter!r}.")
        checkpoint = replace(checkpoint, recipe=replace(checkpoint.recipe, segmenter=SEGMENTERS[segmenter]))
    return Model(checkpoint, device)


class Model:
    """A picture may be a `View` or a path. `language` is by default the checkpoint's first."""

    def __init__(self, checkpoint: Checkpoint, device: str | torch.device | None = None) -> None:
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        if isinstance(checkpoint.grounder, SentenceGrounder):
            checkpoint = replace(checkpoint, grounder=checkpoint.grounder.on(self.device))
        self.checkpoint, self.grounder = checkpoint, checkpoint.grounder
        self.prior = Siglip(checkpoint.prior, self.device) if checkpoint.prior else None
        self.segmenter = Segmenter.of(checkpoint.recipe.segmenter, self.prior, self.device)
        judge = partial(_judge, checkpoint, self.prior)
        self._scene = lru_cache(SCENES_KEPT)(
            lambda percept, language: Scene(judge(percept, language, checkpoint.taught))
        )
        self._speaker = lru_cache(SCENES_KEPT)(self._new_speaker)

    def __repr__(self) -> str:
        languages = self.checkpoint.languages
        name, words = self.checkpoint.config["model"]["name"], sum(len(self.words(one)) for one in languages)
        return f"Model({name}, {words} words in {', '.join(languages)}{', and the prior' if self.prior else ''})"

    def see(self, pictures: Source | Iterable[Source]) -> Iterator[Percept]:
        """Find the objects in pictures, in batches. Any method takes the result in a picture's place."""
        return self._see(pictures, self.prior)

    def _see(self, pictures: Source | Iterable[Source], prior: Siglip | None) -> Iterator[Percept]:
        given = pictures if isinstance(pictures, Iterable) and not isinstance(pictures, str | Masked) else [pictures]
        sources, ahead = tee(map(_source, given))
        unseen = (source for source in ahead if not isinstance(source, Percept))
        outcomes = perceive(unseen, self.checkpoint.recipe, self.device, self.prior, surfaces=True, embed=bool(prior))
        for source in sources:
            outcome = source if isinstance(source, Percept) else next(outcomes)
            if isinstance(outcome, WordgroundError):
                raise outcome
            if prior and len(outcome) and outcome.embeddings is None:
                raise WordgroundError("this picture was seen by a model with no prior. Call this model's `see`.")
            yield outcome

    def describe(
        self, picture: Source, words: Sequence[str] | None = None, language: str | None = None
    ) -> list[Naming]:
        """Name each object: with the words that are likelier true than not, or with exactly `words`."""
        (percept,), language = self.see([picture]), self._known_language(language)
        if not len(percept):
            return []
        judge, asked = self._scene(percept, language).judge, [words] if isinstance(words, str) else words
        learned = self.grounder.word_probabilities(percept) if self.grounder else torch.zeros(len(percept), 0)
        offered = [asked] * len(percept) if asked is not None else self._worth_trying(judge, learned.tolist())
        judged = cache(lambda word: self._judged(word, judge, learned))  # of all the objects at once
        namings = []
        for row, own in enumerate(offered):
            named = {word: None if math.isnan(p := judged(word)[row]) else p for word in own}
            if asked is None:
                named = {
                    word: p for word, p in sorted(named.items(), key=lambda pair: -(pair[1] or 0)) if (p or 0) > 0.5
                }
            rounded = {word: p and round(p, DIGITS) for word, p in named.items()}
            namings.append(Naming(int(percept.ids[row]), rounded, *place_of(percept, row)))
        return namings

    def parse_request(self, text: str, language: str | None = None) -> Query:
        """Return what a request means, without looking at an image."""
        language = self._known_language(language)
        return get_parser().parse_texts([_phrase(text)], language, self._build_vocabulary(language))[0].query

    def find(self, picture: Source, text: str | Query, language: str | None = None, risk: float = RISK) -> Match:
        """Say which object a request means. `risk` is the share of "found" answers that may be wrong."""
        return self.find_each([(picture, text)], language, risk)[0]

    def find_each(
        self,
        pairs: Iterable[tuple[Source, str | Query]],
        language: str | None = None,
        risk: float = RISK,
        are_descriptions: bool = False,
    ) -> list[Match]:
        """Answer `find` for many (picture, request) pairs at once.

        With `are_descriptions`, a statement such as "this is a red cup" is taken as a request for its object.
        """
        if not isinstance(risk, Real) or not 0 < risk < 1:
            raise WordgroundError(f"risk must be a share between 0 and 1, such as 0.05, not {risk!r}.")
        pairs, language = list(pairs), self._known_language(language)
        requests = [request if isinstance(request, Query) else _phrase(request) for _, request in pairs]
        interpretations = interpret_requests(requests, language, self._build_vocabulary(language), are_descriptions)
        indices = defaultdict(list)
        for index, percept in enumerate(self._see_each([picture for picture, _ in pairs], self.prior)):
            indices[percept].append(index)
        matches = {}
        for percept, own in indices.items():
            dialogue = self._dialogue(percept, language, risk)
            for index in own:
                turn = dialogue.start(_summarize_request(requests[index]), interpretations[index])
                matches[index] = match_of(turn, dialogue)
        return [matches[index] for index in range(len(pairs))]

    def reply(self, match: Match, text: str) -> Match:
        """Return the match after an answer to its question: "yes", "no", "the left one" or "no, the red one"."""
        percept, language, risk, turn = _context(match)
        dialogue = self._dialogue(percept, language, risk)
        return match_of(dialogue.reply(turn, _phrase(text)), dialogue)

    def refer(self, picture: Source, object: int, language: str | None = None) -> str:
        """Return a short phrase that `find` takes to mean this object alone, in English, Spanish or Hindi."""
        (percept,), language = self.see([picture]), self._known_language(language)
        if wording_of(language) is None:
            raise WordgroundError(f"refer speaks en, es and hi, and not {language}.")
        if object not in (ids := percept.ids.tolist()):
            raise WordgroundError(f"there is no object {object}. The ids are {', '.join(map(str, ids)) or 'none'}.")
        return self._speaker(percept, language).refer(ids.index(object))

    def watch(self) -> Watcher:
        """Return a watcher, whose `see` follows the objects through a camera's frames."""
        return Watcher(self)

    def ground(self, picture: Source, text: str, language: str | None = None) -> Grounding:
        """Say what each word refers to. Only the Bayesian grounder can."""
        return self.ground_each([(picture, text)], language)[0]

    def ground_each(self, pairs: Iterable[tuple[Source, str]], language: str | None = None) -> list[Grounding]:
        """Answer `ground` for many (picture, sentence) pairs at once."""
        if not isinstance(self.grounder, SentenceGrounder):
            name = self.checkpoint.config["model"]["name"]
            raise WordgroundError(f"a {name} model cannot ground a sentence word by word. Train one with model=bayes.")
        taught = self.checkpoint.taught
        questions = self._questions(pairs, language, self.prior if taught.examples or taught.things else None)
        readings = self.grounder.ground([without_rivals(question, self.grounder) for question in questions])
        return [
            Grounding(question.text, [self._finished(one, question) for one in own])
            for question, own in zip(questions, readings, strict=True)
        ]

    def teach(
        self,
        pictures: Source | Iterable[Source] | Match,
        text: str | None = None,
        object: int | None = None,
        language: str | None = None,
        at: Pixel | None = None,
    ) -> Model:
        """Return a model that also knows this object, from one or more views of it. This model stays as it is.

        Where the words do not tell which object is meant, give its id in the first picture, or a pixel `at=(x, y)`.
        A match that is `found` stands for its picture, its object and, unless others are given, its words.
        """
        if isinstance(pictures, Match):
            context = _context(pictures)
            return self.teach(
                context.percept, text or pictures.text, pictures.settled_object(), language or context.language
            )
        if at is not None:
            at = pixel_of(at)
        sentences = [(_phrase(text), self.checkpoint.language(language))]
        model = self.teach_each([Teaching(list(self.see(pictures)), sentences, object, at=at)])
        if model is self:
            warnings.warn(NOTHING_NEW, stacklevel=2)
        return model

    def teach_each(self, teachings: Sequence[Teaching]) -> Model:
        """Return this very model if the teachings add nothing to it."""
        taught = self.checkpoint.taught
        for teaching in teachings:
            taught = with_teaching(taught, teaching, partial(_judge, self.checkpoint, self.prior))
        if taught is self.checkpoint.taught:
            return self
        spoken = [language for teaching in teachings for _, language in teaching.sentences]
        languages = list(dict.fromkeys([*self.checkpoint.languages, *spoken]))
        return Model(replace(self.checkpoint, taught=taught, languages=languages), self.device)

    def suggest(self, pictures: Source | Iterable[Source]) -> list[Suggestion]:
        """Rank the pictures' objects by how much a description of each would teach, the best first."""
        percepts = list(self.see(pictures))
        suggestions = (
            Suggestion(number, one, round(score, DIGITS))
            for number, (percept, scores) in enumerate(zip(percepts, self._gains(percepts), strict=True))
            for one, score in zip(percept.ids.tolist(), (scores * self._untaught(percept)).tolist(), strict=True)
        )
        return sorted(suggestions, key=lambda suggestion: -suggestion.score)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a new checkpoint. An existing file is never replaced."""
        self.checkpoint.save(unused(Path(path)))

    def words(self, language: str | None = None) -> list[str]:
        """Return the words that the model has heard."""
        language = self._known_language(language)
        heard = self.grounder.vocabulary.words(language) if self.grounder else []
        return list(dict.fromkeys([*heard, *self.checkpoint.taught.words(language)]))

    def words_beyond(self, other: Model) -> list[str]:
        known = {word for language in other.checkpoint.languages for word in other.words(language)}
        return [word for language in self.checkpoint.languages for word in self.words(language) if word not in known]

    def language(self, name: str | None) -> str:
        """Return a language's code. One that is new to the model can still be taught."""
        if not is_language_code(code := self.checkpoint.language(name)):
            raise WordgroundError(f"{name!r} is not a language. Write a code such as en.")
        return code

    def warm_up(self) -> None:
        """Load the networks now, and not for the first answer."""
        noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
        self.find(Masked(View(noise), np.ones((64, 64), np.int32)), "the strange widget")
        if self.segmenter.sam:
            self.segmenter.sam.look(noise)

    def language_of(self, word: str, usual: str) -> str:
        """Return the language in which the model has heard a word, or else the usual one."""
        heard = self.grounder.vocabulary.languages_with(normalize(word)) if self.grounder else []
        return usual if usual in heard or not heard else heard[0]

    def _dialogue(self, percept: Percept, language: str, risk: float) -> Dialogue:
        speaker = self._speaker(percept, language if wording_of(language) else "en")
        return Dialogue(self._scene(percept, language), speaker, self._build_vocabulary(language), risk)

    def _new_speaker(self, percept: Percept, language: str) -> Speaker:
        wording = wording_of(language)
        assert wording
        return Speaker(self._scene(percept, language), wording, self._build_vocabulary(language))

    def _build_vocabulary(self, language: str) -> LabVocabulary:
        taught = self.checkpoint.taught
        names = frozenset(thing.name.marks[-1] for thing in taught.things if not thing.name.owned)
        return build_vocabulary(self.grounder, language, taught.words(language))._replace(names=names)

    def _worth_trying(self, judge: Judge, learned: list[list[float]]) -> list[list[str]]:
        entries = self.grounder.vocabulary.entries if self.grounder else []
        taught = self.checkpoint.taught.words(judge.language)
        everyday = everyday_words(judge) if self.prior else [[] for _ in learned]
        return [
            [entry.word for entry, p in zip(entries, own, strict=True) if entry.language == judge.language and p > 0.5]
            + taught
            + [word for word in plain if not (self.grounder and self.grounder.role(word, judge.language))]
            for own, plain in zip(learned, everyday, strict=True)
        ]

    def _gains(self, percepts: Sequence[Percept]) -> list[torch.Tensor]:
        """With no training, an object is worth describing as far as the prior cannot name it."""
        if self.grounder:
            return self.grounder.suggest(percepts)
        namings = (self._scene(percept, "en").judge.naming if len(percept) else None for percept in percepts)
        return [naming.doubt() if naming else torch.zeros(0) for naming in namings]

    def _finished(self, reading: WordReading, question: Question) -> WordReading:
        percept, _, language = question
        if len(percept) and self.checkpoint.trained.role(normalize(reading.word), language) is None:
            reading = as_taught(reading, self._scene(percept, language).judge)
        return reading._replace(probability=round(reading.probability, DIGITS))

    def _untaught(self, percept: Percept) -> torch.Tensor:
        """Return the probability that each object is of no kind that has been taught."""
        judge, untaught = self._scene(percept, self._known_language(None)).judge, torch.ones(len(percept))
        for example in self.checkpoint.taught.examples if len(percept) else ():
            untaught *= 1 - example.of_kind * judge.likeness.same_kind(judge.appearance, example.appearance)
        return untaught

    def _questions(
        self, pairs: Iterable[tuple[Source, str]], language: str | None, prior: Siglip | None
    ) -> list[Question]:
        pairs, language = [(picture, _phrase(text)) for picture, text in pairs], self._known_language(language)
        percepts = self._see_each([picture for picture, _ in pairs], prior)
        return [Question(percept, text, language) for percept, (_, text) in zip(percepts, pairs, strict=True)]

    def _see_each(self, pictures: Sequence[Source], prior: Siglip | None) -> list[Percept]:
        """Return a percept for each of `pictures`, computing that of a repeated one once."""
        distinct = {id(picture): picture for picture in pictures}
        percepts = dict(zip(distinct, self._see(distinct.values(), prior), strict=True))
        return [percepts[id(picture)] for picture in pictures]

    def _known_language(self, language: str | None) -> str:
        code = self.language(language) if self.prior else self.checkpoint.language(language)
        if not self.prior and code not in self.checkpoint.languages:
            known = ", ".join(self.checkpoint.languages)
            raise WordgroundError(f"this model has not learned the language {language}. Choose one of {known}.")
        return code

    def _judged(self, phrase: str, judge: Judge, learned: torch.Tensor) -> list[float]:
        """With no prior, a phrase such as "blue sphere" is true when all its words are, and NaN if one is unknown."""
        if self.prior:
            return probabilities_of(phrase, judge).tolist()
        words = words_of(phrase, judge.language)
        (name, thing), unknown = judge.named(words), torch.full((len(learned),), torch.nan)
        factors = [] if thing is None else [thing]
        for word in (word for word in words if word not in name):
            numbers = {self.checkpoint.trained.vocabulary.number(one, judge.language) for one in word.said.split()}
            own = unknown if None in numbers else learned[:, list(numbers)].prod(1)
            factors.append(judge.corrected(word, own.nan_to_num() if judge.examples(word) else own))
        return torch.stack(factors or [unknown]).prod(0).tolist()


def _phrase(text: str | None) -> str:
    if not isinstance(text, str) or not tokenize(text):
        raise WordgroundError(f'the phrase {text!r} has no words. Say something like "the red cup".')
    return text


def _summarize_request(request: str | Query) -> str:
    """Return the text of a match: the request, or the descriptions of a query's targets."""
    if isinstance(request, str):
        return request
    return ", ".join(step.target.description for step in request.steps if step.target and step.target.description)


def _source(picture: object) -> View | Picture | Masked | Percept:
    if isinstance(picture, View | Picture | Masked | Percept):
        return picture
    if isinstance(picture, str | os.PathLike):
        return Picture.at(picture)
    raise WordgroundError(f"a picture must be a path or a wordground.View(rgb, ...), not {type(picture).__name__}.")


def _judge(checkpoint: Checkpoint, prior: Siglip | None, percept: Percept, language: str, taught: Taught) -> Judge:
    return Judge(percept, language, prior, checkpoint.grounder, taught)


def _context(match: Match) -> Context:
    if not isinstance(match, Match) or (context := vars(match)["context"]) is None:
        raise WordgroundError("give the match that `find` or `reply` returned.")
    return context
