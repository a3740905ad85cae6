# %% [markdown]
# # 07 · Convolutional capsules (卷积胶囊层)
#
# Section 2.4 of the paper.
#
# Lesson 03 routed a whole sentence at once. But the words of a phrase are next to each other. So this layer
# slides a window along the text, as a convolution does, and routes inside each window.
#
# **What does a window of capsules know about the order of its words?**

# %%
import numpy as np

from minicaps import Tensor, nn, ops
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.visual.style import BLUE, GREY, ORANGE

lesson.start()

# %% [markdown]
# ## 1. Routing inside a window
#
# Each position has $C$ capsules, so a window of three positions has $I = 3C$ children. We call a child's
# place in the window its **slot**. The children vote for the window's $J$ parents through
# **transforms** (变换矩阵), in one of two ways:
#
#     û_ij = u_i W_j        shared: one matrix for each parent
#     û_ij = u_i W_ij       unshared: one for each parent and slot
#
# In both cases all windows use the same matrices, and each window starts its own routing from $b = 0$. In the
# einsum (lesson 01), $n$ counts the windows, $d$ a child's dimensions, and $o$ a parent's.

# %%
POSITIONS, C, J, D = 6, 2, 3, 4
rng = np.random.default_rng(1)
x = rng.normal(0, 0.8, (POSITIONS, C, D)).astype(np.float32)
text = nn.Batch.of([range(POSITIONS)])
layers = {
    name: nn.WindowCapsules(rng, C, J, D, 3, nn.Squash(0.5), iterations=3, shared=name == "shared")
    for name in ("shared", "unshared")
}

padded = np.pad(x, [(1, 1), (0, 0), (0, 0)])  # zero capsules beyond the ends
windows = np.stack([padded[t : t + 3].reshape(3 * C, D) for t in range(POSITIONS)])  # [positions, I, D]


def votes_of(children: Tensor, weight: Tensor) -> Tensor:
    return ops.einsum("nid,jdo->nijo" if weight.ndim == 3 else "nid,ijdo->nijo", children, weight)


def parents_of(children: Tensor, weight: Tensor) -> Tensor:
    return ops.dynamic_routing(votes_of(children, weight), iterations=3, squash_constant=0.5)  # lesson 03


rows = []
for name, layer in layers.items():
    parents = parents_of(Tensor(windows), layer.weight)
    assert np.allclose(layer(Tensor(x), text).data, parents.data, atol=1e-5)  # the library agrees
    rows.append([name, windows.shape, layer.weight.shape, parents.shape])
lesson.table(["transforms", "shape of the children", "of the weights", "of the parents"], rows)

# %% [markdown]
# Each child is in three windows. With shared transforms its votes are the same in all three, but its
# couplings depend on its neighbours. An ordinary convolution cannot do that: after training, its weights are
# the same for every input. The picture follows the first capsule of position 2.

# %%
votes = votes_of(Tensor(windows), layers["shared"].weight)
couplings = nn.routers.trace(votes, iterations=3, squash_constant=0.5)[-1].couplings  # [positions, I, J]
shares = [couplings[t, (2 - t + 1) * C] for t in (1, 2, 3)]
assert np.ptp(shares, axis=0).max() > 0.05

# %%
page, grid = lesson.figure(1, 3, (10, 4.6))
for t, axes in enumerate(grid, 1):
    image = axes.imshow(couplings[t], cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (i, j), share in np.ndenumerate(couplings[t]):
        axes.text(j, i, f"{share:.2f}", ha="center", va="center", color="white" if share > 0.6 else "black")
    axes.set_yticks(range(3 * C), [f"{t - 1 + i // C}, {i % C}" for i in range(3 * C)])
    axes.set(title=f"window around {t}", xlabel="parent", ylabel="child (position, capsule)", xticks=range(J))
    axes.barh(
        (2 - t + 1) * C, J, height=1, left=-0.5, fill=False, edgecolor=ORANGE, linewidth=4, clip_on=False
    )
page.colorbar(image, label="coupling")
page.suptitle("The couplings of one child (outlined) depend on the rest of its window")
lesson.show(page, "07_windows")

# %% [markdown]
# ## 2. Padding must not vote
#
# The first window begins before the start of the text, and we fill that place with **padding** (填充). A zero
# child gives zero votes, which add nothing to any sum. But a padding *word* with a vector of its own does
# vote.
#
# People often try to hide such a child by making its logits very low. That works when a softmax runs over the
# children, but ours runs over the parents. Lowering all of a child's logits by the same amount changes
# nothing.

# %%
weight, first = layers["shared"].weight, windows[:1]
with_zeros = parents_of(Tensor(first), weight).data
without = parents_of(Tensor(first[:, C:]), weight).data
with_a_word = parents_of(Tensor(np.where(first == 0, np.float32(0.5), first)), weight).data
masked = ops.softmax(Tensor(np.full(J, -1e9))).data
assert np.allclose(with_zeros, without, atol=1e-6) and np.allclose(masked, 1 / J)
change = np.abs(with_a_word - without).max()
lesson.say(f"""Zero children leave the first window's parents unchanged. Other padding changes their numbers by
    up to {change:.2f}. And logits of $−10⁹$ still give the couplings {masked}.""")

# %% [markdown]
# ## 3. Shared transforms cannot see order
#
# Routing ignores the order of its votes. With shared transforms, a child's votes do not depend on its slot,
# so the order of the words is lost. Unshared transforms keep it, but they need $I$ times as many weights.
#
# Here is a task that needs only the order. There are eight words, numbered 0 to 7, and each window holds
# three different ones. The class says whether the first number is smaller than the last. So reversing a
# window always changes its class.

# %%
triples = np.array([triple for triple in np.ndindex(8, 8, 8) if len(set(triple)) == 3])
labels = (triples[:, 0] < triples[:, 2]).astype(int)


def train(shape: tuple[int, ...], added: Array | float = 0.0) -> tuple[list[float], float]:
    """Returns the accuracy at each step, and how much a class length can change when a window is reversed."""
    table, weight = (Tensor(rng.normal(0, 0.4, size).astype(np.float32), True) for size in [(8, D), shape])

    def class_lengths(words: Array) -> Tensor:
        return ops.length(parents_of(ops.embedding(table, words) + added, weight))  # `added`: see "Try next"

    optimiser, curve = nn.Adam([table, weight], rate=0.02), []
    for _ in range(150):
        optimiser.zero_grad()
        lengths = class_lengths(triples)
        ops.margin_loss(lengths, labels).backward()
        optimiser.step()
        curve.append(100 * np.mean(lengths.data.argmax(axis=1) == labels))
    return curve, np.abs(class_lengths(triples).data - class_lengths(triples[:, ::-1]).data).max()


(shared, shared_change), (unshared, unshared_change) = train((2, D, D)), train((3, 2, D, D))
assert shared_change < 1e-4 < unshared_change and unshared[-1] > 90
lesson.say(f"""On the {len(labels)} training windows, unshared transforms reach {unshared[-1]:.0f}%, and shared
    ones {shared[-1]:.0f}%. Reversing a window changes a class length by up to {unshared_change:.2f} with
    unshared transforms, and by {shared_change:.2f} with shared ones.""")

# %%
page, axes = lesson.figure(1, 1, (7.5, 4.2))
axes.plot(unshared, color=BLUE, label="unshared: transforms for each slot")
axes.plot(shared, "--", color=ORANGE, label="shared: the same for all slots")
axes.grid(axis="y", color=GREY, alpha=0.2)
axes.set(title="A task that needs word order", xlabel="training step", ylabel="accuracy (%)", ylim=(40, 102))
axes.legend(loc="center right")
lesson.show(page, "07_word_order")

# %% [markdown]
# The library's models still share their transforms. The convolutions before this layer have already put word
# order into the children, and sharing makes routing far cheaper (lesson 15).
#
# ## Try next
#
# Let shared transforms see the order. Add a different fixed vector to the child in each slot, as a
# Transformer does: give `train` an array `added` of shape `(3, D)`. Which accuracy does it reach?

# %%
lesson.finish(exercises="padded_routing")
