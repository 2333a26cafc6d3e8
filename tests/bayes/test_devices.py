"""Meta tensors hold no values, so a sweep that runs on them cannot have copied any to the host."""

from dataclasses import is_dataclass, replace

import numpy as np
import pytest
import torch
from lightning_utilities import apply_to_collection
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from bayes import gibbs, preparation
from bayes.training import BayesLearner
from groundcore import draws
from tests.bayes.cases import any_hidden, case_of, every_model, joint_of, seeded, state_of
from tests.pretending import PRETEND, pretend_accelerator
from tests.running import QUICK
from wordground.training.settings import data_of, read_settings, recipe_of

META = torch.device("meta")


class HostTensorError(AssertionError):
    pass


class OnlyMeta(TorchDispatchMode):
    """Refuse any operation that reads or makes a tensor elsewhere. Plain numbers are passed by value, and may stay."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        for leaf in tree_leaves((args, kwargs, result)):
            if isinstance(leaf, torch.Tensor) and leaf.device != META and leaf.dim():
                raise HostTensorError(f"{operation} met a tensor on {leaf.device}")
        return result


def tensors_in(thing):
    if isinstance(thing, torch.Tensor):
        return [thing]
    parts = thing.values() if isinstance(thing, dict) else vars(thing).values() if is_dataclass(thing) else thing
    return [] if isinstance(thing, str | int | float | None) else [own for part in parts for own in tensors_in(part)]


def sweep_on_meta(joint, state):
    gibbs.sweep(joint, state, seeded())  # the first sweep may send constant tables to the device
    with OnlyMeta():
        state = gibbs.sweep(joint, state, seeded())
        return gibbs.log_joint(joint, state)


def on_meta(model):
    case = case_of(model, (3, 1, 2), ((0, (0, 1)), (1, (2,)), (2, (1, 1))), (3, 2, 2, 4))
    started = joint_of(case), state_of(case, any_hidden(case, np.random.default_rng(0)), 5)
    return apply_to_collection(started, torch.Tensor, torch.Tensor.to, META)


@every_model
def test_a_sweep_stays_on_its_device(model, monkeypatch):
    monkeypatch.setattr(draws, "gamma", lambda shape, _: torch.empty_like(shape))  # an older torch has none for meta
    log_joint = sweep_on_meta(*on_meta(model))
    assert (log_joint.device, log_joint.shape) == (META, (5,))


@pytest.mark.parametrize(
    ("slip", "error"),
    [
        (lambda like: like * torch.ones(like.shape).to(like.device), HostTensorError),
        (lambda like: like * like.sum().item(), RuntimeError),
        (lambda like: like.cpu(), NotImplementedError),
        (lambda like: like[like > 0], NotImplementedError),
    ],
    ids=["made on the host", "read as a number", "copied to the host", "shaped by its values"],
)
def test_a_visit_to_the_host_is_noticed(slip, error, monkeypatch):
    started = on_meta("clauses")
    monkeypatch.setattr(draws, "gamma", lambda shape, _: slip(shape))
    with pytest.raises(error, match=r"(?i)meta|on cpu"):
        sweep_on_meta(*started)


@pytest.mark.parametrize(
    "options",
    [{"cue": "position"}, {"cue": "pos", "sentences": "words"}, {"cue": "none", "start": "search"}],
    ids=["clauses", "words", "search"],
)
def test_the_search_and_the_start_run_on_the_device(options, rendered, monkeypatch):
    settings = read_settings(["model=bayes", "data=folder", f"data.root={rendered}", *QUICK])
    data = data_of(settings, recipe_of(settings), None)
    data.setup()
    training_set = data.training_set(sorted(data.seen)[:6])
    if options["cue"] == "position":  # any parse will do
        monkeypatch.setattr(preparation, "parse_of", any_parse)

    def started(device):
        learner = BayesLearner(replace(training_set, device=device), **options)
        learner.begin(device)
        return learner

    on_cpu = started(torch.device("cpu"))
    with pretend_accelerator(monkeypatch) as mode:
        on_device = started(PRETEND)
        assert {tensor.device for tensor in tensors_in((on_device.joint, on_device.state))} == {PRETEND}
    assert mode.operations > 1000
    torch.testing.assert_close(on_device.pooled_state.clusters, on_cpu.pooled_state.clusters)


def any_parse(training_set, utterances, sentences):
    tokens = sum(len(sentence.tokens) for sentence in sentences)
    return torch.ones(len(sentences), 4), torch.tensor([[token % 5, 0, 1] for token in range(tokens)])


def test_the_pretend_accelerator_notices_a_tensor_left_behind(monkeypatch):
    with pretend_accelerator(monkeypatch), pytest.raises(RuntimeError, match="two devices"):
        torch.ones(2).to(PRETEND) + torch.ones(2)
