"""Sample annotated English requests from the templates in templates.toml, which cover the whole logical form."""

import random
import re
import tomllib
from itertools import count
from pathlib import Path

_REFERENCE = re.compile(r"\{(\w+)((?: [^{} ]+)*)\}")
_CHOICE = re.compile(r"\(([^()]*)\)")
_VARIABLE = re.compile(r"\$([a-z])")
PARAMETERS = "xyz"
MAX_DEPTH = 7


class SentenceGenerator:
    """Expands `{rule $a flag}` with its arguments bound to `$x`, `$y` and `$z`. Any other `$name` is a new entity."""

    def __init__(self, rng: random.Random) -> None:
        rules = tomllib.loads(Path(__file__).with_name("templates.toml").read_text("utf-8"))
        self.rules = {name: templates.strip().splitlines() for name, templates in rules.items()}
        self.rng, self.entity_ids = rng, count(1)

    def generate_line(self) -> str:
        self.entity_ids = count(1)
        line = " ".join(self._expand_rule("line", [], 0).split())
        return re.sub(r" ([,.?\]|])", r"\1", line).replace("[ ", "[")

    def _expand_rule(self, name: str, arguments: list[str], depth: int) -> str:
        """Beyond MAX_DEPTH, take the rule's first template, which must not recurse."""
        template = self.rng.choice(self.rules[name]) if depth < MAX_DEPTH else self.rules[name][0]
        while _CHOICE.search(template):
            template = _CHOICE.sub(lambda match: self.rng.choice(match[1].split("/")), template)
        bindings = dict.fromkeys(PARAMETERS, "") | dict(zip(PARAMETERS, arguments, strict=False))
        bindings |= {key: str(next(self.entity_ids)) for key in sorted({*_VARIABLE.findall(template)} - {*PARAMETERS})}
        template = re.sub(r" +\}", "}", _VARIABLE.sub(lambda match: bindings[match[1]], template))
        return _REFERENCE.sub(lambda match: self._expand_rule(match[1], match[2].split(), depth + 1), template)
