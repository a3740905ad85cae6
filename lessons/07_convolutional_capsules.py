# %% [markdown]
# # 07 · Convolutional capsules (卷积胶囊层)
#
# Section 2.4 of the paper.
#
# Lesson 03 routed a whole sentence at once. But the parts of a phrase stand next to each other, so this layer
# slides a window along the text, as a convolution does, and routes inside each window.
#
# **What does a window of capsules know about the order of its words?**

# %%
import numpy as np

from minicaps import Tensor, nn, ops
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.visual.style import BLUE, GREY, ORANGE

lesson.start("Lesson 07: convolutional capsules (卷积胶囊层)")

# %% [markdown]
# ## 1. Routing inside a window
#
# Each position has C capsules, so a window of three positions has I = 3C children. They vote for that
# window's J parents through **transforms** (变换矩阵), in one of two ways:
#
#     shared:     û_ij = u_i W_j       one matrix a parent, for all children
#     unshared:   û_ij = u_i W_ij      one for each parent and each slot of the window
#
# Either way, all windows use the same matrices, and each window routes afresh from b = 0.

# %%
lesson.heading("1. Routing inside a window")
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


for name, layer in layers.items():
    parents = parents_of(Tensor(windows), layer.weight)
    assert np.allclose(layer(Tensor(x), text).data, parents.data, atol=1e-5)
    print(f"{name:>10}: windows {windows.shape} and weights {layer.weight.shape} -> parents {parents.shape}")
lesson.say("Both agree with the library's nn.WindowCapsules.")

# %%
votes = votes_of(Tensor(windows), layers["shared"].weight)
couplings = nn.routers.trace(votes, iterations=3, squash_constant=0.5)[-1].couplings  # [positions, I, J]
lesson.say("One child stands in three windows. Where does the first capsule of position 2 send its vote?")
shares = [couplings[t, (2 - t + 1) * C] for t in (1, 2, 3)]
for t, share in enumerate(shares, 1):
    print(f"    in the window around position {t}: couplings {share}")
assert np.ptp(shares, axis=0).max() > 0.05
lesson.say("""Its votes are the same each time, but its couplings depend on its neighbours. An ordinary
    convolution cannot do that: its weights are fixed once training ends.""")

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
page.suptitle("Where a child (outlined) is routed depends on the rest of its window")
lesson.show(page, "07_windows")

# %% [markdown]
# ## 2. The edges: padding must not vote
#
# The first window hangs over the start of the text. A zero child casts zero votes, which add nothing to any
# sum. A padding *word* with a vector of its own does vote. People then set its logits very low, as in
# attention. But this softmax runs over the parents, and lowering all of a child's logits alike changes nothing.

# %%
lesson.heading("2. Padding must not vote")
weight = layers["shared"].weight
with_zeros, without = (
    parents_of(Tensor(children), weight).data for children in (windows[:1], windows[:1, C:])
)
with_a_word = parents_of(Tensor(np.where(windows[:1] == 0, np.float32(0.5), windows[:1])), weight).data
masked = ops.softmax(Tensor(np.full(J, -1e9))).data
assert np.allclose(with_zeros, without, atol=1e-6) and np.allclose(masked, 1 / J)
lesson.say(f"""Zero children leave the first window's parents as they are. Padding that is not zero moves them by
    up to {np.abs(with_a_word - without).max():.2f}, and a mask does not help: logits of -1e9 still give the
    couplings {masked}.""")

# %% [markdown]
# ## 3. Shared transforms cannot see order
#
# Routing ignores the order of its votes. With shared transforms a child's votes do not depend on its slot, so
# the window is a bag of capsules. Unshared transforms can tell the slots apart, with I times the weights.
#
# Here is a task that needs just that. Each window holds three different words out of eight, and the class
# says whether the first word's number is below the last one's. A window and its mirror image always disagree.

# %%
lesson.heading("3. Shared and unshared transforms (变换矩阵)")
triples = np.array([triple for triple in np.ndindex(8, 8, 8) if len(set(triple)) == 3])
labels = (triples[:, 0] < triples[:, 2]).astype(int)
lesson.say(
    f"We train on {len(labels)} windows of three words: is the first word's number below the last one's?"
)


def class_lengths(table: Tensor, weight: Tensor, words: Array) -> Tensor:
    return ops.length(parents_of(ops.embedding(table, words), weight))


curves = {}
for name, shape in ("shared", (2, D, D)), ("unshared", (3, 2, D, D)):
    table, weight = (Tensor(rng.normal(0, 0.4, size).astype(np.float32), True) for size in [(8, D), shape])
    optimiser, curves[name] = nn.Adam([table, weight], rate=0.02), []
    for _ in range(150):
        optimiser.zero_grad()
        lengths = class_lengths(table, weight, triples)
        ops.margin_loss(lengths, labels).backward()
        optimiser.step()
        curves[name].append(100 * np.mean(lengths.data.argmax(axis=1) == labels))
    change = np.abs(
        class_lengths(table, weight, triples).data - class_lengths(table, weight, triples[:, ::-1]).data
    ).max()
    assert (change < 1e-4) == (name == "shared")
    print(
        f"{name:>10}: {curves[name][-1]:3.0f}% right; mirroring a window changes a length by up to {change:.2f}"
    )

lesson.say("""Shared transforms cannot even fit the training windows, because a window and its mirror image look
    the same to them. Yet the library's models share theirs: the convolutions below have already put word
    order into the children, and sharing makes routing far cheaper (lesson 15).""")

page, axes = lesson.figure(1, 1, (7.5, 4.2))
axes.plot(curves["unshared"], color=BLUE, label="unshared: a transform for each slot")
axes.plot(curves["shared"], "--", color=ORANGE, label="shared: one for all slots")
axes.grid(axis="y", color=GREY, alpha=0.2)
axes.set(
    title="A task of pure word order",
    xlabel="training step",
    ylabel="training windows right (%)",
    ylim=(40, 102),
)
axes.legend(loc="center right")
lesson.show(page, "07_word_order")

# %%
lesson.heading("Try next")
lesson.say("""Let the shared layer see order without unsharing it: in class_lengths, add a different fixed vector to
    the child in each slot, as a transformer does. How far does it get?""")
lesson.exercises("padded_routing")
