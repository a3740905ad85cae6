# %% [markdown]
# # 04 · The n-gram convolution (N-gram 卷积层)
#
# Section 2.1 of the paper: the first layer of its model.
#
# "Funny, not dull" and "dull, not funny" hold the same words. To tell them apart a network has to look at
# runs of n words, **n-grams**, wherever in the text they stand.
#
# **How do we look for one pattern at every position, and learn which patterns to look for?**

# %%
import numpy as np

from minicaps import Tensor, gradcheck, nn, ops, record
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.text.tokens import Tokenizer

lesson.start("Lesson 04: the n-gram convolution (N-gram卷积层)")

# %% [markdown]
# ## 1. Forwards
#
# A text is L **word vectors** (词向量) of E numbers each. A **filter** (滤波器) has a vector of weights for
# each of its K places, or *taps*. Lay it over K neighbouring words, multiply, add up, and slide on. For F
# filters at once, this is equation 3 before its ReLU:
#
#     y[t, f] = bias[f] + Σ_k Σ_e x[t + k, e] · W[k, e, f]          t = 0 … L − K


# %%
def conv1d(x: Array, weight: Array, bias: Array) -> Array:
    """x [L, E], weight [K, E, F], bias [F] -> [L − K + 1, F]"""
    y = np.tile(bias, (len(x) - len(weight) + 1, 1))
    for t in range(len(y)):
        for k in range(len(weight)):
            y[t] += x[t + k] @ weight[k]
    return y


lesson.heading("1. A filter (滤波器) slides along the text")
vectors = {"not": [1.0, 0.0], "funny": [0.0, 1.0], "dull": [0.0, -1.0]}  # [is a negation, is praise]
by_hand = np.array([[[1.0], [0.0]], [[0.0], [1.0]]])  # tap 0 looks for a negation, tap 1 for praise
lesson.say('We set one filter by hand, two words wide, to look for "a negation, then praise".')
strongest = []
for text in "funny not dull", "dull not funny":
    words = text.split()
    y = conv1d(np.array([vectors[word] for word in words]), by_hand, bias=np.array([-1.0]))[:, 0]
    windows = "   ".join(f"[{words[t]} {words[t + 1]}] {y[t]:+.0f}" for t in range(len(y)))
    strongest.append(np.maximum(y, 0).max())
    print(f"    {text}:   {windows}   -> after ReLU and max pooling: {strongest[-1]:.0f}")
assert strongest == [0, 1]
lesson.say("The same words in another order now give another answer.")

# %% [markdown]
# ## 2. Backwards, step by step
#
# We are given dy = ∂loss/∂y. The forward pass is many copies of one statement,
# `y[t] += x[t + k] @ W[k]`, so undo that statement, and add up over the same loops.
#
# **Step 1: the bias** is added once to every window, with slope 1:
#
#     dbias[f] = Σ_t dy[t, f]
#
# **Step 2: a weight.** ∂y[t, f]/∂W[k, e, f] = x[t + k, e], and every window t uses that weight:
#
#     dW[k, e, f] = Σ_t x[t + k, e] · dy[t, f]
#
# **Step 3: a word.** ∂y[t, f]/∂x[t + k, e] = W[k, e, f]. Word p is tap k of window t = p − k, so up to K
# windows each owe it a share:
#
#     dx[p, e] = Σ_k Σ_f W[k, e, f] · dy[p − k, f]
#
# That is a convolution again, with the filter back to front: p − k, where the forward pass had t + k.


# %%
def conv1d_backward(x: Array, weight: Array, dy: Array) -> list[Array]:
    dx, dweight = np.zeros_like(x), np.zeros_like(weight)
    for t in range(len(dy)):
        for k in range(len(weight)):
            dweight[k] += np.outer(x[t + k], dy[t])  # step 2
            dx[t + k] += weight[k] @ dy[t]  # step 3: +=, because windows overlap
    return [dx, dweight, dy.sum(axis=0)]  # step 1


def our_conv1d(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    y = conv1d(x.data, weight.data, bias.data)
    return record(y, [x, weight, bias], lambda dy: conv1d_backward(x.data, weight.data, dy))


lesson.heading("2. The backward pass (反向传播)")
shares = conv1d_backward(np.ones((7, 1)), np.ones((3, 1, 1)), dy=np.ones((5, 1)))[0][:, 0]
assert shares.tolist() == [1, 2, 3, 3, 3, 2, 1]
rng = np.random.default_rng(0)
x, weight, bias = rng.normal(size=(7, 4)), rng.normal(size=(3, 4, 2)), rng.normal(size=2)
error = gradcheck(our_conv1d, x, weight, bias)
lesson.say(f"""With all weights and gradients set to 1, seven words get the gradients {shares}: one share from
    each window of three that holds them. On random numbers, the gradients of words, weights and bias match
    finite differences to {error:.0e}.""")

# %% [markdown]
# The library swaps the two loops. It multiplies every word by every tap in one matrix product, and then adds
# up shifted rows. A word that stands a hundred times in a batch then needs multiplying only once.

# %%
products = np.einsum("le,kef->klf", x, weight)
shifted_sum = bias + products[0, :-2] + products[1, 1:-1] + products[2, 2:]
assert np.allclose(shifted_sum, conv1d(x, weight, bias))
assert np.allclose(ops.conv1d(Tensor(x[None]), Tensor(weight), Tensor(bias)).data[0], shifted_sum)
lesson.say("The library's ops.conv1d gives the same outputs as our loops.")

# %% [markdown]
# ## 3. What trained filters fire on
#
# Now let gradient descent choose the filters, and the word vectors too: convolution, ReLU, the maximum over
# the sentence, and one dense layer. Like the library's models we use "same" padding, a zero word at each
# end, so that there is one window for each word. Sentences lie end to end, and `offsets` marks their starts.

# %%
lesson.heading("3. What trained filters fire on")
reviews = lesson.film_reviews()
training, validation = reviews.training, reviews.validation
embedding = nn.Embedding(rng, len(reviews.vocabulary), 32)
conv, dense = nn.Conv1d(rng, 32, filters=32, width=3), nn.Dense(rng, 32, 2)


def features(batch: nn.Batch) -> Tensor:  # [words, F]
    distinct, index = embedding(batch.ids)
    return ops.relu(ops.conv1d(distinct, conv.weight, conv.bias, "same", offsets=batch.offsets, index=index))


def scores(batch: nn.Batch) -> Tensor:  # [sentences, 2]
    return dense(ops.max_pool(features(batch), ranges=batch.ranges))


optimiser = nn.Adam([embedding.table, conv.weight, conv.bias, dense.weight, dense.bias], rate=0.004)
for _ in range(2):
    for rows in np.array_split(rng.permutation(len(training.labels)), 40):
        optimiser.zero_grad()
        ops.cross_entropy(
            scores(nn.Batch.of([training.texts[n] for n in rows])), training.labels[rows]
        ).backward()
        optimiser.step()

unseen = nn.Batch.of(validation.texts)
accuracy = np.mean(scores(unseen).data.argmax(axis=1) == validation.labels)
assert accuracy > 0.6
lesson.say(f"""32 filters, trained on {len(training.labels):,} sentences from film reviews, get {accuracy:.0%} of
    unseen ones right. Here are those that count most, and the unseen n-grams that excite each the most.""")

# %%
activity = features(unseen).data
influence = (dense.weight.data[:, 1] - dense.weight.data[:, 0]) * activity.std(axis=0)  # + means "positive"
chosen = np.argsort(influence)[[0, 1, 2, -3, -2, -1]]
tokens, spans = np.array(reviews.vocabulary.words)[unseen.ids], unseen.windows(3)
names = [f"filter {f} ({reviews.classes[int(influence[f] > 0)]})" for f in chosen]
for f, name in zip(chosen, names, strict=True):
    ngrams = [" ".join(tokens[start:end]) for start, end in spans[np.argsort(-activity[:, f])[:3]]]
    print(f"{name:>22}: {' | '.join(ngrams)}")
lesson.say("""Nobody told the filters what to look for. A filter is no single phrase: it fires on any words
    whose vectors point the way of its weights.""")

words = Tokenizer()("the story is flat and dull, but the cast is warm and wonderful")
page, axes = lesson.figure(1, 1, (10.5, 3.9))
along_sentence = features(nn.Batch.of([reviews.vocabulary.encode(words)])).data
image = axes.imshow(along_sentence[:, chosen].T, cmap="Blues", aspect="auto")
axes.set_xticks(range(len(words)), words, rotation=35, ha="right", rotation_mode="anchor")
axes.set_yticks(range(len(chosen)), names)
axes.set(xlabel="the middle word of the window", ylabel="filter, and the class it speaks for")
axes.set(title="Six trained filters slide along one sentence")
page.colorbar(image, label="output after ReLU")
lesson.show(page, "04_filters")

# %%
lesson.heading("Try next")
lesson.say("""Give conv1d and conv1d_backward a stride, so that window t starts at word t * stride. gradcheck
    will tell you whether you have changed both rightly, and ops.conv1d(..., stride=2) what to expect.""")
lesson.exercises("conv1d conv1d_backward")
