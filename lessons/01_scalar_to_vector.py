# %% [markdown]
# # 01 · From scalars to vectors (从标量到向量的转化)
#
# Section 1.1 of the paper.
#
# A **neuron** (神经元) reports one number: how strongly it saw its feature. The paper's example (in section
# 3.2.1) is a face. If eyes, nose and mouth are all there, a neuron says "face", however they are arranged.
#
# **What must a unit report, so that the next layer can tell whether the parts fit together?**

# %%
import numpy as np

from minicaps import Tensor, ops
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.visual.style import BLUE, GREEN, ORANGE

lesson.start("Lesson 01: from scalars (标量) to vectors (向量)")


def rotation(degrees: float) -> Array:
    """vector @ rotation(d) turns the vector anticlockwise."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])


def parts_at(*angles: float) -> Array:
    """[3, 2]: one vector a part. Its length says "surely there", and its direction which way the part lies."""
    return np.array([[0.9, 0] @ rotation(angle) for angle in angles])


PARTS = ["eyes", "nose", "mouth"]
faces = {
    "upright": parts_at(0, -90, 180),
    "tilted": parts_at(40, -50, 220),  # everything turned by 40 degrees
    "scrambled": parts_at(0, 45, 70),  # each part turned its own way
}
lesson.say("""Three pictures each hold eyes, a nose and a mouth, all seen equally clearly: an upright face,
    the same face tilted by 40 degrees, and a scramble of the parts. Which are faces?""")

# %% [markdown]
# ## 1. The neuron's three steps
#
#     1. weight each input        x_i w_i
#     2. add them up              S = Σ_i x_i w_i
#     3. activate                 y = f(S), here ReLU
#
# Its inputs are scalars, so of each part it gets only the length.

# %%
lesson.heading("1. A neuron (神经元): weight, sum, activate")
w = np.array([0.4, 0.3, 0.3])
neuron = {}
for name, u in faces.items():
    x = np.linalg.norm(u, axis=-1)
    weighted = x * w  # step 1
    total = weighted.sum()  # step 2
    neuron[name] = max(total, 0)  # step 3
    print(f"{name:>11}: inputs {x} -> weighted {weighted} -> sum {total:.2f} -> output {neuron[name]:.2f}")
    assert np.isclose(ops.relu(Tensor(x) @ w).item(), neuron[name])

assert np.allclose(list(neuron.values()), neuron["upright"])
lesson.say("The neuron cannot tell them apart, with these weights or any others: its inputs are the same.")

# %% [markdown]
# ## 2. The capsule's four steps
#
# A **capsule** (胶囊) takes vectors and gives a vector. It has one step more, at the front:
#
#     1. transform each input     û_i = u_i W_i      a matrix, where the neuron had a number
#     2. weight each vote         c_i û_i            c comes from routing (lesson 03); here it is 1/2
#     3. add them up              s = Σ_i c_i û_i
#     4. squash                   v = s |s| / (1 + |s|²)      (lesson 02)
#
# The **transform** W_i (变换矩阵) holds how the part sits in the whole: "the top of the face is opposite to
# where the nose points". So û_i is part i's **vote** for which way the face is up. A network learns its
# transforms; here we set them, so that an upright face's parts all vote "90 degrees".

# %%
lesson.heading("2. A capsule (胶囊): transform, weight, sum, squash")
transforms = 1.5 * np.array([rotation(90), rotation(180), rotation(-90)])  # [3, 2, 2]
steps, capsule = {}, {}
for name, u in faces.items():
    votes = np.einsum("id,ido->io", u, transforms)  # step 1
    weighted = 0.5 * votes  # step 2
    s = weighted.sum(axis=0)  # step 3
    v = s * np.linalg.norm(s) / (1 + s @ s)  # step 4
    steps[name], capsule[name] = (u, votes, weighted), v
    angles = ", ".join(f"{angle % 360:3.0f}" for angle in np.degrees(np.arctan2(votes[:, 1], votes[:, 0])))
    print(f"{name:>11}: votes point at {angles} degrees -> output {v!s:16} length {np.linalg.norm(v):.2f}")

assert np.allclose(capsule["tilted"], capsule["upright"] @ rotation(40))
assert np.linalg.norm(capsule["scrambled"]) < 0.1 < 0.7 < np.linalg.norm(capsule["upright"])
lesson.say("""In a face the votes agree and add up; in the scramble they cancel. And the tilt is not lost:
    the output keeps its length ("a face") and turns by the same 40 degrees ("tilted").""")

# %%
page, grid = lesson.figure(3, 4, (11, 8.6), sharex=True, sharey=True, subplot_kw={"aspect": "equal"})
colours = [BLUE, ORANGE, GREEN]
for row, (name, (u, votes, weighted)) in zip(grid, steps.items(), strict=True):
    tips = np.cumsum(weighted, axis=0)
    for i, colour in enumerate(colours):
        lesson.arrow(row[0], u[i], colour)
        row[0].text(*u[i] * 1.5, PARTS[i], ha="center", va="center", size=10)
        beside = np.array([0.3 * (i - 1), 0])  # moved apart, so that equal votes all show
        lesson.arrow(row[1], beside + votes[i], colour, tail=beside)
        lesson.arrow(row[2], tips[i], colour, tail=tips[i] - weighted[i])
    lesson.arrow(row[3], capsule[name], "black")
    verdicts = f"capsule: length {np.linalg.norm(capsule[name]):.2f}\nneuron: {neuron[name]:.2f}"
    row[3].text(0, -1.3, verdicts, ha="center")
    row[0].set(
        ylabel=f"{name}\ndimension 2", xlim=(-2, 2), ylim=(-1.7, 2.3), xticks=[-1, 0, 1], yticks=[-1, 0, 1, 2]
    )
titles = ["the parts u", "1. votes û = u W", "2, 3. weighted, summed", "4. squashed: v"]
for top, bottom, title in zip(grid[0], grid[-1], titles, strict=True):
    top.set_title(title)
    bottom.set_xlabel("dimension 1")
lesson.show(page, "01_four_steps")

# %% [markdown]
# ## 3. The same from the library, and on to text
#
# One iteration of routing between two parents gives every coupling 1/2, so it is exactly our four steps.
# The second parent gets zero votes.

# %%
lesson.heading("3. The same from the library, and on to text")
for name, (_, votes, _) in steps.items():
    for_two_parents = np.stack([votes, np.zeros_like(votes)], axis=1)  # [I, J, O]
    assert np.allclose(ops.dynamic_routing(Tensor(for_two_parents[None]), 1).data[0, 0], capsule[name])
lesson.say("""The library's routing, stopped after one iteration, gives the same three outputs. In a text the
    parts are phrases and the whole is a topic or an opinion. Nobody tells the network what a direction means
    there, so whether vectors help is a question for experiment: lessons 10 to 13.""")

# %%
lesson.heading("Try next")
lesson.say("""Add a face with only its mouth upside down, parts_at(0, -90, 0). Predict the capsule's length
    from the four steps, then run it. Does the neuron notice?""")
