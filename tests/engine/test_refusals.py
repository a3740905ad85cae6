"""Compiled kernels check no bounds. So bad input must be refused, in one clear line, before any kernel runs."""

import numpy as np
import pytest

from minicaps import MinicapsError, Tensor, kernels, ops, use_backend


@pytest.fixture(autouse=True)
def kernels_out_of_reach(monkeypatch):
    """A backend with no kernels at all: reaching for one is an AttributeError, and fails the test."""
    monkeypatch.setattr(kernels, "_load", lambda name: object())


def ones(*shape, dtype=np.float64):
    return Tensor(np.ones(shape, dtype))


def assert_refused(call, *words):
    with pytest.raises(MinicapsError) as refusal:
        call()
    message = str(refusal.value)
    assert "\n" not in message
    assert all(word in message for word in words), message


def test_the_kernels_really_are_out_of_reach():
    with pytest.raises(AttributeError):
        ops.squash(ones(3))


@pytest.mark.parametrize(
    ("op", "shapes"),
    [
        (ops.conv1d, [(2, 6, 4), (3, 5, 7)]),
        (ops.conv1d, [(6, 4), (3, 4, 7)]),
        (ops.conv1d, [(2, 6, 4), (3, 4, 7), (6,)]),
        (ops.conv1d, [(2, 6, 4), (0, 4, 7)]),
        (ops.conv1d, [(2, 2, 4), (3, 4, 7)]),  # shorter than the window
        (ops.route, [(2, 5, 4), (3, 6, 7)]),
        (ops.route, [(5, 4), (3, 4, 7)]),
        (ops.route, [(2, 5, 4), (0, 4, 7)]),
        (ops.route, [(2, 5, 4), (6, 3, 4, 7)]),
        (ops.dynamic_routing, [(5, 3, 4)]),
        (ops.dynamic_routing, [(2, 5, 0, 4)]),
        (ops.dynamic_routing, [(2, 5, 3, 0)]),
        (ops.lstm, [(2, 5, 4), (6, 12), (3, 12), (12,)]),
        (ops.lstm, [(2, 5, 4), (4, 12), (3, 12), (8,)]),
        (ops.squash, [()]),
        (ops.squash, [(3, 0)]),
        (ops.length, [()]),
        (ops.softmax, [(3, 0)]),
        (ops.log_softmax, [(3, 0)]),
        (ops.maximum, [(2, 3), (4,)]),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_a_wrong_shape_names_the_op_and_the_shapes(op, shapes):
    assert_refused(lambda: op(*(ones(*shape) for shape in shapes)), op.__name__, *map(str, shapes))


def test_more_wrong_shapes():
    a, b = ones(2, 3), ones(4, 5)
    assert_refused(lambda: a + b, "+", "(2, 3)", "(4, 5)")
    assert_refused(lambda: a @ b, "@", "(2, 3)", "(4, 5)")
    assert_refused(lambda: a @ ones(4), "@", "(2, 3)", "(4,)")
    assert_refused(lambda: ones(4) @ a, "@", "(2, 3)", "(4,)")
    assert_refused(lambda: a @ 2, "@", "(2, 3)", "()")
    assert_refused(lambda: a.reshape(4, 2), "reshape", "(2, 3)", "(4, 2)")
    assert_refused(lambda: ops.concatenate([a, b]), "concatenate", "(2, 3)", "(4, 5)")
    assert_refused(lambda: ops.stack([a, b]), "stack", "(2, 3)", "(4, 5)")
    assert_refused(lambda: ops.stack([]), "stack")
    assert_refused(lambda: ops.where([True] * 7, a, 0), "where", "(2, 3)", "(7,)")
    assert_refused(lambda: ops.einsum("ij,jk->ik", a, b), "einsum", "(2, 3)", "(4, 5)")
    assert_refused(lambda: ops.max_pool(a, 2), "max_pool", "(2, 3)")
    assert_refused(lambda: ops.embedding(ones(3), [0]), "embedding", "(3,)")
    assert_refused(lambda: ops.cross_entropy(a, [0]), "cross_entropy", "(2, 3)", "(1,)")
    assert_refused(lambda: ops.margin_loss(ones(0, 3), []), "margin_loss", "(0, 3)")
    assert_refused(lambda: ops.lstm(ones(1, 2, 3), ones(3, 8), ones(3, 8), ones(8)), "lstm", "4H", "(3, 8)")


def test_an_axis_that_is_not_there():
    x = ones(2, 3)
    assert_refused(lambda: ops.softmax(x, axis=2), "softmax", "(2, 3)")
    assert_refused(lambda: ops.log_softmax(x, axis=-3), "log_softmax", "(2, 3)")
    assert_refused(lambda: ops.stack([x, x], axis=3), "stack", "(2, 3)")
    assert_refused(lambda: x.sum(axis=2), "sum", "(2, 3)")
    assert_refused(lambda: x.max(axis=2), "max", "(2, 3)")
    assert_refused(lambda: x.transpose(0, 2, 1), "transpose", "(2, 3)")


@pytest.mark.parametrize("dtype", ["int64", "float16", "bool", "complex128"])
def test_only_float32_and_float64(dtype):
    assert_refused(lambda: ones(2, dtype=dtype), "Tensor", dtype)


def test_precisions_do_not_mix():
    single = ones(3, 3, 3, dtype=np.float32)
    for name, op in ("*", Tensor.__mul__), ("conv1d", ops.conv1d), ("route", ops.route):
        assert_refused(lambda op=op: op(ones(3, 3, 3), single), name, "float32", "float64")


@pytest.mark.parametrize("op", [ops.relu, ops.exp, ops.softmax, ops.squash, ops.length, ops.dynamic_routing])
def test_a_bare_array_is_told_to_become_a_tensor(op):
    assert_refused(lambda: op(np.ones((1, 2, 3, 4))), op.__name__, "Tensor(array)")


@pytest.mark.parametrize(
    "ranges", [[[0, 6]], [[-1, 2]], [[3, 2]], [[0.0, 2.0]], [0, 2], [[0, 1, 2]], [[0, 2**64 - 1]]], ids=str
)
def test_ranges_must_lie_within_the_rows(ranges):
    assert_refused(lambda: ops.route(ones(5, 4), ones(3, 4, 2), ranges=ranges), "route", "ranges")
    assert_refused(lambda: ops.max_pool(ones(5, 4), ranges=ranges), "max_pool", "ranges")


@pytest.mark.parametrize(
    ("offsets", "index", "culprit"),
    [
        ([0, 6], None, "offsets"),
        ([0, 4], None, "offsets"),
        ([1, 5], None, "offsets"),
        ([0, 4, 2, 5], None, "offsets"),
        ([0.0, 5.0], None, "offsets"),
        ([], None, "offsets"),
        (None, [0, 1], "offsets"),
        ([0, 5], [0, 1], "offsets"),
        ([0, 2], [0, 5], "index"),
        ([0, 2], [0, -1], "index"),
        ([0, 2], [[0, 1]], "index"),
        ([0, 2], [True, False], "index"),
    ],
    ids=str,
)
def test_packing_must_describe_the_rows(offsets, index, culprit):
    x, packing = ones(5, 4), {"offsets": offsets, "index": index}
    assert_refused(lambda: ops.conv1d(x, ones(3, 4, 2), **packing), "conv1d", culprit)
    assert_refused(lambda: ops.lstm(x, ones(4, 8), ones(2, 8), ones(8), **packing), "lstm", culprit)


@pytest.mark.parametrize("numbers", [[0, 3], [-1, 0], [0.0, 1.0], ["a", "b"]], ids=str)
def test_word_and_class_numbers_must_exist(numbers):
    assert_refused(lambda: ops.embedding(ones(3, 4), numbers), "embedding", "ids")
    assert_refused(lambda: ops.cross_entropy(ones(2, 3), numbers), "cross_entropy", "labels")
    assert_refused(lambda: ops.margin_loss(ones(2, 3), numbers), "margin_loss", "labels")


@pytest.mark.parametrize("count", [0, -1, 2.5])
def test_counts_are_whole_and_positive(count):
    x = ones(3, 3, 3)
    assert_refused(lambda: ops.dynamic_routing(ones(1, 2, 3, 4), count), "dynamic_routing", "iterations")
    assert_refused(lambda: ops.route(x, x, count), "route", "iterations")
    assert_refused(lambda: ops.conv1d(x, x, stride=count), "conv1d", "stride")
    assert_refused(lambda: ops.max_pool(x, count), "max_pool", "size")


@pytest.mark.parametrize("k", [0, -1, np.nan, np.inf, [0.5, 0.5], np.ones((2, 2))], ids=repr)
def test_the_squash_constant_is_one_positive_number(k):
    assert_refused(lambda: ops.squash(ones(3), k), "squash", "constant")
    assert_refused(lambda: ops.dynamic_routing(ones(1, 2, 3, 4), 3, k), "dynamic_routing", "constant")
    assert_refused(lambda: ops.route(ones(1, 2, 3), ones(4, 3, 5), 3, k), "route", "constant")


def test_other_arguments():
    x = ones(3, 3, 3)
    assert_refused(lambda: ops.conv1d(x, x, padding="full"), "conv1d", "'full'")
    assert_refused(lambda: ops.max_pool(x), "max_pool", "size or ranges")
    assert_refused(lambda: ops.dropout(x, 1, np.random.default_rng(0)), "dropout", "rate")
    assert_refused(lambda: ops.cross_entropy(ones(1, 2), [0], smoothing=1.5), "cross_entropy", "smoothing")
    assert_refused(lambda: ops.einsum("ijk", x), "einsum", "->")
    assert_refused(lambda: ops.einsum("iik->k", x), "einsum", "repeats")
    assert_refused(use_backend("abacus").__enter__, "'abacus'", "numpy")
