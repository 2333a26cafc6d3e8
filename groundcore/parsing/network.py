"""A frozen multilingual encoder with low-rank adapters, word classifiers, and bilinear scorers of arcs."""

from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from groundcore.parsing.graph import DEGREES, INTENTS, LINKS, MAX_COUNT, ROLES, TAGS, VIEWERS
from groundcore.parsing.tokenization import HINTS, MAX_CHARACTER_OFFSET, PADDING_ID, InputBatch

# The values of each classifier. The names are those of the fields of `Span` and `Entity`.
BOOLEANS = (False, True)
SPAN_LABELS: dict[str, tuple[Any, ...]] = {
    "tag": TAGS,
    "degree": DEGREES,
    "viewer": VIEWERS,
    "is_negated": BOOLEANS,
    "is_destination": BOOLEANS,
    "is_direct": BOOLEANS,
}
ENTITY_LABELS: dict[str, tuple[Any, ...]] = {
    "role": ROLES,
    "is_indefinite": BOOLEANS,
    "is_plural": BOOLEANS,
    "count": tuple(range(MAX_COUNT + 1)),
    "link": LINKS,
}
WORD_LABELS = {"is_start": BOOLEANS, **SPAN_LABELS, **ENTITY_LABELS}
# An arc to the word's own span means a new entity, or no landmark.
ARCS = ("first_owner", "last_owner", "first_landmark", "last_landmark", "linked")

ADAPTER_RANK = 32
ADAPTER_SCALE = 2.0
ARC_SIZE = 64
MAX_ARC_DISTANCE = 16
MASKED_LOGIT = -1e4


class Logits(NamedTuple):
    intent: Float[Tensor, "*text intent"]
    labels: dict[str, Float[Tensor, "*text word _value"]]
    arcs: Float[Tensor, "*text arc word word"]

    def select_text(self, index: int, word_count: int) -> Logits:
        """Return the logits of one text of the batch on the CPU, without padding."""
        return Logits(
            self.intent[index].float().cpu(),
            {name: logits[index, :word_count].float().cpu() for name, logits in self.labels.items()},
            self.arcs[index, :, :word_count, :word_count].float().cpu(),
        )


class AdaptedLinear(nn.Module):
    """A frozen linear layer plus a trainable update of rank ADAPTER_RANK (Hu et al., LoRA)."""

    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Parameter(torch.randn(ADAPTER_RANK, base.in_features) / (3 * base.in_features) ** 0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, ADAPTER_RANK))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.base(inputs) + inputs @ self.down.T @ (ADAPTER_SCALE * self.up.T)

    def merge_weights(self) -> nn.Linear:
        self.base.weight = nn.Parameter(self.base.weight.addmm(self.up, self.down, alpha=ADAPTER_SCALE), False)
        return self.base


class ParserNetwork(nn.Module):
    """`encoder` is a transformers BertModel, which this modifies."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder, size = encoder.requires_grad_(False), encoder.config.hidden_size
        for name, module in list(encoder.encoder.named_modules()):
            if isinstance(module, nn.Linear):
                encoder.encoder.set_submodule(name, AdaptedLinear(module))
            elif isinstance(module, nn.LayerNorm):
                module.requires_grad_(True)
        self.hint_embeddings = nn.Parameter(torch.zeros(len(HINTS), size))
        self.offset_embeddings = nn.Parameter(torch.zeros(2, MAX_CHARACTER_OFFSET + 1, size))
        self.word_layer = nn.Sequential(nn.Linear(size, size), nn.GELU(), nn.Dropout(0.1))
        self.intent_head = nn.Linear(size, len(INTENTS))
        self.label_head = nn.Linear(size, sum(map(len, WORD_LABELS.values())))
        self.arc_head = nn.Linear(size, 2 * len(ARCS) * ARC_SIZE)
        self.distance_head = nn.Linear(size, len(ARCS) * (2 * MAX_ARC_DISTANCE + 1))

    def forward(self, batch: InputBatch) -> Logits:
        hints = (batch.pooling * batch.hints[..., None] > 0).float().mT @ self.hint_embeddings[batch.hints]
        embeddings = self.encoder.embeddings.word_embeddings(batch.piece_ids) + hints
        pieces = self.encoder(inputs_embeds=embeddings, attention_mask=batch.piece_ids != PADDING_ID).last_hidden_state
        offsets = self.offset_embeddings[0, batch.offsets[..., 0]] + self.offset_embeddings[1, batch.offsets[..., 1]]
        words = batch.pooling @ pieces + offsets
        words = words + self.word_layer(words)
        labels = self.label_head(words).split([len(values) for values in WORD_LABELS.values()], dim=-1)
        arcs = self._score_arcs(words).masked_fill(~batch.word_mask[:, None, None], MASKED_LOGIT)
        intent = self.intent_head(pieces[:, 0])
        return Logits(intent, dict(zip(WORD_LABELS, labels, strict=True)), arcs)

    def merge_adapters(self) -> None:
        """Fold each adapter into its layer, so that inference costs no more than the plain encoder."""
        for name, module in list(self.encoder.named_modules()):
            if isinstance(module, AdaptedLinear):
                self.encoder.set_submodule(name, module.merge_weights())

    def get_trained_state(self) -> dict[str, Tensor]:
        return {name: value.detach() for name, value in self.named_parameters() if value.requires_grad}

    def _score_arcs(self, words: Float[Tensor, "text word feature"]) -> Float[Tensor, "text arc word word"]:
        """Add a bilinear score of the two words to the source word's score for their signed distance."""
        sources, targets = self.arc_head(words).unflatten(-1, (2, len(ARCS), ARC_SIZE)).permute(2, 0, 3, 1, 4)
        positions = torch.arange(words.shape[1], device=words.device)
        distances = (positions - positions[:, None]).clamp(-MAX_ARC_DISTANCE, MAX_ARC_DISTANCE) + MAX_ARC_DISTANCE
        by_distance = self.distance_head(words).unflatten(-1, (len(ARCS), -1)).transpose(1, 2)
        return sources @ targets.mT / ARC_SIZE**0.5 + by_distance.gather(
            3, distances.expand(*sources.shape[:2], -1, -1)
        )
