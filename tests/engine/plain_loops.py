"""The equations as plain Python loops over one example. Slow, obvious, and sharing nothing with the engine."""

import math


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def times_matrix(vector, matrix):
    return [dot(vector, column) for column in zip(*matrix, strict=True)]


def length(s):
    return math.sqrt(dot(s, s))


def squash(s, k=1.0):
    """v = |s|² / (k + |s|²) · s / |s|"""
    n = length(s)
    return [n**2 / (k + n**2) * x / n if n else 0.0 for x in s]


def softmax(b):
    return [math.exp(x) / sum(math.exp(y) for y in b) for x in b]


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def routing_steps(votes, iterations=3, k=1.0, couple=lambda i, b: softmax(b), remembered=1):
    """votes [I, J, O] -> each iteration's logits, couplings and outputs. The last two arguments make variants."""
    I, J, O = map(range, votes.shape)
    u = votes.tolist()
    b = [[0.0 for _ in J] for _ in I]
    steps = []
    for _ in range(iterations):
        c = [couple(i, b[i]) for i in I]
        s = [[sum(c[i][j] * u[i][j][o] for i in I) for o in O] for j in J]
        v = [squash(s[j], k) for j in J]
        steps.append((b, c, v))
        b = [[remembered * b[i][j] + dot(u[i][j], v[j]) for j in J] for i in I]
    return steps


def routing(votes, iterations=3, k=1.0, **variant):
    """votes [I, J, O] -> parents [J, O]"""
    return routing_steps(votes, iterations, k, **variant)[-1][2]


def conv1d(text, weight, bias, padding="valid", stride=1):
    """text [L, E], weight [K, E, F] -> [L′, F]"""
    K, E, F = weight.shape
    x, w = text.tolist(), weight.tolist()
    if padding == "same":
        x = [[0] * E] * ((K - 1) // 2) + x + [[0] * E] * (K // 2)
    return [
        [bias[f] + sum(x[t + k][e] * w[k][e][f] for k in range(K) for e in range(E)) for f in range(F)]
        for t in range(0, len(x) - K + 1, stride)
    ]


def max_pool(window):
    """window [L, F] -> [F]"""
    return [max(feature, default=0.0) for feature in window.T.tolist()]


def lstm(text, input_weight, hidden_weight, bias):
    """text [L, E] -> the last state [H]"""
    H = len(hidden_weight)
    h, c = [0.0] * H, [0.0] * H
    for x in text:
        z = bias + times_matrix(x, input_weight) + times_matrix(h, hidden_weight)
        for n in range(H):
            i, f, g, o = sigmoid(z[n]), sigmoid(z[H + n]), math.tanh(z[2 * H + n]), sigmoid(z[3 * H + n])
            c[n] = f * c[n] + i * g
            h[n] = o * math.tanh(c[n])
    return h


def cross_entropy(logits, label, smoothing=0.0):
    return -sum(
        ((1 - smoothing) * (j == label) + smoothing / len(logits)) * math.log(p)
        for j, p in enumerate(softmax(logits))
    )


def margin_loss(lengths, label, upper=0.9, lower=0.1, absent_weight=0.5):
    return sum(
        max(0, upper - n) ** 2 if j == label else absent_weight * max(0, n - lower) ** 2
        for j, n in enumerate(lengths)
    )
