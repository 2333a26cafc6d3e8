"""Moving tensors and work to a model's device, and between ranks."""

from collections.abc import Callable
from typing import Any

import torch
from lightning.pytorch.utilities import move_data_to_device


def moved_to[Value](device: torch.device | str, value: Value) -> Value:
    """Move every tensor, however deep it lies in tuples, lists, dicts and dataclasses."""
    return move_data_to_device(value, device)


def computed_on[Value](device: torch.device, function: Callable[..., Value], *arguments: Any) -> Value:
    """Call the function with its arguments, and every tensor that it makes, on the device. Return to the CPU."""
    if device.type == "cpu":  # a default device slows every operation
        return function(*arguments)
    with torch.device(device):
        return moved_to("cpu", function(*moved_to(device, arguments)))


def from_each_rank[Value](value: Value, ranks: int) -> list[Value]:
    """Every rank must call this, with tensors that are on the CPU. Lightning's `all_gather` takes only equal shapes."""
    values: list[Any] = [value] * ranks
    if ranks > 1:
        torch.distributed.all_gather_object(values, value)
    return values
