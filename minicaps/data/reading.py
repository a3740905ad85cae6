"""One way in for every kind of labelled data."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from minicaps.data.corpus import Corpus, shown
from minicaps.data.formats import folders
from minicaps.data.formats.wanted import Wanted
from minicaps.data.named import NAMED_CORPORA
from minicaps.errors import MinicapsError


def read_corpus(
    path_or_name: str | os.PathLike[str],
    *,
    text_column: str | int | None = None,
    label_column: str | int | None = None,
    label_separator: str | None = None,
    encoding: str | None = None,
    for_testing: bool = False,
    like: Mapping[str, Any] | None = None,
) -> Corpus:
    """Read a file, a folder, or one of `imdb`, `reuters`, `rotten-tomatoes` and `sogou`.

    Columns go by name or by number from 1. Data `for_testing` may hold a single class. A test file that is read
    `like=training.layout()` uses the same columns, and comes back with no texts if it has no real labels.
    """
    if isinstance(path_or_name, str) and path_or_name in NAMED_CORPORA:
        return NAMED_CORPORA[path_or_name]()
    path = Path(path_or_name).expanduser()
    if not path_or_name or not (os.path.lexists(path) or any(map(Path.is_file, path.parents))):
        raise MinicapsError(f"{path_or_name}: no such file or folder, and none of {', '.join(NAMED_CORPORA)}")
    if label_separator == "":
        raise MinicapsError("--label-separator cannot be empty")
    separator = label_separator or (like or {}).get("label_separator")
    corpus = folders.read(path, Wanted(text_column, label_column, separator, encoding, like or {}))
    if like:
        return corpus
    if not (classes := corpus.class_sizes()):
        raise MinicapsError(f"{path}: found no text with a label")
    if len(classes) == 1 and not for_testing:
        raise MinicapsError(
            f"{path}: every text has the label {shown(classes)}, and training needs two classes"
        )
    return corpus
