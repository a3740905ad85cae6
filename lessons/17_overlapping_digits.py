# %% [markdown]
# # 17 · Overlapping digits (重叠数字)
#
# You need lessons 05, 08 and 16.
#
# In lesson 16 we made the parts ourselves. Here the network gets only pixels, and must learn what its parts
# are. Sabour, Frosst and Hinton (2017) introduced routing with such a task: two handwritten digits, one on
# top of the other. We build a small copy of their network.
#
# **Can capsules pull two digits apart? And what do the numbers inside a capsule mean?**

# %%
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_digits

from minicaps import Tensor, nn, no_grad, ops
from minicaps.course import lesson
from minicaps.experiments.short_training import count_weights, train, tuned_runs
from minicaps.visual.style import RED, SKY

lesson.start()

# %% [markdown]
# ## 1. Two digits in one picture
#
# scikit-learn includes 1,797 digits of 8 × 8 pixels (Alpaydin and Kaynak, 1998). We put two different digits
# at random places in a picture of 12 × 12 pixels, so that they always overlap. Training, validation and test
# pictures are made from separate digits. An answer is right only if it names both.

# %%
digits = load_digits()
moves = [[(0, 0), (y, 4 - y), (x, 4 - x)] for y in range(5) for x in range(5)]
placed = np.float32([np.pad(digits.images / 16, move) for move in moves])  # [25 places, 1797, 12, 12]


class Pairs(NamedTuple):
    pictures: np.ndarray  # [N, 12, 12, 1]
    apart: np.ndarray  # [N, 2, 12, 12]: each digit alone
    labels: np.ndarray  # [N, 2]


def make_pairs(rows: range, count: int) -> Pairs:
    rng = np.random.default_rng(rows.start)
    chosen = rng.choice(rows, (2 * count, 2))
    chosen = chosen[digits.target[chosen[:, 0]] != digits.target[chosen[:, 1]]][:count]
    apart = placed[rng.integers(25, size=chosen.shape), chosen]
    return Pairs(np.minimum(apart.sum(axis=1), 1)[..., None], apart, digits.target[chosen])


training = make_pairs(range(1200), lesson.size(50_000, quick=500))
validation = make_pairs(range(1200, 1400), lesson.size(2000, quick=100))
test = make_pairs(range(1400, 1797), lesson.size(4000, quick=200))

# %% [markdown]
# ## 2. The network, and its rival
#
# Both start with two convolutions. They work like those of lesson 04, but their windows slide in two
# directions. The capsule network regroups the second one's outputs as 36 primary capsules (lesson 05), and
# routes them to ten parents, one for each digit. Each child has transforms of its own, because its place in
# the picture matters for its vote.
#
# The rival is a usual convolutional network (CNN), with max pooling and a hidden layer. It has as many weights.


# %%
class Convolutions(nn.Module):
    def __init__(self, rng: np.random.Generator) -> None:
        self.first, self.second = (
            nn.glorot(rng, (6, 6, 1, 32), 36, 32),
            nn.glorot(rng, (3, 3, 32, 32), 288, 32),
        )
        self.bias = nn.parameter(np.zeros(32))

    def features(self, pictures: np.ndarray, stride: int) -> Tensor:
        strokes = ops.relu(ops.conv2d(Tensor(pictures), self.first, self.bias))  # [N, 7, 7, 32]
        return ops.conv2d(strokes, self.second, stride=stride)


class Capsules(Convolutions):
    def __init__(self, rng: np.random.Generator, iterations: int = 3) -> None:
        super().__init__(rng)
        self.transforms = nn.parameter(rng.normal(0, 0.1, (36, 10, 8, 8)))  # [I, J, D, O]
        self.iterations = iterations

    def parents(self, pictures: np.ndarray) -> Tensor:
        children = ops.squash(
            self.features(pictures, stride=2).reshape(-1, 36, 8)
        )  # 4 at each of 3 × 3 places
        return ops.route(children, self.transforms, self.iterations)  # [N, 10, 8]

    def __call__(self, pictures: np.ndarray) -> Tensor:
        return ops.length(self.parents(pictures))

    def loss(self, pairs: Pairs) -> Tensor:
        return ops.margin_loss(self(pairs.pictures), np.eye(10)[pairs.labels].sum(axis=1))


class CNN(Convolutions):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self.hidden, self.output = nn.Dense(rng, 32, 536), nn.Dense(rng, 536, 10)

    def __call__(self, pictures: np.ndarray) -> Tensor:
        features = ops.relu(self.features(pictures, stride=1)).reshape(-1, 25, 32)  # 5 × 5 places
        return self.output(ops.relu(self.hidden(ops.max_pool(features, 25)[:, 0])))

    def loss(self, pairs: Pairs) -> Tensor:
        return ops.binary_cross_entropy(self(pairs.pictures), np.eye(10)[pairs.labels].sum(axis=1))


# %% [markdown]
# Each network gets 1,500 steps, and the best of three learning rates on the validation pictures. To be quick,
# we use one seed. Lesson 20 has the same comparison with five.

# %%
STEPS, RATES = lesson.size(1500, quick=10), lesson.size((0.003, 0.01, 0.03), quick=(0.01,))
builders = {
    "CNN": CNN,
    "capsules, 1 iteration": partial(Capsules, iterations=1),
    "capsules, 3 iterations": Capsules,
}


def trained(build, seed: int, rate: float):
    rng = np.random.default_rng(seed)
    batches, network = rng.integers(len(training.labels), size=(STEPS, 64)), build(rng)
    train(network, lambda rows: network.loss(Pairs(*(x[rows] for x in training))), batches, rate)
    return network


def answers(network, pairs: Pairs) -> np.ndarray:
    with no_grad():
        return np.sort(network(pairs.pictures).data.argsort(axis=1)[:, -2:])  # the two highest scores


def accuracy(network, pairs: Pairs = test) -> float:
    return 100 * np.mean((answers(network, pairs) == np.sort(pairs.labels)).all(axis=1))


def tuned(build, seeds: int = 1) -> list:
    return tuned_runs(partial(trained, build), partial(accuracy, pairs=validation), RATES, seeds)


networks = {name: tuned(build)[0] for name, build in builders.items()}
rival, plain, routed = percents = list(map(accuracy, networks.values()))
assert lesson.QUICK or plain < routed < rival + 2
lesson.table(
    ["network", "weights", "both digits right (%)"],
    [
        [name, f"{count_weights(networks[name]):,}", f"{x:.1f}"]
        for name, x in zip(networks, percents, strict=True)
    ],
)

# %% [markdown]
# **Routing beats a plain sum again**, now with parts that the network found itself. **But the capsules do not
# beat the CNN.** Max pooling has its own built-in knowledge: a stroke means the same in every place. Our
# capsules must learn that, with other transforms for each place. Sabour et al. report a lead over their CNN,
# with far larger networks and 60 million pictures.
#
# But pooling forgets where the strokes were, and a capsule can remember it. The rest of this lesson uses that.
#
# ## 3. Drawing each digit from its capsule
#
# A capsule's direction should hold the digit's pose. To see whether it does, Sabour et al. add a **decoder**
# (解码器): a small network that gets one parent, with the other nine set to 0, and must draw that digit alone.
# Its drawing is the **reconstruction** (重构). The squared error of the pixels is added to the loss, with a
# small factor, so that naming the digits still comes first:
#
#     loss = "margin loss" + 0.02 · Σ (drawn − true)²
#
# This loss teaches the capsule to keep whatever is needed to draw the digit.


# %%
class WithDecoder(Capsules):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self.hidden, self.pixels = nn.Dense(rng, 10 * 8, 128), nn.Dense(rng, 128, 12 * 12)

    def draw(self, parents: Tensor, labels: np.ndarray) -> Tensor:
        """parents [N, 10, 8], and the K digits to draw from each [N, K] -> [N, K, 12, 12]"""
        only_one = (parents[:, None] * np.eye(10)[labels][..., None]).reshape(-1, 10 * 8)
        return ops.sigmoid(self.pixels(ops.relu(self.hidden(only_one)))).reshape(*labels.shape, 12, 12)

    def loss(self, pairs: Pairs) -> Tensor:
        parents = self.parents(pairs.pictures)
        naming = ops.margin_loss(ops.length(parents), np.eye(10)[pairs.labels].sum(axis=1))
        errors = self.draw(parents, pairs.labels) - pairs.apart
        return naming + 0.02 * (errors * errors).sum() / len(errors)


network = trained(WithDecoder, seed=0, rate=0.03)
with no_grad():
    parents, named = network.parents(test.pictures), answers(network, test)
    drawn = network.draw(parents, test.labels).data

own_error = ((drawn - test.apart) ** 2).sum(axis=(2, 3)).mean()
mixed_error = ((test.pictures[:, None, ..., 0] - test.apart) ** 2).sum(axis=(2, 3)).mean()
assert lesson.QUICK or own_error < 0.7 * mixed_error
lesson.say(f"""A digit that is drawn from its capsule differs from the true digit by a squared error of
    {own_error:.1f}. The picture with both digits differs from it by {mixed_error:.1f}. So the eight numbers
    have kept much of one digit, and left out the other. Here are the first eight test pictures, with the
    network's own answers.""")

# %%
from_answers = network.draw(parents[:8], named[:8]).data
page, grid = lesson.figure(4, 8, (9.6, 5.6), subplot_kw={"xticks": [], "yticks": []})
for n, column in enumerate(grid.T):
    a, b = np.sort(test.labels[n])
    truth = test.apart[n][test.labels[n].argsort()]
    ink = np.array([[1, 0.55, 0.3], [0.1, 0.38, 1]])  # what blue and orange take from white paper
    pictures = [test.pictures[n] * [1, 1, 1], truth.transpose(1, 2, 0) @ ink]
    pictures += [from_answers[n, k, ..., None] * ink[k] for k in (0, 1)]
    for axes, picture in zip(column, pictures, strict=True):
        axes.imshow(np.clip(1 - picture, 0, 1))
        axes.spines[:].set(visible=True, color="0.8")
    column[1].set_title(f"{a} and {b}")
    for axes, digit in zip(column[2:], named[n], strict=True):
        axes.set_title(f"{digit}" if digit in (a, b) else f"{digit}: wrong")
for axes, label in zip(grid[:, 0], ["input", "the truth", "one capsule", "the other"], strict=True):
    axes.set_ylabel(label)
page.suptitle("Two digits in one picture, and what the two longest capsules draw")
lesson.show(page, "17_apart")

# %% [markdown]
# ## 4. What each dimension means
#
# We take one digit's capsule, change one of its eight numbers, restore its length, and draw it again. The
# paper calls these numbers **instantiation parameters** (实例化参数). To measure the effect, we follow the centre
# of the ink.

# %%
in_the_middle = (test.labels[:, 0] == 3) & (test.apart[:, 0, [1, -2]].sum(axis=(1, 2)) == 0)
in_the_middle &= test.apart[:, 0, :, [0, 1, -2, -1]].sum(axis=(0, 2)) == 0
example = np.argmax(np.linalg.norm(parents.data[:, 3], axis=-1) * in_the_middle)  # the clearest such 3
nudges = np.linspace(-1, 1, 5)
nudged = parents.data[example] + np.float32(nudges[:, None, None] * np.eye(8)).reshape(-1, 1, 8)
nudged *= np.linalg.norm(parents.data[example, 3]) / np.linalg.norm(nudged, axis=-1, keepdims=True)
variants = network.draw(Tensor(nudged), np.full((len(nudged), 1), 3)).data.reshape(5, 8, 12, 12)

shares = variants / variants.sum(axis=(2, 3), keepdims=True)
down, across = (shares.sum(axis=axis) @ np.arange(12) for axis in (3, 2))  # the centres, each [5, 8]
sideways, upright = np.abs(across[-1] - across[0]), np.abs(down[-1] - down[0])
assert lesson.QUICK or min(sideways.max(), upright.max()) > 0.8
lesson.say(f"""Dimension {sideways.argmax() + 1} moves the digit furthest to the side, by {sideways.max():.1f}
    pixels. Dimension {upright.argmax() + 1} moves it furthest up or down, by {upright.max():.1f} pixels.""")

# %%
page, grid = lesson.figure(5, 8, (9.6, 6.6), subplot_kw={"xticks": [], "yticks": []})
for (row, dimension), axes in np.ndenumerate(grid):
    axes.imshow(variants[row, dimension], cmap="gray_r", vmin=0, vmax=1)
    axes.plot(across[row, dimension], down[row, dimension], "o", color=RED)
    axes.plot(across[2, 0], down[2, 0], "+", color=SKY, markersize=200, markeredgewidth=0.7, alpha=0.6)
    axes.spines[:].set(visible=True, color="0.8")
    axes.set(title=f"{dimension + 1}" if row == 0 else "", ylabel="" if dimension else f"{nudges[row]:+.1f}")
page.suptitle("The capsule of a 3. Each column changes one dimension. The dot is the centre of the ink.")
page.supylabel("change")
lesson.show(page, "17_dimensions")

# %% [markdown]
# The digit stays a 3, while its place and its form change. Only a large change can break it, by making a
# vector that training never produced. **The length says that the digit is there, and the direction says how
# it looks.** Nobody told the network where the digits were: it learned that from drawing them. But nothing
# asks for one meaning in each dimension, so most dimensions mix several, and another seed gives other
# mixtures.
#
# ## Try next
#
# `test.apart[:, 0]` holds pictures with only one digit. Give them to the three networks of part 2, and take
# the highest score as the answer. After lesson 16, do you expect routing to keep its lead?

# %%
lesson.finish()
