"""Naive Bayes, SVM and KNN (section 3.2.1), as the paper ran them and as they should be run.

The names that end in "-paper" are replicas, faults included: their vocabulary and their idf weights look at
the held-out texts, and their KNN measures Euclidean distance. The others learn from the training texts alone.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

from sklearn import config_context
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import SVC, LinearSVC

from minicaps.data.corpus import Corpus
from minicaps.data.named import SOGOU_SECTIONS
from minicaps.errors import MinicapsError
from minicaps.text.chinese import lexicon_of
from minicaps.text.pieces import ngrams
from minicaps.text.tokens import Tokenizer

Parts = Sequence[Sequence[str]]  # lists of texts; the first is for training

# A tie goes to the first class. So Sogou's classes keep the order of the paper's source: "1", "10", "11", "2".
_SOGOU_NUMBERS = {name: str(number) for number, name in enumerate(SOGOU_SECTIONS.values(), 1)}


def words(parts: Parts, tokenizer: Tokenizer) -> list[Any]:
    """A tf-idf matrix for each part, over the tokens that the networks see."""
    return _tf_idf(parts, tokenizer)


def words_and_pairs(parts: Parts, tokenizer: Tokenizer) -> list[Any]:
    return _tf_idf(parts, lambda text: _with_pairs(tokenizer(text)))


def paper_features(parts: Parts, tokenizer: Tokenizer) -> list[Any]:
    """scikit-learn's default tokens, which drop words of one character. Each part gets its own idf."""
    cut = replace(tokenizer, unit="words")
    spaced = [part if lexicon_of(part) else [" ".join(cut(text)) for text in part] for part in parts]
    counter = CountVectorizer()
    _learn_terms(counter, list(chain(*spaced)))
    return [TfidfTransformer().fit_transform(counter.transform(part)) for part in spaced]


@dataclass(frozen=True)
class Baseline:
    features: Callable[[Parts, Tokenizer], list[Any]]
    classifier: Any  # a scikit-learn estimator


BASELINES = {
    "naive-bayes": Baseline(words_and_pairs, MultinomialNB(alpha=0.1)),
    "svm": Baseline(words_and_pairs, LinearSVC(random_state=0)),
    "knn": Baseline(words, KNeighborsClassifier(14, weights="distance", metric="cosine")),
    "naive-bayes-paper": Baseline(paper_features, MultinomialNB(alpha=0.01)),
    "svm-paper": Baseline(paper_features, SVC(kernel="linear")),
    "knn-paper": Baseline(paper_features, KNeighborsClassifier(14)),
}


def run_baseline(
    name: str,
    training_texts: Sequence[str],
    training_labels: Sequence[str],
    held_out: Parts,
    tokenizer: Tokenizer,
) -> list[list[str]]:
    """Train, and give the predicted labels for each list of held-out texts."""
    if name not in BASELINES:
        raise MinicapsError(f"unknown baseline {name!r}: choose from {', '.join(BASELINES)}")
    if len(training_texts) != len(training_labels):
        raise MinicapsError(f"there are {len(training_texts)} texts but {len(training_labels)} labels")
    classes = sorted(set(training_labels), key=lambda label: (_SOGOU_NUMBERS.get(label, label), label))
    if len(classes) < 2:
        raise MinicapsError("a baseline needs training texts of at least two classes")
    parts = [training_texts, *filter(len, held_out)]
    training, *others = BASELINES[name].features(parts, tokenizer.fitted_to(training_texts))
    classifier = clone(BASELINES[name].classifier)
    if isinstance(classifier, KNeighborsClassifier):
        classifier.n_neighbors = min(classifier.n_neighbors, len(training_texts))
    classifier.fit(training, list(map(classes.index, training_labels)))
    with config_context(working_memory=64):  # MB of KNN's distances at a time
        predicted: list[Any] = [classifier.predict(others.pop(0)) if len(texts) else [] for texts in held_out]
    return [[classes[number] for number in numbers] for numbers in predicted]


def linear_svm(
    training: Parts, labels: Sequence[Any], test: Parts, class_weight: str | None = None, pieces: bool = False
) -> list[Any]:
    """The baseline "svm" on lists of tokens. With several labels a text, each class has an SVM of its own."""
    vectorizer = TfidfVectorizer(
        analyzer=_with_pairs_and_pieces if pieces else _with_pairs, sublinear_tf=True
    )
    features, unseen = vectorizer.fit_transform(training), vectorizer.transform(test)
    svm = clone(BASELINES["svm"].classifier).set_params(class_weight=class_weight)
    with warnings.catch_warnings(action="ignore"):  # about rare classes and slow convergence
        if not isinstance(labels[0], list):
            return list(svm.fit(features, labels).predict(unseen).tolist())
        columns = MultiLabelBinarizer()
        margins = (
            OneVsRestClassifier(svm).fit(features, columns.fit_transform(labels)).decision_function(unseen)
        )
    present = margins > 0
    present[range(len(test)), margins.argmax(axis=1)] |= all(labels)  # as the networks: see `present_in`
    return list(map(list, columns.inverse_transform(present)))


def naive_bayes_check(corpus: Corpus) -> tuple[int, int]:
    """How many test texts the replica gets right, and of how many, after training on the whole corpus."""
    if corpus.test is None:
        raise MinicapsError("the Naive Bayes check needs a corpus that has its own test set")
    test = corpus.test
    [predicted] = run_baseline("naive-bayes-paper", corpus.texts, corpus.labels, [test.texts], Tokenizer())
    return sum(a == b for a, b in zip(predicted, test.labels, strict=True)), len(predicted)


def _with_pairs(tokens: list[str]) -> list[str]:
    return tokens + list(map(" ".join, pairwise(tokens)))


def _with_pairs_and_pieces(tokens: list[str]) -> list[str]:
    return _with_pairs(tokens) + [f"#{piece}" for token in tokens for piece in ngrams(token)]


def _tf_idf(parts: Parts, terms: Callable[[str], list[str]]) -> list[Any]:
    vectorizer = TfidfVectorizer(analyzer=terms, sublinear_tf=True)  # 1 + log(count)
    return [_learn_terms(vectorizer, parts[0]), *map(vectorizer.transform, parts[1:])]


def _learn_terms(vectorizer: Any, texts: Sequence[str]) -> Any:
    if not any(map(vectorizer.build_analyzer(), texts)):
        raise MinicapsError("the texts hold no words that this baseline can count")
    return vectorizer.fit_transform(texts)
