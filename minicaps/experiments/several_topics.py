"""Zhao et al.'s experiment on Reuters: train on texts with one topic, and test on texts with several.

Lesson 18 explains it. No test text is used to choose a setting or a threshold.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from minicaps import nn, ops
from minicaps.data.corpus import Corpus
from minicaps.experiments.short_training import train, tuned_runs
from minicaps.kernels import Array, backend_name
from minicaps.kernels.runtime.devices import to_host
from minicaps.tensor import Tensor, as_tensor, no_grad
from minicaps.text.pretraining import starting_vectors
from minicaps.text.tokens import Tokenizer
from minicaps.text.vocabulary import Vocabulary

TOPICS = ("earn", "acq", "money-fx", "grain", "crude", "trade", "interest", "ship")
WORD_VECTOR, FILTERS, DIM, HIDDEN = 32, 32, 8, 50  # each head then has about 2,050 weights
STEPS, RATES, SVM_COSTS = 600, (0.001, 0.002, 0.005), (0.01, 0.1, 1.0)
THRESHOLDS = [n / 100 for n in range(1, 100)]


class Texts(NamedTuple):
    texts: list[str]
    ids: list[Array]
    present: Array  # [texts, topics] of booleans


class Task(NamedTuple):
    vectors: Array  # [words, WORD_VECTOR]: word2vec of the training texts
    training: Texts  # one topic each
    validation: Texts  # several of the topics, and another label too. Zhao et al. leave these out
    test: Texts  # several of the topics, and no other label
    single: Texts  # the corpus's own test texts with one topic


def task_of(corpus: Corpus) -> Task:
    parts: dict[str, list[tuple[str, list[bool]]]] = {name: [] for name in Task._fields[1:]}
    for source, with_one_topic in (corpus, "training"), (corpus.test or Corpus(), "single"):
        for text, labels in zip(source.texts, source.labels, strict=True):
            present = [topic in labels for topic in TOPICS]
            if sum(present) > 1:
                parts["test" if sum(present) == len(labels) else "validation"].append((text, present))
            elif sum(present) == len(labels) == 1:
                parts[with_one_topic].append((text, present))
    texts = [[text for text, _ in part] for part in parts.values()]
    tokens = [Tokenizer(max_tokens=200).tokenize_all(part)[0] for part in texts]
    vocabulary = Vocabulary.build(tokens[0], min_count=2)
    ids = [list(map(vocabulary.encode, part)) for part in tokens]
    topics = [np.array([present for _, present in part]) for part in parts.values()]
    vectors = np.zeros((len(vocabulary), WORD_VECTOR), np.float32)
    known, found, _ = starting_vectors("skip-gram", vocabulary, ids[0], WORD_VECTOR, seed=0, deviation=0.3)
    vectors[known] = found
    return Task(vectors, *map(Texts, texts, ids, topics))


Head: TypeAlias = Callable[[Tensor, nn.Batch], Tensor]  # features [T, F] -> scores [B, topics], from 0 to 1
HeadBuilder: TypeAlias = Callable[[np.random.Generator], Head]


def scaled(features: Tensor, batch: nn.Batch) -> Tensor:
    """Divided by the root of the text's length, so that a sum over a long text is not too large."""
    return features / as_tensor(np.sqrt(np.repeat(batch.lengths, batch.lengths))[:, None], like=features)


class Pooling(nn.Module):
    """A head without capsules: one number a filter, a hidden layer, and a sigmoid for each topic."""

    def __init__(self, rng: np.random.Generator, by_sum: bool = False) -> None:
        self.hidden, self.output = nn.Dense(rng, FILTERS, HIDDEN), nn.Dense(rng, HIDDEN, len(TOPICS))
        self.by_sum = by_sum

    def __call__(self, features: Tensor, batch: nn.Batch) -> Tensor:
        if self.by_sum:
            owns = np.repeat(np.eye(len(batch)), batch.lengths, axis=1)  # [B, T]
            pooled = as_tensor(owns, like=features) @ scaled(features, batch)
        else:
            pooled = ops.max_pool(features, ranges=batch.ranges)
        return ops.sigmoid(self.output(ops.relu(self.hidden(pooled))))


class Capsules(nn.Module):
    """Each position is a child, and a topic's score is the length of its capsule."""

    def __init__(self, rng: np.random.Generator, iterations: int = 3) -> None:
        self.weight, self.iterations = nn.glorot(rng, (len(TOPICS), FILTERS, DIM), FILTERS, DIM), iterations

    def __call__(self, features: Tensor, batch: nn.Batch) -> Tensor:
        parents = ops.route(scaled(features, batch), self.weight, self.iterations, ranges=batch.ranges)
        return ops.length(parents)


HEADS: dict[str, HeadBuilder] = {
    "max pooling": Pooling,
    "sum pooling": partial(Pooling, by_sum=True),
    "capsules, 1 iteration": partial(Capsules, iterations=1),
    "capsules, 3 iterations": Capsules,
}


class Network(nn.Module):
    def __init__(self, rng: np.random.Generator, vectors: Array, head: HeadBuilder) -> None:
        self.embedding = nn.Embedding(rng, *vectors.shape)
        self.embedding.table.data[...] = vectors
        self.conv, self.head = nn.Conv1d(rng, WORD_VECTOR, FILTERS, width=3), head(rng.spawn(1)[0])

    def features(self, batch: nn.Batch) -> Tensor:
        vectors, index = self.embedding(batch.ids)
        return ops.relu(self.conv(vectors, batch, index))

    def __call__(self, batch: nn.Batch) -> Tensor:
        return self.head(self.features(batch), batch)

    def scores(self, ids: Sequence[Array]) -> Array:
        with no_grad():
            return np.concatenate([to_host(self(piece).data) for _, piece in nn.Batch.of(ids).pieces(2**14)])


def trained_network(task: Task, head: HeadBuilder, seed: int, rate: float, steps: int = STEPS) -> Network:
    """Half of the texts are about earnings, so the batches draw each topic equally often."""
    rng, (_, ids, present) = np.random.default_rng(seed), task.training
    chances = present @ (1 / present.sum(axis=0))
    batches = rng.choice(len(ids), (steps, 32), p=chances / chances.sum())
    network = Network(rng, task.vectors, head).to(backend_name())

    def loss(rows: Array) -> Tensor:
        batch = nn.Batch.of([ids[n] for n in rows])
        half_of_the_words = batch.keeping(rng.random(len(batch.ids)) < 0.5)
        return ops.margin_loss(network(half_of_the_words), present[rows], absent_weight=0.25)  # their λ

    train(network, loss, batches, rate)
    return network


def exact_match(found: Array, present: Array) -> float:
    return float(100 * (found == present).all(axis=1).mean())


def f1(found: Array, present: Array) -> float:
    """In percent, averaged over the texts."""
    return float(100 * np.mean(2 * (found & present).sum(axis=1) / (found.sum(axis=1) + present.sum(axis=1))))


@dataclass(frozen=True)
class Scores:
    """One trained model's scores [texts, topics] for three parts of the task."""

    task: Task
    validation: Array
    test: Array
    single: Array

    def validation_f1(self, threshold: float) -> float:
        return f1(self.validation > threshold, self.task.validation.present)

    def best_threshold(self) -> float:
        return max(THRESHOLDS, key=self.validation_f1)

    def best_validation_f1(self) -> float:
        return self.validation_f1(self.best_threshold())

    def figures(self) -> dict[str, float]:
        tuned, present = self.best_threshold(), self.task.test.present
        return {
            "exact match at 0.5": exact_match(self.test > 0.5, present),
            "F1 at 0.5": f1(self.test > 0.5, present),
            "tuned threshold": tuned,
            "exact match, tuned": exact_match(self.test > tuned, present),
            "F1, tuned": f1(self.test > tuned, present),
            "accuracy on one topic": float(
                100 * np.mean(self.single.argmax(1) == self.task.single.present.argmax(1))
            ),
        }


def run_all(task: Task, seeds: int, quick: bool = False) -> dict[str, list[Scores]]:
    """Each contender's runs, with the best of three learning rates or SVM costs on the validation texts."""
    steps, rates = (20, RATES[-1:]) if quick else (STEPS, RATES)

    def network(head: HeadBuilder, seed: int, rate: float) -> Scores:
        trained = trained_network(task, head, seed, rate, steps)
        return Scores(task, *(trained.scores(part.ids) for part in task[2:]))

    def svm(seed: int, cost: float) -> Scores:
        """A linear SVM a topic, on tf-idf. Its own threshold of 0 is moved to 0.5."""
        words = TfidfVectorizer(analyzer=np.ndarray.tolist, sublinear_tf=True)
        model = LinearSVC(C=cost, class_weight="balanced", random_state=seed)
        model.fit(words.fit_transform(task.training.ids), task.training.present.argmax(axis=1))
        return Scores(task, *(0.5 + model.decision_function(words.transform(x.ids)) / 2 for x in task[2:]))

    validate = Scores.best_validation_f1
    runs = {name: tuned_runs(partial(network, head), validate, rates, seeds) for name, head in HEADS.items()}
    return runs | {"SVM": tuned_runs(svm, validate, SVM_COSTS, seeds)}
