# %% [markdown]
# # 08 · Class capsules (全连接胶囊层), and the whole model
#
# Section 2.5 of the paper: its last layer.
#
# All the capsules of a text are put in one list, and routed to one parent for each class. The length of such
# a **class capsule** says how sure the network is of that class.
#
# **How do these lengths become a loss? And does the whole model learn, also with long texts and many
# classes?**

# %%
from collections.abc import Callable

import numpy as np

from minicaps import Tensor, gradcheck, nn, no_grad, ops
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.models import Improved
from minicaps.text.tokens import Tokenizer
from minicaps.visual.style import BLUE, GREY, ORANGE

lesson.start()
K = 0.5  # the squash constant

# %% [markdown]
# ## 1. Two losses for the lengths
#
# The **margin loss** (间隔损失) of Sabour et al. judges each class capsule $v_j$ by itself, and adds up the
# results:
#
#     max(0, 0.9 − |v_j|)²              for the true class
#     0.5 · max(0, |v_j| − 0.1)²        for every other class
#
# The paper uses a softmax and the cross-entropy (lesson 04), so its classes compete. Its equation 6 gets the
# scores by flattening the capsules into a **dense layer** (全连接层). The library offers that as
# `head="dense"`. By default it keeps the meaning of the lengths, and only multiplies them by a learned scale:
#
#     p = softmax(scale · |v|)
#     loss = −ln p_y                    $y$ is the true class

# %%
lengths, label = np.array([0.7, 0.4, 0.05]), 0
true = np.arange(3) == label
terms = np.where(true, np.maximum(0, 0.9 - lengths) ** 2, 0.5 * np.maximum(0, lengths - 0.1) ** 2)
assert np.isclose(ops.margin_loss(Tensor(lengths[None]), [label]).item(), terms.sum())
gradcheck(lambda x: ops.margin_loss(x, [label]), lengths[None])
lesson.say(f"""Take the lengths 0.7, 0.4 and 0.05, where the first class is true. The margin loss is
    {terms[0]:g} + {terms[1]:g} + {terms[2]:g}. The first capsule is too short, the second is too long, and the third
    adds no loss.""")

# %%
perfect = np.eye(11)[0]
plain, scaled = (np.exp(scale * perfect)[0] / np.exp(scale * perfect).sum() for scale in (1, 3))
assert np.isclose(ops.cross_entropy(Tensor(3 * perfect[None]), [0]).item(), -np.log(scaled)) and plain < 0.25
lesson.say(f"""The softmax needs its scale, because lengths between 0 and 1 are too close together. With 11
    classes and perfect lengths, one 1 and ten 0s, the true class gets only {plain:.0%}. With the scale 3 it
    gets {scaled:.0%}. The library's scale starts at 3, and higher for more classes.""")

# %%
page, (left, right) = lesson.figure(1, 2, (10, 3.8))
line = np.linspace(0, 1, 101)
left.plot(line, np.maximum(0, 0.9 - line) ** 2, label="the true class")
left.plot(line, 0.5 * np.maximum(0, line - 0.1) ** 2, "--", label="any other class")
left.set(title="Margin loss: each class alone", xlabel="length of the class capsule", ylabel="loss")
for scale, dashes in (3, "-"), (1, "--"):
    right.plot(line, np.log1p(np.exp(scale * (0.5 - line))), dashes, label=f"scale {scale}")
right.set(
    title="Softmax: the other class has length 0.5",
    xlabel="length of the true class's capsule",
    ylabel="loss",
)
left.legend()
right.legend()
lesson.show(page, "08_losses")

# %% [markdown]
# ## 2. Long texts make every capsule long
#
# With $J$ classes, a class capsule first adds up the votes of all $n$ children, each with the coupling $1/J$.
# Unrelated votes partly cancel, so their sum is about $√n/J$ times as long as one vote. In a long text, every
# class then gets almost the length 1, where the squash passes little gradient. The library removes this
# growth, in a step that is not in the paper:
#
#     u_i ← u_i · J / √n

# %%
rng, rows = np.random.default_rng(0), []
for n in 16, 160, 2400:
    votes = rng.normal(0, 0.15, (20, n, 2, 16)).astype(np.float32)  # 20 texts of pure noise, J = 2
    plain, scaled = (
        ops.length(ops.dynamic_routing(Tensor(votes * scale), 3, K)).data.mean() for scale in (1, 2 / n**0.5)
    )
    rows.append([n, f"{plain:.3f}", f"{scaled:.3f}"])
assert plain > 0.99 and 0.2 < scaled < 0.7
lesson.table(["children", "mean length of a class", "with scaled children"], rows)

# %% [markdown]
# Without this step, a long text of pure noise makes the network sure of every class.
#
# ## 3. Many classes make routing collapse
#
# That step gives the parents useful lengths. But it makes the votes grow with $J$, and so the agreements
# $û_ij · v_j$ grow too. With many classes, the logits are large from the start. Each child then goes almost
# entirely to one parent, chosen by the random weights. The right parent gets almost nothing, so it stays near
# the length 0 and gets almost no gradient. We say that routing **collapses** (坍缩).
#
# The cure is to multiply the logits by a factor $β$ that falls as $J$ grows:
#
#     β = min(1, 4/J)                   the 4 is the library's setting `sharpness`
#     c_ij = softmax_j(β b_ij)
#
# This needs no new routing code. Multiply the votes by $β$, and the squash constant by $β²$. The same
# couplings then give the same parents, but each agreement is $β$ times as large:
#
#     squash(β s, β² k) = squash(s, k)
#
# We test it on an easy, made-up task. Each class has three keywords. A text has two keywords of its class,
# and two of 50 words that mean nothing. The model is the small one of lesson 03.

# %%
s = Tensor(rng.normal(size=(3, 8)))
assert np.allclose(ops.squash(0.1 * s, 0.1**2 * K).data, ops.squash(s, K).data)


def keyword_texts(J: int, count: int) -> tuple[Array, Array]:
    labels = rng.integers(J, size=count)
    keywords = 3 * labels[:, None] + rng.integers(3, size=(count, 2))
    return np.hstack([keywords, 3 * J + rng.integers(50, size=(count, 2))]), labels


def experiment(J: int, beta: float) -> tuple[float, float]:
    """Returns the mean of each child's largest coupling before training, and the accuracy after it."""
    table = nn.parameter(rng.normal(0, 0.25, (3 * J + 50, 16)))  # a vector for each word
    weight = nn.parameter(rng.normal(0, 0.2, (J, 16, 8)))

    def children(texts: Array) -> Tensor:
        return ops.embedding(table, texts) * (J / 4**0.5)  # part 2, with n = 4

    def class_lengths(texts: Array) -> Tensor:
        return ops.length(ops.route(children(texts), beta * weight, 3, beta**2 * K))

    unseen, answers = keyword_texts(J, 400)
    start = nn.routers.trace(ops.votes_of(children(unseen), beta * weight), 3, beta**2 * K)[-1]
    optimiser = nn.Adam([table, weight], rate=0.02)
    for _ in range(lesson.size(150, quick=3)):
        texts, labels = keyword_texts(J, 64)
        optimiser.zero_grad()
        ops.margin_loss(class_lengths(texts), labels).backward()
        optimiser.step()
    return start.couplings.max(axis=-1).mean(), np.mean(class_lengths(unseen).data.argmax(axis=1) == answers)


rows = []
for J, beta in (4, 1), (16, 1), (64, 1), (64, 4 / 64):
    coupling, accuracy = experiment(J, beta)
    rows.append([J, f"{beta:.2f}", f"{coupling:.2f}", f"{accuracy:.0%}"])
    if J * beta == 64:  # collapsed
        assert coupling > 0.8 and accuracy < 0.3
    if J * beta == 4:
        assert coupling < 0.6 and (lesson.QUICK or accuracy > 0.7)
assert nn.ClassCapsules(rng, 1, 16, J, 8, nn.Squash(K), sharpness=4).beta == beta  # the library agrees
lesson.table(["classes", "β", "largest coupling before training", "accuracy after training"], rows)

# %% [markdown]
# With 64 classes and plain routing, the children have chosen before anything is learned, and the easy task
# fails. In the last row they start undecided, and the same model learns. The library does this in every layer
# that routes.
#
# ## 4. The whole model (改进胶囊网络)
#
# Now we have every part of the paper's Figure 3. Here is a small version of it. The lines follow the middle
# word.

# %%
page, axes = lesson.figure(1, 1, (10, 6.2))
layers = [  # name, how many positions it reads, capsules at a position, shape
    ("word vectors", 1, 0, "[T, 32]"),
    ("n-gram convolution, ReLU\n(lesson 04)", 3, 0, "[T, 32]"),
    ("primary capsules, squash\n(lesson 05)", 1, 4, "[T, 4, 16]"),
    ("second convolution, squash\n(lesson 06)", 3, 2, "[T, 2, 16]"),
    ("convolutional capsules,\nrouting (lesson 07)", 3, 4, "[T, 4, 16]"),
]
directions = np.random.default_rng(0).uniform(0, 2 * np.pi, (5, 7, 4))
for y, (name, width, capsules, shape) in enumerate(layers):
    axes.text(-0.7, y, name, ha="right", va="center")
    axes.text(6.7, y, shape, va="center")
    axes.barh(y, 0.88, 0.46, np.arange(7) - 0.44, color=BLUE if capsules else GREY, alpha=0.18)
    for x in range(3 - width // 2, 4 + width // 2) if y else ():
        axes.plot([x, 3], [y - 0.77, y - 0.23], color=ORANGE if y == 4 else GREY)
    for x, i in np.ndindex(7, capsules):
        half = 0.1 * np.array([np.cos(directions[y, x, i]), np.sin(directions[y, x, i])])
        middle = np.array([x + 0.21 * (i - (capsules - 1) / 2), y])
        axes.arrow(*middle - half, *2 * half, head_width=0.06, length_includes_head=True, color=BLUE)
for x, word in enumerate(Tokenizer()("a warm and very funny little film")):
    axes.text(x, 0, word, ha="center", va="center")
    axes.text(x, 1, "• • • •", ha="center", va="center", color=GREY)
    axes.plot([2, x, 4], [5.07, 4.23, 5.07], color=ORANGE, linewidth=1)
for x, name, half in (2, "negative", np.array([0.1, 0.06])), (4, "positive", np.array([0.34, -0.12])):
    axes.barh(5.3, 0.88, 0.46, x - 0.44, color=BLUE, alpha=0.18)
    lesson.arrow(axes, np.add((x, 5.3), half), BLUE, tail=np.subtract((x, 5.3), half))
    axes.text(x, 5.75, name, ha="center", va="center")
axes.text(-0.7, 5.3, "class capsules, routing\n(this lesson)", ha="right", va="center")
axes.text(6.7, 5.3, "[2, 16]", va="center")
axes.set(xlim=(-3.4, 7.8), ylim=(6, -0.4))
axes.set_title("A text of T words. Dots are scalars, arrows are capsules, and orange lines are routing.")
axes.set_axis_off()
lesson.show(page, "08_model")

# %% [markdown]
# A batch puts the words of all its texts in one list. `ops.route` takes one list of children too, and
# `ranges` says which rows are routed together: a start and an end for each group. As in a Python slice, the
# end is not included.
#
# `batch.windows(3)` gives this range in *words*, for the window around each word. It never crosses into
# another text. The second convolution has 2 capsules for each word, so word $t$ has the rows $2t$ and
# $2t + 1$. So `2 * batch.windows(3)` is the same window in *rows of children*. Here are two texts, of three
# words and two words:

# %%
two_texts = nn.Batch.of([[7, 8, 9], [5, 6]])
windows = two_texts.windows(3)
assert (2 * windows).tolist() == [[0, 4], [0, 6], [2, 6], [6, 10], [6, 10]]
lesson.table(
    ["word", "its window, in words", "in rows of children"], zip(range(5), windows, 2 * windows, strict=True)
)

# %% [markdown]
# In the same way, `batch.ranges` has the start and end of each whole text. The convolutional capsules are 4
# for each word, so the class layer routes `4 * batch.ranges`. No layer here has more than 4 parents, so
# $β = 1$.
#
# We take the weights of a library model, and write its forward pass ourselves.

# %%
reviews = lesson.film_reviews()
training, validation, test = reviews.training, reviews.validation, reviews.test
sizes = {"embedding_size": 32, "filters": 32, "primary_capsules": 4, "conv_capsules": 2, "window_capsules": 4}
model = Improved(len(reviews.vocabulary), classes=2, dim=16, squash_constant=K, head="lengths", **sizes)
tower = model.towers[0]  # its layers
nn.calibrate(model, nn.Batch.of(training.texts[:256]))  # lesson 05


def forward(texts: list[Array]) -> Tensor:
    batch = nn.Batch.of(texts)

    def convolve(x: Tensor, layer: nn.Conv1d | nn.ConvCapsules) -> Tensor:
        return ops.conv1d(x.reshape(len(x), -1), layer.weight, layer.bias, "same", offsets=batch.offsets)

    words = ops.embedding(model.embedding.table, batch.ids)
    ngrams = ops.relu(convolve(words, tower.conv))
    primary = ops.squash(convolve(ngrams, tower.primary).reshape(-1, 4, 16), K)
    second = ops.squash(convolve(primary, tower.between[0]).reshape(-1, 2, 16), K)
    phrases = ops.route(second.reshape(-1, 16), tower.window.weight, 3, K, ranges=2 * batch.windows(3))
    scale = np.repeat(2 / np.sqrt(4 * batch.lengths), batch.lengths)  # part 2: J / √n, for each word
    children = (phrases * scale[:, None, None]).reshape(-1, 16)
    classes = ops.route(children, tower.class_capsules.weight, 3, K, ranges=4 * batch.ranges)
    return ops.length(classes)  # [texts, 2]


some = training.texts[:3]
assert np.allclose((forward(some) * model.scale).data, model(nn.Batch.of(some)).data, atol=1e-4)

# %% [markdown]
# ## 5. Training
#
# We write no backward pass: each op has its own, and autograd joins them (lesson 00). After each epoch we
# measure the accuracy on the **validation set** (验证集), and in the end we keep the best epoch's weights.
# The **test set** (测试集) is used only once, after all choices are made.

# %%
first_weights = model.weights()


def lengths_of(texts: list[Array]) -> Array:
    with no_grad():  # no computation graph is needed
        return forward(texts).data


def train(loss: Callable[[Tensor, Array], Tensor]) -> Array:
    """Returns the training and validation accuracy of each epoch, [epochs, 2]."""
    model.set_weights(first_weights)
    optimiser, curves, saved = nn.Adam(model.parameters().values(), rate=0.002), [], []
    for _ in range(lesson.size(4, quick=1)):
        right = []
        for rows in np.array_split(rng.permutation(len(training.labels)), 43):
            optimiser.zero_grad()
            lengths = forward([training.texts[n] for n in rows])
            loss(lengths, training.labels[rows]).backward()
            optimiser.step()
            right.extend(lengths.data.argmax(axis=1) == training.labels[rows])
        curves.append(
            [np.mean(right), np.mean(lengths_of(validation.texts).argmax(axis=1) == validation.labels)]
        )
        saved.append(model.weights())
    model.set_weights(saved[np.argmax(curves, axis=0)[1]])
    return np.array(curves)


curves = train(lambda lengths, labels: ops.cross_entropy(lengths * model.scale, labels))
best = curves[:, 1].argmax() + 1
lengths = lengths_of(test.texts)
correct = lengths.argmax(axis=1) == test.labels
lead = np.abs(lengths[:, 1] - lengths[:, 0])
clear = lead > np.median(lead)
assert correct.mean() > 0.55 and (lesson.QUICK or curves[-1, 0] > curves[-1, 1] + 0.1)
lesson.say(f"""Epoch {best} was best on the validation set. On the test set its accuracy is
    {correct.mean():.1%}. It is {correct[clear].mean():.0%} on the half where the two lengths differ most, and
    {correct[~clear].mean():.0%} on the other half.""")

# %%
page, (left, right) = lesson.figure(1, 2, (10, 4.7))
epochs = range(1, len(curves) + 1)
left.plot(epochs, 100 * curves[:, 0], "o-", label="training")
left.plot(epochs, 100 * curves[:, 1], "s--", label="validation")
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

# %% [markdown]
# The training accuracy ends far above the validation accuracy: the model is memorising its few sentences.
# This is **overfitting** (过拟合), and it is why we keep the best epoch.
#
# With so few texts, a smaller model usually does better. So the library's default, `shallow`, has only the
# class capsules of this lesson, and the margin loss. Its children are the words and the pairs of neighbouring
# words. To train both models at full size, run:
#
# ```sh
# minicaps train rotten-tomatoes --model improved
# minicaps train rotten-tomatoes
# ```
#
# ## Try next
#
# Train with the margin loss: `train(ops.margin_loss)`. Where do its margins, 0.9 and 0.1, put the two groups
# of points in the last picture?

# %%
lesson.finish(exercises="margin_loss margin_loss_backward")
