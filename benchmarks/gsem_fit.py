"""A GSEM fit on synthetic features, beside a plain PyTorch VAE followed by scikit-learn word by word.

Both are scored on new items of the same kinds. The peer is handed its labels; GSEM's time includes reading the text.
"""

import logging
import math
import warnings
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from bench import Row, timed
from joblib import Parallel, delayed
from joblib.externals.loky import get_reusable_executor
from lightning import Trainer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from torch import Tensor, nn

from groundcore.corpus.examples import Description
from groundcore.learning.training_set import TrainingSet
from groundcore.vision.colours import PALETTE_SIZE
from groundcore.vision.features import Percept
from gsem.model import Gsem
from gsem.training import GsemLearner


class Size(NamedTuple):
    words: int
    items: int
    views: int
    repeats: int


SIZES = (Size(40, 75, 300, 3), Size(1_000, 3_000, 40_000, 1))
COLOURS, FORM_SIZE, FORM_RANK = 10, 384, 40
DESCRIPTIONS, MENTION_RATE = 25, 0.6  # an item; and how often one uses a word that is true
ITEM_SPREAD, VIEW_SPREAD = 0.3, 0.4
NEW_ITEMS = 5  # a kind
HIDDEN, LATENT, BATCH = 500, 50, 128  # as in GSEM
PEER_STEPS = 300  # rounded up to whole epochs
PEER_WORDS = 100  # at most this many are fitted, and their time is scaled up


class World:
    """Each item has one colour and is of one kind, and there is a word for each."""

    def __init__(self, words: int) -> None:
        syllables = ["".join(pair) for pair in product("bdfgklmnprtvz", "aiou")]
        spellings = ["".join(parts) + "k" for parts in product(syllables, repeat=3)]
        self.words = [spellings[number] for number in torch.randperm(len(spellings))[:words]]
        self.kinds = words - COLOURS
        self.palettes = torch.randn(COLOURS, PALETTE_SIZE)
        self.forms = torch.randn(self.kinds, FORM_RANK) @ torch.randn(FORM_RANK, FORM_SIZE) / FORM_RANK**0.5

    def draw(self, items: int, views: int) -> tuple[Tensor, Tensor, Tensor]:
        """Return each item's two words, each view's item, and each view's features."""
        colour, kind = torch.randint(COLOURS, (items,)), torch.arange(items) % self.kinds
        looks = torch.cat([self.palettes[colour], self.forms[kind]], dim=1)
        item = torch.arange(views) * items // views
        features = torch.normal(torch.normal(looks, ITEM_SPREAD)[item], VIEW_SPREAD)
        return torch.stack([colour, COLOURS + kind], dim=1), item, features

    def training_set(self, named: Tensor, item: Tensor, features: Tensor) -> TrainingSet:
        pictures = [[percept_of(row[None]) for row in own] for own in features.split(item.bincount().tolist())]
        descriptions = [
            Description(str(number), " ".join(["a", *(self.words[word] for word in words[said].tolist())]), "en")
            for number, words in enumerate(named)
            for said in torch.rand(DESCRIPTIONS, 2) < MENTION_RATE
        ]
        return TrainingSet([str(number) for number in range(len(named))], pictures, descriptions)


def percept_of(features: Tensor) -> Percept:
    count, blocks = len(features), {"palette": features[:, :PALETTE_SIZE], "backbone1": features[:, PALETTE_SIZE:]}
    unused = [torch.zeros(count, 0)] * 5
    return Percept(torch.arange(count), *unused, blocks)


def truth(named: Tensor, words: np.ndarray) -> np.ndarray:
    return (named.numpy()[..., None] == words).any(1)


def our_fit(training_set: TrainingSet, device: str = "cpu") -> Gsem:
    learner = GsemLearner(training_set)
    Trainer(max_epochs=learner.epochs, barebones=True, accelerator=device, devices=1).fit(
        learner, datamodule=learner.batches
    )
    return learner.grounder()


def plain_vae(features: Tensor) -> nn.Module:
    """Return the encoder. The features are standard already."""
    encoder = nn.Sequential(nn.Linear(features.shape[1], HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 2 * LATENT))
    decoder = nn.Sequential(nn.Linear(LATENT, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, features.shape[1]))
    optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], fused=True)
    for _ in range(math.ceil(PEER_STEPS / math.ceil(len(features) / BATCH))):
        for rows in torch.randperm(len(features)).split(BATCH):
            mean, log_variance = encoder(batch := features[rows]).chunk(2, dim=1)
            error = decoder(mean + torch.randn_like(mean) * (log_variance / 2).exp()) - batch
            kl = (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2
            optimizer.zero_grad()
            ((error.square().sum() + kl) / len(batch)).backward()
            optimizer.step()
    return encoder.requires_grad_(False)


def word_by_word(latents: Tensor, labels: np.ndarray) -> list[LogisticRegression]:
    fits = (delayed(LogisticRegression(class_weight="balanced").fit)(latents.numpy(), own) for own in labels.T)
    return Parallel(n_jobs=torch.get_num_threads())(fits)


def row(size: Size) -> Row:
    world = World(size.words)
    named, item, features = world.draw(size.items, size.views)
    new_named, _, new_features = world.draw(NEW_ITEMS * world.kinds, NEW_ITEMS * world.kinds)
    sample = np.arange(0, size.words, max(1, size.words // PEER_WORDS))
    training_set, labels = world.training_set(named, item, features), truth(named[item], sample)

    our_seconds, model = timed(lambda: our_fit(training_set), size.repeats)
    numbers = [model.vocabulary.number(world.words[word], "en") for word in sample]
    ours = model.word_probabilities(percept_of(new_features))[:, numbers].numpy() > 0.5

    vae_seconds, encoder = timed(lambda: plain_vae(features), size.repeats)
    head_seconds, heads = timed(lambda: word_by_word(encoder(features)[:, :LATENT], labels), size.repeats)
    new_latents = encoder(new_features)[:, :LATENT].numpy()
    theirs = np.stack([head.predict(new_latents) for head in heads], axis=1)

    our_f1, their_f1 = (f1_score(truth(new_named, sample), said, average="macro") for said in (ours, theirs))
    scaled = f", scaled up from {len(sample)} words" if len(sample) < size.words else ""
    return (
        f"GSEM fit, {size.words:,} words and {size.views:,} views (F1 {our_f1:.3f})",
        f"PyTorch VAE and scikit-learn{scaled} (F1 {their_f1:.3f})",
        vae_seconds + head_seconds * size.words / len(sample),
        our_seconds,
    )


def begin() -> None:
    logging.disable(logging.INFO)
    warnings.simplefilter("ignore")
    torch.manual_seed(0)


def run() -> list[Row]:
    begin()
    table = [row(size) for size in SIZES]
    get_reusable_executor().shutdown()  # or this process would wait for joblib's idle workers
    return table
