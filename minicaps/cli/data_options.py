"""The options that say how data is read and cut into tokens, shared by the commands."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from minicaps.data.corpus import Corpus
    from minicaps.text.tokens import Tokenizer


def add_data_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading data (needed only where a file is ambiguous)")
    group.add_argument("--text-column", metavar="COLUMN", help="a name, or a number from 1")
    group.add_argument("--label-column", metavar="COLUMN", help="a name, or a number from 1")
    group.add_argument(
        "--label-separator", metavar="SEP", help="what stands between several labels in a cell"
    )
    group.add_argument("--encoding", help="such as gbk or shift_jis (default: detected)")


def read_data(path: str, args: argparse.Namespace, like: dict[str, Any] | None = None) -> Corpus:
    from minicaps.data.reading import read_corpus

    return read_corpus(
        path,
        text_column=args.text_column,
        label_column=args.label_column,
        encoding=args.encoding,
        label_separator=args.label_separator,
        like=like,
    )


def add_token_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("tokens")
    group.add_argument("--unit", choices=["words", "characters"], default="words", help="default: words")
    group.add_argument(
        "--max-tokens", type=int, metavar="N", help="cut longer texts (default: 512; imdb 150, sogou 100)"
    )
    group.add_argument(
        "--keep", choices=["start", "end"], help="the part of a long text to keep (default: start; imdb end)"
    )
    group.add_argument(
        "--stop-words",
        action="append",
        default=[],
        metavar="LIST",
        help="leave out the words of a file, or of the list english or chinese; may be repeated",
    )


def tokenizer_from(args: argparse.Namespace, corpus: Corpus) -> Tokenizer:
    """The options that were given, and the corpus's own settings for the rest. It is not fitted yet."""
    from minicaps.data.stop_words import read_stop_words
    from minicaps.text.tokens import Tokenizer

    return Tokenizer(
        unit=args.unit,
        max_tokens=corpus.max_tokens if args.max_tokens is None else args.max_tokens,
        keep=args.keep or corpus.keep,
        stop_words=tuple(word for source in args.stop_words for word in read_stop_words(source)),
    )
