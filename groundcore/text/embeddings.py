"""Word vectors from FastText or from any transformers encoder, scaled to unit length."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import normalize

from groundcore import hub
from groundcore.pretrained import CPU, Pretrained
from groundcore.text.fasttext_files import ENDINGS, read_vectors
from groundcore.text.tokens import Token

ENGLISH_ENCODER = "sentence-transformers/all-mpnet-base-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_FASTTEXT = "facebook/fasttext-en-vectors"
BATCH = 64
_TOKENISING = threading.Lock()  # a tokenizer changes its own settings when it is called

Use = tuple[str, Token]  # a word in its sentence


class Embedder(NamedTuple):
    """Names its vectors without holding them, so that a checkpoint can keep it."""

    source: Pretrained
    kind: str  # fasttext; word, for an encoder that reads each word alone; or context, for one that reads the sentence
    device: torch.device = CPU  # an encoder's

    @classmethod
    def fasttext(cls, name: str) -> Embedder:
        """`name` is a file of vectors, or a model on the Hugging Face hub that holds model.bin."""
        if not (name.lower().endswith(ENDINGS) or Path(name).expanduser().is_file()):
            return cls(Pretrained(name, Pretrained(name).file("model.bin").parent.name), "fasttext")
        return cls(Pretrained(str(Path(name).expanduser().absolute())), "fasttext")

    def download(self) -> None:
        if self.kind != "fasttext":
            self.source.folder(hub.CONFIG, hub.WEIGHTS, hub.TOKENIZER)
        elif self.source.revision:
            self.source.file("model.bin")

    def __call__(self, uses: Sequence[Use]) -> Float[Tensor, "use dim"]:
        if self.kind == "context":
            return normalize(_in_context(self, uses))
        words = {word: row for row, word in enumerate(dict.fromkeys(token.word for _, token in uses))}
        vectors = _fasttext(self.source, list(words)) if self.kind == "fasttext" else _alone(self, list(words))
        return normalize(vectors)[[words[token.word] for _, token in uses]]


def _alone(embedder: Embedder, words: list[str]) -> Float[Tensor, "word dim"]:
    """Average over all pieces, the special ones too, as sentence encoders are trained to."""
    known = _remembered(embedder.source)
    new = [word for word in words if word not in known]
    for own in batched(new, BATCH, strict=False):
        states, batch = _encode(embedder, own)
        known.update(zip(own, (states * batch["attention_mask"][..., None]).sum(1), strict=True))
    return torch.stack([known[word] for word in words])


@lru_cache(maxsize=2)
def _remembered(source: Pretrained) -> dict[str, Tensor]:
    """Each fold of a run asks for much the same words."""
    return {}


def _in_context(embedder: Embedder, uses: Sequence[Use]) -> Float[Tensor, "use dim"]:
    """Average the pieces that overlap each word."""
    rows: dict[str, list[int]] = {}
    for row, (text, _) in enumerate(uses):
        rows.setdefault(text, []).append(row)
    texts = sorted(rows, key=len)
    vectors: dict[int, Tensor] = {}
    for own in batched(texts, BATCH, strict=False):
        states, batch = _encode(embedder, own)
        for text, state, offsets in zip(own, states, batch["offset_mapping"], strict=True):
            spans = torch.tensor([uses[row][1][1:] for row in rows[text]])
            overlap = (offsets[:, 0] < spans[:, 1:]) & (offsets[:, 1] > spans[:, :1])
            vectors.update(zip(rows[text], overlap.float() @ state, strict=True))
    return torch.stack([vectors[row] for row in range(len(uses))])


@torch.no_grad()
def _encode(embedder: Embedder, texts: Sequence[str]) -> tuple[Tensor, Any]:
    tokenizer, network = _encoder(embedder.source, embedder.device)
    with _TOKENISING:
        batch = tokenizer(list(texts), padding=True, truncation=True, return_offsets_mapping=True, return_tensors="pt")
    inputs = {name: batch[name].to(embedder.device) for name in ("input_ids", "attention_mask")}
    return network(**inputs).last_hidden_state.cpu(), batch


@lru_cache(maxsize=2)
def _encoder(source: Pretrained, device: torch.device) -> tuple[Any, Any]:
    """It reads few words, so a packed copy of its weights would cost more than it saved."""
    return source.load_tokenizer(), source.load().float().eval().to(device)


def _fasttext(source: Pretrained, words: list[str]) -> Float[Tensor, "word dim"]:
    vector_of = read_vectors(source.file("model.bin") if source.revision else Path(source.name))
    return torch.from_numpy(np.stack([vector_of(word) for word in words]))
