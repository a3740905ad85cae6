"""Ways in which an engine can give a wrong value and no error. Each gives the right value here, or an error."""

import operator

import numpy as np
import pytest
from comparing_arrays import assert_allclose, assert_array_equal
from sample_inputs import tensor

import minicaps
from minicaps import MinicapsError, Tensor, nn, ops, record

VALUES = np.array([[0.0, -1.0, 2.0], [2.0, 5.0, 0.0]])


@pytest.mark.parametrize(
    "compare", [getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")]
)
def test_a_comparison_is_a_mask(backend, compare):
    x, row = tensor(VALUES, requires_grad=True), tensor(VALUES[1])
    assert_array_equal(compare(x, row), compare(VALUES, VALUES[1]), strict=True)
    assert_array_equal(compare(2, x), compare(2, VALUES), strict=True)
    (x[compare(x, 2)].sum() + (x * compare(x, 2)).sum()).backward()
    assert_array_equal(x.grad, 2.0 * compare(VALUES, 2))


def test_equal_tensors_are_different_keys():
    assert len({Tensor([1.0]), Tensor([1.0])}) == 2


def test_conversions_follow_numpy_or_refuse():
    assert_array_equal(np.asarray(Tensor(VALUES)), VALUES, strict=True)
    assert [bool(Tensor(0.0)), bool(Tensor([0.5])), float(Tensor(0.5))] == [False, True, 0.5]
    with pytest.raises(ValueError, match="ambiguous"):
        bool(Tensor(VALUES))
    with pytest.raises(TypeError):
        list(Tensor(1.0))


@pytest.mark.parametrize(
    "leave", [np.asarray, np.linalg.norm, Tensor, lambda x: Tensor([x, x]), lambda x: x - [x]]
)
def test_no_gradient_is_lost_on_the_way_to_numpy(leave):
    with pytest.raises(MinicapsError, match="lose this tensor's gradient"):
        leave(Tensor(VALUES, requires_grad=True))


@pytest.mark.parametrize("value", [None, [1.0, None], "2", 1j], ids=repr)
def test_what_is_not_a_real_number_is_refused(value):
    for use in Tensor, Tensor([1.0, 2.0]).__add__:
        with pytest.raises(MinicapsError, match="real numbers"):
            use(value)


def test_a_detached_tensor_keeps_its_values():
    x = Tensor(VALUES.copy())
    kept = x.detach()
    x.data += 1
    assert_array_equal(kept.data, VALUES)


UNARY = [
    ops.log,
    ops.abs,
    ops.length,
    ops.sqrt,
    ops.squash,
    ops.logsumexp,
    Tensor.var,
    Tensor.min,
    lambda x: 2**x,
]


@pytest.mark.parametrize("op", UNARY)
def test_a_new_array_after_the_forward_pass_changes_no_gradient(op):
    grads = []
    for later in None, -VALUES:
        x = Tensor(VALUES + 2, requires_grad=True)
        y = op(x).sum()
        if later is not None:
            x.data = later
        y.backward()
        grads.append(x.grad)
    assert_array_equal(*grads)


def by_hand(x):
    x.data -= x.grad


@pytest.mark.parametrize("change", [by_hand, lambda x: nn.Adam([x]).step(), lambda x: nn.SGD([x]).step()])
def test_a_graph_from_before_an_update_is_refused(change):
    x = Tensor(VALUES.copy(), requires_grad=True)
    y = (x.T**2).sum()
    y.backward()
    change(x)
    with pytest.raises(MinicapsError, match="changed in place"):
        y.backward()


def test_every_leaf_owns_its_gradient():
    held = np.ones(3)
    a, b = (Tensor(np.zeros(3), requires_grad=True) for _ in range(2))
    record(np.zeros(()), [a, b], lambda grad: [held, held[::-1]]).backward()
    a.grad += 1
    assert b.grad.tolist() == held.tolist() == [1, 1, 1]


@pytest.mark.parametrize("passes", [1, 2])
def test_a_change_to_a_tables_gradient_reaches_the_optimiser(backend, passes):
    table = tensor(np.zeros((3, 2)), True, nn.Table)
    for _ in range(passes):
        table.gather(np.array([0, 2])).sum().backward()
    table.grad[2] *= 0
    table.gather(np.array([1])).sum().backward()
    assert_array_equal(table.grad[:, 0], [passes, 1, 0])
    nn.Adam([table], rate=0.5).step()
    assert_allclose(table.data[:, 0], [-0.5, -0.5, 0], atol=1e-6)


class Holder(nn.Module):
    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.parts = {
            "pair": (nn.Dense(rng, 2, 3), [nn.parameter(seed)]),
            7: {"x": nn.glorot(rng, (4, 2), 4, 2).T},
        }


def test_weights_are_found_in_any_container_and_saved(tmp_path):
    first, second = Holder(1), Holder(2)
    assert list(first.parameters()) == [
        "parts.pair.0.weight",
        "parts.pair.0.bias",
        "parts.pair.1.0",
        "parts.7.x",
    ]
    minicaps.save_weights(first, tmp_path / "weights")
    minicaps.load_weights(second, tmp_path / "weights")
    for a, b in zip(first.weights().values(), second.weights().values(), strict=True):
        assert_array_equal(a, b, strict=True)
    with pytest.raises(MinicapsError, match="weights: the weights do not fit"):
        minicaps.load_weights(nn.Dense(np.random.default_rng(0), 2, 3), tmp_path / "weights")
    with pytest.raises(MinicapsError, match="not a safetensors file"):
        minicaps.load_weights(first, __file__)
