"""An explanation as a table for the terminal: a row for each word, a column for each likely class."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from minicaps.kernels import Array
from minicaps.text.terminal import one_line, width

if TYPE_CHECKING:
    from minicaps.visual.explanation import Explanation

MAX_WORDS, MAX_CLASSES, MAX_NAME = 25, 4, 24


def as_text(explanation: Explanation) -> str:
    classes = explanation.ranking[:MAX_CLASSES]
    sent, couplings = explanation.sent[-1][:, classes], explanation.couplings[-1][:, classes]
    shown = np.sort(np.argsort(-np.abs(sent).sum(axis=1), kind="stable")[:MAX_WORDS])
    digits = 3 if len(sent) <= 100 else 4  # in a long text, each word sends little
    others = np.setdiff1d(np.arange(len(sent)), shown)

    def row(name: str, words: Array) -> list[str]:
        pairs = zip(sent[words].sum(axis=0), couplings[words].mean(axis=0), strict=True)
        return [name, *(f"{amount:+z.{digits}f} ({coupling:.3f})" for amount, coupling in pairs)]

    labels = [_printable(explanation.labels[j]) for j in classes]
    rows = [["word", *labels]]
    for t in shown:
        rows.append(
            row(_printable(explanation.tokens[t]) + ("" if explanation.known[t] else " [unknown]"), t[None])
        )
    if len(others):
        rows.append(row(f"{len(others):,} more", others))
    under_sent = " " * len(" (0.000)")
    rows.append(["sum = length", *(f"{x:.{digits}f}{under_sent}" for x in explanation.lengths[-1, classes])])
    rows.append(["probability", *(f"{p:.1%}{under_sent}" for p in explanation.probabilities[classes])])

    count, entropy = len(explanation.labels), explanation.entropy.mean(axis=1)
    steps = [f"{x:.4f}" for x in entropy]
    which = "each class" if count == len(classes) else f"the {len(classes)} likeliest of {count:,} classes"
    return "\n".join(
        [
            f"Prediction: {labels[0]} ({explanation.probabilities[classes[0]]:.1%})",
            f"What each word sent to {which} (and its coupling), at iteration {len(entropy)}:",
            "",
            *_aligned(rows),
            "",
            f"Coupling entropy by iteration: {', '.join(steps if len(steps) <= 6 else [*steps[:4], '...', steps[-1]])} "
            f"(uniform couplings give {np.log(count):.4f})",
            *filter(None, [explanation.warning, *explanation.notes]),
        ]
    )


def _printable(name: str) -> str:
    """On one short line, and with no code that a terminal would obey."""
    name = name if len(name) <= MAX_NAME else f"{name[: MAX_NAME // 2]}…{name[1 - MAX_NAME // 2 :]}"
    return one_line(name)


def _aligned(rows: list[list[str]]) -> list[str]:
    """The first column to the left and the others to the right."""
    widths = np.array([list(map(width, row)) for row in rows])
    lines = []
    for (name, *cells), (after, *before) in zip(rows, widths.max(axis=0) - widths, strict=True):
        padded = (" " * (3 + spaces) + cell for cell, spaces in zip(cells, before, strict=True))
        lines.append((name + " " * after + "".join(padded)).rstrip())
    return lines
