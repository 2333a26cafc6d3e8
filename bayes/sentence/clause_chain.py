"""The default sentence model: the words follow the grammar's hidden Markov chain."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Generator, Tensor

from bayes import hyperparameters as hp
from bayes.sentence.base import Alignment, SentenceModel
from bayes.sentence.focus import draw_opening_prior, focus_evidence, focus_log_weights
from bayes.sentence.grammar import Grammar
from bayes.sentence.messages import Chooser, Hmm, draw_paths
from groundcore import draws


class Syntax(NamedTuple):
    transitions: Float[Tensor, "chain source move state"]
    opening: Float[Tensor, "chain scene object"]
    cues: Float[Tensor, "chain tag modality"]


@dataclass
class Clauses(SentenceModel):
    """A cue is one more thing that a word's modality emits."""

    grammar: Grammar
    scene: Int[Tensor, " sentence"]
    sizes: Int[Tensor, " scene"]
    opening: Float[Tensor, "sentence object"]  # the likelihood of what is known of each sentence's first object

    def draw_syntax(self, alignment: Alignment, generator: Generator) -> Syntax:
        return Syntax(
            self.grammar.transitions(draws.log_dirichlet(alignment.choices + self.grammar.concentration, generator)),
            draw_opening_prior(self._focus(alignment), self.sizes, generator),
            draws.log_dirichlet(alignment.cues.mT + hp.CUE_CONCENTRATION, generator).exp().mT,
        )

    def draw(self, table: Tensor, category: Tensor, column: Tensor, syntax: Syntax, choose: Chooser) -> Alignment:
        paths, first = [], category.new_empty(len(table), len(self.scene))
        for tables, emissions in self._emissions(table, category, column, syntax.cues if self.tags > 1 else None):
            bucket = tables.bucket
            hmm = Hmm(syntax.transitions, emissions.transpose(0, 1), tables.emitting_slot, tables.weights)
            opening = syntax.opening[:, bucket.scene] * self.opening[bucket.sentence]
            paths.append(draw_paths(hmm, opening[..., : bucket.objects].mT, choose))
            first[:, bucket.sentence] = paths[-1].first
        steps = torch.cat([path.transition.flatten(1) for path in paths], dim=1)
        choices = self.grammar.count_choices(draws.tally(steps, syntax.transitions[0].numel()))
        log_picks = torch.cat([path.log_picks for path in paths], dim=1).sum(1)
        return Alignment(*self._finish([path.slot for path in paths]), choices, first, log_picks)

    def evidence(self, alignment: Alignment) -> Tensor:
        return (
            draws.dirichlet_evidence(alignment.choices, self.grammar.concentration).sum(1)
            + draws.dirichlet_evidence(alignment.cues.mT, hp.CUE_CONCENTRATION).sum(1)
            + focus_evidence(self._focus(alignment))
            + self.opening.T.gather(0, alignment.first).log().sum(1)
            + alignment.log_picks
        )

    def _focus(self, alignment: Alignment) -> Tensor:
        objects = torch.arange(max(tables.bucket.objects for tables in self.tables), device=self.scene.device)
        return focus_log_weights((alignment.first[..., None] == objects).float(), self.scene, self.sizes)
