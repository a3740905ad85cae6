# %% [markdown]
# # 18 · Two topics in one text (一篇文本，两个主题)
#
# You need lessons 04, 08 and 10. This lesson downloads the Reuters news corpus once.
#
# A news text can be about oil and about ships. Then it has several labels, and the task is **multi-label
# classification** (多标签分类). Zhao et al. (2018), whose network the paper builds on, made a surprising claim:
# capsules that have only seen texts with one topic can find several topics in a new text, and a CNN cannot.
#
# **Is that true? And if so, does it come from the capsules' lengths, or from the routing iterations?**

# %%
import html
import textwrap

import numpy as np

from minicaps import MinicapsError, nn, ops
from minicaps.course import lesson
from minicaps.course.made_up_news import made_up_news
from minicaps.data.named import reuters
from minicaps.experiments import several_topics
from minicaps.experiments.comparison import Difference, spread
from minicaps.experiments.several_topics import THRESHOLDS, TOPICS
from minicaps.experiments.several_topics_report import REPORTED
from minicaps.experiments.short_training import count_weights
from minicaps.visual.style import BLUE, GREEN, GREY, ORANGE, RED, SKY

lesson.start()

# %% [markdown]
# ## 1. Train on one topic, test on several
#
# We take eight topics of Reuters-21578, and the first 200 words of each text, as Zhao et al. do. We train on
# the texts that have one of these topics and no other label, and test on those that have several of them and
# no other label. Some texts have several of them and also another label. Zhao et al. leave those out, so we
# can use them as validation texts.

# %%
try:
    corpus, full = reuters(), not lesson.QUICK
except MinicapsError:
    corpus, full = made_up_news(), False
    lesson.say("""**Reuters could not be downloaded.** `minicaps inspect reuters` says why, and where to put it.
        We go on with a few made-up texts, so that you can follow the code. Their numbers mean nothing, and
        will not match this lesson's conclusions. `docs/results.md` has the results on Reuters.""")

task = several_topics.task_of(corpus)
assert (task.training.present.sum(axis=1) == 1).all() and (task.test.present.sum(axis=1) > 1).all()
lesson.say(f"""We have {len(task.training.ids):,} training texts, {len(task.validation.ids)} validation texts
    and {len(task.test.ids)} test texts. The topics are earnings, takeovers, currencies, grain, crude oil, trade,
    interest rates and ships:""")
lesson.verbatim(", ".join(TOPICS))

# %% [markdown]
# ## 2. Two ways to score a topic
#
# Both networks start alike: word vectors from word2vec (lesson 12), and a convolution with 32 filters. Only
# the **head** (输出头) differs, which is the part that turns the features into a score for each topic.
#
# - Max pooling keeps each filter's largest value. A hidden layer follows, and then a sigmoid for each topic,
#   which brings its score between 0 and 1.
# - Capsules use the features at each position as a child. A topic's score is the length of its parent.
#
# Neither has a softmax over the topics, so both can give several high scores. Both learn with the margin loss.
# In training, half of each text's words are left out at random, so that the networks learn to use many words.
# We train one of each, and compute their scores for a test text.

# %%
pooling, capsules = (
    several_topics.trained_network(task, head, seed=0, rate=0.002, steps=600 if full else 20)
    for head in (several_topics.Pooling, several_topics.Capsules)
)
oil_and_ships = task.test.present[:, [TOPICS.index("crude"), TOPICS.index("ship")]].all(axis=1)
example = min(np.flatnonzero(oil_and_ships), key=lambda n: abs(len(task.test.ids[n]) - 50))  # a short one
batch = nn.Batch.of([task.test.ids[example]])

strongest = ops.max_pool(pooling.features(batch), ranges=batch.ranges)  # [words, 32] -> [1, 32]
by_pooling = ops.sigmoid(pooling.head.output(ops.relu(pooling.head.hidden(strongest))))

children = capsules.features(batch) / np.sqrt(len(batch.ids))  # so that a long text's sum is not too large
by_capsules = ops.length(ops.route(children[None], capsules.head.weight, iterations=3))

for network, scores in (pooling, by_pooling), (capsules, by_capsules):
    assert np.allclose(scores.data, network(batch).data, atol=1e-5)  # as the library computes them

lesson.verbatim(textwrap.fill(html.unescape(" ".join(task.test.texts[example].split())), 80))
lesson.table(
    ["head", "weights", *TOPICS],
    [
        ["max pooling", count_weights(pooling.head), *(f"{x:.2f}" for x in by_pooling.data[0])],
        ["capsules", count_weights(capsules.head), *(f"{x:.2f}" for x in by_capsules.data[0])],
        ["the truth", "", *task.test.present[example].astype(int)],
    ],
)

# %% [markdown]
# A topic counts as found if its score is above a **threshold** (阈值). There are two measures, each averaged
# over the texts. **Exact match** (完全匹配率) is 1 only if the topics found are exactly the true ones. **F1**
# also rewards an answer that is partly right. For one of two topics, it is 2/3:
#
#     "F1" = (2 · "found and true") / ("found" + "true")
#
# ## 3. The experiment
#
# We add three more models. Sum pooling adds the features up, as capsules do, but has no vectors and no lengths.
# Capsules with one iteration have lengths, but no routing. The third is the linear SVM of lesson 10, whose own
# threshold of 0 we move to 0.5. Each gets the best of three settings on the validation texts.
#
# First we use the threshold 0.5, as Zhao et al. do.

# %%
runs = several_topics.run_all(task, seeds=5 if full else 2, quick=not full)
figures = {name: [run.figures() for run in some] for name, some in runs.items()}


def column(name: str, figure: str) -> list[float]:
    return [run[figure] for run in figures[name]]


def lead(name: str, other: str, figure: str) -> Difference:
    return Difference.of(column(name, figure), column(other, figure))


shown = ["exact match at 0.5", "F1 at 0.5"]
lesson.table(
    ["model", *shown],
    [[name, *(spread(column(name, x), 1) for x in shown)] for name in runs]
    + [[name, *row.values()] for name, row in REPORTED.items()],
)
from_lengths = lead("capsules, 1 iteration", "max pooling", "F1 at 0.5")
from_iterations = lead("capsules, 3 iterations", "capsules, 1 iteration", "F1 at 0.5")
assert not full or (from_lengths.mean > 4 and abs(from_iterations.mean) < 2.5)
assert not full or np.mean(column("capsules, 3 iterations", "F1 at 0.5")) > 83
lesson.say(f"""In points of F1, with 95% intervals over the seeds: lengths in place of max pooling give
    {from_lengths}. Three iterations in place of one give {from_iterations}.""")

# %% [markdown]
# The claim holds, and our small network is a little ahead of their best one. (With so few test texts, one
# standard error of an exact match is 2.6 points.) But **the gain comes from the lengths, not from routing.**
#
# In training, every text has one topic. So "the text is about oil" always means "it is not about ships", and
# the hidden layer learns to use that. With two topics in a text, each lowers the other's score. A length is
# the size of a sum of votes. Words about ships add votes, but they lower the length of "oil" only if those
# votes point against it, which is one direction among many. That is a likely reason, but we have not proved it.
#
# ## 4. A fair fight: tune the threshold
#
# If the rivals' scores are only too low, a lower threshold should repair them. For each trained model we
# choose the threshold with the best F1 on the validation texts. The test texts take no part in that choice.

# %%
shown = ["tuned threshold", "exact match, tuned", "F1, tuned"]
lesson.table(
    ["model", *shown],
    [[name, *(spread(column(name, x), 2 if x == shown[0] else 1) for x in shown)] for name in runs],
)
assert not full or np.mean(column("max pooling", shown[0])) < 0.3 < np.mean(
    column("capsules, 3 iterations", shown[0])
)
assert not full or lead("max pooling", "capsules, 3 iterations", "F1, tuned").mean > 0

# %%
page, axes = lesson.figure(1, 1, (8.5, 4.6))
for (name, some), colour in zip(runs.items(), [RED, ORANGE, SKY, BLUE, GREEN], strict=True):
    curve = [
        np.mean([several_topics.f1(run.test > x, task.test.present) for run in some]) for x in THRESHOLDS
    ]
    tuned = np.mean(column(name, "tuned threshold"))
    axes.plot(THRESHOLDS, curve, color=colour, label=name, linewidth=2)
    axes.plot(tuned, np.interp(tuned, THRESHOLDS, curve), "o", color=colour, markersize=9)
axes.plot([], [], "o", color=GREY, label="chosen on validation texts")
axes.axvline(0.5, color=GREY, linestyle="--", linewidth=1)
axes.set(xlabel="threshold", ylabel="F1 on the test texts (%)", xlim=(0, 1), ylim=(40 if full else 0, 100))
page.suptitle("Here capsules are best near 0.5. The rivals need a lower threshold.")
page.legend(loc="outside right center")
lesson.show(page, "18_thresholds")

# %% [markdown]
# **With a tuned threshold, the capsules lose their lead.** The SVM is as good, and max pooling is better. So
# the rivals did see the second topic, and only gave it a low score.
#
# Do not conclude that 0.5 is always right for capsules. A test text has twice as many words as the halves that
# we trained on, and that makes every capsule longer. We chose to leave out half because it did well on the
# validation texts, for pooling and for capsules.
#
# Why does routing add so little, with two wholes in each text? A word such as "tanker" already tells its topic,
# so its transforms can send it there. A star in lesson 16 told nothing alone.
#
# `minicaps reproduce reuters` runs this experiment, and saves its tables.
#
# ## Try next
#
# A low threshold has a price. `run.single` holds the scores of test texts with one topic, and
# `task.single.present` their labels. Compute their exact match with each model's tuned threshold. Which model
# can use one threshold for both kinds of text?

# %%
lesson.finish()
