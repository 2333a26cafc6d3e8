"""From a description to a phrase, in a language's own order and with its agreements."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from groundcore.prior.glossary import load_glossary
from groundcore.reference.names import Name
from groundcore.text.stopwords import listed
from groundcore.text.tokens import in_dictionary

_FORMS = re.compile(r"\(([^()|]*)\|([^()|]*)\)")  # masculine and feminine


class Sketch(NamedTuple):
    """What to say of an object, in English keys. The noun may be a lab's own word."""

    noun: str | None = None
    colour: str | None = None
    mark: str = "plain"  # a place, a size, an ordinal, or a relation to the landmark
    landmark: Sketch | None = None
    name: Name | None = None


class Wording(NamedTuple):
    language: str
    says: Mapping[str, Any]  # the word list's table `saying`

    def noun(self, english: str) -> str | None:
        own = self.says["nouns"].get(english) or load_glossary(self.language).translations.get(english)
        return own or (english if self.language == "en" else None)

    def phrase(self, sketch: Sketch) -> str:
        return self._inflected(sketch)[0]

    def predicate(self, sketch: Sketch) -> str:
        """Say one noun, colour or side of a thing that is not named: "a mug", "red", "on the left"."""
        if sketch.colour:
            return _agreeing(self.says["colours"].get(sketch.colour, sketch.colour), False)
        noun = sketch.noun and (self.noun(sketch.noun) or sketch.noun)
        template = self.says["predicates"]["noun" if noun else sketch.mark]
        return self._contracted(_agreeing(template, bool(noun and re.search(self.says["feminine"], noun))).format(noun))

    def question(self, kind: str, *parts: str) -> str:
        text = self._contracted(self.says["questions"][kind].format(*parts))
        return re.sub(r"(^|(?<=[.] ))¿?\w", lambda start: start[0].upper(), text)

    def _inflected(self, sketch: Sketch) -> tuple[str, bool]:
        """Return the phrase, and whether it is feminine."""
        says, name = self.says, sketch.name
        noun = name.shown if name else (sketch.noun and (self.noun(sketch.noun) or sketch.noun)) or says["thing"]
        feminine = bool(re.search(says["feminine"], name.noun.said if name and name.noun else noun))
        if name:
            noun = " ".join(_as_name(word, name) for word in noun.split())
            stands_alone = name.owned or name.noun is None
            return (noun if stands_alone else _agreeing(says["marks"]["plain"], feminine).format(noun)), feminine
        if sketch.colour:
            noun = says["coloured"].format(
                noun=noun, colour=_agreeing(says["colours"].get(sketch.colour, sketch.colour), feminine)
            )
        landmark, landmark_is_feminine = self._inflected(sketch.landmark) if sketch.landmark else ("", True)
        for ending, oblique in says.get("oblique", {}).items() if not landmark_is_feminine else ():
            landmark = re.sub(ending, oblique, landmark)
        return self._contracted(
            _agreeing(says["marks"][sketch.mark], feminine).format(noun, landmark=landmark)
        ), feminine

    def _contracted(self, text: str) -> str:
        for words, contraction in self.says.get("contractions", {}).items():
            text = re.sub(rf"\b{words}", contraction, text)
        return text


@cache
def wording_of(language: str) -> Wording | None:
    says = listed(language).get("saying")
    return Wording(language, says) if says else None


def _agreeing(template: str, feminine: bool) -> str:
    return _FORMS.sub(lambda forms: forms[1 + feminine], template)


def _as_name(word: str, name: Name) -> str:
    """Names are kept in lower case."""
    is_proper = word.endswith("'s") or name.noun is None or not (name.owned or in_dictionary(word, name.language))
    return word.capitalize() if word in name.marks and is_proper else word
