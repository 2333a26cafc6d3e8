"""From descriptions to labels: what share of each item's descriptions use each word."""

from typing import Literal, NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from groundcore.errors import WordgroundError
from groundcore.learning.training_set import TrainingSet
from groundcore.text.stopwords import phrases
from groundcore.text.tokens import tokenize
from groundcore.text.vocabulary import Vocabulary
from gsem import hyperparameters as hp
from gsem.rates import noise_rate

LabelRule = Literal["share", "mention"]


class Labels(NamedTuple):
    vocabulary: Vocabulary
    mentions: Float[Tensor, "item word"]
    totals: Float[Tensor, "item word"]  # the item's descriptions in the word's language
    shares: Float[Tensor, "item word"]  # less what noise explains; 0 or 1 where corrected
    corrected: Bool[Tensor, "item word"]
    noise: float  # the estimated share of descriptions that are about some other item


def labels_of(training_set: TrainingSet, rule: LabelRule = "share", denoise: bool = True) -> Labels:
    """Count the words. By the rule `mention`, a word said of an item even once is as good as always said."""
    said = [
        [(word, one.language) for word in phrases(one.text, one.language).words] for one in training_set.descriptions
    ]
    corrections = _corrections(training_set)
    vocabulary = Vocabulary.of([*(pair for words in said for pair in words), *(one[:2] for one in corrections)])
    mentions, totals = _count(training_set, said, vocabulary)
    if rule == "mention":
        mentions = totals * (mentions > 0)

    # A scene's descriptions are rightly about different instances, so only those of lone objects can show noise.
    alone = torch.tensor([all(len(percept) == 1 for percept in own) for own in training_set.pictures])
    noise = noise_rate(mentions[alone], totals[alone]) if denoise and rule == "share" and alone.any() else 0.0
    stray = noise * mentions.sum(0) / totals.sum(0).clamp(min=1)
    shares = ((mentions / totals.clamp(min=1) - stray) / (1 - noise)).clamp(0, 1)
    corrected = torch.zeros_like(shares, dtype=torch.bool)
    for word, language, item, true in corrections:
        cell = item, vocabulary.number(word, language)
        shares[cell], corrected[cell] = float(true), True

    kept = (shares.amax(0) >= hp.LEAST_SHARE).nonzero()[:, 0]
    if not len(kept):
        raise WordgroundError("the descriptions hold no word to learn. Say what each object is, or looks like.")
    learned = Vocabulary(vocabulary.entries[number] for number in kept.tolist())
    return Labels(learned, mentions[:, kept], totals[:, kept], shares[:, kept], corrected[:, kept], noise)


def _count(
    training_set: TrainingSet, said: list[list[tuple[str, str]]], vocabulary: Vocabulary
) -> tuple[Tensor, Tensor]:
    """Count each item's descriptions that use each word, and all its descriptions in that word's language."""
    items, languages = training_set.item_of_description.tolist(), vocabulary.languages
    cells = [
        item * len(vocabulary) + number
        for item, words in zip(items, said, strict=True)
        for number in {vocabulary.number(*pair) for pair in words}
        if number is not None
    ]
    mentions = torch.tensor(cells, dtype=torch.long).bincount(minlength=len(training_set.items) * len(vocabulary))
    spoken = torch.tensor([[float(one.language == code) for code in languages] for one in training_set.descriptions])
    totals = torch.zeros(len(training_set.items), len(languages)).index_add_(0, torch.tensor(items), spoken)
    by_word = totals[:, [languages.index(entry.language) for entry in vocabulary.entries]]
    return mentions.view(by_word.shape).float(), by_word


def _corrections(training_set: TrainingSet) -> list[tuple[str, str, int, bool]]:
    """Read each correction as a word of every language that uses it, or else of the item's own language."""
    if not training_set.corrections:
        return []
    heard = Vocabulary.of(
        (token.word, one.language) for one in training_set.descriptions for token in tokenize(one.text)
    )
    own = {one.item: one.language for one in training_set.descriptions}
    return [
        (token.word, language, training_set.items.index(item), true)
        for item, text, true, *_ in training_set.corrections
        for token in tokenize(text)
        for language in heard.languages_with(token.word) or [own[item]]
    ]
