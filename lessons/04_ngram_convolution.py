# %% [markdown]
# # 04 · The n-gram convolution (N-gram 卷积层)
#
# Section 2.1 of the paper: the first layer of its model.
#
# "Funny, not dull" and "dull, not funny" have the same words. To see the difference, a network must look at
# groups of $n$ neighbouring words, called **n-grams**, at every position in the text.
#
# **How do we look for one pattern at every position, and learn which patterns to look for?**

# %%
import numpy as np

from minicaps import Tensor, gradcheck, nn, ops, record
from minicaps.course import lesson
from minicaps.kernels import Array
from minicaps.text.tokens import Tokenizer

lesson.start()

# %% [markdown]
# ## 1. The forward pass: a filter slides along the text
#
# A text $x$ is $L$ **word vectors** (词向量) of $E$ numbers each. A **filter** (滤波器) covers a **window** of
# $K$ neighbouring words. It has one vector of weights for each of these $K$ places, which are called its
# **taps**. Multiply the words by the taps, add everything up, and move one word to the right. For $F$ filters
# with the weights $W$, this is the paper's equation 3 before its ReLU:
#
#     y[t, f] = bias[f] + Σ_k Σ_e x[t + k, e] W[k, e, f]        for each window $t = 0 … L − K$


# %%
def conv1d(x: Array, weight: Array, bias: Array) -> Array:
    """x [L, E], weight [K, E, F], bias [F] -> [L − K + 1, F]"""
    y = np.tile(bias, (len(x) - len(weight) + 1, 1))
    for t in range(len(y)):
        for k in range(len(weight)):
            y[t] += x[t + k] @ weight[k]
    return y


# %% [markdown]
# We set one filter by hand. It is two words wide, and looks for "a negation, then praise". After it come ReLU
# and **max pooling** (最大池化), which keeps only the largest value in the text.

# %%
vectors = {"not": [1.0, 0.0], "funny": [0.0, 1.0], "dull": [0.0, -1.0]}  # [is a negation, is praise]
by_hand = np.array([[[1.0], [0.0]], [[0.0], [1.0]]])  # tap 0 looks for a negation, tap 1 for praise
rows = []
for text in "funny not dull", "dull not funny":
    x = np.array([vectors[word] for word in text.split()])
    y = conv1d(x, by_hand, bias=np.array([-1.0]))[:, 0]
    rows.append([text, y[0], y[1], np.maximum(y, 0).max()])

assert [row[-1] for row in rows] == [0, 1]
lesson.table(["text", "first window", "second window", "after ReLU and max pooling"], rows)

# %% [markdown]
# The same words in another order now give another answer.
#
# ## 2. The backward pass (反向传播), step by step
#
# We are given $dy = ∂loss/∂y$. The forward pass repeats one statement, `y[t] += x[t + k] @ weight[k]`. So we
# differentiate that statement, and add up over the same loops.
#
# **Step 1: the bias.** It is added once to every window, with the slope 1:
#
#     dbias[f] = Σ_t dy[t, f]
#
# **Step 2: a weight.** Its slope is the number that it multiplies, and every window uses it:
#
#     dW[k, e, f] = Σ_t x[t + k, e] dy[t, f]
#
# **Step 3: a word.** Its slope is the weight that multiplies it. Word $p$ lies under tap $k$ in the window
# $t = p − k$, so it gets a part of its gradient from each of up to $K$ windows:
#
#     dx[p, e] = Σ_k Σ_f W[k, e, f] dy[p − k, f]
#
# That is a convolution again, with the filter reversed: it has $p − k$ where the forward pass has $t + k$.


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


shares = conv1d_backward(np.ones((7, 1)), np.ones((3, 1, 1)), dy=np.ones((5, 1)))[0][:, 0]
assert shares.tolist() == [1, 2, 3, 3, 3, 2, 1]
rng = np.random.default_rng(0)
x, weight, bias = rng.normal(size=(7, 4)), rng.normal(size=(3, 4, 2)), rng.normal(size=2)
error = gradcheck(our_conv1d, x, weight, bias)
lesson.say(f"""With all weights and all of $dy$ set to 1, seven words get the gradients {shares}. That is 1 from each
    window of three that contains the word. On random numbers, the gradients of the words, the weights and the bias
    are within {error:.0e} of finite differences.""")

# %% [markdown]
# The library gets the same outputs in a faster way. It multiplies every word by every tap in one matrix
# product, and then adds up shifted rows. So a word that appears a hundred times is multiplied only once.

# %%
products = x @ weight  # [L, E] @ [K, E, F] -> [K, L, F]
summed = bias + products[0, :-2] + products[1, 1:-1] + products[2, 2:]
assert np.allclose(summed, conv1d(x, weight, bias))
assert np.allclose(ops.conv1d(Tensor(x[None]), Tensor(weight), Tensor(bias)).data[0], summed)

# %% [markdown]
# ## 3. What trained filters find
#
# Now gradient descent chooses the filters, and the word vectors too. The network is a convolution, ReLU, max
# pooling, and a **dense layer** (全连接层), which gives each class a weighted sum of the pooled values as its
# score. We add a zero word at each end of a sentence ("same" padding), so that each word has one window. A
# **batch** holds several sentences one after the other, and `offsets` says where each one starts.
#
# A softmax (lesson 00) turns the scores $z$ into a probability for each class. The loss is the **cross-entropy**
# (交叉熵). It is 0 if the true class $y$ has the probability 1, and it grows as that probability falls:
#
#     p_j = exp(z_j) / (Σ_k exp(z_k))
#     loss = −ln p_y
#
# Each step takes the mean loss of one batch, and Adam (lesson 00) moves the weights. One pass over all the training
# sentences is an **epoch** (轮). We train for two.

# %%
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
        batch = nn.Batch.of([training.texts[n] for n in rows])
        optimiser.zero_grad()
        ops.cross_entropy(scores(batch), training.labels[rows]).backward()
        optimiser.step()

unseen = nn.Batch.of(validation.texts)
accuracy = np.mean(scores(unseen).data.argmax(axis=1) == validation.labels)
assert accuracy > 0.6
lesson.say(f"""We trained 32 filters on {len(training.labels):,} sentences from film reviews. The network classifies
    {accuracy:.0%} of unseen sentences correctly. Here are the three filters that count most for each class, with the
    unseen n-grams that give them their largest outputs.""")

# %% folded
activity = features(unseen).data
influence = (dense.weight.data[:, 1] - dense.weight.data[:, 0]) * activity.std(axis=0)  # + means "positive"
chosen = np.argsort(influence)[[0, 1, 2, -3, -2, -1]]
tokens, spans = np.array(reviews.vocabulary.words)[unseen.ids], unseen.windows(3)
names = [f"filter {f} ({'positive' if influence[f] > 0 else 'negative'})" for f in chosen]
rows = []
for f, name in zip(chosen, names, strict=True):
    rows.append(
        [name, *(" ".join(tokens[start:end]) for start, end in spans[np.argsort(-activity[:, f])[:3]])]
    )
lesson.table(["filter", "best n-gram", "second", "third"], rows)

# %% [markdown]
# Nobody told the filters what to look for. A filter does not match one fixed phrase. It responds to any words
# whose vectors point in the same direction as its weights.

# %%
words = Tokenizer()("the story is flat and dull, but the cast is warm and wonderful")
page, axes = lesson.figure(1, 1, (10.5, 3.9))
along_sentence = features(nn.Batch.of([reviews.vocabulary.encode(words)])).data
image = axes.imshow(along_sentence[:, chosen].T, cmap="Blues", aspect="auto")
axes.set_xticks(range(len(words)), words, rotation=35, ha="right", rotation_mode="anchor")
axes.set_yticks(range(len(chosen)), names)
axes.set(xlabel="the middle word of the window", ylabel="filter, and the class that it supports")
axes.set(title="Six trained filters slide along one sentence")
page.colorbar(image, label="output after ReLU")
lesson.show(page, "04_filters")

# %% [markdown]
# ## Try next
#
# Give `conv1d` and `conv1d_backward` a **stride** (步长), so that window `t` starts at word `t * stride`.
# `gradcheck` tells you whether your two functions agree, and `ops.conv1d(..., stride=2)` what to expect.

# %%
lesson.finish(exercises="conv1d conv1d_backward training_step")
