# %% [markdown]
# # 13 · Binary sentiment (二分类)
#
# Section 3.3 of the paper, and its Figure 7.
#
# The paper's second task is to tell positive film reviews from negative ones. It argues that capsules win because
# they keep the relations between the parts of a text, which pooling loses. Sentiment should be the place to see
# it: "not good but bad" and "not bad but good" have the same words.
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

from minicaps import compare, nn, read_corpus
from minicaps.course import lesson, lesson_corpora
from minicaps.data.partition import Partition
from minicaps.experiments.baselines import run_baseline
from minicaps.text.tokens import Tokenizer

lesson.start("Lesson 13: binary sentiment (二分类)")

# %% [markdown]
# ## 1. A task on which a bag of words can only guess
#
# We make sentences from a template, in twins that swap two adjectives, and so their verdict. A **bag of words**
# (词袋) gets the same counts from both twins. Whatever it does with them, it gives both one answer, and exactly one
# is right. No amount of training can lift it above 50%.
#
# The same argument holds for a bag of **n-grams**, runs of n words, if no run reaches from "not" or "but" to its
# adjective. So we can make the task harder, by putting `gap` words between them.

# %%
lesson.heading("1. Twins: the same words, the opposite verdict")
KIND = ["good", "funny", "clever", "moving", "fresh", "warm"]
UNKIND = ["bad", "dull", "silly", "flat", "stale", "cold"]


def sentence(subject: str, denied: str, meant: str, gap: int) -> str:
    very, aside = "very " * gap, "as far as i can tell"
    return f"the {subject} is not {very}{denied} {aside} but {very}{meant} {aside}"


def ngrams(text: str, n: int) -> Counter[tuple[str, ...]]:
    words = text.split()
    return Counter(tuple(words[start : start + n]) for start in range(len(words) - n + 1))


print(
    f"    positive: {sentence('plot', 'bad', 'good', 1)}\n    negative: {sentence('plot', 'good', 'bad', 1)}\n"
)
print(
    f"    {'n-grams that only the first twin has':38}" + "".join(f"{f'n = {n}':>7}" for n in (1, 2, 3, 5, 7))
)
for gap in 0, 1, 2, 6:
    first, second = sentence("plot", "bad", "good", gap), sentence("plot", "good", "bad", gap)
    own = {n: (ngrams(first, n) - ngrams(second, n)).total() for n in (1, 2, 3, 5, 7)}
    print(f"    {f'with a gap of {gap}':38}" + "".join(f"{count:7}" for count in own.values()))
    assert all((count == 0) == (n < gap + 2) for n, count in own.items())
lesson.say("""The gap is the number of "very"s. To tell the twins apart, a model must see gap + 2 words at
    once: "not", the gap and the adjective. A bag of words (词袋), with n = 1, never can.""")

# %% [markdown]
# ## 2. Who sees the order?
#
# Routing adds up votes, and a sum has no order (lesson 03). So to the class capsules, a text is a bag of whatever
# the layers below have found. All that a capsule network knows of order comes from its **receptive field**
# (感受野, lesson 06): 3 words for CapsNet, and 3 + 2 + 2 = 7 for the improved net. We can predict where each must
# fail, before training it. Where it *can* succeed, it still has to learn how.
#
# Twins stay on the same side of the split, and the test has only pairs of adjectives that training never had.

# %%
lesson.heading("2. Who sees the order?")
pairs = np.random.default_rng(0).permutation(list(product(KIND, UNKIND)))
SUBJECTS = ["plot", "acting", "music", "ending", "script", "film"]


def twins(adjectives: np.ndarray, gap: int) -> tuple[list[str], list[str]]:
    texts = [
        sentence(subject, *order, gap)
        for subject, (kind, unkind) in product(SUBJECTS, adjectives)
        for order in [(unkind, kind), (kind, unkind)]
    ]
    return texts, ["positive", "negative"] * (len(texts) // 2)


# With two classes, a deep capsule net can saturate at the other lessons' rate and stay at 50%. We go slower.
GENTLE = replace(lesson_corpora.RECIPE, learning_rate=0.003, embedding_boost=3)
FOR_TWINS = replace(GENTLE, dropout=0, epochs=lesson.size(12, quick=6))
models = {  # each with the number of words that it sees at once
    "bag of words": (make_pipeline(CountVectorizer(), LinearSVC()), 1),
    "routing alone": (lesson_corpora.small("capsnet", ngram=1), 1),
    "CapsNet": (lesson_corpora.small("capsnet"), 3),
    "Improved": (lesson_corpora.small("improved"), 7),
}
gaps = lesson.size([0, 1, 2, 4, 6], quick=[0, 2])
accuracy = np.zeros((len(models), len(gaps)))
blind = np.array([[field < gap + 2 for gap in gaps] for _, field in models.values()])
for column, gap in enumerate(gaps):
    training, validation, test = (twins(part, gap) for part in np.split(pairs, [24, 28]))
    for row, (name, (model, _)) in enumerate(models.items()):
        if name == "bag of words":
            scores = model.fit(*training).decision_function(test[0])
        else:
            model.set_params(recipe=FOR_TWINS).fit(*training, validation=validation)
            ids = [model.vocabulary_.encode(text.split()) for text in test[0]]
            scores = np.diff(model.network_.scores(nn.Batch.of(ids)))[:, 0]  # positive minus negative
        accuracy[row, column] = 100 * np.mean((scores > 0) == (np.array(test[1]) == "positive"))
        if blind[row, column]:
            assert np.allclose(scores[::2], scores[1::2], atol=1e-4)  # the twins get the same score

lesson.say(f"""Each model trains on {len(training[0])} such sentences, and is tested on {len(test[0])} with
    new pairs of adjectives. "Routing alone" is CapsNet with filters one word wide. A star marks a model that
    sees too few words.""")
print(f"    {'accuracy (%)':16}{'sees':>5}" + "".join(f"{f'gap {gap}':>9}" for gap in gaps))
for (name, (_, field)), row, stars in zip(models.items(), accuracy, blind, strict=True):
    cells = "".join(f"{x:8.0f}{'*' if star else ' '}" for x, star in zip(row, stars, strict=True))
    print(f"    {name:16}{field:5}{cells}")
assert (accuracy[0] == 50).all() and accuracy[~blind].max() > 90
lesson.say(f"""Every starred model gave both twins the same score, as predicted. Of the {(~blind).sum()} other
    runs, {(accuracy[~blind] > 90).sum()} learned the task to over 90%: a model must see far enough, and then
    still has to learn. Routing by itself is as blind to order as a bag of words: it is the windows below it
    that see order, and only as far as they reach.""")

page, axes = lesson.figure(1, 1, (8.5, 4))
page.colorbar(
    axes.imshow(accuracy, cmap="Blues", vmin=50, vmax=100, aspect="auto"), label="test accuracy (%)"
)
for (row, column), x in np.ndenumerate(accuracy):
    note = "\nmust guess" if blind[row, column] else "\ndid not learn" * bool(x < 60)
    axes.text(column, row, f"{x:.0f}{note}", ha="center", va="center", color="white" if x > 78 else "black")
axes.set_xticks(range(len(gaps)), gaps)
axes.set_yticks(range(len(models)), [f"{name}\n(sees {field})" for name, (_, field) in models.items()])
axes.set(title="A capsule network sees order only inside its windows", ylabel="model (words seen at once)")
axes.set_xlabel('gap: words between "not" and its adjective')
lesson.show(page, "13_word_order")

# %% [markdown]
# ## 3. Real reviews (Figure 7)
#
# Our twins were built to defeat counting. Real reviewers are kinder: they say what they think several times over.
# We measure what order is worth on IMDB (Maas et al. 2011) with lesson 10's SVM, which counts words and pairs of
# words. Shuffle each review, and the words stay while the pairs become noise.
#
# The paper cuts reviews to 150 words. A review tends to give its verdict last, so the library keeps the end.

# %%
lesson.heading("3. Real reviews (Figure 7)")
WORDS = 60
imdb = replace(lesson_corpora.sample(read_corpus("imdb"), 2000), max_tokens=WORDS)
lesson.say(f"Of each review we keep the last {WORDS} words.")
networks = {
    name: lesson_corpora.small(name.lower()).set_params(recipe=GENTLE)
    for name in ("CNN", "CapsNet", "Zhao", "Improved")
}
seeds = lesson.size(3, quick=1)
result = compare(imdb, networks | {"SVM": "svm"}, seeds)
lesson_corpora.print_table(result)
lesson.say("""The paper has the improved net first, at 87.03%, then Zhao's at 86.50, the CNN at 86.00 and
    CapsNet at 85.94. It runs no SVM here. Our leads on the test texts, with 95% intervals (lesson 11):""")
for other in "Zhao", "CNN", "CapsNet", "SVM":
    lesson_corpora.print_verdict(result, "Improved", other)

# %%
rng, tokenizer, shuffled = np.random.default_rng(0), Tokenizer(max_tokens=WORDS, keep="end"), []
for seed in range(seeds):
    parts = Partition.of(imdb, seed)  # the same splits as above
    training_texts, test_texts = (
        [" ".join(rng.permutation(tokenizer(text))) for text in part.texts]
        for part in (parts.training, parts.test)
    )
    [answers] = run_baseline("svm", training_texts, parts.training.labels, [test_texts], tokenizer)
    shuffled.append(100 * np.mean(np.array(answers) == parts.test.labels))

kept = (np.mean(shuffled) - 50) / max(result.mean("SVM") - 50, 1)
print()
lesson.say(f"""With the words of every review shuffled, the SVM gets {np.mean(shuffled):.1f}% instead of
    {result.mean("SVM"):.1f}%: it keeps {kept:.0%} of its lead over guessing.""")
if kept > 0.75:
    lesson.say("""So most of what it finds lies in the words, not in their order. A good score on IMDB is no
        proof that a model reads structure; twins like ours test that directly.""")


page, axes = lesson.figure(1, 1, (8.5, 4))
percents = {name: result.percents(name) for name in result.runs} | {"SVM, words shuffled": shuffled}
lesson_corpora.plot_seeds(axes, percents, "IMDB reviews: a subset, and small networks")
lesson.show(page, "13_imdb")
lesson_corpora.full_experiment("figure7")

# %%
lesson.heading("Try next")
lesson.say("""Add Zhao's net to part 2: how many words does it see, and at which gap must it fail? Then add
    "lstm" and "cnn", as seeing 100 words. Why could this CNN, which flattens its pooled windows, solve even the
    widest gap?""")
