"""Which words sent how much to which class."""

from __future__ import annotations

import html
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from minicaps import nn
from minicaps.errors import MinicapsError
from minicaps.files import PathLike, write_atomically
from minicaps.kernels import Array, use_backend
from minicaps.models.catalogue import describe
from minicaps.tensor import Tensor, no_grad
from minicaps.visual.explanation_text import as_text
from minicaps.visual.explanation_trace import Trace, trace_layer
from minicaps.visual.viewer import viewer_page

if TYPE_CHECKING:
    from minicaps.classifier import TextClassifier

MAX_VOTES = 2**26  # numbers; 512 tokens and 100 classes make a fifth of this
DENSE_HEAD = "A dense layer reads these capsules, so a longer one need not mean a likelier class."


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """One text's routing. Print it, `save` it as a page, or end a notebook cell with it.

    Axes: R iterations, T tokens, J classes in the order of `labels`, O a class capsule's dimension.
    """

    model: str
    tokens: list[str]
    known: Array  # [T]: False for a word that the vocabulary lacks
    cut: str | None  # the side that was cut off a long text: "start" or "end"
    labels: list[str]
    probabilities: Array  # [J], as `predict_proba` gives them
    towers: list[Trace]  # one, or Capsule-B's three
    warning: str  # against reading the lengths as the prediction, where they are not; else empty
    notes: list[str]

    @cached_property
    def outputs(self) -> Array:
        """[R, J, O]: the class capsules after each iteration. The last are the model's."""
        return np.asarray(np.mean([tower.outputs for tower in self.towers], axis=0, dtype=np.float64))

    @cached_property
    def lengths(self) -> Array:
        """[R, J]"""
        return np.asarray(np.linalg.norm(self.outputs, axis=-1))

    @cached_property
    def directions(self) -> Array:
        """[R, J, O]: the class capsules at length 1, or at 0 if that is their length."""
        return np.asarray(self.outputs / np.where(self.lengths > 0, self.lengths, 1)[..., None])

    @cached_property
    def sent(self) -> Array:
        """[R, T, J]: how far each token's part of a class capsule reaches along it. Sums over T to `lengths`."""
        along = [
            [(tower.parts(r) * direction).sum(axis=-1) for r, direction in enumerate(self.directions)]
            for tower in self.towers
        ]
        return np.asarray(np.mean(along, axis=0))

    @cached_property
    def couplings(self) -> Array:
        """[R, T, J]: the mean over each token's capsules."""
        return np.asarray(np.mean([tower.couplings.mean(axis=2) for tower in self.towers], axis=0))

    @cached_property
    def entropy(self) -> Array:
        """[R, T]: the entropy of a capsule's couplings, in nats; the mean over each token's capsules."""
        return np.asarray(np.mean([tower.entropy() for tower in self.towers], axis=0))

    @property
    def ranking(self) -> Array:
        """The classes' numbers, the most probable first."""
        return np.argsort(-self.probabilities, kind="stable")

    def html(self) -> str:
        return viewer_page(self)

    def save(self, path: PathLike) -> Path:
        """Write the viewer: one page that works offline."""
        if Path(path).resolve().suffix.lower() not in (".html", ".htm"):  # so never a model or a corpus
            raise MinicapsError(f"cannot write {path}: a page's name must end in .html")
        write_atomically(path, self.html().encode())
        return Path(path)

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        """In a frame of its own, so that its styles and names meet neither the notebook's nor another's."""
        return (
            '<iframe title="Routing viewer" sandbox="allow-scripts" style="width:100%;height:800px;border:0" '
            f'srcdoc="{html.escape(self.html())}"></iframe>'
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
