"""Scores, checked against scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics

from minicaps.classifier.evaluation import evaluate


@pytest.mark.parametrize("several", [False, True])
def test_scores(several):
    rng = np.random.default_rng(0)
    sides = rng.random((2, 40, 5)) < 0.3 if several else rng.integers(0, 5, (2, 40))
    as_names = lambda row: list(map(str, np.flatnonzero(row))) if several else str(row)  # noqa: E731
    result = evaluate(*(list(map(as_names, side)) for side in sides))
    assert result.accuracy == pytest.approx(metrics.accuracy_score(*sides))
    assert result.micro_f1 == pytest.approx(metrics.f1_score(*sides, average="micro"))
    assert result.macro_f1 == pytest.approx(metrics.f1_score(*sides, average="macro"))
    rows = [(row.precision, row.recall, row.f1, row.texts) for row in result.classes]
    assert np.allclose(np.transpose(rows), metrics.precision_recall_fscore_support(*sides))
    assert (
        result.confusion is None if several else (result.confusion == metrics.confusion_matrix(*sides)).all()
    )
