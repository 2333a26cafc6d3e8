import gzip
import sys

import numpy as np
import pytest
import torch
from gensim.models import FastText
from gensim.models.fasttext import save_facebook_model
from torch.nn.functional import normalize

from groundcore.errors import WordgroundError
from groundcore.pretrained import Pretrained
from groundcore.text import embeddings
from groundcore.text.embeddings import Embedder
from groundcore.text.tokens import tokenize

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["The red cup, beside the Turquoise thingamajig.", "cup", "A can can roll"]


def uses(*texts):
    return [(text, token) for text in texts for token in tokenize(text)]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A small FastText model, and a folder with it in both formats."""
    sentences = [["the", colour, thing] for colour in ("red", "green", "café") for thing in ("cup", "ball")] * 20
    model, folder = FastText(sentences, vector_size=12, bucket=500, workers=1), tmp_path_factory.mktemp("fasttext")
    save_facebook_model(model, str(folder / "model.bin"))
    model.wv.save_word2vec_format(folder / "model.vec")
    for name in ("model.bin", "model.vec"):
        (folder / f"{name}.gz").write_bytes(gzip.compress((folder / name).read_bytes()))
    return model.wv, folder


@pytest.mark.parametrize("name", ["model.bin", "model.vec", "model.bin.gz", "model.vec.gz", ""])
def test_fasttext_gives_the_trained_vectors_and_builds_new_ones_if_it_can(trained, name):
    vectors, folder = trained
    words = ["red", "cup", "café", "red", "cups"]
    expected = normalize(torch.tensor(np.array([vectors[word] for word in words])))
    if ".vec" in name:
        expected[-1] = 0
    torch.testing.assert_close(Embedder.fasttext(str(folder / name))(uses(" ".join(words))), expected)


@pytest.mark.parametrize("suffix", [".bin", ".vec", ".bin.gz", ".vec.gz"])
@pytest.mark.parametrize("damage", ["missing", "empty", "text", "binary", "cut early", "cut late"])
def test_bad_fasttext_files_are_refused_by_name(trained, tmp_path, suffix, damage):
    whole, path = (trained[1] / f"model{suffix}").read_bytes(), tmp_path / f"bad{suffix}"
    contents = {
        "empty": b"",
        "text": b"these are not vectors\n",
        "binary": bytes(range(256)),
        "cut early": whole[:100],
        "cut late": whole[: len(whole) // 2],
    }
    if damage != "missing":
        path.write_bytes(contents[damage])
    with pytest.raises(WordgroundError, match=f"bad{suffix}"):
        Embedder.fasttext(str(path))(uses("red"))


def test_a_file_of_another_type_is_not_taken_for_a_hub_name(tmp_path):
    (tmp_path / "wiki.en.zip").touch()
    with pytest.raises(WordgroundError, match=r"wiki.en.zip: FastText vectors end in"):
        Embedder.fasttext(str(tmp_path / "wiki.en.zip"))(uses("red"))


@pytest.mark.parametrize(
    ("name", "module", "command"),
    [
        ("other.bin", "fasttext", r'pip install "\.\[fasttext\]"'),
        ("other.vec", "gensim.models", r"python scripts/install_gensim\.py"),
    ],
)
def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch, name, module, command):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(WordgroundError, match=command):
        Embedder.fasttext(str(tmp_path / name))(uses("red"))


@pytest.fixture(scope="module")
def plain_states():
    """Return one text's pieces and their states, with no batching and no packed layers."""
    source = Pretrained.pin(ENCODER)
    tokenizer, network = source.load_tokenizer(), source.load().eval().requires_grad_(False)

    def states(text):
        return tokenizer.tokenize(text, add_special_tokens=True), network(**tokenizer(text, return_tensors="pt"))[0][0]

    return states


@pytest.fixture(params=[2, 64])
def any_batch(request, monkeypatch):
    monkeypatch.setattr(embeddings, "BATCH", request.param)


def test_a_word_alone_is_the_mean_of_all_its_pieces(plain_states, any_batch):
    expected = torch.stack([plain_states(token.word)[1].mean(0) for _, token in uses(*TEXTS)])
    torch.testing.assert_close(Embedder(Pretrained.pin(ENCODER), "word")(uses(*TEXTS)), normalize(expected))


def test_a_word_in_context_is_the_mean_of_its_own_pieces(plain_states, any_batch):
    words = []
    for text in TEXTS:
        for piece, state in zip(*plain_states(text), strict=True):
            if piece.startswith("##"):
                words[-1].append(state)
            elif piece.isalpha():
                words.append([state])
    assert max(map(len, words)) > 1
    expected = normalize(torch.stack([torch.stack(pieces).mean(0) for pieces in words]))
    torch.testing.assert_close(Embedder(Pretrained.pin(ENCODER), "context")(uses(*TEXTS)), expected)
