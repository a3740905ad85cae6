# %% [markdown]
# # 19 · Other ways to route (其他路由方法)
#
# You need lessons 03 and 16.
#
# A **router** (路由算法) is any function that turns votes into parents. Routing by agreement repeats two steps:
# each parent sums up its votes, and each child moves to the parents that fit its votes. Two well-known methods
# have the same two steps, and measure "fit" in other ways. We write both, with ordinary tensor operations, so
# that autograd gives their backward passes.
#
# **Does a better router win more on the constellations? And does it help on text?**

# %%
from functools import partial

import numpy as np

from minicaps import Tensor, TextClassifier, compare, gradcheck, nn, ops
from minicaps.course import lesson, lesson_corpora
from minicaps.course.constellations import RINGS, SHAPES, Network, experiment, make_task
from minicaps.data.named import rotten_tomatoes
from minicaps.experiments.comparison import Difference, spread
from minicaps.experiments.report import subset
from minicaps.nn.learned_routers import AttentionRouting, EMRouting

lesson.start()

# %% [markdown]
# ## 1. EM routing: a parent is a cluster of votes
#
# A dot product is large for a long vote, even if its direction is not quite right. Hinton, Sabour and Frosst
# (2018) use the distance instead. Each parent is a **cluster** (簇): a group of votes with a centre $μ$ and a
# **variance** (方差) $σ²$, which is their mean squared distance from the centre.
#
# **Expectation–maximisation** (期望最大化, EM) is the usual way to find clusters. Its M step fits each cluster
# to its shares of the votes. Its E step divides each child among the clusters again. With the couplings $c$ as
# the softmax of the logits $b$, as before:
#
#     m_j = Σ_i c_ij        M step: how many children the parent has
#     μ_j = (Σ_i c_ij û_ij) / m_j        their centre
#     d_ij = |û_ij − μ_j|²        each vote's squared distance from it
#     σ_j² = (Σ_i c_ij d_ij) / m_j        their variance
#     a_j = sigmoid(β_j − m_j (J/I) (γ_j + ln σ_j))        the activation, from 0 to 1
#     b_ij = ln a_j − O ln σ_j − (O d_ij) / (2 σ_j²)        E step: the new logits
#
# The **activation** (激活值) is high for a parent whose many votes are close together. Its two weights $β$ and
# $γ$ are learned. The last line is the logarithm of a bell curve around the centre, in $O$ dimensions, times the
# activation. So a narrow cluster attracts a vote that is near, and strongly rejects one that is far.
#
# Their capsules hold a matrix and an activation. Ours are vectors, so we multiply the parent by its activation
# before the squash. We also measure distances against the votes' mean square, and add 0.05 to each variance.
# Without that, a parent with one child would have the variance 0, and an infinite logit.


# %%
def em_routing(votes: Tensor, beta: Tensor, gamma: Tensor) -> Tensor:
    """votes [N, I, J, O], beta and gamma [J] -> parents [N, J, O]"""
    N, I, J, O = votes.shape
    mean_square = (votes * votes).sum(axis=(1, 2, 3)).reshape(N, 1, 1) / (I * J)
    b = Tensor(np.zeros((N, I, J), votes.dtype))
    for _ in range(3):
        c = ops.softmax(b)
        m = c.sum(axis=1, keepdims=True) + 1e-6  # [N, 1, J]
        s = (c[..., None] * votes).sum(axis=1, keepdims=True)  # [N, 1, J, O]
        d = ((votes - s / m[..., None]) ** 2).sum(axis=3) / mean_square  # [N, I, J]
        variance = (c * d).sum(axis=1, keepdims=True) / m + 0.05
        log_sigma = ops.log(variance) / 2
        a = ops.sigmoid(beta - m * (J / I) * (gamma + log_sigma))
        b = ops.log(a + 1e-12) - O * log_sigma - O * d / (2 * variance)
    return ops.squash(2 * a[..., None] * s)[:, 0]


# %% [markdown]
# ## 2. Attention: a parent asks a learned question
#
# In **attention** (注意力), the central layer of a Transformer, a **query** (查询向量) is compared with many
# **keys** (键向量) by dot products. A softmax makes the results into weights for a sum of **values** (值向量).
# Routing is very close to that: the parent is the query, and the votes are both the keys and the values. So we
# can let each parent learn its query, from a first query $p$ and a matrix $Q$:
#
#     q_j = p_j + v_j Q_j        the query, with v = 0 at the start
#     b_ij = û_ij · q_j        the logits are replaced, not added up
#     v_j = squash(Σ_i c_ij û_ij)        as before
#
# One difference remains. A Transformer takes the softmax over the keys, so its queries do not compete. We take
# it over the parents, so that a child that goes to one parent is lost to the others. Slot Attention (Locatello
# et al. 2020) does the same.


# %%
def attention_routing(votes: Tensor, p: Tensor, Q: Tensor) -> Tensor:
    """votes [N, I, J, O], p [J, O], Q [J, O, O] -> parents [N, J, O]"""
    q = p[None]
    for _ in range(3):
        c = ops.softmax((votes * q[:, None]).sum(axis=3))  # over the last axis: the parents
        v = ops.squash((c[..., None] * votes).sum(axis=1))
        q = p + (v[..., None] * Q).sum(axis=2)
    return v


# %% [markdown]
# ## 3. Check them
#
# We check the gradients for the votes and for the weights. The library has both routers too, as modules that
# hold their weights and also ignore padding. With the same weights, they must give the same parents.

# %%
rng = np.random.default_rng(0)
votes, rows = Tensor(rng.normal(size=(2, 5, 3, 4))), []
for name, ours, built_in in (
    ("EM", em_routing, EMRouting()),
    ("attention", attention_routing, AttentionRouting()),
):
    built_in.build(rng, parents=3, dim=4)
    built_in.set_weights({key: rng.normal(0, 0.5, x.shape) for key, x in built_in.weights().items()})
    weights = built_in.astype(np.float64).parameters().values()
    assert np.allclose(ours(votes, *weights).data, built_in(votes).data)
    rows.append([name, f"{gradcheck(ours, votes, *weights, directions=5):.0e}"])
lesson.table(["router", "largest error of a slope"], rows)

# %% [markdown]
# ## 4. On the constellations
#
# This is the network of lesson 16, with the router as a choice. Each router makes three iterations, and gets
# the best of three learning rates. EM adds 16 weights to the 128 of the transforms, and attention adds 48.


# %%
class Routed(Network):
    def __init__(self, rng: np.random.Generator, router, start=()) -> None:
        self.transforms = nn.parameter(rng.normal(0, 0.5, (SHAPES, 2 * RINGS, 2)))
        self.router, self.router_weights = router, [nn.parameter(x) for x in start]

    def __call__(self, children: Tensor) -> Tensor:
        return ops.length(self.router(ops.votes_of(children, self.transforms), *self.router_weights))


routers = {
    "plain sum": (nn.routers.uniform, []),
    "by agreement": (ops.dynamic_routing, []),
    "EM": (em_routing, [np.zeros(SHAPES), np.zeros(SHAPES)]),
    "attention": (attention_routing, [np.zeros((SHAPES, 2)), [np.eye(2)] * SHAPES]),
}
tasks = [make_task(seed) for seed in range(lesson.size(3, quick=1))]
on_stars = {
    name: experiment(partial(Routed, router=router, start=start), tasks).percents
    for name, (router, start) in routers.items()
}


def report(percents: dict[str, list[float]]) -> dict[str, Difference]:
    leads = {
        name: Difference.of(x, percents["plain sum"]) for name, x in percents.items() if name != "plain sum"
    }
    rows = [[name, spread(x, 1), leads.get(name, "")] for name, x in percents.items()]
    lesson.table(["router", "test accuracy (%)", "lead over a plain sum"], rows)
    return leads


leads = report(on_stars)
assert lesson.QUICK or min(lead.mean for lead in leads.values()) > 5
assert lesson.QUICK or min(leads["EM"].mean, leads["attention"].mean) > leads["by agreement"].mean + 2

# %% [markdown]
# Both new routers beat routing by agreement at the same number of iterations. The votes of a true shape are a
# narrow cluster, just as EM assumes. Attention can learn long queries, which make its couplings more decided.
# Three seeds are too few to say which of the two is better.
#
# ## 5. On text
#
# A capsule model takes the library's routers by name. We train the default model on film sentences: each word
# is a child, and each class is a parent. Every router gets two epochs and the default settings, which were
# chosen for routing by agreement.

# %%
corpus = subset(rotten_tomatoes(), lesson.size(8530, quick=100))
models = [
    TextClassifier(epochs=2, architecture={"router": x}) for x in ("uniform", "dynamic", "em", "attention")
]
result = compare(corpus, dict(zip(routers, models, strict=True)), seeds=len(tasks))
on_text = {name: result.percents(name) for name in routers}
leads = report(on_text)
assert lesson.QUICK or (max(lead.mean for lead in leads.values()) < 1.5 and leads["EM"].mean < -1)

# %%
page, (above, below) = lesson.figure(2, 1, (8.5, 5.4), sharex=True)
lesson_corpora.plot_seeds(above, on_stars, "Constellations: the router matters")
lesson_corpora.plot_seeds(below, on_text, "Film sentences: no router gains much")
lesson.show(page, "19_routers")

# %% [markdown]
# **A better router helps only where there is something to route.** No router gains much over a plain sum on
# these sentences, and EM is behind. Its couplings are sharp from the first step of training, however short
# the votes are. Lesson 08 showed that this can do harm. To see what a router does with the words of your own
# sentence, save a model, and then run `minicaps explain em.safetensors "your text"`:
#
# ```python
# TextClassifier(architecture={"router": "em"}).fit(corpus.texts, corpus.labels).save("em.safetensors")
# ```
#
# `docs/extending.md` shows how to put a router of your own into any capsule model, and how to compare it.
#
# ## Try next
#
# Perhaps routing by agreement is not worse, but only slower to decide. Give it ten iterations on the
# constellations, with `partial(ops.dynamic_routing, iterations=10)`. Does it reach EM?

# %%
lesson.finish(exercises="router")
