"""The process in which one student's file runs. isolation.py starts it, and reads the two files that it writes."""

import faulthandler
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn, TextIO

import numpy as np

from minicaps.errors import MinicapsError
from minicaps.exercises import submissions
from minicaps.exercises.attempts import Failure
from minicaps.exercises.checker import check_names
from minicaps.language import translate as _

LOADING = 3  # times the limit: a file may import something as slow as PyTorch
MEMORY = 4 * 2**30


def work(
    path: Path, names: list[str], endless: list[str], limit: float, report: TextIO, stack: TextIO
) -> None:
    """Whatever ends this process early leaves the student's line in `stack`."""

    def send(message: object) -> None:
        print(json.dumps(message, default=np.ndarray.tolist), file=report, flush=True)

    @contextmanager
    def within(seconds: float) -> Iterator[None]:
        faulthandler.dump_traceback_later(seconds, exit=True, file=stack)  # works inside compiled code too
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()

    def traced_exit(status: int, really: Callable[[int], NoReturn] = os._exit) -> NoReturn:
        faulthandler.dump_traceback(stack, all_threads=False)
        really(status)

    faulthandler.enable(stack, all_threads=False)
    os._exit = traced_exit
    sys.path.append(str(path.resolve().parent))  # it may import its neighbours, as a script may
    sys.argv, sys.dont_write_bytecode = [str(path)], True
    try:
        with within(LOADING * limit):
            defined, faults = submissions.load(path)
    except MinicapsError as error:
        return send(str(error))
    send(None)
    for name in endless:  # so that each exercise that calls one need not wait for the limit again
        for function in filter(None, [defined.get(name)]):
            getattr(function, "__globals__", defined)[name] = _refusal(name)
    for result in check_names(defined, names, faults, str(path), lambda: within(limit)):
        send(asdict(result))


def _refusal(name: str) -> Callable[..., Any]:
    def refuse(*arguments: object, **options: object) -> NoReturn:
        raise Failure("error", _("it calls {name}, which does not finish").format(name=name), [])

    return refuse


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY if hard < 0 else min(MEMORY, hard), hard))
    file, folder, names, endless, limit = json.loads(sys.argv[1])
    with Path(folder, "report").open("w") as report, Path(folder, "stack").open("w") as stack:
        work(Path(file), names, endless, limit, report, stack)
        os._exit(0)  # without waiting for any thread that the file has started
