# %% [markdown]
# # 10 · The baselines (相关实验)
#
# Section 3.2.1 of the paper, and its Table 5.
#
# To judge an accuracy, we need simpler methods to compare it with: **baselines**. The paper runs three
# classical methods that only count words, and three plain neural networks. On Sogou news it reports 84.38% for
# Naive Bayes, 84.41% for the SVM, 84.06% for CapsNet, and only 31.47% for KNN.
#
# **What must a capsule network beat? And is KNN really that bad?**

# %%
from collections import Counter

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from minicaps import Tensor, compare, ops
from minicaps.course import lesson, lesson_corpora
from minicaps.data.partition import Partition
from minicaps.kernels import Array
from minicaps.visual.style import BLUE, ORANGE

lesson.start()

# %% [markdown]
# ## 1. Tf-idf (词频-逆文档频率)
#
# A **bag of words** (词袋) keeps how often each word appears in a text, and forgets where. But "the" is frequent
# and says nothing about the class. So we multiply each count, the **term frequency** (tf), by the word's
# **inverse document frequency** (idf):
#
#     idf = 1 + ln((1 + N) / (1 + d))       for a word that appears in $d$ of the $N$ texts
#
# Then we divide each text's vector by its length, so that long and short texts can be compared. Here are two
# texts about sport, and two about finance.

# %%
texts = ["the team won the cup", "the team lost", "the bank lost money", "the bank won"]
labels, classes = np.array([0, 0, 1, 1]), ["sport", "finance"]
words = sorted({word for text in texts for word in text.split()})
counts = np.array([[text.split().count(word) for word in words] for text in texts])  # [texts, words]

idf = 1 + np.log((1 + len(texts)) / (1 + (counts > 0).sum(axis=0)))
tf_idf = counts * idf / np.linalg.norm(counts * idf, axis=1, keepdims=True)
assert np.allclose(tf_idf, TfidfVectorizer().fit_transform(texts).toarray())  # scikit-learn agrees
assert words[idf.argmin()] == "the" and idf.min() == 1


def row(name: str, values: Array) -> list[str]:
    return [name, *(f"{x:.2f}" if x else "0" for x in values)]


lesson.table(["", *words], [row("idf", idf), *map(row, texts, tf_idf)])
lesson.say(f"""The word "the" is in all four texts, and gets the lowest idf, 1. "cup" is in one text, and gets
    {idf.max():.2f}.""")

# %% [markdown]
# ## 2. Two ways to give each word a weight
#
# **Naive Bayes** (朴素贝叶斯) assumes that a text's words are drawn one by one, independently, with probabilities
# that depend only on its class $j$:
#
#     P(j | text) ∝ P(j) Π_t P(x_t | j)       $x_t$ is the text's word number $t$, and $∝$ means "is proportional to"
#     P(x | j) = (n_xj + α) / (Σ_z (n_zj + α))       $n_xj$ counts the word $x$ in the texts of class $j$
#
# Without $α$, a single word that the class never used would make the product 0. A logarithm turns the product
# into a sum. So each word has a weight, and a text's weights are added up.
#
# A **support vector machine** (SVM, 支持向量机) adds weights too, but it finds them by lowering a loss. Let $x$ be
# a text's tf-idf vector, and let $y$ be 1 for sport and −1 for finance. The SVM wants $y (w · x) ≥ 1$ for each
# text, which is called a **margin** (间隔). It also wants small weights $w$:
#
#     loss = |w|² / 2 + Σ max(0, 1 − y (w · x))²       the sum is over the texts
#     dw = w − 2 Σ max(0, 1 − y (w · x)) y x
#
# The margin loss of capsules (lesson 08) uses the same idea.

# %%
smoothed = np.array([counts[labels == j].sum(axis=0) for j in range(2)]) + 1  # α = 1
chance = smoothed / smoothed.sum(axis=1, keepdims=True)  # P(word | class)
log_ratio = np.log(chance[0] / chance[1])

y, w = np.where(labels == 0, 1, -1), np.zeros(len(words))
for _ in range(200):  # gradient descent
    shortfall = np.maximum(0, 1 - y * (tf_idf @ w))
    w -= 0.1 * (w - 2 * (shortfall * y) @ tf_idf)
assert np.allclose(w, LinearSVC(fit_intercept=False).fit(tf_idf, y).coef_[0], atol=1e-3)
assert all(words[x.argmax()] == "team" and words[x.argmin()] == "bank" for x in (w, log_ratio))

query = np.array([["team", "lost", "money"].count(word) for word in words])
joint = 0.5 * (chance**query).prod(axis=1)  # P(j) = 0.5
posterior = joint / joint.sum()
assert np.allclose(posterior, MultinomialNB(alpha=1).fit(counts, labels).predict_proba(query[None]))
answer = classes[posterior.argmax()]

names = ["P(word | sport)", "P(word | finance)", "Bayes: ln of the ratio", "SVM: weight w"]
lesson.table(["", *words], map(row, names, [*chance, log_ratio, w]))
lesson.say(f"""For "team lost money", multiply the three words' probabilities and $P(j) = 0.5$. That gives
    {joint[0]:.5f} for sport and {joint[1]:.5f} for finance. So Naive Bayes answers {answer}, with a probability
    of {posterior.max():.0%}. Both methods give the highest weight to "team", and the lowest to "bank".""")

# %% [markdown]
# ## 3. Why KNN fails in the paper
#
# **K nearest neighbours** (KNN, K-近邻) has no weights. A new text, the query $q$, gets the most common class
# among its $K = 14$ nearest training texts. Tf-idf vectors have length 1, so the **Euclidean distance** (欧氏距离)
# to a training text $x$ depends only on the cosine of the angle between them:
#
#     |q − x|² = |q|² + |x|² − 2 q · x = 2 − 2 cos(q, x)
#
# So distance and cosine choose the same neighbours, with one exception. An **empty text**, in which no word is
# counted, has the vector 0, and $|q − 0|² = 1$. It is nearer than every real text whose cosine with $q$ is
# below 0.5.

# %%
corpus = lesson_corpora.news()
parts, rng = Partition.of(corpus), np.random.default_rng(0)
vectorizer = TfidfVectorizer()  # by default it drops words of one character
known, known_labels = vectorizer.fit_transform(parts.training.texts), np.array(parts.training.labels)
queries = vectorizer.transform(parts.validation.texts)
asked = rng.permutation(np.flatnonzero(queries.getnnz(axis=1)))[: lesson.size(500, quick=100)]  # |q| = 1
queries, truth, K = queries[asked], np.array(parts.validation.labels)[asked], 14

cosines = (queries @ known.T).toarray()  # [queries, training texts]
empty = known.getnnz(axis=1) == 0
if not empty.any():
    lesson.say("This corpus has no empty training text. Sogou has about 12, so we empty 12 at random.")
    empty[rng.permutation(len(empty))[:12]] = True
    cosines[:, empty] = 0
distances = np.sqrt(np.maximum(0, 1 + ~empty - 2 * cosines))  # |x|² is 1, or 0 for an empty text
real = np.flatnonzero(~empty)[0]
assert np.isclose(distances[0, real], np.linalg.norm((queries[0] - known[real]).toarray()))


# %%
def knn(distances: Array, K: int) -> tuple[float, float]:
    """The share of the neighbours that are empty texts, and the accuracy."""
    nearest = np.argpartition(distances, K, axis=1)[:, :K]
    answers = [Counter(known_labels[some]).most_common(1)[0][0] for some in nearest]
    return float(empty[nearest].mean()), float(np.mean(answers == truth))


found = {
    "Euclidean": knn(distances, K),
    "Euclidean, without empty texts": knn(np.where(empty, np.inf, distances), K),
    "cosine": knn(1 - cosines, K),
}
assert found["Euclidean"][0] > 100 * empty.mean() and found["cosine"][0] < 0.05
kth = np.partition(distances[:, ~empty], K - 1, axis=1)[:, K - 1]  # to the K-th nearest real text

lesson.table(
    ["distance", "empty neighbours", "accuracy"],
    [[name, f"{share:.0%}", f"{accuracy:.1%}"] for name, (share, accuracy) in found.items()],
)
lesson.say(f"""Only {empty.sum()} of the {len(empty):,} training texts are empty, but they are at distance 1 from
    every query. For {np.mean(kth > 1):.0%} of our {len(asked)} queries, that is nearer than real neighbour
    number {K}. So the same few texts vote on all those queries.""")

# %%
page, axes = lesson.figure(1, 1, (8.5, 4.2))
bins = np.linspace(0, 1.45, 59)
axes.hist(kth, bins, color=BLUE, label=f"real neighbour number {K}")
axes.hist(
    distances[:, ~empty].min(axis=1), bins, histtype="step", color="black", label="the nearest real text"
)
axes.axvline(1, color=ORANGE, linewidth=3, linestyle="--", label="any empty text")
axes.set(xlabel="Euclidean distance from the query", ylabel="queries")
axes.set_title("An empty text is nearer than most real neighbours")
axes.legend(loc="upper left", bbox_to_anchor=(0.1, 1))
lesson.show(page, "10_knn")

# %% folded
cost = found["cosine"][1] - found["Euclidean"][1]
if cost > 2 * np.sqrt(0.5 / len(asked)):  # two standard errors of a difference, at their largest
    lesson.say(f"""The empty texts cost {100 * cost:.0f} points of accuracy. The paper concludes from its 31.47%
        that KNN does not suit text. More probably, its KNN had this same problem.""")
else:
    lesson.say("On this corpus, and with so few queries, the change in accuracy could be chance.")
if (copied := np.mean(kth < 0.01)) > 0.02:
    lesson.say(f"""The bar at 0 shows another fault of the corpus: {copied:.0%} of the queries have {K} or more
        training texts with exactly the same vector.""")

# %% [markdown]
# ## 4. One LSTM unit
#
# The networks learn their own features. The **CNN** (卷积神经网络) and **CapsNet** both start with the convolution
# of lesson 04. Then the CNN pools, and CapsNet routes (lesson 03). The **LSTM** (长短期记忆网络) instead reads word
# by word, and keeps a memory $c$. From the word's vector $x$ and its own last output $h$, it computes:
#
#     (z_i, z_f, z_g, z_o) = x W + h U + b
#     σ(z) = 1 / (1 + e^(−z))       the **sigmoid**, which is between 0 and 1
#     i, f, o = σ(z_i), σ(z_f), σ(z_o)       three **gates**: how much to write, to keep, and to show
#     g = tanh(z_g)       what to write, between −1 and 1
#     c ← f c + i g
#     h ← o tanh(c)
#
# While $f$ is near 1, the memory and its gradient pass almost unchanged. We set one unit's weights by hand. It
# adds up positive and negative words, and forgets them at "but".

# %%
sentence = ["warm", "and", "funny", "but", "too", "long"]
x = np.array([[1.0, 0], [0, 0], [1, 0], [0, 1], [0, 0], [-1, 0]])  # each word: is it positive? is it "but"?
W = np.array([[0.0, 0, 2, 0], [0, -8, 0, 0]])  # columns: i, f, g, o
U, b = np.array([[0.0, 0, 0, 1]]), np.array([3.0, 4, 0, 2])

c, h, states = 0.0, 0.0, []
for vector in x:
    z = vector @ W + h * U[0] + b
    (i, f, _, o), g = 1 / (1 + np.exp(-z)), np.tanh(z[2])
    c = f * c + i * g
    h = o * np.tanh(c)
    states.append(np.array([f, i * g, c, h]))

assert np.isclose(h, ops.lstm(Tensor(x[None]), Tensor(W), Tensor(U), Tensor(b)).item())  # the library agrees
assert x[:, 0].sum() > 0 > h and states[3][2] < 0.1 * states[2][2]
lesson.table(["word", "kept: $f$", "written: $i g$", "memory $c$", "output $h$"], map(row, sentence, states))

# %% [markdown]
# Counting finds two positive words and one negative word. The LSTM clears its memory at "but", so its last
# output is negative. In training, an LSTM must find such weights by itself.
#
# ## 5. All six methods on the same texts (Table 5)
#
# `compare` trains every model on the same split, once for each random seed. We give the classical methods good
# settings: Naive Bayes and the SVM also count pairs of neighbouring words, and KNN uses the cosine. The table
# gives the mean accuracy over the seeds, ± its standard deviation.

# %%
classical = {"Naive Bayes": "naive-bayes", "SVM": "svm", "KNN": "knn"}
neural = {name: lesson_corpora.small(name.lower()) for name in ("CNN", "LSTM", "CapsNet")}
subset = lesson_corpora.sample(corpus, 3000)
lesson.say("Training takes about 20 seconds.")
result = compare(subset, classical | neural, seeds=lesson.size(3, quick=1))
lesson_corpora.print_table(result)

# %%
page, axes = lesson.figure(1, 1, (8.5, 3.8))
percents = {name: result.percents(name) for name in result.runs}
lesson_corpora.plot_seeds(axes, percents, f"{corpus.format}: a subset, and small networks")
lesson.show(page, "10_baselines")

# %% [markdown]
# In the paper, CapsNet beats the CNN and the LSTM. We compare it with these two, and with the classical method
# that is best on the validation texts. Each lead has a 95% interval, which lesson 11 explains. If the interval
# includes 0, our runs cannot tell which model is better.

# %%
best_classical = max(classical, key=lambda name: result.mean(name, "validation"))
lesson_corpora.print_verdict(result, "CapsNet", "CNN", "LSTM", best_classical)

# %% [markdown]
# A network must also learn its word vectors, so the order may change with more texts. But a counting method is
# cheap, so always run one before you trust a network's result.

# %%
lesson_corpora.full_experiment("baselines table5")

# %% [markdown]
# ## Try next
#
# In part 3, set $K$ to 5, and then to 100. When can about 12 empty texts no longer decide the vote?

# %%
lesson.finish()
