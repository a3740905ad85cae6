"""Labelled texts, with a record of how their file was understood."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal


@dataclass
class Corpus:
    """`texts[i]` belongs to the class `labels[i]`."""

    texts: list[str] = field(default_factory=list, repr=False)
    labels: list[str] = field(default_factory=list, repr=False)
    test: Corpus | None = None  # a test set that came with the data
    max_tokens: int = 512
    keep: Literal["start", "end"] = "start"  # which part of a longer text to use
    format: str = ""
    encoding: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # "text" and "label" -> the column read
    skipped: Counter[str] = field(default_factory=Counter)  # "rows with no text" -> how many

    def notes(self) -> list[str]:
        """Short lines for the user: what was read, and what was left out."""
        details = [self.format, self.encoding, *(f"{role} in {name}" for role, name in self.columns.items())]
        lines = [f"Read {len(self.texts):,} texts: {'; '.join(filter(None, details))}"]
        lines += [f"Skipped {reason}: {count:,}" for reason, count in self.skipped.items()]
        if self.test:
            lines += [f"Test set: {line[0].lower()}{line[1:]}" for line in self.test.notes()]
        return lines
