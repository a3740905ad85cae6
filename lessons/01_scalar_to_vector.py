# %% [markdown]
# # 01 · From scalars to vectors (从标量到向量的转化)
#
# Section 1.1 of the paper.
#
# A **neuron** (神经元) reports one number, a **scalar** (标量): how strongly it saw its feature. The paper's
# example, in section 3.2.1, is a face. If eyes, nose and mouth are all there, a neuron says "face", in any
# arrangement.
#
# **What must a unit report, so that the next layer can tell whether the parts fit together?**
#
# We take three pictures: an upright face, the same face tilted by 40 degrees, and the same parts mixed up.
# Each part is a **vector** (向量). Its length says how clearly the part was seen, and its direction how the
# part is turned.

# %%
import numpy as np

from minicaps import Tensor, ops
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.visual.style import BLUE, GREEN, ORANGE

lesson.start()


def rotation(degrees: float) -> Array:
    """vector @ rotation(d) turns the vector anticlockwise."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])


def parts_at(*angles: float) -> Array:
    """[3, 2]: the eyes, the nose and the mouth, all seen equally clearly."""
    return np.array([[0.9, 0] @ rotation(angle) for angle in angles])


faces = {
    "upright": parts_at(0, -90, 180),
    "tilted": parts_at(40, -50, 220),  # everything is turned by 40 degrees
    "mixed up": parts_at(0, 45, 70),  # each part is turned differently
}

# %% [markdown]
# ## 1. The neuron's three steps
#
#     x_i w_i               step 1: multiply each input by a weight
#     S = Σ_i x_i w_i       step 2: add them up
#     y = max(S, 0)         step 3: an activation function, here ReLU
#
# Its inputs $x_i$ are scalars, so it gets only the length of each part.

# %%
w = np.array([0.4, 0.3, 0.3])
neuron, rows = {}, []
for name, u in faces.items():
    x = np.linalg.norm(u, axis=-1)
    weighted = x * w  # step 1
    total = weighted.sum()  # step 2
    neuron[name] = max(total, 0)  # step 3
    assert np.isclose(ops.relu(Tensor(x) @ w).item(), neuron[name])  # the library agrees
    rows.append([name, x, weighted, f"{total:.2f}", f"{neuron[name]:.2f}"])

assert np.allclose(list(neuron.values()), neuron["upright"])
lesson.table(["picture", "inputs", "weighted", "sum", "output"], rows)

# %% [markdown]
# No choice of weights lets the neuron see a difference, because its inputs are the same for all three
# pictures.
#
# ## 2. The capsule's four steps
#
# A **capsule** (胶囊) takes vectors $u_i$ and gives a vector $v$. It has one more step, at the start:
#
#     û_i = u_i W_i                 step 1: multiply each input by a matrix
#     c_i û_i                       step 2: multiply by a weight, here 1/2 (lesson 03)
#     s = Σ_i c_i û_i               step 3: add them up
#     v = s · |s| / (1 + |s|²)      step 4: squash the length below 1 (lesson 02)
#
# The **transform** (变换矩阵) $W_i$ knows how the part lies in the whole, such as "the top of the face is
# opposite to where the nose points". So $û_i$ is the part's **vote** (预测向量) for where the top of the face
# is. A network learns its transforms. Here we set them so that all parts of an upright face vote for 90
# degrees.
#
# Step 1 uses **einsum**, which writes a sum of products with one letter for each axis. In `"id,ido->io"`, the
# first array has the axes $i$ and $d$, and the second has $i$, $d$ and $o$. A letter that is missing after
# the arrow is summed over:
#
#     û[i, o] = Σ_d u[i, d] W[i, d, o]

# %%
transforms = 1.5 * np.array([rotation(90), rotation(180), rotation(-90)])  # [3, 2, 2]


def four_steps(u: Array) -> tuple[Array, Array]:
    votes = np.einsum("id,ido->io", u, transforms)  # step 1
    s = (0.5 * votes).sum(axis=0)  # steps 2 and 3
    return votes, s * np.linalg.norm(s) / (1 + s @ s)  # step 4


votes, capsule, rows = {}, {}, []
for name, u in faces.items():
    votes[name], capsule[name] = four_steps(u)
    angles = np.degrees(np.arctan2(votes[name][:, 1], votes[name][:, 0])).round().astype(int) % 360
    rows.append([name, angles, capsule[name], f"{np.linalg.norm(capsule[name]):.2f}"])

assert np.allclose(capsule["tilted"], capsule["upright"] @ rotation(40))
assert np.linalg.norm(capsule["mixed up"]) < 0.1 < 0.7 < np.linalg.norm(capsule["upright"])
lesson.table(["picture", "votes, in degrees", "output", "its length"], rows)

# %% [markdown]
# In a face, the votes agree and add up. In the mixed-up picture they cancel. And the tilt is not lost: the
# output keeps its length ("a face"), and turns by the same 40 degrees ("tilted").

# %%
page, grid = lesson.figure(3, 4, (10, 7.9), sharex=True, sharey=True, subplot_kw={"aspect": "equal"})
for row, (name, u) in zip(grid, faces.items(), strict=True):
    tips = np.cumsum(0.5 * votes[name], axis=0)
    for i, (part, colour) in enumerate([("eyes", BLUE), ("nose", ORANGE), ("mouth", GREEN)]):
        lesson.arrow(row[0], u[i], colour)
        row[0].text(*u[i] * 1.55, part, ha="center", va="center", size=10)
        beside = np.array([0.3 * (i - 1), 0])  # moved apart, so that equal votes all show
        lesson.arrow(row[1], beside + votes[name][i], colour, tail=beside)
        lesson.arrow(row[2], tips[i], colour, tail=tips[i] - 0.5 * votes[name][i])
    lesson.arrow(row[3], capsule[name], "black")
    length = np.linalg.norm(capsule[name])
    row[3].text(0, -1.3, f"capsule: {length:.2f}\nneuron: {neuron[name]:.2f}", ha="center")
    row[0].set(ylabel=name, xlim=(-2.1, 2.1), ylim=(-1.8, 2.4), xticks=[-1, 0, 1], yticks=[-1, 0, 1, 2])
titles = ["the parts u", "1. votes û = u W", "2, 3. weighted sum", "4. squashed: v"]
for top, title in zip(grid[0], titles, strict=True):
    top.set_title(title)
page.supxlabel("dimension 1", size=11)
page.supylabel("dimension 2", size=11)
lesson.show(page, "01_four_steps")

# %% [markdown]
# ## 3. The same from the library
#
# The weights $c_i$ come from routing, which shares each vote among the capsules of the next layer. Its first
# iteration gives two such capsules 1/2 each, so it is exactly our four steps. The second capsule gets zero
# votes.

# %%
for name in faces:
    for_two = np.stack([votes[name], np.zeros((3, 2))], axis=1)  # [parts, 2 capsules, 2 dimensions]
    assert np.allclose(ops.dynamic_routing(Tensor(for_two[None]), iterations=1).data[0, 0], capsule[name])

# %% [markdown]
# In a text, the parts are phrases, and the whole is a topic or an opinion. Nobody tells the network what a
# direction means there. Only experiments can show whether vectors help: see lessons 10 to 13, and 16 to 20.
#
# ## Try next
#
# Add a face whose mouth is upside down: `parts_at(0, -90, 0)`. Predict the capsule's length from the four
# steps, and then run it. Does the neuron's output change?

# %%
lesson.finish()
