# %% [markdown]
# # 14 · The squash constant (Squash 中的实数参数)
#
# Section 4 of the paper: the question that it leaves open.
#
# Squash brings a length n to n² / (k + n²). Sabour et al. set k = 1, and give no reason. The paper finds that 0.5
# works better, and leaves it to future work how k should be set.
#
# **What does k really change? And can the network learn it?**

# %%
import numpy as np

from minicaps import Tensor, compare, gradcheck, nn, ops, read_corpus, record
from minicaps.course import lesson, lesson_corpora
from minicaps.kernels import Array
from minicaps.models import Improved
from minicaps.visual.style import BLUE, COLOURS, GREY

lesson.start("Lesson 14: the squash constant (实数参数)")

# %% [markdown]
# ## 1. The constant is a unit of length
#
# Divide above and below by k:
#
#     n² / (k + n²) = m² / (1 + m²)      with m = n / √k
#
# So squashing s with the constant k is squashing s / √k with the constant 1. And s comes out of a layer with
# weights, which can do that division themselves. For a plain capsule layer, k adds nothing that the weights could
# not say. It only changes where training starts, and how far one step goes.


# %%
def squash(s: Array, k: float) -> Array:
    n = np.linalg.norm(s, axis=-1, keepdims=True)
    return s * n / (k + n**2)


lesson.heading("1. The constant is a unit of length")
CONSTANTS = [0.1, 0.5, 1.0, 2.0]
s = np.array([0.3, 0.4])
print(f"    {'k':>4}{'length 0.5 becomes':>21}{'after four squashes':>22}{'half way at':>14}")
for k in CONSTANTS:
    once = squash(s, k)
    four = squash(squash(squash(once, k), k), k)
    print(f"    {k:4}{np.linalg.norm(once):21.3f}{np.linalg.norm(four):22.2g}{np.sqrt(k):14.2f}")
    assert np.allclose(once, squash(s / np.sqrt(k), 1)) and np.isclose(squash(np.sqrt([k]), k)[0], 0.5)
lesson.say("""Squash (压缩激活函数) gives length 1/2 at sqrt(k). A smaller k keeps short capsules alive through a
    stack of layers, which may be why the paper liked 0.5. But dividing the layer's weights by sqrt(k) does
    exactly the same, and the library already scales each layer's weights before it trains (lesson 05).""")

# %% [markdown]
# ## 2. In routing it is more
#
# Try the same trade in a routing layer: the constant 1, and votes û / √k. The first parents v are the same. But the
# agreements û·v, which go into the softmax, are divided by √k too. So at equal lengths, a larger k means larger
# logits, and children that choose more sharply. Here k is a real setting: the softmax's inverse temperature is √k.

# %%
lesson.heading("2. In routing (动态路由), it sets how sharply children choose")
rng = np.random.default_rng(0)
votes = rng.normal(0, 0.5, (1, 12, 3, 8))  # 12 children, 3 parents
lesson.say("We scale some random votes by sqrt(k), so that every k starts from the same parents.")
print(f"    {'k':>4}   {'lengths after 1 iteration':28}{'after 3':22}a child's largest share")
sharpness, first = {}, ops.dynamic_routing(Tensor(votes), 1, 1.0).data
for k in np.geomspace(0.1, 10, 21):
    scaled = Tensor(votes * np.sqrt(k))
    assert np.allclose(ops.dynamic_routing(scaled, 1, k).data, first)
    b = np.zeros((12, 3))
    for _ in range(3):  # lesson 03
        c = np.exp(b) / np.exp(b).sum(axis=1, keepdims=True)
        v = squash((c[:, :, None] * scaled.data[0]).sum(axis=0), k)
        b = b + (scaled.data[0] * v).sum(axis=-1)
    assert np.allclose(ops.dynamic_routing(scaled, 3, k).data[0], v)
    sharpness[k] = c.max(axis=1).mean()
    if len(sharpness) % 10 == 1:
        before, after = (str(np.linalg.norm(parents, axis=-1)) for parents in (first[0], v))
        print(f"    {k:4.3g}   {before:28}{after:22}{sharpness[k]:.2f}")
assert (np.diff(list(sharpness.values())) > 0).all()
lesson.say("""One iteration cannot tell the constants apart. Three can: with a larger k, the children commit
    themselves.""")

page, (left, right) = lesson.figure(1, 2, (10.5, 4))
line = np.linspace(0, 3, 200)
for k, dashes in zip(CONSTANTS, ["-", "--", "-.", ":"], strict=True):
    left.plot(line, line**2 / (k + line**2), dashes, linewidth=2, label=f"k = {k:g}")
left.plot(np.sqrt(CONSTANTS), [0.5] * 4, "o", color="black", markersize=5, label="length √k")
left.set(title="One curve, stretched by √k", xlabel="length before the squash", ylabel="length after")
left.legend(loc="lower right")
right.semilogx(list(sharpness), list(sharpness.values()), color=BLUE, linewidth=2, label="after 3 iterations")
right.axhline(1 / 3, color=GREY, linestyle=":", label="undecided: 1/3")
right.set_xticks([0.1, 0.5, 1, 2, 10], ["0.1", "0.5", "1", "2", "10"])
right.set(title="What the weights cannot undo", xlabel="k, with the votes scaled by √k")
right.set(ylabel="a child's largest coupling, mean", ylim=(0.3, 1))
right.legend(loc="upper left")
lesson.show(page, "14_what_k_does")

# %% [markdown]
# ## 3. Its gradient (梯度)
#
# In v = s n / (k + n²), k stands once, below the line. So ∂v/∂k = −v / (k + n²). One k serves every capsule of a
# layer, so their gradients add:
#
#     dk = −Σ (v·dv) / (k + n²)
#
# If the loss wants longer capsules, v·dv is negative, and descent lowers k. It must never reach 0, so we learn θ
# in k = k₀ e^θ, and dθ = k dk. Part 1 gives a free check. Stretching s by 1% is the same as lowering k by 2%, so
#
#     Σ s·ds = −2 k dk


# %%
def squash_learning_k(k: Tensor, s: Array) -> Tensor:
    v, n = squash(s, k.item()), np.linalg.norm(s, axis=-1)
    return record(v, [k], lambda dv: [-((v * dv).sum(axis=-1) / (k.data + n**2)).sum()])


lesson.heading("3. The constant's gradient (梯度)")
capsules = rng.normal(size=(5, 3))
error = gradcheck(lambda k: squash_learning_k(k, capsules), np.array(0.5))

ours, theirs, vector = (Tensor(np.array(x), requires_grad=True) for x in (0.5, 0.5, s))
(-ops.length(squash_learning_k(ours, s))).backward()  # a loss that wants a longer capsule
(-ops.length(ops.squash(vector, theirs))).backward()
assert np.isclose(ours.grad, (1 / 3) / 0.75) and np.isclose(ours.grad, theirs.grad)
assert np.isclose(s @ vector.grad, -2 * 0.5 * ours.grad)
lesson.say(f"""With k = 0.5, a capsule of length 0.5 comes out at 1/3. Let the loss be minus that length. Then
    dk = (1/3) / (0.5 + 0.25) = {ours.grad:.3f}, so descent lowers k. The library agrees, and on random
    capsules our formula matches finite differences to {error:.0e}.""")

# %% [markdown]
# ## 4. Sweep it
#
# A **hyperparameter** (超参数) is chosen by trying values. Choose on the validation set: the best of five test
# scores is partly the luckiest. The library starts each layer's capsules at length 0.6, whatever k is. So here a
# small k starts on the squash's flat top, and a large one at its foot.

# %%
lesson.heading("4. Sweep it: a hyperparameter (超参数)")
corpus = lesson_corpora.sample(read_corpus("rotten-tomatoes"), 3000)
contenders = {f"k = {k:g}": lesson_corpora.small("improved", squash_constant=k) for k in CONSTANTS}
contenders["learned"] = lesson_corpora.small("improved", squash_constant=0.5, learn_squash=True)
result = compare(corpus, contenders, seeds=lesson.size(3, quick=1))
lesson_corpora.print_table(result)

chosen = max(contenders, key=lambda name: result.mean(name, "validation"))
lesson.say(f"""The validation set picks "{chosen}", which gets {result.mean(chosen):.1f}% of the test set. The
    paper's claim is that 0.5 beats 1. Our leads on the test texts, with 95% intervals (lesson 11):""")
for pair in ("k = 0.5", "k = 1"), ("learned", "k = 0.5"):
    lesson_corpora.print_verdict(result, *pair)

page, axes = lesson.figure(1, 1, (8.5, 3.6))
percents = {name: result.percents(name) for name in contenders}
lesson_corpora.plot_seeds(axes, percents, "Film sentences: a subset, and a small improved net")
lesson.show(page, "14_sweep")

# %% [markdown]
# ## 5. Watch it learn
#
# With `learn_squash=True`, each capsule layer has its own θ, and the optimiser treats it as one more weight. If
# there were one right constant, runs that start far apart should meet at it.

# %%
lesson.heading("5. Watch the network learn it")
reviews = lesson.film_reviews()
LAYERS = ["primary capsules", "second convolution", "window routing", "class routing"]
STEPS, paths = lesson.size(250, quick=15), {}
for start in 0.1, 2.0:
    sizes = {"embedding_size": 32, **lesson_corpora.SIZES["improved"]}
    model = Improved(len(reviews.vocabulary), classes=2, squash_constant=start, learn_squash=True, **sizes)
    tower = model.towers[0]
    layers = [tower.primary, tower.between[0], tower.window, tower.class_capsules]
    nn.calibrate(model, nn.Batch.of(reviews.training.texts[:256]))
    optimiser, path = nn.Adam(model.parameters().values(), rate=0.01), []
    for _ in range(STEPS):
        path.append([layer.squash.constant.item() for layer in layers])
        batch, labels = reviews.training.batch(rng.integers(len(reviews.training.labels), size=64))
        optimiser.zero_grad()
        ops.cross_entropy(model(batch), labels).backward()
        optimiser.step()
    paths[start] = np.array(path)
    assert np.allclose(path[0], start) and not np.allclose(path[-1], start)

print(f"    {f'k after {STEPS} steps':22}{'from 0.1':>10}{'from 2':>10}")
for name, low, high in zip(LAYERS, paths[0.1][-1], paths[2.0][-1], strict=True):
    print(f"    {name:22}{low:10.2f}{high:10.2f}")
apart = paths[2.0][-1] / paths[0.1][-1]
lesson.say(
    f"The two runs began a factor of 20 apart, and end between {apart.min():.1f} and {apart.max():.1f} apart."
)
if apart.min() > 2:
    lesson.say("""They have not met. That fits part 1: the weights can take up most of what k does, so little
        pulls k to one value. After so short a training, a learned constant says more about its start than
        about what is best.""")
else:
    lesson.say("""In at least one layer they came close. More seeds would show whether that value means
        anything.""")


page, axes = lesson.figure(1, 1, (8.5, 4.2))
for start, path in paths.items():
    for name, curve, colour, dashes in zip(LAYERS, path.T, COLOURS, ["-", "--", "-.", ":"], strict=False):
        axes.semilogy(curve, dashes, color=colour, linewidth=2, label=name if start == 0.1 else None)
axes.set_yticks([0.05, 0.1, 0.2, 0.5, 1, 2, 4], ["0.05", "0.1", "0.2", "0.5", "1", "2", "4"])
axes.minorticks_off()
axes.set(title="Each layer's constant, learned from two starts", xlabel="training step", ylabel="k")
axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
lesson.show(page, "14_learned")
lesson_corpora.full_experiment("squash")  # on Sogou, where the paper made its claim

# %%
lesson.heading("Try next")
lesson.say("""In part 5, give nn.calibrate the target 0.6 * sqrt(start / 0.5), so that both runs start at the
    same place on the squash's curve. What is left of the difference between them, and in which layers?""")
