"""The exercises: what each takes and returns, the cases that it is tried on, and the mistakes that it can hold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from minicaps.exercises import driving
from minicaps.exercises.mistakes import Mistake as M
from minicaps.kernels import Array
from minicaps.kernels.reference.softmax import softmax

Arguments: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Case:
    arguments: Arguments
    at_zero: bool = False  # a capsule is the zero vector


@dataclass(frozen=True)
class Exercise:
    name: str
    outputs: dict[str, str]  # name -> axes
    cases: list[Case]  # the smallest first; in the largest, every axis has a size of its own, so a swap shows
    mistakes: list[M]
    upstream: str | None = None  # of a backward pass: the argument that holds the incoming gradient
    drive: Callable[..., Any] | None = None  # runs an answer that is written with the engine's tensors

    @property
    def call(self) -> str:
        return f"{self.name}({', '.join(self.cases[0].arguments)})"


def _numbers(*shape: int, seed: int = 0) -> Array:
    """Short enough to work by hand, never 0, and the same in every run."""
    rng = np.random.default_rng([seed, *shape])
    return np.asarray(rng.integers(2, 16, shape) * rng.choice([-1, 1], shape) / 10)


def _first_zeroed(x: Array, capsule: Any = (0, 0)) -> Array:
    x = x.copy()
    x[capsule] = 0
    return x


def _squash_cases() -> list[Case]:
    return [
        Case({"s": np.array([[[3.0, 4.0]]]), "k": 1.0}),
        Case({"s": np.array([[[0.3, -0.4]]]), "k": 0.5}),
        Case({"s": np.zeros((1, 1, 2)), "k": 1.0}, at_zero=True),
        Case({"s": _numbers(1, 2, 3), "k": 0.5}),
        Case({"s": _first_zeroed(_numbers(1, 2, 3)), "k": 0.5}, at_zero=True),
        Case({"s": _numbers(2, 3, 4), "k": 2.0}),
    ]


def _routing_cases() -> list[Case]:
    sizes = [
        ((1, 1, 2, 2), 1, 1.0),
        ((1, 1, 2, 2), 2, 1.0),
        ((1, 2, 2, 2), 3, 0.5),
        ((2, 1, 2, 2), 2, 1.0),
        ((1, 4, 2, 3), 3, 0.5),
        ((2, 5, 3, 4), 4, 0.5),
    ]
    cases = [Case({"votes": _numbers(*shape), "iterations": r, "k": k}) for shape, r, k in sizes]
    silent = _first_zeroed(_numbers(1, 2, 2, 2), np.s_[:, :, 0])  # nobody votes for the first parent
    cases.insert(3, Case({"votes": silent, "iterations": 2, "k": 1.0}, at_zero=True))
    return cases


def _step_cases() -> list[Case]:
    cases = []
    for case in _routing_cases()[1:]:
        votes, k = case.arguments["votes"], case.arguments["k"]
        cases.append(Case({"votes": votes, "b": _numbers(*votes.shape[:3]), "k": k}, case.at_zero))
    return cases


def _padded_cases() -> list[Case]:
    sizes = [
        ((1, 2, 2, 2), [1], 2),
        ((2, 2, 2, 2), [2, 1], 3),
        ((2, 2, 2, 2), [0, 2], 2),
        ((2, 5, 3, 4), [3, 5], 4),
    ]
    return [
        Case({"votes": _numbers(*shape), "counts": np.array(counts), "iterations": r, "k": 0.5}, 0 in counts)
        for shape, counts, r in sizes
    ]


def _conv_cases(backward: bool) -> list[Case]:
    cases = []
    for B, L, E, K, F in (1, 2, 1, 2, 1), (1, 3, 1, 2, 1), (2, 3, 2, 1, 1), (1, 4, 2, 3, 2), (2, 8, 4, 3, 5):
        last = {"dy": _numbers(B, L - K + 1, F, seed=2)} if backward else {"bias": _numbers(F)}
        cases.append(Case({"x": _numbers(B, L, E), "weight": _numbers(K, E, F, seed=1), **last}))
    return cases


def _margin_cases() -> list[Case]:
    sizes = [
        ([[0.7, 0.4]], [0]),
        ([[0.05, 0.95]], [1]),
        ([[0.3, 0.95, 0.6], [0.05, 0.8, 0.45]], [1, 2]),
        ([[0.2, 0.5, 0.0, 0.7], [0.98, 0.6, 0.3, 0.02], [0.15, 0.85, 0.4, 0.55]], [2, 2, 0]),
    ]
    return [Case({"lengths": np.array(lengths), "labels": np.array(labels)}) for lengths, labels in sizes]


def _calibration_cases() -> list[Case]:
    inputs = [
        (np.array([[[0.3, 0.4]]]), 1, False),
        (_numbers(1, 2, 2), 2, False),
        (_first_zeroed(_numbers(1, 2, 2)), 2, True),
        (_numbers(2, 5, 3), 4, False),
    ]
    return [
        Case(
            {"u": u, "weights": _numbers(layers, u.shape[2], u.shape[2]) / 2, "target": target, "k": 0.5},
            at_zero,
        )
        for (u, layers, at_zero), target in zip(inputs, [0.6, 0.6, 0.6, 0.8], strict=True)
    ]


def _walk_cases() -> list[Case]:
    """In each graph, a node's users can be visited in one order only, so a mistake gives one result."""
    graphs = [
        ([[0, 1], [1, 2]], 2),
        ([[0, 1], [0, 1], [1, 2]], 2),  # x · x
        ([[0, 1], [1, 2], [1, 3], [2, 3]], 3),
        ([[1, 0], [2, 1], [3, 2]], 0),
        ([[5, 2], [4, 0], [6, 5], [5, 3], [0, 2], [1, 5], [3, 4], [6, 4], [5, 0]], 2),
    ]
    slopes = [_numbers(len(edges)) for edges, _ in graphs]
    slopes[1][1] = slopes[1][0]
    return [
        Case({"edges": np.array(edges), "slopes": x, "loss": loss})
        for (edges, loss), x in zip(graphs, slopes, strict=True)
    ]


def _training_cases() -> list[Case]:
    sizes = [(1, 2, [0], 0.5), (2, 2, [1, 0], 0.1), (4, 3, [2, 0, 0, 1, 2], 0.3)]
    return [
        Case(
            {"weight": _numbers(E, J), "x": _numbers(len(y), E, seed=1), "labels": np.array(y), "rate": rate}
        )
        for E, J, y, rate in sizes
    ]


def _remade(cases: list[Case], change: Callable[..., Arguments]) -> list[Case]:
    return [Case(change(**case.arguments), case.at_zero) for case in cases]


_SQUASH = [
    M.SQUASH_OVER_BATCH, M.SQUASH_OVER_CAPSULES, M.SQUASH_OVER_EVERYTHING, M.SQUASH_OF_EACH_NUMBER,
    M.SQUASH_WITHOUT_UNIT_VECTOR, M.SQUASH_WITHOUT_ROOT, M.SQUASH_WITHOUT_SQUARES, M.SQUASH_IGNORES_K,
]  # fmt: skip
_SQUASH_BACKWARD = [
    M.SQUASH_FACTOR_CONSTANT, M.SQUASH_DIAGONAL, M.QUOTIENT_RULE_PLUS, M.QUOTIENT_RULE_REVERSED, M.LENGTH_NOT_DIVIDED,
]  # fmt: skip
_SOFTMAX = [M.SOFTMAX_OVER_CHILDREN, M.SOFTMAX_OVER_BATCH, M.SOFTMAX_OVER_EVERYTHING]
_SOFTMAX_BACKWARD = [M.SOFTMAX_DIAGONAL, M.SOFTMAX_SUM_CONSTANT]
_STEP = [
    *_SOFTMAX, M.LOGITS_SUMMED_OVER_BATCH, M.LOGITS_AVERAGED_OVER_BATCH, M.LOGITS_REPLACED, M.LOGITS_NEVER_UPDATED,
    M.AGREEMENT_BEFORE_SQUASH, M.MEAN_OF_VOTES, M.NO_SQUASH, *_SQUASH,
]  # fmt: skip
_ROUTING = [
    *_STEP,
    M.LOGITS_PASSED_ALONG_BATCH,
    M.ONE_ITERATION_MORE,
    M.ONE_ITERATION_LESS,
    M.ALWAYS_THREE_ITERATIONS,
]
_ROUTING_BACKWARD = [
    M.COUPLINGS_CONSTANT, M.AGREEMENT_OUTPUT_CONSTANT, M.AGREEMENT_VOTES_CONSTANT, M.EARLIER_LOGITS_CONSTANT,
    *_SQUASH_BACKWARD, *_SOFTMAX_BACKWARD, *_ROUTING,
]  # fmt: skip
_CONV = [
    M.KERNEL_FLIPPED, M.NO_BIAS, M.BIAS_FOR_EACH_TAP, M.LAST_TAP_ONLY, M.LAST_WINDOW_MISSING, M.LAST_WINDOW_EMPTY,
    M.LAST_WINDOW_EMPTY_OF_BIAS, M.PADDED, M.RELU,
]  # fmt: skip
_CONV_BACKWARD = [
    M.DX_OVERWRITTEN_BY_WINDOW,
    M.DX_OVERWRITTEN_BY_TAP,
    M.DX_FLIPPED,
    M.DWEIGHT_OVERWRITTEN,
    M.BATCH_AVERAGED,
]
_MARGIN = [
    M.MARGIN_WITHOUT_SQUARES, M.MARGIN_AFTER_SOFTMAX, M.MARGIN_WITHOUT_MAX, M.MARGIN_WITHOUT_LAMBDA,
    M.MARGINS_SWAPPED, M.LOSS_SUMMED_OVER_BATCH, M.LOSS_AVERAGED_OVER_CLASSES,
]  # fmt: skip
_CALIBRATION = [
    M.NOT_CALIBRATED, M.CALIBRATED_ON_OLD_OUTPUTS, M.CALIBRATED_ON_FIRST_INPUT, M.CALIBRATED_AFTER_SQUASH,
    M.CALIBRATED_BY_MEAN, M.CALIBRATED_WITH_PADDING, *_SQUASH,
]  # fmt: skip

EXERCISES = {
    exercise.name: exercise
    for exercise in [
        Exercise("squash", {"v": "B, J, O"}, _squash_cases(), _SQUASH),
        Exercise(
            "squash_backward",
            {"ds": "B, J, O"},
            _remade(_squash_cases(), lambda s, k: {"s": s, "k": k, "dv": _numbers(*s.shape, seed=1)}),
            _SQUASH_BACKWARD + _SQUASH,
            upstream="dv",
        ),
        Exercise(
            "length_backward",
            {"dv": "B, J, O"},
            _remade(_squash_cases(), lambda s, k: {"v": s, "dn": _numbers(*s.shape[:2])}),
            [M.LENGTH_SQUARED, M.LENGTH_NOT_DIVIDED],
            upstream="dn",
        ),
        Exercise("routing_step", {"v": "B, J, O", "b": "B, I, J"}, _step_cases(), _STEP),
        Exercise("routing", {"v": "B, J, O"}, _routing_cases(), _ROUTING),
        Exercise("padded_routing", {"v": "B, J, O"}, _padded_cases(), [M.PADDING_VOTES, *_ROUTING]),
        Exercise(
            "softmax_backward",
            {"db": "B, I, J"},
            [
                Case({"c": np.array([[[0.2, 0.8]]]), "dc": np.array([[[0.5, -1.0]]])}),
                Case({"c": softmax(_numbers(1, 2, 3)), "dc": _numbers(1, 2, 3, seed=1)}),
                Case({"c": softmax(_numbers(2, 4, 3)), "dc": _numbers(2, 4, 3, seed=1)}),
            ],
            _SOFTMAX_BACKWARD + _SOFTMAX,
            upstream="dc",
        ),
        Exercise(
            "routing_backward",
            {"dvotes": "B, I, J, O"},
            _remade(
                _routing_cases(),
                lambda **given: given | {"dv": _numbers(*given["votes"][:, 0].shape, seed=1)},
            ),
            _ROUTING_BACKWARD,
            upstream="dv",
        ),
        Exercise("conv1d", {"y": "B, L − K + 1, F"}, _conv_cases(backward=False), _CONV),
        Exercise(
            "conv1d_backward",
            {"dx": "B, L, E", "dweight": "K, E, F", "dbias": "F"},
            _conv_cases(backward=True),
            _CONV_BACKWARD,
            upstream="dy",
        ),
        Exercise("margin_loss", {"loss": ""}, _margin_cases(), [*_MARGIN, M.LOSS_OF_EACH_EXAMPLE]),
        Exercise(
            "margin_loss_backward",
            {"dlengths": "B, J"},
            _remade(_margin_cases(), lambda **given: given | {"dloss": 1.5}),
            _MARGIN,
            upstream="dloss",
        ),
        Exercise("calibrate", {"weights": "layers, O, O"}, _calibration_cases(), _CALIBRATION),
        Exercise(
            "autograd_walk",
            {"gradients": "nodes"},
            _walk_cases(),
            [M.WALK_OVERWRITES, M.WALK_WITHOUT_CHAIN_RULE, M.WALK_BY_NUMBER, M.WALK_BY_EDGE, M.WALK_AS_FOUND],
        ),
        Exercise(
            "training_step",
            {"losses": "2", "weight": "E, J"},
            _training_cases(),
            [M.GRADIENT_KEPT, M.STEP_UPHILL, M.STEP_WITHOUT_RATE, M.NO_STEP, M.LOSS_AFTER_STEP],
            drive=driving.two_steps,
        ),
        Exercise(
            "router",
            {"v": "B, J, O", "dvotes": "B, I, J, O"},
            _remade(
                [case for case in _routing_cases() if not case.at_zero],
                lambda votes, iterations, k: {"votes": votes, "iterations": iterations, "temperature": k / 2},
            ),
            [M.TEMPERATURE_IGNORED, M.TEMPERATURE_MULTIPLIES, *_ROUTING_BACKWARD[:4], *_ROUTING],
            drive=driving.there_and_back,
        ),
    ]
}
