"""Labelled texts, with a record of how their file was understood."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal


@dataclass
class Corpus:
    """`texts[i]` belongs to the class `labels[i]`. With several labels a text, each `labels[i]` is a list."""

    texts: list[str] = field(default_factory=list, repr=False)
    labels: list[Any] = field(default_factory=list, repr=False)
    test: Corpus | None = None  # a test set that came with the data
    max_tokens: int = 512
    keep: Literal["start", "end"] = "start"  # which part of a longer text to use
    format: str = ""
    encoding: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # "text" and "label" -> the column read
    skipped: Counter[str] = field(default_factory=Counter)  # "rows with no text" -> how many
    places: list[int | str] = field(default_factory=list, repr=False)  # each text's line, row or file
    source: dict[str, Any] = field(default_factory=dict)  # header, text, label (indices) and label_separator
    split_by_text: bool = False  # not by tokens: the experiments on named corpora keep their rows

    @property
    def multilabel(self) -> bool:
        return bool(self.labels) and isinstance(self.labels[0], list)

    def class_sizes(self) -> Counter[str]:
        return Counter(chain.from_iterable(self.labels) if self.multilabel else self.labels)

    def layout(self) -> dict[str, Any]:
        """What a later file needs in order to be read like this one."""
        return self.source | {"classes": list(self.class_sizes()), "multilabel": self.multilabel}

    def take_test(self, test: Corpus, name: str) -> None:
        """Make it the test set, unless it has no label in common with this corpus."""
        if self.class_sizes().keys() & test.class_sizes().keys():
            self.test = test
        else:
            self.skipped[f"test sets with none of the training labels ({name})"] += 1

    def with_test_rows(self) -> Corpus:
        """All texts and labels in one corpus."""
        test = self.test or Corpus()
        labels = self.labels + test.labels
        if self.multilabel or test.multilabel:
            labels = [label if isinstance(label, list) else [label] for label in labels]
        return Corpus(self.texts + test.texts, labels)

    def notes(self) -> list[str]:
        """Short lines for the user: what was read, and what was left out."""
        details = [self.format, self.encoding, *(f"{role} in {name}" for role, name in self.columns.items())]
        lines = [f"Read {len(self.texts):,} texts: {'; '.join(filter(None, details))}"]
        lines += [f"Skipped {reason}: {count:,}" for reason, count in self.skipped.items()]
        sizes = self.class_sizes()
        spellings = Counter(map(_bare, sizes))
        for what, names in (
            ("Separate classes that are spelled almost alike", [c for c in sizes if spellings[_bare(c)] > 1]),
            ("Classes with only one text", [c for c, size in sizes.items() if size == 1]),
        ):
            lines += [f"{what}: {shown(names)}"] if names else []
        if self.test:
            lines += [f"Test set: {line[0].lower()}{line[1:]}" for line in self.test.notes()]
        return lines


def shown(values: Iterable[str]) -> str:
    """A few values, short and on one line, for a message."""
    quoted = [repr(value[:30]) for value in values]
    return ", ".join(quoted[:8] + ["…"] * (len(quoted) > 8))


def _bare(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".。")
