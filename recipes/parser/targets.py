"""From labelled span graphs to the tensors that the network is trained against, and the loss on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.nn.functional import cross_entropy

from groundcore.parsing.graph import INTENTS, RELATION_TAGS, SCALE_TAGS, Span, SpanGraph
from groundcore.parsing.network import ARCS, ENTITY_LABELS, MASKED_LOGIT, SPAN_LABELS, WORD_LABELS, Logits
from groundcore.parsing.tokenization import EncodedText

IGNORED = -100
LABEL_SMOOTHING = 0.01


class Targets(NamedTuple):
    intent: Int[Tensor, " text"]
    labels: Int[Tensor, "text word label"]
    arcs: Bool[Tensor, "text arc word word"]  # an arc may end at any word that is marked


def build_targets(graphs: Sequence[SpanGraph], texts: Sequence[EncodedText]) -> Targets:
    shape = (len(texts), max(1, *(len(text.words) for text in texts)))
    labels = np.full((*shape, len(WORD_LABELS)), IGNORED)
    arcs = np.zeros((shape[0], len(ARCS), shape[1], shape[1]), bool)
    for index, (graph, text) in enumerate(zip(graphs, texts, strict=True)):
        span_words = {
            span: [
                position for position, (start, end) in enumerate(text.words) if start < span.end and end > span.start
            ]
            for span in graph.spans
        }
        labels[index, : len(text.words), list(WORD_LABELS).index("tag")] = 0
        for span, words in span_words.items():
            values = {name: getattr(span, name) for name in SPAN_LABELS} | {"is_start": False}
            entity = graph.entities[span.owners[0]]
            if span in graph.get_heads(span.owners[0]):
                values |= {name: getattr(entity, name) for name in ENTITY_LABELS}
            labels[index, words] = [
                options.index(values[name]) if name in values else IGNORED for name, options in WORD_LABELS.items()
            ]
            labels[index, words[:1], list(WORD_LABELS).index("is_start")] = 1
            for arc, ends in _list_arc_ends(graph, span).items():
                end_words = [word for end in ends for word in span_words[end]]
                arcs[index, ARCS.index(arc)][np.ix_(words, end_words)] = True
    intents = torch.tensor([INTENTS.index(graph.intent) for graph in graphs])
    return Targets(intents, *map(torch.from_numpy, (labels, arcs)))


def _list_arc_ends(graph: SpanGraph, span: Span) -> dict[str, list[Span]]:
    ends = {}
    for name, position in (("first", 0), ("last", -1)):
        heads = graph.get_heads(span.owners[position])
        ends[f"{name}_owner"] = (heads[: heads.index(span)] or [span]) if span in heads else heads
        if span.tag in (*SCALE_TAGS, *RELATION_TAGS):
            ends[f"{name}_landmark"] = graph.get_heads(span.landmarks[position]) if span.landmarks else [span]
    linked_id = graph.entities[span.owners[0]].linked_id
    if linked_id is not None and span in graph.get_heads(span.owners[0]):
        ends["linked"] = graph.get_heads(linked_id)
    return ends


def compute_loss(logits: Logits, targets: Targets) -> Float[Tensor, ""]:
    """Return the negative log likelihood of all labels and arcs, summed over words and averaged over texts."""
    loss = 2 * cross_entropy(logits.intent.float(), targets.intent, reduction="sum", label_smoothing=LABEL_SMOOTHING)
    for values, expected in zip(logits.labels.values(), targets.labels.unbind(-1), strict=True):
        loss = loss + cross_entropy(values.float().flatten(0, 1), expected.flatten(), reduction="sum")
    arcs = logits.arcs.float().log_softmax(-1).masked_fill(~targets.arcs, MASKED_LOGIT).logsumexp(-1)
    loss = loss - (arcs * targets.arcs.any(-1)).sum() / 2
    return loss / len(targets.intent)
