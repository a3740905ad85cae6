"""Check a student's functions: shapes first, then values or gradients, on the smallest case that fails."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from textwrap import indent
from typing import Any

import numpy as np

from minicaps.data.writing import PathLike
from minicaps.errors import MinicapsError
from minicaps.exercises import mistakes
from minicaps.exercises.attempts import Failure, Unfinished, attempt, student_file
from minicaps.exercises.catalogue import EXERCISES, Case, Exercise
from minicaps.exercises.diagnosis import Trial, answer, diagnose


@dataclass(frozen=True)
class Result:
    name: str
    status: str  # "passed", "to do", or the stage that failed: "error", "shape", "values" or "gradient"
    problem: str = ""
    advice: list[str] = field(default_factory=list)  # the mistakes that were recognised
    case: dict[str, Any] = field(default_factory=dict)  # the smallest that fails, with both answers

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    def __repr__(self) -> str:
        verdict = self.status if self.status in ("passed", "to do") else f"FAILED ({self.status})"
        lines = [f"Mistake: {advice}." for advice in self.advice]
        if self.case:
            lines.append("Smallest failing case:")
            width = max(map(len, self.case))
            lines += [_shown(f"  {name:>{width}} = ", value) for name, value in self.case.items()]
        head = f"{self.name:<22}{verdict}" + (f": {self.problem}" if self.problem else "")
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


def check_file(path: PathLike, only: Sequence[str] = ()) -> Iterator[Result]:
    """Run the file, and check the exercises named in `only`, or all of them."""
    exercises = [_exercise(name) for name in only or EXERCISES]
    with student_file(Path(path)) as names:
        failed: list[str] = []
        for exercise in exercises:
            function = names.get(exercise.name)
            result = check_function(function, exercise.name)
            if result.status not in ("passed", "to do"):
                used = getattr(getattr(function, "__code__", None), "co_names", ())
                if causes := [name for name in failed if name in used]:
                    result = replace(
                        result, problem=f"{result.problem} (it calls {causes[0]}: mend that first)"
                    )
                failed.append(exercise.name)
            yield result


def check_function(function: Callable[..., Any] | None, name: str | None = None) -> Result:
    """Check one function, as in a notebook. Its own name says which exercise it is, unless `name` does."""
    exercise = _exercise(name or getattr(function, "__name__", ""))
    if not callable(function):
        arguments = ", ".join(exercise.cases[0].arguments)
        return Result(exercise.name, "to do", f"there is no function {exercise.name}({arguments})")
    try:
        trials = [_trial(exercise, function, case) for case in exercise.cases]
    except Unfinished as reason:
        return Result(exercise.name, "to do", str(reason))
    except Failure as failure:
        case = failure.case.arguments if failure.case else {}
        return Result(exercise.name, failure.stage, failure.problem, failure.advice, case)
    return _compare(exercise, function, trials)


def _exercise(name: str) -> Exercise:
    if name not in EXERCISES:
        raise MinicapsError(f"unknown exercise {name!r}: choose from {', '.join(EXERCISES)}")
    return EXERCISES[name]


def _trial(exercise: Exercise, function: Callable[..., Any], case: Case) -> Trial:
    first, again = attempt(exercise, function, case), attempt(exercise, function, case)
    for x, y in zip(first, again, strict=True):
        if x.shape != y.shape or not np.allclose(x, y, atol=1e-6, equal_nan=True):
            advice = mistakes.KEPT_LOGITS if "iterations" in case.arguments else mistakes.KEPT_STATE
            raise Failure("values", "the same call gave two different answers", [advice], case)
    return Trial(case, first, answer(exercise, case))


def _compare(exercise: Exercise, function: Callable[..., Any], trials: list[Trial]) -> Result:
    outputs = [
        (trial, name, given, expected)
        for trial in trials
        for name, given, expected in zip(exercise.outputs, trial.given, trial.expected, strict=True)
    ]
    for trial, name, given, expected in outputs:
        if given.shape != expected.shape:
            wanted = f"[{exercise.outputs[name]}] = {expected.shape}" if expected.ndim else "one number"
            problem = f"{name} has shape {given.shape}, but should be {wanted}"
            shapes = ", ".join(f"{key} {x.shape}" for key, x in trial.case.arguments.items() if np.ndim(x))
            advice = diagnose(exercise, function, trials)
            return Result(exercise.name, "shape", f"{problem} for {shapes}", advice, trial.case.arguments)
    for trial, name, given, expected in outputs:
        if not trial.close(given, expected):
            error = np.abs(given - expected).max()
            problem = (
                f"{name} is off by up to {error:.2g}"
                if np.isfinite(error)
                else f"{name} holds NaN or infinity"
            )
            case = trial.case.arguments | {f"expected {name}": expected, f"your {name}": given}
            stage = "gradient" if exercise.upstream else "values"
            return Result(exercise.name, stage, problem, diagnose(exercise, function, trials), case)
    return Result(exercise.name, "passed")
