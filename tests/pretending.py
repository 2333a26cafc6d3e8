"""An accelerator for machines that have none: CPU tensors that claim another device, and keep to CUDA's rules."""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device
from torch.utils._pytree import tree_leaves, tree_map

PRETEND, CPU = torch.device("lazy"), torch.device("cpu")


def is_away(tensor):
    return getattr(tensor, "away", False)


class Pretending(TorchFunctionMode):
    operations = 0  # on the device

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if function is torch.device:
            return function(*args, **kwargs)
        if name == "__get__" and function.__self__.__name__ == "device" and is_away(args[0]):
            return PRETEND
        if function in _device._device_constructors() and kwargs.get("device") is None:
            kwargs["device"] = _device.CURRENT_DEVICE or CPU
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        named = [
            torch.device(leaf)
            for leaf in leaves
            if isinstance(leaf, torch.device) or (isinstance(leaf, str) and leaf == "cpu")
        ]
        away = named[0] == PRETEND if named else name != "cpu" and any(map(is_away, tensors))
        if away and not named:
            # CUDA takes plain numbers from the host, and indices too.
            indices = tree_leaves(args[1]) if name in ("__getitem__", "__setitem__") and is_away(args[0]) else []
            left = [one for one in tensors if one.dim() and not is_away(one) and not any(one is i for i in indices)]
            if left or name == "numpy":
                raise RuntimeError(f"{name} met tensors on two devices")
        args, kwargs = tree_map(lambda leaf: CPU if isinstance(leaf, torch.device) else leaf, (args, kwargs))
        result = function(*args, **kwargs)
        if name in ("to", "cpu") and is_away(result) != away:
            result = result.clone()
        for leaf in tree_leaves(result) if away else ():
            if isinstance(leaf, torch.Tensor):
                leaf.away = True
        self.operations += away
        return result


@contextmanager
def pretend_accelerator(monkeypatch):
    generator = torch.Generator
    monkeypatch.setattr(torch, "Generator", lambda *_: generator())
    with Pretending() as mode:
        yield mode
