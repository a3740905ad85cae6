"""From tokens to numbers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain, compress, pairwise, repeat
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.nn import Batch
from minicaps.text.pieces import Pieces

UNKNOWN = "<unk>"


class Vocabulary:
    """`words[i]` is the word with id i. Id 0 is `UNKNOWN`, which is put first if it is not there yet.

    Any other word's vector is the sum of what the `pieces` give it.
    """

    def __init__(self, words: Sequence[str], pieces: Sequence[Pieces] = ()) -> None:
        self.pieces = list(pieces)
        self.words = list(words) if len(words) and words[0] == UNKNOWN else [UNKNOWN, *words]
        self._ids = {word: id_ for id_, word in enumerate(self.words)}
        if len(self._ids) != len(self.words):
            raise MinicapsError("a vocabulary cannot hold a word twice")

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, tokens: Sequence[str]) -> NDArray[np.int64]:
        return self.encode_all([tokens])[0]

    def new_words(self, token_lists: Sequence[Sequence[str]]) -> list[str]:
        """The words of these texts that it lacks, but of which it knows a piece."""
        words = sorted(set(chain.from_iterable(token_lists)).difference(self._ids)) if self.pieces else []
        known = np.zeros(len(words), bool)
        for pieces in self.pieces if words else ():
            known |= (pieces.spell(words) >= 0).any(axis=1)
        return list(compress(words, known))

    def vectors_of(self, new_words: Sequence[str]) -> Array:
        return np.asarray(sum(pieces.vectors_of(new_words) for pieces in self.pieces))

    def encode_all(self, token_lists: Sequence[Sequence[str]], new_words: Sequence[str] = ()) -> list[Array]:
        """`new_words` get the ids after the vocabulary's own."""
        new_ids, tokens = {word: n for n, word in enumerate(new_words, len(self))}, list(chain(*token_lists))
        ids = np.fromiter(map(self._ids.get, tokens, repeat(0)), np.int64, len(tokens))
        ids[ids == 0] = [new_ids.get(tokens[n], 0) for n in np.flatnonzero(ids == 0).tolist()]
        return [ids[start:end] for start, end in pairwise(accumulate(map(len, token_lists), initial=0))]

    def batch_of(self, token_lists: Sequence[Sequence[str]]) -> Batch:
        """The texts as a network reads them, with the vectors of their new words."""
        new_words = self.new_words(token_lists)
        batch = Batch.of(self.encode_all(token_lists, new_words))
        return replace(batch, new_vectors=self.vectors_of(new_words)) if new_words else batch

    @classmethod
    def build(
        cls,
        token_lists: Sequence[Sequence[str]],
        labels: Sequence[Any] | None = None,
        *,
        max_words: int | None = None,
        min_count: int = 1,
        selection: Literal["frequency", "chi2"] = "frequency",
    ) -> Self:
        """Feature selection (特征选择): the best `max_words` of the words seen `min_count` times or more."""
        if selection not in ("frequency", "chi2"):
            raise MinicapsError(f"selection must be 'frequency' or 'chi2', not {selection!r}")
        if max_words is not None and max_words < 1:
            raise MinicapsError(f"max_words must be at least 1, not {max_words}")
        counts = Counter(chain.from_iterable(token_lists))
        words = sorted(word for word, count in counts.items() if count >= min_count and word != UNKNOWN)
        words.sort(key=counts.__getitem__, reverse=True)  # stable: ties stay in alphabetical order
        if selection == "chi2":
            if labels is None or len(labels) != len(token_lists):
                raise MinicapsError("selection by chi2 needs one label for each text")
            words.sort(key=chi_square(token_lists, labels).__getitem__, reverse=True)
        return cls(words[:max_words])


def chi_square(token_lists: Sequence[Sequence[str]], labels: Sequence[Any]) -> dict[str, float]:
    """χ² (卡方) of each word's table of texts, "holds the word or not" by class. 0 means independent.

    A text with a tuple of labels counts once for each.
    """
    rows = [
        (tokens, label)
        for tokens, some in zip(token_lists, labels, strict=True)
        for label in (some if isinstance(some, tuple) else [some])
    ]
    holding: defaultdict[Any, Counter[str]] = defaultdict(Counter)  # class -> word -> texts that hold it
    for tokens, label in rows:
        holding[label].update(set(tokens))
    n, sizes = len(rows), Counter(label for _, label in rows)
    totals: Counter[str] = Counter()
    squares: defaultdict[str, float] = defaultdict(float)
    for label in sorted(holding):
        for word, observed in holding[label].items():
            totals[word] += observed
            squares[word] += observed**2 / sizes[label]
    # Σ (observed − expected)² / expected over a 2 × classes table, for a word that is in t of n texts
    return {
        word: n * (n * squares[word] - t * t) / (t * (n - t)) if t < n else 0.0 for word, t in totals.items()
    }
