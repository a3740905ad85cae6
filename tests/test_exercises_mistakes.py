"""Each mistake is written into the solutions as a student would make it, and the checker must name just that."""

from pathlib import Path

import pytest

from minicaps.exercises import check_function, mistakes
from minicaps.exercises.mistakes import ADVICE
from minicaps.exercises.mistakes import Mistake as M

SOURCE = (Path(__file__).parents[1] / "lessons" / "exercises" / "solutions.py").read_text(encoding="utf-8")


def check_edited(name, *edits):
    """`edits` are pairs of old and new text, in a row."""
    source, names = SOURCE, {"__name__": "student"}
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    exec(source, names)
    return check_function(names[name])


def softmax_over(axis):
    return "b.max(axis=-1, keepdims=True)", "0", "e.sum(axis=-1,", f"e.sum(axis={axis},"


NORM, SQUASHED = "np.linalg.norm(s, axis=-1, keepdims=True)", "s * n / (k + n**2)"
AGREEMENT = 'np.einsum("bijo,bjo->bij", votes, v)'
STEP, POOL = "v, b = routing_step(votes, b, k)", 'np.einsum("bij,bijo->bjo", c, votes)'
WINDOWS, TAPS = (
    "x.shape[1] - len(weight) + 1",
    "sum(x[:, k : k + windows] @ weight[k] for k in range(len(weight)))",
)
DX, MEAN = "dx[:, k : k + windows] += dy @ weight[k].T", "cost.sum(axis=1).mean()"
NEXT_INPUT = "u = squash(u @ scaled[-1], k)"

# fmt: off
KNOWN = [
    (M.SQUASH_OVER_BATCH, "squash", "s, axis=-1", "s, axis=0"),
    (M.SQUASH_OVER_CAPSULES, "squash", "s, axis=-1", "s, axis=1"),
    (M.SQUASH_OVER_CAPSULES, "routing", "s, axis=-1", "s, axis=1"),
    (M.SQUASH_OVER_EVERYTHING, "squash", NORM, "np.linalg.norm(s)"),
    (M.SQUASH_OF_EACH_NUMBER, "squash", NORM, "np.abs(s)"),
    (M.SQUASH_WITHOUT_UNIT_VECTOR, "squash", SQUASHED, "s * n**2 / (k + n**2)"),
    (M.SQUASH_WITHOUT_ROOT, "squash", NORM, "(s * s).sum(-1, keepdims=True)"),
    (M.SQUASH_WITHOUT_SQUARES, "squash", SQUASHED, "s / (k + n)"),
    (M.SQUASH_IGNORES_K, "squash", SQUASHED, "s * n / (1 + n**2)"),
    (M.SQUASH_FACTOR_CONSTANT, "squash_backward", "f * dv + df *", "f * dv + 0 *"),
    (M.SQUASH_FACTOR_CONSTANT, "routing_backward", "f * dv + df *", "f * dv + 0 *"),
    (M.SQUASH_DIAGONAL, "squash_backward", "(s * dv).sum(axis=-1, keepdims=True)", "s * dv"),
    (M.QUOTIENT_RULE_PLUS, "squash_backward", "(k - n**2)", "(k + n**2 + n * 2 * n)"),
    (M.QUOTIENT_RULE_REVERSED, "squash_backward", "(k - n**2)", "(n**2 - k)"),
    (M.QUOTIENT_RULE_REVERSED, "routing_backward", "(k - n**2)", "(n**2 - k)"),
    (M.LENGTH_NOT_DIVIDED, "squash_backward", " / np.where(n > 0, n, 1)", ""),
    (M.LENGTH_NOT_DIVIDED, "length_backward", " / np.where(n > 0, n, 1)", ""),
    (M.LENGTH_SQUARED, "length_backward", "* v / np.where(n > 0, n, 1)", "* 2 * v"),
    (M.SOFTMAX_OVER_CHILDREN, "routing_step", *softmax_over(1)),
    (M.SOFTMAX_OVER_CHILDREN, "routing", *softmax_over(1)),
    (M.SOFTMAX_OVER_CHILDREN, "softmax_backward", "(c * dc).sum(axis=-1", "(c * dc).sum(axis=1"),
    (M.SOFTMAX_OVER_CHILDREN, "routing_backward", *softmax_over(1), "(c * dc).sum(axis=-1", "(c * dc).sum(axis=1"),
    (M.SOFTMAX_OVER_BATCH, "routing", *softmax_over(0)),
    (M.SOFTMAX_OVER_EVERYTHING, "routing", *softmax_over(None)),
    (M.SOFTMAX_DIAGONAL, "softmax_backward", "(c * dc).sum(axis=-1, keepdims=True)", "c * dc"),
    (M.SOFTMAX_SUM_CONSTANT, "softmax_backward", "(c * dc).sum(axis=-1, keepdims=True)", "0"),
    (M.LOGITS_SUMMED_OVER_BATCH, "routing", '"bijo,bjo->bij"', '"bijo,bjo->ij"'),
    (M.LOGITS_AVERAGED_OVER_BATCH, "routing_step", AGREEMENT, f"{AGREEMENT}.mean(0)"),
    (M.LOGITS_PASSED_ALONG_BATCH, "routing", f"    for _ in range(iterations):\n        {STEP}\n    return v", """
    b, outputs = b[:1], []
    for example in votes:
        for _ in range(iterations):
            v, b = routing_step(example[None], b, k)
        outputs.append(v[0])
    return outputs"""),
    (M.LOGITS_REPLACED, "routing_step", "return v, b +", "return v,"),
    (M.LOGITS_REPLACED, "routing", "return v, b +", "return v,"),
    (M.LOGITS_NEVER_UPDATED, "routing", STEP, "v, _ = routing_step(votes, b, k)"),
    (M.AGREEMENT_BEFORE_SQUASH, "routing", AGREEMENT, f'np.einsum("bijo,bjo->bij", votes, {POOL})'),
    (M.MEAN_OF_VOTES, "routing", POOL, "(c[..., None] * votes).mean(1)"),
    (M.NO_SQUASH, "routing", f"squash({POOL}, k)", POOL),
    (M.ONE_ITERATION_MORE, "routing", "range(iterations)", "range(iterations + 1)"),
    (M.ONE_ITERATION_LESS, "routing", "range(iterations)", "range(iterations - 1 or 1)"),
    (M.ALWAYS_THREE_ITERATIONS, "routing", "range(iterations)", "range(3)"),
    (M.COUPLINGS_CONSTANT, "routing_backward", "reversed(history)", "history[-1:]"),
    (M.AGREEMENT_OUTPUT_CONSTANT, "routing_backward", 'dv = np.einsum("bij,', 'dv = 0 * np.einsum("bij,'),
    (M.AGREEMENT_VOTES_CONSTANT, "routing_backward", 'dvotes += np.einsum("bij,bjo->bijo", db, v)', "pass"),
    (M.EARLIER_LOGITS_CONSTANT, "routing_backward", "db = db +", "db ="),
    (M.PADDING_VOTES, "padded_routing", "votes * real[:, :, None, None]", "votes"),
    (M.PADDING_VOTES, "padded_routing", "    return routing(votes * real[:, :, None, None], iterations, k)", f"""
    b = np.zeros(votes.shape[:3]) - 1e9 * ~real[..., None]
    for _ in range(iterations):
        {STEP}
    return v"""),
    (M.KERNEL_FLIPPED, "conv1d", "@ weight[k] for", "@ weight[::-1][k] for"),
    (M.NO_BIAS, "conv1d", "return bias +", "return"),
    (M.BIAS_FOR_EACH_TAP, "conv1d", "return bias + sum(", "return sum(bias + "),
    (M.LAST_TAP_ONLY, "conv1d", TAPS, "x[:, -windows:] @ weight[-1]"),
    (M.LAST_WINDOW_MISSING, "conv1d", WINDOWS, "x.shape[1] - len(weight)"),
    (M.LAST_WINDOW_EMPTY, "conv1d", TAPS, f"{TAPS} * (np.arange(windows) < windows - 1)[:, None]"),
    (M.LAST_WINDOW_EMPTY_OF_BIAS, "conv1d", f"bias + {TAPS}",
     f"(bias + {TAPS}) * (np.arange(windows) < windows - 1)[:, None]"),
    (M.PADDED, "conv1d", WINDOWS,
     "x.shape[1]; x = np.pad(x, [(0, 0), ((len(weight) - 1) // 2, len(weight) // 2), (0, 0)])"),
    (M.RELU, "conv1d", f"bias + {TAPS}", f"np.maximum(0, bias + {TAPS})"),
    (M.DX_OVERWRITTEN_BY_TAP, "conv1d_backward", DX, DX.replace("+=", "=")),
    (M.DX_OVERWRITTEN_BY_WINDOW, "conv1d_backward", DX,
     'for t in range(windows): dx[:, t : t + len(weight)] = np.einsum("bf,kef->bke", dy[:, t], weight)'),
    (M.DX_FLIPPED, "conv1d_backward", "weight[k].T", "weight[-1 - k].T"),
    (M.DWEIGHT_OVERWRITTEN, "conv1d_backward", "x[:, k : k + windows], dy)", "x[:, [k + windows - 1]], dy[:, -1:])"),
    (M.BATCH_AVERAGED, "conv1d_backward", "dweight, dy.sum(axis=(0, 1))", "dweight / len(x), dy.sum(1).mean(0)"),
    (M.MARGIN_WITHOUT_SQUARES, "margin_loss", " ** 2", ""),
    (M.MARGIN_WITHOUT_SQUARES, "margin_loss_backward", "2 * np.maximum(0,", "1.0 * np.less(0,"),
    (M.MARGIN_AFTER_SOFTMAX, "margin_loss", "    cost =", "    lengths = softmax(lengths)\n    cost ="),
    (M.MARGIN_WITHOUT_MAX, "margin_loss", "np.maximum(0, ", "("),
    (M.MARGIN_WITHOUT_LAMBDA, "margin_loss", "0.5 * np", "np"),
    (M.MARGINS_SWAPPED, "margin_loss", "0.9 - lengths", "0.1 - lengths", "lengths - 0.1", "lengths - 0.9"),
    (M.LOSS_SUMMED_OVER_BATCH, "margin_loss", MEAN, "cost.sum()"),
    (M.LOSS_SUMMED_OVER_BATCH, "margin_loss_backward", " / len(lengths)", ""),
    (M.LOSS_AVERAGED_OVER_CLASSES, "margin_loss", MEAN, "cost.mean()"),
    (M.LOSS_OF_EACH_EXAMPLE, "margin_loss", MEAN, "cost.sum(1)"),
    (M.NOT_CALIBRATED, "calibrate", "np.stack(scaled)", "weights"),
    (M.CALIBRATED_ON_OLD_OUTPUTS, "calibrate", NEXT_INPUT, "u = squash(u @ weight, k)"),
    (M.CALIBRATED_ON_FIRST_INPUT, "calibrate", NEXT_INPUT, "pass"),
    (M.CALIBRATED_AFTER_SQUASH, "calibrate", "norm(u @ weight,", "norm(squash(u @ weight, k),"),
    (M.CALIBRATED_BY_MEAN, "calibrate", "np.sqrt(np.mean(n[n > 0] ** 2))", "n[n > 0].mean()"),
    (M.CALIBRATED_WITH_PADDING, "calibrate", "n[n > 0]", "n"),
    (M.WALK_OVERWRITES, "autograd_walk", "gradients[x] +=", "gradients[x] ="),
    (M.WALK_WITHOUT_CHAIN_RULE, "autograd_walk", "gradients[y] * slopes", "slopes"),
    (M.WALK_BY_NUMBER, "autograd_walk", "= [loss]", "= list(range(len(gradients)))", "complete.append(x)", "pass"),
    (M.WALK_BY_EDGE, "autograd_walk", "np.flatnonzero(edges[:, 1] == y)", "reversed(range(len(edges)))",
     "x = edges[e, 0]", "x, y = edges[e]", "complete.append(x)", "pass"),
    (M.WALK_AS_FOUND, "autograd_walk", "pop()", "pop(0)", "np.bincount(edges[:, 0], minlength=len(gradients))",
     "np.ones(len(gradients))"),
    (M.GRADIENT_KEPT, "training_step", "weight.grad = None", "pass"),
    (M.STEP_UPHILL, "training_step", "- rate", "+ rate"),
    (M.STEP_WITHOUT_RATE, "training_step", "rate * weight", "weight"),
    (M.NO_STEP, "training_step", "weight.data = weight.data", "weight = weight"),
    (M.LOSS_AFTER_STEP, "training_step", "loss.item()", "ops.cross_entropy(x @ weight, labels)"),
    (M.TEMPERATURE_IGNORED, "router", "softmax(b / temperature))", "softmax(b))"),
    (M.TEMPERATURE_MULTIPLIES, "router", "b / temperature))", "b * temperature))"),
    (M.COUPLINGS_CONSTANT, "router", "b / temperature))", "b.detach() / temperature))"),
    (M.LOGITS_REPLACED, "router", "b + votes.agreement", "votes.agreement"),
    (M.SOFTMAX_OVER_CHILDREN, "router", "b / temperature))", "b / temperature, axis=1))"),
]
BY_BEHAVIOUR = [
    (mistakes.NAN_AT_ZERO, "squash", SQUASHED, "n**2 / (k + n**2) * s / n"),
    (mistakes.NAN_AT_ZERO, "routing", SQUASHED, "n**2 / (k + n**2) * s / n"),
    (mistakes.NAN_AT_ZERO, "squash_backward", "np.where(n > 0, n, 1)", "n"),
    (mistakes.NAN_AT_ZERO, "length_backward", "np.where(n > 0, n, 1)", "n"),
    (mistakes.NAN_FROM_MASK, "padded_routing", "    return routing(votes * real[:, :, None, None], iterations, k)", f"""
    b = np.where(real[..., None], np.zeros(votes.shape[:3]), -np.inf)
    for _ in range(iterations):
        {STEP}
    return v"""),
    (mistakes.ONLY_FOR_ONES.format(name="dv"), "squash_backward", "(s * dv).sum(", "dv * s.sum("),
    (mistakes.ONLY_FOR_ONES.format(name="dy"), "conv1d_backward", "dy.sum(axis", "np.ones_like(dy).sum(axis"),
    (mistakes.ONLY_FOR_ONES.format(name="dloss"), "margin_loss_backward", "dloss * slope", "slope"),
    (mistakes.KEPT_LOGITS, "routing", "import numpy as np", "import numpy as np; kept = {}",
     STEP, "v, kept[b.shape] = routing_step(votes, kept.get(b.shape, b), k)"),
    (mistakes.KEPT_LOGITS, "routing", "import numpy as np", "import numpy as np; kept = []",
     STEP, "v, *kept[:] = routing_step(votes, kept[0] if kept else b, k)"),
    (mistakes.CHANGED_INPUT.format(name="b"), "routing_step",
     f"return v, b + {AGREEMENT}", f"b += {AGREEMENT}; return v, b"),
    ("you return b, v: the order is v, b", "routing_step", f"return v, b + {AGREEMENT}", f"return b + {AGREEMENT}, v"),
    ("your dlengths has the wrong sign", "margin_loss_backward", "dloss * slope", "-dloss * slope"),
    ("your dlengths is always 0.5 times the right one", "margin_loss_backward", "2 * np", "np"),
]
# fmt: on


@pytest.mark.parametrize("row", KNOWN, ids=lambda row: f"{row[0].name}-{row[1]}")
def test_a_known_mistake_is_named(row):
    result = check_edited(*row[1:])
    assert not result.passed
    assert result.advice == [ADVICE[row[0]]]


def test_no_mistake_goes_untested():
    assert {row[0] for row in KNOWN} == set(M) == set(ADVICE)


@pytest.mark.parametrize("row", BY_BEHAVIOUR, ids=lambda row: row[1])
def test_a_mistake_is_named_by_its_behaviour(row):
    result = check_edited(*row[1:])
    assert not result.passed
    assert result.advice == [row[0]]


def test_two_mistakes_at_once_are_both_named():
    result = check_edited("routing", *softmax_over(1), "return v, b +", "return v,")
    assert result.advice == [ADVICE[M.SOFTMAX_OVER_CHILDREN], ADVICE[M.LOGITS_REPLACED]]
    result = check_edited("squash", "s, axis=-1", "s, axis=1", SQUASHED, "n**2 / (k + n**2) * s / n")
    assert result.advice == [ADVICE[M.SQUASH_OVER_CAPSULES], mistakes.NAN_AT_ZERO]


def test_a_coarse_epsilon_fails():
    assert "epsilon" in check_edited("squash", SQUASHED, "n**2 / (k + n**2) * s / (n + 0.01)").advice[0]


def test_an_unknown_mistake_gets_no_name_and_the_smallest_case():
    result = check_edited("squash", SQUASHED, "np.tanh(s)")
    assert (result.status, result.advice) == ("values", [])
    assert "s = [[[3.0, 4.0]]]" in str(result) and "expected v = [[[0.5769, 0.7692]]]" in str(result)


def test_replaced_logits_show_first_at_three_iterations():
    assert check_edited("routing", "return v, b +", "return v,").case["iterations"] == 3


def test_a_wrong_shape_comes_before_wrong_values():
    result = check_edited("conv1d", "return bias +", "return 1 + bias +", TAPS, f"{TAPS}[:1]")
    assert result.status == "shape" and len(result.case["x"]) == 2
