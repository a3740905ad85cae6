# %% [markdown]
# # 09 · From text to numbers (文本预处理)
#
# Sections 0 and 3.1 of the paper.
#
# A network takes numbers, and Chinese does not even put gaps between its words.
#
# **How does a text become a list of word numbers? And how must a corpus be split, for the test to be honest?**
#
# The Chinese headlines here are invented: model-written and model-labelled. They show the steps, and are far
# too few to measure anything.

# %%
from collections import Counter

import numpy as np

from minicaps import nn, read_corpus
from minicaps.course import lesson
from minicaps.data.split import split
from minicaps.data.stop_words import BUILT_IN
from minicaps.text.tokens import Tokenizer
from minicaps.text.vocabulary import Vocabulary, chi_square
from minicaps.visual import style
from minicaps.visual.style import BLUE, ORANGE

lesson.start("Lesson 09: from text to numbers (文本预处理)")
headlines = lesson.headlines()
labels = [headline.label for headline in headlines]
lesson.say(
    f"We follow {len(headlines)} model-written Chinese headlines about {', '.join(dict.fromkeys(labels))}."
)

# fmt: off
ENGLISH = {
    "主队": "home-team", "在": "in", "决赛": "final", "的": "'s", "最后": "last", "一分钟": "minute",
    "进球": "score", "夺得": "win", "了": "-ed", "冠军": "title", "今年": "this-year", "中": "during",
    "比赛": "match", "学生": "student", "银行": "bank", "大学": "university", "宣布": "announce",
    "表示": "say", "为": "for", "全国": "nationwide", "专家": "expert", "利率": "rate",
}
# fmt: on
if not lesson.can_print("汉字"):
    lesson.say(
        "This output cannot hold Chinese, so English stands in for it. PYTHONIOENCODING=utf-8 shows it."
    )


def shown(words: list[str]) -> str:
    return " / ".join(word if lesson.can_print(word) else ENGLISH.get(word, "?") for word in words)


# %% [markdown]
# ## 1. Words, and stop words
#
# **Word segmentation** (分词) puts the gaps in. The paper uses jieba, which finds the likeliest way to cover a
# text with the words of its dictionary. The library's `Tokenizer` calls jieba on Chinese, and cuts English at
# gaps and punctuation.
#
# **Stop words** (停用词) are so common that they say little about the class, and the paper drops them. Take
# care with ready-made lists: many hold "not". The library drops none unless you ask.

# %%
lesson.heading("1. Segmentation (分词) and stop words (停用词)")
example = headlines[0]
words = Tokenizer()(example.text)
kept = [word for word in words if word not in BUILT_IN["chinese"]]
assert "".join(words) == example.text and len(kept) < len(words)
assert kept == Tokenizer(stop_words=BUILT_IN["chinese"])(example.text)
print(f"    in English:  {example.english}")
if lesson.can_print(example.text):
    print(f"    as written:  {example.text}")
print(f"    segmented:   {shown(words)}")
print(f"    no stops:    {shown(kept)}")
lesson.say(
    f"{len(example.text)} characters became {len(words)} words, and {len(words) - len(kept)} were stop words."
)

# %% [markdown]
# ## 2. Feature selection (特征选择)
#
# Which words deserve a number? The frequent ones, or those that tell the classes apart. For the second, count
# the texts of each class that hold the word and that lack it, and compare with what chance would give:
#
#     χ² = Σ over the cells of (observed − expected)² / expected
#
#     expected = the cell's row total · its column total / all texts

# %%
lesson.heading("2. Feature selection (特征选择): frequent, or telling?")
texts = [Tokenizer()(headline.text) for headline in headlines]
counts = Counter(word for text in texts for word in text)
classes = sorted(set(labels))


def table_of(word: str) -> np.ndarray:
    """[holds the word or lacks it, class] -> number of texts"""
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

frequent, telling = (sorted(counts, key=lambda word: -score[word])[:5] for score in (counts, chi2))
for word in "的", "比赛":
    holding = ", ".join(f"{count} {name}" for count, name in zip(table_of(word)[0], classes, strict=True))
    print(f"    {shown([word])} is in {holding} headlines: chi-square {chi2[word]:.1f}")
print(f"    the most frequent:   {shown(frequent)}")
print(f"    the most telling:    {shown(telling)}")
assert frequent[0] in BUILT_IN["chinese"] and not set(telling) & set(BUILT_IN["chinese"])
assert "比赛" in telling and "中" in telling
lesson.say(f"""Frequency favours the little words that every class uses. Chi-square (卡方) finds the topics, and
    in so few texts also an accident: "{shown(["中"])}" happens to stand only in sport.""")

both = list(dict.fromkeys(frequent + telling))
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
right.set(title="How telling", xlabel="χ² with the class")
lesson.show(page, "09_feature_selection")

# %% [markdown]
# ## 3. Numbers, and one length
#
# The **vocabulary** (词表) numbers the words that we keep. Number 0 stands for every other word. Build it from
# the training texts alone, or the test has already helped to make the model.
#
# The paper then makes all texts one length, 100 for news and 150 for reviews: it cuts longer ones
# (**truncation**, 截断) and fills shorter ones with zeros in front (**padding**, 填充). The library cuts too,
# but never pads. It lays the texts end to end, and notes where each starts.

# %%
lesson.heading("3. The vocabulary (词表), truncation (截断) and padding (填充)")
vocabulary = Vocabulary.build(texts)  # most frequent first; max_words and selection="chi2" would choose
number = {word: n for n, word in enumerate(vocabulary.words)}
ids = [[number.get(word, 0) for word in text] for text in texts]
assert ids[0] == vocabulary.encode(texts[0]).tolist() and vocabulary.encode(["胶囊"]) == [0]
lesson.say(f"""The {len(counts)} different words get the numbers 1 to {len(vocabulary) - 1}, and any other word gets 0.
    Here are three headlines, of {len(ids[0])}, {len(ids[5])} and {len(ids[4])} words, brought to a length of 8:""")

cut = [ids[n][:8] for n in (0, 5, 4)]
assert Tokenizer(max_tokens=8)(example.text) == words[:8]
padded = np.array([[0] * (8 - len(text)) + text for text in cut])
packed = nn.Batch.of(cut)
print("    padded: " + str(padded).replace("\n", "\n            "))
print(f"    packed: {packed.ids}\n    starts: {packed.offsets[:-1]}")

reviews = read_corpus("rotten-tomatoes")
lengths = np.array([len(text) for text in Tokenizer().tokenize_all(reviews.texts)[0]])
waste = 1 - lengths.mean() / lengths.max()
lesson.say(f"""On {len(lengths):,} real sentences from film reviews, padding to the longest,
    {lengths.max()} words, would spend {waste:.0%} of all the work on zeros.""")

# %% [markdown]
# ## 4. The 16:4:5 split, and duplicates
#
# The **training set** (训练集) sets the weights, the **validation set** (验证集) picks the epoch, and the
# **test set** (测试集) is looked at once. The paper's 16:4:5 is a fifth for the test, and a fifth of the rest
# for validation.
#
# News is often reprinted. If one copy lands in training and another in the test, memory passes for skill. To
# see by how much, we reprint a fifth of the film sentences, and test a "model" that only learns by heart.

# %%
lesson.heading("4. The 16:4:5 split, and duplicates")
rng = np.random.default_rng(0)
rows = np.concatenate([np.arange(len(lengths)), rng.permutation(len(lengths))[: len(lengths) // 5]])
all_texts, all_labels = [reviews.texts[n] for n in rows], [reviews.labels[n] for n in rows]
splits = {
    "shuffled rows": np.split(rng.permutation(len(rows)), [len(rows) * 16 // 25, len(rows) * 20 // 25]),
    "copies kept together": split(all_texts, all_labels, (16, 4, 5), seed=0),  # the library's way
}

lesson.say("""We reprint a fifth of those sentences, and test a model that looks a text up among its training
    texts, and otherwise says "positive". It understands nothing, so it deserves 50%.""")
print(f"{'':22}{'training':>9}{'validation':>12}{'test':>7}{'seen before':>13}{'accuracy':>10}")
seen, accuracy = {}, {}
for name, (training, validation, test) in splits.items():
    memory = {all_texts[n]: all_labels[n] for n in training}
    seen[name] = sum(all_texts[n] in memory for n in test)
    accuracy[name] = np.mean([memory.get(all_texts[n], "positive") == all_labels[n] for n in test])
    print(f"{name:22}{len(training):9}{len(validation):12}{len(test):7}{seen[name]:13}{accuracy[name]:10.1%}")

assert seen["copies kept together"] == 0 and accuracy["shuffled rows"] > 0.55
lesson.say(f"""Shuffling rows gave it {100 * accuracy["shuffled rows"] - 50:.0f} points for nothing. The library's split
    keeps copies on one side. A test set that comes with a corpus cannot be mended so: Sogou's has such copies,
    and `minicaps train sogou` also reports the accuracy without them.""")

page, (left, right) = lesson.figure(1, 2, (10.5, 4))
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
right.set(
    title="A model that only memorises",
    xlabel="how the corpus was split",
    ylabel="test accuracy (%)",
    ylim=(0, 70),
)
lesson.show(page, "09_padding_and_duplicates")

# %%
lesson.heading("Try next")
lesson.say("""Cut the headlines with Tokenizer(unit="characters"), which needs no dictionary, and rank those
    tokens with chi_square. Which characters tell the classes apart? `minicaps inspect FILE` shows how your own
    data is read.""")
