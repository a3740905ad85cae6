"""The machinery under the kernels: the backend switch, the thread pool, recycled memory and compilation."""

import itertools
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from comparing_arrays import assert_array_equal
from hypothesis import given
from hypothesis import strategies as st
from numba.core.dispatcher import Dispatcher
from sample_inputs import BATCH, LABELS, any_ranges, forward_and_backward, rngs, tiny_model
from threadpoolctl import threadpool_limits

from minicaps import Tensor, nn, ops, use_backend
from minicaps.kernels import backend, backend_name, reference
from minicaps.kernels.runtime import memory, threads
from minicaps.models import MODELS
from minicaps.recipes import Recipe
from minicaps.training.trainer import Trainer

# Backends


def test_a_backend_lasts_for_its_block():
    assert backend_name() == "numba"
    with pytest.raises(ZeroDivisionError), use_backend("numpy"):
        assert backend(np.ones(1)) is reference.Kernels
        raise ZeroDivisionError
    assert backend_name() == "numba"


def test_the_backward_pass_runs_where_its_forward_pass_ran():
    votes = Tensor(np.random.default_rng(0).standard_normal((1, 4, 3, 2)), requires_grad=True)
    with use_backend("numpy"):
        ops.dynamic_routing(votes).sum().backward()
        total = ops.dynamic_routing(votes).sum()
    once = votes.grad
    total.backward()
    assert_array_equal(votes.grad, 2 * once)


# Threads

needs_blas = pytest.mark.skipif(not threads.can_limit_blas(), reason="this BLAS cannot be limited")


def blas_threads():
    return {library.num_threads for library in threads._blas().lib_controllers}


@pytest.fixture
def users_limit():
    with threadpool_limits(3, user_api="blas"):
        yield blas_threads()


@needs_blas
def test_the_users_blas_limit_is_put_back(users_limit):
    with pytest.raises(ZeroDivisionError), threads.one_blas_thread():
        with threads.one_blas_thread():
            assert blas_threads() == {1}
        assert blas_threads() == {1}
        raise ZeroDivisionError
    assert blas_threads() == users_limit != {1}


@needs_blas
def test_users_may_train_on_threads_of_their_own(users_limit):
    def train(name):
        trainer = Trainer(tiny_model(name), Recipe())
        return [trainer.step(BATCH, LABELS) for _ in range(3)]

    with ThreadPoolExecutor(len(MODELS)) as pool:
        assert list(pool.map(train, MODELS)) == list(map(train, MODELS))
    assert blas_threads() == users_limit


@needs_blas
def test_the_thread_count_follows_the_limit_of_the_moment():
    for limit in 1, 3, 2:
        with threadpool_limits(limit, user_api="blas"), threads.one_blas_thread():
            assert threads.thread_count() == limit


@needs_blas
def test_products_on_a_users_threads_leave_blas_free_to_be_limited(users_limit):
    x = Tensor(np.ones((200, 200), np.float32))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: x @ x, range(60)))
        assert blas_threads() == users_limit


@pytest.mark.parametrize(("setting", "count"), [("3", 3), ("5,1", 5), ("", os.cpu_count())])
def test_a_blas_that_cannot_be_asked_leaves_it_to_the_environment(monkeypatch, setting, count):
    monkeypatch.setattr(threads, "can_limit_blas", lambda: False)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert threads.thread_count() == count


def test_a_task_does_its_own_large_work_and_never_waits_for_the_pool(users_limit):
    def parts(_):
        return len(threads.run_slices(lambda part: None, 100, 100 * threads.MIN_WORK))

    assert threads.run(parts, range(2)) == [1, 1] != [parts(0)] * 2


def test_a_large_product_of_small_arrays_does_not_wake_the_threads_of_blas(monkeypatch):
    hold, holds = threads.one_blas_thread, []
    monkeypatch.setattr(threads, "one_blas_thread", lambda: holds.append(1) or hold())
    assert_array_equal((Tensor(np.ones((512, 11))) @ np.ones((11, 200))).data, np.full((512, 200), 11.0))
    assert len(holds) == threads.can_limit_blas()


def test_an_error_on_a_worker_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        threads.run(lambda n: 1 / n, [1, 0])


@given(rng=rngs, count=st.integers(1, 30), windows=st.booleans(), cores=st.integers(2, 5))
def test_no_two_threads_touch_one_row_at_the_same_time(rng, count, windows, cores):
    ranges = np.arange(count)[:, None] + [0, 3] if windows else any_ranges(rng, count, 40)
    side_by_side = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads, "thread_count", lambda: cores)
        patch.setattr(
            threads, "run", lambda task, parts: side_by_side.extend(parts) or list(map(task, parts))
        )
        done = threads.run_ranges(lambda part: range(count)[part], ranges, row_work=threads.MIN_WORK)
    assert sorted(itertools.chain(*done)) == list(range(count))
    rows = [{row for start, end in ranges[part] for row in range(start, end)} for part in side_by_side]
    assert all(a.isdisjoint(b) for a, b in itertools.combinations(rows, 2))


# Recycled memory

SHAPE = (600, 100)  # large enough to be recycled


def test_a_dropped_block_is_used_again_and_zeros_wipes_it():
    memory.release()
    first = memory.empty(SHAPE, np.float32)
    first.fill(7)
    address = first.ctypes.data
    del first
    decoy = np.ones(SHAPE, np.float32)  # would take the address if the block had gone back to the system
    second = memory.zeros(SHAPE, np.float32)
    assert second.ctypes.data == address != decoy.ctypes.data
    assert not second.any()


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[5:6, ::2],
        lambda x: x.T.reshape(100, 6, 100)[0],
        lambda x: np.broadcast_to(x[0], (4, 100)),
        lambda x: np.asarray(memoryview(x)),
        lambda x: Tensor(x).reshape(-1)[:3].data,
    ],
)
def test_any_view_keeps_its_block_from_being_handed_out(view):
    memory.release()
    kept = view(memory.zeros(SHAPE, np.float32))
    for _ in range(3):
        memory.empty(SHAPE, np.float32).fill(1)
    assert not kept.any()


def test_threads_never_share_a_block():
    def churn(mark):
        rng, held = np.random.default_rng(mark), []
        for _ in range(200):
            held.append(memory.empty((int(rng.integers(40_000, 80_000)),), np.float32))
            held[-1].fill(mark)
            if len(held) > 3 and (held.pop(rng.integers(4)) != mark).any():
                return False
        return True

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(churn, range(4)))


def test_idle_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(memory, "MAX_IDLE", 500_000)
    arrays = [memory.empty(SHAPE, np.float32) for _ in range(20)]
    arrays.clear()
    assert 0 < sum(map(len, memory._idle.values())) <= 500_000


@pytest.mark.parametrize("name", MODELS)
def test_no_kernel_reads_what_was_left_in_a_block(monkeypatch, name):
    def train():
        trainer = Trainer(tiny_model(name), Recipe())
        return [trainer.step(BATCH, LABELS) for _ in range(2)]

    def full_of_nan(shape, dtype):
        return np.full(shape, np.nan if np.dtype(dtype).kind == "f" else -1, dtype)

    clean = train()
    monkeypatch.setattr(memory, "empty", full_of_nan)
    assert train() == clean


# Compilation


def test_a_new_shape_or_layout_compiles_nothing_again():
    def versions():
        modules = [module for name, module in sys.modules.items() if name.startswith("minicaps.kernels.cpu.")]
        kernels = {x for module in modules for x in vars(module).values() if isinstance(x, Dispatcher)}
        return {kernel.py_func.__qualname__: set(kernel.signatures) for kernel in kernels}

    def exercise(batch, size):
        for name in MODELS:
            options = {"hidden_size" if name in ("cnn", "lstm") else "dim": size, "embedding_size": size}
            Trainer(tiny_model(name, **options), Recipe()).step(batch, np.zeros(len(batch), int))
        strided = np.ones((len(batch), size, 2, 2 * size), np.float32)[..., ::2]
        read_only = np.broadcast_to(strided.copy(), strided.shape)
        for votes in strided, read_only:
            for op in ops.dynamic_routing, ops.squash, ops.relu:
                forward_and_backward(op, votes)

    exercise(BATCH, 3)
    before = versions()
    for texts, size in itertools.product([[[1]], [[], []], [[2] * 70, [3]]], [1, 16, 17]):
        exercise(nn.Batch.of(texts), size)
    assert versions() == before
    assert any(before.values())
