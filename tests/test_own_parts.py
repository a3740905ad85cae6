"""A researcher's own router, squash or model: trained, saved and shown, or else refused with the cause."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import minicaps
from minicaps import MinicapsError, nn, ops
from minicaps.classifier.migration import from_format_1
from minicaps.data.corpus import Corpus
from minicaps.models import CNN, MODELS, Improved, Model
from minicaps.nn import routers

TEXTS, LABELS = ["a fine day", "a sad and long day", "fine", "so sad"] * 3, ["up", "down"] * 6
SMALL = {"embedding_size": 6, "filters": 5, "dim": 4}


def fitted(model="capsnet", architecture=SMALL, **options):
    classifier = minicaps.TextClassifier(
        model, epochs=2, backend="numpy", architecture=architecture, **options
    )
    return classifier.fit(TEXTS, LABELS, validation=(TEXTS, LABELS))


class Queries(nn.Module):
    def build(self, rng, parents, dim):
        self.query = nn.parameter(np.zeros((parents, dim)))

    def __call__(self, votes, squash):
        queries = self.query * np.ones((len(votes), 1, 1))
        return squash(votes.weighted_sum(ops.softmax(votes.agreement(queries))))


def test_a_router_with_weights_is_built_for_each_layer_trained_saved_and_shown(tmp_path):
    template = Queries()
    model = fitted("zhao", SMALL | {"window_capsules": 3}, router=template)
    queries = {name: x for name, x in model.network_.weights().items() if "query" in name}
    assert [x.shape for x in queries.values()] == [(3, 4), (2, 4)]
    assert all(x.any() for x in queries.values()) and not template.parameters()
    loaded = minicaps.load(model.save(tmp_path / "m") and tmp_path / "m", router=Queries(), backend="numpy")
    np.testing.assert_array_equal(loaded.predict_proba(TEXTS), model.predict_proba(TEXTS))
    assert minicaps.explain(loaded, "a fine day").couplings.std() > 0


def test_a_format_1_router_with_weights_is_copied_to_each_layer():
    old = {
        "router.q": 1,
        "squash.k": 2,
        "t.window.weight": 3,
        "t.window.squash.own.k": 2,
        "t.class_capsules.weight": 4,
    }
    weights, _ = from_format_1(old, {"model": "", "recipe": {}, "settings": {}})
    assert weights == dict(list(old.items())[2:]) | {"t.window.router.q": 1, "t.class_capsules.router.q": 1}


GAIN = nn.parameter(1.0)


@pytest.mark.parametrize(
    "own",
    [{"router": lambda votes: routers.dynamic(votes) * GAIN}, {"squash": lambda s: ops.squash(s * GAIN)}],
    ids=["router", "squash"],
)
def test_a_weight_that_would_not_be_trained_is_refused(own):
    with pytest.raises(MinicapsError, match=r"would not be trained.*nn\.Module"):
        fitted(**own)


class Shifted(nn.Module):
    """It counts padding only once its weight has left 0."""

    def __init__(self):
        self.shift = nn.parameter(0.0)

    def __call__(self, votes, squash):
        return squash((votes + self.shift).sum(axis=1))


@pytest.mark.parametrize(
    ("router", "cause"),
    [
        (lambda votes, squash: squash(votes.mean(axis=1)), "padding"),
        (lambda votes: votes.max(axis=1), "padding"),
        (lambda votes: (votes / ops.length(votes)[..., None]).sum(axis=1), "padding"),
        (lambda votes: votes.weighted_sum(ops.softmax(ops.length(votes), axis=1)), "padding"),
        (Shifted(), "padding"),
        (
            lambda votes, squash: squash(votes.sum(axis=1) - votes.sum(axis=1).mean(axis=0) / 2),
            "mixes the examples",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_router_whose_answer_depends_on_the_batch_is_refused(router, cause):
    with pytest.raises(MinicapsError, match=cause):
        MODELS["zhao"](5, 3, router=router, **SMALL)


def test_a_router_may_mask_padding_and_may_draw_at_random(tmp_path):
    def masked(votes, child_lengths):
        logits = ops.where((child_lengths > 0)[..., None], ops.length(votes), -1e9)
        return votes.weighted_sum(ops.softmax(logits, axis=1))

    def noisy(votes):
        return routers.dynamic(ops.dropout(votes, 0.5, np.random.default_rng()))

    model = fitted(router=masked)
    np.testing.assert_allclose(model.predict_proba(["fine"])[0], model.predict_proba(TEXTS)[2], atol=1e-6)
    fitted(router=noisy).save(tmp_path / "m")
    assert minicaps.load(tmp_path / "m", router=noisy).predict(["fine"])[0] in LABELS


def test_a_router_that_takes_any_keywords_gets_the_layers():
    def passing_on(votes, **options):
        return routers.dynamic(votes, **options)

    first, second = (
        MODELS["capsnet"](5, 3, iterations=5, router=x, **SMALL) for x in (passing_on, "dynamic")
    )
    with minicaps.use_backend("numpy"):
        np.testing.assert_array_equal(*(model.scores(nn.Batch.of([[1, 2, 3]])) for model in (first, second)))


def test_a_model_opens_only_with_code_that_computes_the_same(tmp_path):
    fitted(squash=partial(ops.squash, constant=1.0)).save(tmp_path / "m")
    assert minicaps.load(tmp_path / "m", squash=ops.squash).predict(["fine"])[0] in LABELS
    with pytest.raises(MinicapsError, match="another router, squash or model class"):
        minicaps.load(tmp_path / "m", squash=partial(ops.squash, constant=2.0))
    fitted().save(tmp_path / "m")
    with pytest.raises(MinicapsError, match="another router"):
        minicaps.load(tmp_path / "m", router=routers.uniform)


def test_a_file_describes_the_fitted_model_whatever_was_set_since(tmp_path):
    fitted(seed=3).set_params(model="lstm", seed=4, max_words=2).save(tmp_path / "m")
    settings = minicaps.load(tmp_path / "m").get_params()
    assert [settings[name] for name in ("model", "seed", "max_words")] == ["capsnet", 3, None]


def test_a_subclass_under_another_name_gets_what_its_parent_needs(monkeypatch):
    monkeypatch.setitem(MODELS, "deep", type("Deep", (Improved,), {}))
    monkeypatch.setitem(MODELS, "flat", type("Flat", (CNN,), {}))
    assert [fitted("deep", recipe=name).network_.head for name in ("paper", "default")] == [
        "dense",
        "lengths",
    ]
    assert fitted("flat", {"filters": 5}).network_.positions == 5


def test_capsule_layers_that_calibration_would_miss_are_refused():
    @dataclass(eq=False)
    class Mine(Model):
        def build(self, rng):
            self.layer = nn.ConvCapsules(rng, 4, 2, 3, 1, nn.Squash())

    with pytest.raises(MinicapsError, match="must define layer_inputs"):
        nn.calibrate(Mine(5, 2), nn.Batch.of([[1]]))


def test_a_run_is_kept_for_one_backend_and_never_for_a_users_model(tmp_path, monkeypatch):
    monkeypatch.setitem(MODELS, "mine", type("Mine", (CNN,), {}))
    corpus, runs = Corpus([f"{text} {n}" for n, text in enumerate(TEXTS)], LABELS), []
    for name, backend in ("mine", "numpy"), ("cnn", "numpy"), ("cnn", "numpy"), ("cnn", "numba"):
        model = minicaps.TextClassifier(name, epochs=1, architecture={"filters": 2, "embedding_size": 2})
        with minicaps.use_backend(backend):
            minicaps.compare(corpus, {"it": model}, seeds=1, keep=tmp_path)
        runs.append(len(list(tmp_path.glob("*.json"))))
    assert runs == [0, 1, 1, 2]


def test_a_grid_search_reaches_single_fields():
    grid = {"architecture__dim": np.array([3]), "tokenizer__max_tokens": [2], "recipe__dropout": [0.1]}
    model = minicaps.TextClassifier("capsnet", epochs=1, backend="numpy", architecture=SMALL)
    best = GridSearchCV(model, grid, cv=2, error_score="raise").fit(TEXTS, LABELS).best_estimator_
    found = best.network_.dim, best.network_.filters, best.tokenizer_.max_tokens, best.recipe_.dropout
    assert found == (3, 5, 2, 0.1) and SMALL["dim"] == 4
    with pytest.raises(MinicapsError, match="tokenizer__size"):
        model.set_params(tokenizer__size=3)
