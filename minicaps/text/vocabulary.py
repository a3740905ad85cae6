"""From tokens to numbers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, repeat
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from minicaps.errors import MinicapsError

UNKNOWN = "<unk>"


class Vocabulary:
    """`words[i]` is the word with id i. Id 0 is `UNKNOWN`, which is put first if it is not there yet."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words) if len(words) and words[0] == UNKNOWN else [UNKNOWN, *words]
        self._ids = {word: id_ for id_, word in enumerate(self.words)}
        if len(self._ids) != len(self.words):
            raise MinicapsError("a vocabulary cannot hold a word twice")

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, tokens: Sequence[str]) -> NDArray[np.int64]:
        return np.fromiter(map(self._ids.get, tokens, repeat(0)), np.int64, len(tokens))

    @classmethod
    def build(
        cls,
        token_lists: Sequence[Sequence[str]],
        labels: Sequence[str] | None = None,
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


def chi_square(token_lists: Sequence[Sequence[str]], labels: Sequence[str]) -> dict[str, float]:
    """χ² (卡方) of each word's table of texts, "holds the word or not" by class. 0 means independent."""
    holding: defaultdict[str, Counter[str]] = defaultdict(Counter)  # class -> word -> texts that hold it
    for tokens, label in zip(token_lists, labels, strict=True):
        holding[label].update(set(tokens))
    n, sizes = len(labels), Counter(labels)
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
