"""Adam and RMSprop against their textbook forms, which update every row at every step."""

import numpy as np
import pytest
from comparing_arrays import assert_allclose, assert_array_equal
from sample_inputs import tensor

from minicaps import MinicapsError, Tensor, nn


def adam(weight, gradients, rates, beta1=0.9, beta2=0.999):
    m = v = 0
    for t, (g, rate) in enumerate(zip(gradients, rates, strict=True), start=1):
        m = beta1 * m + (1 - beta1) * g
        v = beta2 * v + (1 - beta2) * g**2
        weight = weight - rate * (m / (1 - beta1**t)) / (np.sqrt(v / (1 - beta2**t)) + 1e-8)
    return weight


def adam_without_momentum(weight, gradients, rates):
    return adam(weight, gradients, rates, beta1=0)


def rmsprop(weight, gradients, rates):
    v = 0
    for g, rate in zip(gradients, rates, strict=True):
        v = 0.9 * v + 0.1 * g**2
        weight = weight - rate * g / (np.sqrt(v) + 1e-8)
    return weight


RATES = np.linspace(0.1, 0.01, 30).tolist()


@pytest.mark.parametrize(("kind", "textbook"), [(nn.Adam, adam), (nn.RMSprop, rmsprop)])
@pytest.mark.parametrize("shape", [(), (1,), (3, 17)], ids=str)
@pytest.mark.parametrize("size", [1, 1e-8], ids=["ordinary", "as small as epsilon"])
def test_dense_weights(backend, kind, textbook, shape, size):
    rng = np.random.default_rng(0)
    start, gradients = rng.standard_normal(shape), size * rng.standard_normal((len(RATES), *shape))
    weight = tensor(start.copy(order="F"), requires_grad=True)
    optimiser = kind([weight])
    for gradient, optimiser.rate in zip(gradients, RATES, strict=True):
        optimiser.zero_grad()
        weight.backward(gradient)
        optimiser.step()
    assert_allclose(weight.data, textbook(start, gradients, RATES), rtol=1e-10)


@pytest.mark.parametrize(("kind", "textbook"), [(nn.Adam, adam_without_momentum), (nn.RMSprop, rmsprop)])
def test_updating_only_the_touched_rows_equals_the_dense_update(backend, kind, textbook):
    rng = np.random.default_rng(0)
    embedding = nn.Embedding(rng, 20, 17).astype(np.float64).to(backend)
    start, optimiser = embedding.weights()["table"], kind([embedding.table])
    gradients = np.zeros((len(RATES), 20, 17))
    for gradient, optimiser.rate in zip(gradients, RATES, strict=True):
        optimiser.zero_grad()
        for _ in range(rng.integers(0, 3)):  # micro-batches: none, one or two
            ids = rng.integers(0, 19, rng.integers(0, 5))  # word 19 never occurs
            vectors, index = embedding(ids)
            upstream = rng.standard_normal((len(ids), 17))
            vectors[index].backward(upstream)
            np.add.at(gradient, ids, upstream)
        optimiser.step()
    assert_allclose(embedding.table.data, textbook(start, gradients, RATES), rtol=1e-10)
    assert_array_equal(embedding.table.data[19], start[19])


def test_a_table_may_also_be_used_whole(backend):
    table = tensor(np.ones((3, 2)), True, nn.Table)
    (table.gather(np.array([1])).sum() + (table * table).sum()).backward()
    assert table.grad.tolist() == [[2, 2], [3, 3], [2, 2]]
    nn.Adam([table], rate=0.1).step()
    assert_allclose(table.data, 0.9)


def test_a_weight_with_no_gradient_stays_put(backend):
    weight = tensor([1.0, 2.0], requires_grad=True)
    nn.Adam([weight]).step()
    assert weight.data.tolist() == [1, 2]


@pytest.mark.parametrize("kind", [Tensor, nn.Table])
@pytest.mark.parametrize("shape", [(3, 5), (3, 1)], ids=str)
def test_a_gradient_of_the_wrong_shape_never_reaches_a_kernel(backend, kind, shape):
    weight = tensor(np.ones((3, 4)), True, kind)
    with pytest.raises(MinicapsError, match=r"\(3, 4\)"):
        weight.grad = np.ones(shape)
        nn.Adam([weight]).step()


def test_gradients_and_rows_of_other_types_are_converted_for_the_kernels(backend):
    dense, table = (tensor(np.ones((3, 2), np.float32), True, kind) for kind in (Tensor, nn.Table))
    optimiser = nn.Adam([dense, table], rate=0.1)
    dense.data, table.data = dense.data.astype(np.float64), table.data.astype(np.float64)
    dense.grad = np.ones((3, 2), np.float32)
    table.gather(np.int32([0, 2])).sum().backward()
    optimiser.step()
    assert_allclose(dense.data, 0.9)
    assert_allclose(table.data[:, 0], [0.9, 1, 0.9])
    with pytest.raises(MinicapsError, match=r"rows must lie in 0\.\.2"):
        table.gather(np.array([-1]))


@pytest.mark.parametrize("kind", [Tensor, nn.Table])
def test_sgd_with_momentum(backend, kind):
    weight = tensor(np.ones((1, 1)), True, kind)
    optimiser = nn.SGD([weight], rate=0.1, momentum=0.5)
    for _ in range(2):
        optimiser.zero_grad()
        (weight**2).sum().backward()
        optimiser.step()
    assert weight.item() == pytest.approx(0.8 - 0.1 * (0.5 * 2 + 1.6))
