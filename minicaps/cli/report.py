"""Test a model and print the result, for `train` and `evaluate`."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from minicaps.text.terminal import one_line, width

if TYPE_CHECKING:
    from minicaps.classifier.evaluation import Evaluation


def say(line: str) -> None:
    print(line, file=sys.stderr)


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
    names = [one_line(row.label) for row in result.classes]
    column = max(5, *map(width, names))
    print(f"{'class':<{column}}  precision  recall      F1    texts")
    for name, row in zip(names, result.classes, strict=True):
        padding = " " * (column - width(name))
        print(f"{name}{padding}  {row.precision:9.1%}  {row.recall:6.1%}  {row.f1:6.1%}  {row.texts:7,}")
    print(
        f"\nTest accuracy {result.accuracy:.2%} on {result.confusion.sum():,} texts, macro F1 {result.macro_f1:.2%}"
    )
