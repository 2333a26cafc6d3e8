"""The command that fetches a model's networks ahead of its first answer."""

from argparse import Namespace

from groundcore import hub
from groundcore.parsing.encoder import ENCODER, download_encoder
from wordground.cli.output import emit
from wordground.model import load


def download(options: Namespace) -> None:
    model, fetched = load(options.checkpoint), [ENCODER]
    download_encoder()
    for source in model.checkpoint.recipe.backbones:
        is_timm = "pretrained_cfg" in source.read_json("config.json")
        source.folder(hub.WEIGHTS, *([] if is_timm else [hub.PREPROCESSOR]))
        fetched.append(source)
    if semantics := getattr(model.grounder, "semantics", None):
        semantics.embedder.download()
        fetched.append(semantics.embedder.source)
    if sam := model.segmenter.sam:
        sam.download()
        fetched.append(sam.source)
    if model.prior:
        model.prior.download()
        fetched.append(model.prior.source)
    lines = ({"name": source.name, "revision": source.revision} for source in dict.fromkeys(fetched))
    emit(lines, options.json, ["network", "revision"], lambda line: list(line.values()))
