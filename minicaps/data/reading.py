"""One way in for every kind of labelled data."""

import os
from pathlib import Path

from minicaps.data.corpus import Corpus, shown
from minicaps.data.formats import folders
from minicaps.data.formats.columns import Wanted
from minicaps.data.named import NAMED_CORPORA
from minicaps.errors import MinicapsError


def read_corpus(
    path_or_name: str | os.PathLike[str],
    *,
    text_column: str | int | None = None,
    label_column: str | int | None = None,
    encoding: str | None = None,
    for_testing: bool = False,
) -> Corpus:
    """Read a file, a folder, or one of `imdb`, `rotten-tomatoes` and `sogou`.

    Columns go by name or by number from 1. Data `for_testing` may hold a single class.
    """
    if isinstance(path_or_name, str) and path_or_name in NAMED_CORPORA:
        return NAMED_CORPORA[path_or_name]()
    path = Path(path_or_name).expanduser()
    if not path_or_name or not os.path.lexists(path):
        raise MinicapsError(f"{path_or_name}: no such file or folder, and none of {', '.join(NAMED_CORPORA)}")
    corpus = folders.read(path, Wanted(text_column, label_column), encoding)
    if not corpus.texts or (corpus.test and not corpus.test.texts):
        raise MinicapsError(f"{path}: found no text with a label{' in the test set' if corpus.texts else ''}")
    if len(set(corpus.labels)) == 1 and not for_testing:
        raise MinicapsError(
            f"{path}: every text has the label {shown(corpus.labels[:1])}, and training needs two classes"
        )
    return corpus
