"""One run: one contender, one seed. The seed sets the split, the weights and the order of the batches."""

import time
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from sklearn.base import clone

from minicaps.classifier.estimator import TextClassifier
from minicaps.data.corpus import Corpus
from minicaps.data.partition import Partition
from minicaps.experiments.baselines import run_baseline
from minicaps.experiments.probes import coupling_entropies, squash_constants
from minicaps.text.tokens import Tokenizer

Contender: TypeAlias = TextClassifier | str  # a name is a classical baseline

TRAINING_SAMPLE = 2000  # texts on which training accuracy is measured


@dataclass(frozen=True)
class Run:
    """Accuracies are from 0 to 1, and None where a part has no texts."""

    seed: int
    training: float | None
    validation: float | None
    test: float | None
    unseen: float | None  # on the test texts that are in neither other part
    cpu_seconds: float  # to tokenise, train and predict, summed over threads
    seconds: float  # the same by the clock
    entropy: dict[str, float] = field(default_factory=dict)  # by routing layer
    squash_constants: dict[str, float] = field(default_factory=dict)  # by layer, if learned


def run_once(contender: Contender, corpus: Corpus, seed: int) -> Run:
    data = Partition.of(corpus, seed)
    sample = data.training.texts[:TRAINING_SAMPLE], data.training.labels[:TRAINING_SAMPLE]
    parts = [sample, data.validation, data.test]
    tokenizer = Tokenizer(max_tokens=corpus.max_tokens, keep=corpus.keep)
    entropy, constants = {}, {}
    cpu_start, start = time.process_time(), time.perf_counter()
    if isinstance(contender, str):
        predictions = run_baseline(contender, *data.training, [texts for texts, _ in parts], tokenizer)
    else:
        model = clone(contender).set_params(seed=seed, tokenizer=contender.tokenizer or tokenizer)
        model.fit(*data.training, validation=data.validation)
        predictions = [model.predict(texts).tolist() for texts, _ in parts]
        entropy, constants = coupling_entropies(model, data.validation.texts[:100]), squash_constants(model)
    times = time.process_time() - cpu_start, time.perf_counter() - start

    training, validation, test = (
        float(np.mean([a == b for a, b in zip(predicted, labels, strict=True)])) if labels else None
        for predicted, (_, labels) in zip(predictions, parts, strict=True)
    )
    return Run(
        seed, training, validation, test, data.without_repeats(predictions[2])[1], *times, entropy, constants
    )
