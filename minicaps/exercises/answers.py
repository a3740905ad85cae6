"""Each exercise's answer, worked out rightly or with some known mistakes made on purpose.

The checker names a mistake when making it here gives the student's numbers. Gradients come from the autograd
engine, where `detach` forgets a term just as a student would. To read the right way, see lessons/exercises/.
"""

from collections.abc import Callable
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from minicaps import ops
from minicaps.exercises.driving import with_gradient
from minicaps.exercises.mistakes import Mistake as M
from minicaps.kernels import Array
from minicaps.tensor import Tensor, record


def _gradient(forward: Callable[[Tensor], Tensor], x: Array, upstream: Array | float) -> Array:
    leaf = Tensor(x, requires_grad=True)
    forward(leaf).backward(upstream)
    return np.zeros_like(x) if leaf.grad is None else leaf.grad


def _root(x: Tensor) -> Tensor:
    return ops.sqrt(x + 1e-200)  # far below rounding, yet it keeps the slope at 0 finite


@dataclass(frozen=True)
class Answers:
    """The methods without an underscore have the exercises' names and arguments."""

    made: frozenset[M] = frozenset()

    def _pick(self, right: Any, wrong: dict[M, Any]) -> Any:
        return next((value for mistake, value in wrong.items() if mistake in self.made), right)

    def _frozen_by(self, mistake: M, x: Tensor) -> Tensor:
        return x.detach() if mistake in self.made else x

    def _gradient_times(self, mistake: M, x: Tensor, factor: Array | float) -> Tensor:
        return record(x.data, [x], lambda grad: [grad * factor]) if mistake in self.made else x

    # Squash and length

    def _squash(self, s: Tensor, k: float) -> Tensor:
        axis = self._pick(
            -1,
            {
                M.SQUASH_OVER_BATCH: 0,
                M.SQUASH_OVER_CAPSULES: -2,
                M.SQUASH_OVER_EVERYTHING: None,
                M.SQUASH_OF_EACH_NUMBER: (),
            },
        )
        k = 1.0 if M.SQUASH_IGNORES_K in self.made else k
        square = (s * s).sum(axis, keepdims=True)
        if M.SQUASH_DIAGONAL in self.made:
            square = s * s + (square - s * s).detach()
        n = square if M.SQUASH_WITHOUT_ROOT in self.made else _root(square)
        n = self._gradient_times(M.LENGTH_NOT_DIVIDED, n, n.data)
        below = self._gradient_times(M.QUOTIENT_RULE_PLUS, k + n * n, -1)
        factor = 1 / (k + n) if M.SQUASH_WITHOUT_SQUARES in self.made else n / below
        factor = self._gradient_times(M.QUOTIENT_RULE_REVERSED, factor, -1)
        if M.SQUASH_WITHOUT_UNIT_VECTOR in self.made:
            factor = factor * n
        return s * self._frozen_by(M.SQUASH_FACTOR_CONSTANT, factor)

    def squash(self, s: Array, k: float) -> Array:
        return self._squash(Tensor(s), k).data

    def squash_backward(self, s: Array, k: float, dv: Array) -> Array:
        return _gradient(lambda x: self._squash(x, k), s, dv)

    def length_backward(self, v: Array, dn: Array) -> Array:
        dn = dn * self._pick(1, {M.LENGTH_NOT_DIVIDED: np.linalg.norm(v, axis=-1)})
        return _gradient(lambda x: ops.length(x) ** self._pick(1, {M.LENGTH_SQUARED: 2}), v, dn)

    # Routing

    @property
    def _softmax_axis(self) -> Any:
        return self._pick(
            2, {M.SOFTMAX_OVER_CHILDREN: 1, M.SOFTMAX_OVER_BATCH: 0, M.SOFTMAX_OVER_EVERYTHING: None}
        )

    def softmax_backward(self, c: Array, dc: Array) -> Array:
        average = (c * dc).sum(self._softmax_axis, keepdims=True)
        return np.asarray(
            c * (dc - self._pick(average, {M.SOFTMAX_DIAGONAL: c * dc, M.SOFTMAX_SUM_CONSTANT: 0}))
        )

    def _step(self, votes: Tensor, b: Tensor, k: float, scale: float = 1) -> tuple[Tensor, Tensor]:
        shares = np.exp(scale * b.data) / np.exp(scale * b.data).sum(self._softmax_axis, keepdims=True)
        c = record(shares, [b], lambda dc: [scale * self.softmax_backward(shares, dc)])
        s = ops.einsum("bij,bijo->bjo", self._frozen_by(M.COUPLINGS_CONSTANT, c), votes)
        s = s / self._pick(1, {M.MEAN_OF_VOTES: votes.shape[1]})
        v = s if M.NO_SQUASH in self.made else self._squash(s, k)
        agreement = ops.einsum(
            "bijo,bjo->bij",
            self._frozen_by(M.AGREEMENT_VOTES_CONSTANT, votes),
            self._frozen_by(M.AGREEMENT_OUTPUT_CONSTANT, s if M.AGREEMENT_BEFORE_SQUASH in self.made else v),
        )
        agreement = self._pick(
            agreement,
            {
                M.LOGITS_SUMMED_OVER_BATCH: agreement.sum(0),
                M.LOGITS_AVERAGED_OVER_BATCH: agreement.mean(0),
                M.LOGITS_NEVER_UPDATED: 0,
            },
        )
        return v, self._pick(b, {M.LOGITS_REPLACED: b * 0, M.EARLIER_LOGITS_CONSTANT: b.detach()}) + agreement

    def _route(self, votes: Tensor, iterations: int, k: float, scale: float = 1) -> Tensor:
        count = self._pick(
            iterations,
            {
                M.ONE_ITERATION_MORE: iterations + 1,
                M.ONE_ITERATION_LESS: max(1, iterations - 1),
                M.ALWAYS_THREE_ITERATIONS: 3,
            },
        )
        groups = (
            [votes[n : n + 1] for n in range(len(votes))]
            if M.LOGITS_PASSED_ALONG_BATCH in self.made
            else [votes]
        )
        b, outputs = Tensor(np.zeros(groups[0].shape[:3])), []
        for group in groups:
            for _ in range(count):
                v, b = self._step(group, b, k, scale)
            outputs.append(v)
        return ops.concatenate(outputs)

    def routing_step(self, votes: Array, b: Array, k: float) -> tuple[Array, Array]:
        v, logits = self._step(Tensor(votes), Tensor(b), k)
        return v.data, logits.data

    def routing(self, votes: Array, iterations: int, k: float) -> Array:
        return self._route(Tensor(votes), iterations, k).data

    def routing_backward(self, votes: Array, iterations: int, k: float, dv: Array) -> Array:
        return _gradient(lambda x: self._route(x, iterations, k), votes, dv)

    def padded_routing(self, votes: Array, counts: Array, iterations: int, k: float) -> Array:
        real = np.arange(votes.shape[1]) < counts[:, None]
        return self.routing(votes * self._pick(real[..., None, None], {M.PADDING_VOTES: 1}), iterations, k)

    def router(self, votes: Array, iterations: int, temperature: float) -> tuple[Array, Array]:
        scale = self._pick(1 / temperature, {M.TEMPERATURE_IGNORED: 1, M.TEMPERATURE_MULTIPLIES: temperature})
        return with_gradient(lambda x: self._route(x, iterations, 1, scale), votes)

    # Convolution

    def conv1d(self, x: Array, weight: Array, bias: Array) -> Array:
        width = len(weight)
        weight = self._pick(
            weight,
            {M.KERNEL_FLIPPED: weight[::-1], M.LAST_TAP_ONLY: weight * np.eye(width)[-1, :, None, None]},
        )
        y = ops.conv1d(Tensor(x), Tensor(weight), padding=self._pick("valid", {M.PADDED: "same"})).data
        if M.LAST_WINDOW_EMPTY in self.made:
            y[:, -1] = 0
        y = y + bias * self._pick(1, {M.NO_BIAS: 0, M.BIAS_FOR_EACH_TAP: width})
        if M.LAST_WINDOW_EMPTY_OF_BIAS in self.made:
            y[:, -1] = 0
        return np.asarray(self._pick(y, {M.LAST_WINDOW_MISSING: y[:, :-1], M.RELU: np.maximum(y, 0)}))

    def conv1d_backward(self, x: Array, weight: Array, dy: Array) -> tuple[Array, Array, Array]:
        dx, dweight = np.zeros_like(x), np.zeros_like(weight)
        uses = list(np.ndindex(dy.shape[1], len(weight)))  # (window, tap)
        overwrites = bool(self.made & {M.DX_OVERWRITTEN_BY_WINDOW, M.DX_OVERWRITTEN_BY_TAP})
        for t, k in reversed(uses) if M.DX_OVERWRITTEN_BY_TAP in self.made else uses:
            tap = weight[self._pick(k, {M.DX_FLIPPED: -1 - k})]
            dx[:, t + k] = dy[:, t] @ tap.T + (0 if overwrites else dx[:, t + k])
            dweight[k] = x[:, t + k].T @ dy[:, t] + self._pick(dweight[k], {M.DWEIGHT_OVERWRITTEN: 0})
        batch = self._pick(1, {M.BATCH_AVERAGED: len(x)})
        return dx, dweight / batch, dy.sum((0, 1)) / batch

    # The margin loss

    def _margin_loss(self, lengths: Tensor, labels: Array) -> Tensor:
        present = np.eye(lengths.shape[1])[labels]
        n = ops.softmax(lengths) if M.MARGIN_AFTER_SOFTMAX in self.made else lengths
        upper, lower = self._pick((0.9, 0.1), {M.MARGINS_SWAPPED: (0.1, 0.9)})
        miss = (upper - n) * present + (n - lower) * (1 - present)
        miss = miss if M.MARGIN_WITHOUT_MAX in self.made else ops.relu(miss)
        weight = np.where(present, 1, self._pick(0.5, {M.MARGIN_WITHOUT_LAMBDA: 1}))
        terms = miss ** self._pick(2, {M.MARGIN_WITHOUT_SQUARES: 1}) * weight
        each = terms.mean(1) if M.LOSS_AVERAGED_OVER_CLASSES in self.made else terms.sum(1)
        loss: Tensor = self._pick(
            each.mean(), {M.LOSS_SUMMED_OVER_BATCH: each.sum(), M.LOSS_OF_EACH_EXAMPLE: each}
        )
        return loss

    def margin_loss(self, lengths: Array, labels: Array) -> Array:
        return self._margin_loss(Tensor(lengths), labels).data

    def margin_loss_backward(self, lengths: Array, labels: Array, dloss: float) -> Array:
        return _gradient(lambda x: self._margin_loss(x, labels), lengths, dloss)

    # Calibration

    def calibrate(self, u: Array, weights: Array, target: float, k: float) -> Array:
        scaled = []
        for weight in weights:
            s = u @ weight
            n = np.linalg.norm(self.squash(s, k) if M.CALIBRATED_AFTER_SQUASH in self.made else s, axis=-1)
            n = self._pick(n[n > 0], {M.CALIBRATED_WITH_PADDING: n})
            size = self._pick(
                np.sqrt(np.mean(n**2)), {M.CALIBRATED_BY_MEAN: n.mean(), M.NOT_CALIBRATED: target}
            )
            scaled.append(weight * target / size)
            output = self.squash(self._pick(u @ scaled[-1], {M.CALIBRATED_ON_OLD_OUTPUTS: s}), k)
            u = self._pick(output, {M.CALIBRATED_ON_FIRST_INPUT: u})
        return np.stack(scaled)

    # The engine

    def autograd_walk(self, edges: Array, slopes: Array, loss: int) -> Array:
        nodes = range(edges.max() + 1)
        users = {node: edges[edges[:, 0] == node, 1] for node in nodes}
        found = [loss]
        for node in found:
            found += [x for x in dict.fromkeys(edges[edges[:, 1] == node, 0]) if x not in found]
        right = TopologicalSorter(users).static_order()
        order = self._pick(right, {M.WALK_BY_NUMBER: nodes[::-1], M.WALK_AS_FOUND: found})
        visits = [e for node in order for e in np.flatnonzero(edges[:, 1] == node)]
        gradient = np.eye(len(nodes))[loss]
        for e in self._pick(visits, {M.WALK_BY_EDGE: range(len(edges))[::-1]}):
            x, y = edges[e]
            share = slopes[e] * self._pick(gradient[y], {M.WALK_WITHOUT_CHAIN_RULE: 1})
            gradient[x] = share + self._pick(gradient[x], {M.WALK_OVERWRITES: 0})
        return np.asarray(gradient)

    def training_step(self, weight: Array, x: Array, labels: Array, rate: float) -> tuple[Array, Array]:
        def loss(weight: Tensor) -> Tensor:
            return ops.cross_entropy(Tensor(x) @ weight, labels)

        rate = self._pick(rate, {M.STEP_WITHOUT_RATE: 1}) * self._pick(1, {M.STEP_UPHILL: -1, M.NO_STEP: 0})
        losses, gradient = [], np.zeros_like(weight)
        for _ in range(2):
            gradient = _gradient(loss, weight, 1.0) + self._pick(0, {M.GRADIENT_KEPT: gradient})
            before, weight = weight, weight - rate * gradient
            losses.append(loss(Tensor(self._pick(before, {M.LOSS_AFTER_STEP: weight}))).item())
        return np.array(losses), weight
