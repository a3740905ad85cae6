# %% [markdown]
# # 14 · The squash constant (Squash 中的实数参数)
#
# Section 4 of the paper: the question that it leaves open.
#
# Squash turns a length $n$ into $n²/(k + n²)$. Sabour et al. set $k = 1$, and give no reason. The paper finds that
# 0.5 works better, and leaves the question of how to choose $k$ for future work.
#
# **What does the constant really change? And can the network learn it?**

# %%
import numpy as np

from minicaps import Tensor, compare, gradcheck, nn, ops, read_corpus, record
from minicaps.course import lesson, lesson_corpora
from minicaps.kernels import Array
from minicaps.models import Improved
from minicaps.recipes import RECIPES
from minicaps.visual.style import BLUE, COLOURS, GREY

lesson.start()

# %% [markdown]
# ## 1. The constant sets a unit of length
#
# Divide the top and the bottom of the fraction by $k$:
#
#     n² / (k + n²) = m² / (1 + m²)      where $m = n/√k$
#
# So squashing $s$ with the constant $k$ is the same as squashing $s/√k$ with the constant 1. And $s$ comes from a
# layer with weights, which can do that division themselves. So in a capsule layer without routing, $k$ adds
# nothing that the weights could not do. It only changes where training starts, and how far one step goes.


# %%
def squash(s: Array, k: float) -> Array:
    n = np.linalg.norm(s, axis=-1, keepdims=True)
    return s * n / (k + n**2)


CONSTANTS, s, rows = [0.1, 0.5, 1.0, 2.0], np.array([0.3, 0.4]), []
for k in CONSTANTS:
    once = squash(s, k)
    four = squash(squash(squash(once, k), k), k)
    assert np.allclose(once, squash(s / np.sqrt(k), 1)) and np.isclose(squash(np.sqrt([k]), k)[0], 0.5)
    rows.append([k, f"{np.sqrt(k):.2f}", f"{np.linalg.norm(once):.3f}", f"{np.linalg.norm(four):.2g}"])
lesson.table(["$k$", "$√k$", "length 0.5 after one squash", "after four"], rows)

# %% [markdown]
# A vector of length $√k$ comes out with length 0.5. A smaller $k$ stops short capsules from vanishing in a stack
# of layers, which may be why the paper prefers 0.5. But dividing a layer's weights by $√k$ does exactly the
# same, and the library already scales each layer's weights before training (lesson 05).
#
# ## 2. In routing (动态路由), it does more
#
# Try the same exchange in a routing layer: use the constant 1, and the votes $û/√k$. The parents $v$ of the first
# iteration stay the same. But the agreements $û · v$ are divided by $√k$ too, and they go into the softmax. So
# for the same parents, a larger $k$ means larger logits, and each child gives more of its vote to one parent. We
# say that the routing is **sharper**.
#
# To see this, we multiply random votes by $√k$, so that every $k$ starts from the same parents.

# %%
rng = np.random.default_rng(0)
votes = rng.normal(0, 0.5, (1, 12, 3, 8))  # 12 children, 3 parents
first = ops.dynamic_routing(Tensor(votes), 1, 1.0).data[0]
constants, largest, rows = np.geomspace(0.1, 10, 21), [], []
for k in constants:
    scaled, b = votes * np.sqrt(k), np.zeros((12, 3))
    for _ in range(3):  # lesson 03
        c = np.exp(b) / np.exp(b).sum(axis=1, keepdims=True)
        v = squash((c[:, :, None] * scaled[0]).sum(axis=0), k)
        b = b + (scaled[0] * v).sum(axis=-1)
    assert np.allclose(ops.dynamic_routing(Tensor(scaled), 1, k).data[0], first)
    assert np.allclose(ops.dynamic_routing(Tensor(scaled), 3, k).data[0], v)
    largest.append(c.max(axis=1).mean())
    rows.append(
        [f"{k:.3g}", np.linalg.norm(first, axis=-1), np.linalg.norm(v, axis=-1), f"{largest[-1]:.2f}"]
    )

assert (np.diff(largest) > 0).all()
lesson.table(["$k$", "lengths after 1 iteration", "after 3", "a child's largest coupling"], rows[::10])

# %%
page, (left, right) = lesson.figure(1, 2, (9.6, 3.9))
line = np.linspace(0, 3, 200)
for k, dashes in zip(CONSTANTS, ["-", "--", "-.", ":"], strict=True):
    left.plot(line, line**2 / (k + line**2), dashes, linewidth=2, label=f"k = {k:g}")
left.plot(np.sqrt(CONSTANTS), [0.5] * 4, "o", color="black", markersize=5, label="length √k")
left.set(title="One curve, stretched by √k", xlabel="length before squash", ylabel="length after")
left.legend(loc="lower right")
right.semilogx(constants, largest, color=BLUE, linewidth=2, label="after 3 iterations")
right.axhline(1 / 3, color=GREY, linestyle=":", label="equal couplings: 1/3")
right.set_xticks([0.1, 0.5, 1, 2, 10], ["0.1", "0.5", "1", "2", "10"])
right.set(title="A larger k makes routing sharper", xlabel="k, with the votes multiplied by √k")
right.set(ylabel="a child's largest coupling", ylim=(0.3, 1))
right.legend(loc="upper left")
lesson.show(page, "14_what_k_does")

# %% [markdown]
# With one iteration, all the constants give the same result. With three they do not, and no scaling of the
# weights can undo the difference. Here $k$ is a real setting: it multiplies the logits by $√k$.
# Lesson 08 used this to stop routing from collapsing: its $β$ is a change of $k$ to $β² k$.
#
# ## 3. The constant's gradient (梯度)
#
# In $v = s n/(k + n²)$, the constant appears once, at the bottom of the fraction. All capsules of a layer share
# one $k$, so their gradients add up:
#
#     ∂v / ∂k = −v / (k + n²)
#     dk = −Σ (v · dv) / (k + n²)       the sum is over the capsules
#
# If the loss wants longer capsules, $v · dv$ is negative, and gradient descent lowers $k$. It must never reach
# 0, so the library learns a number $θ$ instead:
#
#     k = k₀ e^θ       $k₀$ is the starting value
#     dθ = k dk
#
# Part 1 gives us a check. Making $s$ longer by 1% has the same effect as lowering $k$ by 2%, so
#
#     Σ s · ds = −2 k dk


# %%
def squash_learning_k(k: Tensor, s: Array) -> Tensor:
    v, n = squash(s, k.item()), np.linalg.norm(s, axis=-1)
    return record(v, [k], lambda dv: [-((v * dv).sum(axis=-1) / (k.data + n**2)).sum()])


capsules = rng.normal(size=(5, 3))
error = gradcheck(lambda k: squash_learning_k(k, capsules), np.array(0.5))

ours, theirs, vector = (Tensor(np.array(x), requires_grad=True) for x in (0.5, 0.5, s))
(-ops.length(squash_learning_k(ours, s))).backward()  # a loss that wants a longer capsule
(-ops.length(ops.squash(vector, theirs))).backward()
assert np.isclose(ours.grad, (1 / 3) / 0.75) and np.isclose(ours.grad, theirs.grad)
assert np.isclose(s @ vector.grad, -2 * 0.5 * ours.grad)
lesson.say(f"""With $k = 0.5$, a capsule of length 0.5 comes out with length 1/3. Let the loss be minus that length.
    Then $dk$ is (1/3) / (0.5 + 0.25) = {ours.grad:.3f}, so gradient descent lowers $k$. The library agrees, and on
    random capsules our formula is within {error:.0e} of finite differences.""")

# %% [markdown]
# ## 4. Try several values
#
# A **hyperparameter** (超参数) is a setting that we choose by trying values. Choose on the validation set, because
# the best of five test scores is partly the best by chance.

# %%
START = lesson_corpora.RECIPE.initial_length
squashed = [START**2 / (k + START**2) for k in CONSTANTS]
lesson.say(f"""For every $k$, our small networks start each layer's capsules at a length of {START:g} before
    squash. (The library's default is {RECIPES["default"].initial_length:g}.) They come out with length
    {squashed[0]:.2f} for $k = 0.1$, but only {squashed[-1]:.2f} for $k = 2$. So this experiment also changes where
    training starts.""")

corpus = lesson_corpora.sample(read_corpus("rotten-tomatoes"), 3000)
models = {f"k = {k:g}": lesson_corpora.small("improved", squash_constant=k) for k in CONSTANTS}
models["learned k"] = lesson_corpora.small("improved", squash_constant=0.5, learn_squash=True)
lesson.say("Training takes about 20 seconds.")
result = compare(corpus, models, seeds=lesson.size(3, quick=1))
lesson_corpora.print_table(result)

# %%
page, axes = lesson.figure(1, 1, (8.5, 3.4))
percents = {name: result.percents(name) for name in models}
lesson_corpora.plot_seeds(axes, percents, "Film sentences: a subset, and a small improved network")
lesson.show(page, "14_sweep")

# %%
chosen = max(models, key=lambda name: result.mean(name, "validation"))
lesson.say(f"""The validation set chooses "{chosen}", which gets {result.mean(chosen):.1f}% on the test set. The
    paper claims that 0.5 beats 1. Here are our leads, with their 95% intervals (lesson 11).""")
lesson_corpora.print_verdict(result, "k = 0.5", "k = 1", "learned k")

# %% [markdown]
# ## 5. Watch the network learn it
#
# With `learn_squash=True`, each capsule layer has its own $θ$, and the optimiser treats it as one more weight. If
# there were one right constant, runs that start far apart should both arrive at it.

# %%
reviews = lesson.film_reviews()
sample = nn.Batch.of(reviews.training.texts[:256])
LAYERS = ["primary capsules", "second convolution", "window routing", "class routing"]


def network(k: float, length: float) -> Improved:
    sizes = {"embedding_size": 32, **lesson_corpora.SIZES["improved"]}
    model = Improved(len(reviews.vocabulary), classes=2, squash_constant=k, learn_squash=True, **sizes)
    nn.calibrate(model, sample, length)
    return model


STEPS, paths = lesson.size(250, quick=5), {}
for k in 0.1, 2.0:
    model, path = network(k, START), []
    optimiser = nn.Adam(model.parameters().values(), rate=0.01)
    for _ in range(STEPS):
        path.append([layer.squash.constant.item() for layer in model.towers[0].capsule_layers])
        batch, labels = reviews.training.batch(rng.integers(len(reviews.training.labels), size=64))
        optimiser.zero_grad()
        ops.cross_entropy(model(batch), labels).backward()
        optimiser.step()
    paths[k] = np.array(path)  # [steps, layers]
    assert np.allclose(path[0], k) and not np.allclose(path[-1], k)

low, high = paths[0.1][-1], paths[2.0][-1]
assert (high / low).min() > 2
lesson.table(
    [f"$k$ after {STEPS} steps", "from 0.1", "from 2", "ratio"],
    [[LAYERS[n], f"{low[n]:.2f}", f"{high[n]:.2f}", f"{high[n] / low[n]:.1f}"] for n in range(4)],
)

# %%
page, axes = lesson.figure(1, 1, (8.5, 4.2))
for k, path in paths.items():
    for name, curve, colour, dashes in zip(LAYERS, path.T, COLOURS, ["-", "--", "-.", ":"], strict=False):
        axes.semilogy(curve, dashes, color=colour, linewidth=2, label=name if k == 0.1 else None)
axes.set_yticks([0.05, 0.1, 0.2, 0.5, 1, 2, 4], ["0.05", "0.1", "0.2", "0.5", "1", "2", "4"])
axes.minorticks_off()
axes.set(title="Each layer's constant, learned from two starts", xlabel="training step", ylabel="k")
axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
lesson.show(page, "14_learned")

# %% [markdown]
# The ratio was 20 at the start, and the two runs have not met in any layer. That agrees with part 1: the weights
# can do most of what $k$ does, so little pulls $k$ towards one value. After such a short training, a learned
# constant says more about its start than about which value is best. The paper made its claim on Sogou news.

# %%
lesson_corpora.full_experiment("squash")

# %% [markdown]
# ## Try next
#
# In part 5, build the networks with `network(k, START * np.sqrt(k / 0.5))`, so that both start at the same place
# on the curve of squash. Before any training, which of their four layers give the same capsules? Predict it from
# parts 1 and 2, and then check with `model.layer_inputs(sample)`.

# %%
lesson.finish()
