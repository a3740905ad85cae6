"""Check a file in a process of its own, so that an answer that loops, exits or crashes fails alone."""

import json
import os
import re
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from minicaps.data.writing import PathLike
from minicaps.errors import MinicapsError
from minicaps.exercises import submissions
from minicaps.exercises.checker import Result, chosen
from minicaps.language import translate as _

TIME_LIMIT = 5.0
_SETTINGS = {
    "MINICAPS_CHECKING": "1",
    "MPLBACKEND": "Agg",
    "OMP_NUM_THREADS": "1",
    "PYTHONBREAKPOINT": "0",
    "PYTHONUTF8": "1",
}


def check_file(
    path: PathLike, only: Sequence[str] = (), time_limit: float = TIME_LIMIT, quiet: bool = False
) -> Iterator[Result]:
    """Check the exercises named in `only`, or all, in a script or a notebook.

    `time_limit` is in seconds, for each call. What the file prints goes to standard error, unless `quiet`.
    """
    if "MINICAPS_CHECKING" in os.environ:  # the file that is being checked checks itself
        return
    path, waiting = Path(path), chosen(only)
    submissions.require(path)
    check_time_limit(time_limit)
    endless: list[str] = []
    while waiting:
        messages, stack = _run_worker(path, waiting, endless, time_limit, quiet)
        if messages[:1] != [None]:  # None says that the file has been loaded
            raise MinicapsError(messages[0]) if messages else submissions.stopped(_ending(stack, path))
        for result in (Result(**fields) for fields in messages[1:]):
            waiting.remove(result.name)
            case = {name: np.array(x) if isinstance(x, list) else x for name, x in result.case.items()}
            yield replace(result, case=case)
        if waiting:  # the process ended in this exercise; a new one takes the rest
            endless += waiting[:1] if stack.startswith("Timeout") else []
            yield Result(waiting.pop(0), "error", _ending(stack, path))


def check_time_limit(seconds: float) -> None:
    if not 0 < seconds <= 3600:
        raise MinicapsError(_("the time limit must be above 0 and at most 3600 seconds"))


def _run_worker(
    path: Path, names: list[str], endless: list[str], limit: float, quiet: bool
) -> tuple[list[Any], str]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        report, stack = Path(folder, "report"), Path(folder, "stack")
        report.touch()
        stack.touch()
        job = json.dumps([str(path), folder, names, endless, limit])
        output = subprocess.DEVNULL if quiet else 2
        try:
            subprocess.run(
                [sys.executable, "-P", "-u", "-m", "minicaps.exercises.worker", job],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | _SETTINGS,
                timeout=60 + 20 * limit,  # in case the worker's own clock was stopped
                check=False,
            )
        except subprocess.TimeoutExpired:
            stack.write_text("Timeout")
        return list(map(json.loads, report.read_text().split("\n")[:-1])), stack.read_text()


def _ending(stack: str, path: Path) -> str:
    """Why and where the process ended, from what `faulthandler` wrote."""
    files = [str(path), *(submissions.notebook_cells(path) if path.suffix.lower() == ".ipynb" else ())]
    spelled = {file.encode("ascii", "backslashreplace").decode(): file for file in files}
    places = re.findall(r'File "(.*)", line (\d+)', stack)[::-1]
    frames = [
        traceback.FrameSummary(spelled[file], int(line), "") for file, line in places if file in spelled
    ]
    if stack.startswith("Timeout"):
        problem = _("the time limit ran out")
    elif crash := re.match(r".*(?:error|exception): (.*)", stack):
        problem = _("Python crashed ({reason})").format(reason=crash[1])
    else:
        problem = _("the program ended itself")
    return submissions.at_last_line(problem, frames, str(path))
