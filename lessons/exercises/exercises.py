"""Write a capsule network's parts yourself, forward and backward, in plain NumPy.

Replace each `raise NotImplementedError` with your code, then run

    minicaps check lessons/exercises/exercises.py                  # all of them
    minicaps check lessons/exercises/exercises.py --only squash    # just one

Loops are as welcome as einsum. Add helpers as you like, call your earlier answers, and leave the
arguments unchanged. A backward pass is given the loss's gradient with respect to an output (dv for v),
and returns it with respect to the inputs (ds for s). solutions.py has one answer to each.
Only exercises 15 and 16 may use minicaps itself.

Sizes: B examples, I children, J parents or classes, O numbers in a capsule; L positions, E features
at each, K taps, F filters. k is the squash constant.
"""

import numpy as np  # noqa: F401 (for your code)
from numpy import ndarray as Array

from minicaps import Tensor, ops  # noqa: F401 (for exercises 15 and 16)
from minicaps.ops import Votes


def squash(s: Array, k: float) -> Array:
    """1. Squash (压缩激活函数), after lesson 02. s [B, J, O] -> v [B, J, O].

    Each capsule keeps its direction, and its length n becomes n² / (k + n²). A zero capsule stays zero.
    """
    raise NotImplementedError


def squash_backward(s: Array, k: float, dv: Array) -> Array:
    """2. Its backward pass, after lesson 02. dv [B, J, O] -> ds [B, J, O], which is 0 for a zero capsule.

    Hint: write v = f(n) · s. Both factors depend on s.
    """
    raise NotImplementedError


def length_backward(v: Array, dn: Array) -> Array:
    """3. The backward pass of n = |v|, after lesson 02. v [B, J, O], dn [B, J] -> dv [B, J, O].

    A zero capsule has no direction: give it the gradient 0.
    """
    raise NotImplementedError


def routing_step(votes: Array, b: Array, k: float) -> tuple[Array, Array]:
    """4. One iteration of routing, after lesson 03. votes û [B, I, J, O], logits b [B, I, J].

    Each child shares itself out among the parents by a softmax of its logits: the couplings c (耦合系数).
    s_j = Σ_i c_ij û_ij, and v_j = squash(s_j). Each logit then grows by the agreement û_ij · v_j.
    Return v [B, J, O] and the new logits [B, I, J].
    """
    raise NotImplementedError


def routing(votes: Array, iterations: int, k: float) -> Array:
    """5. Dynamic routing (动态路由), after lesson 03. votes [B, I, J, O] -> the last iteration's v [B, J, O].

    The logits start at 0.
    """
    raise NotImplementedError


def padded_routing(votes: Array, counts: Array, iterations: int, k: float) -> Array:
    """6. Routing for texts of different lengths, after lesson 07. counts [B], whole numbers -> v [B, J, O].

    Only the first counts[b] children of example b are real. The rest are padding, whose votes may hold
    any numbers, and must change nothing. An example with no real child gives zero capsules.
    """
    raise NotImplementedError


def softmax_backward(c: Array, dc: Array) -> Array:
    """7. The backward pass of the couplings, after lesson 03. c = softmax(b) and dc, [B, I, J] -> db [B, I, J].

    Hint: raising one logit lowers that child's other couplings.
    """
    raise NotImplementedError


def routing_backward(votes: Array, iterations: int, k: float, dv: Array) -> Array:
    """8. The backward pass of `routing`, through every iteration. dv [B, J, O] -> dvotes [B, I, J, O].

    Hint: run forward again and keep each c, s and v. Then undo the four lines of each iteration, last to
    first. Whatever was used twice gets the sum of two gradients.
    """
    raise NotImplementedError


def conv1d(x: Array, weight: Array, bias: Array) -> Array:
    """9. The n-gram convolution (卷积), after lesson 04. x [B, L, E], weight [K, E, F], bias [F] -> y.

    y[b, t] = bias + Σ_k x[b, t + k] @ weight[k], for each window of K positions that fits. No padding.
    """
    raise NotImplementedError


def conv1d_backward(x: Array, weight: Array, dy: Array) -> tuple[Array, Array, Array]:
    """10. Its backward pass, after lesson 04. dy has the shape of y. Return dx, dweight and dbias."""
    raise NotImplementedError


def margin_loss(lengths: Array, labels: Array) -> float:
    """11. The margin loss (间隔损失), after lesson 08. lengths [B, J], class numbers labels [B] -> one number.

    The true class costs max(0, 0.9 − length)², and each other class 0.5 · max(0, length − 0.1)².
    Sum over the classes, and take the mean over the examples.
    """
    raise NotImplementedError


def margin_loss_backward(lengths: Array, labels: Array, dloss: float) -> Array:
    """12. Its backward pass, after lesson 08. dloss is one number -> dlengths [B, J]."""
    raise NotImplementedError


def calibrate(u: Array, weights: Array, target: float, k: float) -> Array:
    """13. Keep lengths from vanishing, after lesson 05. Capsules u [B, J, O], weights [layers, O, O].

    Each layer of a stack computes s = u @ weight, and hands u = squash(s) to the next. Multiply each weight
    by one positive number, so that in the stack that results the root-mean-square length of every layer's
    s is `target`. Zero capsules are padding, and do not count. Return the new weights [layers, O, O].
    """
    raise NotImplementedError


def autograd_walk(edges: Array, slopes: Array, loss: int) -> Array:
    """14. The backward walk (反向传播), after lesson 00. edges [count, 2], slopes [count] -> gradients [nodes].

    The nodes of a computation graph are numbered from 0, in no special order, and all lead to the node `loss`.
    edges[e] = (x, y) says that node x is an input of node y, and slopes[e] is ∂y/∂x along that edge.
    Return ∂loss/∂node for every node.
    """
    raise NotImplementedError


def training_step(weight: Tensor, x: Tensor, labels: Array, rate: float) -> float:
    """15. One step of gradient descent (梯度下降), after lesson 04. weight [E, J], x [B, E], labels [B].

    The loss is ops.cross_entropy(x @ weight, labels). Move weight.data by `rate` times the gradient, so that
    the loss gets smaller, and return the loss from before the step. Use backward(), but no optimiser.
    The checker takes two steps in a row, and then looks at both losses and the weight.
    """
    raise NotImplementedError


def router(votes: Votes, iterations: int, temperature: float) -> Tensor:
    """16. A router of your own, after lesson 03. votes [B, I, J, O] -> the last iteration's v [B, J, O].

    Dynamic routing with k = 1 and one change: the couplings are softmax(b / temperature), so a low temperature
    makes each child choose sooner. Use votes.zero_logits(), votes.weighted_sum(c), votes.agreement(v), ops.softmax
    and ops.squash. Autograd then gives the backward pass, which the checker tests too.
    """
    raise NotImplementedError
