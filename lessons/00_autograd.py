# %% [markdown]
# # 00 · Autograd (自动微分)
#
# The engine under every other lesson. You need NumPy and the chain rule.
#
# A network's **loss** (损失) is one number that says how wrong the network is. To make it smaller, we need
# its slope along each of a million weights. Changing the weights one at a time would take a million runs.
#
# **How can one run forwards and one run backwards give all the slopes?**

# %%
import math
from dataclasses import dataclass

import numpy as np

from minicaps import GradientError, Tensor, gradcheck, nn, ops, record, use_backend
from minicaps.course import lesson
from minicaps.visual.style import BLUE, GREY, RED

lesson.start()

# %% [markdown]
# ## 1. Forwards: remember what made each value
#
# Our small example has an input $x$, two weights $w$ and $b$, and this loss:
#
#     h = w x + b
#     loss = h · tanh(h)
#
# Each step, called an **op** (算子), knows only its own slopes. For $w x$ they are $x$ and $w$, and for a sum
# they are 1 and 1. So let each result remember its inputs and these slopes. Together the results form the
# **computation graph** (计算图).


# %%
@dataclass(eq=False)
class Node:
    name: str
    value: float
    inputs: tuple[tuple["Node", float], ...] = ()  # (input, ∂value/∂input)


def multiply(name: str, a: Node, b: Node) -> Node:
    return Node(name, a.value * b.value, ((a, b.value), (b, a.value)))


def add(name: str, a: Node, b: Node) -> Node:
    return Node(name, a.value + b.value, ((a, 1), (b, 1)))


def tanh(name: str, a: Node) -> Node:
    return Node(name, math.tanh(a.value), ((a, 1 - math.tanh(a.value) ** 2),))


w, x, b = Node("w", 0.4), Node("x", 3.0), Node("b", -0.7)
p = multiply("p", w, x)
h = add("h", p, b)
t = tanh("t", h)
loss = multiply("loss", h, t)
nodes = [w, x, b, p, h, t, loss]  # in the order they were made: each comes after its inputs

# %% [markdown]
# ## 2. Backwards: the chain rule, one edge at a time
#
# Write $da$ for $∂loss/∂a$, the **gradient** (梯度) of $a$. If $a$ is an input of $y$, then
#
#     da += dy · ∂y / ∂a
#
# Start at the loss, whose gradient is 1. Visit the nodes in reverse order, so that $dy$ is complete before we
# use it. This is the **backward pass** (反向传播). We add to $da$, because a node may be used more than once.

# %%
gradient, rows = dict.fromkeys(nodes, 0.0) | {loss: 1.0}, []
for node in reversed(nodes):
    for source, slope in node.inputs:
        gradient[source] += gradient[node] * slope
        numbers = (f"{number:.3f}" for number in (gradient[node], slope, gradient[source]))
        rows.append([node.name, source.name, *numbers])

direct, through_tanh = t.value, h.value * (1 - t.value**2)
assert math.isclose(gradient[h], direct + through_tanh)  # the product rule, which we never wrote
lesson.table(["y", "its input a", "dy", "∂y/∂a", "da so far"], rows)
lesson.say(f"""$h$ is used twice, so its gradient has two parts: {direct:.3f} directly from the loss, and
    {through_tanh:.3f} through $t$.""")

# %%
places = {w: (0, 2), x: (0, 0.6), p: (2, 1.3), b: (2, -0.3), h: (4, 0.5), t: (6, 1.8), loss: (8, 0.5)}
page, axes = lesson.figure(1, 1, (10, 4.2))
boxes = {}
for node, place in places.items():
    frame = {"boxstyle": "round,pad=0.5", "fc": "white", "ec": RED if node is h else BLUE, "lw": 2}
    label = f"{node.name} = {node.value:.3f}\nd{node.name} = {gradient[node]:.3f}"
    boxes[node] = axes.text(*place, label, ha="center", va="center", bbox=frame).get_bbox_patch()
    for source, slope in node.inputs:
        ends = {"patchA": boxes[source], "patchB": boxes[node], "shrinkA": 4, "shrinkB": 4}
        axes.annotate("", place, places[source], arrowprops={"arrowstyle": "-|>", "color": GREY, **ends})
        middle = np.mean([place, places[source]], axis=0)
        axes.annotate(f"×{slope:.2f}", middle, (0, 17), textcoords="offset points", ha="center", color=RED)
axes.set(xlim=(-0.8, 8.9), ylim=(-0.8, 2.5))
axes.set_title("Values follow the arrows. Gradients go back, times the slope on each arrow.")
axes.set_axis_off()
lesson.show(page, "00_graph")

# %% [markdown]
# ## 3. The same with the library's Tensor
#
# `minicaps.Tensor` is our `Node` with two changes. Its value is an array, so its slopes would be a huge
# matrix. It keeps a function instead, which turns the output's gradient into the inputs' gradients. And it
# finds the order of the nodes by itself. The code is in `minicaps/tensor.py`.
#
# When NumPy repeats an array to fit a larger one (**broadcasting**, 广播), that array is used more than once
# too. A bias that is added to five rows gets five gradients.

# %%
weight, value, bias = (Tensor(node.value, requires_grad=True) for node in (w, x, b))


def compute_loss() -> Tensor:
    hidden = weight * value + bias
    return hidden * ops.tanh(hidden)


compute_loss().backward()
assert np.allclose([weight.grad, value.grad, bias.grad], [gradient[w], gradient[x], gradient[b]])

repeated = Tensor([0.0, 0.0], requires_grad=True)
(np.ones((5, 2)) + repeated).sum().backward()
assert (repeated.grad == 5).all()

# %% [markdown]
# ## 4. Learning: gradient descent
#
# A gradient points in the direction in which the loss grows. So move each weight a little in the opposite
# direction, and repeat. This is **gradient descent** (梯度下降). The **learning rate** (学习率) sets the step
# size:
#
#     w ← w − rate · dw

# %%
losses, rows = [], []
for step in range(6):
    weight.grad = bias.grad = None  # backward() adds, so clear the last step's gradients
    current = compute_loss()
    current.backward()
    losses.append(current.item())
    rows.append([step, f"{weight.item():.3f}", f"{bias.item():.3f}", f"{losses[-1]:.4f}"])
    for parameter in weight, bias:
        parameter.data -= 0.02 * parameter.grad

assert (np.diff(losses) < 0).all() and losses[-1] < 0.01
lesson.table(["step", "w", "b", "loss"], rows)

# %% [markdown]
# An **optimiser** (优化器) does these two jobs for us: `zero_grad()` clears the gradients, and `step()` moves
# the weights. The later lessons use the optimiser **Adam**. It keeps means of each weight's recent gradients,
# and divides by their usual size:
#
#     w ← w − rate · mean(dw) / √(mean(dw²))
#
# So a weight with tiny gradients learns as fast as one with large gradients. Here $dw$ is three times $db$,
# but Adam's first step moves both weights by the same amount.

# %%
before = np.array([weight.item(), bias.item()])
with use_backend("numpy"):  # the library's plain NumPy code, which needs no compiling
    optimiser = nn.Adam([weight, bias], rate=0.01)
    optimiser.zero_grad()
    compute_loss().backward()
    optimiser.step()
assert np.isclose(weight.grad, 3 * bias.grad) and np.allclose(before - [weight.item(), bias.item()], 0.01)

# %% [markdown]
# ## 5. Finding a bug in a backward pass
#
# `record(value, inputs, backward)` adds an op of your own. Our example is **softmax** (归一化指数函数). It
# turns any numbers $b$, called **logits**, into positive shares $c$ that add up to 1. A larger logit gets a
# larger share:
#
#     c_j = exp(b_j) / (Σ_k exp(b_k))
#     db_j = c_j dc_j − c_j Σ_k c_k dc_k        its backward pass, derived in lesson 03
#
# Our code has a bug: it takes the plain mean of $dc$ in place of the sum. A wrong backward pass raises no
# error, and the network often still learns, only worse. So we measure each slope too, by a tiny change $ε$ of
# the input. This method is called **finite differences** (有限差分):
#
#     ∂f / ∂b ≈ (f(b + ε) − f(b − ε)) / 2ε
#
# Here $f$ must be one number. So we choose some $dc$, the **upstream gradient** (上游梯度), and take
# $f = c · dc$.


# %%
def softmax(b: Tensor, buggy: bool = True) -> Tensor:
    c = np.exp(b.data) / np.exp(b.data).sum()
    return record(c, [b], lambda dc: [c * (dc - (dc.mean() if buggy else c @ dc))])


logits, errors, rows = np.array([0.5, -1.0, 2.0]), [], []
for name, upstream in ("all ones", np.ones(3)), ("random", np.random.default_rng(0).normal(size=3)):
    leaf = Tensor(logits, requires_grad=True)
    softmax(leaf).backward(upstream)
    changes = [softmax(Tensor(logits + e)).data - softmax(Tensor(logits - e)).data for e in 1e-6 * np.eye(3)]
    measured = np.array(changes) @ upstream / 2e-6
    errors.append(np.abs(leaf.grad - measured).max())
    rows.append([name, leaf.grad, measured])

assert errors[0] < 1e-8 and errors[1] > 1e-2
lesson.table(["upstream gradient", "our backward pass", "finite differences"], rows)

# %% [markdown]
# The check with all ones misses the bug. A softmax always adds up to 1, so that check compares zero with
# zero. The library's `gradcheck` therefore uses a random upstream gradient. It reports:

# %%
try:
    gradcheck(softmax, logits)
except GradientError as mismatch:
    lesson.verbatim(mismatch)
else:
    raise AssertionError("the check should have found the bug")
error = gradcheck(lambda b: softmax(b, buggy=False), logits)
lesson.say(f"Without the bug, the largest difference is {error:.0e}.")

# %% [markdown]
# ## Try next
#
# In part 2, change `+=` to `=`. Before you run it, work out which gradients become wrong, and by how much.
# Then write `exp` as an op with `record`, and test it with `gradcheck`.

# %%
lesson.finish(exercises="autograd_walk")
