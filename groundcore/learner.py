"""What a training run needs of a model's LightningModule."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from lightning import LightningModule

from groundcore.interfaces import Grounder
from groundcore.learning.training_set import TrainingSet


class Learner(LightningModule, ABC):
    """Built from a training set, a seed and the model's settings."""

    batches: TrainingSet | None = None  # the DataModule of a model that learns from batches of pictures

    def __init__(self, seed: int, epochs: int) -> None:
        super().__init__()
        self.seed, self.epochs = seed, epochs

    @abstractmethod
    def grounder(self) -> Grounder:
        """Return the trained model, on the CPU."""

    def notes(self) -> list[str]:
        """Return what the user should know about this run."""
        return []

    @property
    def ranks(self) -> int:
        return self.trainer.world_size if self._trainer else 1

    def epoch_generator(self, device: torch.device | str, stream: int = 0) -> torch.Generator:
        """Return randomness that depends only on the seed, epoch and stream, so that a resumed run draws the same."""
        entropy = np.random.SeedSequence([self.seed, self.current_epoch, stream])
        return torch.Generator(device).manual_seed(int(entropy.generate_state(1)[0]))
