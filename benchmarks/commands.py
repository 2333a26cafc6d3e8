"""Each command from a cold start on a real frame of four objects, with an empty cache of features."""

import tempfile
from pathlib import Path

from bench import Row, command_row, measured, training
from real_frames import frame_folder

from groundcore import hub
from groundcore.prior.siglip import SIGLIP2
from groundcore.vision.segmentation.sam import SAM2

KNOWN, NEW = "the red mug", "the crimson mug behind the pudding basin"  # the second has to be embedded
SIGLIP_FOLDER, SAM_FOLDER = (str(source.folder(hub.CONFIG, hub.WEIGHTS)) for source in (SIGLIP2, SAM2))
WEIGHTS = f"""import torch, transformers
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
transformers.AutoModel.from_pretrained({SIGLIP_FOLDER!r})
transformers.Sam2Model.from_pretrained({SAM_FOLDER!r})"""


def rows_in(scratch: Path) -> list[Row]:
    frame, gsem, bayes = frame_folder("test33"), scratch / "gsem/model.ckpt", scratch / "bayes/model.ckpt"
    measured("-m", "wordground", "render", scratch / "scenes", "--scenes", 12, cache=scratch)
    for model in ("gsem", "bayes"):
        measured("-m", "wordground", *training(scratch / "scenes", scratch / model, f"model={model}"), cache=scratch)

    def cold(work: str, *arguments: object) -> Row:
        return command_row(work, *arguments, cache=Path(tempfile.mkdtemp(dir=scratch)))

    rows = [cold("`--help`", "--help")]
    for work, text in (("`find base`, with known phrases", KNOWN), ("... with a new phrase", NEW)):
        pairs = [(measured("-c", WEIGHTS, cache=scratch)[0], cold(work, "find", "base", frame, text)) for _ in range(3)]
        title, _, _, ours = min((row for _, row in pairs), key=lambda row: row[-1])
        rows.append((title, "importing torch and opening the weights", min(theirs for theirs, _ in pairs), ours))
    return [
        *rows,
        cold("`describe`, with GSEM", "describe", gsem, frame),
        cold("`teach`, with GSEM", "teach", gsem, frame, "a dax", "--object", 1, "--out", scratch / "new.ckpt"),
        cold("`ground`", "ground", bayes, frame, NEW),
        cold("`segment`", "segment", frame, "--out", scratch / "masks"),
        cold("... by geometry alone", "segment", frame, "--out", scratch / "masks", "--segmenter", "geometry"),
    ]


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return rows_in(Path(folder))
