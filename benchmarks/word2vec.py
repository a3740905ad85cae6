"""word2vec beside gensim's, with the same settings, on Sogou's training split.

python -m benchmarks.word2vec speed      seconds to train, on one thread and on two
python -m benchmarks.word2vec accuracy   validation accuracy of `capsnet`, started from each side's vectors
"""

import argparse
import time
from collections.abc import Sequence

import numpy as np
from gensim.models import Word2Vec

from benchmarks import harness
from minicaps import read_corpus
from minicaps.data.split import split
from minicaps.kernels import Array
from minicaps.models import CapsNet
from minicaps.recipes import Recipe
from minicaps.text.tokens import Tokenizer
from minicaps.text.vocabulary import Vocabulary
from minicaps.text.word2vec import RATES, train_word2vec
from minicaps.training.examples import Examples
from minicaps.training.trainer import Trainer


def sogou() -> tuple[Examples, Examples, int]:
    """The training part, the validation part, and the size of the vocabulary."""
    corpus = read_corpus("sogou")
    parts = split(corpus.texts, corpus.labels, (4, 1))
    tokenizer = Tokenizer(max_tokens=corpus.max_tokens).fitted_to([corpus.texts[n] for n in parts[0]])
    tokens = tokenizer.tokenize_all(corpus.texts)[0]
    vocabulary = Vocabulary.build([tokens[n] for n in parts[0]])
    labels = np.unique(corpus.labels, return_inverse=True)[1]
    training, validation = (
        Examples([vocabulary.encode(tokens[n]) for n in rows], labels[rows]) for rows in parts
    )
    return training, validation, len(vocabulary)


def ours(
    texts: Sequence[Array], words: int, method: str, epochs: int, seed: int, threads: int
) -> tuple[Array, float]:
    """The vectors, and the seconds of the whole call."""
    started = time.perf_counter()
    vectors = train_word2vec(texts, words, method=method, epochs=epochs, seed=seed, threads=threads)
    return vectors, time.perf_counter() - started


def gensim(
    texts: Sequence[Array], words: int, method: str, epochs: int, seed: int, threads: int
) -> tuple[Array, float]:
    """The vectors, and the seconds of `train` alone: counting the words and making the tables are left out."""
    names = [str(word) for word in range(words)]
    sentences = [[names[word] for word in text] for text in texts]
    skip_gram = method == "skip-gram"  # the window, negatives and subsampling are the same by default
    model = Word2Vec(
        vector_size=200, sg=skip_gram, alpha=RATES[method], min_count=1, seed=seed, workers=threads
    )
    model.build_vocab(sentences)
    started = time.perf_counter()
    model.train(sentences, total_examples=len(sentences), epochs=epochs)
    seconds = time.perf_counter() - started
    vectors = np.zeros((words, 200), np.float32)
    vectors[list(map(int, model.wv.index_to_key))] = model.wv.vectors
    return vectors, seconds


def speed(training: Examples, words: int, epochs: int) -> None:
    ours(training.texts[:10], words, "cbow", 1, 0, 1)  # load or compile the kernel
    rows = []
    for method in RATES:
        for threads in 1, 2:
            mine, theirs = (
                side(training.texts, words, method, epochs, 0, threads)[1] for side in (ours, gensim)
            )
            rows.append([method, str(threads), f"{mine:.2f}", f"{theirs:.2f}", f"{theirs / mine:.1f}"])
    title = f"Seconds for {epochs} epochs over {sum(map(len, training.texts)):,} tokens of {words:,} words"
    harness.print_table(title, ["Method", "Threads", "minicaps", "gensim", "Ratio"], rows)


def accuracy(training: Examples, validation: Examples, words: int, epochs: int, seeds: int) -> None:
    def score(vectors: Array | None, seed: int) -> float:
        model = CapsNet(words, int(training.labels.max()) + 1, seed)
        if vectors is not None:
            centred = vectors - vectors.mean(axis=0)
            model.embedding.table.data[:] = centred * (Recipe.vector_deviation / centred.std())
        history = Trainer(model, Recipe(), seed).fit(training, validation)
        return 100 * max(epoch.validation_accuracy or 0 for epoch in history)

    scores = {"random": [score(None, seed) for seed in range(seeds)]}
    for method in RATES:
        for name, side in ("minicaps", ours), ("gensim", gensim):
            harness.progress(f"{method}, {name}")
            starts = (side(training.texts, words, method, epochs, seed, 1)[0] for seed in range(seeds))
            scores[f"{method}, {name}"] = [score(vectors, seed) for seed, vectors in enumerate(starts)]
    harness.print_table(
        f"Accuracy in percent on {len(validation.labels):,} validation texts",
        ["Start", *(f"Seed {seed}" for seed in range(seeds)), "Mean"],
        [[name, *(f"{x:.2f}" for x in (*row, np.mean(row)))] for name, row in scores.items()],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["speed", "accuracy"])
    parser.add_argument("--epochs", type=int, default=5, help="of word2vec")
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    print(harness.describe_machine("gensim"))
    training, validation, words = sogou()
    if options.measure == "speed":
        speed(training, words, options.epochs)
    else:
        accuracy(training, validation, words, options.epochs, options.seeds)


if __name__ == "__main__":
    main()
