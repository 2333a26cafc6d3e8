"""From the content of an earlier format's checkpoint to the next format's."""

from collections.abc import Iterator
from typing import Any

import torch

from groundcore.interfaces import AMPLE_EVIDENCE
from groundcore.prior.describing import words_of
from groundcore.prior.likeness import Appearance
from groundcore.prior.taught import APPEARANCE, Example, NamedThing, Taught
from groundcore.reference.expression import Word
from groundcore.reference.names import Name

Saved = dict[str, Any]

# The rows and columns of the grammar's counts, up to format 3.
CHOICES = {
    "from lead-in": ("lead-in", "color", "geometry", "size", "inner"),
    "from color": ("leave", "color", "geometry", "size", "inner"),
    "after referent": ("referent fresh", "relation stay", "fronted relation fresh", "tail stay", "end stay"),
    "enter referent": ("lead-in", "color", "geometry", "size"),
    "enter relation": ("link", "spatial"),
    "enter tail": ("tail",),
    "enter end": ("end",),
    "from geometry": ("leave", "color", "geometry", "size", "inner"),
    "from size": ("leave", "color", "geometry", "size", "inner"),
    "from inner": ("color", "geometry", "size", "inner"),
    "from link": ("link", "spatial"),
    "from spatial": ("link", "spatial", "leave"),
    "after relation": ("landmark stay", "tail stay", "end stay"),
    "enter landmark": ("lead-in", "color", "geometry", "size"),
    "after landmark": (
        "referent fresh",
        "relation same",
        "relation led",
        "fronted relation fresh",
        "tail stay",
        "end stay",
    ),
    "after fronted relation": ("fronted landmark stay",),
    "after fronted landmark": ("late referent stay",),
    "after late referent": ("referent fresh", "fronted relation fresh", "tail stay", "end stay"),
    "from tail": ("tail", "leave"),
    "after tail": ("end stay",),
    "after start": ("referent fresh", "fronted relation fresh", "tail fresh"),
}


def migrated(saved: Saved) -> Saved:
    for step in (_from_format_1, _from_format_2, _from_format_3)[saved["version"] - 1 :]:
        saved = step(saved)
    return saved


def _from_format_1(saved: Saved) -> Saved:
    """It has no prior, and so no need of the evidence that a word's head is weighed against a prior by."""
    for family, state in _models(saved):
        if family != "bayes":
            state["evidence"] = torch.full_like(state["heads"]["bias"], AMPLE_EVIDENCE)
    return {**saved, "prior": None, "taught": []}


def _from_format_2(saved: Saved) -> Saved:
    """Only GSEM and its baselines kept training objects. Their kinds were not kept, so each stands for its own."""
    for family, state in _models(saved):
        state["gallery"] = None
        if family != "bayes":
            memory = state["memory"]
            exemplars = memory["landmarks"][: memory["trained"]]
            state["reject_unfamiliar"] = memory["reject_unfamiliar"]
            state["gallery"] = {
                "standardiser": state["standardiser"],
                "exemplars": exemplars,
                "embeddings": None,
                "reach": memory["reach"],
                "is_broad": memory["reject_unfamiliar"],
                "whitening": memory["whitening"],
                "centres": exemplars[:, memory["colours"] :],
            }
    trials = [{**trial, "taught": Taught().state()} for trial in saved["trials"]]
    recipe = {**saved["recipe"], "segmenter": None}
    return {**saved, "recipe": recipe, "trials": trials, "taught": _taught(saved["taught"]).state()}


def _from_format_3(saved: Saved) -> Saved:
    """The counts of the grammar's choices were kept by position."""
    for family, state in _models(saved):
        if family == "bayes":
            counts = state["reader"]["choices"]
            rows = [] if counts is None else zip(CHOICES, counts.tolist(), strict=True)
            state["reader"]["choices"] = {
                (choice, option): row[column] for choice, row in rows for column, option in enumerate(CHOICES[choice])
            }
    return saved


def _taught(saved: list[Saved]) -> Taught:
    """The name of a thing was an example of its owner's word, kept under that word and the noun."""
    examples, things = [], dict[Name, NamedThing]()
    for one in saved:
        appearance, language = APPEARANCE.from_state({**one["appearance"], "forms": None}), one["language"]
        word, noun = (
            words_of(one["word"], language)[0],
            words_of(one["name"].partition(" ")[2] or "thing", language)[-1],
        )
        if not word.owner:
            examples.append(
                Example(Word(one["word"], word.english), language, one["true"], not one["one_thing"], appearance)
            )
            continue
        name = Name((word.said,), noun, f"{word.said} {noun.said}", language, owned=True)
        _, *known = things.get(name) or (name, appearance.rows([]), appearance.rows([]))
        known[not one["true"]] = Appearance.joined([known[not one["true"]], appearance])
        things[name] = NamedThing(name, *known)
    return Taught(examples, list(things.values()))


def _models(saved: Saved) -> Iterator[tuple[str, Saved]]:
    for packed in filter(None, [saved["model"], *(trial["model"] for trial in saved["trials"])]):
        yield packed["family"], packed["state"]
