# %% [markdown]
# # 11 · The improved capsule network (改进胶囊网络)
#
# Sections 3.2.2 and 3.2.4 of the paper: its Table 6 and Figure 6.
#
# This is the paper's main claim. On Sogou news its net gets 86.20%: 1.17 points more than Zhao's, and 2.14 more
# than CapsNet. With one more convolution it falls to 80.82%, which the paper puts down to overfitting. Each
# figure is a single number, with no spread.
#
# **How large must a lead be before we believe it?**

# %%
from collections import Counter

import numpy as np
from scipy import stats

from minicaps.course import lesson, lesson_corpora
from minicaps.data.partition import Partition
from minicaps.models import CapsNet, Improved, Zhao
from minicaps.text.tokens import Tokenizer
from minicaps.visual.style import BLUE, GREY, ORANGE

lesson.start("Lesson 11: the improved capsule network (改进胶囊网络)")

# %% [markdown]
# ## 1. The four contenders
#
#     CapsNet     n-grams ──────────────────────────────────────────────→ class capsules → dense
#     Zhao        n-grams → primary ───────────────────→ window routing → class capsules
#     Improved    n-grams → primary → conv ────────────→ window routing → class capsules
#     One more    n-grams → primary → conv → conv ─────→ window routing → class capsules
#
# Zhao's net trains with the margin loss, and the others with a softmax (lesson 08). So a lead over Zhao belongs
# to the convolution and the loss together. The last two differ in one layer and nothing else.

# %%
lesson.heading("1. Four capsule networks")
full_size = {
    "CapsNet": CapsNet(words=50_000, classes=11),
    "Zhao": Zhao(words=50_000, classes=11),
    "Improved": Improved(words=50_000, classes=11),
    "One more": Improved(words=50_000, classes=11, convolutions=2),
}
lesson.say("""CapsNet routes n-grams straight to the classes. Zhao's net puts two capsule layers between. The
    improved net adds a convolution (卷积层), and "One more" adds two. At full size, with 50,000 words and 11
    classes:""")
print(f"    {'weights':12}{'in word vectors':>18}{'in all the rest':>18}")
for name, model in full_size.items():
    table = model.embedding.table.data.size
    rest = sum(weight.data.size for weight in model.parameters().values()) - table
    print(f"    {name:12}{table:18,}{rest:18,}")
    assert rest < 0.1 * table
lesson.say("Over nine weights in ten are word vectors, and those are the same in all four.")

# %% [markdown]
# ## 2. The luck of the test set
#
# A model that is right with probability p scores 1 or 0 on each text, with variance p (1 − p). The mean of n
# such scores has 1/n of that variance. Its root is the **standard error** (标准误):
#
#     error = √(p (1 − p) / n)
#
# Two models are tested on the same texts, and mostly fail on the same ones. Those texts cancel. On each text the
# difference is +1, −1 or 0, so if just one of the two is right on a share d of the texts,
#
#     error of the lead = √((d − lead²) / n)
#
# Both formulas need n independent texts.

# %%
lesson.heading("2. The luck of the test set: the standard error (标准误)")
rng, p, n = np.random.default_rng(0), 0.85, 4324  # the paper's level of accuracy, and its test set
error = 100 * np.sqrt(p * (1 - p) / n)
scores = 100 * rng.binomial(n, p, 20_000) / n
assert np.isclose(scores.std(), error, rtol=0.03)
lesson.say(f"""A model that is right {p:.0%} of the time, tested on {n:,} texts as in the paper, has a
    standard error of {error:.2f} points. In {len(scores):,} simulated test sets, 95% of its scores lay
    between {np.percentile(scores, 2.5):.1f} and {np.percentile(scores, 97.5):.1f}.""")

d = 0.1
only_first, only_second, _ = rng.multinomial(n, [d / 2, d / 2, 1 - d], len(scores)).T
leads, lead_error = 100 * (only_first - only_second) / n, 100 * np.sqrt(d / n)
assert np.isclose(leads.std(), lead_error, rtol=0.03) and 2 * lead_error < 1.17
lesson.say(f"""Now take two equally good models, and suppose that on {d:.0%} of the texts just one is right.
    The lead has a standard error of {lead_error:.2f}, and reaches the paper's 1.17 points, either way, in
    {np.mean(np.abs(leads) >= 1.17):.0%} of the test sets. So independent texts would seldom give that lead by
    luck.""")

news = lesson_corpora.news()
if news.test is not None:
    copies = max(Counter(news.test.texts).values())
    lesson.say(f"""But Sogou's test texts are not independent. One of them stands there {copies} times, so a
        single guess is worth {100 * copies / len(news.test.texts):.1f} points. Set that beside 1.17. Below,
        we keep one copy of each text.""")

page, (left, right) = lesson.figure(1, 2, (10.5, 3.9))
step = 400 / n  # four texts to a bar
left.hist(scores, np.arange(82.5, 87.5, step), color=BLUE)
left.set(title=f"One model, truly {p:.0%}", xlabel="measured accuracy (%)", ylabel="simulated test sets")
right.hist(leads, np.arange(-2.5, 2.5, step), color=BLUE)
right.axvline(1.17, color=ORANGE, linestyle="--", linewidth=2.5)
right.text(1.27, 0.8, "the paper's\nlead over\nZhao", transform=right.get_xaxis_transform(), va="center")
right.set(title="Two equally good models", xlabel="measured lead (points)", ylabel="simulated test sets")
lesson.show(page, "11_test_set_luck")

# %% [markdown]
# ## 3. The luck of training
#
# A **seed** (随机种子) sets the split, the starting weights and the order of the batches. Change it, and the same
# network gives another accuracy. So we train every net with every seed. For one seed, all four get the same
# split. `minicaps.compare` is this loop.

# %%
lesson.heading("3. The luck of training: several seeds (随机种子)")
corpus = lesson_corpora.sample(news, 2000)
contenders = {
    "CapsNet": lesson_corpora.small("capsnet"),
    "Zhao": lesson_corpora.small("zhao"),
    "Improved": lesson_corpora.small("improved"),
    "One more": lesson_corpora.small("improved", convolutions=2),
}
seeds = range(lesson.size(4, quick=2))
test = {name: np.zeros(len(seeds)) for name in contenders}
training = {name: np.zeros(len(seeds)) for name in contenders}
for seed in seeds:
    parts = Partition.of(corpus, seed)
    for name, model in contenders.items():
        model.set_params(seed=seed, tokenizer=Tokenizer(max_tokens=corpus.max_tokens))
        model.fit(*parts.training, validation=parts.validation)
        training[name][seed], test[name][seed] = (
            100 * model.score(*part) for part in (parts.training, parts.test)
        )

print(f"\n    {'test (%)':10}" + "".join(f"{f'seed {seed}':>8}" for seed in seeds) + "    mean  deviation")
for name, row in test.items():
    print(f"    {name:10}" + "".join(f"{x:8.1f}" for x in row) + f"{row.mean():8.1f}{row.std(ddof=1):11.1f}")
print()
winners = {max(test, key=lambda name: test[name][seed]) for seed in seeds}
lesson.say(
    f"""The seed alone moves one net by up to {max(np.ptp(row) for row in test.values()):.1f} points."""
)
if len(winners) > 1:
    lesson.say(f"A single run would have crowned {' or '.join(sorted(winners))}, depending on the seed.")
else:
    lesson.say(f"Even so, {winners.pop()} came first with every seed.")

# %% [markdown]
# ## 4. Paired seeds (配对比较)
#
# A lucky split helps every net, so subtract seed by seed, and that luck cancels. From m such leads:
#
#     95% interval = their mean ± t · their standard deviation / √m
#
# With many seeds t is 1.96. With few, the deviation is itself a guess, and Student's t is larger: 3.18 for four.
# An interval that holds 0 does not show that two nets are equal. It shows that this experiment cannot tell.
# Where the test set is fixed, as Sogou's is, part 2's luck comes on top.

# %%
lesson.heading("4. Paired seeds (配对比较): the paper's three claims (Table 6)")
t, intervals = stats.t.ppf(0.975, len(seeds) - 1), {}
print(
    f"    {'Improved against':18}{'paper':>6}{'our lead':>10}{'deviation':>11}{'95% interval':>18}   the claim"
)
for other, claimed in {"CapsNet": 2.14, "Zhao": 1.17, "One more": 5.38}.items():
    gaps = test["Improved"] - test[other]
    lead, margin = gaps.mean(), t * gaps.std(ddof=1) / np.sqrt(len(gaps))
    if np.ptp(gaps) > 1e-6:  # SciPy's paired t-test needs some spread
        by_scipy = stats.ttest_rel(test["Improved"], test[other]).confidence_interval()
        assert np.allclose(by_scipy, [lead - margin, lead + margin])
    verdict = "cannot tell" if abs(lead) <= margin else "holds here" if lead > 0 else "fails here"
    interval = f"{lead - margin:+.1f} to {lead + margin:+.1f}"
    print(f"    {other:18}{claimed:+6.2f}{lead:+10.1f}{gaps.std(ddof=1):11.1f}{interval:>18}   {verdict}")
    intervals[other] = lead, margin, claimed

deviation = np.std(test["Improved"] - test["Zhao"], ddof=1)
needed = next(m for m in range(2, 10**5) if stats.t.ppf(0.975, m - 1) * deviation / np.sqrt(m) < 1.17)
lesson.say(f"""Each interval is the lead ± {t:.2f} × deviation / sqrt({len(seeds)}). With the deviation that
    we saw against Zhao, it would take about {needed} seeds to narrow the interval to ± 1.17 points.""")

page, (top, bottom) = lesson.figure(2, 1, (8.8, 6.4), height_ratios=[4, 3])
lesson_corpora.plot_seeds(top, test, f"{corpus.format}: a subset, and small networks")
lead, margin, claimed = np.array(list(intervals.values())).T
bottom.axvline(0, color=GREY, linewidth=1)
bottom.errorbar(
    lead, range(3), xerr=margin, fmt="o", color=BLUE, capsize=5, label="ours, with its\n95% interval"
)
bottom.plot(claimed, np.arange(3) - 0.25, "v", color=ORANGE, markersize=9, label="the paper's,\nat full size")
bottom.set_yticks(range(3), list(intervals))
bottom.set(title="The improved net's lead", xlabel="points of test accuracy", ylabel="over", ylim=(2.5, -0.6))
bottom.legend(loc="upper left", bbox_to_anchor=(1, 1))
lesson.show(page, "11_leads")

# %% [markdown]
# ## 5. Is it overfitting (过拟合)?
#
# A deeper net can lose in two ways. If it overfits, it does as well or better on its training texts, and worse on
# new ones. If it is just harder to train (lesson 05), it does worse on both. Test accuracy cannot tell which.

# %%
lesson.heading("5. One convolution more: is it overfitting (过拟合)?")
for name in "Improved", "One more":
    print(f"    {name:10} training {training[name].mean():.1f}%, test {test[name].mean():.1f}%")
lead, margin, _ = intervals["One more"]
fits = training["Improved"] - training["One more"]
if lead <= margin:
    lesson.say("""Our seeds do not show that the extra layer hurts on the test texts, so it is too early to
        name a cause.""")
elif fits.mean() > t * fits.std(ddof=1) / np.sqrt(len(fits)):
    lesson.say("The deeper net is worse on its own training texts too. That points to harder training.")
else:
    lesson.say("""The deeper net is clearly worse only on new texts. That fits the paper's account:
        overfitting.""")
lesson.say("""All this speaks of small nets on a subset, and cannot settle the paper's claims. Its Figure 6
    sets the same nets beside lesson 10's CNN and LSTM.""")
lesson_corpora.full_experiment("table6 figure6")

# %%
lesson.heading("Try next")
lesson.say("""Run 16 seeds. The intervals should shrink to about a third: which two factors make that up?
    Decide on the number beforehand. Adding seeds until a claim holds is choosing on the test set.""")
