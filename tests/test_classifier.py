"""TextClassifier as its users call it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from small_corpus import LABELS, SIZES, TEXTS, small

from minicaps import MinicapsError, TextClassifier
from minicaps.classifier.probabilities import fit_temperature, probabilities
from minicaps.recipes import RECIPES
from minicaps.training.trainer import Trainer

ODD_TEXTS = ["", "soup", "!!!", "zxqv", "🙂", "goal " * 3000]


@pytest.mark.parametrize("name", SIZES)
def test_each_model_learns_and_gives_probabilities(name):
    model = small(name).fit(TEXTS, LABELS)
    assert model.score(TEXTS, LABELS) > 0.9
    shares = model.predict_proba(TEXTS + ODD_TEXTS)
    assert_allclose(shares.sum(axis=1), 1)
    assert_array_equal(model.classes_[shares.argmax(axis=1)], model.predict(TEXTS + ODD_TEXTS))
    assert_allclose(shares[-5:-4], model.predict_proba(ODD_TEXTS[1:2]), atol=1e-4)  # no batch mates matter
    assert model.predict_proba([]).shape == (0, 3)


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("name", SIZES)
def test_every_recipe_serves_every_model_and_repeats_with_its_seed(name, recipe):
    first, again, other = (small(name, recipe=recipe, epochs=2, seed=s).fit(TEXTS, LABELS) for s in (1, 1, 2))
    assert_array_equal(first.predict_proba(TEXTS), again.predict_proba(TEXTS))
    assert not np.array_equal(first.predict_proba(TEXTS), other.predict_proba(TEXTS))


def test_the_defaults_learn_sixty_rows():
    model = TextClassifier().fit(TEXTS, LABELS)
    assert model.predict(["the soup needs garlic", "our team scored", "台风明天到来"]).tolist() == [
        "food",
        "sport",
        "天气",
    ]


def test_it_works_in_scikit_learns_tools():
    pipeline = make_pipeline(FunctionTransformer(lambda texts: [text.upper() for text in texts]), small())
    assert cross_val_score(pipeline, TEXTS, LABELS, cv=3, error_score="raise").mean() > 0.6
    search = GridSearchCV(
        small(), {"learning_rate": [1e-9, 0.01]}, cv=2, scoring="neg_log_loss", error_score="raise"
    )
    assert search.fit(TEXTS, LABELS).best_params_ == {"learning_rate": 0.01}
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(TEXTS), search.predict(TEXTS))


def test_lists_arrays_and_pandas_columns_give_one_model():
    frame = pd.DataFrame({"text": TEXTS, "label": pd.Categorical(LABELS)}, index=range(len(TEXTS), 0, -1))
    expected = small(epochs=2).fit(TEXTS, LABELS).predict_proba(TEXTS)
    for texts, labels in (
        (np.array(TEXTS), np.array(LABELS)),
        (frame.text, frame.label),
        (frame[["text"]], frame.label),
    ):
        assert_array_equal(small(epochs=2).fit(texts, labels).predict_proba(texts), expected)


def test_numbers_as_labels_come_back_as_numbers():
    numbers = [{"food": -1, "sport": 10, "天气": 2}[label] for label in LABELS]
    assert small().fit(TEXTS, numbers).predict(["the team won the match"]).tolist() == [10]


def test_the_vocabulary_comes_from_the_training_texts_alone():
    model = small(epochs=1).fit(TEXTS, LABELS, validation=(["zebra zebra", "zebra soup"], ["food", "new"]))
    assert "soup" in model.vocabulary_.words
    assert "zebra" not in model.vocabulary_.words


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        ("one text", ["a"], "not one str"),
        (["a", float("nan")], ["x", "y"], "text 1 is nan"),
        (["a", "b"], ["x", None], "label 1 is None"),
        (["a", "b"], ["x", 1], "mix names and numbers"),
        (["a", "b"], ["x"], "2 texts but 1 labels"),
        (["a", "b"], ["x", "x"], "every label is 'x'"),
        ([], [], "no texts"),
        (["...", ",,,"], ["x", "y"], "no words"),
        (np.array([["a", "b"], ["c", "d"]]), ["x", "y"], "one column"),
        (["a"] * 1001, range(1001), "limit of 1,000"),
    ],
)
def test_bad_data_is_refused_with_its_cause(texts, labels, cause):
    with pytest.raises(MinicapsError, match=cause):
        small().fit(texts, labels)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "bert"}, "unknown model 'bert'"),
        ({"recipe": "fast"}, "unknown recipe"),
        ({"epochs": 0}, "epochs"),
        ({"seed": -1}, "seed"),
        ({"backend": "tpu"}, "unknown backend"),
        ({"model": "cnn", "router": "uniform"}, "cnn has no option 'router'"),
        ({"router": "magic"}, "unknown router"),
        ({"architecture": {"dim": 0}}, "dim"),
        ({"recipe": "paper", "freeze_vectors": True}, "frozen"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(settings, cause):
    with pytest.raises(MinicapsError, match=cause):
        TextClassifier(**settings).fit(TEXTS, LABELS)


def test_predicting_needs_fitting():
    with pytest.raises(NotFittedError):
        small().predict(TEXTS)


def test_ctrl_c_keeps_the_best_epoch_so_far(monkeypatch):
    real_step = Trainer.step

    def step(trainer, *batch):
        if len(trainer.history) == 5:
            real_step(trainer, *batch)  # move on from the epoch's end
            raise KeyboardInterrupt
        return real_step(trainer, *batch)

    monkeypatch.setattr(Trainer, "step", step)
    model = small()
    with pytest.raises(KeyboardInterrupt):
        model.fit(TEXTS[::2], LABELS[::2], validation=(TEXTS[1::2], LABELS[1::2]))
    assert len(model.history_) == 5
    assert model.score(TEXTS[1::2], LABELS[1::2]) == max(e.validation_accuracy for e in model.history_)


def test_vectors_from_a_file_set_the_size_and_can_be_frozen(tmp_path):
    path = tmp_path / "glove.txt"
    path.write_text("Soup 1 0 0\nteam -1 0 0\nabsent 5 5 5\n")
    rows = {}
    for frozen in True, False:
        model = small(vectors=path, freeze_vectors=frozen, epochs=2).fit(TEXTS, LABELS)
        rows[frozen] = model.network_.embedding.table.data[model.vocabulary_.encode(["soup", "team"])]
    assert_allclose(rows[True], 0.03 * 3**0.5 * np.array([[1, 0, 0], [-1, 0, 0]]), rtol=1e-5)
    assert rows[False][:, 1:].all()


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 4))
    labels = (probabilities(logits, 1).cumsum(axis=1) < rng.random((4000, 1))).sum(axis=1)
    assert fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.05)


def test_a_few_right_answers_do_not_make_a_model_certain():
    scores, labels = np.eye(2)[[0, 1, 0, 1]], np.array([0, 1, 0, 1])
    assert probabilities(scores, fit_temperature(scores, labels)).max() == pytest.approx(5 / 6, abs=1e-3)
