# %% [markdown]
# # 16 · Parts and wholes (部分与整体)
#
# This lesson begins part two of the course, which goes beyond the paper. You need lessons 03 and 08.
#
# On the paper's texts, routing is no better than a plain sum. But routing was invented for another problem:
# an input holds several **wholes** (整体), their **parts** (部分) are mixed, and each part must find its own
# whole. Here we make such a task, so small that we know the truth about every part.
#
# **When the parts of two wholes are mixed, can routing separate them?**

# %%
from functools import partial

import numpy as np

from minicaps import Tensor, nn, ops
from minicaps.course import lesson
from minicaps.course.constellations import RINGS, SHAPES, Network, all_right, experiment, make_task
from minicaps.experiments.comparison import Difference, spread
from minicaps.experiments.short_training import count_weights
from minicaps.visual.style import BLUE, GREY, ORANGE, PURPLE

lesson.start()

# %% [markdown]
# ## 1. The task: name two constellations
#
# A **constellation** (星座) is a shape that is made of stars. There are eight shapes, A to H. Each has one
# star on each of four rings, at angles that belong to that shape. A **scene** (场景) holds two shapes. Each is
# turned by a random angle, which is its **pose** (姿态), and a little noise moves each star. The network sees
# the eight stars, without the lines between them, and must name both shapes.
#
# One star says nothing, because every shape can have a star in that place. Only the angles between stars
# tell the shape, and only between stars of the same shape.
#
# Each star is a child capsule of eight numbers. Each ring has two of these places. The star's direction, as
# a cosine and a sine, is in the two places of its ring, and the other six are 0.

# %%
tasks = [make_task(seed) for seed in range(lesson.size(5, quick=2))]  # each seed invents eight new shapes
test, names = tasks[0].test, "ABCDEFGH"
lesson.say("The eight children of one scene:")
lesson.verbatim(test.children[0].round(2) + 0)


# %% folded
RADII = 2 + 1.3 * np.arange(RINGS)


def draw_rings(axes, title):
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 100))
    for radius in RADII:
        axes.plot(radius * circle.real, radius * circle.imag, color="0.85", linewidth=0.8, zorder=0)
    axes.set(xlim=(-6.9, 6.9), ylim=(-6.9, 6.9), aspect="equal", title=title)
    axes.set_axis_off()


def draw_shape(axes, angles, colour):
    places = RADII * np.exp(1j * angles)
    axes.plot(places.real, places.imag, "o-", color=colour, markersize=9)


# %%
page, grid = lesson.figure(2, 4, (8, 4.6))
for axes, name, angles in zip(grid.flat, names, tasks[0].angles, strict=True):
    draw_rings(axes, name)
    draw_shape(axes, angles, GREY)
page.suptitle("The eight shapes of the first seed, before they are turned")
lesson.show(page, "16_shapes")

# %% [markdown]
# ## 2. One layer of capsules
#
# There is one parent for each shape, with two dimensions. Its direction should be the shape's pose, and its
# length should say whether the shape is there.
#
# Suppose that shape $j$ has a star at the angle $α$. If the shape is turned by $θ$, we see that star at
# $α + θ$. So a transform that turns the star back by $α$ gives the vote $θ$: "if I belong to shape $j$, this
# is its pose". The four stars of a shape then give it four equal votes. Their votes for other shapes point in
# different directions. We do not give the network these transforms. It must learn them from the shapes' names.
#
# With one iteration, the couplings stay equal, so the layer is a plain sum. More iterations add no weights.


# %%
class Capsules(Network):
    def __init__(self, rng: np.random.Generator, iterations: int) -> None:
        self.transforms = nn.parameter(rng.normal(0, 0.5, (SHAPES, 2 * RINGS, 2)))  # [J, D, O]
        self.iterations = iterations

    def __call__(self, children: Tensor) -> Tensor:
        return ops.length(ops.route(children, self.transforms, self.iterations))  # [scenes, J]


# %% [markdown]
# `experiment` trains a network for each seed, with the margin loss and 1,000 steps of Adam. It tries three
# learning rates on the first seed, and keeps the one that is best on validation scenes. Then it tests on
# 2,000 new scenes. A scene counts as right only if its two shapes have the two highest scores. Guessing gets
# 1 scene in 28. A lead is given with its 95% interval over the seeds, as in lesson 11.

# %%
capsules = {count: experiment(partial(Capsules, iterations=count), tasks) for count in (1, 3, 5)}
leads = {count: Difference.of(capsules[count].percents, capsules[1].percents) for count in (3, 5)}
assert leads[3].mean > 7 and leads[5].mean > 10
lesson.table(
    ["iterations", "both shapes right (%)", "lead over a plain sum"],
    [[count, spread(result.percents, 1), leads.get(count, "")] for count, result in capsules.items()],
)

# %% [markdown]
# **Here routing wins clearly**, with the same weights and the same training.
#
# ## 3. Why it wins
#
# In a plain sum, every parent gets votes from all eight stars. By chance, a shape that is not there may fit
# two stars of one shape and two stars of the other, and get a long sum.
#
# In routing, a star has only one unit of coupling to divide. When a real shape agrees with a star, it takes
# that star, and less is left for the false shape. This is called **explaining away** (相消解释): a part that
# one whole explains is no longer evidence for another.
#
# We follow the network with five iterations. We know each star's shape, so we can count how often its largest
# coupling goes there. The training never used this knowledge.

# %%
votes = ops.votes_of(Tensor(test.children), capsules[5].network.transforms)  # [scenes, I, J, O]
history = nn.routers.trace(votes, iterations=5)
lengths = [np.linalg.norm(step.outputs, axis=-1) for step in history]  # each [scenes, J]
right = [all_right(scores, test.present) for scores in lengths]
found = [np.mean(step.couplings.argmax(axis=-1) == test.owners) for step in history]
assert found[0] < 0.15 and found[-1] > 0.5  # equal couplings leave a guess, 1 in 8
lesson.table(
    ["iteration", "stars that choose their own shape", "scenes that are right"],
    [[n + 1, f"{found[n]:.0%}", f"{right[n].mean():.0%}"] for n in range(5)],
)

mended, spoiled = ~right[0] & right[-1], right[0] & ~right[-1]
assert mended.sum() > 2 * spoiled.sum()
lesson.say(f"""From the first iteration to the last, routing corrects {mended.sum()} of the {len(mended):,}
    scenes, and makes {spoiled.sum()} wrong. The picture shows one of the clearest corrections.""")

# %%
stars = test.children.reshape(-1, 2, RINGS, RINGS, 2).sum(axis=3) @ [1, 1j]  # [scenes, 2, RINGS], complex
places = (RADII * np.exp(1j * np.angle(stars))).reshape(len(stars), -1)
apart = (np.abs(places[..., None] - places[:, None]) < 1.25).sum(
    axis=(1, 2)
) == 2 * RINGS  # no star hides another
sum_fails = ~all_right(capsules[1].network(Tensor(test.children)).data, test.present)
gaps = [np.where(test.present, x, 1).min(axis=1) - (x * ~test.present).max(axis=1) for x in lengths]
own = np.take_along_axis(history[-1].couplings, test.owners[..., None], axis=2)[..., 0]
scene = np.argmax((own.mean(axis=1) + gaps[-1] - gaps[0]) * (mended & apart & sum_fails))
angles, owners, places = np.angle(stars[scene]), test.owners[scene].reshape(2, RINGS), places[scene]
first, second = np.flatnonzero(test.present[scene])
false = np.argmax(lengths[0][scene] * ~test.present[scene])
colours = [{first: BLUE, second: ORANGE, false: PURPLE}.get(j, "0.78") for j in range(SHAPES)]

page, (above, below) = lesson.figure(2, 4, (9, 4.3), height_ratios=[2, 1], sharey="row")
draw_rings(above[0], f"the truth: {names[first]} and {names[second]}")
for j in first, second:
    draw_shape(above[0], (angles * (owners == j)).sum(axis=0), colours[j])
below[0].axis("off")
below[0].text(
    0.5,
    0.5,
    "The slices of a star\nare its couplings\nto the eight shapes.",
    ha="center",
    va="center",
    transform=below[0].transAxes,
)
for top, bottom, n in zip(above[1:], below[1:], (0, 2, 4), strict=True):
    for place, couplings in zip(places, history[n].couplings[scene], strict=True):
        top.pie(couplings, colors=colours, radius=0.8, center=(place.real, place.imag), frame=True)
    draw_rings(top, f"iteration {n + 1}" if n else "iteration 1: plain sum")
    bottom.bar(list(names), lengths[n][scene], color=colours)
    a, b = (names[j] for j in sorted(lengths[n][scene].argsort()[-2:]))
    bottom.set_xlabel(f"{a} and {b}: right" if right[n][scene] else f"{a} and {b}: wrong", weight="bold")
below[1].set(ylabel="length", ylim=(0, 1), yticks=[0, 0.5, 1])
below[1].tick_params(labelleft=True)
page.suptitle("A plain sum sees a shape that is not there. Routing moves the stars to the true shapes.")
lesson.show(page, "16_routing")

# %% [markdown]
# Some stars never find their shape. The network has learned long votes for some rings and short votes for others,
# and a short vote gains little agreement. The other stars are enough to name the shapes.
#
# ## 4. A rival without capsules
#
# A plain sum is a weak rival. A usual network has a **hidden layer** (隐藏层), with which it can learn almost
# any function. We give it the same scenes and the same tuning, and its usual loss: a cross-entropy for each
# shape. One version sees the sum of the children. The other sees each star, which needs more weights for each
# hidden unit.


# %%
class HiddenLayer(Network):
    def __init__(self, rng: np.random.Generator, units: int, each_star: bool = False) -> None:
        self.hidden, self.output = nn.Dense(rng, 16 if each_star else 8, units), nn.Dense(rng, units, SHAPES)
        self.each_star = each_star

    def __call__(self, children: Tensor) -> Tensor:
        stars = children.reshape(len(children), -1, RINGS, 2)  # [scenes, star, ring, 2]
        x = stars.sum(axis=2 if self.each_star else 1).reshape(len(children), -1)
        return self.output(ops.relu(self.hidden(x)))

    def loss(self, scores: Tensor, present: np.ndarray) -> Tensor:
        return ops.binary_cross_entropy(scores, present)


small, medium = (experiment(partial(HiddenLayer, units=units), tasks) for units in (7, 30))
large = experiment(partial(HiddenLayer, units=256, each_star=True), tasks)
results = {
    "capsules, 1 iteration": capsules[1],
    "capsules, 3 iterations": capsules[3],
    "capsules, 5 iterations": capsules[5],
    "7 hidden units, on the sum": small,
    "30 hidden units, on the sum": medium,
    "256 hidden units, on each star": large,
}
assert np.mean(small.percents) < np.mean(capsules[3].percents) - 20
assert lesson.QUICK or np.mean(large.percents) > np.mean(capsules[5].percents) + 5
lesson.table(
    ["network", "weights", "both shapes right (%)"],
    [[name, count_weights(network), spread(percents, 1)] for name, (network, percents) in results.items()],
)

# %% [markdown]
# With as many weights, the rival is far behind. It must learn each shape again in every pose, while one
# transform serves all poses. But with four times the weights it is about as good as routing, and **with fifty
# times the weights it beats the capsules**. Routing is knowledge about the task that we built in. A large
# network with enough examples can learn that knowledge.
#
# ## 5. Where routing's lead ends
#
# Routing needs something to separate, and it needs votes that agree. We change the number of shapes in a
# scene, and then the noise.

# %%
changes = {
    "one shape": {"shapes": 1},
    "three shapes": {"shapes": 3},
    "two shapes, 12 times the noise": {"noise": 0.6},
}
limits = {"two shapes": (capsules[1].percents, capsules[3].percents)}
for name, change in changes.items():
    changed = [make_task(seed, **change) for seed in range(len(tasks))]
    limits[name] = tuple(experiment(partial(Capsules, iterations=n), changed).percents for n in (1, 3))

gains = {name: Difference.of(three, one) for name, (one, three) in limits.items()}
assert lesson.QUICK or gains["three shapes"].mean > 4
assert (
    lesson.QUICK or max(abs(gains[name].mean) for name in ("one shape", "two shapes, 12 times the noise")) < 4
)
lesson.table(
    ["scenes", "1 iteration (%)", "3 iterations (%)", "lead"],
    [[name, spread(one, 1), spread(three, 1), gains[name]] for name, (one, three) in limits.items()],
)

# %% [markdown]
# With one shape, all stars belong to the same whole, and a plain sum is already right. With much noise, even
# the stars of one shape disagree, so agreement says little, and the lead is almost gone. **Routing helps
# between these two limits: there are several wholes, and the parts of each one agree exactly.** Remember the
# row "one shape". A news text with one topic is such a scene (lesson 20).
#
# ## Try next
#
# The large rival learned from 20,000 scenes. Use `make_task(seed, training=200)`, and train it and the
# capsules again. Which one needs fewer examples?

# %%
lesson.finish()
