"""What a server does, apart from HTTP: it holds frames and a model, and writes down all that it is taught."""

import re
import threading
import time
import uuid
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, reduce
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from groundcore.corpus.examples import Corpus, Pixel, Problem
from groundcore.corpus.pointing import row_pointed
from groundcore.errors import WordgroundError
from groundcore.parsing.query import Query
from groundcore.vision.features import Masked, Percept
from groundcore.vision.pictures import Picture
from groundcore.vision.segmentation.sam import EncodedPicture, Sam
from wordground.answers import Match
from wordground.model import Model, load
from wordground.server.frames import Frame, Mask, NotFound, Upload
from wordground.server.mending import Action, mended
from wordground.server.notebook import PREFIX, Lesson, Notebook, lessons_of
from wordground.server.training import Training
from wordground.teaching import Teaching
from wordground.teaching_rows import teachings_in
from wordground.watching import Watcher

MOST_POSTED, MOST_SEEN, MOST_STREAMS, MOST_MENDS = 32, 64, 8, 30
MOST_SUGGESTED_FROM = 8  # frames that have yet to be seen, for one suggestion


class TeachingOutcome(NamedTuple):
    change: str
    object: int | None
    new_words: list[str]
    changed: bool


class Session:
    """Any thread may call any method. Whatever changes the folder or the model takes its turn."""

    def __init__(self, model: Model, data: Path, pictures: Mapping[str, Picture]) -> None:
        self.start = self.model = model
        self.notebook = Notebook(data, model.checkpoint.languages[0])
        self.lessons, self.problems, self.version = list[Lesson](), list[Problem](), 0
        self.training: Training | None = None
        self.latest: str | None = None
        self._frames = {frame.id: frame for frame in map(Frame.of, pictures.values(), pictures, strict=True)}
        self._posted, self._seen = OrderedDict[str, Frame](), OrderedDict[str, Frame]()
        self._watchers, self._mends = OrderedDict[str, Watcher](), OrderedDict[str, tuple[Frame, Mask, int]]()
        self._items, self._stamp, self._turn, self._lists = dict[str, Frame](), "", threading.RLock(), threading.Lock()
        self._sight = lru_cache(1)(self._look)
        self.refresh()

    def frames(self) -> list[Frame]:
        """Of each stream, only the latest frame is listed."""
        with self._lists:
            posted = {frame.stream or frame.id: frame for frame in self._posted.values()}
            return list({one.id: one for one in (*self._frames.values(), *posted.values())}.values())

    def frame(self, id: str) -> Frame:
        with self._lists:
            id = (self.latest or "") if id == "latest" else id
            if frame := self._frames.get(id) or self._posted.get(id):
                return frame
        raise NotFound(f"there is no such frame. Only the last {MOST_POSTED} posted are kept; post it again.")

    def post(self, uploads: Mapping[str, Upload], stream: str | None = None) -> Frame:
        frame = Frame.posted(uploads, stream)
        if stream:
            with self._lists:
                watcher = _keep(self._watchers, stream, self._watchers.get(stream) or self.start.watch(), MOST_STREAMS)
            frame.id, frame.percept = uuid.uuid4().hex[: len(frame.id)], watcher.see(frame.view())
        frame = self._frames.get(frame.id) or self._posted.get(frame.id) or frame
        self.percept(frame)
        with self._lists:
            self.latest = _keep(self._posted, frame.id, frame, MOST_POSTED).id
        return frame

    def percept(self, frame: Frame) -> Percept:
        with frame.lock:
            if (percept := frame.percept) is None:
                mask = self.notebook.mended(frame.id)
                (percept,) = self.start.see(frame.source if mask is None else Masked(frame.view(), mask))
                frame.percept = percept
        if isinstance(frame.source, Picture):
            with self._lists:
                if frame.id not in self._seen and len(self._seen) == MOST_SEEN:
                    next(iter(self._seen.values())).percept = None
                _keep(self._seen, frame.id, frame, MOST_SEEN)
        return percept

    def mask(self, frame: Frame) -> Mask:
        percept = self.percept(frame)
        assert percept.surfaces
        return percept.surfaces.labels(percept.ids.tolist())

    def find(self, frame: Frame, text: str | Query, replies: Sequence[str], language: str | None, risk: float) -> Match:
        model = self.refresh()
        return reduce(model.reply, replies, model.find(self.percept(frame), text, language, risk))

    def teach(
        self, frame: Frame, text: str, object: int | None, at: Pixel | None, language: str | None
    ) -> TeachingOutcome:
        """What cannot be taught is not written, and what is written has been taught."""
        text = " ".join(text.split())
        with self._changing():
            before, percept = self.model, self.percept(frame)
            language, row = before.language(language), row_pointed(percept, object, at)
            object = None if row is None else int(percept.ids[row])
            model = before.teach_each([Teaching([percept], [(text, language)], object)])
            mask, known = self.mask(frame), {one.id for one in self.lessons}
            self.notebook.add(
                frame.id, frame.view(), mask, text, language, None if row is None else _middle(mask == object)
            )
            self._take(self.notebook.read(), model)
            new_words = model.words_beyond(before)
            return TeachingOutcome(
                next(one.id for one in self.lessons if one.id not in known), object, new_words, model is not before
            )

    def mend(self, frame: Frame, action: Action, at: Pixel | None, object: int | None) -> str:
        sight = self._sight(frame)
        with self._changing():
            self._set_mask(frame, mended(before := self.mask(frame), sight, action, at, object))
            _keep(self._mends, change := uuid.uuid4().hex, (frame, before, frame.revision), MOST_MENDS)
            return change

    def undo(self, change: str) -> None:
        """Take back one teaching or one mend, and leave what anyone else has done since."""
        with self._changing():
            (self._undo_mend if change in self._mends else self._undo_teaching)(change)

    def suggest(self) -> list[tuple[Frame, int, float]]:
        """Rank the objects of the frames that have been seen, and of a few more, less those that were described."""
        frames, model = self.frames(), self.refresh()
        frames = [one for one in frames if one.percept] + [one for one in frames if not one.percept][
            :MOST_SUGGESTED_FROM
        ]
        seen = []
        for frame in frames:
            with suppress(WordgroundError):  # it shows its error when it is opened
                seen.append((frame, self.percept(frame)))
        ranked = ((seen[one.picture][0], one.object, one.score) for one in model.suggest([own for _, own in seen]))
        described = {frame.id: {object for _, object in self.lessons_on(frame)} for frame, _ in seen}
        return [(frame, object, score) for frame, object, score in ranked if object not in described[frame.id]]

    def lessons_on(self, frame: Frame) -> Iterator[tuple[Lesson, int | None]]:
        for lesson in (one for one in self.lessons if self.frame_of(one) is frame):
            percept, row = self.percept(frame), None
            with suppress(WordgroundError):
                row = row_pointed(percept, lesson.said.object, lesson.said.at)
            yield lesson, None if row is None else int(percept.ids[row])

    def frame_of(self, lesson: Lesson) -> Frame | None:
        return self._items.get(lesson.said.item)

    def train(self, name: str) -> None:
        """Train a new model on the folder, with this one's way of seeing, and then serve it."""
        with self._changing():
            if self.training and self.training.is_running:
                raise WordgroundError("a model is being trained already. Wait for it.")
            if not self.lessons:
                raise WordgroundError("nothing has been taught yet. Describe a few objects first.")
            checkpoint, root = self.start.checkpoint, self.notebook.root.absolute()
            settings = [f"model={name}", "data=folder", f"data.root={root}", f"data.language={self.notebook.language}"]
            settings += ["data.test_fraction=0", "logger=csv", *["prior=none"] * (checkpoint.prior is None)]
            if not (checkpoint.prior or checkpoint.recipe.backbones):
                settings += ["features.backbones=[]", *["model.cue=none"] * (name == "bayes")]
            self.training = Training(settings, root / ".runs" / uuid.uuid4().hex[:8], self._trained)

    def save(self) -> Path:
        with self._changing():
            stem = f"model-{time.strftime('%Y%m%d-%H%M%S')}"
            files = (self.notebook.root / f"{stem}{f'-{number}' if number else ''}.ckpt" for number in count())
            self.model.save(file := next(one for one in files if not one.exists()))
            return file.absolute()

    def refresh(self) -> Model:
        """Learn the folder again if someone else has changed a sheet."""
        if self.notebook.stamp() != self._stamp:
            with self._turn:
                if self.notebook.stamp() != self._stamp:
                    self._replay()
        return self.model

    def close(self) -> None:
        if self.training and self.training.is_running:
            self.training.stop()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._turn, self.notebook.locked():
            self.refresh()
            yield

    def _undo_mend(self, change: str) -> None:
        frame, mask, revision = self._mends[change]
        if any(other is frame and since > revision for other, _, since in self._mends.values()):
            raise WordgroundError("the mask has been mended again since. Undo that first.")
        self._set_mask(frame, mask)
        del self._mends[change]

    def _undo_teaching(self, change: str) -> None:
        """The frame's folder may go with its last row, so its picture and mask are read first."""
        frames = filter(None, (self.frame_of(one) for one in self.lessons if one.id == change))
        kept = [(frame, frame.view(), self.mask(frame)) for frame in frames]
        self.notebook.remove(change)
        for frame, view, mask in kept:
            if isinstance(frame.source, Picture) and not frame.source.path.exists():
                frame.source = view
            self.notebook.mend(frame.id, mask)
        self._replay()

    def _replay(self) -> None:
        corpus, model = self.notebook.read(), self.start
        for source, teaching in teachings_in(corpus, self.start, problems=corpus.problems):
            try:
                model = model.teach_each([teaching])
            except WordgroundError as error:
                corpus.problems.append(Problem(source, str(error)))
        self._take(corpus, model)

    def _take(self, corpus: Corpus, model: Model) -> None:
        """The folder's items are frames too. One of ours has the id of the frame that it was made from."""
        items = {}
        for item, (picture, *_) in corpus.pictures.items():
            frame = Frame.of(picture, item)
            if re.fullmatch(f"{PREFIX}[0-9a-f]+", item):
                frame.id = item.removeprefix(PREFIX)
            with self._lists:
                items[item] = self._frames.setdefault(frame.id, self._posted.get(frame.id, frame))
        self.model, self._items, self.lessons, self.problems = model, items, lessons_of(corpus), corpus.problems
        self._stamp, self.version = self.notebook.stamp(), self.version + 1

    def _set_mask(self, frame: Frame, mask: Mask) -> None:
        (percept,) = self.start.see(Masked(frame.view(), mask))
        own = [lesson for lesson, _ in self.lessons_on(frame) if lesson.said.item == f"{PREFIX}{frame.id}"]
        for lesson in own:
            try:
                row_pointed(percept, lesson.said.object, lesson.said.at)
            except WordgroundError as error:
                raise WordgroundError(f"“{lesson.said.text}” would be about nothing. Remove that first.") from error
        self.notebook.mend(frame.id, mask)
        frame.percept, frame.revision, self.version = percept, frame.revision + 1, self.version + 1
        if own:
            self._replay()

    def _trained(self, checkpoint: Path) -> Path:
        trained = load(checkpoint, self.start.device)
        with self._changing(), self._lists:
            self.start = Model(
                replace(
                    trained.checkpoint,
                    recipe=replace(trained.checkpoint.recipe, segmenter=self.start.checkpoint.recipe.segmenter),
                ),
                trained.device,
            )
            self._watchers.clear()
            for frame in (*self._frames.values(), *self._posted.values()):
                frame.percept = None  # the new model reads other features
            self._stamp = ""
        return self.save()

    def _look(self, frame: Frame) -> EncodedPicture:
        return (self.start.segmenter.sam or Sam(device=self.start.device)).look(frame.view().rgb)


def _keep(kept: OrderedDict[str, Any], key: str, value: Any, most: int) -> Any:
    kept[key] = value
    kept.move_to_end(key)
    while len(kept) > most:
        kept.popitem(last=False)
    return value


def _middle(inside: np.ndarray) -> Pixel:
    """Return the pixel furthest from the outline, which is the likeliest to outlast a mend."""
    ((rows, columns),) = ndimage.find_objects(inside.astype(np.uint8))
    distances = ndimage.distance_transform_edt(np.pad(inside[rows, columns], 1))
    row, column = np.unravel_index(distances.argmax(), distances.shape)
    return int(columns.start + column - 1), int(rows.start + row - 1)
