# %% [markdown]
# # 09 · From text to numbers (文本预处理)
#
# Sections 0 and 3.1 of the paper.
#
# A network takes numbers, and Chinese does not even put spaces between its words.
#
# **How does a text become a list of word numbers? What about words that training never saw? And how must we
# split the texts, so that the test is honest?**
#
# The Chinese headlines here are about sport, finance and education. They are invented: model-written and
# model-labelled. They show the steps, and are far too few to measure anything.

# %%
from collections import Counter

import numpy as np

from minicaps import nn, read_corpus
from minicaps.course import lesson
from minicaps.data.split import split
from minicaps.data.stop_words import BUILT_IN
from minicaps.kernels import Array
from minicaps.text.pieces import Pieces, ngrams
from minicaps.text.tokens import Tokenizer
from minicaps.text.vocabulary import Vocabulary, chi_square
from minicaps.visual import style
from minicaps.visual.style import BLUE, ORANGE

lesson.start()
headlines = lesson.headlines()
labels = [headline.label for headline in headlines]

# %% folded
# fmt: off
ENGLISH = {
    "主队": "home-team", "在": "in", "决赛": "final", "的": "'s", "最后": "last", "一分钟": "minute",
    "进球": "score", "夺得": "win", "了": "-ed", "冠军": "title", "今年": "this-year", "中": "during",
    "比赛": "match", "学生": "student", "银行": "bank", "大学": "university", "宣布": "announce",
    "表示": "say", "为": "for", "全国": "nationwide", "专家": "expert", "利率": "rate",
}
# fmt: on


def shown(words: list[str]) -> str:
    """The words, and below them their meanings in English."""
    return " / ".join(words) + "\n" + " / ".join(ENGLISH.get(word, "?") for word in words)


# %% [markdown]
# ## 1. Words, and stop words
#
# **Word segmentation** (分词) cuts a text into words. The paper uses jieba, which finds the most likely way
# to cover a text with the words of its dictionary. For Chinese, the library's `Tokenizer` calls rjieba, a
# faster edition of jieba. It cuts English at spaces and punctuation.
#
# **Stop words** (停用词) are so common that they say little about the class, and the paper removes them. Be
# careful with published lists, because many contain "not". The library removes none unless you ask. Here is
# one headline: as written, cut into words, and without its stop words.

# %%
example = headlines[0]
words = Tokenizer()(example.text)
kept = [word for word in words if word not in BUILT_IN["chinese"]]
assert "".join(words) == example.text and len(kept) < len(words)
assert kept == Tokenizer(stop_words=BUILT_IN["chinese"])(example.text)
lesson.verbatim(f"{example.text}\n{example.english}\n\n{shown(words)}\n\n{shown(kept)}")

# %% [markdown]
# ## 2. Feature selection (特征选择)
#
# Which words should we keep? Either the frequent ones, or those that separate the classes. To find the second
# kind, make a table for each word. It has a column for each class, and two rows, which count the texts with
# and without the word. **Chi-square** (卡方) measures how far each cell's count $O$ is from the count $E$
# that chance would give:
#
#     E = (R C) / N                 the cell's row total, times its column total, over all texts
#     χ² = Σ (O − E)² / E           a sum over the cells

# %%
texts = [Tokenizer()(headline.text) for headline in headlines]
counts = Counter(word for text in texts for word in text)
classes = sorted(set(labels))


def table_of(word: str) -> Array:
    """[with the word or without it, class] -> number of texts"""
    observed = np.zeros((2, len(classes)), int)
    for text, label in zip(texts, labels, strict=True):
        observed[int(word not in text), classes.index(label)] += 1
    return observed


chi2 = {}
for word in counts:
    observed = table_of(word)
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / len(texts)
    chi2[word] = ((observed - expected) ** 2 / expected).sum()
by_library = chi_square(texts, labels)
assert all(np.isclose(chi2[word], by_library[word]) for word in counts)

frequent, separating = (sorted(counts, key=lambda word: -score[word])[:5] for score in (counts, chi2))
assert frequent[0] in BUILT_IN["chinese"] and not set(separating) & set(BUILT_IN["chinese"])
assert "比赛" in separating and "中" in separating
rows = [[f"{word} {ENGLISH[word]}", *table_of(word)[0], f"{chi2[word]:.1f}"] for word in ("的", "比赛", "中")]
lesson.table(["headlines with the word", *classes, "χ²"], rows)

# %% [markdown]
# The most frequent words are small words that every class uses. Chi-square finds the topics. With so few
# texts it also finds an accident: the word for "during" (中) appears only in sport.

# %%
both = list(dict.fromkeys(frequent + separating))
has_font = style.can_draw("".join(both))
if not has_font:
    lesson.say(style.FONT_HINT)
page, (left, right) = lesson.figure(1, 2, (9, 4.4), sharey=True)
names = [f"{word if has_font else ''} {ENGLISH.get(word, f'word {n}')}" for n, word in enumerate(both, 1)]
left.barh(names, [counts[word] for word in both], color=ORANGE)
left.set(title="How frequent", xlabel="times in the headlines", ylabel="word")
left.locator_params(axis="x", integer=True)
left.invert_yaxis()
right.barh(names, [chi2[word] for word in both], color=BLUE)
right.set(title="How well it separates the classes", xlabel="χ²")
lesson.show(page, "09_feature_selection")

# %% [markdown]
# ## 3. Numbers, and texts of different lengths
#
# The **vocabulary** (词表) gives a number to each word that we keep. Number 0 stands for every other word.
# Build it from the training texts alone. Otherwise the test texts have helped to make the model.
#
# The paper then gives all texts one length, 100 for news and 150 for reviews. It cuts longer texts
# (**truncation**, 截断), and puts zeros before shorter ones (**padding**, 填充). Here are three headlines,
# brought to the length 8:

# %%
vocabulary = Vocabulary.build(texts)  # most frequent first; max_words and selection="chi2" would choose
number = {word: n for n, word in enumerate(vocabulary.words)}
ids = [[number.get(word, 0) for word in text] for text in texts]
assert ids[0] == vocabulary.encode(texts[0]).tolist() and vocabulary.encode(["胶囊"]) == [0]

cut = [ids[n][:8] for n in (0, 5, 4)]
assert Tokenizer(max_tokens=8)(example.text) == words[:8]
lesson.verbatim(np.array([[0] * (8 - len(text)) + text for text in cut]))

# %% [markdown]
# The library cuts texts too, but never pads them. It puts all the words in one list, and notes where each
# text starts:

# %%
packed = nn.Batch.of(cut)
lesson.verbatim(f"ids     {packed.ids}\noffsets {packed.offsets}")

# %%
reviews = read_corpus("rotten-tomatoes")
sentences = Tokenizer().tokenize_all(reviews.texts)[0]
lengths = np.array([len(sentence) for sentence in sentences])
waste = 1 - lengths.mean() / lengths.max()
lesson.say(f"""Take {len(lengths):,} real sentences from film reviews. If we padded them to the longest, which
    has {lengths.max()} words, then {waste:.0%} of all the work would be spent on zeros.""")

# %% [markdown]
# ## 4. The 16:4:5 split, and duplicates
#
# The **training set** (训练集) sets the weights, the **validation set** (验证集) chooses the epoch, and the
# **test set** (测试集) is used once, at the end. The paper's 16:4:5 means one fifth for the test, and one
# fifth of the rest for validation.
#
# News is often reprinted. If one copy is in the training set and another in the test set, memory looks like
# skill. To measure this, we copy one fifth of the film sentences. Our "model" only looks a text up among its
# training texts, and otherwise says "positive". It understands nothing, so an honest test should give it 50%.

# %%
rng = np.random.default_rng(0)
rows = np.concatenate([np.arange(len(lengths)), rng.permutation(len(lengths))[: len(lengths) // 5]])
all_texts, all_labels = [reviews.texts[n] for n in rows], [reviews.labels[n] for n in rows]
splits = {
    "shuffled rows": np.split(rng.permutation(len(rows)), [len(rows) * 16 // 25, len(rows) * 20 // 25]),
    "copies kept together": split(all_texts, all_labels, (16, 4, 5), seed=0),  # the library's way
}

seen, accuracy, rows = {}, {}, []
for name, (training, validation, test) in splits.items():
    memory = {all_texts[n]: all_labels[n] for n in training}
    seen[name] = sum(all_texts[n] in memory for n in test)
    accuracy[name] = np.mean([memory.get(all_texts[n], "positive") == all_labels[n] for n in test])
    rows.append([name, len(training), len(validation), len(test), seen[name], f"{accuracy[name]:.1%}"])

assert seen["copies kept together"] == 0 and accuracy["shuffled rows"] > 0.55
lesson.table(["split", "training", "validation", "test", "seen before", "accuracy"], rows)

# %% [markdown]
# Shuffling the rows gives the model an accuracy that it has not earned. The library keeps all copies in one
# part, and texts with the same words in the same order count as copies. A test set that is published with its
# training set cannot be repaired like this. Sogou's has such copies, so `minicaps train sogou` also reports
# the accuracy without them.

# %%
page, (left, right) = lesson.figure(1, 2, (10, 3.8))
left.fill_between(range(len(lengths)), np.sort(lengths), color=BLUE, linewidth=0, label="words")
left.fill_between(
    range(len(lengths)), np.sort(lengths), lengths.max(), color="0.85", linewidth=0, label="padding"
)
left.set(
    title=f"Padded to one length: {waste:.0%} zeros", xlabel="sentences, shortest first", ylabel="position"
)
left.margins(0)
left.legend(loc="upper left", frameon=True)
bars = right.bar(list(accuracy), [100 * x for x in accuracy.values()], color=[ORANGE, BLUE], width=0.6)
right.bar_label(bars, fmt="%.1f", padding=3)
right.set(title="A model that only memorises", xlabel="split", ylabel="test accuracy (%)", ylim=(0, 70))
lesson.show(page, "09_padding_and_duplicates")

# %% [markdown]
# ## 5. Word pieces (子词)
#
# Every word that training never saw gets the number 0, so its meaning is lost. But "boringly" looks much like
# "boring". So we cut each word into **pieces**. The pieces of a Chinese word are its characters. For other
# words, mark the two ends with `<` and `>`, and take every four neighbouring characters:

# %%
assert ngrams("决赛") == ["决", "赛"] and ngrams("dull") == ["<dul", "dull", "ull>"]
lesson.verbatim(
    "\n".join(" ".join([word, "→", *ngrams(word)]) for word in ("决赛", "比赛", "boring", "boringly"))
)

# %% [markdown]
# Each piece $p$ has a vector $e_p$. A new word's vector $x$ is made from its $m$ known pieces. Dividing by
# $√m$ keeps long words from having long vectors, as in lesson 08:
#
#     x = (Σ_p e_p) / √m
#
# Do pieces hold any meaning? As a quick test, let a piece's vector be a single number, found by counting. It
# is above 0 if the piece appears more often in positive training sentences. Then we classify the other
# sentences by their new words *alone*.

# %%
training, others = split(reviews.texts, reviews.labels, (4, 1), seed=0)
positive = np.array(reviews.labels) == "positive"
total, balance = Counter(), Counter()
for n in training:
    for piece in {piece for word in sentences[n] for piece in ngrams(word)}:
        total[piece] += 1
        balance[piece] += 1 if positive[n] else -1
score = {piece: balance[piece] / (total[piece] + 10) for piece in total}  # + 10: a rare piece stays near 0


def score_of(word: str) -> float:
    known = [score[piece] for piece in ngrams(word) if piece in score]
    return sum(known) / max(len(known), 1) ** 0.5


pieces = Pieces("ngrams", list(score), np.array(list(score.values()))[:, None])
assert np.isclose(pieces.vectors_of(["boringly"]).item(), score_of("boringly"))  # the library agrees

known_words = {word for n in training for word in sentences[n]}
sums = np.array([sum(score_of(word) for word in sentences[n] if word not in known_words) for n in others])
right = ((sums > 0) == positive[others])[sums != 0]
assert right.mean() > 0.53 and "boringly" not in known_words and score_of("boringly") < 0
lesson.say(f"""Training never saw "boringly", but its pieces give it the score {score_of("boringly"):.2f}. Of
    the {len(others):,} other sentences, {len(right):,} have a new word with a score. These words alone give the
    right class for {right.mean():.0%} of them. That is weak evidence, but without pieces these words would give
    none.""")

# %% [markdown]
# The paper uses whole words only. The library's default training uses pieces too, and learns their vectors by
# gradient descent. A word of the vocabulary then has one more vector in its sum, which belongs to that word
# alone.
#
# ## Try next
#
# Cut the headlines with `Tokenizer(unit="characters")`, which needs no dictionary, and rank the characters
# with `chi_square`. Which of them separate the classes best? To see how your own data is read, run
# `minicaps inspect FILE`.

# %%
lesson.finish()
