"""Listen in on the routing of one text to its class capsules.

Routing is not written again here. The layer's own router runs, with a squash that notes each call. Each call
is one iteration, and the autograd graph behind its argument s holds the couplings that made s.
"""

from __future__ import annotations

import copy
from contextvars import Context
from typing import TYPE_CHECKING

import numpy as np

from minicaps import nn
from minicaps.errors import MinicapsError
from minicaps.kernels import Array, use_backend
from minicaps.models.catalogue import describe
from minicaps.tensor import Tensor, no_grad
from minicaps.visual.explanation import Explanation, Trace

if TYPE_CHECKING:
    from minicaps.classifier.estimator import TextClassifier

MAX_VOTES = 2**26  # numbers; 512 tokens and 100 classes make a fifth of this
DENSE_HEAD = "A dense layer reads these capsules, so a longer one need not mean a likelier class."
UNTRACEABLE = (
    "cannot trace this router: it must take `squash`, call it once an iteration on couplings times votes, "
    "and return the last result"
)


def explain(model: TextClassifier, text: str) -> Explanation:
    """Trace how a fitted capsnet, zhao or improved model routes the words of `text` to its classes."""
    layers = _class_layers(model)
    if not isinstance(text, str):
        raise MinicapsError(f"explain needs one text, got a {type(text).__name__}")
    (tokens,), was_cut = model.tokenizer_.tokenize_all([text])
    if not tokens:
        raise MinicapsError("the text has no words to route")
    if len(tokens) * sum(layer.votes_per_token for layer in layers) > MAX_VOTES:
        raise MinicapsError(
            f"{len(tokens):,} tokens and {len(model.classes_):,} classes make too many votes to show: "
            "give a shorter text"
        )
    ids = model.vocabulary_.encode(tokens)
    batch = nn.Batch.of([ids])
    children: dict[nn.CapsuleLayer, Tensor] = {}
    with use_backend("numpy"), no_grad():  # for one text, quicker than loading the compiled kernels
        with nn.watching(lambda layer, x, _: children.update({layer: x})):
            (probabilities,) = model.predict_proba([text])
        if not np.isfinite(probabilities).all():
            raise MinicapsError("the model's output for this text is not finite")
        towers = [trace_layer(layer, children[layer], batch) for layer in layers]
    if len({len(tower.outputs) for tower in towers}) > 1:
        raise MinicapsError("cannot show this router: its towers ran different numbers of iterations")
    cut = {"start": "end", "end": "start"}[model.tokenizer_.keep] if was_cut else None
    notes = _notes(model, towers)
    if cut:
        notes.insert(0, f"The text's {cut} was cut off: the model reads {len(tokens):,} tokens.")
    labels = [str(label) for label in model.classes_.tolist()]
    warning = DENSE_HEAD if isinstance(getattr(model.network_, "output", None), nn.Dense) else ""
    return Explanation(model.model, tokens, ids > 0, cut, labels, probabilities, towers, warning, notes)


def _class_layers(model: TextClassifier) -> list[nn.ClassCapsules]:
    if not hasattr(model, "network_"):
        raise MinicapsError("explain needs a trained TextClassifier: call fit, or minicaps.load, first")
    layers = [layer for _, layer in model.network_.members() if isinstance(layer, nn.ClassCapsules)]
    if not layers:
        raise MinicapsError(f"{model.model} has no routing to show: train capsnet, zhao or improved")
    return layers


def _notes(model: TextClassifier, towers: list[Trace]) -> list[str]:
    """What a reader must know to read this model's numbers rightly."""
    options, capsules = describe(model.network_), sum(tower.votes.shape[1] for tower in towers)
    notes = ["A word's capsules also see its neighbours, through the convolutions."]
    if capsules > 1:
        notes.append(f"A word has {capsules} capsules: its couplings are their mean, and its vote their sum.")
    if len(towers) > 1:
        notes.append(f"The class capsules are the mean of {len(towers)} towers, each routed by itself.")
    for name in "router", "squash":
        if options[name] is not None:
            notes.append(f"The {name} is {options[name] if isinstance(options[name], str) else 'your own'}.")
    if not all(np.allclose(tower.couplings.sum(axis=-1), 1, atol=1e-4) for tower in towers):
        notes.append("Its couplings do not sum to 1; the entropy is that of their proportions.")
    elif all(tower.entropy()[-1].mean() > 0.99 * np.log(len(model.classes_)) for tower in towers):
        notes.append("The couplings stay near uniform here: the votes decide, and routing changes little.")
    return notes


def trace_layer(layer: nn.ClassCapsules, x: Tensor, batch: nn.Batch) -> Trace:
    """The trace for one text's children x [T, C, D]. Its last outputs are checked against the layer's own."""
    calls = Context().run(_squash_calls, layer, x, batch)  # a fresh context, outside the caller's no_grad
    expected = layer.forward(x, batch).data
    if not calls or any(s.shape != expected.shape for s, _ in calls):
        raise MinicapsError(UNTRACEABLE)
    if not _close(calls[-1][1].data, expected):
        raise MinicapsError(UNTRACEABLE)
    votes = layer.votes(x, batch).data[0]
    couplings = np.stack([_couplings_behind(s, votes) for s, _ in calls])
    return Trace(
        votes.reshape(*x.shape[:2], *votes.shape[1:]),
        couplings.reshape(len(calls), *x.shape[:2], -1),
        np.concatenate([v.data for _, v in calls]),
    )


def _squash_calls(layer: nn.ClassCapsules, x: Tensor, batch: nn.Batch) -> list[tuple[Tensor, Tensor]]:
    calls: list[tuple[Tensor, Tensor]] = []

    def noting(s: Tensor) -> Tensor:
        calls.append((s, layer.squash(s)))
        return calls[-1][1]

    twin = copy.copy(layer)  # the same weights and router; the model itself is left as it is
    twin.squash = copy.copy(layer.squash)
    twin.squash.own = noting
    with use_backend("numpy"):
        twin.forward(x, batch)
    return calls


def _couplings_behind(s: Tensor, votes: Array) -> Array:
    """[I, J]: the latest tensor in the graph of s for which s = Σ_i c_ij û_ij really holds."""
    shape = votes.shape[:2]
    for node in reversed(s.graph()):
        if node.shape in ((1, *shape), (1, *shape, 1)):
            c = node.data.reshape(shape)
            if (c >= 0).all() and _close(np.einsum("ij,ijo->jo", c, votes), s.data[0]):
                return c
    raise MinicapsError(UNTRACEABLE)


def _close(found: Array, expected: Array) -> bool:
    """Equal but for float32's rounding, over thousands of children."""
    return bool(np.abs(found - expected).max() <= 1e-3 * np.abs(expected).max())
