"""Test a model and print the result, for `train` and `evaluate`."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from minicaps.text.terminal import one_line, width

if TYPE_CHECKING:
    from minicaps.classifier.evaluation import Evaluation
    from minicaps.text.tokens import Tokenizer


def say(line: str) -> None:
    print(line, file=sys.stderr)


def say_cut(cut: int, tokenizer: Tokenizer, what: str = "texts") -> None:
    if cut:
        say(f"Cut {cut:,} of the {what} to {tokenizer.max_tokens:,} tokens, keeping the {tokenizer.keep}")


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=(sys.stdout.encoding or "").lower() != "utf-8")


def summary(result: Evaluation) -> dict[str, Any]:
    return {
        "test_accuracy": result.accuracy,
        "micro_f1": result.micro_f1,
        "macro_f1": result.macro_f1,
        "test_texts": result.texts,
        "classes": [asdict(row) for row in result.classes],
    }


def print_table(result: Evaluation) -> None:
    names = [one_line(row.label) for row in result.classes]
    column = max(5, *map(width, names))
    print(f"{'class':<{column}}  precision  recall      F1    texts")
    for name, row in zip(names, result.classes, strict=True):
        padding = " " * (column - width(name))
        print(f"{name}{padding}  {row.precision:9.1%}  {row.recall:6.1%}  {row.f1:6.1%}  {row.texts:7,}")
    texts = f"on {result.texts:,} texts, macro F1 {result.macro_f1:.2%}"
    if result.confusion is None:
        print(f"\nTest micro F1 {result.micro_f1:.2%} {texts}, all labels right in {result.accuracy:.2%}")
    else:
        print(f"\nTest accuracy {result.accuracy:.2%} {texts}")
