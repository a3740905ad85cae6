# %% [markdown]
# # 12 · word2vec (词向量)
#
# Section 3.2.3 of the paper, and its Table 7.
#
# So far every word vector began as noise, and learned only from the labels. word2vec (Mikolov et al. 2013) needs
# no labels: it gives similar vectors to words that keep similar company. Yet the paper finds that starting from
# such vectors *costs* 0.64 points.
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

lesson.start("Lesson 12: word2vec (词向量)")

# %% [markdown]
# ## 1. A game that needs no labels
#
# Hide a word, and guess it from its **context** (上下文), the words around it. Each word has two vectors: an
# input h for when it is a clue, and an output o for when it is an answer. Their dot product scores the guess.
#
# A softmax over 50,000 answers would be slow. **Negative sampling** (负采样) asks a few yes-or-no questions
# instead: the true word (t = 1) should score high, and a few random words (t = 0) low. With σ the sigmoid,
#
#     p_k  = σ(h·o_k)
#     loss = −Σ_k  t_k ln p_k + (1 − t_k) ln(1 − p_k)
#
# As σ′ = σ (1 − σ), the slope along a score is −t (1 − p) + (1 − t) p, which is just the error p − t. The score
# is a product, and each factor gets the other:
#
#     dh = Σ_k (p_k − t_k) o_k          do_k = (p_k − t_k) h


# %%
def game(h: Array, o: Array) -> tuple[Array, Array, Array, Array]:
    """A clue h [E] and answers o [K, E], the true one first -> the loss, p [K], dh and do."""
    p, t = 1 / (1 + np.exp(-o @ h)), np.arange(len(o)) == 0
    loss = -np.log(np.where(t, p, 1 - p)).sum()
    return loss, p, (p - t) @ o, np.outer(p - t, h)


def as_op(h: Tensor, o: Tensor) -> Tensor:
    loss, _, dh, do = game(h.data, o.data)
    return record(loss, [h, o], lambda grad: [grad * dh, grad * do])


lesson.heading("1. One step of skip-gram (跳字模型)")
answers = ["won", "bank", "rain"]
h, o = np.array([1.0, 0.3]), np.array([[-0.3, 1.1], [0.9, -0.8], [-0.9, -0.5]])
loss, p, dh, do = game(h, o)
RATE = 0.5  # 20 times the usual, so that one step shows
new_h, new_o = h - RATE * dh, o - RATE * do
new_loss, new_p, _, _ = game(new_h, new_o)

lesson.say(f"""In "our team won again", the clue "team" must tell the true word "won" from two negatives
    (负样本), drawn at random. Its vector is h = ({h[0]}, {h[1]}).""")
print(f"    {'answer':8}{'o':16}{'h.o':>6}{'p':>7}{'truth':>7}{'error':>7}{'p after one step':>19}")
for k, word in enumerate(answers):
    print(
        f"    {word:8}{o[k]!s:16}{o[k] @ h:6.2f}{p[k]:7.2f}{k == 0:7}{p[k] - (k == 0):7.2f}{new_p[k]:19.2f}"
    )
error = gradcheck(as_op, h, o)
assert new_loss < loss and new_p[0] > p[0] and new_p[1] < p[1]
lesson.say(f"""The errors times the o's add up to dh = {dh}, which matches finite differences to {error:.0e}.
    One step pulls "team" and "won" together, and pushes "bank" away. The loss falls from {loss:.2f} to
    {new_loss:.2f}.""")

page, axes = lesson.figure(1, 1, (7.6, 5.6), subplot_kw={"aspect": "equal"})
roles = ["team: the clue", "won: the true word", "bank: a negative", "rain: a negative"]
looks = zip(["black", BLUE, ORANGE, ORANGE], "soXX", [(0, -19), (-32, -19), (0, 12), (0, 12)], strict=True)
for role, before, after, (colour, marker, offset) in zip(roles, [h, *o], [new_h, *new_o], looks, strict=True):
    axes.plot(*before, marker, color=colour, markersize=9)
    lesson.arrow(axes, after, colour, tail=before)
    axes.annotate(role, before, xytext=offset, textcoords="offset points", ha="center")
axes.axhline(0, color=GREY, linewidth=0.6)
axes.axvline(0, color=GREY, linewidth=0.6)
axes.set(xlim=(-1.5, 1.6), ylim=(-1.2, 1.5), xlabel="dimension 1", ylabel="dimension 2")
axes.set_title("One skip-gram step: where each vector moves")
lesson.show(page, "12_step")

# %% [markdown]
# ## 2. Skip-gram and CBOW
#
# A window holds several clues. **Skip-gram** (跳字模型) plays the game once for each. (It is often told the other
# way round, the centre guessing its context; over a whole text those are the same pairs.) **CBOW**, the continuous
# bag of words (连续词袋模型), plays once, with their mean. That is quicker, but blurs each word with its neighbours.

# %%
lesson.heading("2. CBOW (连续词袋模型) plays once for the whole window")
inputs = np.array([[0.2, -0.6], h, [0, 0], [-0.3, 0.9], [0, 0], [0, 0]])  # our team won again, bank, rain
outputs, clues, targets = np.zeros((6, 2)), [0, 1, 3], [2, 4, 5]
outputs[targets] = o

by_hand = {
    "skip-gram": np.array([-RATE * game(inputs[clue], o)[2] for clue in clues]),
    # Each word takes the mean's whole gradient, not a third of it, as in the original program.
    "CBOW": np.tile(-RATE * game(inputs[clues].mean(axis=0), o)[2], (3, 1)),
}
print(f"    {'the step of':14}{'our':18}{'team':18}again")
for method, moves in by_hand.items():
    moved = inputs.copy()
    window = np.array([[0, 2, 4]])  # start, centre, end
    word2vec_steps(moved, outputs.copy(), np.arange(4), window, np.array([targets]), RATE, method == "CBOW")
    assert np.allclose((moved - inputs)[clues], moves)
    print(f"    {method:14}" + "".join(f"{move!s:18}" for move in moves))
lesson.say("""Skip-gram corrects each clue by its own error. CBOW moves all three alike. The library takes the
    same steps.""")

# %% [markdown]
# ## 3. Millions of steps
#
# Two words that are clues to the same answers get pulled the same way, even if they never meet. We train on the
# training texts alone, and then look at a few words of four kinds, through the cosine of their input vectors.

# %%
lesson.heading("3. What millions of such steps learn")
corpus = lesson_corpora.news()
# fmt: off
if corpus.format == "Sogou news":
    ENGLISH = {
        "比赛": "match", "球员": "player", "冠军": "champion", "球队": "team",
        "银行": "bank", "基金": "fund", "股票": "shares", "投资者": "investor",
        "医院": "hospital", "患者": "patient", "治疗": "treatment", "医生": "doctor",
        "大学": "university", "考生": "candidate", "高考": "entrance exam", "招生": "admissions",
    }
else:
    ENGLISH = {word: word for word in [
        "movie", "film", "picture", "documentary", "dull", "boring", "predictable", "silly",
        "he", "she", "his", "her", "two", "three", "minutes", "hours",
    ]}
# fmt: on
texts = Partition.of(corpus).training.texts
tokens, _ = Tokenizer().fitted_to(texts).tokenize_all(texts)
vocabulary = Vocabulary.build(tokens, min_count=10)
numbered = [ids[ids > 0] for ids in map(vocabulary.encode, tokens)]  # without the rare words
epochs = round(lesson.size(3_000_000, quick=1_000_000) / sum(map(len, numbered)))
vectors = train_word2vec(numbered, len(vocabulary), size=32, epochs=epochs)
vectors -= vectors[1:].mean(axis=0)  # all words share one large direction, which says nothing
lesson.say(f"""Skip-gram read the {sum(map(len, numbered)):,} words of {len(texts):,} training texts {epochs}
    times, and saw no label. Each of {len(vocabulary) - 1:,} words now has 32 numbers. The nearest, by
    cosine:""")

chosen = list(ENGLISH)
assert vocabulary.encode(chosen).all()
unit = vectors[1:] / np.linalg.norm(vectors[1:], axis=1, keepdims=True)
rows = vocabulary.encode(chosen) - 1
cosines = unit[rows] @ unit[rows].T
for n in range(0, 16, 4):
    nearest = [vocabulary.words[1 + row] for row in np.argsort(-(unit @ unit[rows[n]]))[1:6]]
    assert nearest[0] == WordVectors(vocabulary.words[1:], vectors[1:]).nearest(chosen[n], 1)[0][0]
    if lesson.can_print("".join([chosen[n], *nearest])):
        print(f"    {ENGLISH[chosen[n]]:12}{chosen[n] * (not chosen[n].isascii())}  {' / '.join(nearest)}")
    else:
        named = [ENGLISH[chosen[m]] for m in np.argsort(-cosines[n])[1:4]]
        print(f"    {ENGLISH[chosen[n]]:12}{' / '.join(named)}  (of the 16 words with English names)")

kind = np.arange(16) // 4
within, between = cosines[(kind[:, None] == kind) & ~np.eye(16, dtype=bool)], cosines[kind[:, None] != kind]
assert within.mean() > between.mean()
lesson.say(f"""We picked 16 words of four kinds. Two of one kind have a mean cosine of {within.mean():.2f},
    and two of different kinds {between.mean():.2f}. But company is not quite meaning: "rise" and "fall" fit
    the same gaps.""")

has_font = style.can_draw("".join(chosen))
if not has_font:
    lesson.say(style.FONT_HINT)
page, axes = lesson.figure(1, 1, (8.8, 6.9))
page.colorbar(axes.imshow(cosines, cmap="PuOr", vmin=-1, vmax=1, aspect="auto"), label="cosine", shrink=0.7)
names = [f"{word} {name}" if has_font and word != name else name for word, name in ENGLISH.items()]
axes.set_yticks(range(16), names)
axes.set_xticks(range(16), list(ENGLISH.values()), rotation=45, ha="right", rotation_mode="anchor")
axes.set(title="Words of four kinds, learned with no labels", xlabel="word", ylabel="word")
lesson.show(page, "12_cosines")

# %% [markdown]
# ## 4. Does it help the classifier? (Table 7)
#
# There are two ways to use the vectors. *Tuned* ones are only a start, and go on learning from the labels.
# *Frozen* ones stay as they are, so the classifier can use only what word2vec saw. The paper does not say which it
# did. Each run below trains word2vec anew on its own training texts, so nothing leaks from the test.

# %%
lesson.heading("4. Does it help the improved net? (Table 7)")
contenders = {
    "random start": lesson_corpora.small("improved"),
    "word2vec, tuned": lesson_corpora.small("improved").set_params(vectors="skip-gram"),
    "word2vec, frozen": lesson_corpora.small("improved").set_params(vectors="skip-gram", freeze_vectors=True),
}
result = compare(lesson_corpora.sample(corpus, 2000), contenders, seeds=lesson.size(3, quick=1))
lesson_corpora.print_table(result)
lesson.say("""In the paper, word2vec loses 0.64 points. Our leads on the test texts, with 95% intervals
    (lesson 11):""")
for name in "word2vec, tuned", "word2vec, frozen":
    lesson_corpora.print_verdict(result, name, "random start")
gaps = {name: result.mean(name, "training") - result.mean(name, "validation") for name in contenders}
lesson.say(f"""From a random start, training accuracy ends {gaps["random start"]:.0f} points above validation;
    with frozen vectors, {gaps["word2vec, frozen"]:.0f}. That gap is what a net has learned by heart. The
    fewer the labels, the more a good start can matter, so a subset does not settle the paper's case.""")

page, axes = lesson.figure(1, 1, (8.5, 2.9))
percents = {name: result.percents(name) for name in contenders}
lesson_corpora.plot_seeds(axes, percents, f"{corpus.format}: a subset, and a small improved net")
lesson.show(page, "12_accuracy")
lesson_corpora.full_experiment("table7")

# %%
lesson.heading("Try next")
lesson.say("""Train part 3 with window=1, and with window=15. Which finds words that could replace each other,
    and which finds words of one topic? Then try method="cbow".""")
