"""Run a student's code, and put whatever goes wrong into one line. It runs with the user's own rights."""

import copy
import inspect
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from minicaps.errors import MinicapsError
from minicaps.exercises import mistakes
from minicaps.exercises.catalogue import Case, Exercise
from minicaps.kernels import Array
from minicaps.tensor import Tensor


class Unfinished(Exception):
    """The exercise, or one that it calls, is still to be written."""


@dataclass
class Failure(Exception):
    stage: str  # "error", "shape", "values" or "gradient"
    problem: str
    advice: list[str]
    case: Case | None = None


@contextmanager
def student_file(path: Path) -> Iterator[dict[str, Any]]:
    """The names that the file defines. Meanwhile it can import its neighbours, as a script can."""
    if not path.is_file() or path.suffix.lower() != ".py":
        raise MinicapsError(f"{path}: {'not a Python file (.py)' if path.exists() else 'no such file'}")
    folder = str(path.resolve().parent)
    sys.path.append(folder)
    try:
        yield _run_file(path)
    finally:
        sys.path.remove(folder)


def _run_file(path: Path) -> dict[str, Any]:
    try:
        with redirect_stdout(sys.stderr):
            return runpy.run_path(str(path), run_name="student")
    except SyntaxError as error:
        where = f"{error.filename or path}" + (f", line {error.lineno}" if error.lineno else "")
        hint = "save the file as UTF-8" if "utf-8" in error.msg.lower() else (error.text or "").strip()
        raise MinicapsError(f"{where}: syntax error, {error.msg}" + (f": {hint}" if hint else "")) from None
    except (Exception, SystemExit) as error:
        raise MinicapsError(f"{path} stopped before any check: {_account_of(error, str(path))}") from None


def _last_frame(error: BaseException, file: str | None) -> traceback.FrameSummary | None:
    """The last of the student's lines to run, not a line inside NumPy."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return frames[-1] if frames else None


def _account_of(error: BaseException, file: str | None) -> str:
    frame, message = _last_frame(error, file), " ".join(str(error).split())
    where = f" at line {frame.lineno}, `{frame.line}`" if frame else ""
    return f"{type(error).__name__}{where}" + (f": {message}" if message else "")


def attempt(exercise: Exercise, function: Callable[..., Any], case: Case) -> list[Array]:
    """The function's outputs for one case, as float64 arrays."""
    arguments = copy.deepcopy(case.arguments)
    file = getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", None)
    try:
        with redirect_stdout(sys.stderr), np.errstate(all="ignore"):
            returned = function(*arguments.values())
    except NotImplementedError as error:
        frame = _last_frame(error, file)
        waits = frame and frame.name != exercise.name
        raise Unfinished(
            f"it calls {frame.name}, which is not written yet" if frame and waits else "not written yet"
        ) from None
    except (Exception, SystemExit) as error:
        advice = [mistakes.BROADCASTING] if "broadcast" in str(error) else []
        if isinstance(error, TypeError) and not _last_frame(error, file):
            advice = [f"it is called as {exercise.name}({', '.join(arguments)})"]
        if isinstance(error, ZeroDivisionError) and case.at_zero:
            advice = [mistakes.NAN_AT_ZERO]
        raise Failure("error", _account_of(error, file), advice, case) from None
    if returned is None or returned is Ellipsis:
        raise Unfinished("it returns nothing: is `return` missing?")
    for name, given in case.arguments.items():
        if not np.array_equal(given, arguments[name]):
            raise Failure(
                "values", f"{name} is not as it was given", [mistakes.CHANGED_INPUT.format(name)], case
            )
    return _as_arrays(exercise, returned)


def _as_arrays(exercise: Exercise, returned: Any) -> list[Array]:
    count = len(exercise.outputs)
    several = isinstance(returned, tuple) or (count > 1 and isinstance(returned, list))
    values = list(returned) if several else [returned]
    if len(values) != count:
        raise Failure(
            "shape", f"it should return {', '.join(exercise.outputs)}: {count} in all, not {len(values)}", []
        )
    arrays = []
    for name, value in zip(exercise.outputs, values, strict=True):
        try:
            array = np.asarray(value.data if isinstance(value, Tensor) else value)
            arrays.append(array.astype(np.float64, casting="same_kind"))
        except (TypeError, ValueError):
            raise Failure(
                "shape",
                f"{name} should be an array of real numbers, not {' '.join(repr(value).split()):.60}",
                [],
            ) from None
    return arrays
