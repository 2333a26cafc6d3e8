"""The server beside Python, and under eight clients for a minute."""

import io
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from statistics import median

import httpx
import numpy as np
from bench import Row, resident, timed
from PIL import Image
from real_frames import frame_folder

import wordground
from wordground.cli.inputs import pictures_at

CLIENTS, SECONDS, REPEATS = 8, 60, 15
KNOWN = "the mug on the left"


def requests_in_turn(find: Callable[[str], object]) -> tuple[float, float]:
    """Return the median seconds for known phrases, and for a new one."""
    known = median(timed(lambda: find(KNOWN))[0] for _ in range(REPEATS))
    return known, median(timed(lambda: find(f"the model {time.time_ns() % 10**8}x"))[0] for _ in range(REPEATS))


def client(url: str, files: dict, until: float) -> int:
    """Post the frame, ask about it twenty times, and go round again. Return the number of answers."""
    with httpx.Client(base_url=url, timeout=120) as server:
        for answers in count():
            if time.monotonic() > until:
                break
            if answers % 20 == 0:
                frame = server.post("/frames", files=files).raise_for_status().json()["frame"]
            server.post(f"/frames/{frame}/find", json={"text": KNOWN}).raise_for_status()
    return answers


def uploads_of(view: wordground.View) -> dict[str, tuple[str, bytes]]:
    def png(pixels: np.ndarray) -> bytes:
        Image.fromarray(pixels).save(buffer := io.BytesIO(), "png")
        return buffer.getvalue()

    camera = json.dumps(dict(zip(("fx", "fy", "cx", "cy"), view.camera.figures, strict=False)))
    depth = png(np.rint(1000 * view.depth).astype(np.uint16))
    return {
        "colour": ("view.png", png(view.rgb)),
        "depth": ("depth.png", depth),
        "camera": ("camera.json", camera.encode()),
    }


def rows_in(scratch: str) -> list[Row]:
    files = uploads_of(frame := pictures_at([frame_folder("test33")])[0].read())
    model = wordground.load("base")
    (seen,) = model.see(frame)
    ours = requests_in_turn(lambda text: model.find(seen, text))

    command = [sys.executable, "-m", "wordground", "serve", "--port", "0", "--json", "--data", scratch]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            with httpx.Client(base_url=url, timeout=120) as server:
                server.post("/frames", files=files).raise_for_status()
                served = requests_in_turn(
                    lambda text: server.post("/frames/latest/find", json={"text": text}).raise_for_status()
                )
            with ThreadPoolExecutor(CLIENTS) as pool:
                jobs = [pool.submit(client, url, files, time.monotonic() + SECONDS) for _ in range(CLIENTS)]
                sizes = [time.sleep(SECONDS / 4) or f"{resident('VmRSS', process.pid):.2f}" for _ in range(4)]
            answers = sum(job.result() for job in jobs)
        finally:
            process.kill()
    return [
        ("A request through the server, with known phrases", "Python", ours[0], served[0]),
        ("... with a new phrase", "Python", ours[1], served[1]),
        (f"... each of {answers:,}, from {CLIENTS} clients ({', '.join(sizes)} GB)", "", None, SECONDS / answers),
    ]


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return rows_in(f"{folder}/taught")
