"""The teacher of distillation.py: a linear model, from scikit-learn. The trained network does not need it."""

import math
import warnings
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import entr
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.kernels.reference.softmax import softmax
from minicaps.nn import Batch

MAX_WEIGHTS = 2**25  # terms times classes; beyond it the rarest terms are left out


class Teacher:
    """A linear SVM over tf-idf of words and word pairs, each weighted by how unevenly the classes use it."""

    def __init__(self, texts: Batch, labels: Array, classes: int) -> None:
        self.known, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if len(self.known) < 2 or not len(texts.ids):
            raise MinicapsError("distillation needs words, and texts of at least two classes")
        terms, counts = np.unique(_terms(texts)[1], return_counts=True)
        self.terms = np.sort(terms[np.argsort(-counts, kind="stable")[: MAX_WEIGHTS // classes]])
        self.classes, counts = classes, self._counts(texts)

        members = csr_matrix((np.ones(len(labels)), (labels, np.arange(len(labels)))))
        holding = (members @ counts.sign()).toarray()  # [classes, terms]: texts that hold the term
        use = holding / sizes[:, None] + 2 / len(labels)  # as if two more texts held it, of no class
        unevenness = 1 - entr(use / use.sum(axis=0)).sum(axis=0) / math.log(len(sizes))
        idf = 1 + np.log(len(labels) / holding.sum(axis=0))
        self.importance = np.sqrt(np.maximum(unevenness, 0)) * idf

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # near is near enough
            svm = LinearSVC(tol=1e-2, random_state=0).fit(self._features(counts), labels)
        self.weights, self.bias = np.ascontiguousarray(svm.coef_.T), svm.intercept_

    def soft_targets(self, texts: Batch) -> Array:
        """[B, classes]: shares of the classes. A text on the SVM's margin gets odds of over 7 to 1."""
        margins = self._features(self._counts(texts)) @ self.weights + self.bias
        scores = np.full((len(texts), self.classes), -np.inf)
        scores[:, self.known] = np.hstack([-margins, margins]) if len(self.known) == 2 else margins
        return softmax(scores / (2 / (2 + math.log(len(self.known)))))

    def _counts(self, texts: Batch) -> Any:
        """Sparse [B, terms]"""
        rows, terms = _terms(texts)
        columns = np.minimum(np.searchsorted(self.terms, terms), len(self.terms) - 1)
        known = self.terms[columns] == terms
        return csr_matrix(
            (np.ones(known.sum()), (rows[known], columns[known])), (len(texts), len(self.terms))
        )

    def _features(self, counts: Any) -> Any:
        features = counts.copy()
        features.data = (1 + np.log(counts.data)) * self.importance[counts.indices]
        return normalize(features)


def _terms(texts: Batch) -> tuple[Array, Array]:
    """Each word and each pair of neighbours: the text that it is in, and a number that names it."""
    rows, ids = np.repeat(np.arange(len(texts)), texts.lengths), texts.ids
    paired = rows[1:] == rows[:-1]
    pairs = (ids[:-1] + 1) << 32 | ids[1:]
    return np.concatenate([rows, rows[1:][paired]]), np.concatenate([ids, pairs[paired]])
