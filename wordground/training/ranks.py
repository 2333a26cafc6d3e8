"""Several devices. Lightning or torchrun starts a rank for each, and only rank zero prints and has the run's folder."""

import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.plugins.environments import ClusterEnvironment, LightningEnvironment, TorchElasticEnvironment
from lightning.pytorch.strategies import DDPStrategy
from torch import distributed

from groundcore.devices import from_each_rank
from groundcore.errors import WordgroundError
from wordground.training.loggers import quiet_lightning

PATIENCE = timedelta(days=7)  # the others wait for as long as rank zero works alone

by_torchrun = TorchElasticEnvironment.detect


class RanksLost(WordgroundError):
    """The ranks are out of step, so they can do no more together."""


class SharedFit(DDPStrategy):
    def __init__(self) -> None:
        has_nccl = torch.cuda.is_available() and distributed.is_nccl_available()
        super().__init__(process_group_backend="cpu:gloo,cuda:nccl" if has_nccl else "gloo", timeout=PATIENCE)

    def configure_ddp(self) -> None:
        if self.model is not None and list(self.model.parameters()):  # a sampler has no gradients to share
            super().configure_ddp()

    def load_checkpoint(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        return self.broadcast(super().load_checkpoint(*arguments, **options) if self.is_global_zero else {})

    def on_train_start(self) -> None:
        # Lightning answers SIGTERM with a broadcast that the other ranks do not expect. A killed run resumes anyway.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def environment() -> ClusterEnvironment:
    """Left to guess, Lightning would take the tasks of a Slurm, LSF or MPI job for ranks."""
    return TorchElasticEnvironment() if by_torchrun() else LightningEnvironment()


def count() -> int:
    return distributed.get_world_size() if distributed.is_available() and distributed.is_initialized() else 1


def check_devices(trainer: Trainer) -> None:
    devices, nodes = trainer.num_devices, trainer.num_nodes
    if devices * nodes != (int(os.environ["WORLD_SIZE"]) if by_torchrun() else devices):
        raise WordgroundError(
            f"trainer.devices={devices} and trainer.num_nodes={nodes} do not match the ranks that were started. "
            f"Launch with torchrun --nproc-per-node={devices} --nnodes={nodes}, or change them."
        )


@contextmanager
def launched(trainer: Trainer) -> Iterator[None]:
    """Have Lightning start the same command for each other device, or meet the ranks that torchrun has started."""
    if trainer.strategy.launcher is None:
        yield
        return
    if not by_torchrun():
        os.environ.setdefault("GLOO_SOCKET_IFNAME", min(socket.if_nameindex())[1])  # loopback
    with quiet_lightning():
        trainer.strategy.launcher.launch(trainer.strategy.setup_environment)
    try:
        yield
        if trainer.is_global_zero:
            from_rank_zero(None)  # no more work
    except RuntimeError as error:
        if "gloo/transport" not in str(error):  # a closed connection has no exception type of its own
            raise
        if trainer.is_global_zero:  # which otherwise has said why it stopped
            raise RanksLost("another rank has stopped. Repeat the command with the run's out=.") from error


def from_rank_zero(value: Any = None) -> Any:
    message = [value]
    if count() > 1:
        distributed.broadcast_object_list(message)
    return message[0]


def on_all_or_none[Value](work: Callable[[], Value]) -> Value:
    """Do the work on each rank. If any refuses it, all raise that error, and so stay in step."""
    error = None
    try:
        outcome = work()
    except WordgroundError as own:
        error = own
    for rank, refusal in enumerate(from_each_rank(error, count())):
        if refusal:
            raise WordgroundError(f"rank {rank}: {refusal}") if rank else refusal
    return outcome
