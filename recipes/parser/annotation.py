"""Read the inline annotation format of sentences/README.md. As a command, check the files that are named."""

import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from groundcore.parsing.graph import (
    INTENTS,
    LINKS,
    MAX_COUNT,
    RELATION_TAGS,
    ROLES,
    SCALE_TAGS,
    TAGS,
    VIEWERS,
    Entity,
    Span,
    SpanGraph,
)

SPAN_PATTERN = re.compile(r"\[([^\[\]|]+)\|([^\[\]|]+)\]")
LABEL_PATTERN = re.compile(
    r"(?P<prefix>[!>]*)(?:(?P<tag>[a-z_]+(?:=-?\d)?)(?P<degree>[+>]?)(?P<direct>\*?)(?:@(?P<viewer>[a-z]+))? )?"
    r"(?P<owners>\d+(?:,\d+)*)(?: (?P<landmarks>\d+(?:,\d+)*))?(?P<flags>(?: [a-z]\S*)*)"
)


def read_lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text("utf-8").splitlines() if line.strip()]


def parse_annotation(line: str) -> SpanGraph:
    """Convert one annotated line to its graph. Raise ValueError if it is malformed."""
    intent, _, annotated = line.partition(": ")
    if intent not in INTENTS:
        raise ValueError(f"the line must start with one of {INTENTS} and a colon")
    text, spans, position = "", [], 0
    fields: dict[int, dict[str, Any]] = defaultdict(dict)
    for match in SPAN_PATTERN.finditer(annotated):
        text += annotated[position : match.start()]
        if not (label := LABEL_PATTERN.fullmatch(" ".join(match[2].split()))):
            raise ValueError(f"malformed label {match[2]!r}")
        span = _build_span(label, len(text), len(text) + len(match[1]))
        for owner in span.owners:
            for flag in label["flags"].split():
                fields[owner] |= _parse_flag(flag)
            fields.setdefault(owner, {})
        spans.append(span)
        text, position = text + match[1], match.end()
    text += annotated[position:]
    if re.search(r"[\[\]|]", text):
        raise ValueError("unbalanced or nested brackets")
    graph = SpanGraph(text, intent, tuple(spans), {key: Entity(**values) for key, values in fields.items()})
    _validate_graph(graph)
    return graph


def _build_span(label: re.Match[str], start: int, end: int) -> Span:
    owners, landmarks = (tuple(map(int, re.findall(r"\d+", label[key] or ""))) for key in ("owners", "landmarks"))
    span = Span(
        start,
        end,
        label["tag"] or "name",
        owners,
        landmarks,
        degree=label["degree"] or "",
        viewer=label["viewer"] or "none",
        is_negated="!" in label["prefix"],
        is_destination=">" in label["prefix"],
        is_direct=bool(label["direct"]),
    )
    if span.tag not in TAGS or span.viewer not in VIEWERS:
        raise ValueError(f"unknown tag or viewer in {label[0]!r}")
    if span.degree and span.tag not in SCALE_TAGS:
        raise ValueError(f"only a scale takes + or >: {label[0]!r}")
    needs_landmark = span.tag in RELATION_TAGS or span.degree == ">"
    allows_landmark = needs_landmark or (span.tag in ("near", "far") and span.degree == "+")
    if (needs_landmark and not landmarks) or (landmarks and not allows_landmark):
        raise ValueError(f"{label[0]!r} {'must not have' if landmarks else 'needs'} a landmark")
    return span


def _parse_flag(flag: str) -> dict[str, Any]:
    key, _, value = flag.partition("=")
    if flag in ROLES:
        return {"role": flag}
    if flag in ("any", "pl"):
        return {"is_indefinite" if flag == "any" else "is_plural": True}
    if key == "n" and 1 <= int(value) <= MAX_COUNT:
        return {"count": int(value), "is_plural": True} if int(value) > 1 else {}
    if key in LINKS and value:
        return {"link": key, "linked_id": int(value)}
    if key == "means" and value:
        return {"categories": tuple(value.replace("_", " ").split(","))}
    raise ValueError(f"unknown flag {flag!r}")


def _validate_graph(graph: SpanGraph) -> None:
    references = {landmark for span in graph.spans for landmark in span.landmarks}
    references |= {entity.linked_id for entity in graph.entities.values() if entity.linked_id is not None}
    if missing := references - graph.entities.keys():
        raise ValueError(f"entity {min(missing)} is referenced but has no span")
    if any(set(span.owners) & set(span.landmarks) for span in graph.spans):
        raise ValueError("an entity is its own landmark")
    if any(not re.search(r"\w", graph.get_text(span)) for span in graph.spans):
        raise ValueError("a span has no word")


def main() -> None:
    error_count = line_count = 0
    for path in map(Path, sys.argv[1:]):
        for line in read_lines(path):
            line_count += 1
            try:
                parse_annotation(line)
            except ValueError as error:
                error_count += 1
                print(f"{path}: {error}: {line}")
    print(f"{line_count} lines, {error_count} malformed")
    sys.exit(bool(error_count))


if __name__ == "__main__":
    main()
