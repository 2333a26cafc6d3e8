"""Pretrained networks: pinned to a revision, loaded from whole files, and made quick for inference."""

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from sentencepiece import SentencePieceProcessor
from threadpoolctl import ThreadpoolController
from torch import Tensor, nn

from groundcore import hub
from groundcore.errors import WordgroundError, needing

# Loading switches transformers' logging and torch's default generator, and both belong to the whole process.
_LOADING = threading.RLock()
CPU = torch.device("cpu")
GELUS = {"GELUActivation": "none", "GELU": "none", "GELUTanh": "tanh"}  # by class, oneDNN's name for its formula


@dataclass(frozen=True)
class Pretrained:
    """A model on the Hugging Face hub at one commit, or a local folder with no revision."""

    name: str
    revision: str | None = None

    @classmethod
    def pin(cls, name: str) -> Pretrained:
        """Fix the revision that `name`, or `name@revision`, means today."""
        if Path(name).is_dir():
            return cls(str(Path(name).resolve()))
        name, _, revision = name.partition("@")
        return cls(name, cls(name, revision or None).file("config.json").parent.name)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Pretrained:
        return cls(state["name"], state["revision"])

    def state(self) -> dict[str, Any]:
        return {"name": self.name, "revision": self.revision}

    def fingerprint(self) -> str:
        """Return a text that changes when the weights do."""
        if self.revision:
            return f"{self.name}@{self.revision}"
        return repr(
            [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(Path(self.name).glob("*"))]
        )

    def folder(self, *parts: hub.Part) -> Path:
        """Return the local folder of the model, having downloaded these parts if need be."""
        if Path(self.name).is_dir():
            return Path(self.name)
        return [hub.fetch(self.name, self.revision, part) for part in parts][-1]

    def file(self, filename: str) -> Path:
        return self.folder([[filename]]) / filename

    def read_json(self, filename: str) -> dict[str, Any]:
        file = self.file(filename)
        try:
            return json.loads(file.read_bytes())
        except (OSError, ValueError) as error:
            raise WordgroundError(f"{file}: this is missing or damaged. Name a saved pretrained model.") from error

    def load(self, model_class: str = "AutoModel") -> Any:
        """Load the network through one of transformers' classes."""
        return self._from_pretrained(model_class, hub.WEIGHTS)

    def load_tokenizer(self) -> Any:
        tokenizer = self._from_pretrained("AutoTokenizer", hub.TOKENIZER)
        # Given no vocabulary, transformers raises nothing, and reads every word as unknown.
        if len(tokenizer) <= len(tokenizer.all_special_tokens):
            raise WordgroundError(f"{self.name}: the tokenizer's files are missing. Save it beside the model.")
        return tokenizer

    def load_sentencepiece(self, filename: str) -> SentencePieceProcessor:
        """Load a SentencePiece model, which is much faster than loading the same tokenizer through transformers."""
        path = self.file(filename)
        try:
            return SentencePieceProcessor(str(path))
        except (OSError, RuntimeError) as error:
            raise WordgroundError(f"{path}: this is missing or damaged. Download it again.") from error

    def load_timm(self) -> Any:
        """Load one of timm's models, from its config and its safetensors."""
        try:
            with needing("timm", self.name):
                import timm
        except RuntimeError as error:
            raise WordgroundError(
                f"{self.name} needs timm, whose torchvision does not match this torch ({error}). "
                "Run: pip install --upgrade --force-reinstall torch torchvision"
            ) from error
        from safetensors.torch import load_file

        config = self.read_json("config.json")
        options = {"num_classes": config["num_classes"], **config.get("model_args", {})}
        with _LOADING, torch.random.fork_rng(devices=[]):
            network = timm.create_model(config["architecture"], pretrained_cfg=config["pretrained_cfg"], **options)
        network.load_state_dict(load_file(self.file("model.safetensors")))
        return network

    def _from_pretrained(self, class_name: str, part: hub.Part) -> Any:
        """Load quietly, and never run code from the hub."""
        folder = self.folder(hub.CONFIG, part)
        with _LOADING, torch.random.fork_rng(devices=[]), _quiet_transformers() as transformers:
            try:
                return getattr(transformers, class_name).from_pretrained(folder, trust_remote_code=False)
            except (OSError, ValueError, RuntimeError, SafetensorError) as error:
                cause = str(error).strip().partition("\n")[0]
                raise WordgroundError(
                    f"{folder}: cannot be loaded ({cause}). Name a saved pretrained model."
                ) from error


@contextmanager
def _quiet_transformers() -> Iterator[Any]:
    import transformers

    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield transformers
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


class PackedLinear(nn.Module):
    """A linear layer on oneDNN, with any GELU after it. With AVX-512 that can be twice as fast as torch's own."""

    def __init__(self, linear: nn.Linear, precision: torch.dtype, gelu: str | None = None) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach().to(precision), None)
        self.offset = None if linear.bias is None else linear.bias.detach().to(precision)
        self.precision, self.activation = precision, ("gelu" if gelu else "none", list[float](), gelu or "")

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs.to(self.precision), self.packed, self.offset, *self.activation)


def quickest_precision(device: torch.device) -> torch.dtype:
    """Return bfloat16 where the hardware computes in it. Emulated, it is several times slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def in_quickest_precision(device: torch.device) -> AbstractContextManager[Any]:
    precision = quickest_precision(device)
    return nullcontext() if precision == torch.float32 else torch.autocast(device.type, precision)


def one_blas_thread() -> AbstractContextManager[Any]:
    """NumPy's idle threads would spin on the cores that the networks need."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def for_inference(network: nn.Module, device: torch.device, precision: torch.dtype = torch.float32) -> nn.Module:
    """Freeze the network and prepare its linear layers. With a lower precision, call it under autocast."""
    network = network.float().eval().requires_grad_(False).to(device)
    onednn_wins = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
    pack = device.type == "cpu" and onednn_wins
    for parent in list(network.modules()):
        for name, child in list(parent.named_children()):
            if type(child) is nn.Linear and pack:
                setattr(parent, name, PackedLinear(child, precision, _take_gelu(parent, name)))
            elif type(child) is nn.Linear:
                child.to(precision)
    return network


def _take_gelu(block: nn.Module, layer: str) -> str | None:
    """If this is the first layer of a two-layer perceptron, take the GELU out from after it and return its formula."""
    if layer in ("fc1", "proj_in") and not getattr(block, "layers", None):
        for name, child in block.named_children():
            if formula := GELUS.get(type(child).__name__):
                setattr(block, name, nn.Identity())
                return formula
    return None
