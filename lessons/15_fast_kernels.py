# %% [markdown]
# # 15 · From loops to a fast kernel (融合内核)
#
# How the engine gets its speed. You need lessons 03 and 07.
#
# The convolutional capsules route once for every word, a large part of a training step. We write that
# layer's forward pass five ways. Each must give the same numbers before its time counts.
#
# **Where does the time go: into Python, into arithmetic, or into memory?**

# %%
import time
from collections.abc import Callable
from functools import partial

import numba
import numpy as np

from minicaps import Tensor, ops
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.kernels.runtime import threads
from minicaps.visual.style import BLUE, ORANGE

lesson.start("Lesson 15: from loops to a fused kernel (融合内核)")

# Zhao's layer: N windows of I children with D dimensions, routed to J parents with O dimensions.
N, I, J, D, O = lesson.size(2048, quick=32), 48, 16, 16, 16
ITERATIONS, K = 3, 0.5
rng = np.random.default_rng(0)
children = rng.normal(0, 0.15, (N, I, D)).astype(np.float32)
weight = rng.normal(0, 0.4, (J, D, O)).astype(np.float32)
lesson.say(f"One routing layer: {N:,} windows, each of {I} children and {J} parents with {D} dimensions.")

# %% [markdown]
# ## 1. Loops
#
# The equations of lesson 03, one number at a time. Slow, but easy to believe, so it judges the others.


# %%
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
# Hand each loop to NumPy, for all windows at once. Python's share of the time is gone, but now all the votes
# exist together, N·I·J·O numbers, and every iteration reads them from memory twice.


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
# The votes are used in two places only. With shared transforms, û_ij = u_i W_j, so move the brackets:
#
#     s_j        = Σ_i c_ij (u_i W_j)  =  (Σ_i c_ij u_i) W_j        pool first, and transform once
#     û_ij · v_j = (u_i W_j) · v_j     =  u_i · (W_j v_j)           carry the parent back to the children
#
# The logits add up those agreements, so b_ij = u_i · q_j, where q_j is the sum of W_j v_j so far. Nothing is
# approximated, and no vote is ever made.


# %%
def without_votes(u: Array, w: Array) -> Array:
    q = np.zeros((len(u), *w.shape[:2]), u.dtype)  # [N, J, D]
    for remaining in reversed(range(ITERATIONS)):
        pooled = softmax(q @ u.mT) @ u  # [N, J, D]
        v = squash((pooled.swapaxes(0, 1) @ w).swapaxes(0, 1))
        if remaining:
            q += (v.swapaxes(0, 1) @ w.mT).swapaxes(0, 1)
    return v


lesson.heading("Count before you time")
passes = 2 * ITERATIONS - 1  # a sum in every iteration, and an agreement in all but the last
work = {"with votes": I * J * D * O + passes * I * J * O, "without": passes * (I * J * D + J * D * O)}
largest = {"with votes": N * I * J * O, "without": N * I * J}
for name in work:
    print(
        f"{name:>12}: {work[name]:7,} multiply-adds a window; largest array {largest[name] * 4 / 1e6:5.1f} MB"
    )
lesson.say(f"""Moving two brackets, so that no vote (预测向量) is ever made, divides the arithmetic by
    {work["with votes"] / work["without"]:.1f} and the largest array by
    {largest["with votes"] // largest["without"]}.""")

# %% [markdown]
# ## 4. Fusion
#
# NumPy still finishes each step for all windows before it starts the next, so every result travels to memory
# and back. A **fused kernel** does all the steps for one window while its few kilobytes sit in the processor's
# cache. That means loops again, and Numba compiles them to machine code. The innermost ones run along rows,
# so that the processor can do several numbers in one instruction.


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
# `minicaps/kernels/cpu/route.py` is the same idea, pushed further. Its small products keep a tile of results
# in the processor's vector registers, its `exp` is a polynomial that handles a whole register at once, it skips
# the first softmax, which is known to be uniform, and it shares the windows among all cores.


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
# ## Check, then time
#
# Check on sizes that all differ, so that swapped axes show, and write the test so that a NaN fails it. The
# first call also compiles, and must not be timed. Then take the best of several runs: other programs can only
# ever make one slower.

# %%
lesson.heading("Check (Numba compiles here, which takes a few seconds)")
small = rng.normal(0, 0.5, (2, 7, 5)).astype(np.float32), rng.normal(0, 0.5, (3, 5, 4)).astype(np.float32)
truth = with_loops(*(x.astype(np.float64) for x in small))
for name, way in ways.items():
    error = np.abs(way(*small) - truth).max()
    assert error < 1e-5
    print(f"{name:>22}: within {error:.0e} of the loops in double precision")


# %%
def best_seconds(call: Callable[[], Array], runs: int) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


lesson.heading("Time")
expected, micros = with_arrays(children, weight), {}
for name, way in ways.items():
    count, runs = (1, lesson.size(3, quick=1)) if way is with_loops else (N, 7)  # loops get a single window
    assert np.allclose(way(children[:count], weight), expected[:count], atol=1e-4)
    micros[name] = 1e6 * best_seconds(partial(way, children[:count], weight), runs) / count
    print(f"{name:>22}: {micros[name]:10,.1f} microseconds a window")

loops, arrays, algebra, ours, theirs = micros.values()
lesson.say(f"""Each step's speed-up over the one before, on this machine: leaving Python {loops / arrays:,.0f}x, the
    algebra {arrays / algebra:.1f}x, plain fusion {algebra / ours:.1f}x, and the library's vector code
    {ours / theirs:.1f}x, on up to {threads.thread_count()} threads. A step of training on 128 texts of 100 words has
    12,800 windows: {loops * 12800 / 6e7:.0f} minutes in loops, {arrays * 12.8:.0f} ms in arrays, and
    {theirs * 12.8:.0f} ms in the library, forwards alone.""")
if ours > algebra:
    lesson.say("""Plain fusion lost here: it saves memory traffic, but calls exp on one number at a time, where
        NumPy uses vector instructions. The library's kernel has both gains.""")

page, axes = lesson.figure(1, 1, (8.5, 3.9))
dots = list(micros.values())
axes.scatter(dots, list(micros), s=110, color=[ORANGE] * 2 + [BLUE] * 3, zorder=2)
for name, value in micros.items():
    axes.annotate(f"{value:,.1f}", (value, name), (11, 0), textcoords="offset points", va="center")
axes.axhline(1.5, color="0.8")
axes.text(0.99, 0.57, "below this line, no votes are made", transform=axes.transAxes, ha="right", va="top")
axes.set(
    xscale="log", xlim=(min(dots) / 3, max(dots) * 12), ylim=(4.5, -0.5), title="One routing layer, five ways"
)
axes.set(xlabel="microseconds a window (each tick is ten times the last)", ylabel="written as")
axes.xaxis.set_major_formatter("{x:,.0f}")
axes.minorticks_off()
lesson.show(page, "15_speed")

# %%
lesson.heading("Try next")
lesson.say("""Set I = 6, a window of few children. Use the counts of part 1 to predict what the algebra still
    saves, then time it. Why can it not help the unshared transforms of lesson 07?""")
