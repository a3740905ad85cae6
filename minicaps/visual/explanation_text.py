"""An explanation in words, and as a table for the terminal: a row for each word, a column for each likely class."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from minicaps.kernels import Array
from minicaps.language import translate as _
from minicaps.text.terminal import one_line, width

if TYPE_CHECKING:
    from minicaps.visual.explanation import Explanation

MAX_WORDS, MAX_CLASSES, MAX_NAME = 25, 4, 24


def what_routing_did(explanation: Explanation) -> str:
    """It speaks of the longest capsule, which under a dense head need not be the prediction."""
    lengths, names = explanation.lengths, [_printable(label) for label in explanation.labels]
    longest = np.argsort(-lengths[-1], kind="stable")
    first, last = lengths[0].argmax(), longest[0]
    if len(lengths) == 1:
        said = _("With one iteration, routing has no change to show. The longest class capsule is {name}.")
        return said.format(name=names[last])
    if (lengths[-1].round(3) == lengths[-1, last].round(3)).sum() > 1:
        winner = _("After routing, no class capsule is clearly the longest.")
    elif first == last:
        winner = _("The longest class capsule is {last}, after the first iteration and after the last.")
    else:
        winner = _("Routing changed the longest class capsule from {first} to {last}.")
    changes = _("; ").join(
        _("{name} from {before} to {after}").format(
            name=names[j], before=f"{lengths[0, j]:.3f}", after=f"{lengths[-1, j]:.3f}"
        )
        for j in dict.fromkeys([*longest[:2], first, *explanation.prediction[:MAX_CLASSES]])
    )
    amounts = _("Lengths from iteration 1 to {count}: {changes}.").format(count=len(lengths), changes=changes)
    return f"{winner.format(first=names[first], last=names[last])}\n{amounts}"


def as_text(explanation: Explanation) -> str:
    predicted = ", ".join(
        f"{_printable(explanation.labels[j])} ({explanation.probabilities[j]:.1%})"
        for j in explanation.prediction
    )
    count, entropy = len(explanation.labels), explanation.entropy.mean(axis=1)
    which = _("each class") if count <= MAX_CLASSES else _("the {shown} likeliest of {count} classes")
    steps = [f"{x:.4f}" for x in entropy]
    lines = [
        _("Prediction: {classes}").format(classes=predicted or _("no class")),
        explanation.summary,
        "",
        _("What each word sent to {classes} (and its coupling), at iteration {number}:").format(
            classes=which.format(shown=MAX_CLASSES, count=f"{count:,}"), number=len(entropy)
        ),
        *_aligned(_table(explanation, explanation.ranking[:MAX_CLASSES])),
        "",
        _("Coupling entropy by iteration: {steps} (uniform couplings give {uniform})").format(
            steps=", ".join(steps if len(steps) <= 6 else [*steps[:4], "...", steps[-1]]),
            uniform=f"{np.log(count):.4f}",
        ),
    ]
    return "\n".join([*lines, *filter(None, [caution(explanation), *explanation.notes])])


def caution(explanation: Explanation) -> str:
    """What a reader must know to read the lengths beside the probabilities."""
    several = _("A text can have several classes, so the probabilities need not add up to 100%.")
    return explanation.warning if explanation.present is None else f"{explanation.warning} {several}".strip()


def _table(explanation: Explanation, classes: Array) -> list[list[str]]:
    sent, couplings = explanation.sent[-1][:, classes], explanation.couplings[-1][:, classes]
    digits = 3 if len(sent) <= 100 else 4  # in a long text, each word sends little
    ranked = np.argsort(-np.abs(sent).max(axis=1), kind="stable")
    shown, others = np.split(ranked if len(sent) > MAX_WORDS else np.sort(ranked), [MAX_WORDS])

    def row(name: str, words: Array) -> list[str]:
        pairs = zip(sent[words].sum(axis=0), couplings[words].mean(axis=0), strict=True)
        return [name, *(f"{amount:+z.{digits}f} ({coupling:.3f})" for amount, coupling in pairs)]

    def last_row(name: str, values: Array, form: str) -> list[str]:
        return [name, *(f"{x:{form}}" + " " * len(" (0.000)") for x in values[classes])]

    rows = [[_("word"), *(_printable(explanation.labels[j]) for j in classes)]]
    for t in shown:
        mark = "" if explanation.known[t] else _("[unknown]")
        rows.append(row(f"{_printable(explanation.tokens[t])} {mark}".strip(), t[None]))
    if len(others):
        rows.append(row(_("{count} more").format(count=f"{len(others):,}"), others))
    rows.append(last_row(_("sum = length"), explanation.lengths[-1], f".{digits}f"))
    if len(explanation.lengths) > 1:
        rows.append(last_row(_("at iteration 1"), explanation.lengths[0], f".{digits}f"))
    return [*rows, last_row(_("probability"), explanation.probabilities, ".1%")]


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
