"""The teacher, the texts that are made up for it, and the recipe that uses both."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from small_corpus import LABELS, RECIPE, SIZES, TEXTS, small

from minicaps import MinicapsError, load, nn, ops
from minicaps.recipes import RECIPES
from minicaps.tensor import Tensor
from minicaps.training import teacher
from minicaps.training.distillation import distilled
from minicaps.training.examples import Examples
from minicaps.training.teacher import Teacher

BEST = replace(RECIPES["best"], learning_rate=RECIPE.learning_rate, min_batch_size=16, min_steps=150)


def examples(texts, labels):
    return Examples(texts, np.array(labels))


def test_the_teacher_reads_words_and_pairs_but_none_across_texts():
    texts = [[1, 2], [2, 1], [3], [4]] * 5
    opinion = Teacher(examples(texts, [0, 1, 0, 1] * 5), 2).shares
    shares = opinion(nn.Batch.of([[9, 1, 2], [2, 1], [3, 9], [4], [1], [2], [], [99]]))
    assert (shares[:4, 0] > 0.8).tolist() == [True, False, True, False]
    assert_allclose(shares[4:], 0.5, atol=0.02)


def test_a_class_with_no_texts_gets_no_share_and_rare_terms_go_first(monkeypatch):
    monkeypatch.setattr(teacher, "MAX_WEIGHTS", 3 * 4)
    taught = Teacher(examples([[1], [2], [3], [1, 7], [2, 8], [3, 9]], [0, 1, 3] * 2), 4)
    shares = taught.shares(nn.Batch.of([[1], [2], [3]]))
    assert taught.terms.tolist() == [1, 2, 3]
    assert shares.argmax(axis=1).tolist() == [0, 1, 3]
    assert_array_equal(shares[:, 2], 0)
    assert_allclose(shares.sum(axis=1), 1)


@pytest.mark.parametrize(("texts", "labels"), [([[1], [2]], [0, 0]), ([[], []], [0, 1])])
def test_a_teacher_needs_something_to_learn(texts, labels):
    with pytest.raises(MinicapsError, match="distillation needs"):
        Teacher(examples(texts, labels), 2)


def test_a_made_up_text_is_two_runs_of_words_and_a_whole_one_keeps_its_label():
    originals = [1000 * n + np.arange(100) for n in range(1000)]
    batch, target = distilled(
        nn.Batch.of(originals),
        np.ones(1000, int),
        0.8,
        lambda texts: np.full((len(texts), 2), 0.5),
        np.random.default_rng(0),
    )
    texts, whole = np.split(batch.ids, batch.offsets[1:-1]), target[:, 1] == 0.75
    assert whole.mean() == pytest.approx(0.2, abs=0.04)
    assert_array_equal(target[~whole], 0.5)
    assert all(np.array_equal(texts[n], originals[n]) for n in np.flatnonzero(whole))
    assert max(np.count_nonzero(np.diff(text) != 1) for text in texts) == 1
    assert batch.lengths[~whole].mean() == pytest.approx(28, abs=3)
    assert len(np.unique(np.concatenate([texts[n] for n in np.flatnonzero(~whole)]) % 1000)) == 100


@pytest.mark.parametrize("name", SIZES)
def test_every_model_learns_under_the_best_recipe_and_is_saved_without_its_teacher(name, tmp_path):
    model = small(name, recipe=BEST).fit([*TEXTS, ""], [*LABELS, LABELS[0]])
    assert model.score(TEXTS, LABELS) > 0.9
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.recipe_ == BEST
    assert_array_equal(loaded.predict_proba(TEXTS), model.predict_proba(TEXTS))


@pytest.mark.parametrize("target", [[[1.5, -0.5]], [[np.nan, 1.0]]], ids=str)
@pytest.mark.parametrize("loss", [ops.cross_entropy, ops.binary_cross_entropy, ops.margin_loss])
def test_targets_out_of_range_are_refused(loss, target):
    with pytest.raises(MinicapsError, match="from 0 to 1"):
        loss(Tensor([[0.2, 0.7]]), target)


def test_shares_must_sum_to_1():
    with pytest.raises(MinicapsError, match="sum to 1"):
        ops.cross_entropy(Tensor([[0.2, 0.7]]), [[0.5, 0.6]])


def test_the_teacher_reads_pieces_and_judges_several_labels_each_by_itself():
    spelling = np.array([[0, -1], [1, 7], [2, 8], [3, -1], [4, 7]])  # words 1 and 4 share piece 7
    present = np.array([[1, 0], [0, 1], [1, 1], [0, 0]] * 20, bool)
    taught = Teacher(Examples([[1], [2], [1, 2], [3]] * 20, present), 2, spelling)
    assert_array_equal(taught.presence(nn.Batch.of([[1], [2], [1, 2], [3], [4]])) > 0.5, present[:5])
