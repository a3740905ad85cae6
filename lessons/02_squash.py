# %% [markdown]
# # 02 · Squash (压缩激活函数)
#
# Section 1.2 of the paper.
#
# A capsule's direction says what was found, and its length (模长) says how sure we are. A network also needs
# a step between its layers that is not linear: an **activation function** (激活函数).
#
# **Which activation function keeps the direction, and brings the length between 0 and 1?**

# %%
import numpy as np

from minicaps import Tensor, gradcheck, ops, record
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.visual.style import BLUE, GREY, ORANGE

lesson.start()

# %% [markdown]
# ## 1. ReLU and squash
#
# ReLU changes each number by itself. Squash changes a vector $s$ as a whole, through its length $n = |s|$:
#
#     ReLU(x) = max(x, 0)                       the paper's equation 1
#     squash(s) = n² / (k + n²) · s / n         equation 2: the new length, times the direction
#
# The constant $k$ decides how long a vector must be to come out near 1. Sabour et al. set $k = 1$, and the
# paper prefers 0.5 (lesson 14). In the code we cancel one $n$.


# %%
def squash(s: Array, k: float = 1.0) -> Array:
    n = np.linalg.norm(s, axis=-1, keepdims=True)  # the last axis holds one capsule's numbers
    return s * n / (k + n**2)


examples = np.array([[0.06, -0.08], [0.6, -0.8], [6.0, -8.0], [-3.0, -4.0]])
rows = []
for s, v in zip(examples, squash(examples), strict=True):
    n, new_length = np.linalg.norm(s), np.linalg.norm(v)
    assert np.allclose(v / new_length, s / n) and np.isclose(new_length, n**2 / (1 + n**2))
    rows.append([s, f"{n:.2f}", np.maximum(s, 0), v, f"{new_length:.3f}"])

assert np.allclose(ops.squash(Tensor(examples)).data, squash(examples))  # the library agrees
lesson.table(["s", "length", "ReLU(s)", "squash(s)", "new length"], rows)

# %% [markdown]
# ReLU turns the first three vectors onto an axis, and makes the last one zero. Squash keeps every direction.
# A long vector gets a length just under 1. A short length is about squared: 0.1 becomes 0.01.

# %%
page, (left, middle, right) = lesson.figure(1, 3, (11, 4.1))
angles = np.radians(np.arange(15, 360, 30))
ring = np.stack([np.cos(angles), np.sin(angles)], axis=1) * np.resize([2.0, 0.9], 12)[:, None]
for axes, name, outputs in (left, "ReLU", np.maximum(ring, 0)), (middle, "squash", squash(ring)):
    axes.plot(np.cos(np.linspace(0, 6.3)), np.sin(np.linspace(0, 6.3)), ":", color=GREY, label="length 1")
    axes.plot([ring[:, 0], outputs[:, 0]], [ring[:, 1], outputs[:, 1]], color=GREY, linewidth=1)
    axes.scatter(*ring.T, facecolor="white", edgecolor=ORANGE, s=70, linewidth=2, zorder=2, label="before")
    axes.scatter(*outputs.T, color=BLUE, s=25, zorder=3, label="after")
    axes.set(title=f"Where {name} sends a vector", xlabel="dimension 1", ylabel="dimension 2", aspect="equal")
page.legend(*left.get_legend_handles_labels(), loc="outside lower left", ncols=3)
lengths = np.linspace(0, 4, 200)
for k, line in (1.0, "-"), (0.5, "--"):
    right.plot(lengths, squash(lengths[:, None], k), line, label=f"k = {k:g}")
right.set(title="The length after squash", xlabel="length before", ylabel="length after", ylim=(0, 1))
right.legend()
lesson.show(page, "02_relu_and_squash")

# %% [markdown]
# ## 2. The backward pass (反向传播), step by step
#
# Write the output as $v = f s$, with the factor $f = n/(k + n²)$. As in every lesson, $dv$ means
# $∂loss/∂v$. We are given $dv$, and we want $ds$. The letters $a$ and $b$ count a vector's numbers.
#
# **Step 1: the length.** Differentiate both sides of $n² = Σ_b s_b²$:
#
#     ∂n / ∂s_b = s_b / n
#
# **Step 2: the factor.** By the quotient rule, the slope of $f$ along $n$ is
#
#     f′ = ((k + n²) − n · 2n) / (k + n²)² = (k − n²) / (k + n²)²
#
# **Step 3: the product rule.** Each output depends on its own input directly, and on all inputs through $n$.
# The table of these slopes is the **Jacobian** (雅可比矩阵):
#
#     ∂v_a / ∂s_b = f δ_ab + f′ (s_a s_b) / n       $δ_ab$ is 1 if $a = b$, and otherwise 0
#
# **Step 4: the chain rule.** Multiply each slope by $dv_a$, and add them up over $a$. The sum becomes one dot
# product, so we never need to build the matrix:
#
#     ds = f dv + f′ (s · dv) s / n


# %%
def squash_backward(s: Array, dv: Array, k: float = 1.0) -> Array:
    n = np.linalg.norm(s, axis=-1, keepdims=True)
    direction = s / np.where(n > 0, n, 1)  # step 1; part 4 explains the `where`
    f, slope = n / (k + n**2), (k - n**2) / (k + n**2) ** 2  # step 2
    return f * dv + slope * (s * dv).sum(axis=-1, keepdims=True) * direction  # step 4


def our_squash(s: Tensor) -> Tensor:
    return record(squash(s.data), [s], lambda dv: [squash_backward(s.data, dv)])


# %% [markdown]
# We check step 3 at $s = [1.2, 1.6]$ with **finite differences** (有限差分): move one input by a tiny step,
# and measure how far the outputs move.

# %%
s = np.array([1.2, 1.6])
n = np.linalg.norm(s)
jacobian = n / (1 + n**2) * np.eye(2) + (1 - n**2) / (1 + n**2) ** 2 * np.outer(s, s) / n  # step 3
measured = np.array([squash(s + step) - squash(s - step) for step in 1e-6 * np.eye(2)]).T / 2e-6
assert np.allclose(jacobian, measured)
lesson.table(["Jacobian from the formula", "measured"], zip(jacobian, measured, strict=True))

capsules, upstream = np.random.default_rng(0).normal(size=(2, 3, 5, 4))
leaf = Tensor(capsules, requires_grad=True)
ops.squash(leaf).backward(upstream)
assert np.allclose(leaf.grad, squash_backward(capsules, upstream))
error = gradcheck(our_squash, capsules)
lesson.say(f"""ReLU's Jacobian is diagonal. This one is not, because a capsule's numbers share one length. On random
    capsules our backward pass equals the library's, and it is within {error:.0e} of finite differences.""")

# %% [markdown]
# ## 3. At which lengths a capsule can learn
#
# Move $s$ by a tiny step $h$. By step 3, the output moves by $f h + f′ (s · h) s/n$. There are two cases:
#
#     f = n / (k + n²)                    the slope if $h$ is at right angles to $s$, and turns it
#     f + f′ n = 2kn / (k + n²)²          the slope if $h$ points along $s$, and stretches it

# %%
across = np.array([-s[1], s[0]])
assert np.allclose(jacobian @ across, n / (1 + n**2) * across)
assert np.allclose(jacobian @ s, 2 * n / (1 + n**2) ** 2 * s)

lengths = np.geomspace(0.01, 100, 2001)
turning = {k: lengths / (k + lengths**2) for k in (1.0, 0.5)}
stretching = {k: 2 * k * lengths / (k + lengths**2) ** 2 for k in (1.0, 0.5)}
for k in 1.0, 0.5:
    assert np.isclose(lengths[turning[k].argmax()], np.sqrt(k), rtol=0.01)
    assert np.isclose(lengths[stretching[k].argmax()], np.sqrt(k / 3), rtol=0.01)
    assert turning[k][[0, -1]].max() < 0.05 and stretching[k][[0, -1]].max() < 0.05

# %%
page, axes = lesson.figure(1, 1, (7.5, 4.2))
for k, colour in (1.0, BLUE), (0.5, ORANGE):
    axes.semilogx(lengths, stretching[k], color=colour, label=f"stretching, k = {k:g}")
    axes.semilogx(lengths, turning[k], "--", color=colour, label=f"turning, k = {k:g}")
axes.set_xticks([0.01, 0.1, 1, 10, 100], ["0.01", "0.1", "1", "10", "100"])
axes.set(title="Gradients pass only at medium lengths", xlabel="length before", ylabel="slope")
axes.legend(loc="upper right")
lesson.show(page, "02_slopes")

# %% [markdown]
# Little gradient passes through a very short capsule, or a very long one. Where the slopes are largest depends
# on $k$: stretching at $n = √(k/3)$, and turning at $n = √k$. For $k = 1$ these lengths are 0.58 and 1. For
# $k = 0.5$ they are 0.41 and 0.71. The peaks are wide, so no exact length is needed: a layer should start
# with lengths of about this size, and not ten times shorter or longer. Lesson 05 shows how.
#
# ## 4. The zero vector
#
# Padding, and features that found nothing, give capsules that are exactly zero. There, equation 2 divides 0
# by 0, which gives NaN ("not a number"). Cancelling $n$ repairs the value, but not the gradient that autograd
# finds: the slope of a square root at 0 is infinite, and $0 · ∞$ is NaN too. One NaN spreads to every weight
# in the next update.
#
# The true answer is simple. Near zero, $|v| ≈ n²/k$. That is a parabola, so the value and the gradient are 0.

# %%
forms = {
    "equation 2": lambda s, n: n**2 / (1 + n**2) * s / n,
    "with n cancelled": lambda s, n: s * n / (1 + n**2),
    "ours, by hand": lambda s, n: our_squash(s),
    "the library's": lambda s, n: ops.squash(s),
}
rows = []
for name, form in forms.items():
    zero = Tensor(np.zeros(2), requires_grad=True)
    with np.errstate(all="ignore"):
        output = form(zero, ops.sqrt((zero * zero).sum()))
        output.backward(np.ones(2))
    rows.append([name, output.data, zero.grad])

assert [not value.any() and not gradient.any() for _, value, gradient in rows] == [False, False, True, True]
lesson.table(["form", "value", "gradient"], rows)

# %% [markdown]
# Only the backward passes that were written by hand give the true gradient, 0. Many programs add a tiny number
# under the square root instead. That also stops the NaN, but it changes the result for every short vector.
#
# ## Try next
#
# Squash the vector $[0.3, 0.4]$ four times in a row, and print its length each time. A network has four such
# layers. What does your result mean for it?

# %%
lesson.finish(exercises="squash squash_backward length_backward")
