# %% [markdown]
# # 06 · The second convolution (卷积层)
#
# Section 2.3 and Figure 5 of the paper. This layer is the paper's own contribution:
#
#     Zhao et al.   n-gram convolution → primary capsules →               convolutional capsules → classes
#     improved      n-gram convolution → primary capsules → convolution → convolutional capsules → classes
#
# The paper says that it refines the features, and that with fewer filters it saves time.
#
# **What does one more convolution let the network see, and what does it cost?**
#
# Whether it raises the accuracy is lesson 11's question. The paper gives no layer sizes that we can read,
# so those below are ours.

# %%
import numpy as np

from minicaps import Tensor, nn, no_grad, ops
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.models import Improved, Zhao
from minicaps.recipes import Recipe
from minicaps.training.trainer import Trainer
from minicaps.visual.style import BLUE, GREEN, ORANGE, PURPLE

lesson.start("Lesson 06: the second convolution (卷积层)")

# %% [markdown]
# ## 1. The layer
#
# Flatten each position's 16 primary capsules into one row, convolve three neighbouring rows as in lesson 04,
# and regroup and squash the result as in lesson 05, now into only 8 capsules:
#
#     y[t] = squash(bias + Σ_k flatten(p[t + k − 1]) W[k])          [16, 16] → [256] → [128] → [8, 16]

# %%
lesson.heading("1. The layer: flatten, convolve, regroup, squash")
rng = np.random.default_rng(0)
nets = {"Zhao": Zhao(words=11, classes=11), "improved": Improved(words=11, classes=11)}  # full-size layers
text = nn.Batch.of([range(11)])  # one text of 11 different words
second = nets["improved"].towers[0].between[0]

primary = rng.normal(0, 0.1, (11, 16, 16)).astype(np.float32)
rows = np.pad(primary.reshape(11, 256), [(1, 1), (0, 0)])  # a zero row at each end
s = (second.bias.data + sum(rows[k : k + 11] @ second.weight.data[k] for k in range(3))).reshape(11, 8, 16)
n = np.linalg.norm(s, axis=-1, keepdims=True)
y = s * n / (second.squash.constant + n**2)
assert np.allclose(second(Tensor(primary), text).data, y, atol=1e-5)
lesson.say(f"""Three lines turn capsules of shape {primary.shape} into {y.shape}, as the library's layer does.
    Each new capsule mixes all the capsules of three neighbouring positions.""")

# %% [markdown]
# ## 2. What it sees
#
# A unit's **receptive field** (感受野) is the run of words that can change it. A layer of width K adds K − 1:
#
#     field = 1 + Σ over the layers so far of (K − 1)
#
# We can measure it too. Send a gradient back from the middle position, and see which words it reaches.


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


lesson.heading("2. The receptive field (感受野), measured by gradients")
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
        print(f"{name:>10}  {layer:24}{' '.join('#' if x else '.' for x in pull)}   {field} words")
lesson.say(f"""A convolutional capsule of the improved net reads {fields["improved", "convolutional capsules"]}
    words, and one of Zhao's reads {fields["Zhao", "convolutional capsules"]}.""")

# %% [markdown]
# ## 3. What it costs
#
# A convolution uses each weight once for each word. The routing layer after it uses each weight once for each
# child in a window, to make the votes; then each of 3 iterations runs through the votes for the sum, and 2 of
# them again for the agreement. Halving the capsules halves all that.

# %%
lesson.heading("3. The cost, by the textbook's way of computing")
costs = {}
print(f"{'':36}{'weights':>10}{'multiply-adds a word':>24}")
for name, net in nets.items():
    tower = net.towers[0]
    convolutions = [tower.conv, tower.primary, *tower.between]
    counts = [(layer.weight.data.size, layer.weight.data.size) for layer in convolutions]
    children, (parents, dim, _) = 3 * convolutions[-1].shape[0], tower.window.weight.shape
    counts.append((tower.window.weight.data.size, children * parents * dim * (dim + 3 + 2)))
    costs[name] = dict(zip(layer_outputs(net, text), counts, strict=True))
    for layer, (weights, work) in costs[name].items():
        print(f"{name:>10}  {layer:24}{weights:10,}{work:24,}")

weights, work = np.sum([*costs["improved"].values()], axis=0) / np.sum([*costs["Zhao"].values()], axis=0)
lesson.say(f"""In these layers the improved net has {weights:.2f} times the weights, and does {work:.2f} times the
    arithmetic: the routing that it saves {"pays" if work <= 1 else "does not pay"} for the new layer. (The library
    routes more cheaply than the textbook, so it saves less; see lesson 15.)""")

page, (left, right) = lesson.figure(1, 2, (12, 4.4), width_ratios=[3, 2])
shown = np.ma.masked_equal([*reach.values()], 0)
image = left.imshow(
    shown, cmap="Blues", vmin=-0.3, vmax=1, extent=(-5.5, 5.5, len(shown) - 0.5, -0.5), aspect="auto"
)
left.set_yticks(range(len(shown)), [f"{name}: {layer}" for name, layer in reach])
left.set(title="Which words reach position 0", xlabel="position of the word", xticks=range(-5, 6))
page.colorbar(image, label="gradient, relative to the largest").ax.set_ylim(0, 1)
below = np.zeros(2)
for layer, colour, hatch in zip(WIDTHS, [BLUE, GREEN, ORANGE, PURPLE], ["", "..", "//", ""], strict=True):
    heights = np.array([costs[name].get(layer, (0, 0))[1] for name in nets]) / 1000
    right.bar(list(nets), heights, bottom=below, color=colour, hatch=hatch, edgecolor="white", label=layer)
    below += heights
right.set(
    title="Where the work goes",
    xlabel="network",
    ylabel="thousand multiply-adds a word",
    ylim=(0, 1.5 * below.max()),
)
right.legend(loc="upper center", reverse=True, fontsize=10)
lesson.show(page, "06_field_and_cost")

# %% [markdown]
# ## 4. What each depth responds to
#
# The paper's Figure 5 uses pictures to show that deeper convolutions find higher features. Here is the
# counterpart for text. Train a small improved net, and list the unseen passages that most excite one unit at
# each depth. To put a number on "higher", ask how well that unit's mean activity alone tells the class.

# %%
lesson.heading("4. What each depth responds to (the paper's Figure 5, for text)")
reviews = lesson.film_reviews()
sizes = {"embedding_size": 32, "filters": 32, "primary_capsules": 4, "conv_capsules": 2, "window_capsules": 4}
net = Improved(len(reviews.vocabulary), classes=2, **sizes)
recipe = Recipe(learning_rate=0.004, epochs=lesson.size(3, quick=1), min_steps=0, dropout=0.3)
Trainer(net, recipe).fit(reviews.training, reviews.validation)

unseen = nn.Batch.of(reviews.validation.texts)
tokens = np.array(reviews.vocabulary.words)[unseen.ids]
with no_grad():
    outputs = layer_outputs(net, unseen)


def correlations(activity: Array) -> Array:
    """activity [words, units] -> how each unit's mean over a sentence goes with a positive review."""
    means = np.add.reduceat(activity, unseen.offsets[:-1]) / unseen.lengths[:, None]
    return np.corrcoef(means.T, reviews.validation.labels)[-1, :-1]


lesson.say("""We trained a small improved net on film reviews. At each depth, take the one output that best tells
    the class. These unseen passages drive it furthest (<unk> is a word too rare to have a vector):""")
telling = {}
for layer, output in outputs.items():
    activity = output.data.reshape(len(tokens), -1)  # a filter, or one dimension of a capsule
    correlation = correlations(activity)
    unit = np.abs(correlation).argmax()
    telling[layer] = abs(correlation[unit])
    print(
        f"  {layer}: correlation {telling[layer]:.2f} with a {reviews.classes[int(correlation[unit] > 0)]} review"
    )
    passages = {}  # the best one from each sentence
    for start, end in unseen.windows(fields["improved", layer])[np.argsort(-activity[:, unit])[:50]]:
        passages.setdefault(np.searchsorted(unseen.offsets, start, "right"), " ".join(tokens[start:end]))
    for passage in list(passages.values())[:3]:
        print(f"      {passage}")

gain = telling["second convolution"] - telling["n-gram convolution"]
by_length = np.abs(correlations(ops.length(outputs["second convolution"]).data)).max()
lesson.say(f"""Deeper outputs answer to longer passages. From the first convolution to the second, the
    correlation {"rose" if gain > 0 else "fell"} by {abs(gain):.2f} in this one run. The lengths of the second one's
    capsules reach {by_length:.2f}, so there the class lies more in their
    {"direction" if by_length < telling["second convolution"] else "length"}.""")

# %%
lesson.heading("Try next")
lesson.say("""Give the improved net of part 1 conv_capsules=16, as many as there are primary capsules (and change
    the 8 in the reshape). Does the new layer still pay for itself?""")
