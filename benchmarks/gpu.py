"""The grounder's sweep and a GSEM fit on a GPU, beside the same machine's processor. With no GPU there are no rows."""

from functools import partial

import grounder_sweep
import gsem_fit
import torch
from bench import Row, timed
from torch import Generator, Tensor

from bayes.data import Observations
from bayes.gibbs import Assignments, Joint
from groundcore.devices import computed_on, moved_to

DEVICES = torch.device("cpu"), torch.device("cuda")
FITS = 2  # the quicker counts, since the first loads CUDA's kernels


def started(data: Observations, kinds: list[Tensor], generator: Generator) -> tuple[Joint, Assignments]:
    joint = grounder_sweep.joint_of(data)
    return joint, grounder_sweep.true_state(data, kinds, joint, generator)


@torch.inference_mode()
def sweep_seconds(scenes: int, device: torch.device) -> float:
    """Start on the device, as training does, since a GPU takes its sentences in larger buckets."""
    generator = Generator(device).manual_seed(0)
    joint, state = moved_to(device, computed_on(device, started, *grounder_sweep.corpus(scenes), generator))
    return grounder_sweep.our_seconds(joint, state, grounder_sweep.SWEEPS[scenes], generator)


def fit_seconds(size: gsem_fit.Size, device: torch.device) -> float:
    gsem_fit.begin()
    world = gsem_fit.World(size.words)
    training_set = world.training_set(*world.draw(size.items, size.views))
    return timed(lambda: gsem_fit.our_fit(training_set, device.type), FITS)[0]


def run() -> list[Row]:
    if not torch.cuda.is_available():
        return []
    works = {f"Grounder sweep, {scenes:,} scenes": partial(sweep_seconds, scenes) for scenes in grounder_sweep.SWEEPS}
    works |= {f"GSEM fit, {size.words:,} words": partial(fit_seconds, size) for size in gsem_fit.SIZES}
    card, peer = torch.cuda.get_device_name(), f"ours on {torch.get_num_threads()} CPU threads"
    return [(f"{work}, on {card}", peer, *map(seconds, DEVICES)) for work, seconds in works.items()]
