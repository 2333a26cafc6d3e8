"""Learn what words mean from RGB-D pictures and the sentences that people say about them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from groundcore.errors import WordgroundError

if TYPE_CHECKING:
    from groundcore.parsing.query import Query
    from groundcore.vision.camera import Camera
    from groundcore.vision.view import View
    from wordground.answers import Grounding, Match, Naming, Suggestion
    from wordground.model import Model, load
    from wordground.watching import Watcher

__all__ = [
    "Camera",
    "Grounding",
    "Match",
    "Model",
    "Naming",
    "Query",
    "Suggestion",
    "View",
    "Watcher",
    "WordgroundError",
    "load",
]

# Imported on first use, so that `wordground --help` does not wait for torch.
_HOMES = {
    "Query": "groundcore.parsing.query",
    "Camera": "groundcore.vision.camera",
    "View": "groundcore.vision.view",
    "Grounding": "wordground.answers",
    "Match": "wordground.answers",
    "Naming": "wordground.answers",
    "Suggestion": "wordground.answers",
    "Model": "wordground.model",
    "Watcher": "wordground.watching",
    "load": "wordground.model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wordground' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
