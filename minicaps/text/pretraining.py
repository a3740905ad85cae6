"""Start an embedding from word vectors instead of from noise."""

from collections.abc import Sequence
from os import PathLike

import numpy as np

from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.text.vocabulary import Vocabulary
from minicaps.text.word2vec import RATES, train_word2vec
from minicaps.text.word_vectors import read_word_vectors

WINDOW = 10  # wide, so that the vectors tell topic more than grammar
WORD2VEC_TOKENS = 5_000_000  # word2vec sees about this many, in 3 to 20 epochs


def starting_vectors(
    source: str | PathLike[str],
    vocabulary: Vocabulary,
    texts: Sequence[Array],
    size: int,
    seed: int,
    deviation: float,
) -> tuple[Array, Array]:
    """The ids that get a vector, and those vectors. `source` is "skip-gram", "cbow" or a file of any size."""
    if source in RATES:
        counts = np.bincount(np.concatenate(texts), minlength=len(vocabulary))
        epochs = int(np.clip(WORD2VEC_TOKENS // max(counts.sum(), 1), 3, 20))
        ids = np.flatnonzero(counts)
        vectors = train_word2vec(
            texts, len(vocabulary), size=size, method=str(source), window=WINDOW, epochs=epochs, seed=seed
        )[ids]
    else:
        found = read_word_vectors(source, wanted=set(vocabulary.words))
        ids, vectors = vocabulary.encode(found.words), found.vectors
    if len(ids) < 2:
        raise MinicapsError(f"{source}: fewer than two of the training texts' words have a vector")
    vectors = vectors - vectors.mean(axis=0)
    return ids, vectors * (deviation / (vectors.std() or 1))
