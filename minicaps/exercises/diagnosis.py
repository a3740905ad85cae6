"""From wrong numbers to the name of the mistake."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations

import numpy as np

from minicaps.exercises import mistakes
from minicaps.exercises.answers import Answers
from minicaps.exercises.attempts import Failure, Submitted, Unfinished, attempt
from minicaps.exercises.catalogue import Case, Exercise
from minicaps.exercises.mistakes import Mistake
from minicaps.kernels import Array, use_backend
from minicaps.language import translate
from minicaps.language import translate as _

TOLERANCE = 1e-3  # of the largest expected value: room for float32 and a small epsilon, not for a mistake
SLACK, SLACK_AT_ZERO = 1e-5, 1e-2  # absolute; at the zero vector an epsilon under a root shows as its root


@dataclass(frozen=True)
class Trial:
    case: Case
    given: list[Array]
    expected: list[Array]

    @property
    def finite(self) -> bool:
        return all(np.isfinite(x).all() for x in self.given)

    def close(self, given: Array, expected: Array, tolerance: float = TOLERANCE) -> bool:
        room = tolerance * np.abs(expected).max(initial=0) + (SLACK_AT_ZERO if self.case.at_zero else SLACK)
        return given.shape == expected.shape and bool((np.abs(given - expected) <= room).all())  # NaN fails

    def gives(self, outputs: Sequence[Array], tolerance: float = TOLERANCE) -> bool:
        return all(self.close(*pair, tolerance) for pair in zip(self.given, outputs, strict=True))


def answer(exercise: Exercise, case: Case, made: Sequence[Mistake] = ()) -> list[Array]:
    """The right outputs, or those of someone who made these mistakes."""
    with use_backend("numpy"), np.errstate(all="ignore"):
        outputs = getattr(Answers(frozenset(made)), exercise.name)(**case.arguments)
    return list(outputs) if isinstance(outputs, tuple) else [outputs]


def diagnose(exercise: Exercise, submitted: Submitted, trials: list[Trial]) -> list[str]:
    """What can be said about a function that failed some of these trials. It may be nothing."""
    advice = []
    if any(not trial.finite for trial in trials):
        if all(trial.finite for trial in trials if not trial.case.at_zero):
            advice.append(translate(mistakes.NAN_AT_ZERO))
        else:
            return [translate(mistakes.NAN_FROM_MASK)] if _nan_only_with_padding(exercise, trials) else []
    trials = [trial for trial in trials if trial.finite]
    if all(trial.gives(trial.expected) for trial in trials):
        return advice
    known = [translate(mistakes.ADVICE[mistake]) for mistake in _mistakes_behind(exercise, trials)]
    if exercise.upstream and _right_for_ones(exercise, exercise.upstream, submitted, trials):
        known.append(translate(mistakes.ONLY_FOR_ONES).format(name=exercise.upstream))
    return (known or _resemblance(exercise, trials)) + advice


def _mistakes_behind(exercise: Exercise, trials: list[Trial]) -> tuple[Mistake, ...]:
    """One known mistake, or else two, that reproduce every output."""
    telling_first = sorted(trials, key=lambda trial: trial.gives(trial.expected))
    for count in 1, 2:
        for made in combinations(exercise.mistakes, count):
            if all(trial.gives(answer(exercise, trial.case, made)) for trial in telling_first):
                return made
    return ()


def _nan_only_with_padding(exercise: Exercise, trials: list[Trial]) -> bool:
    """An example with no padding came out as numbers, beside one with padding that did not."""
    if Mistake.PADDING_VOTES not in exercise.mistakes:
        return False
    (v,), arguments = trials[-1].given, trials[-1].case.arguments
    whole = arguments["counts"] == arguments["votes"].shape[1]
    return v.ndim == 3 and np.array_equal(np.isfinite(v).all(axis=(1, 2)), whole)


def _right_for_ones(exercise: Exercise, upstream: str, submitted: Submitted, trials: list[Trial]) -> bool:
    for case in (trial.case for trial in trials):
        ones = replace(case, arguments=case.arguments | {upstream: case.arguments[upstream] * 0 + 1})
        try:
            trial = Trial(ones, attempt(exercise, submitted, ones), answer(exercise, ones))
        except (Failure, Unfinished):
            return False
        if not trial.gives(trial.expected):
            return False
    return True


def _resemblance(exercise: Exercise, trials: list[Trial]) -> list[str]:
    """No known mistake fits, but the outputs may still be a simple step from the right ones."""
    names = list(exercise.outputs)
    for order in permutations(range(len(names))):
        if all(trial.gives([trial.expected[n] for n in order]) for trial in trials):
            yours = ", ".join(names[n] for n in order)
            return [_("you return {yours}: the order is {right}").format(yours=yours, right=", ".join(names))]
    given, expected = trials[-1].given, trials[-1].expected
    for name, mine, right in zip(names, given, expected, strict=True):
        if mine.shape != right.shape:
            swapped = sorted(mine.shape) == sorted(right.shape)
            return [_("{name} has the right axes in the wrong order").format(name=name)] if swapped else []
    if all(trial.gives(trial.expected, tolerance=0.03) for trial in trials if not trial.case.at_zero):
        return [_("very close: is an epsilon too large, or do you round? Keep an epsilon at 1e-7 or less")]
    for n, name in enumerate(names):
        factor = (given[n] * expected[n]).sum() / (expected[n] ** 2).sum()
        if abs(factor - 1) > 0.03 and all(t.close(t.given[n], factor * t.expected[n]) for t in trials):
            if abs(factor + 1) < TOLERANCE:
                return [_("your {name} has the wrong sign").format(name=name)]
            return [
                _("your {name} is always {factor:.3g} times the right one").format(name=name, factor=factor)
            ]
    return []
