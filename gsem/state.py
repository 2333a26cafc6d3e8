"""A trained GSEM or baseline in a checkpoint. The keys here are the format: code may be renamed, and they may not."""

from collections.abc import Mapping
from typing import Any

import torch

from groundcore.gallery import Gallery
from groundcore.records import Record
from groundcore.text.vocabulary import Vocabulary
from gsem.heads import Heads
from gsem.model import Gsem, LinearWords, WordModel
from gsem.rules import TaughtRule
from gsem.vae import Dimensions, Encoder

HEADS = Record(Heads, "weights", "bias")
RULE = Record(TaughtRule, "views", "direction", "threshold", "same_colour", "true", "false")
DIMENSIONS = Record(Dimensions, "features", "hidden", "latent", "colours", kinds="classes")
ENCODER = {  # each key's parameter
    "hidden.0.weight": "hidden.0.weight",
    "hidden.0.bias": "hidden.0.bias",
    "to_form.weight": "to_geometry.weight",
    "to_form.bias": "to_geometry.bias",
    "to_log_variance.weight": "to_log_variance.weight",
    "to_log_variance.bias": "to_log_variance.bias",
    "to_latent": "to_latent",
    "to_kind": "to_class",
    "kind_bias": "class_bias",
    "codes": "codes",
}


def state_of(model: WordModel) -> dict[str, Any]:
    state = {
        "vocabulary": model.vocabulary.state(),
        "gallery": model.gallery.state(),
        "heads": HEADS.state(model.heads),
        "evidence": model.evidence,
        "reject_unfamiliar": model.reject_unfamiliar,
        "rules": [RULE.state(rule) for rule in model.rules],
    }
    if isinstance(model, Gsem):
        state["shape"] = DIMENSIONS.state(model.encoder.dimensions)
        state["encoder"] = {key: model.encoder.get_parameter(name).data for key, name in ENCODER.items()}
    return state


def from_state(state: Mapping[str, Any]) -> WordModel:
    parts = {
        "vocabulary": Vocabulary(state["vocabulary"]),
        "gallery": Gallery.from_state(state["gallery"]),
        "heads": HEADS.from_state(state["heads"]),
        "evidence": state["evidence"],
        "reject_unfamiliar": state["reject_unfamiliar"],
        "rules": [RULE.from_state(rule) for rule in state["rules"]],
    }
    if "shape" not in state:
        return LinearWords(**parts)
    with torch.device("meta"):  # draws nothing from the caller's random state
        encoder = Encoder(DIMENSIONS.from_state(state["shape"]))
    encoder.load_state_dict({name: state["encoder"][key] for key, name in ENCODER.items()}, assign=True)
    return Gsem(**parts, encoder=encoder.requires_grad_(False))
