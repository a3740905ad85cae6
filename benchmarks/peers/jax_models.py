"""The models in JAX, as functions of the weights, word numbers [B, L] and a mask of the real ones."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from benchmarks.workload import ITERATIONS, POOL, RECIPE, SQUASH_CONSTANT, WINDOW, beta_for

Weights = dict[str, Array]
Dropout = Callable[[Array], Array]


def length(s: Array) -> Array:
    return jnp.sqrt((s * s).sum(-1, keepdims=True) + 1e-20)  # or the gradient at zero would be NaN


def squash(s: Array, variant: str) -> Array:
    n = length(s)
    return s / (SQUASH_CONSTANT + n) if variant == "own-squash" else s * (n / (SQUASH_CONSTANT + n * n))


def route(children: Array, weight: Array, variant: str) -> Array:
    """children [N, I, D], weight [J, D, O] -> [N, J, O]"""
    votes = jnp.einsum("nid,jdo->njio", children, weight)  # of the usual orders, the fastest
    beta = beta_for(len(weight))
    v, b = squash(votes.sum(2) / len(weight), variant), 0  # the first couplings are uniform
    for _ in range(ITERATIONS - 1):
        agreement = jnp.einsum("njio,njo->nji", votes, v * beta)
        if variant == "cosine":
            agreement /= beta * length(votes)[..., 0] + 1e-6
        b = agreement if variant == "own-router" else b + agreement
        v = squash(jnp.einsum("nji,njio->njo", jax.nn.softmax(b, axis=1), votes), variant)
    return v


def windows(x: Array) -> Array:
    """[B, L, C, D] -> [B, L, WINDOW · C, D]"""
    padded = jnp.pad(x, [(0, 0), (WINDOW // 2, WINDOW // 2), (0, 0), (0, 0)])
    return jnp.concatenate([padded[:, k : k + x.shape[1]] for k in range(WINDOW)], axis=2)


def conv(w: Weights, layer: str, x: Array) -> Array:
    weight, bias, axes = w[f"{layer}.weight"], w[f"{layer}.bias"], ("NWC", "WIO", "NWC")
    if len(weight) == 1:
        return x @ weight[0] + bias
    return jax.lax.conv_general_dilated(x, weight, (1,), "SAME", dimension_numbers=axes) + bias


def dense(w: Weights, layer: str, x: Array) -> Array:
    return x.reshape(len(x), -1) @ w[f"{layer}.weight"] + w[f"{layer}.bias"]


def ngrams(w: Weights, ids: Array, mask: Array, dropout: Dropout) -> Array:
    return dropout(jax.nn.relu(conv(w, "conv", w["embedding.table"][ids] * mask[..., None])))


def class_capsules(w: Weights, x: Array, mask: Array, variant: str = "") -> Array:
    """[B, L, C, D] -> [B, J, D]. Padding becomes zero children, and the rest are scaled by J / √n."""
    weight = w["class_capsules.weight"]
    scale = mask * len(weight) / jnp.sqrt(jnp.maximum(mask.sum(1, keepdims=True) * x.shape[2], 1))
    return route((x * scale[..., None, None]).reshape(len(x), -1, x.shape[3]), weight, variant)


def cnn(w: Weights, ids: Array, mask: Array, dropout: Dropout) -> Array:
    """On texts that are padded in front."""
    x = ngrams(w, ids, mask, dropout) * mask[..., None]
    batch, size, filters = x.shape
    x = jnp.pad(x, [(0, 0), (len(w["hidden.weight"]) // filters * POOL - size, 0), (0, 0)])
    pooled = x.reshape(batch, -1, POOL, filters).max(2)
    return dense(w, "output", dropout(jax.nn.relu(dense(w, "hidden", dropout(pooled)))))


def lstm(w: Weights, ids: Array, mask: Array, dropout: Dropout) -> Array:
    def step(state: tuple[Array, Array], now: tuple[Array, Array]) -> tuple[tuple[Array, Array], None]:
        (h, c), (inputs, real) = state, now
        i, f, g, o = jnp.split(inputs + h @ w["lstm.hidden_weight"], 4, axis=1)
        c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
        return (jnp.where(real, jax.nn.sigmoid(o) * jnp.tanh(c), h), c), None

    inputs = w["embedding.table"][ids.T] @ w["lstm.input_weight"] + w["lstm.bias"]  # for all times at once
    zeros = jnp.zeros((len(ids), len(w["lstm.hidden_weight"])))
    (last, _), _ = jax.lax.scan(step, (zeros, zeros), (inputs, mask.T[..., None]))
    return dense(w, "output", dropout(last))


def capsnet(w: Weights, ids: Array, mask: Array, dropout: Dropout) -> Array:
    return dense(w, "output", dropout(class_capsules(w, ngrams(w, ids, mask, dropout)[:, :, None], mask)))


def zhao(
    w: Weights, ids: Array, mask: Array, dropout: Dropout, between: tuple[str, ...] = (), variant: str = ""
) -> Array:
    x, dim = ngrams(w, ids, mask, dropout), w["window.weight"].shape[1]
    for layer in "primary", *between:
        x = conv(w, layer, x.reshape(*ids.shape, -1)) * mask[..., None]
        x = squash(x.reshape(*ids.shape, -1, dim), variant)
    x = route(windows(x).reshape(ids.size, -1, dim), w["window.weight"], variant)
    return length(class_capsules(w, x.reshape(*ids.shape, -1, dim), mask, variant))[..., 0]


def improved(w: Weights, ids: Array, mask: Array, dropout: Dropout, variant: str = "") -> Array:
    return zhao(w, ids, mask, dropout, ("between.0",), variant) * w["scale"]


def shallow(w: Weights, ids: Array, mask: Array, dropout: Dropout) -> Array:
    words, pairs = ids
    x = jnp.concatenate([w["embedding.table"][words], w["pair_table"][pairs] * (pairs >= 0)[..., None]], 2)
    x += w["bias"] / jnp.sqrt(jnp.maximum(mask.sum(1), 1))[:, None, None]
    return length(class_capsules(w, x[:, :, None], mask))[..., 0]


def cross_entropy(scores: Array, labels: Array) -> Array:
    classes, smoothing = scores.shape[1], RECIPE.label_smoothing
    target = jax.nn.one_hot(labels, classes) * (1 - smoothing) + smoothing / classes
    return -(target * jax.nn.log_softmax(scores)).sum(1).mean()


def margin_loss(scores: Array, labels: Array) -> Array:
    present = jax.nn.one_hot(labels, scores.shape[1], dtype=bool)
    return (
        jnp.where(present, jax.nn.relu(0.9 - scores) ** 2, 0.5 * jax.nn.relu(scores - 0.1) ** 2).sum(1).mean()
    )


MODELS = {
    "shallow": (shallow, margin_loss),
    "cnn": (cnn, cross_entropy),
    "lstm": (lstm, cross_entropy),
    "capsnet": (capsnet, cross_entropy),
    "zhao": (zhao, margin_loss),
    "improved": (improved, cross_entropy),
}
