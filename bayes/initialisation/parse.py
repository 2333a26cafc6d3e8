"""A first reading of the training sentences, by the parser and the prior, for the chains to start from."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor

from bayes import hyperparameters as hp
from bayes.data import Sentence
from bayes.features import COLOR, GEOMETRY, OTHER, SIZE, SPATIAL
from groundcore.learning.alignment import Referent
from groundcore.learning.training_set import TrainingSet, Utterance
from groundcore.prior.colour_names import COLOUR_NAMES
from groundcore.reference.expression import Graded, Looks, conditions_in
from groundcore.reference.relations import PLACES, STATES

TokenParse = tuple[int, int, int]  # a word's modality, its referent, and for a relation its landmark


class Parse(NamedTuple):
    opening: Float[Tensor, "sentence object"]  # the likelihood of each object's being the first that is spoken of
    tokens: Int[Tensor, "token 3"] | None  # None where the prior cannot tell


def parse_of(training_set: TrainingSet, utterances: Sequence[Utterance], sentences: Sequence[Sentence]) -> Parse:
    sizes = [len(training_set.percepts[one.picture]) for one in utterances]
    opening, parses = torch.ones(len(utterances), max(map(len, training_set.percepts))), list[TokenParse]()
    for row, referents in enumerate(training_set.aligned(utterances) if training_set.prior else ()):
        if referents:
            belief = torch.from_numpy(referents[0].objects)
            opening[row, : sizes[row]] = hp.MISREAD + (1 - hp.MISREAD) * sizes[row] * belief
        known = _token_parses(referents)
        parses += [(known.get(token.word) or [(OTHER, 0, 0)]).pop(0) for token in sentences[row].tokens]
    for row, one in enumerate(utterances):
        if one.pointed is not None:
            opening[row], opening[row, one.pointed] = hp.MISPOINTED, sizes[row]
    return Parse(opening, torch.tensor(parses) if training_set.prior and _is_everyday(utterances) else None)


def _is_everyday(utterances: Sequence[Utterance]) -> bool:
    """Say whether most nouns and adjectives are known. The parser would take any invented word for a noun."""
    conditions = (own for one in utterances for target in one.reading.targets for own in conditions_in(target))
    known = [bool(word.english) for own in conditions if isinstance(own, Looks) for word in own.words]
    return sum(known) > hp.EVERYDAY_SHARE * len(known)


def _token_parses(referents: Sequence[Referent]) -> dict[str, list[TokenParse]]:
    """Return the parse of each use of each word, in order."""
    parses: dict[str, list[TokenParse]] = {}

    def note(words: Sequence[str], modality: int, referent: int, landmark: int = 0) -> None:
        for word in words:
            parses.setdefault(word, []).append((modality, referent, landmark))

    for mention, objects, link in referents:
        if link:
            note(link[0].said, SPATIAL, *divmod(int(link[1].argmax()), len(objects)))
        for condition in mention.conditions:
            for word in condition.words if isinstance(condition, Looks) else ():
                note(word.said.split(), COLOR if word.english in COLOUR_NAMES else GEOMETRY, int(objects.argmax()))
            if isinstance(condition, Graded) and condition.scale not in {*PLACES, *STATES, "dark", "light"}:
                note(condition.said, SIZE, int(objects.argmax()))
    return parses
