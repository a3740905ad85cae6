"""What an explanation says in words, on votes whose outcome is known."""

import json
import re

import numpy as np
import pytest

from minicaps.kernels.reference import dynamic_routing
from minicaps.visual import viewer
from minicaps.visual.explanation import Explanation, Trace
from minicaps.visual.playground import EXAMPLE_VOTES


def explained(votes, iterations=3, **fields):
    """The explanation of votes [T, C, J, O] under dynamic routing."""
    tokens, capsules, classes, _ = votes.shape
    children = votes.reshape(1, tokens * capsules, classes, -1)
    couplings, _, outputs = map(
        np.concatenate, zip(*dynamic_routing(children, iterations, 1.0, True)[1], strict=True)
    )
    lengths = np.linalg.norm(outputs[-1], axis=-1)
    usual = {
        "model": "improved",
        "tokens": [f"word{t}" for t in range(tokens)],
        "known": np.ones(tokens, bool),
        "cut": None,
        "labels": [f"class {j}" for j in range(classes)],
        "probabilities": lengths / lengths.sum(),
        "towers": [Trace(votes, couplings.reshape(-1, tokens, capsules, classes), outputs)],
        "warning": "",
        "notes": [],
    }
    return Explanation(**usual | fields)


def random_votes(tokens=5, capsules=4, classes=3):
    return np.random.default_rng(0).normal(size=(tokens, capsules, classes, 6)) / np.sqrt(capsules)


def example(iterations=3, **fields):
    return explained(np.array(EXAMPLE_VOTES)[:, None], iterations, labels=["A", "B"], **fields)


def test_the_summary_names_a_new_winner_and_both_lengths():
    assert example().summary.splitlines() == [
        "Routing changed the longest class capsule from B to A.",
        "Lengths from iteration 1 to 3: A from 0.377 to 0.917; B from 0.481 to 0.412.",
    ]
    assert example().summary in str(example())


def test_the_summary_claims_no_change_where_there_is_none():
    kept = explained(np.array(EXAMPLE_VOTES)[:3, None], labels=["A", "B"])
    assert kept.summary.startswith(
        "The longest class capsule is A, after the first iteration and after the last."
    )
    assert example(iterations=1).summary.endswith("no change to show. The longest class capsule is B.")


def test_a_tie_has_no_winner():
    votes = np.array(EXAMPLE_VOTES)[:, None, [0, 0]] * [[1.0], [1.00001]]
    assert explained(votes).summary.startswith("After routing, no class capsule is clearly the longest.")


def test_under_a_dense_head_the_longest_capsule_is_not_called_the_prediction():
    printed = str(example(probabilities=np.array([0.2, 0.8]), warning="A dense layer reads them."))
    assert printed.startswith("Prediction: B (80.0%)\nRouting changed the longest class capsule from B to A.")
    assert "A dense layer reads them." in printed


@pytest.mark.parametrize(
    ("present", "line"),
    [([True, True], "B (90.0%), A (70.0%)"), ([True, False], "A (70.0%)"), ([False, False], "no class")],
)
def test_with_several_labels_the_prediction_is_every_present_class(present, line):
    printed = str(example(probabilities=np.array([0.7, 0.9]), present=np.array(present)))
    assert printed.startswith(f"Prediction: {line}\n") and "need not add up" in printed
    assert "need not add up" not in str(example())


def test_a_long_texts_words_are_printed_in_ranked_order():
    explanation = explained(random_votes(tokens=60))
    strongest = np.argsort(-np.abs(explanation.sent[-1]).max(axis=1))[:25]
    assert re.findall(r"^word(\d+)", str(explanation), re.MULTILINE) == [str(t) for t in strongest]


def test_unlikely_classes_lose_their_single_capsules_first(monkeypatch):
    monkeypatch.setattr(viewer, "MAX_NUMBERS", 2 * 3 * 5 * 4)
    data = json.loads(re.search(r'id="data">(.*?)</script>', explained(random_votes()).html())[1])
    assert [("sent" in one, "capsules" in one) for one in data["classes"]] == [(True, True)] * 2 + [
        (True, False)
    ]


def test_the_printed_text_has_no_english_in_chinese(monkeypatch):
    monkeypatch.setenv("MINICAPS_LANGUAGE", "zh")
    printed = str(example(tokens=list("甲乙丙丁戊"), known=np.arange(5) < 4, present=np.ones(2, bool)))
    assert "耦合系数" in printed and not re.search("[a-z]", printed)
