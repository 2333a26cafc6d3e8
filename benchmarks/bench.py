"""Time the product beside each peer, and print one Markdown table.

python benchmarks/bench.py [NAME ...]
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter

Row = tuple[str, str, float | None, float]  # the work, the peer, its seconds if there is one, and ours

BENCHMARKS = (
    "frames",
    "server",
    "commands",
    "clutter",
    "growth",
    "mixture_sweep",
    "grounder_sweep",
    "clouds",
    "backbone",
    "gsem_fit",
    "gpu",
)


def timed[Answer](work: Callable[[], Answer], repeats: int = 1) -> tuple[float, Answer]:
    """Return the seconds of the quickest run, and the answer."""
    times = []
    for _ in range(repeats):
        began = perf_counter()
        answer = work()
        times.append(perf_counter() - began)
    return min(times), answer


def measured(*arguments: object, cache: Path) -> tuple[float, float]:
    """Run Python with this cache of features, and return its seconds and its peak gigabytes."""
    command, environment = [sys.executable, *map(str, arguments)], os.environ | {"WORDGROUND_CACHE": str(cache)}
    began, process = perf_counter(), subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    return perf_counter() - began, usage.ru_maxrss / 1e6


def command_row(work: str, *arguments: object, cache: Path) -> Row:
    seconds, gigabytes = measured("-m", "wordground", *arguments, cache=cache)
    return f"{work} ({gigabytes:.2f} GB)", "", None, seconds


def training(root: Path, out: Path, *settings: str) -> list[str]:
    return ["train", "data=folder", f"data.root={root}", "data.test_fraction=0", "logger=csv", f"out={out}", *settings]


def resident(what: str, process: int | str = "self") -> float:
    """Return the gigabytes of one of Linux's measures of a process's memory."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(what)) / 1e6


def rows_of(name: str) -> list[Row]:
    return import_module(name).run()


def duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def print_rows(rows: Iterable[Row]) -> None:
    print("| Work | Peer | Peer's time | Our time | Ratio |\n|---|---|--:|--:|--:|", flush=True)
    for work, peer, theirs, ours in rows:
        their_time, ratio = (duration(theirs), f"{theirs / ours:.1f}x") if theirs else ("", "")
        print(f"| {work} | {peer} | {their_time} | {duration(ours)} | {ratio} |", flush=True)


def _in_own_process(name: str) -> list[Row]:
    """No benchmark inherits another's threads or heap."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(rows_of, name).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; all by default")
    names = parser.parse_args().names or BENCHMARKS
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"{unknown[0]} is not one of {', '.join(BENCHMARKS)}")
    print_rows(row for name in names for row in _in_own_process(name))


if __name__ == "__main__":
    main()
