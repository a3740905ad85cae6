# %% [markdown]
# # 08 · Class capsules, and the whole model (全连接胶囊层)
#
# Section 2.5 of the paper: its last layer.
#
# All the capsules of a text are laid out in one list, and routed to one parent for each class.
#
# **How do those parents become an answer and a loss? And does the whole thing learn?**

# %%
import numpy as np

from minicaps import Tensor, gradcheck, nn, no_grad, ops
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.models import Improved
from minicaps.visual.style import BLUE, GREY, ORANGE

lesson.start("Lesson 08: class capsules (全连接胶囊层), and the whole model")

# %% [markdown]
# ## 1. Many children
#
# A class capsule's length says how sure the network is of that class. But it adds up the votes of all n
# children, each at first with the coupling 1/J. Unrelated votes add like the steps of a random walk, to about
# √n / J times one vote. So a long text drives every class to length 1, where the squash passes no gradient.
# The library undoes that growth, a step that is not in the paper:
#
#     u_i ← u_i · J / √n

# %%
lesson.heading("1. A long text must not saturate the class capsules")
rng = np.random.default_rng(0)
print("    children   mean class length   scaled by J / sqrt(n)")
for count in 16, 160, 2400:
    votes = rng.normal(0, 0.15, (20, count, 2, 16)).astype(np.float32)  # 20 texts of pure noise, J = 2
    plain, scaled = (
        ops.length(ops.dynamic_routing(Tensor(votes * scale), 3, 0.5)).data.mean()
        for scale in (1, 2 / count**0.5)
    )
    print(f"{count:12}{plain:20.3f}{scaled:24.3f}")
assert plain > 0.99 and 0.2 < scaled < 0.7
lesson.say("Without the scale, a long text of pure noise makes the network sure of every class at once.")

# %% [markdown]
# ## 2. Two ways to score the lengths
#
# The **margin loss** (间隔损失) of Sabour et al. judges each class alone. With T_j = 1 for the true class:
#
#     loss = Σ_j  T_j max(0, 0.9 − |v_j|)²  +  0.5 (1 − T_j) max(0, |v_j| − 0.1)²
#
# The paper ends in a **softmax**, under which classes compete: its equation 6 flattens the capsules into a
# dense layer first. The library has that head (`head="dense"`), and one that keeps the lengths' meaning:
#
#     loss = −log softmax(scale · |v|)[true class]
#
# The scale is learned, starting from 3. Without one, lengths between 0 and 1 could hardly tell classes apart.

# %%
lesson.heading("2. The margin loss (间隔损失) and the softmax")
lengths, label = np.array([0.7, 0.4, 0.05]), 0
true = np.arange(3) == label
terms = np.where(true, np.maximum(0, 0.9 - lengths) ** 2, 0.5 * np.maximum(0, lengths - 0.1) ** 2)
assert np.isclose(ops.margin_loss(Tensor(lengths[None]), [label]).item(), terms.sum())
gradcheck(lambda x: ops.margin_loss(x, [label]), lengths[None])
lesson.say(f"""Take class lengths {lengths}, the first being the true class. The margin loss is the sum of {terms}:
    the first is too short, the second too long, and the third is left in peace.""")

perfect = np.eye(11)[0]
plain, scaled = (np.exp(scale * perfect)[0] / np.exp(scale * perfect).sum() for scale in (1, 3))
assert np.isclose(ops.cross_entropy(Tensor(3 * perfect[None]), [0]).item(), -np.log(scaled)) and plain < 0.25
lesson.say(f"""With 11 classes and perfect lengths, one 1 and ten 0s, a softmax gives the true class only
    {plain:.0%}. With the lengths times 3 it gives {scaled:.1%}.""")

page, (left, right) = lesson.figure(1, 2, (10.5, 4))
line = np.linspace(0, 1, 101)
left.plot(line, np.maximum(0, 0.9 - line) ** 2, label="the true class")
left.plot(line, 0.5 * np.maximum(0, line - 0.1) ** 2, "--", label="any other class")
left.set(title="Margin loss: each class alone", xlabel="length of the class capsule", ylabel="loss")
for scale, dashes in (3, "-"), (1, "--"):
    right.plot(line, np.log1p(np.exp(scale * (0.5 - line))), dashes, label=f"scale {scale}")
right.set(
    title="Softmax: against a rival of length 0.5", xlabel="length of the true class's capsule", ylabel="loss"
)
left.legend()
right.legend()
lesson.show(page, "08_losses")

# %% [markdown]
# ## 3. The whole model (Figure 3)
#
# Now we have every piece. We borrow the weights of a small library model, and write its forward pass
# ourselves in plain ops. The T words of a batch lie end to end. To `ops.route`, a window and a whole text are
# the same thing: a range of children.

# %%
lesson.heading("3. The whole model (改进胶囊网络)")
reviews = lesson.film_reviews()
training, validation, test = reviews.training, reviews.validation, reviews.test
sizes = {"embedding_size": 32, "filters": 32, "primary_capsules": 4, "conv_capsules": 2, "window_capsules": 4}
model = Improved(len(reviews.vocabulary), classes=2, dim=16, squash_constant=0.5, head="lengths", **sizes)
tower = model.towers[0]
nn.calibrate(model, nn.Batch.of(training.texts[:256]))  # lesson 05


def forward(batch: nn.Batch) -> dict[str, Tensor]:
    def convolve(x: Tensor, layer: nn.Conv1d | nn.ConvCapsules) -> Tensor:
        return ops.conv1d(x.reshape(len(x), -1), layer.weight, layer.bias, "same", offsets=batch.offsets)

    words = ops.embedding(model.embedding.table, batch.ids)
    ngrams = ops.relu(convolve(words, tower.conv))
    primary = ops.squash(convolve(ngrams, tower.primary).reshape(-1, 4, 16), 0.5)
    second = ops.squash(convolve(primary, tower.between[0]).reshape(-1, 2, 16), 0.5)
    phrases = ops.route(second.reshape(-1, 16), tower.window.weight, 3, 0.5, ranges=2 * batch.windows(3))
    scale = np.repeat(2 / np.sqrt(4 * batch.lengths), batch.lengths)  # J / √n, for each word
    children = (phrases * scale[:, None, None]).reshape(-1, 16)
    classes = ops.route(children, tower.class_capsules.weight, 3, 0.5, ranges=4 * batch.ranges)
    return {
        "word vectors": words,
        "2.1 n-gram convolution": ngrams,  # lesson 04
        "2.2 primary capsules": primary,  # lesson 05
        "2.3 second convolution": second,  # lesson 06
        "2.4 convolutional capsules": phrases,  # lesson 07
        "2.5 class capsules": classes,
        "lengths": ops.length(classes),
    }


batch = nn.Batch.of(training.texts[:3])
lesson.say(f"Three sentences, {len(batch.ids)} words in all, pass through the paper's five layers:")
for name, output in forward(batch).items():
    print(f"    {name:28}{output.shape}")
assert np.allclose((forward(batch)["lengths"] * model.scale).data, model(batch).data, atol=1e-4)
lesson.say("Our forward pass gives the same scores as the library's model.")

# %% [markdown]
# ## 4. Training
#
# We write no backward pass: each op brings its own, and lesson 00's walk joins them. The **validation set**
# (验证集) picks the best epoch. The **test set** (测试集) is used once, at the end, and chooses nothing.


# %%
def lengths_of(texts: list[Array]) -> Array:
    with no_grad():
        return forward(nn.Batch.of(texts))["lengths"].data


lesson.heading("4. Training it on sentences from film reviews")
optimiser = nn.Adam(model.parameters().values(), rate=0.002)
curves, saved = {"training": [], "validation": []}, []
for epoch in range(1, lesson.size(4, quick=1) + 1):
    right_answers = 0
    for rows in np.array_split(rng.permutation(len(training.labels)), 43):
        optimiser.zero_grad()
        scores = forward(nn.Batch.of([training.texts[n] for n in rows]))["lengths"] * model.scale
        ops.cross_entropy(scores, training.labels[rows]).backward()
        optimiser.step()
        right_answers += np.sum(scores.data.argmax(axis=1) == training.labels[rows])
    curves["training"].append(100 * right_answers / len(training.labels))
    curves["validation"].append(
        100 * np.mean(lengths_of(validation.texts).argmax(axis=1) == validation.labels)
    )
    saved.append(model.weights())
    print(
        f"    epoch {epoch}: training {curves['training'][-1]:.1f}%, validation {curves['validation'][-1]:.1f}%"
    )

best = int(np.argmax(curves["validation"]))
model.set_weights(saved[best])
lengths = lengths_of(test.texts)
correct = lengths.argmax(axis=1) == test.labels
lead = np.abs(lengths[:, 1] - lengths[:, 0])
clear = lead > np.median(lead)
assert correct.mean() > 0.55
gap = curves["training"][-1] - curves["validation"][-1]
lesson.say(f"""Epoch {best + 1} was best on the validation set, and gets {correct.mean():.1%} of the test set right:
    {correct[clear].mean():.0%} of the half where one class capsule leads clearly, and {correct[~clear].mean():.0%}
    of the closer half.""")
if gap > 10:
    lesson.say(f"""By the end, training accuracy is {gap:.0f} points above validation: the model is learning its few
        sentences by heart. That is overfitting (过拟合), and the reason for keeping the best epoch.""")

page, (left, right) = lesson.figure(1, 2, (10.5, 4.8))
epochs = range(1, len(saved) + 1)
for (name, curve), marks in zip(curves.items(), ["o-", "s--"], strict=True):
    left.plot(epochs, curve, marks, label=name)
left.set(title="Learning", xlabel="epoch", ylabel="accuracy (%)", xticks=epochs, ylim=(48, 102))
left.legend(loc="lower right")
for j, (colour, marker) in enumerate([(ORANGE, "x"), (BLUE, "o")]):
    points = lengths[test.labels == j][:250]
    right.scatter(
        *points.T, s=16, color=colour, marker=marker, alpha=0.7, label=f"a {reviews.classes[j]} review"
    )
right.axline((0, 0), slope=1, color=GREY, linestyle=":")
right.set(title="500 test sentences", xlabel='length of "negative"', ylabel='length of "positive"')
right.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
page.legend(*right.get_legend_handles_labels(), loc="outside lower right", ncols=2)
lesson.show(page, "08_training")

# %%
lesson.heading("Try next")
lesson.say("""Train with ops.margin_loss on the plain lengths. Where do its margins, 0.9 and 0.1, put the two clouds
    of the last picture? For the full-size model, run `minicaps train rotten-tomatoes`.""")
lesson.exercises("margin_loss margin_loss_backward")
