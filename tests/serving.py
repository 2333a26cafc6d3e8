"""A real server in a process of its own."""

import json
import subprocess
import sys
from contextlib import contextmanager

import httpx


@contextmanager
def served(*arguments):
    """Yield a client. The server is killed outright afterwards, as by a power cut."""
    command = [sys.executable, "-m", "wordground", "serve", "--port", "0", "--json", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client
        finally:
            process.kill()


def files_of(picture):
    """Return a picture of a data folder, as a robot posts it."""
    files = {
        "colour": picture,
        "depth": picture.with_stem(f"{picture.stem}_depth"),
        "mask": picture.with_stem(f"{picture.stem}_mask"),
    }
    files["camera"] = next(file for folder in picture.parents if (file := folder / "camera.json").exists())
    return {role: (file.name, file.read_bytes()) for role, file in files.items() if file.exists()}
