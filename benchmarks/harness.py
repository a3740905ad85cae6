"""What the benchmarks share: separate processes, the clock, the check of agreement, and tables."""

import argparse
import multiprocessing
import os
import pkgutil
import platform
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from minicaps import MinicapsError
from minicaps.kernels import Array, check_backend
from minicaps.kernels.runtime.devices import load_cupy


@contextmanager
def fresh_process(**environment: str) -> Iterator[Callable[..., Any]]:
    """Yields call("module:function", *arguments), which runs in a new process with its own threads and memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        yield lambda name, *arguments: process.submit(_call, environment, name, *arguments).result()


def _call(environment: dict[str, str], name: str, *arguments: Any) -> Any:
    os.environ.update(environment)
    return pkgutil.resolve_name(name)(*arguments)


def seconds_of(task: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    task(*arguments)
    return time.perf_counter() - started


def time_each(task: Callable[..., Any], calls: Iterable[Any], seconds: float, at_least: int) -> list[float]:
    """The time of task(*arguments) for each of `calls`, until they or the `seconds` run out."""
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    for arguments in calls:
        times.append(seconds_of(task, *arguments))
        if len(times) >= at_least and time.perf_counter() > deadline:
            break
    return times


def forget_peak_memory() -> None:
    """Count the peak from what is resident now. Only Linux can."""
    if sys.platform == "linux":
        Path("/proc/self/clear_refs").write_text("5")


def peak_megabytes() -> float:
    """This process's peak resident memory."""
    if sys.platform == "linux":  # where getrusage would count the parent's peak too
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def check_agreement(
    what: str, ours: Mapping[str, Array], theirs: Mapping[str, Array], tolerance: float
) -> float:
    """The worst |theirs − ours| / |ours| over the named arrays. Beyond `tolerance` the run ends."""
    if {name: np.shape(x) for name, x in ours.items()} != {name: np.shape(x) for name, x in theirs.items()}:
        sys.exit(f"{what}: the two sides' arrays differ in name or shape")
    worst = 0.0
    for name, expected in ours.items():
        error = float(np.linalg.norm(theirs[name] - expected) / np.linalg.norm(expected))
        if not error <= tolerance:  # NaN fails too
            sys.exit(f"{what}: {name} differs by {error:.1e} of its size, and {tolerance:.0e} is allowed")
        worst = max(worst, error)
    return worst


def add_device(parser: argparse.ArgumentParser) -> None:
    def device(name: str) -> str:
        if name == "gpu":
            try:
                check_backend("cupy")
            except MinicapsError as error:
                sys.exit(str(error))
        return name

    parser.add_argument(
        "--device", type=device, choices=["cpu", "gpu"], default="cpu", help="for every contender"
    )


def describe_machine(*packages: str, gpu: bool = False) -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", *packages))
    processor = names[0] if names else platform.machine()
    if gpu:
        cupy = load_cupy()
        card = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
        processor, versions = f"{card}; {processor}", f"{versions}, cupy {cupy.__version__}"
    return f"{processor}, {os.cpu_count()} cores; Python {platform.python_version()}, {versions}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """In Markdown, with the columns lined up."""
    lines = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    print(f"\n{title}\n")
    for first, *others in lines:
        cells = [first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]
        print(f"| {' | '.join(cells)} |", flush=True)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
