"""From text to the network's input: words, the subword pieces that cover them, and hints about a lab's own words."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import regex
import torch
from jaxtyping import Bool, Float, Int
from sentencepiece import SentencePieceProcessor
from torch import Tensor

from groundcore.text.tokens import WORD_PART, unify_apostrophes

HINTS = ("none", "description", "relation", "grammar")  # how a trained grounder has heard a word used
MAX_PIECES = 254
MAX_CHARACTER_OFFSET = 3
# XLM-R numbers its special tokens first, and the other SentencePiece ids from one higher.
START_ID, PADDING_ID, END_ID, UNKNOWN_ID = range(4)

_WORD_PATTERN = regex.compile(WORD_PART, regex.V1)


class EncodedText(NamedTuple):
    text: str
    words: list[tuple[int, int]]  # character ranges
    piece_ids: list[int]
    piece_ranges: list[tuple[int, int]]
    hints: list[int]  # an index into HINTS for each word
    is_truncated: bool


class InputBatch(NamedTuple):
    piece_ids: Int[Tensor, "text piece"]
    pooling: Float[Tensor, "text word piece"]  # averages the pieces that overlap each word
    hints: Int[Tensor, "text word"]
    offsets: Int[
        Tensor, "text word 2"
    ]  # characters from each end of the word to that of its pieces, for unspaced scripts
    word_mask: Bool[Tensor, "text word"]


def fold_text(text: str) -> str:
    """Return `text` in lower case with plain apostrophes. Its length is unchanged, so offsets stay valid."""
    return "".join(character.lower()[0] for character in unify_apostrophes(text)).encode(errors="replace").decode()


def split_words(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _WORD_PATTERN.finditer(text)]


def encode_text(tokenizer: SentencePieceProcessor, text: str, hints: Mapping[str, str] | None = None) -> EncodedText:
    """`hints` maps lower-case words to members of HINTS. Text after MAX_PIECES pieces is dropped, and flagged."""
    folded = fold_text(text)
    encoding = tokenizer.encode_as_offset_mapping(folded)
    ids = [piece_id + 1 if piece_id else UNKNOWN_ID for piece_id in encoding["ids"][:MAX_PIECES]]
    ranges = encoding["offsets"][:MAX_PIECES]
    is_truncated = len(encoding["ids"]) > MAX_PIECES
    words = split_words(folded[: ranges[-1][1]] if is_truncated else folded)
    word_hints = [HINTS.index((hints or {}).get(folded[start:end], "none")) for start, end in words]
    return EncodedText(text, words, [START_ID, *ids, END_ID], [(0, 0), *ranges, (0, 0)], word_hints, is_truncated)


def collate_texts(texts: Sequence[EncodedText]) -> InputBatch:
    piece_ids = pad_rows([text.piece_ids for text in texts], PADDING_ID)
    pieces = pad_rows([text.piece_ranges for text in texts], (0, 0))[:, None]
    words = pad_rows([text.words for text in texts], (0, 0))[:, :, None]
    overlap = (pieces[..., 0] < words[..., 1]) & (pieces[..., 1] > words[..., 0])
    margins = torch.stack([words[..., 0] - pieces[..., 0], pieces[..., 1] - words[..., 1]], dim=-1)
    return InputBatch(
        piece_ids,
        overlap / overlap.sum(2, keepdim=True).clamp(min=1),
        pad_rows([text.hints for text in texts], 0),
        (margins * overlap[..., None]).amax(2).clamp(0, MAX_CHARACTER_OFFSET),
        words[:, :, 0, 1] > 0,
    )


def pad_rows[T](rows: Sequence[Sequence[T]], padding: T) -> Tensor:
    length = max(1, *map(len, rows))
    return torch.tensor([[*row, *[padding] * (length - len(row))] for row in rows])
