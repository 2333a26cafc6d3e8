"""A Gibbs sweep of a Gaussian mixture, in seconds a chain, beside bayesm's `rnmixGibbs` (Debian's r-cran-bayesm).

Install libopenblas0-pthread too: on the reference BLAS the peer takes twice as long.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import torch
from bench import Row
from torch import Tensor

from bayes import mixtures
from bayes.preparation import Options
from bayes.priors import mixture_prior

DIM, CLUSTERS, SPREAD = 15, 20, 0.3
SWEEPS = {600: 1000, 60_000: 30}  # by rows
PEER_PROCESSES = 2
PRIOR = mixture_prior(torch.eye(DIM).double() * SPREAD**2, None)._replace(clusters=CLUSTERS)


def blobs(count: int) -> Tensor:
    """Deal the rows out to the blobs in turn. That is how bayesm starts, so both samplers start from the truth."""
    generator = torch.Generator().manual_seed(0)
    centres = torch.randn(CLUSTERS, DIM, generator=generator)
    return centres[torch.arange(count) % CLUSTERS] + SPREAD * torch.randn(count, DIM, generator=generator)


def our_seconds(rows: Tensor, sweeps: int) -> float:
    chains, generator = Options().chains, torch.Generator().manual_seed(0)
    terms, truth = mixtures.quadratic_terms(rows), (torch.arange(len(rows)) % CLUSTERS).expand(chains, -1)
    cluster = mixtures.sweep(terms, truth, PRIOR, generator)
    began = time.perf_counter()
    for _ in range(sweeps):
        cluster = mixtures.sweep(terms, cluster, PRIOR, generator)
    return (time.perf_counter() - began) / sweeps / chains


def peer_seconds(rows: Tensor, sweeps: int) -> float:
    """Run a chain on each core at once."""
    settings = (DIM, CLUSTERS, sweeps, PRIOR.concentration, PRIOR.strength, PRIOR.dof, float(PRIOR.scatter[0, 0]))
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        rows.double().numpy().tofile(file := Path(folder, "rows"))
        command = list(map(str, ("Rscript", Path(__file__).with_name("rnmix_gibbs.R"), file, *settings)))
        peers = [subprocess.Popen(command, stdout=subprocess.PIPE, env=one_thread) for _ in range(PEER_PROCESSES)]
        return 1 / sum(1 / float(peer.communicate()[0]) for peer in peers)


@torch.inference_mode()
def run() -> list[Row]:
    table = []
    for count, sweeps in SWEEPS.items():
        rows, work = blobs(count), f"Gaussian-mixture sweep a chain, {count:,} rows"
        table.append((work, "bayesm rnmixGibbs", peer_seconds(rows, sweeps), our_seconds(rows, sweeps)))
    return table
