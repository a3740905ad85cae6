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
from minicaps.training.examples import Examples, presence

MAX_WEIGHTS = 2**25  # terms times classes; beyond it the rarest terms are left out


class Teacher:
    """A linear SVM over tf-idf of words, pieces and word pairs, each weighted by how unevenly the classes use it.

    `spelling` [words, K] numbers each word's terms, as in `nn.PieceEmbedding`. Without it a word is one term.
    """

    def __init__(self, examples: Examples, classes: int, spelling: Array | None = None) -> None:
        texts, present = Batch.of(examples.texts), presence(examples.labels, classes)
        sizes = present.sum(axis=0)
        known = np.flatnonzero(sizes)
        if len(known) < 2 or not len(texts.ids):
            raise MinicapsError("distillation needs words, and texts of at least two classes")
        self.spelling = spelling
        terms, counts = np.unique(self._terms(texts)[1], return_counts=True)
        self.terms = np.sort(terms[np.argsort(-counts, kind="stable")[: MAX_WEIGHTS // classes]])
        counts = self._counts(texts)

        holding = (csr_matrix(present.T[known], dtype=float) @ counts.sign()).toarray()  # [classes, terms]
        use = holding / sizes[known, None] + 2 / len(texts)  # as if two more texts held it, of no class
        unevenness = 1 - entr(use / use.sum(axis=0)).sum(axis=0) / math.log(len(known))
        idf = 1 + np.log(len(texts) / counts.getnnz(axis=0))
        self.importance = np.sqrt(np.maximum(unevenness, 0)) * idf

        # Each class against the rest. One that every text has, or none, needs no weights.
        features, self.weights = self._features(counts), np.zeros((len(self.terms), classes))
        self.bias, self.has_texts = np.where(sizes > 0, 1.0, -1.0), sizes > 0
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # near is near enough
            for j in np.flatnonzero(sizes % len(texts)):
                svm = LinearSVC(tol=1e-2, random_state=0).fit(features, present[:, j], examples.weights)
                self.weights[:, j], self.bias[j] = svm.coef_[0], svm.intercept_[0]

    def shares(self, texts: Batch) -> Array:
        """[B, classes], summing to 1. A text on the SVM's margin gets odds of over 7 to 1."""
        sharpness = 1 + math.log(self.has_texts.sum()) / 2
        return softmax(np.where(self.has_texts, sharpness * self._margins(texts), -np.inf))

    def presence(self, texts: Batch) -> Array:
        """[B, classes], each by itself: 0 and 1 on the SVM's two margins."""
        return np.asarray(np.clip((self._margins(texts) + 1) / 2, 0, 1))

    def _margins(self, texts: Batch) -> Array:
        return np.asarray(self._features(self._counts(texts)) @ self.weights + self.bias)

    def _counts(self, texts: Batch) -> Any:
        """Sparse [B, terms]"""
        rows, terms = self._terms(texts)
        distinct, index = np.unique(terms, return_inverse=True)  # a search in order is much quicker
        columns = np.minimum(np.searchsorted(self.terms, distinct), len(self.terms) - 1)[index]
        known = self.terms[columns] == terms
        return csr_matrix(
            (np.ones(known.sum()), (rows[known], columns[known])), (len(texts), len(self.terms))
        )

    def _features(self, counts: Any) -> Any:
        features = counts.copy()
        features.data = (1 + np.log(counts.data)) * self.importance[counts.indices]
        return normalize(features)

    def _terms(self, texts: Batch) -> tuple[Array, Array]:
        """Each word, piece and pair of neighbours: the text that it is in, and a number that names it."""
        rows, pairs = np.repeat(np.arange(len(texts)), texts.lengths), texts.pairs()
        spelt = texts.ids[:, None] if self.spelling is None else self.spelling[texts.ids]
        real, paired = spelt >= 0, pairs >> 32 > 0  # not padding; not with the start of the text
        return np.append(rows.repeat(real.sum(axis=1)), rows[paired]), np.append(spelt[real], pairs[paired])
