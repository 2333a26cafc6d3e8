"""Which objects a mention means, in each possible world. There its logic is exact: doubt lies only in the draws."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from groundcore.prior.combination import Judge
from groundcore.reference.expression import (
    Among,
    Compared,
    Condition,
    Either,
    Graded,
    Looks,
    Mention,
    Not,
    OneOf,
    Ranked,
    Related,
    Viewer,
)
from groundcore.reference.groups import groups_of
from groundcore.reference.layout import Pairs
from groundcore.reference.relations import PLACES, STATES, VIEWED, Relations
from groundcore.reference.worlds import Sets, Values, Worlds

MISJUDGED = 0.3  # how far people's sense of a place or size strays from ours, in noticeable differences
SHARED_VAGUENESS = 0.7  # where a relation stops being true is much the same for all pairs
MEANT_AS_MOST = 0.85  # "the cup on the left" or "the big cup" means the one that is most so, when the others are not
LEAST_FIT = 1e-4  # so that one false condition leaves the others to rank the objects
FEW = 4
NEIGHBOURS = 24  # of the likeliest landmarks, for "between"


class Denotation(NamedTuple):
    members: Sets
    fits: Values  # the probability that each object is a member, given the rest of that world


class Resolver:
    def __init__(self, judge: Judge, relations: Relations, worlds: Worlds, viewer: Viewer) -> None:
        self.judge, self.relations, self.worlds, self.viewer = judge, relations, worlds, viewer
        self._everything = np.ones(worlds.shape, bool)
        self._denoted: dict[Mention, Denotation] = {}
        self._related = cache(self._relation)

    def denote(self, mention: Mention) -> Denotation:
        if mention not in self._denoted:
            self._denoted[mention] = self._narrowed(mention, self._everything)
        return self._denoted[mention]

    def weakest_relation(self, mention: Mention, row: int) -> float:
        """Return the truth of the least true relation said of an object, in the worlds where it is meant."""
        meant = self.denote(mention).members[:, row]
        relations = [one for one in mention.conditions if isinstance(one, Related) and meant.any()]
        return min((float(self._related(one)[meant, row].mean()) for one in relations), default=1.0)

    def holds(self, condition: Related, opposite: bool) -> Pairs:
        """Return a relation's truth by referent and landmark, in whichever meaning the lab gives it."""
        meanings = self.judge.meanings(condition.relation).items() if condition.relation else ()
        truths = [weight * self.relations.holds(meaning, opposite, condition.closely) for meaning, weight in meanings]
        return self.judge.related(condition, np.sum(truths, axis=0) if truths else None)

    def _narrowed(self, mention: Mention, members: Sets) -> Denotation:
        fits = np.ones(self.worlds.shape)
        spatial = [one for one in mention.conditions if isinstance(one, Related | Graded)]
        ranked = any(isinstance(one, Ranked) for one in mention.conditions)
        for condition in mention.conditions:
            if mention.group and condition in spatial:
                continue
            true, fit = self._judged(condition, mention, members)
            members, fits = members & true, fits * np.maximum(fit, LEAST_FIT)
        if mention.group:
            true = self._group(mention, members, spatial)
            return Denotation(true, fits * np.maximum(true, LEAST_FIT))
        graded = [one for one in spatial if isinstance(one, Graded) and one.scale not in STATES]
        if graded and not ranked and mention.quantifier != "any" and (mention.count or not mention.plural):
            degree = np.sum([self._values(one.scale, one.viewer, members) for one in graded], axis=0)
            clearest = rank(degree, members) < (mention.count or 1)
            true = clearest | (self.worlds.uniform((mention, "most")) > MEANT_AS_MOST * _stands_out(degree, members))
            members, fits = members & true, fits * np.maximum(true, LEAST_FIT)
        return Denotation(members, fits)

    def _judged(self, condition: Condition, mention: Mention, members: Sets) -> tuple[Sets, np.ndarray]:
        """Return where a condition is true, and its probability. `members` are those that fit so far."""
        match condition:
            case Looks():
                atoms = self.judge.atoms(condition)
                truths = [self.worlds.true(about, probabilities, looks=True) for about, probabilities in atoms.items()]
                return np.all([self._everything, *truths], axis=0), np.prod([*atoms.values()], axis=0)
            case OneOf(rows):
                allowed = np.isin(np.arange(members.shape[1]), rows)
                return self._everything & allowed, allowed
            case Among(group):
                return self._landmark(group)
            case Not(excluded):
                true, fit = self._excluded(excluded, members)
                return ~true, 1 - fit
            case Either(options):
                denoted = [self._narrowed(option, members) for option in options]
                return np.any([one.members for one in denoted], 0), np.max([one.fits for one in denoted], 0)
            case Ranked():
                true = self._ranked(condition, mention, members)
                return true, true
            case Compared(scale, viewer, standard):
                values, others = self._values(scale, viewer, members), self._landmark(standard).members
                beaten = rank(values - MISJUDGED * ~others, others)
                true = (beaten == 0) & (others.sum(1, keepdims=True) > others)
                return true, true
            case Graded():
                probabilities = self.judge.graded(condition, self._graded(condition, members))
            case Related():
                probabilities = self._related(condition)
        return self.worlds.true(condition, probabilities, shared=SHARED_VAGUENESS), probabilities

    def _excluded(self, mention: Mention, members: Sets) -> Denotation:
        """In "any cup but the leftmost", that is the leftmost cup. A noun of its own brings its own comparison."""
        has_noun = any(isinstance(one, Looks) for one in mention.conditions)
        return self.denote(mention) if has_noun else self._narrowed(mention, members)

    def _landmark(self, mention: Mention) -> Denotation:
        """ "The two cups", where there are more, are two that stand together."""
        if mention.count and mention.count > 1 and not mention.group:
            whole = self.denote(mention)
            cluster = self.denote(Mention(mention.conditions, "the", mention.count, True, "cluster"))
            exact = whole.members.sum(1, keepdims=True) == mention.count
            return Denotation(*(np.where(exact, one, other) for one, other in zip(whole, cluster, strict=True)))
        return self.denote(mention)

    def _viewed(self, viewer: Viewer, name: str | None, measure: Callable[[bool], np.ndarray]) -> np.ndarray:
        """Take each world's measure from the side of the table that it is seen from."""
        opposite = self.worlds.opposite(viewer, self.viewer) if name in VIEWED else np.zeros((1, 1), bool)
        if opposite.all() or not opposite.any():
            return measure(bool(opposite.all()))
        return np.where(opposite, measure(True), measure(False))

    def _values(self, scale: str, viewer: Viewer, members: Sets, of_group: bool = False) -> Values:
        if scale == "middle":
            values = self._centrality(members, of_group)
        else:
            values = self._viewed(viewer, scale, lambda opposite: self.relations.values(scale, opposite))
        return values + MISJUDGED * self.worlds.noise(scale)

    def _centrality(self, members: Sets, of_group: bool) -> Values:
        """The middle one of a group, or of a few, is the nearest to the rest. Else the middle is the scene's."""
        count = members.sum(1, keepdims=True)
        among_own = -np.sqrt(members @ self.relations.distances() ** 2 / count.clip(min=1)) * 2
        is_own = of_group | (self.worlds.uniform("middle") < np.where(count <= FEW, 0.85, 0.2))
        return np.where((count > 2) & is_own, among_own, self.relations.values("middle", False))

    def _ranked(self, condition: Ranked, mention: Mention, members: Sets) -> Sets:
        if condition.landmark is None:
            of_group = any(isinstance(one, Among) for one in mention.conditions)
            values = self._values(condition.scale, condition.viewer, members, of_group)
            valid = self._everything
        else:
            landmarks = self._landmark(condition.landmark).members
            distances = self.relations.distances()
            nearest = -self._most(landmarks, -distances - 1e6 * np.eye(len(distances)), least=-1e6)
            valid = nearest < 1e5
            values = (nearest if condition.scale == "far" else -nearest) + MISJUDGED * self.worlds.noise("distance")
        ranks = rank(values * np.sign(condition.place), members & valid)
        first, wanted = abs(condition.place) - 1, mention.count or 1
        wanted += mention.plural and not mention.count and first == 0  # "the nearest cups" are two, at a guess
        return valid & (ranks >= first) & (ranks < first + wanted)

    def _graded(self, condition: Graded, members: Sets) -> Values:
        """A place is true of that part of the scene, or of whichever of several like things is most that way."""
        scale = condition.scale
        values = self._viewed(condition.viewer, scale, lambda opposite: self.relations.values(scale, opposite))
        values = np.broadcast_to(values, self.worlds.shape)
        if scale in STATES:
            return expit(2 * values)
        low, high = values.min(1, keepdims=True), values.max(1, keepdims=True)
        spread = np.maximum(high - low, 1)
        in_scene = (values - (low + high) / 2) / spread
        in_scene = expit(9 * in_scene + 0.8 if scale in PLACES else 4 * in_scene + 1.5)
        count = members.sum(1, keepdims=True)
        usual = (values * members).sum(1, keepdims=True) / count.clip(min=1)
        contrast = expit(3 * (values - usual))
        several = count > 1
        if scale in PLACES:
            is_most = several & (rank(values, members) == 0)
            return np.maximum(in_scene, is_most * contrast * 0.7)
        # Among like things that differ, "big" means the bigger ones.
        differ = expit(4 * ((np.abs(values - usual) * members).max(1, keepdims=True) - 0.6))
        return in_scene + differ * several * (contrast - in_scene)

    def _relation(self, condition: Related) -> Values:
        if condition.relation in ("between", "amid"):
            return self._between(*(self.denote(condition.landmarks[end]).members for end in (0, -1)))
        landmarks = [self._landmark(one).members for one in condition.landmarks]

        def truths(opposite: bool) -> Values:
            holds = self.holds(condition, opposite)
            holds = holds.T if condition.inverse else holds
            pairs = zip(condition.landmarks, landmarks, strict=True)
            return np.prod([self._of_landmark(condition, *pair, holds) for pair in pairs], axis=0)

        return self._viewed(condition.viewer, condition.relation, truths)

    def _of_landmark(self, condition: Related, mention: Mention, landmarks: Sets, holds: Pairs) -> Values:
        """To be left of "the cups" is to be left of each, and to be next to them is to be next to one."""
        some = self._most(landmarks, holds)
        if not condition.inverse and (setting := self.judge.score_setting(mention)) is not None:
            for condition_of_setting in mention.conditions:  # what is on the bottom shelf is itself at the bottom
                if isinstance(condition_of_setting, Graded | Ranked) and condition_of_setting.scale in PLACES:
                    position = Graded(condition_of_setting.scale, condition_of_setting.viewer)
                    setting = setting * self._graded(position, ~self._everything)
            # Furniture is seldom a segment. One that is may be another piece, or too little of it may be seen.
            some = np.maximum(some, np.where(landmarks.any(1, keepdims=True), setting**2, setting))
        if not mention.plural or (mention.quantifier == "any" and not mention.count):
            return some
        if condition.relation not in VIEWED:
            return some * ~landmarks
        each = landmarks @ holds.T / landmarks.sum(1, keepdims=True).clip(min=1)
        return np.sqrt(some * each) * ~landmarks

    def _most(self, landmarks: Sets, pairs: Pairs, least: float = 0.0) -> Values:
        """Return each object's greatest value with any of a world's landmarks."""
        most = np.full(self.worlds.shape, least, np.float32)
        for landmark in np.flatnonzero(landmarks.any(0)):
            present = landmarks[:, landmark]
            most[present] = np.maximum(most[present], pairs[:, landmark])
        return most

    def _between(self, first: Sets, second: Sets) -> Values:
        truths = np.zeros(self.worlds.shape, np.float32)
        likeliest = (np.flatnonzero(own.any(0)) for own in (first, second))
        ends = [
            own[np.argsort(-sets.sum(0)[own])][:NEIGHBOURS]
            for own, sets in zip(likeliest, (first, second), strict=True)
        ]
        for one, other in product(*ends):
            present = first[:, one] & second[:, other]
            if one != other and present.any():
                truths[present] = np.maximum(truths[present], self.relations.flanked(one, other))
        return truths

    def _group(self, mention: Mention, members: Sets, spatial: Sequence[Condition]) -> Sets:
        """Draw one stack or cluster in each world, by how well it holds together and fits what is said of it."""
        share = members.mean(0)
        groups, coherence = groups_of(self.relations, share >= max(share.max() / 2, 0.05), mention.group, mention.count)
        if not len(groups):
            return ~self._everything
        sizes = groups.sum(1)
        fit = np.ones((self.worlds.count, len(groups)))
        for condition in spatial:
            if isinstance(condition, Graded) and condition.scale not in PLACES:
                coherence = coherence * sizes ** (3.0 if condition.scale in ("big", "tall", "long") else -3.0)
                continue
            own = np.broadcast_to(self._judged(condition, mention, self._everything)[1], self.worlds.shape)
            if isinstance(condition, Graded):
                fit *= np.exp(np.log(own.clip(min=LEAST_FIT)) @ groups.T / sizes)
            else:
                fit *= np.stack([own[:, group].max(1) for group in groups], axis=1)
        weights = coherence * (fit**4 + 1e-12)
        bounds = (weights / weights.sum(1, keepdims=True)).cumsum(1)
        drawn = (bounds < self.worlds.uniform(mention)).sum(1).clip(max=len(groups) - 1)
        exists = self.worlds.uniform((mention, "exists")) < 2 * fit.max(1, keepdims=True)
        return groups[drawn] & exists & (members.sum(1, keepdims=True) >= (mention.count or 1))


def rank(values: Values, members: Sets) -> np.ndarray:
    """Return how many of the members outrank each object."""
    order = np.argsort(-values, axis=1)
    sorted_members = np.take_along_axis(members, order, axis=1)
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, sorted_members.cumsum(1) - sorted_members, axis=1)
    return ranks


def _stands_out(values: Values, members: Sets) -> np.ndarray:
    """Return how plainly the first member leads the second, from 0 to 1."""
    best = np.sort(np.pad(np.where(members, values, -1e6), ((0, 0), (1, 0)), constant_values=-1e6), axis=1)
    return np.tanh(best[:, -1:] - best[:, -2:-1])
