# %% [markdown]
# # 03 · Dynamic routing (动态路由)
#
# Section 1.3 of the paper. You need NumPy and the chain rule, and no earlier lesson.
#
# A **capsule** (胶囊) is a vector: its direction says what was found, and its length how sure we are.
# Each capsule of one layer, a *child* (子胶囊), casts a **vote** for each capsule of the next, a *parent*
# (父胶囊). A vote is a vector too: "if this parent is there, it should look like this".
#
# **Whom should a parent believe: the loudest child, or the children who agree?**

# %%
import numpy as np

from minicaps import GradientError, Tensor, gradcheck, nn, ops, record, use_backend
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.text.tokens import Tokenizer
from minicaps.visual.playground import write_playground
from minicaps.visual.style import BLUE, GREY, ORANGE

lesson.start("Lesson 03: dynamic routing (动态路由)")

# votes[i, j] is child i's vote for parent j: I = 6 children, J = 2 parents, O = 2 dimensions.
votes = np.array(
    [  # for parent A   for parent B
        [[0.45, 1.20], [-0.90, 0.50]],
        [[0.75, 1.10], [0.20, 0.90]],
        [[1.00, 0.85], [-0.80, -0.60]],
        [[1.15, 0.55], [0.10, -1.00]],
        [[-0.90, 0.10], [1.70, 0.30]],
        [[0.10, -0.90], [0.75, -0.40]],
    ]
)
lesson.say("""Six child capsules (子胶囊) each cast a vote, a vector, for two parent capsules (父胶囊).
    Children 1 to 4 agree about parent A. The votes for B point all ways, but one of them is loud.""")

# %% [markdown]
# ## 1. What max pooling would do
#
# A convolutional network summarises with **max pooling** (最大池化): keep the strongest signal and drop
# the rest. Strength is one number, so it cannot tell whether the signals fit together.

# %%
lesson.heading("1. Max pooling (最大池化) believes the loudest")
loudness = np.linalg.norm(votes, axis=-1)  # [I, J]
pooled = loudness.max(axis=0)  # [J]
assert pooled[1] > pooled[0]
lesson.say(f"""The longest vote for A has length {pooled[0]:.2f}, and for B {pooled[1]:.2f}. Pooling picks B,
    on the word of child {loudness[:, 1].argmax() + 1} alone.""")

# %% [markdown]
# ## 2. Routing by agreement
#
# Each child has one unit of attention to share among the parents. Its shares are its **couplings** c
# (耦合系数), and they come from **logits** b, which start at 0. With û for the votes, repeat:
#
#     c_ij = softmax over j of b_ij     each child shares itself out
#     s_j  = Σ_i c_ij û_ij              each parent adds up its votes: agreeing ones pile up, others cancel
#     v_j  = squash(s_j)                same direction, length between 0 and 1 (lesson 02)
#     b_ij = b_ij + û_ij · v_j          a child leans towards the parents that came out as it said
#
# Nothing here is learned, and nothing is kept: b starts from 0 again for every text.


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


lesson.heading("2. Routing believes those who agree")
history = routing(votes)
print("iteration   share that children 1 to 6 give to A     length of A   length of B")
for number, (c, _, v) in enumerate(history, 1):
    shares, (length_a, length_b) = "  ".join(f"{x:.2f}" for x in c[:, 0]), np.linalg.norm(v, axis=-1)
    print(f"{number:^9}   {shares:40} {length_a:^11.2f}   {length_b:^11.2f}")
    assert np.allclose(c.sum(axis=1), 1)  # what a child gives to A, it cannot give to B

assert (c[:4, 0] > 0.5).all() and (c[4:, 0] < 0.5).all() and length_a > length_b
lesson.say("""Every child starts undecided. The four who agree move to A and make it longer, which draws them
    in further. Children 5 and 6 contradict A and leave for B, which grows too as the others fall
    silent. But four who agree outweigh one who shouts: A stays the longer.""")

# %%
page, grid = lesson.figure(2, 3, (9.6, 7), sharex=True, sharey=True, subplot_kw={"aspect": "equal"})
for number, (c, _, v) in enumerate(history):
    for j, (name, colour) in enumerate([("A", BLUE), ("B", ORANGE)]):
        axes = grid[j, number]
        for i, vote in enumerate(votes[:, j]):
            lesson.arrow(axes, vote, colour, width=5 * c[i, j])
            axes.text(*vote * (1 + 0.16 / loudness[i, j]), i + 1, ha="center", va="center")
        lesson.arrow(axes, v[j], "black", width=2.5)
        axes.set_title(f"iteration {number + 1}: |{name}| = {np.linalg.norm(v[j]):.2f}")
        axes.set(xlim=(-1.3, 2.1), ylim=(-1.4, 1.6), xticks=[-1, 0, 1, 2], yticks=[-1, 0, 1])
        axes.set(xlabel="dimension 1", ylabel=f"votes for parent {name}\ndimension 2")
        axes.label_outer()
page.suptitle(
    "Dynamic routing: votes that agree win\n"
    "Coloured arrows are six children's votes, as thick as their couplings. Black is the parent."
)
lesson.show(page, "03_routing")

playground = write_playground(lesson.output_path("03_playground.html"), votes)
print(f"[open in a browser, and drag the votes yourself: {playground}]")

# %% [markdown]
# The library's `ops.dynamic_routing` is the same loop with a batch axis in front. We ask for its NumPy
# backend, so that nothing has to be compiled. Three facts follow from the equations, and make good tests.

# %%
with use_backend("numpy"):
    assert np.allclose(ops.dynamic_routing(Tensor(votes[None]), iterations=3).data[0], v)

assert np.allclose(routing(votes, 1)[-1][2], squash(votes.sum(axis=0) / 2))  # one iteration is a plain sum
assert np.allclose(routing(votes[::-1])[-1][2], v)  # the order of the children does not matter
assert np.allclose(routing(np.concatenate([votes, np.zeros((1, 2, 2))]))[-1][2], v)  # nor does a zero child
lesson.say("The library's ops.dynamic_routing gives the same parents as these few lines.")

# %% [markdown]
# ## 3. The backward pass (反向传播)
#
# To learn, we need to know how the loss changes with each vote. Write dx for ∂loss/∂x. We are given dv of
# the last iteration, and undo the four lines from last to first.
#
# **Line 4: b′ = b + û·v.** A sum hands its gradient to both terms, and in a product each factor gets the
# other. So db starts as db′, and
#
#     dû_ij += db′_ij v_j               dv_j = Σ_i db′_ij û_ij
#
# The last b′ is never used: there db′ = 0, and dv is the one that we were given.
#
# **Line 3: v = f(n) s**, with n = |s| and f = n / (1 + n²). Here s acts twice, directly and through n,
# and ∂n/∂s = s / n. Lesson 02 takes this slowly.
#
#     ds = f dv + f′ (s·dv) s / n       f′ = (1 − n²) / (1 + n²)²
#
# **Line 2: s_j = Σ_i c_ij û_ij.** A product again:
#
#     dû_ij += c_ij ds_j                dc_ij = û_ij · ds_j
#
# **Line 1: c = softmax(b).** Raising b_ij raises c_ij and lowers the child's other shares:
# ∂c_ik/∂b_ij = c_ik ([k = j] − c_ij). Summing dc_ik times that over k gives
#
#     db_ij += c_ij (dc_ij − Σ_k c_ik dc_ik)
#
# This db is the db′ of the iteration before. The votes are used twice in every iteration, hence the +=.


# %%
def routing_backward(votes: Array, history: list[tuple[Array, Array, Array]], grad: Array) -> Array:
    dvotes, db = np.zeros_like(votes), np.zeros(votes.shape[:2])
    for age, (c, s, v) in enumerate(reversed(history)):
        dv = grad if age == 0 else (db[:, :, None] * votes).sum(axis=0)  # line 4
        dvotes += db[:, :, None] * v

        n = np.linalg.norm(s, axis=-1, keepdims=True)  # line 3
        f, slope = n / (1 + n**2), (1 - n**2) / (1 + n**2) ** 2
        ds = f * dv + slope * (s * dv).sum(axis=-1, keepdims=True) * s / np.where(n > 0, n, 1)

        dvotes += c[:, :, None] * ds  # line 2
        dc = (votes * ds).sum(axis=-1)

        db = db + c * (dc - (c * dc).sum(axis=1, keepdims=True))  # line 1
    return dvotes


# %% [markdown]
# Never trust a derivation unchecked. `record` joins our two functions into an op, and `gradcheck` nudges
# every vote by ±0.000001 to measure the true slope. Each axis gets a different size, so that a mix-up shows.
#
# Some well-known code undoes only the last iteration, as if the couplings were constants. Is that the same?


# %%
def our_routing(votes: Tensor, iterations_undone: int = 3) -> Tensor:
    history = routing(votes.data)
    undone = history[-iterations_undone:]
    return record(history[-1][2], [votes], lambda grad: [routing_backward(votes.data, undone, grad)])


lesson.heading("3. The backward pass (反向传播)")
rng = np.random.default_rng(0)
random_votes = rng.normal(size=(5, 3, 4))
error = gradcheck(our_routing, random_votes)  # raises if any element is off by more than 1e-6
lesson.say(f"""Undoing the loop line by line gives the gradient of all {random_votes.size} numbers in some
    random votes. It matches finite differences to {error:.0e}. Undoing only the last iteration does not:""")
try:
    gradcheck(lambda x: our_routing(x, iterations_undone=1), random_votes)
except GradientError as mismatch:
    print(f"    {mismatch}")
else:
    raise AssertionError("the shortcut should have failed the check")

# %% [markdown]
# ## 4. Routing on a real sentence
#
# Where do votes come from? A child u_i votes û_ij = u_i W_j, where W_j is parent j's **transform**
# (变换矩阵). Here is about the smallest capsule network that can read: each word's vector is a child, and
# the two parents are "negative" and "positive". The longer parent is the answer.
#
# Gradient descent learns the word vectors and the transforms, through the backward pass above. The margin
# loss (lesson 08) asks for a long right parent and a short wrong one. `ops.route` makes the votes and routes
# them in one call, for each sentence's range of words.

# %%
lesson.heading("4. Routing on a real sentence")
reviews = lesson.film_reviews()  # Rotten Tomatoes sentences as word numbers
training, test = reviews.training, reviews.test
word_vectors = Tensor(rng.normal(0, 0.05, (len(reviews.vocabulary), 8)), requires_grad=True)  # [words, D]
transforms = Tensor(rng.normal(0, 0.5, (2, 8, 4)), requires_grad=True)  # [J, D, O]


def class_lengths(sentences: list[Array]) -> Tensor:
    batch = nn.Batch.of(sentences)
    children = ops.embedding(word_vectors, batch.ids)
    return ops.length(ops.route(children, transforms, iterations=3, ranges=batch.ranges))


with use_backend("numpy"):
    optimiser = nn.Adam([word_vectors, transforms], rate=0.01)
    for _ in range(lesson.size(3, quick=1)):
        for rows in np.array_split(rng.permutation(len(training.labels)), 40):
            optimiser.zero_grad()
            loss = ops.margin_loss(class_lengths([training.texts[n] for n in rows]), training.labels[rows])
            loss.backward()
            optimiser.step()
    accuracy = np.mean(class_lengths(test.texts).data.argmax(axis=1) == test.labels)

assert accuracy > 0.6
lesson.say(f"""We trained a tiny capsule network on {len(training.labels):,} sentences from film reviews.
    Words are its children, and "negative" and "positive" its parents. It gets {accuracy:.0%} of
    {len(test.labels):,} unseen sentences right, where guessing gets 50%.""")

# %%
sentence = "no charm, no laughs, no fun, no reason to watch"  # an unseen review, with words on both sides
words = Tokenizer()(sentence)
ids = reviews.vocabulary.encode(words)
word_votes = np.einsum("id,jdo->ijo", word_vectors.data[ids], transforms.data)  # û_ij = u_i W_j
c, s, v = routing(word_votes)[-1]  # our own loop from part 2
lengths = np.linalg.norm(v, axis=-1)
with use_backend("numpy"):
    assert np.allclose(class_lengths([ids]).data[0], lengths)

# What a word adds to a parent is its weighted vote, measured along that parent. These add up to |s|.
support = c * (word_votes * s).sum(axis=-1) / np.linalg.norm(s, axis=-1)  # [I, J]
assert np.allclose(support.sum(axis=0), np.linalg.norm(s, axis=-1))

print(f'\n"{sentence}"\n')
print(f"{'':14}share sent to          adds to the sum of")
print(f"{'word':14}negative  positive     negative  positive")
for word, share, adds in zip(words, c, support, strict=True):
    print(f"{word:14}{share[0]:8.2f}{share[1]:10.2f}{adds[0]:13.2f}{adds[1]:10.2f}")
print()
winner = lengths.argmax()
lesson.say(f"""The parents' lengths are {lengths[0]:.2f} for negative and {lengths[1]:.2f} for positive, so the
    verdict is {reviews.classes[winner]}. "{words[support[:, winner].argmax()]}" did most for it, and
    "{words[support[:, 1 - winner].argmax()]}" most for the other side.""")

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

# %%
lesson.heading("Try next")
lesson.say("""Change the sentence in part 4 to "funny, not dull", and then to "dull, not funny". Why must the
    lengths come out the same? Lesson 04 repairs that. To look inside a full model, train one with `minicaps
    train rotten-tomatoes --out model.safetensors` and ask `minicaps explain model.safetensors "your text"`.""")
lesson.exercises("routing_step routing routing_backward")
