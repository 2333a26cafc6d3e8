"""The paper's second choice of negatives: only the items whose descriptions are unlike the positives'."""

import zlib

import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn.functional import normalize

from groundcore.errors import needing
from groundcore.learning.training_set import TrainingSet
from groundcore.text.stopwords import phrases
from gsem import hyperparameters as hp


def paragraph_vectors(training_set: TrainingSet, seed: int) -> Float[Tensor, "item dimension"]:
    """Embed each item's descriptions by PV-DM. Only the vectors that one worker trains are repeatable."""
    with needing("gensim", "model.negatives=dissimilar"):
        from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    documents = [
        TaggedDocument(phrases(one.text, one.language).words, [item])
        for one, item in zip(training_set.descriptions, training_set.item_of_description.tolist(), strict=True)
    ]
    model = Doc2Vec(
        documents,
        dm=1,
        vector_size=hp.PARAGRAPH_DIMENSIONS,
        min_count=1,
        sample=0,
        epochs=hp.PARAGRAPH_EPOCHS,
        workers=1,
        seed=seed % 2**31,
        hashfxn=lambda text: zlib.crc32(text.encode()),
    )
    vectors = torch.tensor(model.dv.vectors)
    return normalize(vectors - vectors.mean(0))


def dissimilar(vectors: Float[Tensor, "item dimension"], positive: Bool[Tensor, "item word"]) -> Tensor:
    """Mark, for each word, the other items whose mean cosine to its positives is lowest."""
    likeness = (vectors @ (vectors.T @ positive.float())).masked_fill(positive, torch.inf)
    rank = likeness.argsort(dim=0, stable=True).argsort(dim=0)
    return rank < hp.DISSIMILAR_SHARE * (~positive).sum(0)
