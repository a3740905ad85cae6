"""Call a student's function, and put whatever goes wrong into one line."""

import copy
import sys
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np

from minicaps.exercises import mistakes
from minicaps.exercises.borrowing import Borrowed, call_watched
from minicaps.exercises.catalogue import Case, Exercise
from minicaps.exercises.submissions import account_of, at_last_line, own_frames
from minicaps.kernels import Array, use_backend
from minicaps.language import translate
from minicaps.language import translate as _
from minicaps.tensor import Tensor


class Unfinished(Exception):
    """The exercise, or one that it calls, is still to be written."""


@dataclass
class Failure(Exception):
    stage: str  # "error", "borrowed", "shape", "values" or "gradient"
    problem: str
    advice: list[str]
    case: Case | None = None


@dataclass(frozen=True)
class Submitted:
    function: Callable[..., Any]
    file: str  # the student's, whose lines an error names
    clock: Callable[[], AbstractContextManager[None]] = nullcontext  # the time limit of one call


def attempt(exercise: Exercise, submitted: Submitted, case: Case) -> list[Array]:
    """The function's outputs for one case, as float64 arrays."""
    arguments, file = copy.deepcopy(case.arguments), submitted.file

    def call(*values: object) -> Any:
        with submitted.clock():
            returned = call_watched(submitted.function, *values, engine_allowed=exercise.drive is not None)
        if returned is None or returned is Ellipsis:
            raise Unfinished(_("it returns nothing: is `return` missing?"))
        return returned

    try:
        with redirect_stdout(sys.stderr), np.errstate(all="ignore"), use_backend("numpy"):
            returned = exercise.drive(call, **arguments) if exercise.drive else call(*arguments.values())
    except (Failure, Unfinished, KeyboardInterrupt):
        raise
    except Borrowed as borrowed:
        problem = at_last_line(_("it uses {name}").format(name=borrowed.name), borrowed.stack, file)
        raise Failure("borrowed", problem, [translate(mistakes.BORROWED)]) from None
    except BaseException as error:
        frames = own_frames(traceback.extract_tb(error.__traceback__), file)
        if not isinstance(error, NotImplementedError):
            raise Failure(
                "error", account_of(error, file), _advice(error, exercise, case, frames), case
            ) from None
        if frames and frames[-1].name != exercise.name:
            raise Unfinished(
                _("it calls {name}, which is not written yet").format(name=frames[-1].name)
            ) from None
        raise Unfinished(_("not written yet")) from None
    for name, given in case.arguments.items():
        if not np.array_equal(given, arguments[name]):
            advice = translate(mistakes.CHANGED_INPUT).format(name=name)
            raise Failure("values", _("{name} is not as it was given").format(name=name), [advice], case)
    return _as_arrays(exercise, returned)


def _advice(
    error: BaseException, exercise: Exercise, case: Case, frames: list[traceback.FrameSummary]
) -> list[str]:
    if isinstance(error, TypeError) and not frames:
        return [_("it is called as {call}").format(call=exercise.call)]
    if isinstance(error, ZeroDivisionError) and case.at_zero:
        return [translate(mistakes.NAN_AT_ZERO)]
    return [translate(mistakes.BROADCASTING)] if "broadcast" in str(error) else []


def _as_arrays(exercise: Exercise, returned: Any) -> list[Array]:
    count = len(exercise.outputs)
    several = isinstance(returned, tuple) or (count > 1 and isinstance(returned, list))
    values = list(returned) if several else [returned]
    if len(values) != count:
        problem = _("it should return {names}: {count} in all, not {given}")
        raise Failure(
            "shape", problem.format(names=", ".join(exercise.outputs), count=count, given=len(values)), []
        )
    arrays = []
    for name, value in zip(exercise.outputs, values, strict=True):
        try:
            array = np.asarray(value.data if isinstance(value, Tensor) else value)
            arrays.append(array.astype(np.float64, casting="same_kind"))
        except (TypeError, ValueError):
            problem = _("{name} should be an array of real numbers, not {value:.60}")
            raise Failure(
                "shape", problem.format(name=name, value=" ".join(repr(value).split())), []
            ) from None
    return arrays
