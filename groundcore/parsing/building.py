"""From a span graph to a `Query`: each step's tree is the graph as seen from its target."""

from typing import Any

from groundcore.parsing.graph import GROUP_TAGS, ORDINAL_TAGS, RELATION_TAGS, SCALE_TAGS, Span, SpanGraph
from groundcore.parsing.query import (
    Attribute,
    Comparison,
    Destination,
    Mention,
    Property,
    Query,
    Ranking,
    Relation,
    Step,
)
from groundcore.parsing.tokenization import split_words

ACTIONS = {"pick": "pick", "give": "give", "place": "place", "show": "show", "act": "other", "goto": "other"}
VIEWPOINTS: dict[str, Any] = {"none": None, "me": "speaker", "you": "listener", "camera": "camera"}
ATTRIBUTE_KINDS = {"name": "name", "has": "part", "use": "use", "text": "text", "owner": "owner"}
DIRECTION_RELATIONS = {"left": "left_of", "right": "right_of", "front": "in_front_of", "back": "behind"}
MAX_LINKING_WORDS = 3  # between two spans of one description, as in "can with a red lid"
MAX_DEPTH = 5

Path = tuple[int, ...]  # the entities from a step's target down to the current one


def build_query(graph: SpanGraph) -> Query:
    return _QueryBuilder(graph).build_query()


class _QueryBuilder:
    def __init__(self, graph: SpanGraph) -> None:
        self.graph, self.visited_ids = graph, set[int]()
        entities = sorted(graph.entities.items(), key=lambda item: graph.get_heads(item[0])[0].start)
        self.entities = dict(entities)
        self.target_ids = [
            key
            for key, entity in entities
            if entity.role in ACTIONS
            and not (entity.link == "or" and self.entities[entity.linked_id or 0].link != "or")
        ]
        self.avoided_ids = [key for key, entity in entities if entity.role == "avoid"]

    def build_query(self) -> Query:
        is_request = self.graph.intent in ("command", "question", "statement")
        steps = [self._build_step(key) for key in self.target_ids] if is_request else []
        others = [self._build_mention((key,)) for key in self.entities if key not in self.visited_ids]
        return Query.model_validate({"intent": self.graph.intent, "steps": steps, "other_mentions": others})

    def _build_step(self, entity_id: int) -> Step:
        role, target = self.entities[entity_id].role, self._build_mention((entity_id,))
        avoided = [
            self._build_mention((entity_id, key)) for key in self.avoided_ids if not self._contains(key, entity_id)
        ]
        verbs = self.graph.get_spans(entity_id, "verb")
        return Step.model_validate(
            {
                "action": ACTIONS[role],
                "verb": self.graph.get_text(verbs[0]) if verbs and ACTIONS[role] == "other" else None,
                "target": target.model_copy(update={"exclusions": (*target.exclusions, *avoided)}),
                "destination": self._build_destination(entity_id),
                "is_navigation": role == "goto",
            }
        )

    def _contains(self, group_id: int, entity_id: int) -> bool:
        return self.entities[entity_id].link == "of" and self.entities[entity_id].linked_id == group_id

    def _build_destination(self, entity_id: int) -> Destination | None:
        """The first destination phrase names the relation. The landmarks of later ones follow its own."""
        spans = [span for span in self.graph.get_spans(entity_id, *RELATION_TAGS, *SCALE_TAGS) if span.is_destination]
        if not spans:
            return None
        first = next((span for span in spans if span.landmarks), spans[0])
        landmark_ids = dict.fromkeys(key for span in spans for key in span.landmarks)
        relation = first.tag if first.tag in RELATION_TAGS else DIRECTION_RELATIONS.get(first.tag, "to")
        if not landmark_ids and (orphans := self._list_orphans(entity_id)):  # "on the right side of the table"
            relation, landmark_ids = "to", dict.fromkeys(orphans[:1])
        landmarks = [self._build_mention((entity_id, key)) for key in landmark_ids]
        return Destination.model_validate(
            {**self._get_relation_fields(first), "relation": relation, "landmarks": landmarks}
        )

    def _list_orphans(self, entity_id: int) -> list[int]:
        """Return the entities after `entity_id` that have no role, and that no span links to another."""
        linked = {key for span in self.graph.spans if span.landmarks for key in span.landmarks}
        linked |= {key for span in self.graph.spans if entity_id in span.landmarks for key in span.owners}
        later = list(self.entities)[list(self.entities).index(entity_id) + 1 :]
        return [key for key in later if self.entities[key].role == "none" and key not in linked]

    def _build_mention(self, path: Path) -> Mention:
        entity_id, entity = path[-1], self.entities[path[-1]]
        self.visited_ids.add(entity_id)
        spans = [span for span in self.graph.get_spans(entity_id) if not span.is_destination]
        fields = self._build_constraints([span for span in spans if not span.is_negated], path)
        negated = [span for span in spans if span.is_negated]
        # Each negated span is excluded on its own, but "not my cap" denies one name.
        groups = [negated] if any(span.tag == "owner" for span in negated) else [[span] for span in negated]
        exclusions = (Mention(**self._build_constraints(group, path)) for group in groups)
        fields["exclusions"] = [mention for mention in exclusions if mention != Mention()]
        if entity.link in ("like", "or") and not any(one.kind == "name" for one in fields["attributes"]):
            fields["attributes"] += self._get_inherited_nouns(entity.linked_id)
        if entity.link == "of" and self._can_visit(path, entity.linked_id):
            fields["among"] = self._build_mention((*path, entity.linked_id or 0))
        fields["relations"] += self._build_inverse_relations(path)
        alternatives = [
            key for key, other in self.entities.items() if other.link == "or" and other.linked_id == entity_id
        ]
        return Mention(
            **fields,
            categories=entity.categories,
            quantifier="any" if entity.is_indefinite else "all" if entity.is_plural and not entity.count else "the",
            count=entity.count or None,
            is_plural=entity.is_plural or entity.count > 1,
            group=next((span.tag for span in spans if span.tag in GROUP_TAGS), None),  # type: ignore[misc]
            alternatives=tuple(self._build_mention((*path, key)) for key in alternatives if self._can_visit(path, key)),
        )

    def _build_constraints(self, spans: list[Span], path: Path) -> dict[str, Any]:
        described = [span for span in spans if span.tag in ATTRIBUTE_KINDS]
        has_noun = not any(span.tag == "thing" for span in spans) and self.entities[path[-1]].link not in ("like", "or")
        last_placeholder = max((span.start for span in spans if span.tag == "thing"), default=0)
        fields: dict[str, Any] = {
            key: [] for key in ("attributes", "properties", "relations", "comparisons", "rankings")
        }
        for span in described:
            is_modifier = span.tag == "name" and not has_noun and self._adjoins(span, last_placeholder)
            kind = "modifier" if is_modifier else ATTRIBUTE_KINDS[span.tag]
            fields["attributes"].append(Attribute(kind=kind, text=self.graph.get_text(span)))  # type: ignore[arg-type]
        for span in spans:
            landmarks = [self._build_mention((*path, key)) for key in span.landmarks if self._can_visit(path, key)]
            scale: dict[str, Any] = {"scale": span.tag, "viewpoint": VIEWPOINTS[span.viewer]}
            if span.tag in RELATION_TAGS and landmarks:
                fields["relations"].append(Relation(**self._get_relation_fields(span), landmarks=tuple(landmarks)))
            elif span.tag in SCALE_TAGS and span.degree == ">" and landmarks:
                fields["comparisons"].append(Comparison(**scale, standard=landmarks[0]))
            elif span.tag in SCALE_TAGS and span.degree and len(landmarks) == len(span.landmarks):
                fields["rankings"].append(Ranking(**scale, landmark=next(iter(landmarks), None)))
            elif span.tag in SCALE_TAGS and not span.landmarks:
                fields["properties"].append(Property(**scale, text=self.graph.get_text(span)))
        for key in ("properties", "rankings"):
            fields[key] = list(dict.fromkeys(fields[key]))
        _apply_ordinal(fields, spans)
        conditions = [self.graph.get_text(span) for span in spans if span.tag == "cond"]
        return fields | {"description": self._join_description(described), "conditions": conditions}

    def _adjoins(self, span: Span, placeholder_start: int) -> bool:
        """Return whether `span` modifies the placeholder noun ("the red one"), or there is none."""
        gap = self.graph.text[min(span.end, placeholder_start) : max(span.start, placeholder_start)]
        return not placeholder_start or len(split_words(gap)) <= MAX_LINKING_WORDS

    def _build_inverse_relations(self, path: Path) -> list[Relation]:
        """Return what other entities, which are neither requested nor placed, say of this one as their landmark."""
        return [
            Relation(
                **self._get_relation_fields(span), landmarks=(self._build_mention((*path, owner)),), is_inverse=True
            )
            for span in self.graph.spans
            if span.landmarks == path[-1:] and span.tag in RELATION_TAGS and span.tag not in ("between", "amid")
            if not span.is_destination and not span.is_negated
            for owner in span.owners
            if self._can_visit(path, owner) and self.entities[owner].role == "none"
        ]

    def _get_inherited_nouns(self, entity_id: int | None) -> list[Attribute]:
        """Return the other entity's name. Its modifiers are told from its noun when the query is interpreted."""
        names = self.graph.get_spans(entity_id or 0, "name")
        return [Attribute(kind="antecedent", text=self.graph.get_text(span)) for span in names if not span.is_negated]

    def _get_relation_fields(self, span: Span) -> dict[str, Any]:
        text, viewpoint = self.graph.get_text(span), VIEWPOINTS[span.viewer]
        return {"relation": span.tag, "viewpoint": viewpoint, "is_direct": span.is_direct, "text": text}

    def _join_description(self, spans: list[Span]) -> str:
        """Copy the spans, with the few words that link a part, use or text to the span before it."""
        text, description = self.graph.text, ""
        for previous, span in zip([None, *spans], spans, strict=False):
            start = span.start
            if previous and span.tag != "name":
                between = [other for other in self.graph.spans if previous.end <= other.start < span.start]
                is_linked = len(split_words(text[previous.end : span.start])) <= MAX_LINKING_WORDS
                start = previous.end if is_linked and not between else start
            description += ("" if previous and start == previous.end else " ") + text[start : span.end]
        return description.strip()

    @staticmethod
    def _can_visit(path: Path, entity_id: int | None) -> bool:
        return entity_id not in path and len(path) < MAX_DEPTH


def _apply_ordinal(fields: dict[str, Any], spans: list[Span]) -> None:
    """Give "the second" to the mention's first ranking, or else its first property, or else count from the left."""
    ordinal = next((int(span.tag.partition("=")[2]) for span in spans if span.tag in ORDINAL_TAGS), None)
    if ordinal is None:
        return
    if not fields["rankings"]:
        axis = fields["properties"].pop(0) if fields["properties"] else Property(scale="left")
        fields["rankings"].append(Ranking(scale=axis.scale, viewpoint=axis.viewpoint))
    fields["rankings"][0] = fields["rankings"][0].model_copy(update={"ordinal": ordinal})
