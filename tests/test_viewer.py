"""An explanation holds the model's own routing, and its amounts add up."""

import json
import re
from functools import partial

import numpy as np
import pytest

import minicaps
from minicaps import MinicapsError, nn, ops
from minicaps.cli import main
from minicaps.nn import routers
from minicaps.recipes import Recipe
from minicaps.text.tokens import Tokenizer
from minicaps.visual import explaining, viewer

TEXTS = ["the team won the match", "shares fell on the market", "a warm and funny film"]  # model-written
TEXT = "the funny team fell zzz"


def fitted(model="improved", labels=("sport", "money", "film"), texts=TEXTS, tokenizer=None, **options):
    """A tiny model after one step, with class weights large enough for routing to take sides."""
    sizes = {"embedding_size": 6} | ({} if model in ("cnn", "lstm") else {"filters": 8, "dim": 4})
    sizes |= {"primary_capsules": 3, "window_capsules": 2} if model in ("zhao", "improved") else {}
    classifier = minicaps.TextClassifier(
        model, recipe=Recipe(), epochs=1, architecture=sizes | options, tokenizer=tokenizer, backend="numpy"
    )
    classifier.fit(texts, labels, validation=(texts, labels))
    for _, layer in classifier.network_.members():
        if isinstance(layer, nn.ClassCapsules):
            layer.weight.data *= 12
            if layer.squash.log_ratio is not None:
                layer.squash.log_ratio.data += 1
    return classifier


def class_capsules(model, text):
    """By the model's own forward pass, with nothing traced."""
    network, batch = model.network_, nn.Batch.of([model.vocabulary_.encode(model.tokenizer_(text))])
    with minicaps.use_backend("numpy"):
        if model.model != "capsnet":
            return network.class_capsules(batch).data[0]
        before_dense = []
        network(batch, dropout=lambda x: before_dense.append(x.data) or x)
        return before_dense[-1].reshape(network.classes, -1)


def sharpened(votes, iterations, squash):
    """A learner's own router, in other ops than ours."""
    b = votes.sum(axis=3) * 0
    for _ in range(iterations + 1):
        v = squash(ops.einsum("bcpd,bcp->bpd", votes, ops.softmax(b * 4)))
        b = b + (votes * v[:, None]).sum(axis=3)
    return v


@pytest.mark.parametrize(
    "options",
    [
        {"model": "capsnet"},
        {"model": "zhao"},
        {"model": "zhao", "ngrams": (3, 4, 5)},
        {"model": "zhao", "ngrams": (2, 3), "squash": ops.tanh},
        {"model": "zhao", "shared_transforms": False},
        {"head": "lengths"},
        {"head": "dense"},
        {"learn_squash": True},
        {"iterations": 1},
        {"iterations": 12},
        {"dim": 1},
        {"squash": ops.tanh},
        {"router": sharpened},
        {"router": lambda votes, squash: routers.dynamic(votes, 3, squash) * 0.5},
        *({"router": name} for name in routers.ROUTERS),
    ],
    ids=lambda options: "-".join(getattr(x, "__name__", str(x)) for x in options.values()),
)
def test_the_trace_ends_in_the_models_own_capsules_and_adds_up(options):
    model = fitted(**options)
    explanation = minicaps.explain(model, TEXT)
    np.testing.assert_allclose(explanation.outputs[-1], class_capsules(model, TEXT), atol=2e-5)
    np.testing.assert_allclose(explanation.sent.sum(axis=1), explanation.lengths, atol=1e-6)
    np.testing.assert_array_equal(explanation.probabilities, model.predict_proba([TEXT])[0])
    iterations = {"uniform": 1, sharpened: 4}.get(options.get("router"), options.get("iterations", 3))
    assert explanation.sent.shape == explanation.couplings.shape == (iterations, 5, 3)
    assert explanation.known.tolist() == [True, True, True, True, False]
    assert ("dense layer" in str(explanation)) == hasattr(model.network_, "output")
    assert "<html" in explanation.html()


def test_every_iteration_is_dynamic_routings():
    explanation = minicaps.explain(fitted(iterations=4), TEXT)
    with minicaps.use_backend("numpy"):
        steps = routers.trace(explanation.towers[0].votes.reshape(1, 10, 3, 4), 4, 0.5)
    for r, step in enumerate(steps):
        np.testing.assert_allclose(explanation.outputs[r], step.outputs[0], atol=1e-6)
        np.testing.assert_allclose(
            explanation.couplings[r], step.couplings.reshape(5, 2, 3).mean(1), atol=1e-6
        )
        np.testing.assert_allclose(explanation.entropy[r], step.entropy.reshape(5, 2).mean(1), atol=1e-6)
    assert explanation.entropy[-1].mean() < explanation.entropy[0].mean() - 0.01


def test_a_word_sends_its_weighted_votes_along_the_capsule():
    explanation = minicaps.explain(fitted("capsnet"), TEXT)
    weighted = explanation.couplings[-1][..., None] * explanation.towers[0].votes[:, 0]
    s = weighted.sum(axis=0)
    np.testing.assert_allclose(
        explanation.sent[-1], (weighted * s).sum(-1) / (0.5 + (s * s).sum(-1)), atol=1e-6
    )


def test_a_variant_shows_its_own_couplings_even_under_no_grad():
    model = fitted(router="leaky_softmax")
    with minicaps.no_grad():
        explanation = minicaps.explain(model, TEXT)
    np.testing.assert_allclose(explanation.couplings[0], 1 / 4, rtol=1e-6)
    np.testing.assert_allclose(explanation.entropy[0], np.log(3), rtol=1e-6)
    assert "do not sum to 1" in str(explanation)


@pytest.mark.parametrize(
    "router",
    [
        lambda votes: ops.squash(votes.sum(axis=1)),
        lambda votes, squash: squash(votes.sum(axis=1)),
    ],
)
def test_a_router_that_cannot_be_followed_is_refused(router):
    with pytest.raises(MinicapsError, match="cannot trace this router"):
        minicaps.explain(fitted(router=router), TEXT)


def test_all_zero_capsules_give_no_nan():
    model = fitted("capsnet")
    model.network_.class_capsules.weight.data[:] = 0
    explanation = minicaps.explain(model, TEXT)
    assert not explanation.sent.any() and "nan" not in str(explanation) and explanation.html()


@pytest.mark.parametrize(
    ("model", "text", "line"),
    [
        (partial(fitted, "cnn"), TEXT, "cnn has no routing"),
        (partial(fitted, "lstm"), TEXT, "lstm has no routing"),
        (minicaps.TextClassifier, TEXT, "needs a trained"),
        (fitted, "", "no words"),
        (fitted, " ... ", "no words"),
        (fitted, [TEXT], "one text"),
    ],
)
def test_refusals(model, text, line):
    with pytest.raises(MinicapsError, match=line):
        minicaps.explain(model(), text)


def test_past_the_limits(monkeypatch):
    explanation = minicaps.explain(model := fitted(), TEXT)
    monkeypatch.setattr(viewer, "MAX_NUMBERS", 80)
    data = json.loads(re.search(r'id="data">(.*?)</script>', explanation.html())[1])
    assert ["sent" in one for one in data["classes"]] == [True, True, False]
    monkeypatch.setattr(viewer, "MAX_NUMBERS", 79)
    with pytest.raises(MinicapsError, match="too many for one page"):
        explanation.html()
    monkeypatch.setattr(explaining, "MAX_VOTES", 100)
    with pytest.raises(MinicapsError, match="too many votes"):
        minicaps.explain(model, TEXT)


def test_the_votes_plane_is_orthonormal_and_starts_with_the_output():
    votes = np.array([[5.0, 0.1, 2.0], [4.0, 0.1, -2.0]])
    np.testing.assert_allclose(
        np.abs(viewer.plane_around(np.eye(3)[0], votes)), np.eye(3)[:, [0, 2]], atol=1e-12
    )


@pytest.mark.parametrize(("keep", "cut"), [("start", "end"), ("end", "start")])
def test_the_table_of_a_long_text_adds_up_and_says_what_was_cut(keep, cut):
    explanation = minicaps.explain(fitted(tokenizer=Tokenizer(max_tokens=40, keep=keep)), f"{TEXT} " * 20)
    printed = str(explanation)
    amounts = [float(x) for x in re.findall(r"^.*?([+-]\d\.\d{3}) \(", printed, re.MULTILINE)]
    assert len(amounts) == 26 and "15 more" in printed and f"The text's {cut} was cut off" in printed
    assert sum(amounts) == pytest.approx(explanation.lengths[-1, explanation.ranking[0]], abs=26 * 5e-4)


def test_a_label_cannot_command_the_terminal():
    printed = str(minicaps.explain(fitted(labels=["a\x1b[2J", "b\nc", "d"]), TEXT))
    assert "\x1b" not in printed and "b\\nc" in printed


def test_the_command_prints_and_writes_beside_the_model(tmp_path, capsys):
    fitted(labels=[1, 2, 3], router="replaced_logits").save(tmp_path / "news.safetensors")
    assert main(["explain", str(tmp_path / "news.safetensors"), TEXT]) == 0
    printed = capsys.readouterr()
    assert "zzz [unknown]" in printed.out and "The router is replaced_logits" in printed.out
    assert "news.routing.html" in printed.err and (tmp_path / "news.routing.html").exists()


@pytest.mark.parametrize("out", ["model.html", "other.safetensors", "absent/page.html"])
def test_the_command_overwrites_no_model(out, tmp_path, capsys):
    fitted().save(tmp_path / "model.html").save(tmp_path / "other.safetensors")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert main(["explain", str(tmp_path / "model.html"), TEXT, "--out", str(tmp_path / out)]) == 1
    assert capsys.readouterr().err.startswith("minicaps: cannot write")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
