# %% [markdown]
# # 10 · The baselines (相关实验)
#
# Section 3.2.1 of the paper, and its Table 5.
#
# An accuracy means nothing alone. The paper first runs three classical methods that only count words, and then
# three plain neural networks. On Sogou news it reports 84.38% for Naive Bayes, 84.41% for the SVM, 84.06% for
# CapsNet, and a startling 31.47% for KNN.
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
from minicaps.visual.style import BLUE, ORANGE

lesson.start("Lesson 10: the baselines (相关实验)")

# %% [markdown]
# ## 1. Tf-idf (词频-逆文档频率)
#
# A **bag of words** (词袋) keeps how often each word stands in a text, and forgets where. But "the" is frequent
# and says nothing. So weigh each count, the *term frequency*, by the *inverse document frequency*: for a word
# that stands in d of the N texts,
#
#     idf = 1 + ln((1 + N) / (1 + d))
#
# Then divide each text's vector by its length, so that long and short texts can be compared.

# %%
lesson.heading("1. Tf-idf (词频-逆文档频率): rare words count for more")
texts = ["the team won the cup", "the team lost", "the bank lost money", "the bank won"]
labels, classes = np.array([0, 0, 1, 1]), ["sport", "finance"]
words = sorted({word for text in texts for word in text.split()})
counts = np.array([[text.split().count(word) for word in words] for text in texts])  # [texts, words]

idf = 1 + np.log((1 + len(texts)) / (1 + (counts > 0).sum(axis=0)))
tf_idf = counts * idf / np.linalg.norm(counts * idf, axis=1, keepdims=True)
assert np.allclose(tf_idf, TfidfVectorizer().fit_transform(texts).toarray())


def print_row(name: str, values: np.ndarray) -> None:
    print(f"    {name:26}" + "".join(f"{x:7.2f}" if x else f"{'.':>7}" for x in values))


header = " " * 30 + "".join(f"{word:>7}" for word in words)
print(header)
print_row("idf", idf)
for text, row in zip(texts, tf_idf, strict=True):
    print_row(f'"{text}"', row)
assert words[idf.argmin()] == "the" and idf.min() == 1
lesson.say(f"""Two texts about sport, and two about finance. "the" is in all four and gets the least weight,
    1. "cup" is in one, and gets {idf[words.index("cup")]:.2f}.""")

# %% [markdown]
# ## 2. Two ways to weigh the words
#
# **Naive Bayes** (朴素贝叶斯) pretends that each class draws its words one by one from a bag of its own:
#
#     P(class | text) ∝ P(class) · Π P(word | class)
#     P(word | class) = (its count in the class + α) / (the sum of that over all words)
#
# Without α, one word that a class never used would rule it out. The logarithm makes the product a sum, so each
# word has a weight, and the weights are added up.
#
# A **support vector machine** (支持向量机) adds weights too, but *fits* them. With y = ±1 for the class, it wants
# y w·x ≥ 1 for each text, a margin, with weights as small as possible:
#
#     loss = ½ |w|² + Σ max(0, 1 − y w·x)²          dw = w − 2 Σ max(0, 1 − y w·x) y x
#
# The capsules' margin loss (lesson 08) is the same idea.

# %%
lesson.heading("2. Naive Bayes (朴素贝叶斯) and the SVM (支持向量机)")
smoothed = np.array([counts[labels == j].sum(axis=0) for j in range(2)]) + 1  # α = 1
chance = smoothed / smoothed.sum(axis=1, keepdims=True)  # P(word | class)

y, w = np.where(labels == 0, 1, -1), np.zeros(len(words))
for _ in range(200):
    shortfall = np.maximum(0, 1 - y * (tf_idf @ w))
    w -= 0.1 * (w - 2 * (shortfall * y) @ tf_idf)
assert np.allclose(w, LinearSVC(fit_intercept=False).fit(tf_idf, y).coef_[0], atol=1e-3)

print(header)
print_row("P(word | sport)", chance[0])
print_row("P(word | finance)", chance[1])
print_row("Bayes: ln of their ratio", np.log(chance[0] / chance[1]))
print_row("SVM: weight for sport", w)

query = np.isin(words, ["team", "lost", "money"]).astype(int)
joint = 0.5 * (chance**query).prod(axis=1)
posterior = joint / joint.sum()
assert np.allclose(posterior, MultinomialNB(alpha=1).fit(counts, labels).predict_proba(query[None]))
assert words[w.argmax()] == "team" and words[w.argmin()] == "bank"
lesson.say(f"""For "team lost money", multiply three columns and the prior of 0.5: {joint[0]:.5f} for sport
    and {joint[1]:.5f} for finance. So Naive Bayes says {classes[posterior.argmax()]}, with
    {posterior.max():.0%}. It counts its weights and the SVM fits them, but both lean most on "team" and
    "bank".""")

# %% [markdown]
# ## 3. Why KNN collapses
#
# **K nearest neighbours** (K-近邻) learns nothing: a query q takes the commonest class of its k = 14 nearest
# training texts. Tf-idf vectors have length 1, so
#
#     |q − x|² = |q|² + |x|² − 2 q·x = 2 − 2 cos(q, x)
#
# and the Euclidean distance ranks them just as the cosine does. With one exception. A text with no countable
# word has the vector 0, and |q − 0|² = 1. That beats every real text whose cosine with q is below ½.

# %%
lesson.heading("3. Why KNN (K-近邻) collapses")
corpus = lesson_corpora.news()
parts, rng = Partition.of(corpus), np.random.default_rng(0)
vectorizer = TfidfVectorizer()  # by default it drops words of one character
known, known_labels = vectorizer.fit_transform(parts.training.texts), np.array(parts.training.labels)
queries = vectorizer.transform(parts.validation.texts)
asked = rng.permutation(np.flatnonzero(queries.getnnz(axis=1)))[: lesson.size(500, quick=100)]  # so |q| = 1
queries, truth, K = queries[asked], np.array(parts.validation.labels)[asked], 14

cosines = (queries @ known.T).toarray()  # [queries, training texts]
empty = known.getnnz(axis=1) == 0
if not empty.any():
    lesson.say("This corpus has no empty training text. Sogou has about a dozen, so we blank 12 at random.")
    empty[rng.permutation(len(empty))[:12]] = True
    cosines[:, empty] = 0
distances = np.sqrt(np.maximum(0, 1 + ~empty - 2 * cosines))  # |x|² is 1, or 0 for an empty text

print(f"    {'distance':26}{'neighbours that are empty':>26}{'accuracy':>10}")
accuracy, empty_share = {}, {}
for name, far in {
    "Euclidean": distances,
    "Euclidean, no empty texts": np.where(empty, np.inf, distances),
    "cosine": 1 - cosines,
}.items():
    nearest = np.argpartition(far, K, axis=1)[:, :K]
    answers = [Counter(known_labels[row]).most_common(1)[0][0] for row in nearest]
    accuracy[name], empty_share[name] = np.mean(answers == truth), empty[nearest].mean()
    print(f"    {name:26}{empty_share[name]:26.0%}{accuracy[name]:10.1%}")

kth = np.partition(distances[:, ~empty], K - 1, axis=1)[:, K - 1]
real = np.flatnonzero(~empty)[0]
assert np.isclose(distances[0, real], np.linalg.norm((queries[0] - known[real]).toarray()))
assert empty_share["Euclidean"] > 100 * empty.mean() and empty_share["cosine"] < 0.05
lesson.say(f"""Only {empty.sum()} of {len(empty):,} training texts are empty. But they lie at distance 1 from
    every query, and for {np.mean(kth > 1):.0%} of {len(asked)} validation texts that is nearer than the {K}th
    real neighbour. So the same few texts vote on nearly everything.""")
cost = accuracy["cosine"] - accuracy["Euclidean"]
if cost > 2 * np.sqrt(0.5 / len(asked)):  # two standard errors of a difference, at their largest
    lesson.say(f"""That costs {100 * cost:.0f} points. The paper concludes from its 31.47% that KNN does not
        suit text. More likely it met this accident.""")
else:
    lesson.say("With so few queries and these labels, the effect on accuracy is within the noise.")

if (copied := np.mean(kth < 0.01)) > 0.02:
    lesson.say(f"""The bar at 0 is another flaw of the corpus: {copied:.0%} of the queries have {K} or more
        training texts with the very same vector.""")

page, axes = lesson.figure(1, 1, (8.5, 4.2))
bins = np.linspace(0, 1.45, 59)
axes.hist(kth, bins, color=BLUE, label=f"the {K}th nearest real text")
axes.hist(
    distances[:, ~empty].min(axis=1), bins, histtype="step", color="black", label="the nearest real text"
)
axes.axvline(1, color=ORANGE, linewidth=3, linestyle="--", label="any empty text")
axes.set(xlabel="Euclidean distance from the query", ylabel="queries")
axes.set_title("An empty text is nearer than most real neighbours")
axes.legend(loc="upper left", bbox_to_anchor=(0.1, 1))
lesson.show(page, "10_knn")

# %% [markdown]
# ## 4. One LSTM unit
#
# The networks learn their own features. The **CNN** (卷积神经网络) and **CapsNet** both start with lesson 04's
# convolution; then one pools, and the other routes (lesson 03). The **LSTM** (长短期记忆网络) instead reads word by
# word, and carries a memory c. From the word x and its last output h it computes four numbers, x W + h U + b:
#
#     i, f, o = sigmoid of three of them      gates between 0 and 1: write, keep, show
#     g = tanh of the fourth                  what to write
#     c = f c + i g
#     h = o tanh(c)
#
# While f is near 1, the memory and its gradient pass unchanged. We set one unit by hand: it adds up praise and
# blame, and forgets at "but".

# %%
lesson.heading("4. One LSTM (长短期记忆网络) unit, set by hand")
sentence = ["warm", "and", "funny", "but", "too", "long"]
x = np.array([[1.0, 0], [0, 0], [1, 0], [0, 1], [0, 0], [-1, 0]])  # each word: its praise; is it "but"?
W = np.array([[0.0, 0, 2, 0], [0, -8, 0, 0]])  # columns: i, f, g, o
U, b = np.array([[0.0, 0, 0, 1]]), np.array([3.0, 4, 0, 2])

c, h, memories = 0.0, 0.0, []
print(f"    {'word':26}{'keep f':>7}{'i * g':>7}{'c':>7}{'h':>7}")
for word, vector in zip(sentence, x, strict=True):
    z = vector @ W + h * U[0] + b
    (i, f, _, o), g = 1 / (1 + np.exp(-z)), np.tanh(z[2])
    c = f * c + i * g
    h = o * np.tanh(c)
    memories.append(c)
    print_row(word, np.array([f, i * g, c, h]))
assert np.isclose(h, ops.lstm(Tensor(x[None]), Tensor(W), Tensor(U), Tensor(b)).item())
assert x[:, 0].sum() > 0 > h and memories[3] < 0.1 * memories[2]
lesson.say("""Counting finds two kind words and one unkind. The LSTM wipes its memory at "but", and ends
    negative. The library's ops.lstm gives the same last output. A trained LSTM must find such gates for
    itself.""")

# %% [markdown]
# ## 5. The contest (Table 5)
#
# `compare` trains every contender on the same split, once for each seed. The classical methods are run with
# care here: Naive Bayes and the SVM also count pairs of neighbouring words, and KNN uses the cosine.

# %%
lesson.heading("5. All six on the same texts (Table 5)")
classical = {"Naive Bayes": "naive-bayes", "SVM": "svm", "KNN": "knn"}
neural = {name: lesson_corpora.small(name.lower()) for name in ("CNN", "LSTM", "CapsNet")}
result = compare(lesson_corpora.sample(corpus, 4000), classical | neural, seeds=lesson.size(3, quick=1))
lesson_corpora.print_table(result)

best_classical, best_neural = (
    max(family, key=lambda name: result.mean(name, "validation")) for family in (classical, neural)
)
lesson.say(f"""The paper has CapsNet ahead of the CNN and the LSTM. On our validation texts the best network is
    {best_neural}, and the best classical method {best_classical}. On the test texts, with 95% intervals:""")
for pair in ("CapsNet", "CNN"), ("CapsNet", "LSTM"), (best_neural, best_classical):
    lesson_corpora.print_verdict(result, *pair)
lesson.say("""Lesson 11 explains the intervals. A network must also learn its word vectors, so the order may
    change with more texts. But a counting method is cheap: run one before you praise any network.""")

page, axes = lesson.figure(1, 1, (8.5, 4))
percents = {name: result.percents(name) for name in result.runs}
lesson_corpora.plot_seeds(axes, percents, f"{corpus.format}: a subset, and small networks")
lesson.show(page, "10_baselines")
lesson_corpora.full_experiment("baselines table5")

# %%
lesson.heading("Try next")
lesson.say("""In part 3, set K to 5, and then to 100. When can a dozen empty texts no longer carry the vote?
    Then double the texts in part 5, and see which contender gains most.""")
