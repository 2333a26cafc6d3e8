"""The parser's training data: written sentences, generated ones and self-labelled ALFRED, augmented anew each epoch."""

import random
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any

from lightning import LightningDataModule
from sentencepiece import SentencePieceProcessor
from torch.utils.data import DataLoader

from groundcore.parsing.tokenization import InputBatch, collate_texts, encode_text, fold_text, split_words
from recipes.parser.alfred import Command, is_consistent
from recipes.parser.annotation import parse_annotation, read_lines
from recipes.parser.augmentation import Augmenter, Example
from recipes.parser.generator import SentenceGenerator
from recipes.parser.targets import Targets, build_targets

SENTENCE_DIRECTORY = Path(__file__).with_name("sentences")
VALIDATION_MODULUS = 25  # one written sentence in this many is held out
GENERATED_RATIO = 0.2  # to the written sentences, in each epoch
ALFRED_RATIO = 0.06
ALFRED_POOL_SIZE = 4_000
MIN_WORD_COUNT = 2
BATCHES_PER_BUCKET = 30  # consecutive examples that are sorted by length, to limit padding


def load_written_examples() -> list[Example]:
    paths = sorted(SENTENCE_DIRECTORY.glob("*.txt"))
    return [Example(parse_annotation(line), path.stem.partition("-")[0]) for path in paths for line in read_lines(path)]


class ParserData(LightningDataModule):
    def __init__(
        self, tokenizer: SentencePieceProcessor, commands: Sequence[Command], batch_size: int, worker_count: int
    ) -> None:
        super().__init__()
        self.tokenizer, self.commands, self.batch_size, self.worker_count = (
            tokenizer,
            commands,
            batch_size,
            worker_count,
        )
        self.training, self.validation = list[Example](), list[Example]()
        for example in load_written_examples():
            is_held_out = zlib.crc32(fold_text(example.graph.text).encode()) % VALIDATION_MODULUS == 0
            (self.validation if is_held_out else self.training).append(example)
        self.self_labelled: list[Example] = []

    def list_known_words(self) -> dict[str, list[str]]:
        """Return, by language, the words that recur in training. The parser needs no hint about these."""
        generator, counts = SentenceGenerator(random.Random(0)), defaultdict[str, Counter[str]](Counter)
        generated = [Example(parse_annotation(generator.generate_line()), "en") for _ in range(len(self.training))]
        for graph, language, _ in [*self.training, *generated]:
            counts[language].update(fold_text(graph.text[start:end]) for start, end in split_words(graph.text))
        return {
            language: sorted(word for word, count in word_counts.items() if count >= MIN_WORD_COUNT)
            for language, word_counts in counts.items()
        }

    def train_dataloader(self) -> DataLoader[Any]:
        assert self.trainer and self.trainer.max_epochs
        rng, count = random.Random(self.trainer.current_epoch), len(self.training)
        if self.commands and not self.self_labelled and 2 * self.trainer.current_epoch >= self.trainer.max_epochs:
            self.self_labelled = self._label_commands(self.trainer.lightning_module)
        alfred = rng.sample(self.self_labelled, min(len(self.self_labelled), int(ALFRED_RATIO * count)))
        generator = SentenceGenerator(rng)
        generated_count = int((GENERATED_RATIO + ALFRED_RATIO) * count) - len(alfred)
        generated = [Example(parse_annotation(generator.generate_line()), "en") for _ in range(generated_count)]
        augmenter = Augmenter([*self.training, *generated, *alfred], rng)
        examples = [augmenter.augment_example(example) for example in [*self.training, *generated, *alfred]]
        rng.shuffle(examples)
        batches = [
            batch
            for bucket in batched(examples, BATCHES_PER_BUCKET * self.batch_size, strict=False)
            for batch in batched(sorted(bucket, key=self._count_pieces), self.batch_size, strict=False)
        ]
        rng.shuffle(batches)
        return DataLoader(batches, batch_size=None, collate_fn=self.collate_examples, num_workers=self.worker_count)  # type: ignore[arg-type]

    def collate_examples(self, examples: Sequence[Example]) -> tuple[InputBatch, Targets]:
        texts = [encode_text(self.tokenizer, example.graph.text, example.hints) for example in examples]
        return collate_texts(texts), build_targets([example.graph for example in examples], texts)

    def _count_pieces(self, example: Example) -> int:
        return len(self.tokenizer.encode(example.graph.text.lower()))

    def _label_commands(self, module: Any) -> list[Example]:
        commands = random.Random(0).sample(self.commands, min(len(self.commands), ALFRED_POOL_SIZE))
        graphs = module.predict_graphs([command.text for command in commands])
        return [
            Example(graph, "en")
            for graph, command in zip(graphs, commands, strict=True)
            if is_consistent(graph, command)
        ]
