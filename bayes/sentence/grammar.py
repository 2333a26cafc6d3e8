"""The hidden Markov chain of a sentence. Its shape is fixed here, and all its probabilities are learned.

A clause is a phrase about a referent, a relation and a phrase about a landmark, with the relation in the middle or
first; any of them may be left out. Languages that put the head last have the mirror orders, and are read backwards.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import pad

from bayes.features import COLOR, GEOMETRY, MODALITIES, OTHER, SIZE, SPATIAL
from groundcore.pretrained import CPU

REFERENT, LANDMARK, RELATION, NOTHING = "referent", "landmark", "relation", "nothing"  # what a phrase is about
# How a step carries the objects: both stay; both are new; or the referent, or the landmark, is the next referent.
_MOVE_NAMES = ("stay", "fresh", "same", "led")
MOVES = len(_MOVE_NAMES)
STAY, FRESH, SAME_REFERENT, LANDMARK_LEADS = range(MOVES)
# Ungrounded words have a distribution for each place where they can stand. The last is the padding's.
OPENING, LINKING, INNER, BEFORE_LANDMARK, CLOSING, PADDING = FILLERS = range(6)


class State(NamedTuple):
    phrase: str
    role: str
    modality: int
    filler: int = OPENING


class Grammar(NamedTuple):
    """Each transition is a product of three choices, so that all noun phrases share one word order."""

    states: Sequence[State]
    concentration: Float[Tensor, "choice option"]  # the Dirichlet prior of each choice
    factors: Int[Tensor, "source move state 3"]  # into the flat choices, then "certain", then "impossible"
    places: Mapping[tuple[str, str], tuple[int, int]]  # from the names of a choice and an option to their numbers

    def transitions(
        self, log_choices: Float[Tensor, "chain choice option"]
    ) -> Float[Tensor, "chain source move state"]:
        """The last source is the start of the sentence."""
        flat = pad(pad(log_choices.flatten(1), (0, 1)), (0, 1), value=-torch.inf)
        return flat[:, self.factors].sum(-1).exp()

    def expected(self, counts: Float[Tensor, "chain choice option"]) -> Float[Tensor, "chain choice option"]:
        """Return the log of each choice's posterior mean."""
        total = counts + self.concentration
        return (total / total.sum(-1, keepdim=True)).log()

    def count_choices(self, transitions: Float[Tensor, "chain transition"]) -> Float[Tensor, "chain choice option"]:
        counts = transitions.new_zeros(len(transitions), self.concentration.numel() + 2)
        counts.index_add_(1, self.factors.flatten(), transitions.repeat_interleave(3, dim=1))
        return counts[:, :-2].unflatten(1, self.concentration.shape)


_CLAUSE = {("referent", FRESH): 1.0, ("fronted relation", FRESH): 0.1}
_AFTER_CLAUSE = {("end", STAY): 1.0, ("tail", STAY): 0.1, **{step: 0.3 * weight for step, weight in _CLAUSE.items()}}
_CHAINED = {("relation", SAME_REFERENT): 0.05, ("relation", LANDMARK_LEADS): 0.05}
# Each phrase's role, and what may follow it.
PHRASES: dict[str, tuple[str, Mapping[tuple[str, int], float]]] = {
    "referent": (REFERENT, {**_AFTER_CLAUSE, ("referent", FRESH): 0.05, ("relation", STAY): 1.0}),
    "relation": (RELATION, {("landmark", STAY): 1.0, ("tail", STAY): 0.05, ("end", STAY): 0.02}),
    "landmark": (LANDMARK, _AFTER_CLAUSE | _CHAINED),
    "fronted relation": (RELATION, {("fronted landmark", STAY): 1.0}),
    "fronted landmark": (LANDMARK, {("late referent", STAY): 1.0}),
    "late referent": (REFERENT, _AFTER_CLAUSE),
    "tail": (NOTHING, {("end", STAY): 1.0}),
    "end": (NOTHING, {}),
    "start": (NOTHING, {**_CLAUSE, ("tail", FRESH): 0.01}),
}
LISTING = "after referent", "referent fresh"  # a lone noun phrase is followed by another
_LEAD_INS = {REFERENT: OPENING, LANDMARK: BEFORE_LANDMARK, RELATION: LINKING}


@cache
def clause_grammar(device: torch.device = CPU) -> Grammar:
    """Checkpoints hold counts under the names in `places`. An option that they lack starts from its prior."""
    states = [state for phrase in PHRASES if phrase != "start" for state in _states_of(phrase)]
    priors: dict[str, dict[str, float]] = {}
    steps = []
    for number, source in enumerate([*states, State("start", NOTHING, OTHER)]):
        for move, target, choices in _steps_from(source, states):
            for choice, option, weight in choices:
                priors.setdefault(choice, {})[option] = weight
            steps.append((number, move, states.index(target), choices))

    width = max(map(len, priors.values()))
    rows = [[*options.values(), *[0.0] * (width - len(options))] for options in priors.values()]
    concentration = torch.tensor(rows, device=device)
    places = {
        (choice, option): (row, column)
        for row, choice in enumerate(priors)
        for column, option in enumerate(priors[choice])
    }
    certain = concentration.numel()
    factors = torch.full((len(states) + 1, MOVES, len(states), 3), certain + 1, device=CPU)
    for number, move, target_number, choices in steps:
        own = [row * width + column for row, column in (places[one[:2]] for one in choices)]
        factors[number, move, target_number] = torch.tensor(own + [certain] * (3 - len(own)), device=CPU)
    return Grammar(states, concentration, factors.to(device), places)


def _states_of(phrase: str) -> list[State]:
    role = PHRASES[phrase][0]
    if role == NOTHING:
        return [State(phrase, role, OTHER, PADDING if phrase == "end" else CLOSING)]
    lead_in = State(phrase, role, OTHER, _LEAD_INS[role])
    if role == RELATION:
        return [lead_in, State(phrase, role, SPATIAL)]
    return [
        lead_in,
        *(State(phrase, role, modality) for modality in (COLOR, GEOMETRY, SIZE)),
        State(phrase, role, OTHER, INNER),
    ]


Factor = tuple[str, str, float]  # what is being chosen, the option taken, and its prior weight


def _steps_from(source: State, states: Sequence[State]) -> Iterator[tuple[int, State, list[Factor]]]:
    if source.phrase == "end":
        yield STAY, source, []
        return
    place = f"from {_shared_name(source)}"
    for target in states:
        misplaced = target.role != RELATION and _is_lead_in(target) and not _is_lead_in(source)
        if target.phrase == source.phrase and not misplaced:
            yield STAY, target, [(place, _shared_name(target), 0.3)]
        if _is_lead_in(source) or INNER in (source.filler, target.filler):  # a phrase ends on a grounded word
            continue
        for (phrase, move), weight in PHRASES[source.phrase][1].items():
            if target.phrase == phrase:
                leaving: list[Factor] = [] if source.phrase == "start" else [(place, "leave", 0.3)]
                entering = (f"enter {phrase if target.role == NOTHING else target.role}", _shared_name(target), 0.3)
                yield (
                    move,
                    target,
                    [*leaving, (f"after {source.phrase}", f"{phrase} {_MOVE_NAMES[move]}", weight), entering],
                )


def _is_lead_in(state: State) -> bool:
    return state.role != NOTHING and state.modality == OTHER and state.filler != INNER


def _shared_name(state: State) -> str:
    """Name a state without saying whether its noun phrase is the referent's or the landmark's."""
    if state.role == NOTHING:
        return state.phrase
    if _is_lead_in(state):
        return "link" if state.role == RELATION else "lead-in"
    return "inner" if state.filler == INNER else MODALITIES[state.modality]
