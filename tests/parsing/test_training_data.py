"""The annotation format, the training targets and the decoder agree with one another."""

import random

import pytest
import torch

from groundcore.parsing.building import build_query
from groundcore.parsing.decoding import decode_logits
from groundcore.parsing.encoder import load_tokenizer
from groundcore.parsing.graph import INTENTS
from groundcore.parsing.network import WORD_LABELS, Logits
from groundcore.parsing.tokenization import encode_text
from recipes.parser.alfred import Command, is_consistent
from recipes.parser.annotation import parse_annotation
from recipes.parser.augmentation import Augmenter, Example
from recipes.parser.data import load_written_examples
from recipes.parser.generator import SentenceGenerator
from recipes.parser.targets import build_targets, compute_loss


@pytest.fixture(scope="module")
def examples():
    generator = SentenceGenerator(random.Random(0))
    return [
        *load_written_examples(),
        *(Example(parse_annotation(generator.generate_line()), "en") for _ in range(2000)),
    ]


def build_oracle_logits(targets):
    labels = {
        name: 30.0 * torch.nn.functional.one_hot(targets.labels[..., index].clamp(min=0), len(values))
        for index, (name, values) in enumerate(WORD_LABELS.items())
    }
    intent = 30.0 * torch.nn.functional.one_hot(targets.intent, len(INTENTS))
    return Logits(intent, labels, 30.0 * targets.arcs)


def test_decoding_the_training_targets_recovers_the_labelled_query(examples):
    tokenizer, matches = load_tokenizer(), []
    graphs = [graph for graph, *_ in examples[::20] if not any(span.tag == "use" for span in graph.spans)]
    for graph in graphs:
        text = encode_text(tokenizer, graph.text)
        logits = build_oracle_logits(build_targets([graph], [text]))
        decoded, _ = decode_logits(text, logits.select_text(0, len(text.words))).graphs[0]
        matches.append(build_query(decoded) == build_query(graph))
    assert sum(matches) > 0.97 * len(matches) > 500  # the rest have punctuation at the edge of a span, or the like


def test_the_loss_is_least_at_the_labels():
    graph = parse_annotation("command: get the [red cup|1 pick] [on|on 1 2] the [book|2]")
    other = parse_annotation("command: get the [red cup|1] [on|on 2 1] the [book|2 pick]")
    texts = [encode_text(load_tokenizer(), graph.text)]
    expected, wrong = (build_targets([one], texts) for one in (graph, other))
    assert compute_loss(build_oracle_logits(expected), expected) < 1
    assert compute_loss(build_oracle_logits(wrong), expected) > 30


def test_augmentation_keeps_spans_on_words(examples):
    augmenter = Augmenter(examples, random.Random(0))
    for example in examples[::5]:
        graph = augmenter.augment_example(example).graph
        assert len(graph.spans) >= len(example.graph.spans)
        assert all(any(map(str.isalnum, graph.get_text(span))) for span in graph.spans), graph.text


@pytest.mark.parametrize(
    "line",
    [
        "order: [cup|1]",
        "command: [cup|1 fetch]",
        "command: [cup|1] [on|on 1 2]",
        "command: [on|on 1]",
        "command: [[cup|1]",
    ],
)
def test_a_malformed_annotation_is_refused(line):
    with pytest.raises(ValueError, match=r"."):
        parse_annotation(line)


@pytest.mark.parametrize(
    ("target", "destination", "expected"), [("pen", "sidetable", True), ("sidetable", "pen", False), ("pen", "", False)]
)
def test_a_self_labelled_command_must_agree_with_its_classes(target, destination, expected):
    graph = parse_annotation("command: put the [pen|1 place] [on|>on 1 2] the [black table|2]")
    assert is_consistent(graph, Command(graph.text, target, destination)) == expected
