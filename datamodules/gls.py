"""The crowd workers' descriptions that UMBC's IRAL lab publishes with its grounded language system."""

from pathlib import Path

from datamodules.downloads import Download
from groundcore.corpus.examples import Description, Problem
from groundcore.corpus.sheets import read_text
from groundcore.errors import blaming
from groundcore.text.tokens import check_length

REPOSITORY = "https://raw.githubusercontent.com/iral-lab/GLS/95cde8ca3ec1fd6f7a278e9a0c946950d3163511"


def conf_download(name: str, sha256: str) -> Download:
    return Download(f"{REPOSITORY}/conf_files/{name}", f"conf_files/{name}", sha256)


def read_conf(path: Path, language: str) -> tuple[list[Description], list[Problem]]:
    """Read lines of `class/object,text`."""
    descriptions, problems = [], []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        item, _, text = (part.strip() for part in line.partition(","))
        with blaming(f"{path}, line {number}"):
            check_length(text)
        if item and text:
            descriptions.append(Description(item, text, language, number))
        elif line.strip():
            problems.append(Problem(str(path), f"line {number} is not class/object,text"))
    return descriptions, problems
