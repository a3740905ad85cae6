"""Check a student's functions: shapes first, then values or gradients, on the smallest case that fails."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from textwrap import indent
from typing import Any

import numpy as np

from minicaps.errors import MinicapsError
from minicaps.exercises import mistakes
from minicaps.exercises.attempts import Failure, Submitted, Unfinished, attempt
from minicaps.exercises.catalogue import EXERCISES, Case, Exercise
from minicaps.exercises.diagnosis import Trial, answer, diagnose
from minicaps.language import translate
from minicaps.language import translate as _
from minicaps.text.terminal import one_line, width


@dataclass(frozen=True)
class Result:
    name: str
    status: str  # "passed", "to do", or the stage that failed: "error", "borrowed", "shape", "values" or "gradient"
    problem: str = ""
    advice: list[str] = field(default_factory=list)  # the mistakes that were recognised
    case: dict[str, Any] = field(default_factory=dict)  # the smallest that fails, with both answers

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    def __repr__(self) -> str:
        verdict = {
            "passed": _("passed"),
            "to do": _("to do"),
            "error": _("FAILED (error)"),
            "borrowed": _("FAILED (borrowed)"),
            "shape": _("FAILED (shape)"),
            "values": _("FAILED (values)"),
            "gradient": _("FAILED (gradient)"),
        }[self.status]
        lines = [_("Mistake: {advice}.").format(advice=advice) for advice in self.advice]
        if self.case:
            lines.append(_("Smallest failing case:"))
            widest = max(map(width, self.case))
            lines += [
                _shown(f"  {' ' * (widest - width(name))}{name} = ", value)
                for name, value in self.case.items()
            ]
        head = f"{self.name:<22}{verdict}" + (f": {one_line(self.problem)}" if self.problem else "")
        return "\n".join([head, *(indent(line, "    ") for line in lines)])


def _shown(prefix: str, value: Any) -> str:
    """Python that can be pasted; on one line if that fits."""
    array = np.round(value, 4) + 0  # adding 0 turns −0.0 into 0.0
    line = prefix + str(array.tolist())
    if len(line) <= 106:
        return line
    return prefix + np.array2string(array, separator=", ", prefix=prefix, suppress_small=True).replace(
        "\n\n", "\n"
    )


def chosen(only: Sequence[str]) -> list[str]:
    """These exercises' names, once each, or else all of them."""
    for name in only:
        if name not in EXERCISES:
            problem = _("unknown exercise {name!r}: choose from {names}")
            raise MinicapsError(problem.format(name=name, names=", ".join(EXERCISES)))
    return list(dict.fromkeys(only or EXERCISES))


def check_names(
    defined: dict[str, Any],
    only: Sequence[str],
    faults: Sequence[str],
    file: str,
    clock: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> Iterator[Result]:
    """Check what a file has defined. `faults` are those of its cells, which may be why a function is missing."""
    failed: list[str] = []
    for name in chosen(only):
        function: Any = defined.get(name)
        result = _check(EXERCISES[name], Submitted(function, file, clock))
        if function is None and faults:
            problem = _("it is not defined, and a cell failed: {fault}").format(fault="; ".join(faults[:3]))
            result = Result(name, "error", problem)
        elif result.status not in ("passed", "to do") and not EXERCISES[name].drive:
            used = getattr(getattr(function, "__code__", None), "co_names", ())
            if causes := [earlier for earlier in failed if earlier in used]:
                problem = _("{problem} (it calls {name}: correct that first)")
                result = replace(result, problem=problem.format(problem=result.problem, name=causes[0]))
            failed.append(name)
        yield result


def check_function(function: Callable[..., Any], name: str | None = None) -> Result:
    """Check one function in this process, as in a notebook. Its own name is the exercise's, unless `name` is given."""
    [name] = chosen([name or getattr(function, "__name__", "")])
    file = getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", "")
    return _check(EXERCISES[name], Submitted(function, file))


def _check(exercise: Exercise, submitted: Submitted) -> Result:
    if not callable(submitted.function):
        return Result(exercise.name, "to do", _("there is no function {call}").format(call=exercise.call))
    try:
        trials = [_trial(exercise, submitted, case) for case in exercise.cases]
    except Unfinished as reason:
        return Result(exercise.name, "to do", str(reason))
    except Failure as failure:
        case = failure.case.arguments if failure.case else {}
        return Result(exercise.name, failure.stage, failure.problem, failure.advice, case)
    return _compare(exercise, submitted, trials)


def _trial(exercise: Exercise, submitted: Submitted, case: Case) -> Trial:
    first, again = attempt(exercise, submitted, case), attempt(exercise, submitted, case)
    for x, y in zip(first, again, strict=True):
        if x.shape != y.shape or not np.allclose(x, y, atol=1e-6, equal_nan=True):
            advice = mistakes.KEPT_LOGITS if "iterations" in case.arguments else mistakes.KEPT_STATE
            raise Failure("values", _("the same call gave two different answers"), [translate(advice)], case)
    return Trial(case, first, answer(exercise, case))


def _compare(exercise: Exercise, submitted: Submitted, trials: list[Trial]) -> Result:
    outputs = [
        (trial, name, given, expected)
        for trial in trials
        for name, given, expected in zip(exercise.outputs, trial.given, trial.expected, strict=True)
    ]
    for trial, name, given, expected in outputs:
        if given.shape != expected.shape:
            wanted = f"[{exercise.outputs[name]}] = {expected.shape}" if expected.ndim else _("one number")
            problem = _("{name} has shape {given}, but should be {wanted} for {shapes}")
            shapes = ", ".join(f"{key} {x.shape}" for key, x in trial.case.arguments.items() if np.ndim(x))
            advice = diagnose(exercise, submitted, trials)
            problem = problem.format(name=name, given=given.shape, wanted=wanted, shapes=shapes)
            return Result(exercise.name, "shape", problem, advice, trial.case.arguments)
    for trial, name, given, expected in outputs:
        if not trial.close(given, expected):
            error = np.abs(given - expected).max()
            problem = (
                _("{name} is off by up to {error:.2g}")
                if np.isfinite(error)
                else _("{name} holds NaN or infinity")
            ).format(name=name, error=error)
            both = {
                _("expected {name}").format(name=name): expected,
                _("your {name}").format(name=name): given,
            }
            case = trial.case.arguments | both
            stage = "gradient" if exercise.upstream or name == "dvotes" else "values"
            return Result(exercise.name, stage, problem, diagnose(exercise, submitted, trials), case)
    return Result(exercise.name, "passed")
