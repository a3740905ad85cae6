"""The graph and the backward walk."""

import gc
import threading
import weakref

import numpy as np
import pytest
from comparing_arrays import assert_array_equal
from sample_inputs import BATCH, LABELS, tiny_model

from minicaps import MinicapsError, Tensor, gradcheck, no_grad, ops, record
from minicaps.models import MODELS


def leaf(values):
    return Tensor(values, requires_grad=True)


@pytest.fixture
def without_the_collector():
    gc.disable()
    yield
    gc.enable()


def test_a_reused_node_sums_its_uses():
    x = leaf(3.0)
    square = x * x
    (square * square + square).backward()
    assert x.grad == 4 * 3**3 + 2 * 3


def test_each_node_is_visited_once():
    y = x = leaf(1.0)
    for _ in range(100):  # 2**100 paths lead back to x
        y = y + y
    y.backward()
    assert x.grad == 2.0**100


def test_depth_is_no_limit(without_the_collector):
    y = x = leaf(0.0)
    for _ in range(20_000):
        y = y + 1
    y.backward()
    assert (y.item(), x.grad) == (20_000, 1)
    del y  # nor does freeing it overflow the stack


def test_the_graph_lists_each_node_after_its_inputs():
    x = leaf(1.0)
    a = ops.exp(x)
    b = a * x
    c = a + b
    assert c.graph() == [x, a, b, c]


@pytest.mark.parametrize("shape", [(), (2,)], ids=str)
def test_gradients_add_up_over_backward_passes_and_stay_arrays(shape):
    x = leaf(np.ones(shape, np.float32))
    y = (3 * x).sum()
    y.backward()
    y.backward()
    assert isinstance(x.grad, np.ndarray)
    assert_array_equal(x.grad, np.full(shape, 6, np.float32), strict=True)


def test_only_leaves_that_ask_get_a_gradient():
    x, constant = leaf(2.0), Tensor(5.0)
    between = x * constant
    (between * x.detach()).backward()
    assert (x.grad, constant.grad, between.grad) == (10, None, None)
    assert not (constant * constant).requires_grad


def test_a_leaf_owns_its_gradient():
    a, b, upstream = leaf([1.0, 2.0]), leaf([3.0, 4.0]), np.ones(2)
    (a + b).backward(upstream)
    a.grad *= 0
    assert b.grad.tolist() == upstream.tolist() == [1, 1]


def test_a_sums_gradient_can_be_written_to():
    x = leaf([1.0, 2.0])
    x.sum().backward()
    x.grad[0] = 5
    assert x.grad.tolist() == [5, 1]


def test_changing_an_index_after_the_forward_pass_changes_no_gradient():
    x, rows = leaf([[1.0], [2.0], [3.0]]), np.array([0, 1])
    picked = x[rows] + x[rows, :] + ops.embedding(x, rows)
    rows += 1
    picked.sum().backward()
    assert x.grad.tolist() == [[3], [3], [0]]


def test_python_numbers_become_float64_and_arrays_are_not_copied():
    array = np.ones(3, np.float32)
    assert Tensor([1, 2]).dtype == Tensor(1).dtype == np.float64
    assert Tensor(array).data is array


# no_grad


def test_no_grad_builds_no_graph():
    x = leaf(1.0)
    with no_grad():
        with no_grad():
            pass
        y = x * 2
    assert (y.item(), y.requires_grad, y.inputs) == (2, False, ())
    assert (x * 2).requires_grad


def test_no_grad_ends_with_its_block_even_after_an_error():
    with pytest.raises(ZeroDivisionError), no_grad():
        raise ZeroDivisionError
    assert (leaf(1.0) * 2).requires_grad


def test_no_grad_leaves_other_threads_alone():
    inside, finished = threading.Event(), threading.Event()

    def evaluate():
        with no_grad():
            inside.set()
            finished.wait()

    thread = threading.Thread(target=evaluate)
    thread.start()
    inside.wait()
    recorded = (leaf(1.0) * 2).requires_grad
    finished.set()
    thread.join()
    assert recorded


# Memory


@pytest.mark.parametrize("name", MODELS)
def test_a_graph_is_freed_the_moment_its_output_is_dropped(backend, name, without_the_collector):
    model = tiny_model(name)
    model.loss(model(BATCH), LABELS).backward()  # compiling makes cycles of its own, so get it over with
    loss = model.loss(model(BATCH), LABELS)
    loss.backward()
    made = [node for node in loss.graph() if node.inputs]
    watched = [weakref.ref(part) for node in made for part in (node, node.data, node.backward_step)]
    assert len(made) > 5
    del loss, made
    assert [part() for part in watched if part() is not None] == []


def test_a_gradient_is_dropped_once_it_has_been_used():
    passed, alive = [], []

    def double(x):
        def backward(grad):
            passed.append(weakref.ref(grad))
            alive.append(sum(earlier() is not None for earlier in passed))
            return [2 * grad]

        return record(2 * x.data, [x], backward)

    y = leaf([1.0])
    for _ in range(10):
        y = double(y)
    y.backward()
    assert max(alive) <= 3


# An op of your own


def test_adding_an_op():
    def sine(x):
        return record(np.sin(x.data), [x], lambda grad: [grad * np.cos(x.data)])

    gradcheck(lambda x: sine(x * x) + x, [0.3, -1.2, 2.0])


def test_an_op_may_give_an_input_no_gradient():
    x, y = leaf(2.0), leaf(3.0)
    record(x.data * y.data, [x, ops.exp(y)], lambda grad: [grad * y.data, None]).backward()
    assert (x.grad, y.grad) == (3, None)


@pytest.mark.parametrize(
    ("backward", "message"),
    [
        (lambda grad: [np.ones(3)], r"\(3,\) gradient to a \(1,\) input"),
        (lambda grad: [grad, grad], "one gradient for each input"),
        (lambda grad: grad, "one gradient for each input"),  # the brackets forgotten
    ],
)
def test_a_backward_pass_of_the_wrong_form_is_refused(backward, message):
    x = leaf([1.0])
    with pytest.raises(MinicapsError, match=message):
        record(x.data, [x], backward).backward()


def test_backward_says_what_it_needs():
    with pytest.raises(MinicapsError, match="requires_grad"):
        Tensor(1.0).backward()
    with pytest.raises(MinicapsError, match=r"\(2,\) needs an upstream"):
        leaf([1.0, 2.0]).backward()
    with pytest.raises(MinicapsError, match=r"\(3,\).*\(2,\)"):
        leaf([1.0, 2.0]).backward(np.ones(3))
