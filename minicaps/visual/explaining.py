"""Listen in on the routing of one text to its class capsules.

Routing is not written again here. The layer's own router runs, with a squash that notes each call. Each call
is one iteration, and its couplings are those of the weighted sum before it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from minicaps import nn, ops
from minicaps.errors import MinicapsError
from minicaps.kernels import use_backend
from minicaps.language import translate as _
from minicaps.models.catalogue import describe
from minicaps.tensor import Tensor, no_grad
from minicaps.visual.explanation import Explanation, Trace

if TYPE_CHECKING:
    from minicaps.classifier.predictor import Predictor

MAX_VOTES = 2**26  # numbers; 512 tokens and 100 classes make a fifth of this
UNTRACEABLE = "cannot trace this router: it must make its parents from `votes.weighted_sum(couplings)`"


def explain(model: Predictor, text: str) -> Explanation:
    """Trace how a fitted capsule model routes the words of `text` to its classes."""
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
    batch = model.vocabulary_.batch_of([tokens])
    with use_backend("numpy"), no_grad():  # for one text, quicker than loading the compiled kernels
        (probabilities,) = model.probabilities_of(batch)
        if not np.isfinite(probabilities).all():
            raise MinicapsError("the model's output for this text is not finite")
        inputs = model.network_.to("numpy").reading(batch).layer_inputs(batch)
        towers = [trace_layer(layer, x, batch) for layer, x in inputs if isinstance(layer, nn.ClassCapsules)]
    if len({len(tower.outputs) for tower in towers}) > 1:
        raise MinicapsError("cannot show this router: its towers ran different numbers of iterations")
    cut = {"start": "end", "end": "start"}[model.tokenizer_.keep] if was_cut else None
    notes = _notes(model, towers)
    if cut:
        start = _("The text's start was cut off: the model reads {count} tokens.")
        end = _("The text's end was cut off: the model reads {count} tokens.")
        notes.insert(0, (start if cut == "start" else end).format(count=f"{len(tokens):,}"))
    labels = [str(label) for label in model.classes_.tolist()]
    dense_head = isinstance(getattr(model.network_, "output", None), nn.Dense)
    warning = (
        _("A dense layer reads these capsules, so a longer one need not mean a likelier class.")
        if dense_head
        else ""
    )
    present = model.present_in(probabilities[None])[0] if model.multilabel_ else None
    return Explanation(
        model.model_, tokens, batch.ids > 0, cut, labels, probabilities, towers, warning, notes, present
    )


def _class_layers(model: Predictor) -> list[nn.ClassCapsules]:
    if not hasattr(model, "network_"):
        raise MinicapsError("explain needs a trained TextClassifier: call fit, or minicaps.load, first")
    layers = [layer for name, layer in model.network_.members() if isinstance(layer, nn.ClassCapsules)]
    if not layers:
        raise MinicapsError(
            f"{model.model_} has no routing to show: train shallow, capsnet, zhao or improved"
        )
    return layers


def _notes(model: Predictor, towers: list[Trace]) -> list[str]:
    """What a reader must know to read this model's numbers rightly."""
    options, capsules = describe(model.network_), sum(tower.votes.shape[1] for tower in towers)
    notes = [_("A word's capsules also see its neighbours, through the convolutions.")]
    if "pairs" in options:
        notes = [_("A word's capsule also holds its pair with the word before it, and a share of the bias.")]
    if capsules > 1:
        note = _("A word has {count} capsules: its couplings are their mean, and its vote their sum.")
        notes.append(note.format(count=capsules))
    if len(towers) > 1:
        note = _("The class capsules are the mean of {count} towers, each routed by itself.")
        notes.append(note.format(count=len(towers)))
    for name, note in ("router", _("The router is {name}.")), ("squash", _("The squash is {name}.")):
        if options[name] is not None:
            notes.append(note.format(name=options[name] if isinstance(options[name], str) else _("your own")))
    if not all(np.allclose(tower.couplings.sum(axis=-1), 1, atol=1e-4) for tower in towers):
        notes.append(_("Its couplings do not sum to 1; the entropy is that of their proportions."))
    return notes


def trace_layer(layer: nn.ClassCapsules, x: Tensor, batch: nn.Batch) -> Trace:
    """The trace for one text's children x [T, C, D]. Its last outputs are what the router returned."""
    (children,) = layer.groups(x, batch)
    votes = ops.votes_of(children, layer.weight * layer.beta)
    couplings, outputs = [], []

    def note(v: Tensor) -> Tensor:
        if votes.couplings is None or v.shape != (1, *votes.shape[2:]):
            raise MinicapsError(UNTRACEABLE)
        couplings.append(np.broadcast_to(votes.couplings, votes.shape[:3]).reshape(*x.shape[:2], -1))
        outputs.append(v.data[0])
        return v

    parents = layer.route(votes, children, squash=lambda s: note(layer.squash(s)))
    del couplings[-1:], outputs[-1:]
    note(parents)
    unscaled = votes.data.reshape(*x.shape[:2], *votes.shape[2:]) / layer.beta
    return Trace(unscaled, np.stack(couplings), np.stack(outputs))
