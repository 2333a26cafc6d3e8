"""The command that prints a request's query, and the reading of `--query`."""

import json
from argparse import Namespace
from pathlib import Path

from pydantic import ValidationError

from groundcore.corpus.sheets import read_text
from groundcore.errors import WordgroundError
from groundcore.parsing.query import Query
from wordground.cli.output import print_json, say
from wordground.model import load

EXAMPLE = '{"steps": [{"action": "pick", "target": {"description": "red cup"}}]}'


def parse(options: Namespace) -> None:
    """With `--json`, print every field on one line. Otherwise indent, and omit the fields that have their defaults."""
    query = load(options.checkpoint).parse_request(options.text, options.language)
    if options.json:
        print_json(query.model_dump(mode="json"))
        return
    fields = {"intent": query.intent, "steps": ()} | query.model_dump(mode="json", exclude_defaults=True)
    say(json.dumps(fields, indent=2, ensure_ascii=False))


def read_query(argument: str) -> Query:
    """Validate `argument` as JSON if it starts with a brace, and otherwise the file that it names."""
    try:
        return Query.model_validate_json(argument if argument.lstrip().startswith("{") else read_text(Path(argument)))
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".lstrip(": ")
        raise WordgroundError(f"--query: {cause}. Write it like {EXAMPLE}") from error
