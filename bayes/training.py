"""The Bayesian grounder's LightningModule: a step is a Gibbs sweep."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from bayes import hyperparameters as hp
from bayes.diagnostics import is_climbing, r_hat, unanimity
from bayes.features import MODALITIES, OTHER, SPATIAL
from bayes.gibbs import Assignments, Joint, log_joint, sweep
from bayes.initialisation.chains import Cues, start_chains
from bayes.model import Bayes
from bayes.preparation import Options, prepare
from bayes.sentence.base import Alignment
from bayes.summary import Summary, kinds_of, model_of, pooled, summarise
from groundcore import draws
from groundcore.devices import computed_on, from_each_rank, moved_to
from groundcore.errors import WordgroundError
from groundcore.gallery import Gallery
from groundcore.learner import Learner
from groundcore.learning.training_set import TrainingSet
from groundcore.vision.standardiser import Standardiser


class BayesLearner(Learner):
    """Each rank sweeps chains of its own. `state` and `total` are those; `trace` and the model pool all ranks'."""

    options_class = Options

    def __init__(self, training_set: TrainingSet, seed: int = 0, **settings: Any) -> None:
        self.options = Options(**settings)
        super().__init__(seed, epochs=-(-self.options.sweeps // hp.SWEEPS_AN_EPOCH))
        self.automatic_optimization = False
        self.prepared = prepare(training_set, self.options, torch.Generator(training_set.device).manual_seed(seed))
        self.inputs, self.item = training_set.scenes.inputs, training_set.item_of_object

    def setup(self, stage: str) -> None:
        self.begin(self.trainer.strategy.root_device)

    def begin(self, device: torch.device) -> None:
        """Set up this rank's chains on its device. Rank zero starts them all, so that they share their priors."""
        chains = self.options.chains * self.ranks
        started = self._start(chains, device) if self.global_rank == 0 else None
        if self.ranks > 1:
            started = self.trainer.strategy.broadcast(started)
        assert started is not None
        joint, state = started
        self.pooled_state, self.pooled_total, self.r_hat = state, summarise(joint, state), math.nan
        self.joint = moved_to(device, joint)
        self.state, self.trace = self._own_chains(state), torch.zeros(0, chains, dtype=torch.float64)

    def _start(self, chains: int, device: torch.device) -> tuple[Joint, Assignments]:
        text, tagging = self.prepared.text, self.prepared.tagging
        cues = Cues(tagging(text.data.word, text.data.lengths), tagging.tags, self.prepared.blend)
        generator = torch.Generator(device).manual_seed(self.seed)
        return computed_on(device, start_chains, text.data, cues, text.mode, self.options.clusters, chains, generator)

    def _own_chains(self, state: Assignments) -> Assignments:
        device = self.joint.word.device
        return tree_map_only(Tensor, lambda rows: rows.chunk(self.ranks)[self.global_rank].to(device), state)

    def train_dataloader(self) -> range:
        return range(hp.SWEEPS_AN_EPOCH)  # a sweep takes all the data, which stays on the device

    def configure_optimizers(self) -> None:
        return None

    def on_train_epoch_start(self) -> None:
        self.generator = self.epoch_generator(self.device, stream=self.global_rank)
        self.log_joints: list[Tensor] = []
        self.total: Summary | None = None

    @torch.inference_mode()
    def training_step(self, _: int) -> None:
        self.state = sweep(self.joint, self.state, self.generator)
        self.log_joints.append(log_joint(self.joint, self.state))
        self.total = summarise(self.joint, self.state, self.total)

    def on_train_epoch_end(self) -> None:
        own = moved_to("cpu", (self.state, self.total, torch.stack(self.log_joints, dim=1)))
        earlier = self._alignments()
        parts: list[Any] = from_each_rank(own, self.ranks)
        self.pooled_state, self.pooled_total, log_joints = pooled(parts)
        self.r_hat = r_hat(earlier, self._alignments())
        self.trace = torch.cat([self.trace, log_joints.T])
        logs = {
            "train/log_joint": float(self.trace[-hp.SWEEPS_AN_EPOCH :].mean()),
            "train/r_hat": self.r_hat,
            "train/unanimity": unanimity(self._alignments()),
        }
        logs |= {f"train/{name}_clusters": count for name, count in self.clusters_in_use().items()}
        for logger in self.loggers:
            logger.log_metrics(logs, step=len(self.trace))
        if self.has_settled():
            self.trainer.should_stop = True

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        clusters, source, alignment = self.pooled_state
        checkpoint["chains"] = {"clusters": clusters, "source": source, "trace": self.trace, **alignment._asdict()}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = checkpoint["chains"]
        if (ranks := len(saved["source"]) // self.options.chains) != self.ranks:
            raise WordgroundError(
                f"trainer.devices: each device has chains of its own, so resume on {ranks} in all, not {self.ranks}."
            )
        state = Assignments(saved["clusters"], saved["source"], Alignment(*(saved[name] for name in Alignment._fields)))
        self.pooled_state, self.state = moved_to("cpu", state), self._own_chains(state)
        self.trace = saved["trace"].cpu()

    def has_settled(self) -> bool:
        return len(self.trace) >= hp.LEAST_SWEEPS and not is_climbing(self.trace[-hp.WINDOW :])

    def _alignments(self) -> Tensor:
        """Return each word's modality and referent in each chain, with all fillers taken as one."""
        return self.pooled_state.alignment.slot.clamp(max=self.joint.slots.start(OTHER))

    def clusters_in_use(self) -> dict[str, float]:
        sizes = (
            draws.tally(own, prior.clusters)
            for own, prior in zip(self.pooled_state.clusters, self.joint.priors, strict=True)
        )
        return {name: float((own > 0).sum(1).float().mean()) for name, own in zip(MODALITIES, sizes, strict=False)}

    def grounder(self) -> Bayes:
        joint = moved_to("cpu", self.joint)
        kind = kinds_of(self.pooled_state, self.pooled_total)
        gallery = Gallery.fit(Standardiser.fit(self.inputs), self.inputs, self.item, kind)
        return model_of(self.prepared, joint, self.pooled_state, self.pooled_total, gallery)

    def notes(self) -> list[str]:
        outcome = "had stopped climbing" if self.has_settled() else "were still climbing; raise model.sweeps"
        alike = unanimity(self._alignments())
        agreement = f"They read {alike:.1%} of the words alike, with an R-hat of {self.r_hat:.2f}."
        notes = [f"After {len(self.trace)} sweeps the chains {outcome}. {agreement}"] if len(self.trace) else []
        if not (self.pooled_total.words.sum((0, 2)).argmax(0) == SPATIAL).any():
            notes.append("No relations were learned. They need scenes of several objects, with depth.")
        return notes
