"""Where training starts: a good encoder, in closed form. A few dozen objects cannot find it by descent."""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import normalize

from groundcore.linalg import MOST_ROWS, leading_axes, mean_by, sample, spread
from gsem import hyperparameters as hp
from gsem.pseudo_classes import PseudoClasses
from gsem.ridge import Views, solve_ridge
from gsem.vae import VAE, Dimensions, Encoder


@torch.no_grad()
def fitted_vae(
    views: Views, classes: PseudoClasses | None, hidden: int, latent: int, words: int, colour_apart: bool
) -> VAE:
    """Return a VAE whose latent holds the principal axes of colour, and those of geometry and class together."""
    colours = views.colours if colour_apart else 0
    colour_axes = min(colours, round(hp.COLOUR_DIMENSIONS * latent))
    dimensions = Dimensions(views.features.shape[1], hidden, latent, colour_axes, classes.total if classes else 0)
    vae = VAE(dimensions, words)
    encoder = vae.encoder
    for parameter in (*encoder.to_geometry.parameters(), encoder.to_log_variance.weight):
        parameter.zero_()
    encoder.to_log_variance.bias.fill_(hp.LOG_VARIANCE)
    if classes:
        recognise = _by_nearest_centre if dimensions.overflow > hp.NEAREST_CENTRE_OVERFLOW else _by_ridge
        weights, bias, lead = recognise(views, classes)
        encoder.to_class.copy_(weights * hp.CLASS_LOGIT / lead)
        encoder.class_bias.copy_(bias * hp.CLASS_LOGIT / lead)

    features = sample(views.features, MOST_ROWS)
    pseudo_class = encoder.class_probabilities(features)
    pseudo_class -= pseudo_class.mean(0)
    weight = hp.CLASSES_OVER_GEOMETRY / spread(pseudo_class).clamp(min=0.1)
    to_geometry = _prior_axes(
        torch.cat([features[:, colours:], weight * pseudo_class], dim=1), latent - dimensions.colours
    )
    from_geometry, from_class = to_geometry.tensor_split([dimensions.features - colours])
    encoder.to_latent[:colours, : dimensions.colours] = _prior_axes(features[:, :colours], dimensions.colours)
    encoder.to_latent[colours:, dimensions.colours :] = from_geometry
    encoder.codes[:, dimensions.colours :] = weight * from_class
    if dimensions.overflow:
        _make_room(encoder, dimensions.colours + round(hp.KEPT_IN_OVERFLOW * (latent - dimensions.colours)))
    encoder.to_geometry.bias.sub_(encoder.means(features).mean(0)[dimensions.colours :])
    return vae


def _by_ridge(views: Views, classes: PseudoClasses) -> tuple[Tensor, Tensor, Tensor]:
    """Return weights and a bias that score the classes, and the usual lead of an object's own."""
    weights, bias = solve_ridge(
        views, torch.eye(classes.total)[classes.of_instance], hp.CLASS_PENALTY, hp.CLASS_COLOUR_SHARE
    )
    pseudo_class = classes.of_instance[views.instance]
    return weights, bias, ((views.features * weights.T[pseudo_class]).sum(1) + bias[pseudo_class]).mean()


def _by_nearest_centre(views: Views, classes: PseudoClasses) -> tuple[Tensor, Tensor, Tensor]:
    """Return the same from the centres. Among very many classes, a regression would learn the items' quirks."""
    centres = mean_by(classes.of_instance[views.instance], views.features).T
    if views.geometry.numel():
        centres[: views.colours] = 0
    bias = -centres.square().sum(0) / 2
    best = (sample(views.features, MOST_ROWS) @ centres + bias).topk(2).values
    return centres, bias, -best.diff().median().clamp(max=-1e-3)


def _make_room(encoder: Encoder, kept: int) -> None:
    """Give the dimensions after `kept` to the classes alone, and spread their codes evenly over a sphere.

    With more classes than dimensions, principal axes would leave most classes huddled where no head can part them.
    """
    codes = normalize(encoder.codes[:, kept:])
    for _ in range(hp.REPELLING_ROUNDS):
        closeness = (codes @ codes.T).fill_diagonal_(0) ** hp.REPELLING_POWER
        codes = normalize(codes - hp.REPELLING_STEP * normalize(closeness @ codes))
    encoder.to_latent[:, kept:] = 0
    encoder.codes[:, kept:] = codes * codes.shape[1] ** 0.5


def _prior_axes(centred: Float[Tensor, "object feature"], count: int) -> Float[Tensor, "feature count"]:
    """Return the principal axes, all scaled alike so that the coordinates have a mean variance of one, as the prior."""
    variances, axes = leading_axes(centred, count)
    return axes * (count / variances.sum().clamp(min=1e-6)).sqrt()
