"""Which object each noun phrase of a description is about, as far as the words that are known already can tell.

Descriptions are sloppy, so nothing that they say rules an object out, and a word that is not known is passed over.
"""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from groundcore.prior.combination import Judge
from groundcore.reference.expression import Graded, Looks, Mention, Ranked, Reading, Related
from groundcore.reference.layout import Objects, Pairs
from groundcore.reference.relations import Relations
from groundcore.reference.resolve import Resolver
from groundcore.reference.worlds import Worlds

# How likely each is to be said of an object that it does not seem to fit.
WRONG_WORD, WRONG_PLACE = 0.02, 0.1
WORLDS = 64


class Referent(NamedTuple):
    mention: Mention
    objects: Objects  # the probability that it is about each
    link: tuple[Related, Pairs] | None = None  # for a landmark: the relation, and the probability of each pair


class Aligner:
    def __init__(self, judge: Judge) -> None:
        self.judge, self.objects = judge, len(judge.percept)
        self.fits, self.holds = cache(self._fits), cache(self._holds)

    def align(self, reading: Reading, pointed: int | None = None) -> list[Referent]:
        """Return every noun phrase's referent, that of the object meant first. `pointed` is its row, if known."""
        mentions = [*reading.targets, *reading.asides, *filter(None, [reading.destination])]
        referents: list[Referent] = []
        for mention in dict.fromkeys(mentions):
            is_pointed = pointed is not None and not referents and len(reading.targets) < 2
            objects = np.eye(self.objects)[pointed] if is_pointed else self.fits(mention)
            referents += self._with_landmarks(Referent(mention, objects / objects.sum()))
        return referents

    def comparable_fits(self, mention: Mention) -> Objects:
        """Return fits that can be set against another picture's, in which other words may be known."""
        judgements = (self.judge.judgement(one) for one in mention.conditions if isinstance(one, Looks))
        return self.fits(mention) * WRONG_PLACE ** sum(len(one.unknown) for one in judgements)

    def looks(self, mention: Mention) -> Objects:
        """Return how well each object fits the nouns and adjectives alone."""
        atoms = [own for one in mention.conditions if isinstance(one, Looks) for own in self.judge.atoms(one).values()]
        return np.prod([np.ones(self.objects), *(WRONG_WORD + own for own in atoms)], axis=0)

    @cached_property
    def relations(self) -> Relations:
        return Relations(self.judge.layout, self.judge.percept.colours[:, -1].double().numpy())

    def _fits(self, mention: Mention) -> Objects:
        fits = self.looks(mention)
        looks = tuple(one for one in mention.conditions if isinstance(one, Looks))
        for condition in mention.conditions if self.objects > 1 else ():
            if isinstance(condition, Graded | Ranked):
                placed, plain = (
                    self._resolver.denote(Mention(own, "all", plural=mention.plural)).fits.mean(0)
                    for own in ((*looks, condition), looks)
                )
                fits = fits * (WRONG_PLACE + placed / plain)
            elif isinstance(condition, Related):
                for landmark in condition.landmarks:
                    fits = fits * self._pairs(condition, landmark).sum(1) / self.fits(landmark).sum()
        return fits

    def _with_landmarks(self, referent: Referent) -> Iterator[Referent]:
        yield referent
        for condition in referent.mention.conditions if self.objects > 1 else ():
            for landmark in condition.landmarks if isinstance(condition, Related) else ():
                assert isinstance(condition, Related)
                pairs = self._pairs(condition, landmark)
                pairs *= referent.objects[:, None] / pairs.sum(1, keepdims=True)
                yield from self._with_landmarks(Referent(landmark, pairs.sum(0), (condition, pairs)))

    def _pairs(self, condition: Related, landmark: Mention) -> Pairs:
        holds = self.holds(condition)
        return (
            (WRONG_PLACE + (holds.T if condition.inverse else holds)) * self.fits(landmark) * (1 - np.eye(self.objects))
        )

    def _holds(self, condition: Related) -> Pairs:
        if condition.relation in ("between", "amid"):
            condition = Related("beside", ())
        return self._resolver.holds(condition, self.judge.percept.rig.is_opposite(condition.viewer or "listener"))

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(self.judge, self.relations, Worlds(self.objects, self.judge.percept.rig, None, WORLDS), None)
