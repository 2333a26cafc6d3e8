"""The paper's sentence model: each word draws a modality from its cue's distribution, and then a referent."""

import torch
from jaxtyping import Float
from torch import Generator, Tensor

from bayes import hyperparameters as hp
from bayes.features import OTHER, SPATIAL
from bayes.sentence.base import Alignment, SentenceModel
from bayes.sentence.grammar import OPENING, PADDING
from bayes.sentence.messages import Chooser
from bayes.sentence.slots import Slots
from groundcore import draws


def referent_shares(objects: int) -> Float[Tensor, " local"]:
    """Word by word, a modality picks any object or any pair alike, and all ungrounded words have one distribution."""
    local = Slots(objects, objects**2)
    shares = torch.zeros(local.size)
    shares[: local.start(SPATIAL)] = 1 / objects
    shares[local.of(SPATIAL)] = 1 / max(1, objects * (objects - 1))
    shares[[local.start(OTHER) + OPENING, local.start(OTHER) + PADDING]] = 1
    return shares


class WordByWord(SentenceModel):
    def draw_syntax(self, alignment: Alignment, generator: Generator) -> Float[Tensor, "chain tag modality"]:
        # Eq. 18 and 19
        return draws.log_dirichlet(alignment.cues + hp.CUE_CONCENTRATION * self.modalities, generator).exp()

    def draw(self, table: Tensor, category: Tensor, column: Tensor, syntax: Tensor, choose: Chooser) -> Alignment:
        local, log_picks = [], table.new_zeros(len(table))
        for tables, emissions in self._emissions(table, category, column, syntax):
            local.append(choose(emissions.mT * tables.weights))
            log_picks += tables.weights[local[-1]].log().sum((1, 2))
        slot, cues = self._finish(local)
        return Alignment(slot, cues, cues[:, :0], slot[:, :0], log_picks)

    def evidence(self, alignment: Alignment) -> Tensor:
        return (
            draws.dirichlet_evidence(alignment.cues, hp.CUE_CONCENTRATION * self.modalities).sum(1)
            + alignment.log_picks
        )
