# %% [markdown]
# # 11 · The improved capsule network (改进胶囊网络)
#
# Sections 3.2.2 and 3.2.4 of the paper: its Table 6 and Figure 6.
#
# This is the paper's main claim. On Sogou news its network gets 86.20%. That is a **lead** of 1.17 points over
# Zhao's network, and of 2.14 over CapsNet. With one more convolution it falls to 80.82%, which the paper
# explains as overfitting. Each figure is a single number, so we do not know how much of it is chance.
#
# **How large must a lead be before we believe it?**

# %%
from collections import Counter
from dataclasses import replace

import numpy as np
from scipy import stats

from minicaps.course import lesson, lesson_corpora
from minicaps.data.partition import Partition
from minicaps.kernels import Array
from minicaps.models import CapsNet, Improved, Zhao
from minicaps.visual.style import BLUE, GREY, ORANGE

lesson.start()

# %% [markdown]
# ## 1. Four capsule networks
#
# All four begin with the n-gram convolution, and route to class capsules. We count their weights at full size,
# with 50,000 words and 11 classes.

# %%
networks = {
    "CapsNet": (CapsNet(50_000, 11), "none"),
    "Zhao": (Zhao(50_000, 11), "primary capsules, window routing"),
    "Improved": (Improved(50_000, 11), "as Zhao, and 1 convolution"),
    "Deeper": (Improved(50_000, 11, convolutions=2), "as Zhao, and 2 convolutions"),
}
rows = []
for name, (network, between) in networks.items():
    in_words = network.embedding.table.data.size
    others = sum(weight.data.size for weight in network.parameters().values()) - in_words
    assert others < 0.1 * in_words
    rows.append([name, between, f"{in_words:,}", f"{others:,}"])
lesson.table(["network", "layers in between", "in word vectors", "other weights"], rows)

# %% [markdown]
# More than 90% of the weights are word vectors, and all four networks have the same number of those.
#
# Zhao's network trains with the margin loss, and the others with a softmax (lesson 08). So a lead over Zhao
# comes from the convolution and the loss together. Improved and Deeper differ in one layer and nothing else.
#
# ## 2. Chance in the test set
#
# A model that is right with probability $p$ scores 1 or 0 on each text, with variance $p (1 − p)$. The mean of
# $n$ independent scores has $1/n$ of that variance. The square root of this is the **standard error** (标准误):
#
#     error = √((p (1 − p)) / n)
#
# Two models that are tested on the same texts mostly fail on the same ones, and those texts do not change the
# lead. On each text, the difference of their scores is 1, −1 or 0. Let $d$ be the share of the texts on which
# exactly one model is right. Then
#
#     "error of the lead" = √((d − lead²) / n)
#
# We check both formulas on simulated test sets, with two models that are equally good.

# %%
rng, p, n, d = np.random.default_rng(0), 0.85, 4324, 0.1  # p and n are as in the paper; d is our guess
shares = [p - d / 2, d / 2, d / 2, 1 - p - d / 2]  # both are right; only A; only B; neither
both, only_a, only_b, _ = 100 * rng.multinomial(n, shares, 20_000).T / n
a, b = both + only_a, both + only_b  # their accuracies, on each of 20,000 test sets

error, lead_error = 100 * np.sqrt(p * (1 - p) / n), 100 * np.sqrt(d / n)
assert np.isclose(a.std(), error, rtol=0.03) and np.isclose((a - b).std(), lead_error, rtol=0.03)
low, high = np.percentile(a, [2.5, 97.5])
by_chance = np.mean(np.abs(a - b) >= 1.17)
assert by_chance < 0.05

lesson.say(f"""A model that is right {p:.0%} of the time, tested on {n:,} texts, has a standard error of
    {error:.2f} points. 95% of its scores were between {low:.1f} and {high:.1f}.""")
lesson.say(f"""With $d = 0.1$, the lead has a standard error of {lead_error:.2f} points. One of the two models
    led by the paper's 1.17 points or more on only {by_chance:.1%} of the test sets. So independent texts would
    seldom give that lead by chance.""")

# %%
page, (left, right) = lesson.figure(1, 2, (9.6, 3.7))
step = 400 / n  # four texts to a bar
left.hist(a, np.arange(82.5, 87.5, step), color=BLUE)
left.set(title=f"One model, truly {p:.0%}", xlabel="measured accuracy (%)", ylabel="simulated test sets")
right.hist(a - b, np.arange(-2.51, 2.5, step), color=BLUE)
right.axvline(1.17, color=ORANGE, linestyle="--", linewidth=2.5)
right.text(1.27, 0.8, "the paper's\nlead over\nZhao", transform=right.get_xaxis_transform(), va="center")
right.set(title="Two equally good models", xlabel="measured lead (points)", ylabel="simulated test sets")
lesson.show(page, "11_test_set_luck")

# %% folded
news = lesson_corpora.news()
if news.test is not None:
    copies = max(Counter(news.test.texts).values())
    worth = 100 * copies / len(news.test.texts)
    assert worth > 1.17
    lesson.say(f"""But Sogou's test texts are not independent. One of them appears {copies} times, so a single
        answer is worth {worth:.1f} points: more than the paper's lead. Below, we keep one copy of each text.""")

# %% [markdown]
# ## 3. Chance in training
#
# A **seed** (随机种子) is the number that fixes all random choices. Here they are the split into training,
# validation and test texts, the starting weights, and the order of the batches. With another seed, the same
# network gets another accuracy. So we train every network with every seed. For one seed, all four get the same
# split. `minicaps.compare` is this loop.

# %%
corpus = lesson_corpora.sample(replace(news, test=None), 2500)  # each seed draws its own test texts
models = {
    "CapsNet": lesson_corpora.small("capsnet"),
    "Zhao": lesson_corpora.small("zhao"),
    "Improved": lesson_corpora.small("improved"),
    "Deeper": lesson_corpora.small("improved", convolutions=2),
}
m = lesson.size(4, quick=2)  # seeds
lesson.say("Training takes about 30 seconds.")

test, training = ({name: np.zeros(m) for name in models} for _ in range(2))
for seed in range(m):
    parts = Partition.of(corpus, seed)
    for name, model in models.items():
        model.set_params(seed=seed).fit(*parts.training, validation=parts.validation)
        test[name][seed] = 100 * model.score(*parts.test)
        training[name][seed] = 100 * model.score(parts.training.texts[:500], parts.training.labels[:500])

widest = max(np.ptp(scores) for scores in test.values())
winners = ", ".join(max(test, key=lambda name: test[name][seed]) for seed in range(m))
lesson.table(
    ["test accuracy (%)", *(f"seed {seed}" for seed in range(m)), "mean", "standard deviation"],
    [[name, *(f"{x:.1f}" for x in [*row, row.mean(), row.std(ddof=1)])] for name, row in test.items()],
)
lesson.say(f"""The seed alone changes one network's accuracy by up to {widest:.1f} points. Seed by seed, a single
    run would have chosen: {winners}.""")

# %%
page, axes = lesson.figure(1, 1, (8.5, 3.9))
for seed, (marker, dashes) in enumerate(zip("osD^", ["-", "--", "-.", ":"], strict=True)):
    if seed < m:
        accuracies = [row[seed] for row in test.values()]
        axes.plot(list(test), accuracies, marker=marker, linestyle=dashes, label=f"seed {seed}")
axes.set(title=f"{corpus.format}: a subset, and small networks", ylabel="test accuracy (%)")
axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
lesson.show(page, "11_seeds")

# %% [markdown]
# ## 4. Paired comparison (配对比较)
#
# An easy test set helps every network: it would lift a whole line of the picture. To remove that effect, we
# subtract the accuracies $A$ and $B$ of two networks seed by seed. This is a **paired comparison**. The
# variance of the lead is then
#
#     var(A − B) = var(A) + var(B) − 2 cov(A, B)       the **covariance** is positive if $A$ and $B$ rise together
#
# Without pairing, the last term is 0. So pairing removes only the chance that both networks share. Each network
# also has chance of its own, from its starting weights, and that part stays. We can see the gain best in the
# simulation of part 2, which has 20,000 pairs. With a few seeds, the covariance is only a rough estimate. It
# can even be negative by chance, and then pairing makes the standard deviation larger.

# %%
pairs = {"the simulation": (a, b)}
pairs |= {f"Improved and {name}": (test["Improved"], test[name]) for name in test if name != "Improved"}
deviations = {}
for name, (A, B) in pairs.items():
    unpaired, paired = A.var(ddof=1) + B.var(ddof=1), (A - B).var(ddof=1)
    assert np.isclose(paired, unpaired - 2 * np.cov(A, B)[0, 1])
    deviations[name] = np.sqrt([unpaired, paired])

simulated, *trained = (paired / max(unpaired, 1e-9) for unpaired, paired in deviations.values())
assert simulated < 0.7
helped = sum(ratio < 1 for ratio in trained)
lesson.table(
    ["standard deviation of the lead", "not paired", "paired"],
    [[name, *(f"{x:.2f}" for x in row)] for name, row in deviations.items()],
)
lesson.say(f"""In the simulation, pairing lowers the standard deviation by {1 - simulated:.0%}. In our training
    runs, it lowers it in {helped} of the 3 comparisons.""")

# %% [markdown]
# ## 5. The paper's three claims (Table 6)
#
# From $m$ paired leads with the standard deviation $s$, we get a **95% confidence interval** (置信区间). In 95%
# of such experiments, it includes the true lead.
#
#     interval = "mean lead" ± t s / √m
#
# With many seeds, $t$ is 1.96. With few, $s$ is itself uncertain, so we need a larger factor, called
# **Student's t**: 3.18 for four seeds.


# %%
def margin(s: float, m: int) -> float:
    return float(stats.t.ppf(0.975, m - 1) * s / np.sqrt(m))


def interval(leads: Array) -> Array:
    return leads.mean() + np.array([-1, 1]) * margin(leads.std(ddof=1), len(leads))


claims, rows = {"CapsNet": 2.14, "Zhao": 1.17, "Deeper": 5.38}, []
leads = {name: test["Improved"] - test[name] for name in claims}
for name, claimed in claims.items():
    low, high = interval(leads[name])
    if high - low > 1e-6:  # SciPy's paired t-test needs leads that differ
        assert np.allclose(stats.ttest_rel(test["Improved"], test[name]).confidence_interval(), [low, high])
    verdict = "holds here" if low > 0 else "fails here" if high < 0 else "cannot tell"
    rows.append(
        [name, f"{claimed:+.2f}", f"{leads[name].mean():+.1f}", f"{low:+.1f} to {high:+.1f}", verdict]
    )

needed = next(seeds for seeds in range(2, 10**5) if margin(leads["Zhao"].std(ddof=1), seeds) < 1.17)
lesson.table(["lead of Improved over", "in the paper", "ours", "95% interval", "the claim"], rows)
lesson.say(f"""With the standard deviation that we saw against Zhao, we would need about {needed} seeds to narrow
    the interval to ± 1.17 points.""")

# %%
page, axes = lesson.figure(1, 1, (8.5, 3))
means, margins = np.array([[row.mean(), margin(row.std(ddof=1), m)] for row in leads.values()]).T
axes.axvline(0, color=GREY, linewidth=1)
axes.errorbar(
    means, range(3), xerr=margins, fmt="o", color=BLUE, capsize=5, label="ours, with its\n95% interval"
)
axes.plot(list(claims.values()), np.arange(3) - 0.25, "v", color=ORANGE, label="the paper's,\nat full size")
axes.set_yticks(range(3), list(claims))
axes.set(title="The improved network's lead over the others", xlabel="points of accuracy", ylim=(2.5, -0.6))
axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
lesson.show(page, "11_leads")

# %% [markdown]
# An interval that includes 0 does not show that two networks are equal. It shows that this experiment cannot
# tell. And if all seeds use one fixed test set, as the paper's Sogou files do, the interval leaves out the chance
# of part 2.
#
# ## 6. Is it overfitting (过拟合)?
#
# A deeper network can lose in two ways. If it overfits, it does as well or better on its training texts, and
# worse on new ones. If it is only harder to train (lesson 05), it does worse on both. So test accuracy alone
# cannot tell the cause.

# %%
if interval(leads["Deeper"])[0] <= 0:
    finding = "Our seeds do not show that the extra layer lowers test accuracy, so we cannot name a cause."
elif interval(training["Improved"] - training["Deeper"])[0] > 0:
    finding = "The deeper network is worse on its own training texts too. That suggests harder training."
else:
    finding = (
        "The deeper network is clearly worse only on new texts. That agrees with the paper: overfitting."
    )
lesson.table(
    ["network", "training (%)", "test (%)"],
    [[name, f"{training[name].mean():.1f}", f"{test[name].mean():.1f}"] for name in ("Improved", "Deeper")],
)
lesson.say(finding)

# %% [markdown]
# Small networks on a subset can teach the method, but they cannot decide the paper's claims. Its Figure 6 also
# compares these networks with the CNN and the LSTM of lesson 10. Lesson 20 brings together the results at full
# size, and lessons 16 and 17 show tasks on which routing does help.

# %%
lesson_corpora.full_experiment("table6 figure6")

# %% [markdown]
# ## Try next
#
# With 16 seeds instead of 4, the intervals should shrink to about a third. Which two factors give that? And why
# must you choose the number of seeds before you see the results?

# %%
lesson.finish()
