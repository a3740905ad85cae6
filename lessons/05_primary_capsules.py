# %% [markdown]
# # 05 · Primary capsules (主胶囊层)
#
# Section 2.2 of the paper: the second layer of its model.
#
# The convolution of lesson 04 gives each position a row of scalars, and routing needs vectors.
#
# **How do scalars become capsules? And why does a stack of capsule layers, built just as the equations
# say, learn nothing?**

# %%
import numpy as np

from minicaps import Tensor, nn, no_grad, ops
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.models import Improved
from minicaps.recipes import Recipe
from minicaps.training.trainer import Trainer
from minicaps.visual.style import BLUE, GREY, ORANGE

lesson.start("Lesson 05: primary capsules (主胶囊层)")

# %% [markdown]
# ## 1. Multiply, regroup, squash
#
# At each position, multiply the F features m by a matrix to get C·D numbers. Read those as C capsules of D
# dimensions, and squash each one. These are equations 4 and 5:
#
#     p = squash(m W + b)          m [F]  ->  [C·D]  ->  [C, D]
#
# The regrouping is only a reshape. What makes D numbers one capsule is that they are squashed together.
# There is no routing yet. From here on the squash constant is the paper's k = 0.5.

# %%
lesson.heading("1. From features to capsules: multiply, regroup, squash")
K = 0.5
rng = np.random.default_rng(0)
features = np.maximum(rng.normal(size=(5, 8)), 0).astype(np.float32)  # 5 positions, F = 8
layer = nn.ConvCapsules(rng, inputs=8, capsules=3, dim=2, width=1, squash=nn.Squash(K))  # for its weights

flat = features @ layer.weight.data[0] + layer.bias.data  # [5, 6]
s = flat.reshape(5, 3, 2)
n = np.linalg.norm(s, axis=-1, keepdims=True)
capsules = s * n / (K + n**2)

assert np.allclose(layer(Tensor(features), nn.Batch.of([range(5)])).data, capsules, atol=1e-6)
print(f"At the first position, 8 features  {features[0]}")
print(f"become 6 numbers                   {flat[0]}")
print(f"which are 3 capsules               {'  '.join(map(str, s[0]))}")
print(f"and after the squash               {'  '.join(map(str, capsules[0]))}")
lesson.say("The library's layer, a convolution of width 1, gives the same.")

# %% [markdown]
# ## 2. Lengths vanish
#
# For a short capsule, squash gives the length n² / (k + n²) ≈ n² / k. Ordinary (Glorot) initial weights are
# made to keep the size of a signal, so nothing undoes that squaring, and the paper's model squashes in four
# layers. Squaring four times is the sixteenth power.

# %%
lesson.heading("2. Four squashes in a row leave nothing")
chain = [0.1]
for _ in range(4):
    chain.append(chain[-1] ** 2 / (K + chain[-1] ** 2))
assert chain[-1] < 1e-11
print("A length of " + " -> ".join(f"{length:.2g}" for length in chain))

reviews = lesson.film_reviews()
training = reviews.training
sample = nn.Batch.of(training.texts[:256])
NAMES = ["primary", "second convolution", "convolutional", "class"]


def new_model() -> Improved:
    """A small copy of the paper's model, with Glorot weights."""
    sizes = {
        "embedding_size": 32,
        "filters": 32,
        "primary_capsules": 4,
        "conv_capsules": 2,
        "window_capsules": 4,
    }
    return Improved(len(reviews.vocabulary), classes=2, squash_constant=K, **sizes)


def rms(lengths: Array) -> float:
    return float(np.sqrt(np.mean(np.square(lengths, dtype=np.float64))))


def output_lengths(model: Improved, calibrate_to: float | None = None) -> list[float]:
    """Run the sample through the capsule layers. `calibrate_to` is the cure of part 3."""
    tower, lengths = model.towers[0], []
    with no_grad():
        vectors, index = model.embedding(sample.ids)
        x = ops.relu(tower.conv(vectors, sample, index))
        for layer in tower.primary, *tower.between, tower.window, tower.class_capsules:
            if calibrate_to:
                layer.weight.data *= calibrate_to / rms(ops.length(layer.before_squash(x, sample)).data)
            x = layer(x, sample)
            lengths.append(rms(ops.length(x).data))
    return lengths


models = {"Glorot": new_model(), "calibrated": new_model()}
lengths = {"Glorot": output_lengths(models["Glorot"])}
assert lengths["Glorot"][-1] < 1e-8
lesson.say(f"""The same happens in a small copy of the paper's model, on real sentences. Its class capsules come
    out {lengths["Glorot"][-1]:.0e} long. The squash is flat at zero, so next to no gradient comes back.""")

# %% [markdown]
# ## 3. The cure: measure, then scale
#
# Before training, send a few texts through. At each capsule layer in turn, measure the root-mean-square
# length just before the squash. It is proportional to the layer's weights, so one multiplication sets it:
#
#     W ← W · 0.6 / measured length
#
# At 0.6 the squash is steep (lesson 02). The paper does not mention this step. The library always takes it.

# %%
lesson.heading("3. The cure: calibrate each layer before training")
lengths["calibrated"] = output_lengths(models["calibrated"], calibrate_to=0.6)
print(f"{'capsule layer':>20}{'Glorot':>12}{'calibrated':>14}")
for name, plain, calibrated in zip(NAMES, *lengths.values(), strict=True):
    print(f"{name:>20}{plain:12.0e}{calibrated:14.2f}")
assert min(lengths["calibrated"]) > 0.2

by_library = new_model()
nn.calibrate(by_library, sample)
assert np.allclose(output_lengths(by_library), lengths["calibrated"], rtol=1e-3)
lesson.say("Scaling each layer's weights once keeps the lengths alive. nn.calibrate does the same.")

# %% [markdown]
# ## 4. Does it matter for learning?
#
# Adam divides each gradient by its usual size, so one might hope that it copes with tiny ones. Train both
# models on the same batches, and see.

# %%
lesson.heading("4. Does it matter for learning?")
batches = [rng.choice(len(training.labels), 128) for _ in range(lesson.size(100, quick=10))]
losses, accuracy = {}, {}
for name, model in models.items():
    trainer = Trainer(model, Recipe(learning_rate=0.002, dropout=0, label_smoothing=0))
    steps = (
        trainer.step(nn.Batch.of([training.texts[n] for n in rows]), training.labels[rows])
        for rows in batches
    )
    losses[name], accuracy[name] = [loss for loss, _ in steps], trainer.accuracy(reviews.validation)
    print(f"{name:>12}: last loss {losses[name][-1]:.3f}; {accuracy[name]:.1%} of unseen sentences right")

learned = [name for name in models if accuracy[name] > 0.55]
lesson.say(f"""Guessing has the loss ln 2 = 0.693, and gets 50%. After the same {len(batches)} batches,
    {["neither model", f"only the {''.join(learned)} model", "each model"][len(learned)]} did clearly better.""")

page, (left, right) = lesson.figure(1, 2, (11, 4.3))
for name, colour, line in ("Glorot", ORANGE, "--"), ("calibrated", BLUE, "-"):
    left.semilogy([x.replace(" ", "\n") for x in NAMES], lengths[name], f"o{line}", color=colour, label=name)
    right.plot(range(1, len(batches) + 1), losses[name], line, color=colour, label=name)
left.yaxis.set_major_formatter("{x:.0e}")
left.set(title="Lengths before training", xlabel="capsule layer", ylabel="root-mean-square length")
left.grid(axis="y", color=GREY, alpha=0.2)
right.set(title="What each model learns", xlabel="training step", ylabel="loss on the batch")
left.legend()
right.legend(loc="lower left")
lesson.show(page, "05_vanishing_lengths")

# %%
lesson.heading("Try next")
lesson.say("""Is longer always safer? Calibrate to 30 instead of 0.6 (and pass target=30 to nn.calibrate). Use
    the slopes of lesson 02 to predict the loss curve, then look.""")
lesson.exercises("calibrate")
