# %% [markdown]
# # 03 · Dynamic routing (动态路由)
#
# Section 1.3 of the paper. You need NumPy and the chain rule, and no earlier lesson.
#
# A **capsule** (胶囊) is a vector. Its direction says what was found, and its length says how sure we are.
# Each capsule of one layer, a **child** (子胶囊), gives a **vote** (预测向量) to each capsule of the next
# layer, a **parent** (父胶囊). A vote is a vector too: "if this parent is there, it should look like this".
#
# **Which votes should a parent believe: the longest, all of them, or those that agree?**

# %%
import numpy as np

from minicaps import GradientError, Tensor, gradcheck, nn, ops, record, use_backend
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.text.tokens import Tokenizer
from minicaps.visual.playground import write_playground
from minicaps.visual.style import BLUE, GREY, ORANGE

lesson.start()

# votes[i, j] is child i's vote for parent j: I = 5 children, J = 2 parents, O = 2 dimensions.
votes = np.array(
    [  # for A       for B
        [[0.7, 1.5], [0.5, -0.6]],
        [[1.2, 1.2], [-0.2, 0.6]],
        [[1.5, 0.6], [0.6, -0.2]],
        [[-1.5, -0.5], [1.6, 0.9]],
        [[-0.6, -1.6], [-0.6, -0.5]],
    ]
)

# %% [markdown]
# ## 1. Two simple rules choose B
#
# Five children vote for two parents. Children 1 to 3 agree about A, but 4 and 5 point the other way. The
# votes for B point in all directions, and one of them is long. A usual network would combine the votes in one
# of two ways: **max pooling** (最大池化) keeps only the strongest, and a **plain sum** adds them all.

# %%
pooled = np.linalg.norm(votes, axis=-1).max(axis=0)  # [J]
summed = np.linalg.norm(votes.sum(axis=0), axis=-1)  # [J]
assert pooled.argmax() == summed.argmax() == 1
lesson.say(f"""The longest vote for A has the length {pooled[0]:.2f}, and for B {pooled[1]:.2f}. So pooling
    chooses B, because of child 4 alone. The sums have the lengths {summed[0]:.2f} and {summed[1]:.2f}. So the
    sum chooses B too: children 4 and 5 cancel most of A.""")

# %% [markdown]
# ## 2. Routing by agreement chooses A
#
# Perhaps children 4 and 5 are not parts of A at all. Routing lets each child choose its parent. A child
# divides itself among the parents, in shares $c$ that are called **couplings** (耦合系数). They come from
# scores $b$, the **logits**, through a **softmax**: it makes any numbers into positive shares that add up to 1.
# All logits start at 0. With $û_ij$ for the vote of child $i$ for parent $j$, repeat these four lines:
#
#     c_ij = exp(b_ij) / (Σ_k exp(b_ik))        line 1: softmax over the parents
#     s_j = Σ_i c_ij û_ij                       line 2: each parent adds up its votes
#     v_j = s_j · |s_j| / (1 + |s_j|²)          line 3: squash the length below 1
#     b_ij ← b_ij + û_ij · v_j                  line 4: add the agreement
#
# The **agreement** is a dot product: it is positive where a vote points the same way as its parent. Nothing
# here is learned, and nothing is kept. The logits start from 0 again for every input.


# %%
def squash(s: Array) -> Array:
    n = np.linalg.norm(s, axis=-1, keepdims=True)
    return s * n / (1 + n**2)


def routing(votes: Array, iterations: int = 3) -> list[tuple[Array, Array, Array]]:
    """votes [I, J, O] -> each iteration's couplings c [I, J], sums s [J, O] and parents v [J, O]."""
    b = np.zeros(votes.shape[:2])
    history = []
    for _ in range(iterations):
        c = np.exp(b) / np.exp(b).sum(axis=1, keepdims=True)  # axis 1: over the parents
        s = (c[:, :, None] * votes).sum(axis=0)
        v = squash(s)
        b = b + (votes * v).sum(axis=-1)
        history.append((c, s, v))
    return history


history, rows = routing(votes), []
for number, (c, _, v) in enumerate(history, 1):
    assert np.allclose(c.sum(axis=1), 1)  # what a child gives to A, it cannot give to B
    a, b = np.linalg.norm(v, axis=-1)
    rows.append([number, c[:, 0].round(2), f"{a:.2f}", f"{b:.2f}", "A" if a > b else "B"])

assert [row[-1] for row in rows] == ["B", "A", "A"] and (c[:3, 0] > 0.5).all() and (c[3:, 0] < 0.5).all()
lesson.table(["iteration", "couplings of children 1 to 5 to A", "length of A", "length of B", "winner"], rows)

# %% [markdown]
# The first iteration has equal couplings, so it is the plain sum, and B wins. But children 4 and 5 disagree
# with A, so they move to B, and stop cancelling the others. A grows, and that attracts children 1 to 3 even
# more. **Routing has changed the answer.**

# %%
page, grid = lesson.figure(2, 3, (9.6, 7.5), sharex=True, sharey=True, subplot_kw={"aspect": "equal"})
for number, (c, _, v) in enumerate(history, 1):
    for j, (name, colour) in enumerate([("A", BLUE), ("B", ORANGE)]):
        axes, lengths = grid[j, number - 1], np.linalg.norm(v, axis=-1)
        for i, vote in enumerate(votes[:, j]):
            lesson.arrow(axes, vote, colour, width=5 * c[i, j])
            axes.text(*vote * (1 + 0.2 / np.linalg.norm(vote)), i + 1, ha="center", va="center")
        lesson.arrow(axes, v[j], "black", width=2.5)
        title = f"iteration {number}: |{name}| = {lengths[j]:.2f}"
        axes.set_title(title, **({"weight": "bold"} if j == lengths.argmax() else {"color": GREY}))
        axes.set(xlim=(-2, 2.1), ylim=(-2, 2), xticks=[-1, 0, 1], yticks=[-1, 0, 1])
        axes.set(xlabel="dimension 1", ylabel=f"votes for parent {name}\ndimension 2")
        axes.label_outer()
page.suptitle(
    "A plain sum (iteration 1) chooses B. Routing chooses A.\n"
    "Coloured arrows are five children's votes, as thick as their couplings. Black is the parent."
)
lesson.show(page, "03_routing")

# %% [markdown]
# In this playground you can drag the votes yourself.

# %%
lesson.interactive("03_playground", lambda path: write_playground(path, votes))

# %% [markdown]
# The library's `ops.dynamic_routing` is the same loop, for many inputs at once. Three facts follow from the
# equations, and they make good tests: one iteration is a plain sum, the order of the children does not
# matter, and a child with zero votes changes nothing.

# %%
with use_backend("numpy"):  # the library's plain NumPy code, which needs no compiling
    assert np.allclose(ops.dynamic_routing(Tensor(votes[None]), iterations=3).data[0], v)

assert np.allclose(routing(votes, 1)[-1][2], squash(votes.sum(axis=0) / 2))
assert np.allclose(routing(votes[::-1])[-1][2], v)
assert np.allclose(routing(np.concatenate([votes, np.zeros((1, 2, 2))]))[-1][2], v)

# %% [markdown]
# ## 3. Routing on real sentences
#
# In a network, child $u_i$ votes $û_ij = u_i W_j$. The matrix $W_j$ is the parent's **transform** (变换矩阵).
# Here is a very small network for film reviews. Each word has a vector, which is a child. The two parents are
# "negative" and "positive", and the longer one is the answer. `ops.route` makes the votes and routes them,
# for each sentence.
#
# The word vectors and the transforms are learned. The **margin loss** (间隔损失, lesson 08) is small when the
# right parent is long and the wrong one is short. `backward()` finds its slope along every weight, and the
# optimiser **Adam** moves each weight a little, so that the loss falls (lesson 00). We train twice: with
# routing, and with a plain sum.

# %%
reviews = lesson.film_reviews()  # Rotten Tomatoes sentences as word numbers
training, test = reviews.training, reviews.test


def class_lengths(sentences: list[Array], words: Tensor, transforms: Tensor, iterations: int = 3) -> Tensor:
    batch = nn.Batch.of(sentences)  # all their words in one list; `ranges` has each sentence's start and end
    children = ops.embedding(words, batch.ids)  # the vector of each word
    return ops.length(ops.route(children, transforms, iterations, ranges=batch.ranges))


def train(iterations: int) -> tuple[Tensor, Tensor, float]:
    rng = np.random.default_rng(0)
    words = Tensor(rng.normal(0, 0.05, (len(reviews.vocabulary), 8)), requires_grad=True)  # [words, D]
    transforms = Tensor(rng.normal(0, 0.5, (2, 8, 4)), requires_grad=True)  # [J, D, O]
    optimiser = nn.Adam([words, transforms], rate=0.01)
    for _ in range(lesson.size(3, quick=1)):
        for rows in np.array_split(rng.permutation(len(training.labels)), 40):
            optimiser.zero_grad()
            lengths = class_lengths([training.texts[n] for n in rows], words, transforms, iterations)
            ops.margin_loss(lengths, training.labels[rows]).backward()
            optimiser.step()
    answers = class_lengths(test.texts, words, transforms, iterations).data.argmax(axis=1)
    return words, transforms, np.mean(answers == test.labels)


with use_backend("numpy"):
    word_vectors, transforms, with_routing = train(iterations=3)
    *_, with_sum = train(iterations=1)

assert with_routing > 0.6 and abs(with_routing - with_sum) < 0.03
lesson.say(f"""After training on {len(training.labels):,} sentences, the network classifies {with_routing:.1%}
    of {len(test.labels):,} unseen sentences correctly with routing, and {with_sum:.1%} with a plain sum.
    Guessing gets 50%.""")

# %% [markdown]
# With other random starts, either one can be ahead. **On this task, routing gives almost no gain.** A review
# has one opinion, and adding up its words is enough to find it. Routing helps where an input holds several
# wholes, and each part must find its own. Lesson 16 trains on such a task, and there routing wins clearly.
#
# We can still watch routing at work. Our loop from part 2 shows where each word of an unseen review goes.

# %%
words = Tokenizer()("no charm, no laughs, no fun, no reason to watch")
ids = reviews.vocabulary.encode(words)
word_votes = np.stack([word_vectors.data[ids] @ W for W in transforms.data], axis=1)  # û_ij = u_i W_j
c, s, v = routing(word_votes)[-1]
lengths = np.linalg.norm(v, axis=-1)
with use_backend("numpy"):
    assert np.allclose(class_lengths([ids], word_vectors, transforms).data[0], lengths)

# What a word adds to a parent is its weighted vote, measured along that parent. These add up to |s|.
support = c * (word_votes * s).sum(axis=-1) / np.linalg.norm(s, axis=-1)  # [I, J]
assert np.allclose(support.sum(axis=0), np.linalg.norm(s, axis=-1))
against, in_favour = (words[i] for i in support.argmax(axis=0))
lesson.say(f"""In "{" ".join(words)}", the parent "negative" gets the length {lengths[0]:.2f}, mostly from
    "{against}". The parent "positive" gets {lengths[1]:.2f}, mostly from "{in_favour}".""")

# %%
page, (left, right) = lesson.figure(1, 2, (9.6, 4.6), sharey=True)
places = np.arange(len(words))
for j, colour in enumerate([ORANGE, BLUE]):
    left.barh(places, c[:, j], left=c[:, :j].sum(axis=1), color=colour)
    label = f"{reviews.classes[j]} (length {lengths[j]:.2f})"
    right.barh(places + 0.4 * j - 0.2, support[:, j], height=0.4, color=colour, label=label)
left.axvline(0.5, color="white", linestyle="--")
left.set(xlabel="coupling (every word starts at 0.5)", ylabel="word", title="Where each word is routed")
left.set_yticks(places, words)
left.invert_yaxis()
right.axvline(0, color=GREY, linewidth=1)
right.set(xlabel="coupling × vote, along the parent", title="What it adds to each parent")
page.legend(loc="outside lower center", ncols=2)
lesson.show(page, "03_sentence")

# %% [markdown]
# ## 4. The backward pass (反向传播)
#
# This part shows what `backward()` did for routing. It is easier after lessons 00 and 02. Write $dx$ for
# $∂loss/∂x$. We are given $dv$ of the last iteration, and we go through the four lines from the last to the
# first.
#
# **Line 4** is $b′ = b + û · v$. A sum passes its gradient to both terms, so $db$ starts as $db′$. In a
# product, the slope along each factor is the other factor:
#
#     dû_ij += db′_ij v_j
#     dv_j = Σ_i db′_ij û_ij
#
# The last iteration's $b′$ is never used. There $db′ = 0$, and $dv$ is the one that we were given.
#
# **Line 3** is $v = f s$, with $n = |s|$ and $f = n/(1 + n²)$. Lesson 02 derives its backward pass:
#
#     f′ = (1 − n²) / (1 + n²)²
#     ds = f dv + f′ (s · dv) s / n
#
# **Line 2** is a sum of products again:
#
#     dû_ij += c_ij ds_j
#     dc_ij = û_ij · ds_j
#
# **Line 1** is the softmax. A larger $b_ij$ raises $c_ij$, and lowers the child's other couplings. Multiply
# each of these slopes by $dc_ik$, and add them up over $k$:
#
#     ∂c_ik / ∂b_ij = c_ik (δ_kj − c_ij)            $δ_kj$ is 1 if $k = j$, and otherwise 0
#     db_ij += c_ij dc_ij − c_ij Σ_k c_ik dc_ik
#
# This $db$ is the $db′$ of the iteration before. Every iteration uses the votes twice, so it adds to $dû$
# twice.


# %%
def routing_backward(votes: Array, history: list[tuple[Array, Array, Array]], grad: Array) -> Array:
    dvotes, db = np.zeros_like(votes), np.zeros(votes.shape[:2])
    for steps_back, (c, s, v) in enumerate(reversed(history)):
        dv = grad if steps_back == 0 else (db[:, :, None] * votes).sum(axis=0)  # line 4
        dvotes += db[:, :, None] * v

        n = np.linalg.norm(s, axis=-1, keepdims=True)  # line 3
        f, slope = n / (1 + n**2), (1 - n**2) / (1 + n**2) ** 2
        ds = f * dv + slope * (s * dv).sum(axis=-1, keepdims=True) * s / np.where(n > 0, n, 1)

        dvotes += c[:, :, None] * ds  # line 2
        dc = (votes * ds).sum(axis=-1)

        db = db + c * (dc - (c * dc).sum(axis=1, keepdims=True))  # line 1
    return dvotes


# %% [markdown]
# Always check a derivation. `record` joins our two functions into one op. `gradcheck` changes each number of
# the votes by a tiny step, and measures the true slope. Each axis has a different size, so that swapped axes
# cause an error.
#
# Some well-known code goes back through the last iteration only, as if the couplings were constants. Is that
# the same?


# %%
def our_routing(votes: Tensor, iterations_back: int = 3) -> Tensor:
    history = routing(votes.data)[-iterations_back:]
    return record(history[-1][2], [votes], lambda grad: [routing_backward(votes.data, history, grad)])


random_votes = np.random.default_rng(0).normal(size=(5, 3, 4))
error = gradcheck(our_routing, random_votes)  # raises an error if a slope is wrong
lesson.say(f"Our backward pass is within {error:.0e} of the measured slopes. The shorter one fails:")
try:
    gradcheck(lambda x: our_routing(x, iterations_back=1), random_votes)
except GradientError as mismatch:
    lesson.verbatim(mismatch)
else:
    raise AssertionError("the shorter backward pass should have failed the check")

# %% [markdown]
# ## Try next
#
# Change the sentence in part 3 to "funny, not dull", and then to "dull, not funny". Why must the lengths be
# the same? To look inside a full model, run:
#
# ```sh
# minicaps train rotten-tomatoes --out model.safetensors
# minicaps explain model.safetensors "your text"
# ```

# %%
lesson.finish(exercises="routing_step routing softmax_backward routing_backward router")
