import json
import sys

import numpy as np
import pytest
import torch
import transformers

from groundcore.errors import WordgroundError
from groundcore.pretrained import Pretrained
from groundcore.vision.backbones import backbone_features, on_black_square
from groundcore.vision.objects import cut_out
from groundcore.vision.view import View

CPU = torch.device("cpu")
SIDE = 32
TRANSFORMER = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
PATCHES = {**TRANSFORMER, "image_size": SIDE, "patch_size": 8}
NETWORKS = {
    "vit": (lambda: transformers.ViTConfig(**PATCHES), lambda net, x: net(x).last_hidden_state[:, 0]),
    "resnet": (
        lambda: transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8, 16], depths=[1, 1]),
        lambda net, x: net(x).last_hidden_state.mean((2, 3)),
    ),
    "swin": (
        lambda: transformers.SwinConfig(image_size=SIDE, embed_dim=8, depths=[1], num_heads=[2], window_size=4),
        lambda net, x: net(x).last_hidden_state.mean(1),
    ),
    "clip": (
        lambda: transformers.CLIPConfig(text_config=TRANSFORMER, vision_config=PATCHES),
        lambda net, x: net.vision_model(x).last_hidden_state[:, 0],
    ),
}


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    """The references are exact, which bfloat16 is not."""
    for module in ("groundcore.vision.backbones", "groundcore.pretrained"):
        monkeypatch.setattr(f"{module}.quickest_precision", lambda device: torch.float32)


@pytest.fixture(scope="module")
def cutouts():
    rng = np.random.default_rng(0)
    return [cut_out(View(rng.integers(30, 255, (20 + n, 60, 3), dtype=np.uint8)))[0] for n in range(10)]


def pixels_of(cutouts, side, mean, std):
    squares = np.stack([on_black_square(cutout, side) for cutout in cutouts])
    return torch.tensor((squares / 255 - mean) / std).permute(0, 3, 1, 2).float()


@pytest.mark.parametrize("name", NETWORKS)
def test_features_are_those_of_the_network_run_plainly(name, cutouts, tmp_path):
    config, plainly = NETWORKS[name]
    network = transformers.AutoModel.from_config(config()).eval()
    network.save_pretrained(tmp_path)
    preprocessor = {"size": {"shortest_edge": SIDE}, "image_mean": [0.5, 0.4, 0.3], "image_std": [0.2, 0.3, 0.4]}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(preprocessor))
    expected = plainly(network, pixels_of(cutouts, SIDE, preprocessor["image_mean"], preprocessor["image_std"]))

    random_state = torch.get_rng_state()
    features = backbone_features(Pretrained.pin(str(tmp_path)), CPU, cutouts)
    torch.testing.assert_close(features, expected, atol=1e-4, rtol=1e-4)
    assert torch.equal(torch.get_rng_state(), random_state)


def test_a_timm_model_gives_its_pooled_features(cutouts, tmp_path):
    timm = pytest.importorskip("timm")
    network = timm.create_model("test_resnet").eval()
    timm.models.save_for_hf(network, tmp_path, safe_serialization=True)
    trained_on = network.pretrained_cfg
    pixels = pixels_of(cutouts, trained_on["input_size"][-1], trained_on["mean"], trained_on["std"])
    expected = network.forward_head(network.forward_features(pixels), pre_logits=True)
    torch.testing.assert_close(backbone_features(Pretrained.pin(str(tmp_path)), CPU, cutouts), expected)


def test_a_missing_timm_gives_the_command(cutouts, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    (tmp_path / "config.json").write_text('{"architecture": "vgg16", "pretrained_cfg": {}}')
    with pytest.raises(WordgroundError, match=r'pip install "\.\[timm\]"'):
        backbone_features(Pretrained.pin(str(tmp_path)), CPU, cutouts)


def test_a_text_model_is_refused(cutouts, tmp_path):
    transformers.BertModel(transformers.BertConfig(**TRANSFORMER, vocab_size=5)).save_pretrained(tmp_path)
    with pytest.raises(WordgroundError, match="does not read pictures"):
        backbone_features(Pretrained.pin(str(tmp_path)), CPU, cutouts)


def test_a_folder_without_a_model_is_refused(cutouts, tmp_path):
    with pytest.raises(WordgroundError, match=r"config\.json"):
        backbone_features(Pretrained.pin(str(tmp_path)), CPU, cutouts)


def test_the_square_keeps_the_objects_proportions(cutouts):
    rows, columns = np.nonzero(on_black_square(cutouts[0], 100).any(-1))
    assert (np.ptp(columns) + 1, np.ptp(rows) + 1) == (92, 31)
