"""A batch of texts, packed: one entry a token and no padding."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.kernels.reference.ranges import sliding_windows


@dataclass(frozen=True)
class Batch:
    """Text b is ids[offsets[b]:offsets[b + 1]]."""

    ids: Array
    offsets: Array
    new_vectors: Array | None = None  # for the ids past the vocabulary: see `Model.reading`

    @classmethod
    def of(cls, texts: Sequence[ArrayLike]) -> Batch:
        """Pack texts that are given as word numbers."""
        arrays = [np.asarray(text) for text in texts]
        if any(text.ndim != 1 or (len(text) and text.dtype.kind not in "iu") for text in arrays):
            raise MinicapsError("Batch: each text must be a list of whole word numbers")
        ids = np.concatenate([np.zeros(0), *arrays], dtype=np.int64, casting="unsafe")
        return cls(ids, np.cumsum([0, *map(len, arrays)]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @property
    def ranges(self) -> Array:
        """[B, 2]: each text's start and end."""
        return np.stack([self.offsets[:-1], self.offsets[1:]], axis=1)

    def windows(self, width: int) -> Array:
        """[T, 2]: the start and end of the window around each token, cut off at the ends of its text."""
        return sliding_windows(self.offsets, width)[:, :2]

    def pairs(self) -> Array:
        """[T]: one number for each token together with the token before it, or with the start of its text."""
        before = np.roll(self.ids, 1) + 1
        before[self.offsets[:-1][self.lengths > 0]] = 0
        return np.asarray(before << 32 | self.ids)

    def pair_rows(self, known: Array) -> Array:
        """[T]: where each token's pair is among the sorted `known` pairs, or −1."""
        pairs, index = np.unique(self.pairs(), return_inverse=True)  # in order, they are found much sooner
        rows = np.searchsorted(known, pairs) % len(known)
        return np.where(known[rows] == pairs, rows, -1)[index]

    def keeping(self, kept: Array) -> Batch:
        """The same texts with only those tokens for which `kept` [T] is true."""
        tokens = np.flatnonzero(kept)
        return Batch(self.ids[tokens], np.searchsorted(tokens, self.offsets), self.new_vectors)

    def pieces(self, max_tokens: int, max_texts: int = 512) -> Iterator[tuple[slice, Batch]]:
        """Runs of texts that would fit in `max_tokens` even if padded. A longer text goes alone."""
        lengths, first = np.maximum(self.lengths, 1), 0
        while first < len(self):
            longest = np.maximum.accumulate(lengths[first : first + max_texts])
            last = first + max(1, int((longest * np.arange(1, len(longest) + 1) <= max_tokens).sum()))
            offsets = self.offsets[first : last + 1]
            yield slice(first, last), Batch(self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])
            first = last
