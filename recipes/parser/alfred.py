"""Self-training on ALFRED's commands (Shridhar et al., MIT licence), whose only labels are two object classes."""

import json
from pathlib import Path
from typing import NamedTuple

from groundcore.parsing.graph import SpanGraph
from groundcore.parsing.tokenization import fold_text, split_words

MIN_MATCH_LENGTH = 3


class Command(NamedTuple):
    text: str
    target: str
    destination: str


def read_commands(path: Path) -> list[Command]:
    """Read the distinct commands of a JSON Lines file with the keys `text`, `target` and, optionally, `destination`."""
    rows = map(json.loads, path.read_text("utf-8").splitlines())
    commands = (Command(row["text"].strip(), row["target"].lower(), row.get("destination", "").lower()) for row in rows)
    return list({command.text.lower(): command for command in commands if split_words(command.text)}.values())


def is_consistent(graph: SpanGraph, command: Command) -> bool:
    """Return whether a predicted `graph` moves an object of the target class to one of the destination class."""
    roles = ("place",) if command.destination else ("pick", "give")
    targets = {
        key for key, entity in graph.entities.items() if entity.role in roles and _has_class(graph, key, command.target)
    }
    landmarks = [
        key for span in graph.spans if span.is_destination and targets & {*span.owners} for key in span.landmarks
    ]
    has_destination = any(_has_class(graph, key, command.destination) for key in landmarks)
    return graph.intent == "command" and bool(targets) and (has_destination or not command.destination)


def _has_class(graph: SpanGraph, entity_id: int, class_name: str) -> bool:
    """A class name has no spaces ("coffeetable"), so it is enough that it contains one of the entity's words."""
    text = fold_text(" ".join(map(graph.get_text, graph.get_spans(entity_id, "name"))))
    return any(end - start >= MIN_MATCH_LENGTH and text[start:end] in class_name for start, end in split_words(text))
