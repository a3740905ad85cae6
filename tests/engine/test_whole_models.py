"""The five architectures, end to end."""

import numpy as np
import plain_loops
import pytest
from comparing_arrays import assert_allclose, assert_array_equal, fetched
from sample_inputs import BATCH, CLASSES, LABELS, TEXTS, ready_model, tensor, tiny_model

from minicaps import MinicapsError, gradcheck, nn, ops, use_backend
from minicaps.models import MODELS
from minicaps.nn import routers
from minicaps.recipes import Recipe
from minicaps.training.trainer import Trainer

CAPSULE_MODELS = ["capsnet", "zhao", "improved"]
VARIANTS = [
    *((name, {}) for name in MODELS),
    ("cnn", {"positions": 4, "ngram": 2}),  # some texts are longer than that
    ("capsnet", {"learn_squash": True}),
    ("capsnet", {"router": "length_weighted"}),
    ("zhao", {"ngrams": (3, 4, 5)}),  # Capsule-B
    ("zhao", {"shared_transforms": False}),
    ("zhao", {"shared_transforms": False, "window": 2, "router": "leaky_softmax", "learn_squash": True}),
    ("improved", {"head": "dense"}),
    ("improved", {"learn_squash": True, "convolutions": 2, "iterations": 2}),
]
each_variant = pytest.mark.parametrize(("name", "options"), VARIANTS, ids=str)


def gradients(model, batch=BATCH, labels=LABELS):
    loss, _ = Trainer(model, Recipe(dropout=0)).backward(batch, labels)
    return {"loss": loss} | {path: weight.grad for path, weight in model.parameters().items()}


def assert_same(actual, expected, atol=1e-10):
    assert actual.keys() == expected.keys()
    for path in expected:
        assert_allclose(actual[path], expected[path], atol=atol, err_msg=path)


# Gradients


@each_variant
def test_gradients_along_random_directions(backend, name, options):
    model = ready_model(name, **options)
    parameters = model.parameters()
    modules = {"": model, **dict(model.members())}

    def loss(*tensors):
        for path, weight in zip(parameters, tensors, strict=True):
            owner, _, attribute = path.rpartition(".")
            setattr(modules[owner], attribute, weight)
        rng = np.random.default_rng(0)  # the same dropout every time
        return model.loss(model(BATCH, lambda x: ops.dropout(x, 0.2, rng)), LABELS, smoothing=0.1)

    gradcheck(loss, *parameters.values(), directions=2, tolerance=1e-7)


@each_variant
def test_every_weight_learns_and_float32_agrees_with_the_reference(backend, name, options):
    with use_backend("numpy"):
        expected = gradients(ready_model(name, **options))
    assert all(np.abs(gradient).max() > 1e-4 for gradient in expected.values())
    assert_same(gradients(ready_model(name, **options).astype(np.float32)), expected, atol=2e-5)


def test_an_embeddings_gradient_by_rows_is_the_dense_gradient(backend):
    sparse, dense = ready_model("cnn"), ready_model("cnn")
    dense.embedding.table = tensor(dense.embedding.table.data, requires_grad=True)
    assert_same(gradients(sparse), gradients(dense))


# Each model, one text at a time, from the plain loops


def ngram_features(model, conv, text):
    x = plain_loops.conv1d(fetched(model.embedding.table.data)[text], *conv.weights().values(), "same")
    return np.maximum(x, 0)


def dense(layer, x):
    return fetched(layer.bias.data) + plain_loops.times_matrix(np.ravel(x), fetched(layer.weight.data))


def routed(votes):
    """The logits are multiplied by the sharpness, 4, over the number of parents, or by 1."""
    beta = min(1, 4 / votes.shape[1])
    return plain_loops.routing(votes, 3, 0.5, couple=lambda i, b: plain_loops.softmax([beta * x for x in b]))


def class_capsules(layer, children):
    children = children * CLASSES / np.sqrt(len(children))
    return routed(np.einsum("id,jdo->ijo", children, fetched(layer.weight.data)))


def tower_by_hand(model, tower, text):
    x = ngram_features(model, tower.conv, text)
    for layer in tower.primary, *tower.between:
        s = plain_loops.conv1d(x.reshape(len(text), -1), *layer.weights().values(), "same")
        x = np.apply_along_axis(plain_loops.squash, -1, np.reshape(s, (len(text), -1, model.dim)), 0.5)
    padded = np.pad(x, [(1, 1), (0, 0), (0, 0)])
    transform = "id,jdo->ijo" if model.shared_transforms else "id,ijdo->ijo"
    windows = [padded[t : t + 3].reshape(-1, model.dim) for t in range(len(text))]
    x = [routed(np.einsum(transform, u, fetched(tower.window.weight.data))) for u in windows]
    return class_capsules(tower.class_capsules, np.reshape(x, (-1, model.dim)))


each_text = pytest.mark.parametrize("row", [0, 2], ids=["seven words", "one word"])


@each_text
def test_cnn(backend, row):
    model, text = ready_model("cnn"), TEXTS[row]
    x = np.pad(ngram_features(model, model.conv, text), [(9 - len(text), 0), (0, 0)])
    hidden = np.maximum(dense(model.hidden, [plain_loops.max_pool(x[t : t + 3]) for t in (0, 3, 6)]), 0)
    assert_allclose(model(BATCH).data[row], dense(model.output, hidden))


@each_text
def test_lstm(backend, row):
    model = ready_model("lstm")
    state = plain_loops.lstm(fetched(model.embedding.table.data)[TEXTS[row]], *model.lstm.weights().values())
    assert_allclose(model(BATCH).data[row], dense(model.output, state))


@each_text
def test_capsnet(backend, row):
    model = ready_model("capsnet")
    parents = class_capsules(model.class_capsules, ngram_features(model, model.conv, TEXTS[row]))
    assert_allclose(model(BATCH).data[row], dense(model.output, parents))


@each_text
@pytest.mark.parametrize("options", [{}, {"ngrams": (3, 4, 5)}, {"shared_transforms": False}], ids=str)
def test_zhao(backend, row, options):
    model = ready_model("zhao", **options)
    parents = np.mean([tower_by_hand(model, tower, TEXTS[row]) for tower in model.towers], axis=0)
    lengths = [plain_loops.length(v) for v in parents]
    assert_allclose(model(BATCH).data[row], lengths)
    assert model.loss(tensor([lengths]), [1], 0.2).item() == pytest.approx(
        plain_loops.margin_loss(lengths, 1)
    )


@each_text
@pytest.mark.parametrize("head", ["lengths", "dense"])
def test_improved(backend, row, head):
    model = ready_model("improved", head=head)
    parents = tower_by_hand(model, model.towers[0], TEXTS[row])
    scores = dense(model.output, parents) if head == "dense" else [3 * plain_loops.length(v) for v in parents]
    assert_allclose(model(BATCH).data[row], scores)


@each_text
def test_shallow(backend, row):
    model, text = ready_model("shallow"), TEXTS[row]
    weights = model.weights()
    pair_vectors = dict(zip(model.pairs.tolist(), weights["pair_table"], strict=True))
    children = [
        [*weights["embedding.table"][word], *pair_vectors.get((before + 1) * 2**32 + word, [0, 0])]
        for before, word in zip([-1, *text], text, strict=False)
    ]
    parents = class_capsules(model.class_capsules, children + weights["bias"] / np.sqrt(len(text)))
    assert_allclose(model(BATCH).data[row], [plain_loops.length(v) for v in parents])


# Batches


@each_variant
def test_a_text_scores_the_same_alone_as_in_a_batch(backend, name, options):
    model = ready_model(name, **options)
    assert_allclose([model.scores(nn.Batch.of([text]))[0] for text in TEXTS], model(BATCH).data, atol=1e-12)


@each_variant
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("texts", [[[]], [[], [], []], [[4]], [[], [4]]], ids=str)
def test_empty_and_one_word_texts_stay_finite(backend, name, options, texts):
    model, batch = tiny_model(name, **options), nn.Batch.of(texts)
    nn.calibrate(model, batch)
    trainer = Trainer(model, Recipe())
    loss, _ = trainer.step(batch, np.zeros(len(texts), int))
    for array in loss, model.scores(batch), *model.weights().values():
        assert np.isfinite(array).all()


@pytest.mark.parametrize("name", MODELS)
def test_no_texts_give_no_scores(name):
    assert tiny_model(name).scores(nn.Batch.of([])).shape == (0, CLASSES)


@pytest.mark.parametrize("name", MODELS)
def test_micro_batches_give_the_whole_batchs_gradient(backend, monkeypatch, name):
    whole = gradients(ready_model(name))
    monkeypatch.setattr(MODELS[name], "tokens_per_pass", 8)
    assert len(list(BATCH.pieces(8))) == 4
    assert_same(gradients(ready_model(name)), whole)


def test_votes_made_a_piece_at_a_time_give_the_same_gradient(backend, monkeypatch):
    whole = gradients(ready_model("zhao", router="length_weighted"))
    monkeypatch.setattr(nn.routing_layers, "MAX_NUMBERS", 500)
    assert_same(gradients(ready_model("zhao", router="length_weighted")), whole)


def test_only_a_model_that_makes_votes_needs_small_micro_batches():
    fused, vote_free, with_votes = (MODELS["zhao"](100, 2, router=x) for x in (None, "dynamic", my_router))
    assert (
        with_votes.tokens_per_pass < 128 * 20 < 128 * 100 < vote_free.tokens_per_pass < fused.tokens_per_pass
    )


def test_windows_stop_at_the_ends_of_their_text():
    batch = nn.Batch.of([[5, 5, 5], [], [5]])
    assert batch.ranges.tolist() == [[0, 3], [3, 3], [3, 4]]
    assert batch.windows(3).tolist() == [[0, 2], [0, 3], [1, 3], [3, 4]]
    assert batch.windows(2).tolist() == [[0, 2], [1, 3], [2, 3], [3, 4]]


# A learner's own parts


def my_squash(s):
    n = ops.length(s)[..., None]
    return s * n / (0.5 + n**2)


def my_router(votes):
    b = votes.zero_logits()[..., None]
    for _ in range(3):
        v = my_squash((ops.softmax(b, axis=2) * votes).sum(axis=1))
        b = b + (votes * v[:, None]).sum(axis=-1, keepdims=True)
    return v


@pytest.mark.parametrize("name", CAPSULE_MODELS)
@pytest.mark.parametrize(
    ("own", "fused"),
    [
        ({"router": my_router}, {"sharpness": 100}),  # it squashes by itself, so its logits cannot be scaled
        ({"squash": my_squash}, {}),
        ({"router": "uniform"}, {"iterations": 1}),
        ({"router": routers.dynamic, "iterations": 2}, {"iterations": 2}),
        ({"router": "dynamic", "learn_squash": True}, {"learn_squash": True}),
    ],
    ids=["router", "squash", "uniform", "iterations", "learned squash"],
)
def test_the_same_maths_in_a_learners_hands_equals_the_fused_path(backend, name, own, fused):
    assert_same(gradients(ready_model(name, **own)), gradients(ready_model(name, **fused)))


@pytest.mark.parametrize("name", CAPSULE_MODELS)
@pytest.mark.parametrize(
    "own", [{"squash": ops.tanh}, {"router": "replaced_logits"}], ids=["squash", "router"]
)
def test_other_maths_gives_other_scores(name, own):
    assert np.abs(ready_model(name, **own).scores(BATCH) - ready_model(name).scores(BATCH)).max() > 1e-4


@pytest.mark.parametrize("router", [lambda votes: votes.sum(axis=2), lambda votes: votes.data.sum(axis=1)])
def test_a_router_that_returns_the_wrong_thing_is_told_so(router):
    with pytest.raises(MinicapsError, match=r"router.*must return a Tensor of shape \(1, 3, 4\)"):
        tiny_model("capsnet", router=router)(BATCH)


# Initialisation


@pytest.mark.parametrize("name", CAPSULE_MODELS)
def test_calibration_brings_every_layer_to_the_squash_at_length_0_6(backend, name):
    arriving = []

    def spy(s):
        lengths = np.linalg.norm(fetched(s.data), axis=-1)
        arriving.append(np.sqrt(np.mean(lengths[lengths > 0] ** 2)))
        return ops.squash(s, 0.5)

    model = tiny_model(name, squash=spy, iterations=1)  # one iteration: uniform coupling
    nn.calibrate(model, BATCH)
    arriving.clear()
    model(BATCH)
    assert_allclose(arriving, [0.6] * {"capsnet": 1, "zhao": 3, "improved": 4}[name], rtol=1e-4)


def test_calibration_touches_only_capsule_weights():
    model = tiny_model("capsnet")
    before = model.weights()
    nn.calibrate(model, BATCH)
    changed = [path for path, weight in model.weights().items() if (weight != before[path]).any()]
    assert changed == ["class_capsules.weight"]


def test_initial_weights():
    model = MODELS["lstm"](100, 2)
    assert 0.049 < np.abs(model.embedding.table.data).max() <= 0.05
    assert np.abs(model.lstm.input_weight.data).max() == pytest.approx((6 / (200 + 800)) ** 0.5, rel=1e-3)
    assert model.lstm.bias.data.reshape(4, 200).mean(axis=1).tolist() == [0, 1, 0, 0]


def test_weights_move_between_models_of_one_shape_only():
    source, target = tiny_model("improved", seed=1), tiny_model("improved", seed=2)
    target.set_weights(source.weights())
    assert_array_equal(target.scores(BATCH), source.scores(BATCH))
    with pytest.raises(MinicapsError, match="do not fit"):
        tiny_model("improved", dim=5).set_weights(source.weights())


@pytest.mark.parametrize(
    "options",
    [{"dim": 0}, {"iterations": 1.5}, {"ngrams": ()}, {"head": "tail"}, {"router": "wifi"}],
    ids=str,
)
def test_a_wrong_option_is_named(options):
    with pytest.raises(MinicapsError, match=next(iter(options))):
        tiny_model("improved", **options)


@pytest.mark.parametrize("word", [12, -1])
def test_a_word_outside_the_vocabulary_is_refused(word):
    with pytest.raises(MinicapsError):
        tiny_model("cnn")(nn.Batch.of([[0, word]]))
