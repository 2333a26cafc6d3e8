import math
import random
from collections import Counter
from functools import partial
from itertools import product

import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from groundcore import draws
from groundcore.text import tags
from groundcore.text.tags import PADDING, UNKNOWN, Tagger

CHAINS = 4000
DETERMINERS, ADJECTIVES, NOUNS, VERBS = CLASSES = (range(2), range(2, 7), range(7, 13), range(13, 17))


def assert_follows(drawn, weights):
    counts = Counter(map(tuple, drawn.tolist()))
    expected = np.array(list(weights.values())) / sum(weights.values()) * len(drawn)
    assert stats.chisquare([counts[outcome] for outcome in weights], expected).pvalue > 1e-4


@pytest.mark.parametrize("sentence", [(0, 3, 1), (2, UNKNOWN, 0), (1, 2, PADDING)])
def test_tags_are_drawn_from_their_exact_conditional(sentence):
    rng = np.random.default_rng(0)
    transitions, words = rng.dirichlet([3] * 3, 4), rng.dirichlet([3] * 4, 3)
    said = [word for word in sentence if word != PADDING]
    weights = {
        path: math.prod(
            transitions[before, tag] * (1 if word == UNKNOWN else words[tag, word])
            for before, tag, word in zip((3, *path), path, said, strict=False)
        )
        for path in product(range(3), repeat=len(said))
    }
    tagger = Tagger(*(torch.tensor(own).expand(CHAINS, -1, -1) for own in (transitions, words)))
    choose = partial(draws.categorical, generator=torch.Generator().manual_seed(0))
    assert_follows(tagger.choose_tags(torch.tensor([sentence]), choose)[:, 0, : len(said)], weights)


def urn_probability(drawn, concentration, outcomes):
    return math.prod(
        (concentration + drawn[:number].count(pair))
        / (concentration * outcomes + sum(urn == pair[0] for urn, _ in drawn[:number]))
        for number, pair in enumerate(drawn)
    )


def test_fitting_samples_the_exact_posterior(monkeypatch):
    for name, value in {
        "CHAINS": CHAINS,
        "SWEEPS": 60,
        "TRANSITION_CONCENTRATION": 0.6,
        "WORD_CONCENTRATION": 0.4,
    }.items():
        monkeypatch.setattr(tags, name, value)
    drawn, choose_tags = [], Tagger.choose_tags
    monkeypatch.setattr(Tagger, "choose_tags", lambda *arguments: drawn.append(choose_tags(*arguments)) or drawn[-1])
    words = [0, 1, 2, 0, 1]
    Tagger.fit(torch.tensor(words), [3, 2], 2, torch.Generator().manual_seed(0))
    weights = {
        path: urn_probability(list(zip(("start", *path[:2], "start", path[3]), path, strict=True)), 0.6, 2)
        * urn_probability(list(zip(path, words, strict=True)), 0.4, 3)
        for path in product(range(2), repeat=5)
    }
    assert_follows(drawn[-1].flatten(1)[:, :5], weights)


def test_a_toy_grammars_word_classes_are_found():
    rng = random.Random(0)

    def phrase():
        return [DETERMINERS, *[ADJECTIVES] * rng.randint(0, 1), NOUNS]

    sentences = [[*phrase(), VERBS, *phrase()] for _ in range(150)]
    classes = [own for sentence in sentences for own in sentence]
    word, lengths = torch.tensor([rng.choice(own) for own in classes]), list(map(len, sentences))
    tagger = Tagger.fit(word, lengths, len(CLASSES), torch.Generator().manual_seed(0))
    assert adjusted_rand_score(list(map(CLASSES.index, classes)), tagger(word, lengths)) > 0.99

    known = torch.tensor([DETERMINERS[0], ADJECTIVES[0], NOUNS[0], VERBS[0]])
    assert torch.equal(tagger(known.where(known != NOUNS[0], UNKNOWN), [4]), tagger(known, [4]))
