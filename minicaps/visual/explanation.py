"""Which words sent how much to which class."""

from __future__ import annotations

import html
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from minicaps.data.writing import PathLike, write_atomically
from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.language import translate as _
from minicaps.nn.routers import entropy
from minicaps.visual.explanation_text import as_text, what_routing_did
from minicaps.visual.viewer import viewer_page


@dataclass(frozen=True)
class Trace:
    """Axes: r iteration, t token, c capsule of that token, j class, o the class capsule's dimension."""

    votes: Array  # [T, C, J, O]
    couplings: Array  # [R, T, C, J]
    outputs: Array  # [R, J, O]

    def parts(self, r: int) -> Array:
        """[T, J, O]: each token's part of the outputs of iteration r. The parts add up to those outputs."""
        s_of_token = np.einsum("tcj,tcjo->tjo", self.couplings[r], self.votes).astype(np.float64)
        s, v = s_of_token.sum(axis=0), self.outputs[r]
        # Squash multiplies s by one number, and so each token's term of it.
        gain = _in_units_of(s, v)
        # A squash of your own may also turn s. That rest is shared out as s is.
        return np.asarray(gain * s_of_token + _in_units_of(s, s_of_token) * (v - gain * s))

    def entropy(self) -> Array:
        """[R, T]: how undecided each token's capsules are, from 0 (one class) to ln J (all alike)."""
        return np.asarray(entropy(self.couplings).mean(axis=-1))


def _in_units_of(s: Array, x: Array) -> Array:
    """x·s / s·s over the last axis, which is kept."""
    square = np.square(s).sum(axis=-1, keepdims=True)
    return np.asarray((x * s).sum(axis=-1, keepdims=True) / np.where(square > 0, square, 1))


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
    present: Array | None = None  # [J]: True for each predicted class, if a text can have several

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

    @property
    def prediction(self) -> Array:
        """The numbers of the predicted classes, the most probable first."""
        return self.ranking[:1] if self.present is None else self.ranking[self.present[self.ranking]]

    @property
    def summary(self) -> str:
        """What routing did to the class capsules' lengths, and to which is the longest."""
        return what_routing_did(self)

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
        title = _("Routing viewer")
        return (
            f'<iframe title="{title}" sandbox="allow-scripts" style="width:100%;height:800px;border:0" '
            f'srcdoc="{html.escape(self.html())}"></iframe>'
        )
