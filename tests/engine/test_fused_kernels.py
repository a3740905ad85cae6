"""What training really runs, float32 on several threads, against the reference in float64 on one."""

from functools import cache

import numpy as np
import pytest
from comparing_arrays import assert_allclose, assert_array_equal
from hypothesis import given
from hypothesis import strategies as st
from large_cases import LARGE, assert_close, in_float64, inputs_and_reference
from sample_inputs import any_ranges, capsules, forward_and_backward, offsets_of, rngs, tensor

from minicaps import Tensor, nn, ops, use_backend
from minicaps.kernels.runtime import threads


@pytest.fixture
def use_threads(monkeypatch):
    """use_threads(n) pretends to n cores. It returns a list that notes how many parts each job is cut into."""

    def use(count):
        parts_of_jobs, run = [], threads.run
        monkeypatch.setattr(threads, "thread_count", lambda: count)
        monkeypatch.setattr(threads, "_workers", cache(threads._Workers))
        monkeypatch.setattr(
            threads, "run", lambda f, parts: parts_of_jobs.append(len(parts)) or run(f, parts)
        )
        return parts_of_jobs

    return use


@pytest.mark.parametrize("count", [1, 2, 3, 5])
@pytest.mark.parametrize("name", LARGE)
def test_large_inputs_on_any_number_of_threads(use_threads, name, count):
    if name.startswith("@") and not threads.can_limit_blas():
        pytest.skip("this BLAS cannot be held to one thread, so products are left whole")
    arrays, reference = inputs_and_reference(name)
    parts_of_jobs = use_threads(count)
    with use_backend("numba"):
        first, second = (forward_and_backward(LARGE[name][0], *arrays) for _ in range(2))
    assert min(count, 2) <= max(parts_of_jobs) <= count
    assert_close(first, reference)
    for a, b in zip(first, second, strict=True):
        assert_array_equal(a, b)  # whichever thread finishes first


@given(rng=rngs, rows=st.integers(1, 70), N=st.integers(1, 30), H=st.integers(1, 20))
def test_work_cut_into_the_smallest_parts(rng, rows, N, H):
    """With no floor on a thread's share, parts of one row or of none turn up."""
    ranges, offsets = any_ranges(rng, N, rows), offsets_of(rng.multinomial(rows, np.ones(N) / N))
    for function, shapes in [
        (lambda u, w: ops.route(u, w, ranges=ranges), [(rows, 5), (3, 5, H)]),
        (lambda x: ops.max_pool(x, ranges=ranges), [(rows, H)]),
        (lambda *x: ops.conv1d(*x, "same", offsets=offsets), [(rows, 2), (4, 2, H), (H,)]),
        (lambda *x: ops.lstm(*x, offsets=offsets), [(rows, 2), (2, 4 * H), (H, 4 * H), (4 * H,)]),
        (ops.dynamic_routing, [(N, 3, 2, H)]),
    ]:
        arrays = [capsules(rng, *shape).astype(np.float32) for shape in shapes]
        with use_backend("numba"), pytest.MonkeyPatch.context() as patch:
            patch.setattr(threads, "thread_count", lambda: 5)
            patch.setattr(threads, "MIN_WORK", 1)
            results = forward_and_backward(function, *arrays)
        assert_close(results, in_float64(function, arrays))


def test_the_gates_over_their_whole_range(backend):
    # One LSTM step from a zero state, with all four gates at x, gives sigmoid(x) · tanh(sigmoid(x) · tanh(x)).
    x = np.linspace(-100, 100, 4001, dtype=np.float32)
    weights = np.ones((1, 4), np.float32), np.zeros((1, 4), np.float32), np.zeros(4, np.float32)
    h = ops.lstm(tensor(x.reshape(-1, 1, 1)), *map(tensor, weights)).data[:, 0]
    sigmoid = 1 / (1 + np.exp(-x.astype(np.float64)))
    assert_allclose(h, sigmoid * np.tanh(sigmoid * np.tanh(x)), rtol=0, atol=4e-7)


def test_a_large_optimiser_step(use_threads):
    def after_two_steps(dtype):
        rng = np.random.default_rng(0)
        table, dense = (kind(capsules(rng, 1501, 201).astype(dtype), True) for kind in (nn.Table, Tensor))
        optimiser = nn.Adam([table, dense], rate=0.1)
        for _ in range(2):
            optimiser.zero_grad()
            table.gather(rng.permutation(1501)[:1000]).backward(rng.standard_normal((1000, 201)))
            dense.backward(rng.standard_normal(dense.shape))
            optimiser.step()
        return table.data, dense.data

    with use_backend("numpy"):
        reference = after_two_steps(np.float64)
    parts_of_jobs = use_threads(3)
    with use_backend("numba"):
        assert_close(after_two_steps(np.float32), reference)
    assert max(parts_of_jobs) == 3
