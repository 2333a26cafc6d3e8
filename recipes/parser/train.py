"""Train the request parser, and write its weights into the package.

python -m recipes.parser.train [--alfred FILE] [--epochs N]

An interrupted run resumes from its last epoch.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from lightning import LightningModule, Trainer, seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint
from safetensors.torch import save_file
from sentencepiece import SentencePieceProcessor
from torch import Tensor

from groundcore.parsing.categories import WEIGHTS_KEY, NeedEncoder
from groundcore.parsing.decoding import decode_texts
from groundcore.parsing.encoder import WEIGHTS_PATH, load_encoder, load_tokenizer
from groundcore.parsing.graph import SpanGraph
from groundcore.parsing.network import ParserNetwork
from groundcore.parsing.tokenization import InputBatch, encode_text
from recipes.parser.alfred import read_commands
from recipes.parser.categories import fit_categories
from recipes.parser.data import ParserData
from recipes.parser.targets import Targets, compute_loss

LEARNING_RATE = 1.5e-3
WARMUP_FRACTION = 0.05


class ParserModule(LightningModule):
    def __init__(self, network: ParserNetwork, tokenizer: SentencePieceProcessor) -> None:
        super().__init__()
        self.network, self.tokenizer = network.train(), tokenizer
        network.encoder.eval()  # augmentation regularises it, so its dropout would only cost time
        self.strict_loading = False

    def training_step(self, batch: tuple[InputBatch, Targets]) -> Tensor:
        loss = compute_loss(self.network(batch[0]), batch[1])
        self.log("loss", loss, prog_bar=True, on_epoch=True, batch_size=len(batch[1].intent))
        return loss

    def configure_optimizers(self) -> Any:
        parameters = [parameter for parameter in self.parameters() if parameter.requires_grad]
        optimizer = torch.optim.AdamW(parameters, LEARNING_RATE, betas=(0.9, 0.98), weight_decay=0.02)
        step_count = self.trainer.estimated_stepping_batches
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: max(0, min((step + 1) / (WARMUP_FRACTION * step_count), 1 - step / step_count))
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["state_dict"] = {f"network.{key}": value for key, value in self.network.get_trained_state().items()}

    def predict_graphs(self, texts: Sequence[str]) -> list[SpanGraph]:
        encoded = [encode_text(self.tokenizer, text) for text in texts]
        decodings = decode_texts(self.network.eval(), encoded)
        self.network.train().encoder.eval()
        return [decoding.graphs[0][0] for decoding in decodings]


def summarize_graph(graph: SpanGraph) -> object:
    """Return what must agree between two parses: the intent, and each entity's nouns, role, modifiers and landmarks."""
    names = {key: "".join("".join(map(graph.get_text, graph.get_heads(key))).split()) for key in graph.entities}
    modifiers = {
        (span.tag, span.degree, span.is_negated, span.is_destination, *map(names.get, (*span.owners, *span.landmarks)))
        for span in graph.spans
    }
    return graph.intent, {(names[key], entity.role != "none") for key, entity in graph.entities.items()}, modifiers


def evaluate_module(module: ParserModule, data: ParserData) -> dict[str, float]:
    """Return the share of the held-out written sentences that are parsed exactly, by language."""
    results = defaultdict(list)
    predictions = module.predict_graphs([example.graph.text for example in data.validation])
    for (expected, language, _), predicted in zip(data.validation, predictions, strict=True):
        results["intent"].append(expected.intent == predicted.intent)
        for key in ("all", language):
            results[key].append(summarize_graph(expected) == summarize_graph(predicted))
    return {key: round(mean(values), 3) for key, values in results.items()}


def save_parser(state: dict[str, Tensor], data: ParserData, path: Path) -> None:
    """Write the network's trained parameters `state`, with the category model and the known words."""
    categories, category_weights = fit_categories(NeedEncoder(data.tokenizer), data.training)
    weights = {
        name: value.half().cpu().contiguous() for name, value in (state | {WEIGHTS_KEY: category_weights}).items()
    }
    metadata = {"categories": categories, "known_words": data.list_known_words()}
    save_file(weights, path, {key: json.dumps(value, ensure_ascii=False) for key, value in metadata.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--alfred", type=Path, help="ALFRED's training commands, as JSON Lines")
    parser.add_argument("--epochs", type=int, default=9)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--run-directory", type=Path, default=Path("checkpoints/parser"))
    parser.add_argument("--output", type=Path, default=WEIGHTS_PATH)
    options = parser.parse_args()

    seed_everything(0)
    tokenizer = load_tokenizer()
    data = ParserData(
        tokenizer, read_commands(options.alfred) if options.alfred else [], options.batch_size, options.workers
    )
    module = ParserModule(ParserNetwork(load_encoder()), tokenizer)
    trainer = Trainer(
        devices=1,
        max_epochs=options.epochs,
        gradient_clip_val=5.0,
        reload_dataloaders_every_n_epochs=1,
        default_root_dir=options.run_directory,
        callbacks=[ModelCheckpoint(options.run_directory, filename="last", enable_version_counter=False)],
    )
    last_path = options.run_directory / "last.ckpt"
    trainer.fit(module, data, ckpt_path=last_path if last_path.exists() else None)

    save_parser(module.network.get_trained_state(), data, options.output)
    print(f"{len(data.self_labelled)} self-labelled commands; exact parses: {evaluate_module(module, data)}")


if __name__ == "__main__":
    main()
