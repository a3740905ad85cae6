"""Slips that are easy to make, each of which must give the right result or a clear refusal."""

from functools import partial

import numpy as np
import pytest
from comparing_arrays import assert_allclose
from sample_inputs import BATCH, LABELS, TEXTS, capsules, forward_and_backward, ready_model, tiny_model

from minicaps import MinicapsError, Tensor, nn, ops
from minicaps.recipes import Recipe
from minicaps.training.examples import Examples
from minicaps.training.trainer import Trainer


def test_a_learners_squash_with_a_weight_of_its_own_takes_one_step_at_a_time():
    class LearnedSquash(nn.Module):
        def __init__(self):
            self.k = Tensor(np.float32(0.5), requires_grad=True)

        def __call__(self, s):
            return ops.squash(s, self.k)

    model = tiny_model("improved", squash=LearnedSquash())
    model.towers[0].window.squash = model.towers[0].primary.squash  # two layers hold one weight
    nn.calibrate(model, BATCH)
    Trainer(model, Recipe(learning_rate=0.01)).step(BATCH, LABELS)
    moved = [abs(k - 0.5) for name, k in model.weights().items() if name.endswith(".k")]
    assert moved == pytest.approx([0.01] * 4, rel=1e-3)  # Adam's first step is the rate


@pytest.mark.parametrize("name", ["capsnet", "zhao", "improved"])
@pytest.mark.parametrize("squash", [ops.length, lambda s: s.data], ids=["a shape", "an array"])
def test_a_squash_that_returns_the_wrong_thing_is_told_so(name, squash):
    with pytest.raises(MinicapsError, match="squash"):
        tiny_model(name, squash=squash)(BATCH)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_nan_in_the_last_steps_gradient_does_not_pass_for_a_trained_model():
    def squash(s):  # its value at an empty text's zero vector is fine, but its slope is not
        n = ops.sqrt((s * s).sum(axis=-1, keepdims=True))
        return s * n / (1 + n**2)

    with pytest.raises(MinicapsError, match="training stopped"):
        Trainer(tiny_model("capsnet", squash=squash), Recipe(epochs=1, min_steps=0)).fit(
            Examples(TEXTS, LABELS), Examples([], LABELS[:0])
        )


def test_a_routers_own_settings_are_not_overridden():
    own = ready_model("capsnet", router=partial(nn.routers.dynamic, iterations=1))
    assert_allclose(own.scores(BATCH), ready_model("capsnet", iterations=1).scores(BATCH))


def test_word_numbers_are_not_rounded():
    with pytest.raises(MinicapsError):
        tiny_model("cnn")(nn.Batch.of([[0, 1.5]]))


@pytest.mark.parametrize("shape", [(2, 4), (9, 4)], ids=str)
def test_a_tables_gradient_needs_the_tables_rows(shape):
    table = nn.Table(np.ones((3, 4)), requires_grad=True)
    with pytest.raises(MinicapsError, match=r"\(3, 4\)"):
        table.grad = np.ones(shape)
        nn.Adam([table]).step()


@pytest.mark.parametrize(("texts", "labels"), [(0, 0), (5, 3)])
def test_training_needs_texts_and_a_label_for_each(texts, labels):
    with pytest.raises(MinicapsError):
        examples = Examples(TEXTS[:texts], LABELS[:labels])
        Trainer(tiny_model("lstm"), Recipe(epochs=1, min_steps=0)).fit(examples, Examples(TEXTS, LABELS))


@pytest.mark.parametrize("alike", [False, True], ids=["children differ", "children alike"])
def test_huge_votes_that_tie_between_parents_stay_finite(backend, alike):
    # The couplings stay at 1 / J, so the logits' gradient grows with each iteration instead of dying away.
    children = np.full((1, 5, 1, 4), 0.5) if alike else capsules(np.random.default_rng(0), 1, 5, 1, 4) / 2
    votes = np.float32(1e18 * np.repeat(children, 3, axis=2))
    for array in forward_and_backward(ops.dynamic_routing, votes):
        assert np.isfinite(array).all()
