"""From a `Query` to the logical form that the resolver evaluates."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from groundcore.interfaces import Grounder
from groundcore.parsing import query as public
from groundcore.parsing.parser import LabVocabulary, Parse, get_parser
from groundcore.parsing.tokenization import split_words
from groundcore.prior.factors import is_noun
from groundcore.prior.glossary import load_glossary, split_description
from groundcore.reference.expression import (
    Among,
    Compared,
    Condition,
    Detail,
    Either,
    Graded,
    Looks,
    Mention,
    Not,
    Ranked,
    Reading,
    Related,
    Word,
    conditions_in,
)
from groundcore.reference.relations import DIRECTIONS
from groundcore.text.stopwords import listed, word_list
from groundcore.text.tokens import in_dictionary, tokenize

# The resolver's and the checkpoints' names of relations, where they differ from the public ones.
RELATION_NAMES = {
    "left_of": "left", "right_of": "right", "in_front_of": "front", "behind": "back", "far_from": "far",
    "to": "beside", "learned": None,
}  # fmt: skip
GROUP_POSITIONS = (*DIRECTIONS, "top", "bottom", "middle")
NO_VOCABULARY = LabVocabulary()
MIN_FOREIGN_LENGTH = 4  # a shorter word for "not" means something else in too many languages
TRUNCATION_MARK = "..."


class Interpretation(NamedTuple):
    readings: dict[Reading, float]  # the best first; the probabilities sum to one
    parse: Parse
    is_description: bool = False  # the text is known to describe an object, whatever its intent seems to be

    @property
    def reading(self) -> Reading:
        return next(iter(self.readings))


def build_vocabulary(grounder: Grounder | None, language: str, taught_words: Sequence[str] = ()) -> LabVocabulary:
    taught = {phrase[start:end] for phrase in taught_words for start, end in split_words(phrase)}

    def get_role(word: str) -> str | None:
        return "description" if word in taught else grounder.role(word, language) if grounder else None

    learned_words = grounder.vocabulary.words(language) if grounder else []
    return LabVocabulary(
        get_role, [*learned_words, *sorted(taught)], bool(grounder and grounder.reads_backwards(language))
    )


def interpret_requests(
    requests: Sequence[str | public.Query],
    language: str,
    vocabulary: LabVocabulary = NO_VOCABULARY,
    is_description: bool = False,
) -> list[Interpretation]:
    """Parse the texts among `requests` in one batch, and convert all to logical forms."""
    texts = [request for request in requests if isinstance(request, str)]
    parses = dict(zip(texts, get_parser().parse_texts(texts, language, vocabulary), strict=True)) if texts else {}
    interpreter = _Interpreter(language, vocabulary.words, is_description)
    return [
        interpreter.interpret_parse(parses[request], request)
        if isinstance(request, str)
        else interpreter.interpret_parse(Parse(((request, 1.0),)), "")
        for request in requests
    ]


def interpret_description(text: str, language: str, vocabulary: LabVocabulary = NO_VOCABULARY) -> Interpretation:
    return interpret_requests([text], language, vocabulary, is_description=True)[0]


def interpret_descriptions(
    texts: Sequence[tuple[str, str]], get_vocabulary: Callable[[str], LabVocabulary] = lambda _: NO_VOCABULARY
) -> list[Interpretation]:
    """Interpret (text, language) pairs as descriptions, in one batch for each language."""
    interpretations: dict[tuple[str, str], Interpretation] = {}
    for language in {language for _, language in texts}:
        distinct = list(dict.fromkeys(text for text, own in texts if own == language))
        results = interpret_requests(distinct, language, get_vocabulary(language), is_description=True)
        interpretations |= {(text, language): result for text, result in zip(distinct, results, strict=True)}
    return [interpretations[pair] for pair in texts]


def convert_prohibition(interpretation: Interpretation) -> Interpretation:
    """Read "not the red one" as a description of the other objects, as it is in a reply or a correction."""
    if interpretation.parse.query.intent != "prohibition" or not interpretation.reading.asides:
        return interpretation
    target = Mention(tuple(map(Not, interpretation.reading.asides)))
    return interpretation._replace(readings={Reading((target,)): 1.0})


class _Interpreter(NamedTuple):
    language: str
    lab_words: Sequence[str]
    is_description: bool

    def interpret_parse(self, parse: Parse, text: str) -> Interpretation:
        readings: dict[Reading, float] = {}
        for query, probability in parse.queries:
            reading = self._convert_query(query, text)
            unparsed = [*self._find_dropped_negations(reading, text), *[TRUNCATION_MARK] * parse.is_truncated]
            reading = replace(reading, stray_words=(*reading.stray_words, *unparsed))
            readings[reading] = readings.get(reading, 0) + probability
        return Interpretation(readings, parse, self.is_description)

    def _convert_query(self, query: public.Query, text: str) -> Reading:
        is_refusal = query.intent in ("prohibition", "stop")
        steps = [step for step in query.steps if not step.is_navigation and not is_refusal]
        if query.intent != "command" and not self.is_description:
            steps = [step for step in steps if step.action == "show" and query.intent != "other"]
        targets, others = [step.target for step in steps if step.target], list(query.other_mentions)
        if self.is_description and not targets and not is_refusal:
            fallback = public.Mention(description=text)
            targets = [
                others.pop(0) if others else next((step.target for step in query.steps if step.target), fallback)
            ]
        mentions = list(dict.fromkeys(map(self._convert_mention, targets)))
        described = [mention for mention in mentions if mention.conditions]  # a bare "it" refers to one of these
        landmarks = [landmark for step in steps if step.destination for landmark in step.destination.landmarks[:1]]
        return Reading(
            tuple(described or mentions),
            self._convert_mention(landmarks[0]) if landmarks else None,
            tuple(map(self._convert_mention, others)),
            tuple(token.word for target in targets for own in _list_conditions(target) for token in tokenize(own)),
        )

    def _find_dropped_negations(self, reading: Reading, text: str) -> list[str]:
        """The parser may miss "not" in a language that has no glossary, or in another language than `language`."""
        if any(isinstance(condition, Not) for target in reading.targets for condition in conditions_in(target)):
            return []
        negations = listed("others")["negation"]
        foreign = {word for code in negations.keys() - {self.language} for word in negations[code].split()}
        own = frozenset[str]() if load_glossary(self.language).senses else word_list(self.language).negation
        return [
            word
            for word in _split_tokens(text)
            if word in own
            or (word in foreign and len(word) >= MIN_FOREIGN_LENGTH and not in_dictionary(word, self.language))
        ]

    def _convert_mention(self, mention: public.Mention, nouns: tuple[Word, ...] = ()) -> Mention:
        """Order the conditions so that a ranking is among the objects that satisfy the rest.

        `nouns` are those of the mention that excludes this one, which its parts belong to.
        """
        looks = self._convert_description(mention, nouns)
        conditions: list[Condition] = [looks] if looks.words or looks.details else []
        nouns = tuple(filter(is_noun, looks.words))
        if mention.categories:
            kinds = (Looks((*looks.words, *self._split_text(name, "en"))) for name in mention.categories)
            conditions = [Either(tuple(Mention((kind,)) for kind in kinds))]
        if mention.among:
            group = self._convert_mention(mention.among)
            if group.count and not any(isinstance(condition, Looks) for condition in group.conditions):
                group = replace(group, conditions=(*conditions, *group.conditions))  # "the cup in the group of five"
            conditions.append(Among(group))
        rankings = [
            Ranked(one.scale, one.viewpoint, one.ordinal, self._convert_mention(one.landmark) if one.landmark else None)
            for one in mention.rankings
        ]
        for vague in mention.properties:
            if mention.among and vague.scale in GROUP_POSITIONS and not mention.is_plural:
                rankings.append(Ranked(vague.scale, vague.viewpoint))  # the middle of the group, not of the scene
            else:
                conditions.append(Graded(vague.scale, vague.viewpoint, _split_tokens(vague.text)))
        conditions += [self._convert_relation(relation, nouns) for relation in mention.relations]
        conditions += [
            Compared(one.scale, one.viewpoint, self._convert_mention(one.standard)) for one in mention.comparisons
        ]
        conditions += [Not(self._convert_mention(excluded, nouns)) for excluded in mention.exclusions]
        # A group is placed vaguely, and of two superlatives the second can only confirm the first.
        kept_count = 0 if mention.group and not looks.words and not mention.count else 1
        rankings = list(dict.fromkeys(rankings))
        conditions += [
            Graded(one.scale, one.viewer) if index >= kept_count and one.place == 1 and not one.landmark else one
            for index, one in enumerate(rankings)
        ]
        is_plural = mention.is_plural or mention.quantifier == "all" or bool(mention.group) or (mention.count or 1) > 1
        quantifier = "the" if rankings and not is_plural else mention.quantifier
        result = Mention(
            tuple(dict.fromkeys(conditions)),
            quantifier,
            mention.count,
            is_plural,
            mention.group,
            bool(mention.categories),
        )
        if mention.alternatives:
            options = (result, *map(self._convert_mention, mention.alternatives))
            return Mention((Either(options),), "all" if is_plural else "any", None, is_plural)
        return result

    def _convert_description(self, mention: public.Mention, nouns: tuple[Word, ...]) -> Looks:
        words, details = list[Word](), list[Detail]()
        names = " ".join(attribute.text for attribute in mention.attributes if attribute.kind == "name")
        for attribute in mention.attributes:
            match attribute.kind:
                case "modifier":
                    words += self._split_text(attribute.text, has_noun=False)
                case "owner":
                    words[:0] = [word._replace(owner=True) for word in self._split_owner(attribute.text)]
                case "antecedent":
                    words += filter(is_noun, self._split_text(attribute.text))
                case "part" | "text" | "use":
                    split = self._split_text(attribute.text) if attribute.kind == "part" else ()
                    details.append(Detail(attribute.kind, split or tuple(map(Word, _split_tokens(attribute.text)))))
        words += self._split_text(names if mention.attributes else mention.description)
        return Looks(tuple(dict.fromkeys(words)) or nouns * bool(details), tuple(details))

    def _convert_relation(self, relation: public.Relation, nouns: tuple[Word, ...]) -> Condition:
        landmarks = tuple(map(self._convert_mention, relation.landmarks))
        tokens = _split_tokens(relation.text)
        said = tokens[1:] if relation.is_direct and tokens[1:] else tokens  # without "right" or "directly"
        name = RELATION_NAMES.get(relation.relation, relation.relation)
        related = Related(name, landmarks, relation.viewpoint, said, relation.is_direct, relation.is_inverse)
        match landmarks[0].conditions:
            case [Looks(words, ())] if relation.is_inverse and name in ("on", "inside") and words != nouns:
                # "With a flower on it" may be an object, or a picture of one.
                return Either((Mention((related,)), Mention((Looks(nouns, (Detail("part", words),)),))))
        return related

    def _split_text(self, text: str, language: str | None = None, has_noun: bool = True) -> tuple[Word, ...]:
        return split_description(text, language or self.language, self.lab_words, has_noun)

    def _split_owner(self, text: str) -> list[Word]:
        words = [word for word in self._split_text(text) if word.english != "of"]
        return [word for word in words if word.owner] or words[-1:]


def _list_conditions(mention: public.Mention) -> list[str]:
    """Return the unverifiable restrictions on a mention, its group and its landmarks."""
    nested = [mention.among, *(landmark for relation in mention.relations for landmark in relation.landmarks)]
    return [*mention.conditions, *(text for other in nested if other for text in _list_conditions(other))]


def _split_tokens(text: str) -> tuple[str, ...]:
    return tuple(token.word for token in tokenize(text))
