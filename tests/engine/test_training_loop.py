"""The training loop, on a task that a tiny model learns in a moment: which of three key words is in the text?"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from sample_inputs import BATCH, CLASSES, LABELS, WORDS, tiny_model

from minicaps import MinicapsError, nn, use_backend
from minicaps.models import MODELS
from minicaps.recipes import RECIPES, Recipe, find_recipe
from minicaps.training.examples import Examples
from minicaps.training.trainer import Trainer


def key_word_task(count, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, CLASSES, count)
    return Examples([rng.permutation([y, *rng.integers(CLASSES, WORDS, 3)]) for y in labels], labels)


TRAINING, VALIDATION, NOTHING = key_word_task(256, 0), key_word_task(60, 1), key_word_task(0, 0)
BRIEF = Recipe(learning_rate=0.02, batch_size=64, epochs=1, min_steps=0)


def trained(name, recipe=BRIEF, seed=0, **options):
    trainer = Trainer(tiny_model(name, seed=seed, **options), recipe, seed)
    trainer.fit(TRAINING, VALIDATION)
    return trainer


def same_weights(a, b):
    return all(np.array_equal(a[path], b[path]) for path in a)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_every_model_learns(name, recipe):
    quick = replace(RECIPES[recipe], learning_rate=0.01, batch_size=16, epochs=6, min_steps=0)
    # With capsules of only 4 dimensions, the improved net often saturates and stays at chance.
    sizes = {"hidden_size": 16} if name in ("cnn", "lstm") else {"filters": 32, "dim": 16}
    sizes = {"dim": 16} if name == "shallow" else sizes
    trainer = trained(name, quick, **sizes)
    assert trainer.history[-1].loss < trainer.history[0].loss
    assert trainer.accuracy(key_word_task(100, 2)) > 0.9


@pytest.mark.parametrize("name", MODELS)
def test_the_same_seed_gives_the_same_model(backend, name):
    few = Examples(TRAINING.texts[:12], TRAINING.labels[:12])

    def weights(seed):
        trainer = Trainer(tiny_model(name, seed=seed), replace(BRIEF, batch_size=4), seed)
        trainer.fit(few, NOTHING)
        return trainer.model.weights()

    first, again, other = map(weights, (0, 0, 1))
    assert same_weights(first, again)
    assert not same_weights(first, other)


def test_the_rate_warms_up_and_then_falls_to_0():
    default, paper = (Trainer(tiny_model("lstm"), RECIPES[name]) for name in ("default", "paper"))
    assert [default.rate_at(x) for x in (0, 0.025, 0.05, 0.525, 1)] == pytest.approx([0, 1e-3, 2e-3, 1e-3, 0])
    assert [paper.rate_at(x) for x in (0, 0.5, 1)] == [1e-3] * 3


def test_a_small_corpus_gets_more_epochs():
    trainer = trained("lstm", replace(BRIEF, min_steps=10))  # an epoch is four steps
    assert [epoch.number for epoch in trainer.history] == [1, 2, 3]
    assert trainer.optimiser.steps == 12


@pytest.mark.parametrize("last", [0.7, KeyboardInterrupt], ids=["finished", "interrupted"])
def test_the_best_epoch_is_kept(monkeypatch, last):
    trainer, after_each_epoch = Trainer(tiny_model("lstm"), replace(BRIEF, epochs=3)), []

    def scripted_scores(batch):
        after_each_epoch.append(trainer.model.weights())
        accuracy = [0.5, 0.8, last][len(after_each_epoch) - 1]
        if accuracy is KeyboardInterrupt:
            raise KeyboardInterrupt
        guesses = VALIDATION.labels + (np.arange(len(batch)) >= accuracy * len(batch))
        return np.eye(CLASSES)[guesses % CLASSES]

    monkeypatch.setattr(trainer.model, "scores", scripted_scores)
    with suppress(KeyboardInterrupt):
        trainer.fit(TRAINING, VALIDATION)
    assert trainer.kept.epoch.number == 2
    assert [same_weights(trainer.model.weights(), each) for each in after_each_epoch] == [False, True, False]


def test_with_no_validation_the_last_epoch_is_kept():
    trainer = Trainer(tiny_model("lstm"), replace(BRIEF, epochs=2))
    trainer.fit(TRAINING, NOTHING)
    assert (trainer.kept.epoch.number, trainer.kept.epoch.validation_accuracy) == (2, None)


def test_progress_goes_to_standard_error_and_only_when_asked(capsys):
    trained("lstm")
    assert "epoch" not in "".join(capsys.readouterr())
    Trainer(tiny_model("lstm"), BRIEF).fit(TRAINING, VALIDATION, verbose=True)
    out, err = capsys.readouterr()
    assert out == ""
    assert "epoch 1" in err


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("cpu_backend", ["numba", "numpy"])  # a GPU is not waited for: see test_gpu.py
@pytest.mark.parametrize("name", MODELS)
def test_a_loss_that_is_not_finite_stops_training_before_the_update(cpu_backend, name):
    model = tiny_model(name)
    model.embedding.table.data[7] = np.nan
    with use_backend(cpu_backend), pytest.raises(MinicapsError, match="step 1: the loss is nan"):
        Trainer(model, BRIEF).step(BATCH, LABELS)
    assert [path for path, x in model.weights().items() if np.isnan(x).any()] == ["embedding.table"]


def test_an_unknown_recipe_lists_the_known_ones():
    assert find_recipe(BRIEF) is BRIEF
    with pytest.raises(MinicapsError, match=r"'soup'.*default.*paper"):
        find_recipe("soup")


@pytest.mark.parametrize("name", ["cnn", "improved"])
def test_word_dropout_takes_its_share_and_moves_no_word_of_the_cnn(name):
    batch = nn.Batch.of([np.arange(1, 91)] * 200)
    dropped = Trainer(tiny_model(name), Recipe(word_dropout=0.5)).drop_words(batch)
    assert np.count_nonzero(dropped.ids) / len(batch.ids) == pytest.approx(1 - 0.5 * 90 / 100, abs=0.03)
    assert len(dropped) == len(batch)
    if name == "cnn":
        assert ((dropped.ids == batch.ids) | (dropped.ids == 0)).all()
    else:
        assert dropped.ids.all()
