"""Which kinds of object would serve a need: a linear model on the pretrained encoder's own sentence embeddings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import batched
from typing import Any

import torch
from jaxtyping import Float
from sentencepiece import SentencePieceProcessor
from torch import Tensor
from torch.nn.functional import normalize

from groundcore.parsing.encoder import load_encoder
from groundcore.parsing.graph import SpanGraph
from groundcore.parsing.tokenization import PADDING_ID, collate_texts, encode_text

WEIGHTS_KEY = "category_weights"
BATCH_SIZE = 64
MAX_CATEGORIES = 4
MIN_RELATIVE_SCORE = 0.6  # of a category, against the best


class NeedEncoder:
    """Loads a second view of the encoder on first use, because the parser's own has its adapters merged in."""

    def __init__(self, tokenizer: SentencePieceProcessor) -> None:
        self.tokenizer = tokenizer

    @torch.no_grad()
    def embed_texts(self, texts: Sequence[str]) -> Float[Tensor, "text feature"]:
        embeddings = []
        for batch in batched(texts, BATCH_SIZE, strict=False):
            piece_ids = collate_texts([encode_text(self.tokenizer, text) for text in batch]).piece_ids
            mask = piece_ids != PADDING_ID
            embeddings.append(
                (self._encoder(piece_ids, attention_mask=mask).last_hidden_state * mask[..., None]).sum(1)
            )
        return normalize(torch.cat(embeddings))

    def embed_needs(self, needs: Sequence[tuple[SpanGraph, int]]) -> Float[Tensor, "need feature"]:
        """Embed each (graph, entity id) by its `use` spans and by its whole text."""
        uses = [" ".join(map(graph.get_text, graph.get_spans(entity_id, "use"))) for graph, entity_id in needs]
        return normalize(self.embed_texts(uses) + self.embed_texts([graph.text for graph, _ in needs]))

    @cached_property
    def _encoder(self) -> Any:
        return load_encoder().eval()


def add_categories(
    graph: SpanGraph, encoder: NeedEncoder, weights: Float[Tensor, "category feature"], names: Sequence[str]
) -> SpanGraph:
    """Return `graph` with categories on each entity that has a use and no noun."""
    entities = dict(graph.entities)
    for entity_id, entity in graph.entities.items():
        if graph.get_spans(entity_id, "use") and (
            graph.get_spans(entity_id, "thing") or not graph.get_spans(entity_id, "name")
        ):
            scores, indices = (weights @ encoder.embed_needs([(graph, entity_id)])[0]).topk(MAX_CATEGORIES)
            kept = indices[scores >= MIN_RELATIVE_SCORE * scores[0]]
            entities[entity_id] = replace(entity, categories=tuple(names[index] for index in kept))
    return replace(graph, entities=entities)
