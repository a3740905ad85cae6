"""Test a model and print the result, for `train` and `evaluate`."""

from __future__ import annotations

import json
import sys
import unicodedata
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from minicaps.evaluation import Evaluation


def say(line: str) -> None:
    print(line, file=sys.stderr)


def one_line(text: str) -> str:
    """A user's text with tabs, line ends and terminal codes spelled out, so that it stays one field."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Zl", "Zp") else c for c in text)


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=(sys.stdout.encoding or "").lower() != "utf-8")


def summary(result: Evaluation) -> dict[str, Any]:
    return {
        "test_accuracy": result.accuracy,
        "macro_f1": result.macro_f1,
        "test_texts": int(result.confusion.sum()),
        "classes": [asdict(row) for row in result.classes],
    }


def print_table(result: Evaluation) -> None:
    def width(text: str) -> int:  # a Chinese character takes two columns
        return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)

    names = [one_line(row.label) for row in result.classes]
    column = max(5, *map(width, names))
    print(f"{'class':<{column}}  precision  recall      F1    texts")
    for name, row in zip(names, result.classes, strict=True):
        padding = " " * (column - width(name))
        print(f"{name}{padding}  {row.precision:9.1%}  {row.recall:6.1%}  {row.f1:6.1%}  {row.texts:7,}")
    print(
        f"\nTest accuracy {result.accuracy:.2%} on {result.confusion.sum():,} texts, macro F1 {result.macro_f1:.2%}"
    )
