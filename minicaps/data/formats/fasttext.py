"""fastText lines: `__label__sport the home team won`."""

import re
from collections.abc import Iterator
from itertools import islice

from minicaps.data.corpus import Corpus
from minicaps.data.files import lines_of
from minicaps.data.formats.examples import Example, collect, several_labels

_LABEL = re.compile(r"__label__([^\s,]*)(?: ?,)?")


def matches(text: str) -> bool:
    lines = list(islice(filter(str.strip, lines_of(text)), 20))
    return 2 * sum("__label__" in line for line in lines) > len(lines)


def read(text: str) -> Corpus:
    return collect(_examples(text), "fastText lines")


def _examples(text: str) -> Iterator[Example]:
    for number, line in enumerate(lines_of(text), 1):
        labels = dict.fromkeys(_LABEL.findall(line))
        if len(labels) > 1:
            raise several_labels(f"line {number}", labels)
        if line.strip():
            yield f"line {number}", _LABEL.sub("", line), "".join(labels)
