"""Small classes in a checkpoint, under keys that are written out, so that renaming a field cannot change the format."""

from collections.abc import Callable, Mapping
from typing import Any


class Record[Value]:
    """Each key holds the attribute of that name. For an attribute of another name, give `key="attribute"`."""

    def __init__(self, build: Callable[..., Value], /, *keys: str, **renamed: str) -> None:
        self.build, self.attributes = build, {key: key for key in keys} | renamed

    def state(self, value: Value) -> dict[str, Any]:
        return {key: getattr(value, name) for key, name in self.attributes.items()}

    def from_state(self, state: Mapping[str, Any], **parts: Any) -> Value:
        """`parts` are the attributes that have been read already."""
        return self.build(**{name: state[key] for key, name in self.attributes.items()} | parts)
