"""The pretrained files that the parser is built on, and the path of its own weights."""

from pathlib import Path
from typing import Any

from sentencepiece import SentencePieceProcessor

from groundcore import hub
from groundcore.pretrained import Pretrained

ENCODER = Pretrained(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
TOKENIZER_FILE = "sentencepiece.bpe.model"
WEIGHTS_PATH = Path(__file__).with_name("parser.safetensors")


def download_encoder() -> None:
    ENCODER.folder(hub.CONFIG, hub.WEIGHTS, [[TOKENIZER_FILE]])


def load_encoder() -> Any:
    return ENCODER.load()


def load_tokenizer() -> SentencePieceProcessor:
    return ENCODER.load_sentencepiece(TOKENIZER_FILE)
