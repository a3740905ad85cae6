"""A saved model opens whole, and nothing else opens at all."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from small_corpus import LABELS, SIZES, TEXTS, small

import minicaps
from minicaps import MinicapsError, ops
from minicaps.classifier import model_file
from minicaps.text.tokens import Tokenizer

RELEASED = Path(__file__).parent / "released_models"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.safetensors"
    small(epochs=1).fit(TEXTS, LABELS).save(path)
    return path


@pytest.mark.parametrize("name", ["cnn", "lstm", "capsnet", "zhao", "improved"])
def test_files_of_format_1_still_open_and_predict_the_same(name, backend):
    """These files were written once. Never write them again: add a migration instead."""
    expected = json.loads((RELEASED / "format_1.json").read_text(encoding="utf-8"))
    model = minicaps.load(RELEASED / f"format_1_{name}.safetensors")
    assert model.classes_.tolist() == expected["labels"]
    assert_allclose(model.predict_proba(expected["texts"]), expected["probabilities"][name], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "architecture"),
    [(name, {}) for name in SIZES]
    + [
        ("improved", {"head": "dense", "learn_squash": True, "ngrams": (2, 3)}),
        ("zhao", {"router": "leaky_softmax"}),
    ],
)
def test_a_saved_model_predicts_the_same_on_any_backend(tmp_path, name, architecture):
    tokenizer = Tokenizer(max_tokens=4, keep="end", stop_words=("the",))
    model = small(name, architecture, tokenizer=tokenizer, epochs=2).fit(TEXTS, LABELS).save(tmp_path / "m")
    loaded = minicaps.load(tmp_path / "m")
    assert_array_equal(loaded.predict_proba(TEXTS), model.predict_proba(TEXTS))
    assert loaded.history_ == model.history_
    assert_allclose(
        minicaps.load(tmp_path / "m", backend="numpy").predict_proba(TEXTS),
        model.predict_proba(TEXTS),
        atol=1e-3,
    )
    assert_array_equal(clone(loaded).fit(TEXTS, LABELS).predict_proba(TEXTS), model.predict_proba(TEXTS))


def test_your_own_router_is_asked_for_again(tmp_path):
    def summed(votes):
        return ops.squash(votes.sum(axis=1))

    model = small(router=summed, epochs=1).fit(TEXTS, LABELS).save(tmp_path / "m")
    with pytest.raises(MinicapsError, match="router 'summed'"):
        minicaps.load(tmp_path / "m")
    assert_array_equal(
        minicaps.load(tmp_path / "m", router=summed).predict_proba(TEXTS), model.predict_proba(TEXTS)
    )


@given(
    weight=arrays(np.float32, array_shapes(min_dims=0, min_side=0)), words=st.lists(st.text(st.characters()))
)
def test_what_was_written_reads_back(saved, weight, words):
    model_file.write_model(
        saved.with_name("any"), {"w": weight.T}, {"words": words}
    )  # transposed: not C order
    weights, description = model_file.read_model(saved.with_name("any"))
    assert_array_equal(weights["w"], weight.T, strict=True)
    assert description == {"words": words}


@given(st.binary(max_size=200))
def test_arbitrary_bytes_are_refused(saved, content):
    saved.with_name("junk").write_bytes(content)
    with pytest.raises(MinicapsError):
        minicaps.load(saved.with_name("junk"))


@given(st.data())
def test_a_cut_or_changed_file_is_refused_or_still_the_same_model(saved, data):
    content = bytearray(saved.read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[at:]
    else:
        content[at] ^= data.draw(st.integers(1, 255))
    saved.with_name("changed").write_bytes(content)
    try:
        model = minicaps.load(saved.with_name("changed"))
    except MinicapsError:
        return
    assert_array_equal(model.predict_proba(TEXTS), minicaps.load(saved).predict_proba(TEXTS))


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [(None, "not a minicaps model"), ({"format": "minicaps", "format_version": "3"}, "upgrade")],
)
def test_foreign_and_newer_files_are_told_apart(tmp_path, metadata, cause):
    safetensors.numpy.save_file({"w": np.zeros(2)}, tmp_path / "m", metadata)
    with pytest.raises(MinicapsError, match=cause):
        minicaps.load(tmp_path / "m")


def test_a_failed_save_leaves_the_old_file_and_no_litter(saved, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(MinicapsError, match="No space left"):
        minicaps.load(saved).save(tmp_path / "m")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"m": b"old"}
