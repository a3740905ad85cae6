# %% [markdown]
# # 02 · Squash (压缩激活函数)
#
# Section 1.2 of the paper.
#
# A capsule's direction says what was found, and its length how sure we are. A network also needs something
# that is not linear between its layers.
#
# **Which activation function (激活函数) leaves the direction alone, and keeps the length between 0 and 1?**

# %%
import numpy as np

from minicaps import Tensor, gradcheck, ops, record
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.visual.style import BLUE, GREY, ORANGE

lesson.start("Lesson 02: squash (压缩激活函数)")

# %% [markdown]
# ## 1. ReLU beside squash
#
# ReLU (equation 1) treats each number alone. Squash (equation 2) treats the vector as a whole. With n = |s|:
#
#     ReLU(x) = max(x, 0)
#
#     squash(s) = n² / (k + n²) · s / n  =  s · n / (k + n²)
#                 new length      direction
#
# The paper calls the two factors A and B. Sabour et al. set k = 1; the paper prefers 0.5 (lesson 14).


# %%
def squash(s: Array, k: float = 1.0) -> Array:
    n = np.linalg.norm(s, axis=-1, keepdims=True)  # the last axis holds one capsule's numbers
    return s * n / (k + n**2)


lesson.heading("1. ReLU bends a vector; squash only changes its length (模长)")
examples = np.array([[0.06, -0.08], [0.6, -0.8], [6.0, -8.0], [-3.0, -4.0]])
print(f"{'s':16}{'length':>7}    {'ReLU(s)':14}{'squash(s)':18}{'length':>6}")
for s, v in zip(examples, squash(examples), strict=True):
    n, new_length = np.linalg.norm(s), np.linalg.norm(v)
    print(f"{s!s:16}{n:7.2f}    {np.maximum(s, 0)!s:14}{v!s:18}{new_length:6.3f}")
    assert np.allclose(v / new_length, s / n) and np.isclose(new_length, n**2 / (1 + n**2))

assert np.allclose(ops.squash(Tensor(examples)).data, squash(examples))
lesson.say("""ReLU turns the first three onto an axis and wipes out the last. Squash keeps every direction. A
    long vector comes out just under 1, and a short one is about squared: 0.1 becomes 0.01.""")

# %%
page, (left, middle, right) = lesson.figure(1, 3, (12, 4.3))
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
    right.plot(lengths, squash(lengths[:, None], k), line, label=f"k = {k}")
right.set(title="Squash's new length", xlabel="length before", ylabel="length after", ylim=(0, 1))
right.legend()
lesson.show(page, "02_relu_and_squash")

# %% [markdown]
# ## 2. The backward pass, step by step
#
# Write v = f(n) s, with f = n / (k + n²). We are given dv = ∂loss/∂v, and want ds.
#
# **Step 1: the length.** From n² = Σ_b s_b² comes 2n ∂n/∂s_b = 2 s_b, so ∂n/∂s_b = s_b / n.
#
# **Step 2: the factor.** By the quotient rule, f′ = ((k + n²) − n·2n) / (k + n²)² = (k − n²) / (k + n²)².
#
# **Step 3: the product rule.** Each output depends on its own input directly, and on all inputs through n.
# The table of these slopes is the **Jacobian** (雅可比矩阵):
#
#     ∂v_a/∂s_b = f [a = b] + f′ s_a s_b / n
#
# **Step 4: the chain rule.** ds_b = Σ_a dv_a ∂v_a/∂s_b. The sum folds into one dot product, so the matrix
# is never needed:
#
#     ds = f dv + f′ (s·dv) s / n


# %%
def squash_backward(s: Array, dv: Array, k: float = 1.0) -> Array:
    n = np.linalg.norm(s, axis=-1, keepdims=True)
    direction = s / np.where(n > 0, n, 1)  # step 1; part 4 explains the `where`
    f, slope = n / (k + n**2), (k - n**2) / (k + n**2) ** 2  # step 2
    return f * dv + slope * (s * dv).sum(axis=-1, keepdims=True) * direction  # step 4


def our_squash(s: Tensor) -> Tensor:
    return record(squash(s.data), [s], lambda dv: [squash_backward(s.data, dv)])


lesson.heading("2. The backward pass")
s = np.array([1.2, 1.6])
n = np.linalg.norm(s)
jacobian = n / (1 + n**2) * np.eye(2) + (1 - n**2) / (1 + n**2) ** 2 * np.outer(s, s) / n  # step 3
measured = np.array([squash(s + nudge) - squash(s - nudge) for nudge in 1e-6 * np.eye(2)]).T / 2e-6
assert np.allclose(jacobian, measured)
lesson.say(f"At s = {s}, the Jacobian (雅可比矩阵) from the formula and from nudging s:")
for derived_row, measured_row in zip(jacobian, measured, strict=True):
    print(f"    {derived_row!s:20}{measured_row}")

capsules, upstream = np.random.default_rng(0).normal(size=(2, 3, 5, 4))
leaf = Tensor(capsules, requires_grad=True)
ops.squash(leaf).backward(upstream)
assert np.allclose(leaf.grad, squash_backward(capsules, upstream))
lesson.say(f"""It is not diagonal, as ReLU's would be: a capsule's numbers share one length. On random capsules
    our backward pass equals the library's, and finite differences to {gradcheck(our_squash, capsules):.0e}.""")

# %% [markdown]
# ## 3. What the Jacobian does
#
# Nudge s *across* itself: s·dv = 0, and the slope is f. Nudge it *along* itself: the slope is f + f′ n.
#
#     across (turning):  n / (k + n²)            along (stretching):  2kn / (k + n²)²

# %%
lesson.heading("3. Where a capsule can learn")
assert np.allclose(jacobian @ s, 2 * n / (1 + n**2) ** 2 * s)
assert np.allclose(jacobian @ [-s[1], s[0]], n / (1 + n**2) * np.array([-s[1], s[0]]))

lengths = np.geomspace(0.01, 100, 401)
across, along = lengths / (1 + lengths**2), 2 * lengths / (1 + lengths**2) ** 2
print("    length   slope when turned   slope when stretched")
for row in range(0, 401, 100):
    print(f"{lengths[row]:10.2f}{across[row]:20.6f}{along[row]:23.6f}")
best = lengths[along.argmax()]
assert np.isclose(best, 3**-0.5, rtol=0.02) and max(across[[0, -1]].max(), along[[0, -1]].max()) < 0.02
lesson.say(f"""Little gradient gets through a very short capsule, or a very long one. The length responds most
    at {best:.2f}. Lesson 05 starts every layer near there.""")

page, axes = lesson.figure(1, 1, (7.5, 4.2))
axes.semilogx(lengths, along, label="along the vector (stretching)")
axes.semilogx(lengths, across, "--", label="across it (turning)")
axes.set_xticks([0.01, 0.1, 1, 10, 100], ["0.01", "0.1", "1", "10", "100"])
axes.set(
    title="Gradients pass only at middling lengths (k = 1)", xlabel="length before the squash", ylabel="slope"
)
axes.legend(loc="upper right")
lesson.show(page, "02_slopes")

# %% [markdown]
# ## 4. The zero vector
#
# Padding and silent features give capsules that are exactly zero. Equation 2, typed as it is printed,
# divides 0 by 0 there. Cancelling n cures the value, but not the gradient that autograd finds: the slope of
# a square root at 0 is infinite, and 0 · ∞ is NaN. One NaN reaches every weight in the next update.
#
# The true answer is tame. Near zero |v| ≈ n² / k, a parabola, so both value and gradient are 0.

# %%
lesson.heading("4. The zero vector")
forms = {
    "as printed": lambda s, n: n**2 / (1 + n**2) * s / n,
    "with n cancelled": lambda s, n: s * n / (1 + n**2),
    "ours, by hand": lambda s, n: our_squash(s),
    "the library's": lambda s, n: ops.squash(s),
}
all_zero = []
for name, form in forms.items():
    zero = Tensor(np.zeros(2), requires_grad=True)
    with np.errstate(all="ignore"):
        output = form(zero, ops.sqrt((zero * zero).sum()))
        output.backward(np.ones(2))
    print(f"{name:>20}: value {output.data!s:11} gradient {zero.grad}")
    all_zero.append(not output.data.any() and not zero.grad.any())

assert all_zero == [False, False, True, True]
lesson.say("""Of these, only the backward passes written by hand give the true gradient, 0. The usual
    patch, an epsilon under the root, also stops the NaN, but it changes the result for every short vector.""")

# %%
lesson.heading("Try next")
lesson.say("""Squash the vector [0.3, 0.4] four times in a row, and print its length each time. A network has
    four such layers: what does that mean for it? Lesson 05 has the answer.""")
lesson.exercises("squash squash_backward length_backward")
