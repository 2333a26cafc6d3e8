"""Where each spatial word is true.

Relations shade into one another and fill their space, so clusters cut them too coarsely to say that one does not hold.
Each word gets a logistic boundary between the pairs that it was said of and pairs at large.
"""

from dataclasses import dataclass
from functools import cached_property

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import pad

from bayes import hyperparameters as hp
from groundcore.linalg import logistic_weights

MOST_PAIRS = 2000  # kept of each kind: those spoken of, and those at large


@dataclass(frozen=True)
class Regions:
    background: Float[Tensor, "pair dim"]
    said_of: Float[Tensor, "use dim"]
    word: Int[Tensor, " use"]

    @classmethod
    def of(cls, pairs: Float[Tensor, "pair dim"], pair: Int[Tensor, " use"], word: Int[Tensor, " use"]) -> Regions:
        """Keep each use of a word about a pair once, and an even sample where there are very many."""
        pair, word = torch.stack([pair, word]).unique(dim=1) if len(pair) else (pair, word)
        measured = pairs.isfinite().all(1)
        uses = measured[pair].nonzero()[:, 0]
        uses, background = (rows[:: 1 + len(rows) // MOST_PAIRS] for rows in (uses, pairs[measured]))
        return cls(background.clone(), pairs[pair[uses]], word[uses])

    def truths(self, pairs: Float[Tensor, "pair dim"], words: int) -> Float[Tensor, "pair word"]:
        known, weights = self._boundaries
        log_odds = _design(pairs.nan_to_num()) @ weights.T - torch.tensor(hp.REGION_BOUNDARY).logit()
        return torch.zeros(len(pairs), words).index_copy_(1, known, (hp.REGION_SLOPE * log_odds).sigmoid())

    @cached_property
    def _boundaries(self) -> tuple[Int[Tensor, " known"], Float[Tensor, "known dim+1"]]:
        known, word = self.word.unique(return_inverse=True)
        own = (word == torch.arange(len(known))[:, None]).float()
        target = pad(own, (0, len(self.background)))
        balance = pad(own / own.sum(1, keepdim=True) * len(self.background), (0, len(self.background)), value=1.0)
        penalty = hp.REGION_PENALTY * (1 + (hp.REGION_USES / own.sum(1)) ** 2) * len(self.background) / hp.REGION_PAIRS
        rows = _design(torch.cat([self.said_of, self.background]))
        return known, logistic_weights(rows, target, balance, penalty[:, None])


def _design(pairs: Tensor) -> Tensor:
    return pad(pairs, (0, 1), value=hp.REGION_INTERCEPT)
