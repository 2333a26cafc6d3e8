"""The variational autoencoder, with the separability term and the words' logistic heads on its latent."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from groundcore.linalg import mean_by, renumbered

OBJECTS_AT_ONCE = 2048


class Dimensions(NamedTuple):
    features: int
    hidden: int
    latent: int
    colours: int = 0  # the first latent dimensions, which hold colour alone
    classes: int = 0

    @property
    def overflow(self) -> float:
        """Return the share of the classes for which the latent has no dimension to spare."""
        return max(0.0, 1 - (self.latent - self.colours) / max(1, self.classes))


class Encoder(nn.Module):
    """q(z | x). Beside the hidden layer run a linear path, and a code for the class that x looks like."""

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__()
        self.dimensions = dimensions
        self.hidden = nn.Sequential(nn.Linear(dimensions.features, dimensions.hidden), nn.ReLU())
        self.to_geometry = nn.Linear(dimensions.hidden, dimensions.latent - dimensions.colours)
        self.to_log_variance = nn.Linear(dimensions.hidden, dimensions.latent)
        self.to_latent = nn.Parameter(torch.zeros(dimensions.features, dimensions.latent))
        self.to_class = nn.Parameter(torch.zeros(dimensions.features, dimensions.classes))
        self.class_bias = nn.Parameter(torch.zeros(dimensions.classes))
        self.codes = nn.Parameter(torch.zeros(dimensions.classes, dimensions.latent))

    def forward(self, features: Float[Tensor, "object feature"]) -> tuple[Tensor, Tensor]:
        """Return the posterior's mean and log variance."""
        hidden = self.hidden(_unit_variance(features))
        learned = nn.functional.pad(self.to_geometry(hidden), (self.dimensions.colours, 0))
        mean = learned + features @ self.to_latent + self.class_probabilities(features) @ self.codes
        return mean, self.to_log_variance(hidden)

    @torch.no_grad()
    def means(self, features: Float[Tensor, "object feature"]) -> Float[Tensor, "object latent"]:
        return torch.cat([self(some)[0] for some in features.split(OBJECTS_AT_ONCE)])

    def class_probabilities(self, features: Float[Tensor, "object feature"]) -> Float[Tensor, "object pseudo_class"]:
        return (features @ self.to_class + self.class_bias).softmax(1)


class Terms(NamedTuple):
    """Each is a mean over the batch's objects."""

    reconstruction: Float[Tensor, ""]
    kl: Float[Tensor, ""]
    separability: Float[Tensor, ""]
    words: Float[Tensor, ""]


class Supervision(NamedTuple):
    """What is known of a batch's objects."""

    pseudo_class: Int[Tensor, " object"]
    targets: Float[Tensor, "object word"]
    counted: Bool[Tensor, "object word"]


class VAE(nn.Module):
    def __init__(self, dimensions: Dimensions, words: int) -> None:
        super().__init__()
        self.heads = nn.Linear(dimensions.latent, words)
        self.encoder = Encoder(dimensions)
        self.decoder = nn.Sequential(
            nn.Linear(dimensions.latent, dimensions.hidden),
            nn.ReLU(),
            nn.Linear(dimensions.hidden, dimensions.features),
        )

    def loss_terms(
        self,
        features: Float[Tensor, "object feature"],
        known: Supervision,
        between_weight: float,
        generator: torch.Generator,
    ) -> Terms:
        mean, log_variance = self.encoder(features)
        latent = mean + torch.randn(mean.shape, generator=generator, device=mean.device) * (log_variance / 2).exp()
        logits = self.heads(mean.detach())  # as in the paper, the words do not shape the latent
        misfit = binary_cross_entropy_with_logits(logits, known.targets, reduction="none")
        return Terms(
            reconstruction=(self.decoder(latent) - _unit_variance(features)).square().sum(1).mean(),
            kl=gaussian_kl(mean, log_variance).mean(),
            separability=separability(latent[:, self.encoder.dimensions.colours :], known.pseudo_class, between_weight)
            / len(latent),
            words=(misfit * known.counted).sum(1).mean(),
        )


def gaussian_kl(mean: Float[Tensor, "object latent"], log_variance: Float[Tensor, "object latent"]) -> Tensor:
    """Return KL(q || N(0, I)) for each object."""
    return (mean.square() + log_variance.exp() - log_variance - 1).sum(1) / 2


def separability(
    latent: Float[Tensor, "object latent"], pseudo_class: Int[Tensor, " object"], between_weight: float
) -> Tensor:
    """Return Eq. 4, but with no reward for parting two centres further than two draws from the prior lie apart.

    As printed, the term has no minimum.
    """
    pseudo_class = renumbered(pseudo_class)
    centres = mean_by(pseudo_class, latent)
    lengths = centres.square().sum(1)
    between = (lengths[:, None] + lengths - 2 * centres @ centres.T).clamp(max=2 * latent.shape[1])
    return (latent - centres[pseudo_class]).square().sum() - between_weight * between.sum()


def _unit_variance(features: Float[Tensor, "object feature"]) -> Float[Tensor, "object feature"]:
    """Colour and geometry have a total variance of one each; layers expect about one a feature."""
    return features * (features.shape[1] / 2) ** 0.5
