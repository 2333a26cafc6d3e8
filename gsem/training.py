"""GSEM's LightningModule, and the preparation that it shares with the baselines."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from typing import Annotated, Any, Literal

import torch
from jaxtyping import Float
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.utils._pytree import tree_map_only
from torch_geometric.data import Batch

from groundcore.gallery import Gallery
from groundcore.interfaces import AMPLE_EVIDENCE
from groundcore.learner import Learner
from groundcore.learning.training_set import STEPS_AN_EPOCH, TrainingSet
from groundcore.learning.word_priors import word_priors
from groundcore.linalg import mean_by
from groundcore.vision.standardiser import Standardiser, depth_before_backbones
from gsem import hyperparameters as hp
from gsem.heads import Heads, ridge_heads
from gsem.initialisation import fitted_vae
from gsem.instances import Negatives, counted_items, examples_of
from gsem.labels import LabelRule, labels_of
from gsem.model import Gsem
from gsem.pseudo_classes import infer_pseudo_classes
from gsem.targets import targets_of
from gsem.vae import VAE, Dimensions, Supervision


class WordLearner(Learner):
    """Turns a training set into examples, in the same way for all three models. docs/gsem.md explains the settings."""

    def __init__(
        self,
        training_set: TrainingSet,
        seed: int,
        epochs: NonNegativeInt,
        *,
        labels: LabelRule = "share",
        negatives: Negatives = "all",
        denoise: bool = False,
        reject_unfamiliar: bool = False,
        backbone_beside_depth: bool = True,
    ) -> None:
        super().__init__(seed, epochs)
        self.labels = labels_of(training_set, labels, denoise)
        inputs = (
            training_set.scenes.inputs if backbone_beside_depth else depth_before_backbones(training_set.scenes.inputs)
        )
        self.standardiser = Standardiser.fit(inputs)
        counted = counted_items(training_set, self.labels, negatives, seed)
        self.examples = examples_of(
            training_set, self.labels, self.standardiser(inputs), self.standardiser.colours, counted
        )
        self.classes = infer_pseudo_classes(self.examples)
        self.gallery = Gallery.fit(
            deepcopy(self.standardiser),
            inputs,
            training_set.item_of_object,
            self.classes.of_instance[self.examples.views.instance],
        )
        self.reject_unfamiliar = self.gallery.is_broad and reject_unfamiliar

    def notes(self) -> list[str]:
        noise = self.labels.noise
        return (
            [f"About {noise:.0%} of the descriptions seem to be of some other item."] if noise >= hp.NOISE_NOTED else []
        )

    def common_parts(self, worth: float = 1.0) -> dict[str, Any]:
        """`worth` is the evidence that each use of a word counts for."""
        evidence = worth * self.examples.mentions.sum(0) + AMPLE_EVIDENCE * self.examples.corrected.any(0)
        return {
            "vocabulary": self.labels.vocabulary,
            "gallery": self.gallery,
            "evidence": evidence,
            "reject_unfamiliar": self.reject_unfamiliar,
        }


class GsemLearner(WordLearner):
    """Trains the encoder, the decoder and the words' heads together."""

    instance: Tensor
    pseudo_class: Tensor
    targets: Tensor
    counted: Tensor

    def __init__(
        self,
        training_set: TrainingSet,
        seed: int = 0,
        *,
        hidden: PositiveInt = 500,
        latent: Annotated[int, Field(ge=4)] = 50,
        epochs: NonNegativeInt = 6,
        batch_size: PositiveInt = 128,
        learning_rate: PositiveFloat = 1e-3,
        encoder_learning_rate: NonNegativeFloat = 1e-4,
        head_learning_rate: NonNegativeFloat = 4e-3,
        kl_weight: NonNegativeFloat = 1.0,
        separability_weight: NonNegativeFloat = 1.0,
        between_weight: NonNegativeFloat = 1.0,
        start: Literal["fitted", "random"] = "fitted",
        colour_apart: bool = True,
        kind_codes: bool = True,
        share_within_kinds: bool = True,
        **common: Any,
    ) -> None:
        super().__init__(training_set, seed, epochs, **{"denoise": True, "reject_unfamiliar": True, **common})
        self.batches, self.batch_size = training_set, batch_size
        self.learning_rates = encoder_learning_rate, learning_rate, head_learning_rate
        self.term_weights = 1.0, kl_weight, separability_weight, 1.0
        self.between_weight = between_weight
        examples, views = self.examples, self.examples.views
        targets = self._targets(training_set, share_within_kinds, common.get("labels", "share"))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            if start == "fitted":
                classes = self.classes if kind_codes else None
                self.vae = fitted_vae(views, classes, hidden, latent, targets.shape[1], colour_apart)
            else:
                self.vae = VAE(Dimensions(views.features.shape[1], hidden, latent), targets.shape[1])
                self.vae.encoder.to_latent.requires_grad_(False)  # the paper's encoder is the hidden layer alone
        targets = self._start_heads(targets) if start == "fitted" else targets
        known = (views.instance, self.classes.of_instance, targets, examples.counted)
        for name, value in zip(("instance", *Supervision._fields), known, strict=True):
            self.register_buffer(name, value, persistent=False)

    def _targets(
        self, training_set: TrainingSet, share_within_kinds: bool, rule: LabelRule
    ) -> Float[Tensor, "instance word"]:
        examples = self.examples
        if rule == "mention":
            return examples.targets
        prior = word_priors(training_set, self.labels.vocabulary)
        prior = None if prior is None else mean_by(examples.views.instance, prior)
        return targets_of(examples, self.classes if share_within_kinds else None, prior)

    @torch.no_grad()
    def _start_heads(self, targets: Float[Tensor, "instance word"]) -> Float[Tensor, "instance word"]:
        """Return the probabilities for the heads to learn.

        People leave true words unsaid, so a target is measured from its word's threshold. Where an instance was
        described only a few times, the fit of instances like it counts for more than its own target.
        """
        encoder, views = self.vae.encoder, self.examples.views
        latents = views._replace(features=encoder.means(views.features), colours=encoder.dimensions.colours)
        heads, thresholds = ridge_heads(latents, targets, self.examples.counted, encoder.dimensions.overflow)
        self.vae.heads.weight.copy_(heads.weights.T)
        self.vae.heads.bias.copy_(heads.bias)
        fitted = mean_by(views.instance, heads.logits(latents.features).sigmoid())
        trust = (self.examples.totals / (self.examples.totals + hp.FIT_WORTH)).maximum(self.examples.corrected)
        return fitted.lerp((hp.TARGET_SHARPNESS * (targets.logit(1e-4) - thresholds.logit())).sigmoid(), trust)

    def on_train_epoch_start(self) -> None:
        self.generator = self.epoch_generator(self.device)

    def training_step(self, batch: Batch) -> Tensor:
        features, instance = self.standardiser(batch.inputs), self.instance[batch.row]
        known = Supervision(self.pseudo_class[instance], self.targets[instance], self.counted[instance])
        with self._rows_split(len(features)):
            terms = self.vae.loss_terms(features, known, self.between_weight, self.generator)
        loss = torch.stack([weight * term for weight, term in zip(self.term_weights, terms, strict=True)]).sum()
        logs = {f"train/{name}": term for name, term in terms._asdict().items()}
        self.log_dict({"train/loss": loss, **logs}, batch_size=len(features))
        return loss * self.ranks  # DDP averages the ranks' gradients, and these are parts of a sum

    @contextmanager
    def _rows_split(self, rows: int) -> Iterator[None]:
        """Have the networks run on this rank's rows alone, and fetch the other rows' outputs from the other ranks.

        Separability compares a batch's objects with each other, so each rank needs the loss of the whole batch.
        """
        each = -(-rows // self.ranks)

        def own_rows(_: Any, inputs: tuple[Tensor]) -> Tensor:
            padded = torch.nn.functional.pad(inputs[0], (0, 0, 0, each * self.ranks - rows))
            return padded.split(each)[self.global_rank]

        def all_rows(own: Tensor) -> Tensor:
            parts = list(self.trainer.strategy.all_gather(own.detach()))
            parts[self.global_rank] = own  # the only part with a gradient
            return torch.cat(parts)[:rows]

        with ExitStack() as hooks:
            for network in self.vae.children() if self.ranks > 1 else ():
                hooks.enter_context(network.register_forward_pre_hook(own_rows))
                hooks.enter_context(
                    network.register_forward_hook(lambda _, __, output: tree_map_only(Tensor, all_rows, output))
                )
            yield

    def configure_optimizers(self) -> Any:
        networks = zip((self.vae.encoder, self.vae.decoder, self.vae.heads), self.learning_rates, strict=True)
        optimizer = torch.optim.Adam([{"params": one.parameters(), "lr": rate} for one, rate in networks], fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, hp.LAST_LEARNING_RATE, self.epochs * STEPS_AN_EPOCH)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def grounder(self) -> Gsem:
        vae = deepcopy(self.cpu().vae).requires_grad_(False)
        heads = Heads(vae.heads.weight.data.T.contiguous(), vae.heads.bias.data)
        return Gsem(**self.common_parts(hp.USE_WITH_PRIOR), heads=heads, encoder=vae.encoder)
