"""word2vec (词向量): words that keep the same company get similar vectors. Section 3.2.3.

This file draws the windows and the negatives. `kernels/reference/word2vec.py` learns from them.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend, backend_name, use_backend
from minicaps.kernels.runtime import memory
from minicaps.kernels.runtime.threads import run, thread_count
from minicaps.nn import Batch
from minicaps.ops.checks import check_count, check_indices

RATES = {"skip-gram": 0.025, "cbow": 0.05}  # those of the original program
LIMITS = {"size": 4096, "window": 100, "negatives": 100}
CHUNK_WORK = 2**26  # multiply-adds between two chances for Ctrl-C: some hundredths of a second


def train_word2vec(
    texts: Sequence[Array],
    words: int,
    *,
    size: int = 200,
    method: str = "skip-gram",
    window: int = 5,
    negatives: int = 5,
    epochs: int = 5,
    subsample: float = 1e-3,
    rate: float | None = None,
    seed: int = 0,
    threads: int = 1,
) -> Array:
    """Vectors [words, size] in float32, from texts given as word numbers.

    The context reaches up to `window` words each way. Words that make up more than about `subsample` of the
    corpus are thinned out (0: never). The rate falls to 0 from `rate`, by default 0.025 for "skip-gram" and
    0.05 for "cbow". One thread gives the same vectors for the same seed; more update them without locks.
    """
    if method not in RATES:
        raise MinicapsError(f"unknown word2vec method {method!r}: choose from {', '.join(RATES)}")
    rate = RATES[method] if rate is None else rate
    _check_counts(words=words, size=size, window=window, negatives=negatives, epochs=epochs, threads=threads)
    if not 0 < rate <= 1:
        raise MinicapsError(f"word2vec: rate must be above 0 and at most 1, not {rate}")
    if not 0 <= subsample <= 1:
        raise MinicapsError(f"word2vec: subsample must be from 0 to 1, not {subsample}")
    texts = [np.asarray(text) for text in texts if np.size(text)]
    if any(text.ndim != 1 for text in texts):
        raise MinicapsError("word2vec: each text must be a list of word numbers")

    rng = np.random.default_rng(seed)
    inputs, outputs = memory.zeros((2, words, size), np.float32)
    inputs[:] = (rng.random((words, size), np.float32) - 0.5) * (2 / size)
    if not texts:
        return np.array(inputs)
    counts = np.bincount(check_indices("word2vec", "texts", np.concatenate(texts), words), minlength=words)
    chances, noise = keeping_chances(counts, subsample), noise_table(counts)
    with use_backend(
        "numpy" if backend_name() == "numpy" else "numba"
    ):  # no GPU: each step needs the one before
        steps, threads = backend(inputs).word2vec_steps, min(threads, thread_count())

    def learn(corpus: Batch, epoch: int, centres: Array) -> None:
        draws = np.random.default_rng([seed, epoch, centres[0], 1])
        windows = draw_windows(corpus, centres, window, draws)
        targets = noise.take(draws.integers(len(noise), size=(len(centres), 1 + negatives)))
        targets[:, 0] = corpus.ids[centres]
        progress = (epoch + centres[len(centres) // 2] / len(corpus.ids)) / epochs
        steps(inputs, outputs, corpus.ids, windows, targets, rate * (1 - progress), method == "cbow")

    chunk = math.ceil(CHUNK_WORK / (max(size, 64) * window * (1 + negatives)))
    for epoch in range(epochs):
        corpus = thinned(Batch.of([texts[n] for n in rng.permutation(len(texts))]), chances, rng)
        for first in range(0, len(corpus.ids), chunk * threads):
            centres = np.arange(first, min(first + chunk * threads, len(corpus.ids)))
            run(partial(learn, corpus, epoch), np.array_split(centres, min(threads, len(centres))))
    if not np.abs(inputs).max() < 1e3:  # written this way round so that a NaN fails
        raise MinicapsError("word2vec diverged: lower the rate, the window or the number of negatives")
    return np.array(inputs)  # a copy: a view would keep the outputs alive


def keeping_chances(counts: Array, subsample: float) -> Array:
    """√(t/f) + t/f, for a word of frequency f and the threshold t. From 1 up, a word always stays."""
    rarity = subsample * counts.sum() / np.maximum(counts, 1)
    return np.asarray(np.sqrt(rarity) + rarity) if subsample else np.ones(len(counts))


def noise_table(counts: Array) -> Array:
    """Each word, repeated in proportion to count^¾. A negative is an entry picked at random."""
    return np.repeat(np.arange(len(counts), dtype=np.int32), np.rint(3 * counts**0.75).astype(np.int64))


def thinned(corpus: Batch, chances: Array, rng: np.random.Generator) -> Batch:
    """Drop frequent words at random. Their neighbours close up, so windows reach further."""
    return corpus.keeping(rng.random(len(corpus.ids)) < chances[corpus.ids])


def draw_windows(corpus: Batch, centres: Array, window: int, rng: np.random.Generator) -> Array:
    """[N, 3]: start, centre and end, inside one text. The reach is random, so near words count for more."""
    reach = rng.integers(1, window + 1, len(centres))
    text = np.searchsorted(corpus.offsets, centres, side="right") - 1
    start = np.maximum(centres - reach, corpus.offsets[text])
    end = np.minimum(centres + reach + 1, corpus.offsets[text + 1])
    return np.stack([start, centres, end], axis=1)


def _check_counts(**counts: int) -> None:
    for name, count in counts.items():
        check_count("word2vec", name, count)
        if count > LIMITS.get(name, count):
            raise MinicapsError(f"word2vec: {name} can be at most {LIMITS[name]}, not {count}")
