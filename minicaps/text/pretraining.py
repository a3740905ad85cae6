"""Start an embedding from word vectors instead of from noise."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from minicaps.errors import MinicapsError, naming
from minicaps.kernels import Array
from minicaps.text.hub import read_token_table
from minicaps.text.pieces import Pieces
from minicaps.text.vocabulary import Vocabulary
from minicaps.text.word2vec import RATES, train_word2vec
from minicaps.text.word_vectors import read_word_vectors

WINDOW = 10  # wide, so that the vectors tell topic more than grammar
WORD2VEC_TOKENS = 5_000_000  # word2vec sees about this many, in 3 to 20 epochs
OTHER_WORDS = 400_000  # a file's first words, which are its commonest, are kept for texts to come


def starting_vectors(
    source: str | PathLike[str],
    vocabulary: Vocabulary,
    texts: Sequence[Array],
    size: int,
    seed: int,
    deviation: float,
) -> tuple[Array, Array, Pieces | None]:
    """The ids that get a vector, those vectors, and the pieces that give other words theirs.

    `source` is "skip-gram", "cbow", "hf:NAME", a model's folder or a file. Only the first two take `size`.
    """
    if source in RATES:
        counts = np.bincount(np.concatenate(texts), minlength=len(vocabulary))
        epochs = int(np.clip(WORD2VEC_TOKENS // max(counts.sum(), 1), 3, 20))
        ids = np.flatnonzero(counts)
        vectors = train_word2vec(
            texts, len(vocabulary), size=size, method=str(source), window=WINDOW, epochs=epochs, seed=seed
        )[ids]
        return ids, _scaled(source, vectors, np.arange(len(ids)), deviation), None

    pieces = _read(str(source), vocabulary)
    spelling = pieces.spell(vocabulary.words[1:])
    pieces.vectors = _scaled(source, pieces.vectors, np.unique(spelling[spelling >= 0]), deviation)
    ids = np.flatnonzero((spelling >= 0).any(axis=1)) + 1
    vectors = pieces.vectors_of([vocabulary.words[n] for n in ids])
    pieces.vectors = pieces.vectors.astype(np.float16)  # they are most of the model's file
    return ids, vectors, pieces


def _read(source: str, vocabulary: Vocabulary) -> Pieces:
    if source.startswith("hf:") or Path(source).is_dir():
        with naming(source):
            tokenizer, table = read_token_table(source.removeprefix("hf:"))
        return Pieces("tokenizer", [tokenizer], table)
    found = read_word_vectors(source, wanted=set(vocabulary.words), first=OTHER_WORDS)
    return Pieces("words", list(found.words), found.vectors)


def _scaled(source: object, vectors: Array, used: Array, deviation: float) -> Array:
    """Move and scale all vectors alike, so that the rows which training uses have mean 0 and this deviation."""
    if len(used) < 2:
        raise MinicapsError(f"{source}: fewer than two of the training texts' words have a vector")
    centred: Array = vectors - vectors[used].mean(axis=0)
    centred *= deviation / (centred[used].std() or 1)
    return centred
