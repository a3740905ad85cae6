"""One way in for every kind of labelled data."""

import os

from minicaps.errors import MinicapsError
from minicaps.text.corpus import Corpus
from minicaps.text.named import NAMED_CORPORA


def read_corpus(
    path_or_name: str | os.PathLike[str],
    *,
    text_column: str | int | None = None,
    label_column: str | int | None = None,
    encoding: str | None = None,
    for_testing: bool = False,
) -> Corpus:
    """Read `imdb`, `rotten-tomatoes` or `sogou`."""
    if path_or_name not in NAMED_CORPORA:
        raise MinicapsError(f"{path_or_name} is none of {', '.join(NAMED_CORPORA)}")
    return NAMED_CORPORA[str(path_or_name)]()
