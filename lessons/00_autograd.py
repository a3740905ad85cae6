# %% [markdown]
# # 00 · Autograd (自动微分)
#
# The engine under every other lesson. You need NumPy and the chain rule.
#
# To train a network we need the slope of its loss along each of a million weights. Nudging them one at a
# time would take a million runs.
#
# **How can one run forwards and one run backwards give them all?**

# %%
import math
from dataclasses import dataclass

import numpy as np

from minicaps import GradientError, Tensor, gradcheck, ops, record
from minicaps.course import lesson
from minicaps.visual.style import BLUE, GREY, RED

lesson.start("Lesson 00: autograd (自动微分)")

# %% [markdown]
# ## 1. Forwards: remember what made each value
#
# Take loss = h · tanh(h), with h = w·x + b. Each step knows its own slopes and nothing else: for a·b they
# are b and a, for a + b they are 1 and 1. So let each result remember its inputs and those slopes. What
# grows is the **computation graph** (计算图).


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

lesson.heading("1. Forwards: build the computation graph (计算图)")
lesson.say(
    "We compute p = w * x, h = p + b, t = tanh(h) and loss = h * t. Each value remembers what made it."
)
print("    " + "   ".join(f"{node.name} = {node.value:.3f}" for node in nodes))

# %% [markdown]
# ## 2. Backwards: the chain rule, one edge at a time
#
# Write da for ∂loss/∂a, the **gradient** (梯度) of a. If a is an input of y, then
#
#     da += dy · ∂y/∂a
#
# Start from dloss = 1, and visit the nodes in reverse order, so that dy is complete before it is passed on.
# That is **backpropagation** (反向传播). It says += because a node may be used more than once, as h is.

# %%
lesson.heading("2. Backwards (反向传播): gradient of input += gradient of output * local slope")
gradient = dict.fromkeys(nodes, 0.0) | {loss: 1.0}
for node in reversed(nodes):
    for source, slope in node.inputs:
        gradient[source] += gradient[node] * slope
        step = f"{node.name:>8} -> {source.name}:  {gradient[node]:.3f} * {slope:.3f}"
        print(f"{step}    d{source.name} is now {gradient[source]:.3f}")

direct, through_tanh = t.value, h.value * (1 - t.value**2)
assert math.isclose(gradient[h], direct + through_tanh)  # the product rule, which nobody told the engine
lesson.say(f"""h is used twice, so it gets two shares: {direct:.3f} straight from the loss and
    {through_tanh:.3f} through t. An engine that overwrote the first would be wrong for w, x and b too.""")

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
axes.set_title("Values flow along the arrows. Gradients flow against them, times the slope on each.")
axes.set_axis_off()
lesson.show(page, "00_graph")

# %% [markdown]
# ## 3. The same, on arrays
#
# `minicaps.Tensor` is our `Node` with two changes. Its value is an array, so a local slope would be a huge
# matrix; it keeps a function from the output's gradient to the inputs' gradients instead. And it finds the
# order of the nodes by itself. All of it is in `minicaps/tensor.py`.

# %%
lesson.heading("3. The library's Tensor")
weight, value, bias = (Tensor(node.value, requires_grad=True) for node in (w, x, b))
hidden = weight * value + bias
(hidden * ops.tanh(hidden)).backward()
assert np.allclose([weight.grad, value.grad, bias.grad], [gradient[w], gradient[x], gradient[b]])
lesson.say(
    f"Tensor.backward finds the same: dw = {weight.grad:.3f}, dx = {value.grad:.3f}, db = {bias.grad:.3f}."
)

bias = Tensor([0.0, 0.0], requires_grad=True)
(np.ones((5, 2)) + bias).sum().backward()
assert (bias.grad == 5).all()
lesson.say(f"Broadcasting is reuse too: a bias that is added to 5 rows collects 5 shares, {bias.grad}.")

# %% [markdown]
# ## 4. Catching a bug
#
# `record(value, inputs, backward)` adds an op of your own. A wrong `backward` raises no error, and the
# network often still learns, only worse. So compare it with **finite differences** (有限差分):
#
#     ∂f/∂x ≈ (f(x + ε) − f(x − ε)) / 2ε
#
# For c = softmax(b), the right backward pass is db = c · (dc − Σ c·dc). Ours below has a bug: it takes the
# plain mean of dc where it should take the mean weighted by c.
#
# A check needs one number out, so it weights the outputs by some *upstream* gradient and adds them up.


# %%
def softmax(b: Tensor, buggy: bool = True) -> Tensor:
    c = np.exp(b.data) / np.exp(b.data).sum()
    return record(c, [b], lambda dc: [c * (dc - (dc.mean() if buggy else c @ dc))])


lesson.heading("4. A gradient check catches a bug, if it is a good check")
lesson.say("We wrote a softmax with a wrong backward pass, and test it with two upstream gradients.")
logits, errors = np.array([0.5, -1.0, 2.0]), {}
for name, upstream in [("all ones", np.ones(3)), ("random", np.random.default_rng(0).normal(size=3))]:
    leaf = Tensor(logits, requires_grad=True)
    softmax(leaf).backward(upstream)
    changes = [softmax(Tensor(logits + e)).data - softmax(Tensor(logits - e)).data for e in 1e-6 * np.eye(3)]
    measured = np.array(changes) @ upstream / 2e-6
    errors[name] = np.abs(leaf.grad - measured).max()
    print(f"    {name:9} backward {leaf.grad!s:24} finite differences {measured}")

assert errors["all ones"] < 1e-8 and errors["random"] > 1e-2
lesson.say("""All ones misses the bug: a softmax always sums to 1, so that check compares zero with zero.
    minicaps.gradcheck therefore uses a random upstream gradient. It reports:""")
try:
    gradcheck(softmax, logits)
except GradientError as mismatch:
    print(f"    {mismatch}")
else:
    raise AssertionError("the check should have found the bug")
lesson.say(f"With the bug fixed, the error is {gradcheck(lambda b: softmax(b, buggy=False), logits):.0e}.")

# %%
lesson.heading("Try next")
lesson.say("""In part 2, change += to =. Work out which gradients go wrong, and by how much, before you run
    it. Then write exp as an op with `record`, and let `gradcheck` judge it.""")
