# %% [markdown]
# # 12 · word2vec (词向量)
#
# Section 3.2.3 of the paper, and its Table 7.
#
# So far, every word vector began as random numbers, and learned only from the labels. **word2vec** (Mikolov et
# al. 2013) needs no labels: it gives similar vectors to words that have similar neighbours. But the paper finds
# that starting from such vectors lowers accuracy by 0.64 points.
#
# **How can a word's neighbours teach us its meaning? And does that help a classifier?**

# %%
import numpy as np

from minicaps import Tensor, compare, gradcheck, record
from minicaps.course import lesson, lesson_corpora
from minicaps.data.partition import Partition
from minicaps.kernels import Array
from minicaps.kernels.reference.word2vec import word2vec_steps
from minicaps.text.tokens import Tokenizer
from minicaps.text.vocabulary import Vocabulary
from minicaps.text.word2vec import train_word2vec
from minicaps.text.word_vectors import WordVectors
from minicaps.visual import style
from minicaps.visual.style import BLUE, GREY, ORANGE

lesson.start()

# %% [markdown]
# ## 1. A task that needs no labels
#
# Hide a word, and guess it from its **context** (上下文), the words around it. Each word has two vectors: an
# input vector $h$ for when it is in the context, and an output vector $o$ for when it is a possible answer.
# Their dot product is the score of that answer.
#
# A softmax over 50,000 answers would be slow. **Negative sampling** (负采样) asks a few yes-or-no questions
# instead. The true word should score high, and a few random words, the **negatives** (负样本), should score low:
#
#     p_k = σ(h · o_k)       the probability that answer $k$ is true; $σ$ is the sigmoid of lesson 10
#     loss = −Σ_k (t_k ln p_k + (1 − t_k) ln(1 − p_k))       $t_k$ is 1 for the true word, and 0 for a negative
#
# The sigmoid's slope is $σ (1 − σ)$. So the slope of the loss along a score is $−t (1 − p) + (1 − t) p$, which
# is just the error $p − t$. A score is a product, so the gradient of each factor holds the other factor:
#
#     dh = Σ_k (p_k − t_k) o_k
#     do_k = (p_k − t_k) h


# %%
def guess(h: Array, o: Array) -> tuple[Array, Array, Array, Array]:
    """An input h [E] and answers o [K, E], the true one first -> the loss, p [K], dh and do."""
    p, t = 1 / (1 + np.exp(-o @ h)), np.arange(len(o)) == 0
    loss = -np.log(np.where(t, p, 1 - p)).sum()
    return loss, p, (p - t) @ o, np.outer(p - t, h)


def as_op(h: Tensor, o: Tensor) -> Tensor:
    loss, _, dh, do = guess(h.data, o.data)
    return record(loss, [h, o], lambda grad: [grad * dh, grad * do])


# %% [markdown]
# In "our team won again", we hide "won" and guess it from "team". The negatives are "bank" and "rain". We take
# one step of gradient descent.

# %%
answers = ["won", "bank", "rain"]
h, o = np.array([1.0, 0.3]), np.array([[-0.3, 1.1], [0.9, -0.8], [-0.9, -0.5]])
loss, p, dh, do = guess(h, o)
RATE = 0.5  # 20 times the usual rate, so that we can see one step
new_h, new_o = h - RATE * dh, o - RATE * do
new_loss, new_p, _, _ = guess(new_h, new_o)

error = gradcheck(as_op, h, o)
assert new_loss < loss and new_p[0] > p[0] and new_p[1] < p[1]
numbers = np.array([o @ h, p, p - [1, 0, 0], new_p]).T
lesson.table(
    ["answer", "$o$", "$h · o$", "$p$", "error $p − t$", "$p$ after the step"],
    [[answers[k], o[k], *(f"{x:.2f}" for x in numbers[k])] for k in range(3)],
)
lesson.say(f"""The gradient $dh$ is {dh}, and the gradients are within {error:.0e} of finite differences. The step
    pulls "team" and "won" together, and pushes "bank" away. The loss falls from {loss:.2f} to {new_loss:.2f}.""")

# %%
page, axes = lesson.figure(1, 1, (6.6, 5.4), subplot_kw={"aspect": "equal"})
roles = ["team: the input", "won: the true word", "bank: a negative", "rain: a negative"]
colours, offsets = [GREY, BLUE, ORANGE, ORANGE], [(0, -19), (-32, -19), (0, 12), (0, 12)]
for k, (before, after) in enumerate(zip([h, *o], [new_h, *new_o], strict=True)):
    axes.plot(*before, marker="soXX"[k], color=colours[k], markersize=9)
    lesson.arrow(axes, after, colours[k], tail=before)
    axes.annotate(roles[k], before, xytext=offsets[k], textcoords="offset points", ha="center")
axes.axhline(0, color=GREY, linewidth=0.6)
axes.axvline(0, color=GREY, linewidth=0.6)
axes.set(xlim=(-1.5, 1.6), ylim=(-1.2, 1.5), xlabel="dimension 1", ylabel="dimension 2")
axes.set_title("Where each vector moves in one step")
lesson.show(page, "12_step")

# %% [markdown]
# ## 2. Skip-gram and CBOW
#
# The context is a window of several words, and there are two ways to use it.
#
# - **Skip-gram** (跳字模型) guesses once from each word. It is often described in the other direction: the centre
#   word guesses its context. Over a whole text, those are the same pairs of words.
# - **CBOW**, the continuous bag of words (连续词袋模型), guesses only once, from the mean of the words' vectors.
#   That is quicker, but it mixes each word with its neighbours.

# %%
inputs = np.array([[0.2, -0.6], h, [0, 0], [-0.3, 0.9], [0, 0], [0, 0]])  # our team won again, bank, rain
outputs, context, targets = np.zeros((6, 2)), [0, 1, 3], [2, 4, 5]
outputs[targets] = o

steps = {
    "skip-gram": np.array([-RATE * guess(inputs[word], o)[2] for word in context]),
    # Each word takes the mean's whole gradient, not a third of it, as in the original program.
    "CBOW": np.tile(-RATE * guess(inputs[context].mean(axis=0), o)[2], (3, 1)),
}
for method, step in steps.items():
    moved, window = inputs.copy(), np.array([[0, 2, 4]])  # start, centre, end
    word2vec_steps(moved, outputs.copy(), np.arange(4), window, np.array([targets]), RATE, method == "CBOW")
    assert np.allclose((moved - inputs)[context], step)  # the library agrees
lesson.table(["the step of", *["our", "team", "again"]], [[method, *step] for method, step in steps.items()])

# %% [markdown]
# Skip-gram corrects each word by its own error. CBOW moves all three words in the same way.
#
# ## 3. Millions of steps
#
# Two words that must guess the same answers are pulled in the same direction, even if they never appear
# together. We run skip-gram on the training texts, without their labels. Then we look at 16 words of four kinds,
# and measure how similar two words are by the cosine of their input vectors.

# %% folded
corpus = lesson_corpora.news()
if corpus.format == "Sogou news":
    listed = """比赛 match, 球员 player, 冠军 champion, 球队 team, 银行 bank, 基金 fund, 股票 shares,
        投资者 investor, 医院 hospital, 患者 patient, 治疗 treatment, 医生 doctor, 大学 university,
        考生 candidate, 高考 exam, 招生 admissions"""
else:
    listed = """movie, film, picture, documentary, dull, boring, predictable, silly, he, she, his, her,
        two, three, minutes, hours"""
names = [name.strip() for name in listed.split(",")]
chosen = [name.split()[0] for name in names]

# %%
texts = Partition.of(corpus).training.texts
tokens, _ = Tokenizer().fitted_to(texts).tokenize_all(texts)
vocabulary = Vocabulary.build(tokens, min_count=10)
numbered = [ids[ids > 0] for ids in map(vocabulary.encode, tokens)]  # 0 is a rare word: we leave it out
total = sum(map(len, numbered))
epochs = round(lesson.size(3_000_000, quick=600_000) / total)


def unit_vectors(vectors: Array) -> Array:
    centred = vectors[1:] - vectors[1:].mean(axis=0)  # all words share one direction, which says nothing
    return centred / np.linalg.norm(centred, axis=1, keepdims=True)


def nearest(unit: Array, row: int) -> list[str]:
    return [vocabulary.words[1 + other] for other in np.argsort(-(unit @ unit[row]))[1:6]]


unit = unit_vectors(train_word2vec(numbered, len(vocabulary), size=32, epochs=epochs))
rows = vocabulary.encode(chosen) - 1
assert rows.min() >= 0
assert nearest(unit, rows[0])[0] == WordVectors(vocabulary.words[1:], unit).nearest(chosen[0], 1)[0][0]

cosines, kind = unit[rows] @ unit[rows].T, np.arange(16) // 4
within = cosines[(kind[:, None] == kind) & ~np.eye(16, dtype=bool)].mean()
between = cosines[kind[:, None] != kind].mean()
assert within > between

lesson.say(f"""Skip-gram read {total:,} words, {epochs} times. Each of {len(unit):,} different words now has a
    vector of 32 numbers.""")
lesson.table(
    ["word", "its nearest words"], [[names[n], " / ".join(nearest(unit, rows[n]))] for n in (0, 4, 8, 12)]
)
lesson.say(f"""Two words of the same kind have a mean cosine of {within:.2f}, and two of different kinds
    {between:.2f}. But similar neighbours do not always mean a similar meaning: "rise" and "fall" fit into the
    same sentences.""")

# %%
if not style.can_draw("".join(chosen)):
    lesson.say(style.FONT_HINT)
    names = [name.split()[-1] for name in names]
page, axes = lesson.figure(1, 1, (8.8, 7.2))
page.colorbar(axes.imshow(cosines, cmap="PuOr", vmin=-1, vmax=1, aspect="auto"), label="cosine", shrink=0.7)
axes.set_yticks(range(16), names)
axes.set_xticks(range(16), names, rotation=45, ha="right", rotation_mode="anchor")
axes.set_title("Words of four kinds, learned without labels")
lesson.show(page, "12_cosines")

# %% [markdown]
# ## 4. Does it help the classifier? (Table 7)
#
# There are two ways to use the vectors. **Tuned** (微调) vectors are only a start, and continue to learn from the
# labels. **Frozen** (冻结) vectors never change, so the classifier can use only what word2vec found. The paper
# does not say which way it used. Each run below trains word2vec again on its own training texts, so that it
# learns nothing from the test texts.

# %%
starts = {
    "random start": {},
    "word2vec, tuned": {"vectors": "skip-gram"},
    "word2vec, frozen": {"vectors": "skip-gram", "freeze_vectors": True},
}
models = {  # with whole words only, as in the paper
    name: lesson_corpora.small("improved").set_params(recipe__pieces=False, **start)
    for name, start in starts.items()
}
subset = lesson_corpora.sample(corpus, 2000)
lesson.say("Training takes about 20 seconds.")
result = compare(subset, models, seeds=lesson.size(3, quick=1))
lesson_corpora.print_table(result)

# %%
page, axes = lesson.figure(1, 1, (8.5, 2.7))
percents = {name: result.percents(name) for name in models}
lesson_corpora.plot_seeds(axes, percents, f"{corpus.format}: a subset, and a small improved network")
lesson.show(page, "12_accuracy")

# %% [markdown]
# In the paper, the random start leads by 0.64 points. Here are our leads, with their 95% intervals (lesson 11).

# %%
lesson_corpora.print_verdict(result, "random start", "word2vec, tuned", "word2vec, frozen")
random, _, frozen = (result.mean(name, "training") - result.mean(name, "validation") for name in models)
lesson.say(f"""Training accuracy minus validation accuracy shows how much a network has only memorised. It is
    {random:.0f} points from a random start, and {frozen:.0f} with frozen vectors. A good start can matter more
    when there are few labels, so a subset cannot decide the paper's claim.""")

# %%
lesson_corpora.full_experiment("table7")

# %% [markdown]
# ## Try next
#
# Train part 3 with `window=1`, and with `window=15`. Which finds words that could replace each other, and which
# finds words of one topic? Then try `method="cbow"`.

# %%
lesson.finish()
