"""The routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from importlib.metadata import version
from importlib.resources import files
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Depends, FastAPI, File, Form, Query, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from PIL import Image
from starlette.exceptions import HTTPException

from groundcore.errors import WordgroundError
from wordground.server import shapes
from wordground.server.frames import Frame, NotFound, Upload
from wordground.server.guard import Guard, refusal
from wordground.server.session import Session

PAGE = {
    "index.html": ("wordground.server", "static/index.html", "text/html"),
    "page.js": ("wordground.server", "static/page.js", "text/javascript"),
    "stage.js": ("wordground.server", "static/stage.js", "text/javascript"),
    "page.css": ("wordground.server", "static/page.css", "text/css"),
    "style.css": ("wordground.report", "templates/style.css", "text/css"),
}
MOST_SUGGESTIONS = 20

Line = dict[str, Any]
routes = APIRouter()


def make_app(session: Session, token: str | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        session.close()

    # FastAPI's own documentation pages load their scripts from the network.
    app = FastAPI(title="wordground", version=version("wordground"), docs_url=None, redoc_url=None, lifespan=lifespan)
    app.state.session = session
    app.include_router(routes)
    app.add_middleware(Guard, token=token)
    for kind in (WordgroundError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)
    return app


async def _session(request: Request) -> Session:
    return request.app.state.session


Served = Annotated[Session, Depends(_session)]


async def _frame(session: Served, frame: str) -> Frame:
    return session.frame(frame)


Named = Annotated[Frame, Depends(_frame)]


@routes.post("/frames")
def post_frame(
    session: Served,
    colour: Annotated[UploadFile, File(description="a picture, or an organised .pcd")],
    depth: UploadFile | None = None,
    mask: UploadFile | None = None,
    camera: Annotated[UploadFile | str | None, File(description="a camera file, or the text of camera.json")] = None,
    stream: Annotated[str | None, Form(max_length=80, description="frames with one name are watched")] = None,
) -> Line:
    """Post a frame, and get its id and its objects. `latest` also stands for the id."""
    given = {"colour": colour, "depth": depth, "mask": mask, "camera": camera}
    uploads = {
        role: Upload("", one.encode()) if isinstance(one, str) else Upload(one.filename or "", one.file.read())
        for role, one in given.items()
        if one is not None
    }
    return shapes.frame_line(session, session.post(uploads, stream))


@routes.get("/frames/{frame}")
def get_frame(session: Served, own: Named) -> Line:
    """Get a frame's objects, and what has been said of them."""
    session.refresh()
    return shapes.frame_line(session, own)


@routes.get("/frames/{frame}/picture")
def picture(own: Named, side: Annotated[int, Query(ge=16, le=4096)] = 1920) -> Response:
    (image := Image.fromarray(own.view().rgb)).thumbnail((side, side))
    return Response(shapes.encoded(image, "JPEG"), media_type="image/jpeg")


@routes.get("/frames/{frame}/mask")
def mask(session: Served, own: Named) -> Response:
    """Get each pixel's object, as a 16-bit PNG."""
    return Response(shapes.encoded(Image.fromarray(session.mask(own).astype(np.uint16)), "PNG"), media_type="image/png")


@routes.post("/frames/{frame}/describe")
def describe(session: Served, own: Named, body: shapes.Describe | None = None) -> list[Line]:
    body = body or shapes.Describe()
    namings = session.refresh().describe(session.percept(own), body.words, body.language)
    return [{"image": shapes.listed(own)["image"], **asdict(naming)} for naming in namings]


@routes.post("/frames/{frame}/find")
def find(session: Served, own: Named, body: shapes.Find) -> Line:
    match = session.find(own, body.query or body.text or "", body.replies, body.language, body.risk)
    line = {"image": shapes.listed(own)["image"], **asdict(match)}
    if body.mask:
        line["mask"] = shapes.as_base64(match.mask)
    if body.points:
        line["points"] = None if (points := match.points) is None else points.astype(float).round(4).tolist()
    return line


@routes.post("/frames/{frame}/reply")
def reply(session: Served, own: Named, body: shapes.Reply) -> Line:
    """Answer the question that a request led to. Send the request again, with all the replies so far."""
    return find(session, own, body)


@routes.post("/frames/{frame}/refer")
def refer(session: Served, own: Named, body: shapes.Refer | None = None) -> list[Line]:
    body, model, percept = body or shapes.Refer(), session.refresh(), session.percept(own)
    return [
        {"image": shapes.listed(own)["image"], "object": one, "text": model.refer(percept, one, body.language)}
        for one in (percept.ids.tolist() if body.object is None else [body.object])
    ]


@routes.post("/frames/{frame}/teach")
def teach(session: Served, own: Named, body: shapes.Teach) -> Line:
    """Say what an object is. With `replies`, it is the one that they settle the text on."""
    object = body.object
    if body.replies:
        object = session.find(own, body.text, body.replies, body.language, shapes.RISK).settled_object()
    return session.teach(own, body.text, object, body.at, body.language)._asdict()


@routes.post("/frames/{frame}/mend")
def mend(session: Served, own: Named, body: shapes.Mend) -> Line:
    return {"change": session.mend(own, body.action, body.at, body.object), **shapes.frame_line(session, own)}


@routes.delete("/changes/{change}")
def undo(session: Served, change: str) -> Line:
    """Take back a teaching or a mend."""
    session.undo(change)
    return {"undone": change}


@routes.get("/suggestions")
def suggestions(session: Served) -> list[Line]:
    """Get the objects that are most worth describing, the best first."""
    best = session.suggest()[:MOST_SUGGESTIONS]
    return [{**shapes.listed(frame), "object": object, "score": score} for frame, object, score in best]


@routes.post("/train")
def train(session: Served, body: shapes.Train | None = None) -> Line:
    """Start training on the data folder. /state gives the progress."""
    session.train((body or shapes.Train()).model)
    return state(session)


@routes.post("/checkpoint")
def checkpoint(session: Served) -> Line:
    """Save the model, with all that it has been taught, in the data folder."""
    return {"checkpoint": str(session.save())}


@routes.get("/state")
def state(session: Served) -> Line:
    model = session.refresh()
    lessons = ((one, session.frame_of(one)) for one in session.lessons)
    return {
        "model": model.checkpoint.config["model"]["name"],
        "languages": list(dict.fromkeys([*model.checkpoint.languages, *("en", "es", "hi") * bool(model.prior)])),
        "data": str(session.notebook.root),
        "version": session.version,
        "latest": session.latest,
        "frames": list(map(shapes.listed, session.frames())),
        "lessons": [{"change": one.id, "text": one.said.text, "frame": own and own.id} for one, own in lessons],
        "problems": [problem._asdict() for problem in session.problems],
        "training": session.training and session.training.state,
    }


@routes.get("/", include_in_schema=False)
@routes.get("/page/{name}", include_in_schema=False)
def page(name: Literal["index.html", "page.js", "stage.js", "page.css", "style.css"] = "index.html") -> Response:
    package, file, kind = PAGE[name]
    return Response((files(package) / file).read_bytes(), media_type=kind, headers={"cache-control": "no-cache"})


def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return refusal(422, f"{'.'.join(map(str, first['loc'][1:] or first['loc']))}: {first['msg']}.")
    if isinstance(error, HTTPException):
        return refusal(error.status_code, f"{error.detail}. /openapi.json lists what there is.")
    return refusal(404 if isinstance(error, NotFound) else 400, str(error))
