"""The command that keeps a model loaded."""

import gc
import secrets
import socket
from argparse import Namespace

import uvicorn

from groundcore.errors import WordgroundError
from wordground.cli.inputs import model_of, pictures_at
from wordground.cli.output import print_json, say
from wordground.server.app import make_app
from wordground.server.guard import is_loopback
from wordground.server.session import Session


def serve(options: Namespace) -> None:
    host, model = options.host, model_of(options)
    pictures = pictures_at([options.frames]) if options.frames else []
    top = options.frames and (options.frames if options.frames.is_dir() else options.frames.parent)
    try:
        listener = socket.create_server((host, options.port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise WordgroundError(
            f"cannot listen on {host}, port {options.port} ({error}). Choose another --port."
        ) from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        session = Session(model, options.data, {one.path.relative_to(top).as_posix(): one for one in pictures})
        model.warm_up()
        gc.freeze()
        gc.set_threshold(700)  # Python's own, so that the frames that are let go do not pile up
        address, port = listener.getsockname()[:2]
        token = None if is_loopback(address) else secrets.token_urlsafe(24)
        name = socket.gethostname() if address in ("0.0.0.0", "::") else f"[{address}]" if ":" in address else address
        url = f"http://{name}:{port}"
        if options.json:
            print_json({"url": url, "token": token} if token else {"url": url})
        else:
            say(f"Open {url}/" + (f"?token={token}" if token else ""))
            say(f"What you teach is kept in {options.data}. Ctrl-C stops the server.")
        uvicorn.Server(uvicorn.Config(make_app(session, token), log_level="warning", proxy_headers=False)).run(
            [listener]
        )
