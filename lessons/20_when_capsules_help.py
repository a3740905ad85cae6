# %% [markdown]
# # 20 · When do capsules help? (胶囊何时有用)
#
# You need lessons 11 and 16 to 18.
#
# A capsule network makes two changes to a usual network. It uses vectors and their lengths in place of single
# numbers, and it routes. The first could help without the second, so we ask about each one separately.
#
# **On which tasks do capsules beat a network without them? And on which does routing beat a plain sum?**

# %%
import json
from importlib.resources import files

import numpy as np

from minicaps.course import lesson
from minicaps.experiments.comparison import Difference
from minicaps.visual.style import BLUE, GREY, RED

lesson.start()

# %% [markdown]
# ## 1. All tasks in one table
#
# **This lesson trains nothing.** It reads each seed's test result from a file, and computes the means and
# intervals. The command `python lessons/measure.py` wrote that file, and writes it again in about 10 minutes.
#
# - The constellations, the digits and Reuters are the experiments of lessons 16 to 18, with five seeds. The
#   rival is the network with as many weights: a hidden layer, or a CNN with max pooling.
#   The Reuters networks were tuned for several topics, also in the row with one topic.
# - Sogou and IMDB are the paper's corpora, with three seeds. The models are the CNN and the CapsNet of lesson
#   10 at full size, both with the default recipe. Here the CNN has more weights.
#
# The results are in percent: F1 for several topics, and accuracy for the rest. "Another rival" is the large
# network of lesson 16 for the constellations, and the linear SVM for text. Each lead has its 95% interval.

# %%
measured = json.loads((files("minicaps.course") / "measured.json").read_text())
tasks = [
    "two constellations",
    "two digits",
    "Reuters, several topics, threshold 0.5",
    "Reuters, several topics, tuned",
    "one constellation",
    "Reuters, one topic",
    "Sogou",
    "IMDB",
]
over_rival, over_sum, rows = {}, {}, []
for task in tasks:
    rival, one, three, *another = measured[task]  # each has one result a seed
    over_rival[task], over_sum[task] = Difference.of(three, rival), Difference.of(three, one)
    means = [f"{np.mean(x):.1f}" for x in (one, three, rival, *another)] + ["–"] * (not another)
    rows.append(
        [task, *means, *(f"{x.mean:+.1f} ± {x.margin:.1f}" for x in (over_rival[task], over_sum[task]))]
    )

lesson.table(
    ["task", "1 iteration", "3 iterations", "rival", "another rival", "3 over rival", "3 over 1"], rows
)

# %%
page, panels = lesson.figure(1, 2, (10, 4.8), sharey=True)
titles = "Capsules against no capsules", "Three iterations against one"
for axes, leads, title, limits in zip(
    panels, (over_rival, over_sum), titles, [(-10, 70), (-3, 21)], strict=True
):
    axes.axhspan(-0.5, 3.5, color="0.95")
    axes.axvline(0, color="black", linewidth=0.8)
    for row, lead in enumerate(leads.values()):
        colour = GREY if not lead.clear else BLUE if lead.mean > 0 else RED
        axes.errorbar(lead.mean, row, xerr=lead.margin, fmt="o", color=colour, capsize=4, markersize=5)
        end = max(lead.mean + lead.margin, 0), row
        axes.annotate(f"{lead.mean:+.1f}", end, (7, 0), textcoords="offset points", va="center", color=colour)
    axes.set(title=title, xlabel="lead in points, with its 95% interval", xlim=limits)
panels[0].set_yticks(range(len(tasks)), tasks)
panels[0].set_ylim(len(tasks) - 0.5, -0.5)
for row, text in (3.3, "several wholes"), (7.3, "one whole"):
    panels[1].text(20.5, row, text, ha="right", color=GREY)
for colour, label in (BLUE, "ahead"), (RED, "behind"), (GREY, "cannot tell"):
    panels[0].plot([], [], "o", color=colour, label=label)
panels[0].legend(loc="lower right")
lesson.show(page, "20_leads")

# %%
shared_out, text = tasks[:2], [tasks[n] for n in (2, 3, 5, 6, 7)]
assert all(over_sum[task].clear and over_sum[task].mean > 3 for task in shared_out)
assert all(abs(over_sum[task].mean) < 1.5 for task in text)
assert not over_sum["Sogou"].clear and not over_sum["IMDB"].clear
assert [task for task in tasks if over_rival[task].mean > 1] == [tasks[n] for n in (0, 2, 4)]
assert [task for task in tasks if over_rival[task].mean < -1] == [tasks[n] for n in (1, 3)]

# %% [markdown]
# **Routing clearly wins on two tasks**: two constellations and two digits. On every text task it gains about
# one point at most.
#
# **Capsules clearly beat their rival** on the constellations, even on one, where routing adds nothing. There
# the gain comes from transforms that fit the task, and a rival with fifty times the weights does better
# still. They also win on several topics with the threshold 0.5. They lose on the digits, and on several
# topics when every model's threshold is tuned. On the paper's corpora they are about as good as a CNN or an
# SVM.
#
# ## 2. The reason
#
# Routing decides which whole each part belongs to. That decision gains much only if three things are true:
#
# 1. The input holds several wholes. With one, all parts belong together, and a plain sum is right. A news text
#    with one topic is such an input, and so is a film review.
# 2. A part alone does not tell its whole. A star or a stroke can belong to any shape, so it must look at the
#    other parts. The word "tanker" belongs to ships in almost every text, and a transform can learn that once.
# 3. The parts of one whole agree exactly. The stars of a shape all give the same angle. The words of a topic
#    have no such pose. We saw the same with noisy stars: when the votes spread, the lead almost went away.
#
# Constellations meet all three conditions. Digits meet the third only roughly. Texts with several topics meet
# only the first, and the paper's texts meet none. This explanation fits our results, but these are small
# networks on a few tasks, and lesson 17's "Try next" shows that it is not the whole truth.
#
# So when a new method wins, take away one of its parts at a time, and give each rival the same tuning. Such a
# test is called an **ablation** (消融实验). The paper does not compare routing with a plain sum, so its results
# cannot tell us that routing was the cause.
#
# ## 3. What came after
#
# Others have tested routing on images, and found its limits:
#
# - Paik, Kwak and Kim (2019) compared routing algorithms with equal or random couplings. The algorithms were
#   often worse. "Capsule Networks Need an Improved Routing Algorithm", ACML.
# - Gu and Tresp (2020) found that routing is not what lets capsules recognise moved and turned digits.
#   "Improving the Robustness of Capsule Networks to Image Affine Transformations", arXiv:1911.07968.
# - Mitterreiter et al. (2023) looked for a tree of parts and wholes in trained capsule networks, and did not
#   find one. "Why Capsule Neural Networks Do Not Scale", AAAI.
#
# The idea of parts that choose their wholes continued in other forms:
#
# - Kosiorek, Sabour, Teh and Hinton (2019) find the wholes with attention, without labels and without
#   iterations. They also start with constellations. "Stacked Capsule Autoencoders", arXiv:1906.06818.
# - Locatello et al. (2020) let a few vectors compete for the parts of a picture, so that each takes one object.
#   Lesson 19's attention follows them. "Object-Centric Learning with Slot Attention", arXiv:2006.15055.
# - Hinton (2021) proposes that the places of one whole should come to hold the same vector. "How to Represent
#   Part-Whole Hierarchies in a Neural Network", arXiv:2102.12627.
#
# For text, the field chose the Transformer (Vaswani et al. 2017, "Attention Is All You Need"), trained first on
# very large corpora. Its attention also weighs vectors by their dot products, anew for each input. If you
# understand routing, you already know most of that layer.
#
# The sources of part two are Sabour, Frosst and Hinton (2017), "Dynamic Routing Between Capsules",
# arXiv:1710.09829; Hinton, Sabour and Frosst (2018), "Matrix Capsules with EM Routing", ICLR; and Zhao et al.
# (2018), "Investigating Capsule Networks with Dynamic Routing for Text Classification", arXiv:1804.00538.
#
# ## Try next
#
# "Cannot tell" does not mean "no effect". From the intervals, what is the largest gain from routing on Sogou and
# on IMDB that our seeds still allow? Compare it with the smallest gain that they allow on two constellations.

# %%
lesson.finish()
