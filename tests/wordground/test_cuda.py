"""Training and answering on a real GPU. No network is needed, so these run on a machine without one too."""

import shutil

import pytest
import torch
from running import FIXED_CAMERA, train

import wordground

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

CUDA = ("trainer.accelerator=cuda", "trainer.devices=1", "prior=none")
BAYES = ("model=bayes", "model.cue=none", FIXED_CAMERA)
MODELS = {
    "gsem": ("model=gsem",),
    "gsem from random weights": ("model=gsem", "model.start=random"),
    "bayes": BAYES,
    "bayes word by word": (*BAYES, "model.sentences=words"),
    "logistic": ("model=logistic",),
    "per_category": ("model=per_category",),
}
THINGS = {"the red ball": 1, "the blue stick": 2, "the blue ball": 3}


@pytest.fixture(scope="module", params=MODELS)
def trained(request, toys, tmp_path_factory):
    settings = (*MODELS[request.param], *CUDA)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    run = train(toys, tmp_path_factory.mktemp("cuda"), *settings)
    assert torch.cuda.max_memory_allocated() > before
    return run, settings


def found(run, scene, device):
    model = wordground.load(run.checkpoint, device)
    return {request: model.find(scene, request).object for request in THINGS}


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_a_model_trained_on_a_gpu_answers_on_either_device(trained, toy_scene, device):
    assert found(trained[0], toy_scene, device) == THINGS


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_a_run_begun_on_a_gpu_resumes_on_either_device(trained, toys, toy_scene, tmp_path, device):
    run, settings = trained
    out = shutil.copytree(run.out, tmp_path / "run", ignore=shutil.ignore_patterns("model.ckpt", "metrics.json"))
    assert (out / "resume.ckpt").exists()
    resumed = train(toys, out, *settings, f"trainer.accelerator={device}", "resume=true")
    assert found(resumed, toy_scene, device) == THINGS
