"""The defaults on corpora of any shape: many classes, few rows, several labels, unequal weights."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from small_corpus import LABELS, SIZES, TEXTS, small

import minicaps
from minicaps import MinicapsError, TextClassifier, nn
from minicaps.models.catalogue import build_model, find_model
from minicaps.recipes import RECIPES

CAPSULE_MODELS = ["shallow", "capsnet", "zhao", "improved"]
RECIPE = RECIPES["default"]

PAIRS = [(n, (7 * n + 3) % len(TEXTS)) for n in range(len(TEXTS))]
MIXED_TEXTS = TEXTS + [f"{TEXTS[a]} {TEXTS[b]}" for a, b in PAIRS]
MIXED_LABELS = [[label] for label in LABELS] + [sorted({LABELS[a], LABELS[b]}) for a, b in PAIRS]
MATRIX = pd.DataFrame([{name: int(name in row) for name in sorted(set(LABELS))} for row in MIXED_LABELS])


def largest_coupling(name, classes, tokens, **options):
    """In the class layer of a new model: the mean over the children of the most that one parent gets."""
    batch = nn.Batch.of(np.random.default_rng(0).integers(1, 50, (2, tokens)))
    sizes = {"words": 50, "classes": classes, "embedding_size": 16, **SIZES[name]}
    model = build_model(name, find_model(name).options_for(batch, None, RECIPE.sharpness) | sizes | options)
    nn.calibrate(model, batch, RECIPE.initial_length)
    *_, (layer, x) = model.layer_inputs(batch)
    votes = minicaps.ops.votes_of(next(layer.groups(x, batch)), layer.weight * layer.beta)
    return nn.routers.trace(votes, 3, layer.squash.constant * layer.beta**2)[-1].couplings.max(axis=2).mean()


@pytest.mark.parametrize("name", CAPSULE_MODELS)
def test_no_class_takes_everything_before_training(name):
    for classes in 2, 64, 1000:
        for tokens in 3, 512:
            assert largest_coupling(name, classes, tokens) < min(0.8, 4 / classes)
    assert largest_coupling(name, 1000, 3, sharpness=1000) > 0.5  # with the logits as they come


@pytest.mark.parametrize("name", CAPSULE_MODELS)
def test_sixty_four_classes_of_short_texts_are_learned(name):
    rng = random.Random(0)

    def texts(each):
        return [f"w{rng.randrange(3)} k{j} w{rng.randrange(3)}" for j in range(64) for _ in range(each)]

    sizes = {"dim": 16, "embedding_size": 32} | ({} if name == "shallow" else {"filters": 64})
    model = small(name, sizes, epochs=8).fit(texts(6), np.repeat(range(64), 6))
    assert model.score(texts(1), range(64)) > 0.9


@pytest.mark.parametrize("name", ["shallow", "capsnet"])
def test_the_rows_that_were_held_out_are_learned_too(name):
    """Each text has a word of its own and a random label, so a row that was left out can only be guessed."""
    texts, labels = [chr(0x4E00 + 7 * n) for n in range(200)], random.Random(0).choices("abcd", k=200)
    model = small(name, epochs=15).fit(texts, labels)
    assert model.history_[-1].validation_accuracy < 0.6
    assert model.score(texts, labels) > 0.98


def test_copies_of_a_text_are_held_out_together():
    """The labels are random, so only a copy in training could make validation better than a guess."""
    texts, labels = [f"a{n} b{n}" for n in range(200)], random.Random(0).choices("abcd", k=200)
    copies = texts + [text.upper() for text in texts] + [text.replace(" ", " ,  ") for text in texts]
    last = small("shallow", epochs=4).fit(copies, 3 * labels).history_[-1]
    assert last.training_accuracy > 0.9
    assert last.validation_accuracy < 0.6


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("step", [5, 20])
def test_probabilities_of_a_tiny_corpus_are_neither_flat_nor_certain(seed, step):
    model = TextClassifier(seed=seed).fit(TEXTS[::step], LABELS[::step])
    assert 0.5 < model.predict_proba(TEXTS[::step]).max(axis=1).mean() < 0.99


@pytest.mark.parametrize("name", SIZES)
def test_each_model_learns_several_labels_a_text(name):
    model = small(name, epochs=20).fit(MIXED_TEXTS, MIXED_LABELS)
    assert model.score(MIXED_TEXTS, MIXED_LABELS) > 0.9
    assert model.predict_proba(["the soup needs salt our captain scored a goal"]).sum() > 1.3


def test_several_labels_come_back_in_the_form_that_was_given(tmp_path):
    forms = MIXED_LABELS, MATRIX, MATRIX.to_numpy(), MATRIX.to_numpy().tolist()
    from_lists, *from_matrices = (small("shallow").fit(MIXED_TEXTS, labels) for labels in forms)
    text = ["thick fog is forecast a cake needs salt"]
    assert from_lists.predict(text) == [["food", "天气"]]
    for model in from_matrices:
        assert model.predict(text).tolist() == [[1, 0, 1]]
        assert model.score(MIXED_TEXTS, MATRIX) == from_lists.score(MIXED_TEXTS, MIXED_LABELS)
    for model in from_lists, from_matrices[0]:
        model.save(tmp_path / "model")
        for copy in minicaps.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
            assert_array_equal(copy.predict(text), model.predict(text))
            assert_allclose(copy.predict_proba(text), model.predict_proba(text))


def test_a_text_may_have_no_label():
    labels = [[] if label == "food" else [label] for label in LABELS]
    assert small("shallow").fit(TEXTS, labels).predict(TEXTS[::20]) == [[], ["sport"], ["天气"]]


@pytest.mark.parametrize("name", ["shallow", "cnn"])
@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "winner"),
    [(None, None, "usual"), ({"rare": 9}, None, "rare"), (None, [1, 1, 1, 9] * 20, "rare")],
)
def test_weights_decide_a_text_that_has_both_labels(name, class_weight, sample_weight, winner):
    model = small(name, class_weight=class_weight)
    model.fit(["soup"] * 80, ["usual", "usual", "usual", "rare"] * 20, sample_weight=sample_weight)
    assert model.predict(["soup"]).tolist() == [winner]


def test_balanced_weights_are_those_of_scikit_learn():
    from sklearn.utils.class_weight import compute_sample_weight

    texts, labels = TEXTS[15:], LABELS[15:]
    balanced = small("shallow", class_weight="balanced", epochs=3).fit(texts, labels)
    by_hand = small("shallow", epochs=3).fit(
        texts, labels, sample_weight=compute_sample_weight("balanced", labels)
    )
    assert_allclose(balanced.predict_proba(TEXTS), by_hand.predict_proba(TEXTS), atol=1e-4)


def test_a_row_of_weight_0_is_as_if_it_were_absent():
    with_row = small(epochs=2).fit([*TEXTS, "zebra"], [*LABELS, "food"], sample_weight=[2] * len(TEXTS) + [0])
    assert_array_equal(with_row.predict_proba(TEXTS), small(epochs=2).fit(TEXTS, LABELS).predict_proba(TEXTS))


@pytest.mark.parametrize(
    ("labels", "class_weight", "sample_weight", "cause"),
    [
        (["x", "y"], "even", None, "'balanced' or a dict"),
        (["x", "y"], {"z": 2}, None, "'z', which is not a class"),
        (["x", "y"], None, [1], "2 texts but 1 values"),
        (["x", "y"], None, [1, -1], "at least 0"),
        (["x", "y"], {"x": 0}, [1, 0], "no text with any weight"),
        ([["x"], "y"], None, None, "the first text has a list"),
        (np.array([[0, 2], [1, 0]]), None, None, "only 0 and 1"),
        (pd.DataFrame([[0, None], [1, 0]], dtype="Int64"), None, None, "only 0 and 1"),
    ],
)
def test_bad_labels_and_weights_are_refused_with_their_cause(labels, class_weight, sample_weight, cause):
    with pytest.raises(MinicapsError, match=cause):
        small(class_weight=class_weight).fit(["a", "b"], labels, sample_weight=sample_weight)
