"""Reading new sentences with the sentence model that training left."""

from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import pad

from bayes import hyperparameters as hp
from bayes.features import MODALITIES
from bayes.sentence.base import with_padding
from bayes.sentence.grammar import clause_grammar
from bayes.sentence.messages import Hmm, slot_posteriors
from bayes.sentence.salience import Salience, landmark_prior
from bayes.sentence.slots import Bucket, Slots, slots_of_states
from bayes.sentence.word_by_word import referent_shares


class Reader(NamedTuple):
    """It reads clauses where it has the counts of the grammar's choices, and else word by word."""

    cues: Float[Tensor, "tag modality"]
    choices: Float[Tensor, "choice option"] | None = None
    salience: Salience | None = None

    def emissions(
        self,
        bucket: Bucket,
        words: Float[Tensor, "slot word"],
        lexical: Float[Tensor, "token modality word"],
        tag: Int[Tensor, " token"],
    ) -> Float[Tensor, "step local sentence"]:
        cues = self.cues + hp.CUE_CONCENTRATION
        cues = cues / cues.sum(1 if self.choices is None else 0, keepdim=True)
        lexical, local = pad(lexical * cues[tag, :, None], (0, 0, 0, 0, 0, 1))[bucket.token], bucket.local
        slots = bucket.slot.tensor_split([local.start(modality) for modality in range(1, len(MODALITIES))])
        emissions = torch.cat(
            [torch.einsum("tsw,lsw->tls", lexical[:, :, m], words[own]) for m, own in enumerate(slots)], dim=1
        )
        return with_padding(emissions, bucket, len(tag), torch.ones(local.size))

    def posteriors(self, bucket: Bucket, emissions: Tensor, pairs: Float[Tensor, "pair dim"], slots: Slots) -> Tensor:
        """Return each word's posterior over the local slots."""
        if self.salience is None or self.choices is None:
            weights = emissions * referent_shares(bucket.objects)[:, None]
            return weights / weights.sum(1, keepdim=True).clamp(min=1e-30)
        grammar, landmarks = clause_grammar(), landmark_prior(self.salience(pairs)[None], bucket, slots)
        transitions = grammar.transitions(grammar.expected(self.choices[None]))
        hmm = Hmm(transitions, emissions[:, None], slots_of_states(grammar, bucket.objects), landmarks)
        return slot_posteriors(hmm)[:, 0]
