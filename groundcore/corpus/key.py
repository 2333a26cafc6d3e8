"""key.jsonl: what each sentence truly means. It is read for scoring, and never for training."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from groundcore.corpus.sheets import read_text
from groundcore.errors import WordgroundError


class KeyedWord(NamedTuple):
    start: int
    end: int
    modality: str
    objects: tuple[int, ...]


class KeyedSentence(NamedTuple):
    item: str
    text: str
    target: int
    resolvable: bool
    words: tuple[KeyedWord, ...]


def read_key(path: Path) -> list[KeyedSentence]:
    sentences = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            sentences += [_sentence(json.loads(line))] if line.strip() else []
        except (ValueError, KeyError, TypeError) as error:
            raise WordgroundError(
                f"{path}, line {number}: each line must be JSON with item, text, target, resolvable and words "
                f"({error!r})."
            ) from error
    return sentences


def _sentence(row: dict[str, Any]) -> KeyedSentence:
    # A target of "3" would equal no object's id, and every answer would be marked wrong.
    for name, kind in [("item", str), ("text", str), ("target", int), ("resolvable", bool)]:
        if not isinstance(row[name], kind):
            raise TypeError(f"{name} must be of type {kind.__name__}")
    words = (KeyedWord(w["start"], w["end"], w["modality"], tuple(w["objects"])) for w in row["words"])
    return KeyedSentence(row["item"], row["text"], row["target"], row["resolvable"], tuple(words))
