# %% [markdown]
# # 15 · From loops to a fast kernel (融合内核)
#
# This lesson shows how the engine gets its speed. You need lessons 03 and 07.
#
# The convolutional capsules route once for every word, which is a large part of a training step. A **kernel** is
# the function that does a layer's arithmetic. We write the kernel of this layer's forward pass in five ways. We
# check that they give the same numbers, and then we time them.
#
# **Where does the time go: into Python, into arithmetic, or into moving numbers to and from memory?**

# %%
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numba
import numpy as np

from minicaps import Tensor, ops
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.kernels.runtime import threads
from minicaps.visual.style import BLUE, ORANGE

lesson.start()

# %% [markdown]
# ## 1. Loops
#
# We use the sizes of Zhao's layer. It has $N$ windows. Each window has $I$ children with $D$ dimensions, and $J$
# parents with $O$ dimensions. First we write the equations of lesson 03, one number at a time. This is slow, but
# easy to check by reading, so we will compare the other four ways with it.

# %%
N, I, J, D, O = lesson.size(2048, quick=32), 48, 16, 16, 16
ITERATIONS, K = 3, 0.5
rng = np.random.default_rng(0)
children = rng.normal(0, 0.15, (N, I, D)).astype(np.float32)
weight = rng.normal(0, 0.4, (J, D, O)).astype(np.float32)


def with_loops(u: Array, w: Array) -> Array:
    (windows, count, dim), (parents, _, out_dim) = u.shape, w.shape
    v = np.zeros((windows, parents, out_dim), u.dtype)
    for n in range(windows):
        votes, b = np.zeros((count, parents, out_dim), u.dtype), np.zeros((count, parents), u.dtype)
        for i, j, d, o in np.ndindex(count, parents, dim, out_dim):
            votes[i, j, o] += u[n, i, d] * w[j, d, o]
        for _ in range(ITERATIONS):
            c = np.exp(b) / np.exp(b).sum(axis=1, keepdims=True)
            s = np.zeros((parents, out_dim), u.dtype)
            for i, j, o in np.ndindex(votes.shape):
                s[j, o] += c[i, j] * votes[i, j, o]
            v[n] = squash(s)
            for i, j, o in np.ndindex(votes.shape):
                b[i, j] += votes[i, j, o] * v[n, j, o]
    return v


def squash(s: Array) -> Array:
    square = (s * s).sum(axis=-1, keepdims=True)
    return s * np.sqrt(square) / (K + square)


# %% [markdown]
# ## 2. Arrays
#
# Give each loop to NumPy, for all windows at once. Now Python takes almost no time. But all the votes (预测向量)
# exist together, as $N · I · J · O$ numbers, and an iteration reads them from memory twice.


# %%
def softmax(b: Array) -> Array:
    e = np.exp(b)  # these logits are small; the library subtracts their maximum first
    return e / e.sum(axis=1, keepdims=True)  # from here on b is [N, J, I], so axis 1 is the parents


def with_arrays(u: Array, w: Array) -> Array:
    votes = u[:, None] @ w  # [N, J, I, O]
    b = np.zeros(votes.shape[:3], u.dtype)
    for remaining in reversed(range(ITERATIONS)):
        v = squash((softmax(b)[:, :, None] @ votes)[:, :, 0])
        if remaining:
            b += (votes @ v[..., None])[..., 0]
    return v


# %% [markdown]
# ## 3. Algebra: no votes
#
# The votes are used in only two places. With shared transforms, $û_ij = u_i W_j$, so we can move the brackets:
#
#     s_j = Σ_i c_ij (u_i W_j) = (Σ_i c_ij u_i) W_j       add the children first, and transform once
#     û_ij · v_j = (u_i W_j) · v_j = u_i · (W_j v_j)       transform the parent, and not every child
#
# The logits add up these agreements. So $b_ij = u_i · q_j$, where $q_j$ is the sum of $W_j v_j$ over the iterations
# so far. The result is exact, and no vote is ever computed.


# %%
def without_votes(u: Array, w: Array) -> Array:
    q = np.zeros((len(u), *w.shape[:2]), u.dtype)  # [N, J, D]
    for remaining in reversed(range(ITERATIONS)):
        pooled = softmax(q @ u.mT) @ u  # [N, J, D]
        v = squash((pooled.swapaxes(0, 1) @ w).swapaxes(0, 1))
        if remaining:
            q += (v.swapaxes(0, 1) @ w.mT).swapaxes(0, 1)
    return v


# %% [markdown]
# Before we time anything, we count the multiplications. Routing makes a sum in every iteration, and an agreement
# in all but the last.


# %%
def multiplications(I: int) -> tuple[int, int]:
    """For one window: with votes, and without."""
    passes = 2 * ITERATIONS - 1
    return I * J * D * O + passes * I * J * O, passes * (I * J * D + J * D * O)


work = multiplications(I)
megabytes = 4e-6 * N * I * J * O, 4e-6 * N * I * J  # the votes; the couplings
lesson.table(
    ["", "multiplications for one window", f"largest array for {N:,} windows (MB)"],
    [[name, f"{work[n]:,}", f"{megabytes[n]:.1f}"] for n, name in enumerate(["with votes", "without votes"])],
)
lesson.say(
    f"Moving two brackets divides the arithmetic by {work[0] / work[1]:.1f}, and the largest array by {O}."
)

# %% [markdown]
# ## 4. Fusion
#
# NumPy still finishes each step for all windows before it starts the next step. So every result travels to
# memory and back. A **fused kernel** (融合内核) does all the steps for one window, while that window's few kilobytes
# are in the processor's **cache** (缓存), a small and fast memory. For that we need loops again, and Numba compiles
# them to machine code. The innermost loops run along rows, so that the processor can work on several numbers with
# one **vector instruction** (向量指令).


# %%
@numba.njit(fastmath=True)
def fused(u: Array, w: Array) -> Array:
    (windows, count, dim), (parents, _, out_dim) = u.shape, w.shape
    v = np.zeros((windows, parents, out_dim), u.dtype)
    q, pooled = np.zeros((parents, dim), u.dtype), np.zeros((parents, dim), u.dtype)
    c = np.zeros(parents, u.dtype)  # one child's couplings are all that ever exist
    for n in range(windows):
        q[:] = 0
        for _ in range(ITERATIONS):
            pooled[:] = 0
            for i in range(count):
                for j in range(parents):
                    b = np.float32(0)
                    for d in range(dim):
                        b += u[n, i, d] * q[j, d]
                    c[j] = np.exp(b)
                total = c.sum()
                for j in range(parents):
                    share = c[j] / total
                    for d in range(dim):
                        pooled[j, d] += share * u[n, i, d]
            for j in range(parents):
                s = v[n, j]
                s[:] = 0
                for d in range(dim):
                    for o in range(out_dim):
                        s[o] += pooled[j, d] * w[j, d, o]
                square = 0.0
                for o in range(out_dim):
                    square += s[o] ** 2
                for o in range(out_dim):
                    s[o] *= np.sqrt(square) / (K + square)  # squashed in place: s is now v
                for d in range(dim):
                    for o in range(out_dim):
                        q[j, d] += w[j, d, o] * s[o]
    return v


# %% [markdown]
# ## 5. The library's kernel
#
# `minicaps/kernels/cpu/route.py` uses the same idea, and adds four more:
#
# - Its small matrix products keep a block of results in the processor's **registers** (寄存器), which are even
#   faster than the cache.
# - Its `exp` is a polynomial, which vector instructions compute for several numbers at once.
# - It skips the first softmax, because the first couplings are always equal.
# - It divides the windows among all cores.


# %%
def library(u: Array, w: Array) -> Array:
    return ops.route(Tensor(u), Tensor(w), ITERATIONS, K).data


ways = {
    "Python loops": with_loops,
    "NumPy arrays": with_arrays,
    "NumPy, no votes": without_votes,
    "our fused kernel": fused,
    "the library's kernel": library,
}

# %% [markdown]
# ## 6. Check, then time
#
# Check with sizes that all differ, so that two exchanged axes cause an error. Write the test so that a NaN fails
# it: `error < limit` is false for a NaN. Numba compiles during the first call, so this step takes a few seconds.

# %%
small = rng.normal(0, 0.5, (2, 7, 5)).astype(np.float32), rng.normal(0, 0.5, (3, 5, 4)).astype(np.float32)
truth = with_loops(*(x.astype(np.float64) for x in small))
errors = {name: np.abs(way(*small) - truth).max() for name, way in ways.items()}
assert all(error < 1e-5 for error in errors.values())
lesson.table(
    ["written as", "difference from loops in float64"], [[name, f"{x:.0e}"] for name, x in errors.items()]
)

# %% [markdown]
# Never time a call that compiles. And take the shortest of several runs, because other programs can only make a
# run slower.


# %%
def best_seconds(call: Callable[[], Array], runs: int) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


expected, micros = with_arrays(children, weight), {}
for name, way in ways.items():
    count = 1 if way is with_loops else N  # the loops get a single window
    assert np.allclose(way(children[:count], weight), expected[:count], atol=1e-4)
    seconds = best_seconds(partial(way, children[:count], weight), runs=lesson.size(5, quick=1))
    micros[name] = 1e6 * seconds / count

loops, arrays, algebra, ours, theirs = micros.values()
gains = ["", *(f"{before / after:,.1f} ×" for before, after in pairwise(micros.values()))]
lesson.table(
    ["written as", "microseconds for one window", "speed against the row above"],
    [[name, f"{micros[name]:,.1f}", gain] for name, gain in zip(micros, gains, strict=True)],
)
lesson.say(f"""A training step on 128 texts of 100 words has 12,800 windows. On this machine, this layer's forward
    pass would take {loops * 12800 / 6e7:.0f} minutes with loops, {arrays * 12.8:.0f} ms with arrays, and
    {theirs * 12.8:.0f} ms with the library. Threads that the library may use here: {threads.thread_count()}.""")

# %%
page, axes = lesson.figure(1, 1, (8.5, 3.9))
dots = list(micros.values())
axes.scatter(dots, list(micros), s=110, color=[ORANGE] * 2 + [BLUE] * 3, zorder=2)
for name, value in micros.items():
    axes.annotate(f"{value:,.1f}", (value, name), (11, 0), textcoords="offset points", va="center")
axes.axhline(1.5, color="0.8")
axes.text(
    0.99, 0.57, "below this line, no votes are computed", transform=axes.transAxes, ha="right", va="top"
)
axes.set(
    xscale="log", xlim=(min(dots) / 3, max(dots) * 12), ylim=(4.5, -0.5), title="One routing layer, five ways"
)
axes.set(xlabel="microseconds for one window (logarithmic scale)")
axes.xaxis.set_major_formatter("{x:,.0f}")
axes.minorticks_off()
lesson.show(page, "15_speed")

# %% [markdown]
# Fusion alone does not always win. Our kernel moves less data than NumPy, but it calls `exp` for one number at a
# time, where NumPy uses vector instructions. The library's kernel has both advantages.
#
# So routing can be fast. But when is it useful? The next lessons answer that, beginning with a task on which it
# clearly wins (lesson 16).
#
# ## Try next
#
# Set $I = 6$, a window with few children. Use the counts of part 3 to predict how much the algebra still saves,
# and then time it. Why can the algebra not help the unshared transforms of lesson 07?

# %%
lesson.finish()
