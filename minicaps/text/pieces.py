"""Word pieces (子词): a word that training never saw still has a vector, made from its pieces' vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, Literal

import numpy as np

from minicaps.kernels import Array
from minicaps.text.chinese import HAN_RUN
from minicaps.text.hub import token_numbers

MAX_PIECES = 16  # of one word


def ngrams(word: str) -> list[str]:
    """A Chinese word's characters, or else the runs of four characters in <word>."""
    if HAN_RUN.match(word):
        return list(word[:MAX_PIECES])
    marked = f"<{word}>"
    return [marked[start : start + 4] for start in range(min(len(marked) - 3, MAX_PIECES))]


@dataclass(eq=False)
class Pieces:
    """A way to cut words, and a vector for each piece.

    "ngrams"     as above; `names` lists the pieces
    "words"      a word is its only piece, as in a file of word vectors; `names` lists the words
    "tokenizer"  `names` holds one string: a Hugging Face tokenizer.json
    """

    cut: Literal["ngrams", "words", "tokenizer"]
    names: list[str] = field(repr=False)
    vectors: Array = field(repr=False)

    def spell(self, words: Sequence[str]) -> Array:
        """[words, K]: the rows of each word's known pieces, padded with −1."""
        rows = [self._rows_of(word)[:MAX_PIECES] for word in words]
        counts = np.array([len(some) for some in rows], np.int64)
        spelling = np.full((len(words), counts.max(initial=0)), -1)
        spelling[np.arange(spelling.shape[1]) < counts[:, None]] = list(chain.from_iterable(rows))
        return spelling

    def vectors_of(self, words: Sequence[str]) -> Array:
        """[words, E]: the sum of each word's pieces over √count. With no known piece it is zero."""
        spelling = self.spell(words)
        sums = np.zeros((len(words), self.vectors.shape[1]), np.float32)
        for rows in spelling.T:
            sums[rows >= 0] += self.vectors[rows[rows >= 0]]
        counts = np.maximum((spelling >= 0).sum(axis=1, keepdims=True), 1)
        return np.asarray(sums / np.sqrt(counts, dtype=np.float32))

    @cached_property
    def _rows_of(self) -> Callable[[str], list[int]]:
        if self.cut == "tokenizer":
            return token_numbers(self.names[0])
        row = {name: n for n, name in enumerate(self.names)}
        cut = ngrams if self.cut == "ngrams" else lambda word: [word]
        return lambda word: [row[piece] for piece in cut(word) if piece in row]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_rows_of"}
