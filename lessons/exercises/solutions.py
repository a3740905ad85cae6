"""Solutions to exercises.py. Yours may look quite different and be just as right."""

import numpy as np
from numpy import ndarray as Array

from minicaps import Tensor, ops
from minicaps.ops import Votes


def squash(s: Array, k: float) -> Array:
    """1. Squash (压缩激活函数), after lesson 02. s [B, J, O] -> v [B, J, O].

    Each capsule keeps its direction, and its length n becomes n² / (k + n²). A zero capsule stays zero.
    """
    n = np.linalg.norm(s, axis=-1, keepdims=True)
    return s * n / (k + n**2)  # s / n · n² / (k + n²), with n cancelled so that nothing is divided by 0


def squash_backward(s: Array, k: float, dv: Array) -> Array:
    """2. Its backward pass, after lesson 02. dv [B, J, O] -> ds [B, J, O], which is 0 for a zero capsule.

    Hint: write v = f(n) · s. Both factors depend on s.
    """
    n = np.linalg.norm(s, axis=-1, keepdims=True)
    f = n / (k + n**2)
    df_dn = (k - n**2) / (k + n**2) ** 2
    df = (s * dv).sum(axis=-1, keepdims=True)  # one f scales the whole capsule
    return f * dv + df * df_dn * s / np.where(n > 0, n, 1)  # dn/ds = s / n


def length_backward(v: Array, dn: Array) -> Array:
    """3. The backward pass of n = |v|, after lesson 02. v [B, J, O], dn [B, J] -> dv [B, J, O].

    A zero capsule has no direction: give it the gradient 0.
    """
    n = np.linalg.norm(v, axis=-1, keepdims=True)
    return dn[..., None] * v / np.where(n > 0, n, 1)


def softmax(b: Array) -> Array:
    e = np.exp(b - b.max(axis=-1, keepdims=True))  # the shift cancels, and keeps exp from overflowing
    return e / e.sum(axis=-1, keepdims=True)


def routing_step(votes: Array, b: Array, k: float) -> tuple[Array, Array]:
    """4. One iteration of routing, after lesson 03. votes û [B, I, J, O], logits b [B, I, J].

    Each child shares itself out among the parents by a softmax of its logits: the couplings c (耦合系数).
    s_j = Σ_i c_ij û_ij, and v_j = squash(s_j). Each logit then grows by the agreement û_ij · v_j.
    Return v [B, J, O] and the new logits [B, I, J].
    """
    c = softmax(b)
    v = squash(np.einsum("bij,bijo->bjo", c, votes), k)
    return v, b + np.einsum("bijo,bjo->bij", votes, v)


def routing(votes: Array, iterations: int, k: float) -> Array:
    """5. Dynamic routing (动态路由), after lesson 03. votes [B, I, J, O] -> the last iteration's v [B, J, O].

    The logits start at 0.
    """
    b = np.zeros(votes.shape[:3])
    for _ in range(iterations):
        v, b = routing_step(votes, b, k)
    return v


def padded_routing(votes: Array, counts: Array, iterations: int, k: float) -> Array:
    """6. Routing for texts of different lengths, after lesson 07. counts [B], whole numbers -> v [B, J, O].

    Only the first counts[b] children of example b are real. The rest are padding, whose votes may hold
    any numbers, and must change nothing. An example with no real child gives zero capsules.
    """
    real = np.arange(votes.shape[1]) < counts[:, None]  # [B, I]
    return routing(votes * real[:, :, None, None], iterations, k)  # a zero vote adds nothing to any s


def softmax_backward(c: Array, dc: Array) -> Array:
    """7. The backward pass of the couplings, after lesson 03. c = softmax(b) and dc, [B, I, J] -> db [B, I, J].

    Hint: raising one logit lowers that child's other couplings.
    """
    return c * (dc - (c * dc).sum(axis=-1, keepdims=True))


def routing_backward(votes: Array, iterations: int, k: float, dv: Array) -> Array:
    """8. The backward pass of `routing`, through every iteration. dv [B, J, O] -> dvotes [B, I, J, O].

    Hint: run forward again and keep each c, s and v. Then undo the four lines of each iteration, last to
    first. Whatever was used twice gets the sum of two gradients.
    """
    b, history = np.zeros(votes.shape[:3]), []
    for _ in range(iterations):
        c = softmax(b)
        s = np.einsum("bij,bijo->bjo", c, votes)
        v = squash(s, k)
        b = b + np.einsum("bijo,bjo->bij", votes, v)
        history.append((c, s, v))

    dvotes, db = np.zeros_like(votes), np.zeros_like(b)  # the last logits are never used
    for c, s, v in reversed(history):
        dvotes += np.einsum("bij,bjo->bijo", db, v)  # b = b + votes · v
        ds = squash_backward(s, k, dv)  # v = squash(s)
        dvotes += np.einsum("bij,bjo->bijo", c, ds)  # s = Σ c · votes
        dc = np.einsum("bjo,bijo->bij", ds, votes)
        db = db + softmax_backward(c, dc)  # c = softmax(b), and b also went on to the next iteration
        dv = np.einsum("bij,bijo->bjo", db, votes)  # the v before this one was used only in the agreement
    return dvotes


def conv1d(x: Array, weight: Array, bias: Array) -> Array:
    """9. The n-gram convolution (卷积), after lesson 04. x [B, L, E], weight [K, E, F], bias [F] -> y.

    y[b, t] = bias + Σ_k x[b, t + k] @ weight[k], for each window of K positions that fits. No padding.
    """
    windows = x.shape[1] - len(weight) + 1
    return bias + sum(x[:, k : k + windows] @ weight[k] for k in range(len(weight)))


def conv1d_backward(x: Array, weight: Array, dy: Array) -> tuple[Array, Array, Array]:
    """10. Its backward pass, after lesson 04. dy has the shape of y. Return dx, dweight and dbias."""
    windows = dy.shape[1]
    dx, dweight = np.zeros_like(x), np.zeros_like(weight)
    for k in range(len(weight)):
        dx[:, k : k + windows] += dy @ weight[k].T  # windows overlap, so these add up
        dweight[k] = np.einsum("bte,btf->ef", x[:, k : k + windows], dy)
    return dx, dweight, dy.sum(axis=(0, 1))


def margin_loss(lengths: Array, labels: Array) -> float:
    """11. The margin loss (间隔损失), after lesson 08. lengths [B, J], class numbers labels [B] -> one number.

    The true class costs max(0, 0.9 − length)², and each other class 0.5 · max(0, length − 0.1)².
    Sum over the classes, and take the mean over the examples.
    """
    present = np.arange(lengths.shape[1]) == labels[:, None]
    cost = np.where(present, np.maximum(0, 0.9 - lengths) ** 2, 0.5 * np.maximum(0, lengths - 0.1) ** 2)
    return cost.sum(axis=1).mean()


def margin_loss_backward(lengths: Array, labels: Array, dloss: float) -> Array:
    """12. Its backward pass, after lesson 08. dloss is one number -> dlengths [B, J]."""
    present = np.arange(lengths.shape[1]) == labels[:, None]
    slope = np.where(present, -2 * np.maximum(0, 0.9 - lengths), 0.5 * 2 * np.maximum(0, lengths - 0.1))
    return dloss * slope / len(lengths)


def calibrate(u: Array, weights: Array, target: float, k: float) -> Array:
    """13. Keep lengths from vanishing, after lesson 05. Capsules u [B, J, O], weights [layers, O, O].

    Each layer of a stack computes s = u @ weight, and hands u = squash(s) to the next. Multiply each weight
    by one positive number, so that in the stack that results the root-mean-square length of every layer's
    s is `target`. Zero capsules are padding, and do not count. Return the new weights [layers, O, O].
    """
    scaled = []
    for weight in weights:
        n = np.linalg.norm(u @ weight, axis=-1)
        scaled.append(weight * target / np.sqrt(np.mean(n[n > 0] ** 2)))
        u = squash(u @ scaled[-1], k)  # the next layer must see what it will really get
    return np.stack(scaled)


def autograd_walk(edges: Array, slopes: Array, loss: int) -> Array:
    """14. The backward walk (反向传播), after lesson 00. edges [count, 2], slopes [count] -> gradients [nodes].

    The nodes of a computation graph are numbered from 0, in no special order, and all lead to the node `loss`.
    edges[e] = (x, y) says that node x is an input of node y, and slopes[e] is ∂y/∂x along that edge.
    Return ∂loss/∂node for every node.
    """
    gradients = np.zeros(edges.max() + 1)
    gradients[loss] = 1
    missing = np.bincount(edges[:, 0], minlength=len(gradients))  # uses whose gradient has not yet arrived
    complete = [loss]
    while complete:
        y = complete.pop()
        for e in np.flatnonzero(edges[:, 1] == y):
            x = edges[e, 0]
            gradients[x] += gradients[y] * slopes[e]
            missing[x] -= 1
            if missing[x] == 0:
                complete.append(x)
    return gradients


def training_step(weight: Tensor, x: Tensor, labels: Array, rate: float) -> float:
    """15. One step of gradient descent (梯度下降), after lesson 04. weight [E, J], x [B, E], labels [B].

    The loss is ops.cross_entropy(x @ weight, labels). Move weight.data by `rate` times the gradient, so that
    the loss gets smaller, and return the loss from before the step. Use backward(), but no optimiser.
    The checker takes two steps in a row, and then looks at both losses and the weight.
    """
    weight.grad = None  # backward() adds to what is there
    loss = ops.cross_entropy(x @ weight, labels)
    loss.backward()
    weight.data = weight.data - rate * weight.grad
    return loss.item()


def router(votes: Votes, iterations: int, temperature: float) -> Tensor:
    """16. A router of your own, after lesson 03. votes [B, I, J, O] -> the last iteration's v [B, J, O].

    Dynamic routing with k = 1 and one change: the couplings are softmax(b / temperature), so a low temperature
    makes each child choose sooner. Use votes.zero_logits(), votes.weighted_sum(c), votes.agreement(v), ops.softmax
    and ops.squash. Autograd then gives the backward pass, which the checker tests too.
    """
    b = votes.zero_logits()
    for _ in range(iterations):
        v = ops.squash(votes.weighted_sum(ops.softmax(b / temperature)))
        b = b + votes.agreement(v)
    return v
