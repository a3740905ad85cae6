"""What the user asked of a reader, and what a label is."""

import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

_WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0+")
_ITEM = r"""'[^']*'|"[^"]*"|-?\d++"""
_WRITTEN_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM})[\s,]*)*\]")  # as pandas writes a list into a CSV file


class Several(str):
    """A cell that held a list. As a text, it is the items with blanks between them."""

    items: Sequence[str]

    def __new__(cls, items: Sequence[str]) -> Self:
        cell = super().__new__(cls, " ".join(items))
        cell.items = items
        return cell


@dataclass(frozen=True)
class Wanted:
    """Columns go by name or by number from 1. None leaves a choice to us."""

    text: str | int | None = None
    label: str | int | None = None
    label_separator: str | None = None
    encoding: str | None = None
    like: Mapping[str, Any] = field(default_factory=dict)  # the training data's `Corpus.layout()`

    def trained_name(self, role: str) -> str:
        """What the training file called its "text" or "label" column, if anything."""
        return key(self.like["header"][self.like[role]]) if role in self.like else ""

    def labels_in(self, cell: str) -> list[str]:
        if isinstance(cell, Several):
            items = cell.items
        elif cell[:1] == "[" and _WRITTEN_LIST.fullmatch(cell):
            items = [item.strip("'\"") for item in re.findall(_ITEM, cell)]
        elif self.label_separator:
            items = cell.split(self.label_separator)
        else:
            return [label] if (label := clean_label(cell)) else []
        labels = list(filter(None, map(clean_label, items)))
        if len(labels) > 2 and set(labels) <= {"0", "1"}:  # a 0 or 1 for each class
            return [str(place) for place, label in enumerate(labels) if label == "1"]
        return list(dict.fromkeys(labels))

    def share_of_classes(self, cells: Sequence[str]) -> float:
        """How much of a column is the training data's labels."""
        classes = set(self.like.get("classes", ()))
        known = [label in classes for cell in cells[:1000] for label in self.labels_in(cell)]
        return sum(known) / max(len(known), 1)


def trim(cell: str) -> str:
    """Without blanks around it, the invisible ones included."""
    return cell.strip().strip("\ufeff\u200b").strip()


def key(name: str) -> str:
    """Column names match whatever their case and width."""
    return trim(unicodedata.normalize("NFKC", name[:100])).casefold()


@functools.lru_cache(maxsize=4096)
def clean_label(label: str) -> str:
    """A label is a name and keeps its spelling, except that 1.0 is 1."""
    label = unicodedata.normalize("NFC", trim(label))
    whole = _WHOLE_NUMBER.fullmatch(label)
    return whole[1] if whole else label
