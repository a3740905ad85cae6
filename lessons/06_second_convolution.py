# %% [markdown]
# # 06 · The second convolution (卷积层)
#
# Section 2.3 and Figure 5 of the paper.
#
# The network of Zhao et al. has four layers: an n-gram convolution, primary capsules, convolutional capsules
# (lesson 07) and class capsules (lesson 08). The paper's own idea is one more convolution, after the primary
# capsules. It says that this layer refines the features, and saves time because it has fewer filters. The
# result is the **improved** network.
#
# **What does one more convolution let the network see, and what does it cost?**
#
# Lesson 11 asks whether it raises the accuracy. The paper gives no layer sizes that we can read, so the sizes
# here are ours.

# %%
import numpy as np

from minicaps import Tensor, nn, no_grad, ops
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.models import Improved, Zhao
from minicaps.recipes import Recipe
from minicaps.training.trainer import Trainer
from minicaps.visual.style import BLUE, GREEN, ORANGE, PURPLE

lesson.start()

# %% [markdown]
# ## 1. The layer
#
# Each position has 16 primary capsules $p$ of 16 dimensions. **Flatten** (压平) them into one row of 256
# numbers. Convolve three neighbouring rows, as in lesson 04, to get 128 numbers. Regroup and squash these, as
# in lesson 05, into 8 capsules:
#
#     y[t] = squash(bias + Σ_k flatten(p[t + k − 1]) W[k])          for $k = 0, 1, 2$
#
# So each new capsule mixes all the capsules of three neighbouring positions.

# %%
rng = np.random.default_rng(0)
nets = {"Zhao": Zhao(words=11, classes=11), "improved": Improved(words=11, classes=11)}  # full-size layers
text = nn.Batch.of([range(11)])  # one text of 11 different words
second = nets["improved"].towers[0].between[0]

primary = rng.normal(0, 0.1, (11, 16, 16)).astype(np.float32)
rows = np.pad(primary.reshape(11, 256), [(1, 1), (0, 0)])  # a zero row at each end
s = (second.bias.data + sum(rows[k : k + 11] @ second.weight.data[k] for k in range(3))).reshape(11, 8, 16)
n = np.linalg.norm(s, axis=-1, keepdims=True)
y = s * n / (second.squash.constant + n**2)
assert np.allclose(second(Tensor(primary), text).data, y, atol=1e-5)  # the library agrees

# %% [markdown]
# ## 2. What it sees
#
# A unit's **receptive field** (感受野) is the group of words that can change it. Each layer $l$ of width
# $K_l$ makes the field $K_l − 1$ words wider:
#
#     field = 1 + Σ_l (K_l − 1)
#
# We can also measure the field. Send a gradient back from the middle position, and count the words that it
# reaches.


# %%
def layer_outputs(net: Zhao, batch: nn.Batch) -> dict[str, Tensor]:
    tower = net.towers[0]
    vectors, index = net.embedding(batch.ids)
    x = ops.relu(tower.conv(vectors, batch, index))
    outputs = {"n-gram convolution": x}
    outputs["primary capsules"] = x = tower.primary(x, batch)
    for layer in tower.between:  # Zhao's net has none
        outputs["second convolution"] = x = layer(x, batch)
    outputs["convolutional capsules"] = tower.window(x, batch)
    return outputs


WIDTHS = {
    "n-gram convolution": 3,
    "primary capsules": 1,
    "second convolution": 3,
    "convolutional capsules": 3,
}
reach, fields = {}, {}
for name, net in nets.items():
    nn.calibrate(net, text)
    field = 1
    for layer, output in layer_outputs(net, text).items():
        net.embedding.table.grad = None
        output[5].backward(rng.normal(size=output.shape[1:]))
        pull = np.linalg.norm(net.embedding.table.grad, axis=1)  # on each of the 11 words
        field += WIDTHS[layer] - 1
        assert np.count_nonzero(pull) == field
        reach[name, layer], fields[name, layer] = pull / pull.max(), field

lesson.say(f"""A convolutional capsule of the improved network reads
    {fields["improved", "convolutional capsules"]} words. In Zhao's network it reads
    {fields["Zhao", "convolutional capsules"]}.""")

# %%
page, axes = lesson.figure(1, 1, (9, 3.8))
shown = np.ma.masked_equal([*reach.values()], 0)
extent = -5.5, 5.5, len(shown) - 0.5, -0.5
image = axes.imshow(shown, cmap="Blues", vmin=-0.3, vmax=1, extent=extent, aspect="auto")
axes.set_yticks(range(len(shown)), [f"{name}: {layer}" for name, layer in reach])
axes.axhline(2.5, color="white", linewidth=6)
axes.set(title="Which words reach position 0", xlabel="position of the word", xticks=range(-5, 6))
page.colorbar(image, label="gradient, relative to the largest").ax.set_ylim(0, 1)
lesson.show(page, "06_field")

# %% [markdown]
# ## 3. What it costs
#
# We count **multiply-adds**: one multiplication, whose result is added to a sum. For each word, a convolution
# uses each weight once. The routing layer after it makes a vote from each child in a window of three
# positions, for each parent. Then each of the 3 iterations reads all votes for the sum, and 2 of them read
# the votes again for the agreement. With half as many children, routing costs half as much.

# %%
costs, rows = {}, []
for name, net in nets.items():
    tower = net.towers[0]
    convolutions = [tower.conv, tower.primary, *tower.between]
    counts = [(layer.weight.data.size, layer.weight.data.size) for layer in convolutions]
    children, (parents, dim, _) = 3 * convolutions[-1].shape[0], tower.window.weight.shape
    counts.append((tower.window.weight.data.size, children * parents * dim * (dim + 3 + 2)))
    costs[name] = dict(zip(layer_outputs(net, text), counts, strict=True))
    rows += [[name, layer, f"{size:,}", f"{work:,}"] for layer, (size, work) in costs[name].items()]

weights, work = np.sum([*costs["improved"].values()], axis=0) / np.sum([*costs["Zhao"].values()], axis=0)
lesson.table(["network", "layer", "weights", "multiply-adds for a word"], rows)
lesson.say(f"""In these layers, the improved network has {weights:.2f} times the weights, and does {work:.2f}
    times the work. The library routes in a cheaper way than we counted here, so it saves less (lesson 15).""")

# %%
page, axes = lesson.figure(1, 1, (9, 2.9))
start = np.zeros(2)
for layer, colour, hatch in zip(WIDTHS, [BLUE, GREEN, ORANGE, PURPLE], ["", "..", "//", ""], strict=True):
    widths = np.array([costs[name].get(layer, (0, 0))[1] for name in nets]) / 1000
    axes.barh(list(nets), widths, left=start, color=colour, hatch=hatch, edgecolor="white", label=layer)
    start += widths
axes.set(title="The work of each layer", xlabel="thousands of multiply-adds for a word", ylim=(1.6, -0.6))
page.legend(loc="outside lower center", ncols=4, fontsize=10)
lesson.show(page, "06_cost")

# %% [markdown]
# ## 4. What each depth responds to
#
# The paper's Figure 5 uses images to show that deeper convolutions find more abstract features. We do the
# same for text. We train a small improved network on film reviews with `Trainer`, the library's version of
# lesson 04's loop.
#
# At each depth, we take the one output whose mean over a sentence has the highest **correlation** (相关系数)
# with the class. A correlation is 0 for no relation, and 1 for a perfect one. Then we list the unseen
# passages that make this output largest. `<unk>` is a word that is too rare to have its own vector.

# %%
reviews = lesson.film_reviews()
sizes = {"embedding_size": 32, "filters": 32, "primary_capsules": 4, "conv_capsules": 2, "window_capsules": 4}
net = Improved(len(reviews.vocabulary), classes=2, **sizes)
recipe = Recipe(learning_rate=0.004, epochs=lesson.size(3, quick=1), min_steps=0, dropout=0.3)
Trainer(net, recipe).fit(reviews.training, reviews.validation)

unseen = nn.Batch.of(reviews.validation.texts)
with no_grad():
    outputs = layer_outputs(net, unseen)


def correlations(activity: Array) -> Array:
    """activity [words, units] -> each unit's correlation with a positive review."""
    means = np.add.reduceat(activity, unseen.offsets[:-1]) / unseen.lengths[:, None]
    return np.corrcoef(means.T, reviews.validation.labels)[-1, :-1]


# %% folded
tokens, best, rows = np.array(reviews.vocabulary.words)[unseen.ids], {}, []
for layer, output in outputs.items():
    activity = output.data.reshape(len(tokens), -1)  # a filter, or one dimension of a capsule
    correlation = correlations(activity)
    unit = np.abs(correlation).argmax()
    best[layer] = abs(correlation[unit])
    passages = {}  # the best one from each sentence
    for start, end in unseen.windows(fields["improved", layer])[np.argsort(-activity[:, unit])[:50]]:
        passages.setdefault(np.searchsorted(unseen.offsets, start, "right"), " ".join(tokens[start:end]))
    first, *others = list(passages.values())[:3]
    rows.append([layer, reviews.classes[int(correlation[unit] > 0)], f"{best[layer]:.2f}", first])
    rows += [["", "", "", passage] for passage in others]
lesson.table(["layer", "class", "correlation", "passages"], rows)

# %%
by_length = np.abs(correlations(ops.length(outputs["second convolution"]).data)).max()
lesson.say(f"""Deeper outputs respond to longer passages. In this one run, the best correlation is
    {best["n-gram convolution"]:.2f} after the first convolution, and {best["second convolution"]:.2f} after the
    second. The lengths of the second convolution's capsules reach {by_length:.2f}, so there the class is shown
    more by the {"direction" if by_length < best["second convolution"] else "length"}.""")

# %% [markdown]
# ## Try next
#
# Give the improved network of part 1 as many new capsules as primary capsules: `conv_capsules=16`. Change the
# 8 in the `reshape` too. Does the network still do less work than Zhao's?

# %%
lesson.finish()
