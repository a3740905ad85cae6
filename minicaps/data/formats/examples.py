"""What holds for every format: which rows are no examples."""

import re
from collections.abc import Iterable

from minicaps.data import limits
from minicaps.data.corpus import Corpus, shown
from minicaps.data.formats.wanted import Several, Wanted, trim
from minicaps.errors import MinicapsError

Example = tuple[int | str, str, str]  # its line or its file, its text, its label cell

_NO_LABEL = re.compile(r"-1|-100|[?-]|unknown|unlabell?ed|nan?|n/a|none|null", re.IGNORECASE)


def collect(examples: Iterable[Example], wanted: Wanted, corpus: Corpus, unit: str = "") -> Corpus:
    """Fill the corpus with the examples that have both a text and a label. The others are counted."""
    known = set(wanted.like.get("classes", ()))
    first_seen: dict[str, str] = {}
    rows = []
    for place, text, cell in examples:
        if len(text) > limits.TEXT_LENGTH or len(cell) > limits.TEXT_LENGTH:
            raise MinicapsError(f"{unit}{place}: longer than the limit of {limits.TEXT_LENGTH >> 20} MB")
        text, labels = trim(text), wanted.labels_in(cell)
        if known and len(labels) == 1 and labels[0] not in known and _NO_LABEL.fullmatch(labels[0]):
            corpus.skipped[f"rows whose label {shown(labels)} is no class of the training data"] += 1
        elif not text or not (labels or isinstance(cell, Several) or cell[:1] == "["):  # [] is an answer
            corpus.skipped[f"rows with no {'label' if text else 'text'}"] += 1
        else:
            rows.append((place, text, tuple(labels)))  # lists would keep the garbage collector busy
            for label in labels:
                if label not in first_seen:
                    first_seen[label] = "" if isinstance(cell, Several) else f"{unit}{place}"
            if len(first_seen) > limits.CLASSES:
                raise MinicapsError(
                    f"{unit}{place}: more classes than the limit of {limits.CLASSES:,}; "
                    "see --label-column, or --label-separator for several labels in a cell"
                )

    for label, where in first_seen.items():
        if re.search("[\\ud800-\\udfff]", label):  # how Python hands on a file name that it cannot decode
            raise MinicapsError(f"the name {shown([label])} is not in this system's encoding: rename it")
        parts = [part.strip() for part in re.split("[,;|，；、]", label)]
        if where and len(parts) > 1 and not wanted.label_separator and {*parts} <= {*first_seen, *known}:
            raise MinicapsError(f"{where} has several labels ({shown(parts)}): give --label-separator")

    several = wanted.like.get("multilabel") or any(len(labels) > 1 for _, _, labels in rows)
    kept = [row for row in rows if row[2] or (several and first_seen)]
    corpus.skipped.update(["rows with no label"] * (len(rows) - len(kept)))
    corpus.places, corpus.texts = [row[0] for row in kept], [row[1] for row in kept]
    corpus.labels = [list(labels) if several else labels[0] for _, _, labels in kept]
    return corpus
