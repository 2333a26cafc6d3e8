"""Single words and short phrases, judged of each object, for `describe`."""

import torch
from jaxtyping import Float
from torch import Tensor

from groundcore.prior.colour_names import BASIC
from groundcore.prior.combination import Judge
from groundcore.prior.everyday import everyday
from groundcore.prior.factors import is_finish
from groundcore.prior.glossary import load_glossary, split_description
from groundcore.reference.expression import Looks, Word
from groundcore.text.tokens import tokenize

USES = ("eat", "read", "wear")  # true of kinds, as "drink from" is, but no names for them


def words_of(phrase: str, language: str) -> tuple[Word, ...]:
    """Take every word as a description, with no grammar."""
    tokens = [token.word for token in tokenize(phrase)]
    words = split_description(phrase, language, lab_words=tokens)
    colour = load_glossary(language).translations.get("orange", "orange")
    return (Word(colour, "orange"),) if tokens == [colour] else words  # alone, it is the colour and not the fruit


def probabilities_of(phrase: str, judge: Judge) -> Float[Tensor, " object"]:
    """With a prior, even a word never heard gets a probability."""
    assert judge.naming
    judgement = judge.judge_description(Looks(words := words_of(phrase, judge.language)), is_request=False)
    is_unjudged = judgement.unjudged & (not any(map(is_finish, words)))  # gloss has a probability, if a poor one
    factors = [own.where(~is_unjudged, 0) for own in judgement.atoms.values()]
    if judgement.unknown or not factors:
        factors.append(judge.naming.probability("noun", phrase))
    return torch.stack(factors).prod(0)


def everyday_words(judge: Judge) -> list[list[str]]:
    """Return the words worth trying of each object: its main colours, and the usual names of its likeliest kind."""
    assert judge.naming
    names, translations = everyday(), load_glossary(judge.language).translations
    offered = []
    for kind, colours in zip(judge.naming.likeliest_kinds(), judge.percept.colours[:, :-1], strict=True):
        nouns = [name for name in names.usual_names[kind] if not translations or name in translations]
        nouns = [name for name in nouns if name not in USES and not name.endswith((" with", " from", " on"))]
        english = [*(BASIC[colour] for colour in colours.topk(2).indices), *nouns]
        offered.append([translations.get(word, word) for word in english])
    return offered
