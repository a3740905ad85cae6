# %% [markdown]
# # 05 · Primary capsules (主胶囊层)
#
# Section 2.2 of the paper: the second layer of its model.
#
# The convolution of lesson 04 gives each position a row of scalars, but routing needs vectors.
#
# **How do scalars become capsules? And why do several capsule layers learn nothing, if we build them just as
# the equations say?**

# %%
import numpy as np

from minicaps import Tensor, nn, ops
from minicaps.course import lesson
from minicaps.models import Improved
from minicaps.recipes import RECIPES
from minicaps.visual.style import BLUE, GREY, ORANGE

lesson.start()

# %% [markdown]
# ## 1. Multiply, regroup, squash
#
# At each position, multiply the $F$ features $m$ by a matrix, to get $C · D$ numbers. Read these as $C$
# capsules of $D$ dimensions, and squash each capsule:
#
#     p = squash(m W + b)          the paper's equations 4 and 5
#
# The regrouping is only a `reshape`. What makes $D$ numbers one capsule is that they are squashed together.
# There is no routing yet. From here on, the squash constant is the paper's $k = 0.5$.

# %%
K = 0.5
rng = np.random.default_rng(0)
features = np.maximum(rng.normal(size=(5, 8)), 0).astype(np.float32)  # 5 positions, F = 8
layer = nn.ConvCapsules(rng, inputs=8, capsules=3, dim=2, width=1, squash=nn.Squash(K))  # for its weights

flat = features @ layer.weight.data[0] + layer.bias.data  # [5, 6]
s = flat.reshape(5, 3, 2)
n = np.linalg.norm(s, axis=-1, keepdims=True)
capsules = s * n / (K + n**2)

assert np.allclose(layer(Tensor(features), nn.Batch.of([range(5)])).data, capsules, atol=1e-6)
lesson.table(
    ["at the first position", "values"],
    [
        ["8 features", features[0]],
        ["6 numbers", flat[0]],
        ["3 capsules", " ".join(map(str, s[0]))],
        ["after the squash", " ".join(map(str, capsules[0]))],
    ],
)

# %% [markdown]
# The library's layer, a convolution of width 1, gives the same capsules.
#
# ## 2. The lengths vanish
#
# For a short capsule, squash about squares the length $n$:
#
#     n² / (k + n²) ≈ n² / k
#
# The usual random start for weights, **Glorot initialisation**, keeps the size of a signal from layer to
# layer. So nothing makes the capsules longer again, and the paper's model squashes in four layers.

# %%
chain = [0.1]
for _ in range(4):
    chain.append(chain[-1] ** 2 / (K + chain[-1] ** 2))
assert chain[-1] < 1e-11
lesson.table(["squashes", "length"], [[times, f"{length:.1e}"] for times, length in enumerate(chain)])

# %% [markdown]
# The same happens in a small copy of the paper's model, on real sentences. Lessons 06 to 08 explain its other
# layers. We measure the **root mean square** (均方根) of each layer's lengths: the square root of the mean of
# their squares.

# %%
reviews = lesson.film_reviews()
training, validation = reviews.training, reviews.validation
sample = nn.Batch.of(training.texts[:256])
sizes = {"embedding_size": 32, "filters": 32, "primary_capsules": 4, "conv_capsules": 2, "window_capsules": 4}


def new_model() -> Improved:
    return Improved(len(reviews.vocabulary), classes=2, squash_constant=K, **sizes)


def rms_length(capsules: Tensor) -> float:
    return float(np.sqrt(np.mean(np.square(capsules.data, dtype=np.float64).sum(axis=-1))))


def output_lengths(model: Improved) -> list[float]:
    """`layer_inputs` runs the model, and gives each capsule layer in turn, with its input."""
    return [rms_length(layer(x, sample)) for layer, x in model.layer_inputs(sample)]


plain = new_model()
vanishing = output_lengths(plain)
assert vanishing[-1] < 1e-8
lesson.say(f"""The last layer's capsules have the length {vanishing[-1]:.0e}. The squash is flat at zero, so
    almost no gradient passes back through them.""")

# %% [markdown]
# ## 3. The cure: measure, then scale
#
# Before training, send a few texts through the model. At each capsule layer in turn, measure the length just
# before the squash. It is proportional to the layer's weights, so one multiplication brings it to any target.
# We call this **calibration** (校准). The paper does not mention it, but the library always does it.
#
#     W ← W · target / "measured length"
#
# Which target? Lesson 02 found where gradients pass best. For $k = 0.5$, the slopes are largest at the
# lengths 0.41 (stretching) and 0.71 (turning). We take 0.6, which lies between them. The peaks are wide, so
# the exact value matters little.


# %%
def calibrated(target: float) -> Improved:
    model = new_model()
    for layer, x in model.layer_inputs(sample):
        layer.weight.data *= target / rms_length(layer.before_squash(x, sample))
    return model


cured, by_library = calibrated(0.6), new_model()
nn.calibrate(by_library, sample, target=0.6)
healthy = output_lengths(cured)
assert min(healthy) > 0.2 and np.allclose(output_lengths(by_library), healthy, rtol=1e-3)

names = ["primary", "second convolution", "convolutional", "class"]
rows = [[name, f"{a:.0e}", f"{b:.2f}"] for name, a, b in zip(names, vanishing, healthy, strict=True)]
lesson.table(["capsule layer", "Glorot", "calibrated"], rows)
lesson.say(f"""These are the lengths after the squash. `nn.calibrate` gives the same weights as our function.
    The library's default training calls it with the target {RECIPES["default"].initial_length}.""")

# %% [markdown]
# ## 4. Does it matter for learning?
#
# Adam divides each gradient by its usual size (lesson 00), so perhaps tiny gradients are enough for it. We
# train both models on the same batches. A model that only guesses has the cross-entropy $ln 2 = 0.693$, and
# is right half of the time.

# %%
batches = [rng.choice(len(training.labels), 128) for _ in range(lesson.size(100, quick=10))]


def train(model: Improved) -> tuple[list[float], float]:
    optimiser, losses = nn.Adam(model.parameters().values(), rate=0.002), []
    for rows in batches:
        optimiser.zero_grad()
        loss = ops.cross_entropy(model(nn.Batch.of([training.texts[n] for n in rows])), training.labels[rows])
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses, np.mean(model.scores(nn.Batch.of(validation.texts)).argmax(axis=1) == validation.labels)


(plain_losses, plain_accuracy), (cured_losses, cured_accuracy) = train(plain), train(cured)
assert np.allclose(plain_losses, np.log(2), atol=0.01) and (lesson.QUICK or cured_accuracy > 0.65)
assert np.abs(plain.towers[0].conv.weight.grad).max() < 1e-9
lesson.say(f"""After {len(batches)} batches, the Glorot model still has the loss {plain_losses[-1]:.3f}, and
    classifies {plain_accuracy:.0%} of unseen sentences correctly. The calibrated model has the loss
    {cured_losses[-1]:.3f}, and reaches {cured_accuracy:.0%}.""")

# %% [markdown]
# Adam could not help. To avoid dividing by zero, it adds $10⁻⁸$ to the usual size, and these gradients are
# far smaller.

# %%
page, (left, right) = lesson.figure(1, 2, (10, 4.2))
for name, lengths, losses, colour, line in (
    ("Glorot", vanishing, plain_losses, ORANGE, "--"),
    ("calibrated", healthy, cured_losses, BLUE, "-"),
):
    left.semilogy([x.replace(" ", "\n") for x in names], lengths, line, marker="o", color=colour, label=name)
    right.plot(range(1, len(batches) + 1), losses, line, color=colour, label=name)
left.yaxis.set_major_formatter("{x:.0e}")
left.set(title="Lengths before training", xlabel="capsule layer", ylabel="root-mean-square length")
left.grid(axis="y", color=GREY, alpha=0.2)
right.set(title="What each model learns", xlabel="training step", ylabel="loss on the batch")
left.legend()
right.legend(loc="lower left")
lesson.show(page, "05_vanishing_lengths")

# %% [markdown]
# ## Try next
#
# Is a longer start always safer? Train `calibrated(30)`. First use the slopes of lesson 02 to predict what
# happens. Then try some targets near 0.6.

# %%
lesson.finish(exercises="calibrate")
