# %% [markdown]
# # 13 · Binary sentiment (二分类)
#
# Section 3.3 of the paper, and its Figure 7.
#
# The paper's second task is to tell positive film reviews from negative ones. It argues that capsules win because
# they keep the relations between the parts of a text, which pooling loses. Reviews should be a good test of
# this: "not good but bad" and "not bad but good" have the same words.
#
# **Which part of a capsule network sees word order? And how much does order matter in real reviews?**

# %%
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from minicaps import TextClassifier, compare, read_corpus
from minicaps.course import lesson, lesson_corpora
from minicaps.data.partition import Partition
from minicaps.experiments.baselines import run_baseline
from minicaps.kernels import Array
from minicaps.recipes import Recipe
from minicaps.text.tokens import Tokenizer

lesson.start()

# %% [markdown]
# ## 1. A task on which a bag of words can only guess
#
# We make pairs of sentences, which we call **twins**. They differ only in the order of two adjectives, so one
# is positive and the other negative. A **bag of words** (词袋) gets the same counts from both twins. So it gives
# both the same answer, and exactly one answer is right. No training can raise it above 50%.
#
# The same is true of a bag of **n-grams**, sequences of $n$ words, if no n-gram reaches from "not" or "but" to
# its adjective. So we can make the task harder with a **gap**: we put "very" between them, `gap` times.


# %%
def sentence(subject: str, denied: str, meant: str, gap: int) -> str:
    very, aside = "very " * gap, "as far as i can tell"
    return f"the {subject} is not {very}{denied} {aside} but {very}{meant} {aside}"


def ngrams(text: str, n: int) -> Counter[tuple[str, ...]]:
    words = text.split()
    return Counter(tuple(words[start : start + n]) for start in range(len(words) - n + 1))


sizes, rows = (1, 2, 3, 5, 7), []
for gap in 0, 1, 2, 6:
    first, second = sentence("plot", "bad", "good", gap), sentence("plot", "good", "bad", gap)
    only_first = [(ngrams(first, n) - ngrams(second, n)).total() for n in sizes]
    assert [count > 0 for count in only_first] == [n >= gap + 2 for n in sizes]
    rows.append([f"gap {gap}", *only_first])

lesson.table(
    ["class", "twins with a gap of 1"],
    [["positive", sentence("plot", "bad", "good", 1)], ["negative", sentence("plot", "good", "bad", 1)]],
)
lesson.table(["n-grams that only the first twin has", *(f"n = {n}" for n in sizes)], rows)

# %% [markdown]
# To see a difference between the twins, a model must see `gap + 2` words at once: "not", the gap, and the
# adjective. A bag of words has $n = 1$, so it never can.
#
# ## 2. Which layers see the order?
#
# Routing adds up votes, and a sum does not depend on their order (lesson 03). So for the class capsules, a text
# is a bag of the features that the layers below have found. All that a capsule network knows about order comes
# from its **receptive field** (感受野, lesson 06): 3 words for CapsNet, and 3 + 2 + 2 = 7 for the improved network.
# So we can predict where each one must fail, before we train it.
#
# "Routing alone" is CapsNet with filters that are one word wide. Twins always go into the same part of the
# split, and the test has only pairs of adjectives that training never had.

# %%
GOOD = ["good", "funny", "clever", "moving", "fresh", "warm"]
BAD = ["bad", "dull", "silly", "flat", "stale", "cold"]
SUBJECTS = ["plot", "acting", "music", "ending", "script", "film"]
pairs = np.random.default_rng(0).permutation(list(product(GOOD, BAD)))
recipe = Recipe(learning_rate=0.001, embedding_boost=8, batch_size=32, dropout=0, initial_length=1)


def twins(adjectives: Array, gap: int) -> tuple[list[str], list[str]]:
    texts = [
        sentence(subject, *order, gap)
        for subject, (good, bad) in product(SUBJECTS, adjectives)
        for order in [(bad, good), (good, bad)]
    ]
    return texts, ["positive", "negative"] * (len(texts) // 2)


def twin_scores(model: TextClassifier, gap: int) -> Array:
    """Train, and give [test pairs, 2]: the score of each twin. Above 0 means positive."""
    training, validation, (texts, _) = (twins(part, gap) for part in np.split(pairs, [24, 28]))
    if not isinstance(model, TextClassifier):
        return np.reshape(model.fit(*training).decision_function(texts), (-1, 2))
    model.set_params(recipe=recipe, epochs=lesson.size(30, quick=1)).fit(*training, validation=validation)
    return np.diff(model.network_.scores(model.encode(texts)[0])).reshape(-1, 2)


# %%
models = {  # each with the number of words that it sees at once
    "bag of words": (make_pipeline(CountVectorizer(), LinearSVC()), 1),
    "routing alone": (lesson_corpora.small("capsnet", ngram=1), 1),
    "CapsNet": (lesson_corpora.small("capsnet"), 3),
    "Improved": (lesson_corpora.small("improved"), 7),
}
gaps = lesson.size([0, 1, 2, 3, 6], quick=[1])
must_guess = np.array([[sees < gap + 2 for gap in gaps] for _, sees in models.values()])
scores = np.array([[twin_scores(model, gap) for gap in gaps] for model, _ in models.values()])
accuracy = 100 * np.mean((scores > 0) == [True, False], axis=(2, 3))  # [models, gaps]

assert np.allclose(scores[must_guess][..., 0], scores[must_guess][..., 1], atol=1e-4)
others, learned = np.sum(~must_guess), np.sum(accuracy[~must_guess] > 90)
assert (accuracy[0] == 50).all() and (lesson.QUICK or learned > others / 2)
lesson.table(
    ["test accuracy (%)", "words seen", *(f"gap {gap}" for gap in gaps)],
    [[name, models[name][1], *(f"{x:.0f}" for x in row)] for name, row in zip(models, accuracy, strict=True)],
)
lesson.say(f"""Every model that sees too few words gave both twins the same score, as we predicted. The other
    {others} runs see enough, but they still have to learn the task: {learned} of them got over 90%.""")

# %%
page, axes = lesson.figure(1, 1, (8.5, 4))
page.colorbar(
    axes.imshow(accuracy, cmap="Blues", vmin=50, vmax=100, aspect="auto"), label="test accuracy (%)"
)
for (row, column), x in np.ndenumerate(accuracy):
    note = f"{x:.0f}\nmust guess" if must_guess[row, column] else f"{x:.0f}"
    axes.text(column, row, note, ha="center", va="center", color="white" if x > 78 else "black")
axes.set_xticks(range(len(gaps)), gaps)
axes.set_yticks(range(len(models)), [f"{name}\n(sees {sees})" for name, (_, sees) in models.items()])
axes.set_title("A capsule network sees order only inside its windows")
axes.set_xlabel('gap: words between "not" and its adjective')
lesson.show(page, "13_word_order")

# %% [markdown]
# Routing by itself sees no more order than a bag of words. The windows below it see order, and only as far as
# they reach. Routing is good at something else: deciding which part belongs to which whole (lessons 16 and 17).
#
# ## 3. Real reviews (Figure 7)
#
# We built the twins so that counting fails. Real reviews are easier, because a writer gives an opinion several
# times. We use the IMDB reviews (Maas et al. 2011). The paper cuts each one to 150 words. We keep fewer, to save
# time, and we keep the end, because a review often gives its judgement last.

# %%
imdb = replace(lesson_corpora.sample(read_corpus("imdb"), 2000), max_tokens=60)
networks = {name: lesson_corpora.small(name.lower()) for name in ("CNN", "CapsNet", "Zhao", "Improved")}
seeds = lesson.size(3, quick=1)
lesson.say(f"We keep the last {imdb.max_tokens} words of each review. Training takes about 20 seconds.")
result = compare(imdb, networks | {"SVM": "svm"}, seeds)
lesson_corpora.print_table(result)

# %% [markdown]
# In the paper, the improved network is first with 87.03%. Zhao's gets 86.50%, the CNN 86.00% and CapsNet 85.94%.
# The paper runs no SVM here. These are our leads, with their 95% intervals (lesson 11).

# %%
lesson_corpora.print_verdict(result, "Improved", "Zhao", "CNN", "CapsNet", "SVM")

# %% [markdown]
# How much is word order worth here? The SVM of lesson 10 counts words, and pairs of neighbouring words. If we
# shuffle the words of each review, the words stay the same, and the pairs become random.

# %%
rng, tokenizer, shuffled = np.random.default_rng(0), Tokenizer(max_tokens=imdb.max_tokens, keep="end"), []
for seed in range(seeds):
    parts = Partition.of(imdb, seed)  # the same splits as above
    training_texts, test_texts = (
        [" ".join(rng.permutation(tokenizer(text))) for text in part.texts]
        for part in (parts.training, parts.test)
    )
    [answers] = run_baseline("svm", training_texts, parts.training.labels, [test_texts], tokenizer)
    shuffled.append(100 * np.mean(np.array(answers) == parts.test.labels))

before, after = result.mean("SVM"), np.mean(shuffled)
kept = (after - 50) / max(before - 50, 1)
assert kept > 0.75 or lesson.QUICK
lesson.say(f"""With shuffled words, the SVM gets {after:.1f}% instead of {before:.1f}%. It keeps {kept:.0%} of its
    lead over guessing.""")

# %%
page, axes = lesson.figure(1, 1, (8.5, 3.8))
percents = {name: result.percents(name) for name in result.runs} | {"SVM, words shuffled": shuffled}
lesson_corpora.plot_seeds(axes, percents, "IMDB reviews: a subset, and small networks")
lesson.show(page, "13_imdb")

# %% [markdown]
# So most of what the SVM finds is in the words, and not in their order. A good score on IMDB does not prove that
# a model reads the structure of a sentence. Twins like ours test that directly.

# %%
lesson_corpora.full_experiment("figure7")

# %% [markdown]
# ## Try next
#
# Add Zhao's network to part 2. How many words does it see, and from which gap on must it fail? Then add `"lstm"`
# and `"cnn"`. This CNN pools small windows, and flattens the result for a dense layer. Why could it solve even
# the widest gap?

# %%
lesson.finish()
