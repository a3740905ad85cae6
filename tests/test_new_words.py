"""A word that training never saw has a meaning: from its pieces, a file of vectors, or a Hugging Face table."""

import json
import shutil
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose
from small_corpus import LABELS, PHRASES, RECIPE, ROWS, SIZES, TEXTS, small

import minicaps
from minicaps import MinicapsError, TextClassifier
from minicaps.text.pieces import ngrams
from minicaps.text.tokens import Tokenizer

WITH_PIECES = replace(RECIPE, pieces=True, embedding_scale=0.15)
UNSEEN = {"qqq": "food", "xxx": "sport", "zzz": "天气"}  # they share no piece with any other word
CLASS_OF = {word: label for text, label in ROWS for word in Tokenizer()(text)} | UNSEEN
CENTRES = dict(zip(PHRASES, np.random.default_rng(0).normal(size=(3, 50)), strict=True))
VECTORS = np.array([CENTRES[label] for label in CLASS_OF.values()], np.float32)


@pytest.fixture
def folder(tmp_path):
    """A model as the Hub stores it, in which the words of a class have one vector."""
    tokens = [*CLASS_OF, "[UNK]", "##s"]
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: n for n, token in enumerate(tokens)},
        },
    }
    table = np.vstack([VECTORS, 9 * VECTORS[0], VECTORS.mean(axis=0)]).astype(ml_dtypes.bfloat16)
    (folder := tmp_path / "tiny").mkdir()
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer), "utf-8")
    safetensors.numpy.save_file({"embeddings.word_embeddings.weight": table}, folder / "model.safetensors")
    return folder


def test_pieces_are_characters_or_runs_of_four():
    assert ngrams("台风") == ["台", "风"]
    assert ngrams("goal") == ["<goa", "goal", "oal>"]
    assert ngrams("a") == []


@pytest.mark.parametrize("name", SIZES)
def test_a_new_word_is_known_by_its_pieces_also_after_saving(name, tmp_path):
    model = small(name, recipe=WITH_PIECES).fit(TEXTS, LABELS).save(tmp_path / "model")
    texts = ["chickens tasted garlicky", "strikers scores goals", "storms forecasts cloudy"]
    assert not set(" ".join(texts).split()) & set(model.vocabulary_.words)
    assert model.predict(texts).tolist() == list(PHRASES)
    assert_allclose(minicaps.load(tmp_path / "model").predict_proba(texts), model.predict_proba(texts))
    assert_allclose(model.predict_proba(texts[2:]), model.predict_proba(texts)[2:], atol=1e-5)


def test_the_papers_recipe_stays_on_whole_words():
    model = small(recipe="paper").fit(TEXTS, LABELS)
    assert_allclose(*model.predict_proba(["chickens", "strikers"]), atol=1e-6)


def test_given_validation_texts_are_read_as_in_prediction():
    validation = ["chickens tasted", "strikers scores", "storms cloudy"], list(PHRASES)
    model = small("shallow", recipe=WITH_PIECES).fit(TEXTS, LABELS, validation=validation)
    assert model.history_[-1].validation_accuracy == model.score(*validation) == 1


@pytest.mark.parametrize("frozen", [False, True])
def test_a_new_word_keeps_its_vector_from_a_file(tmp_path, frozen):
    lines = [" ".join([word, *map(str, row)]) + "\n" for word, row in zip(CLASS_OF, VECTORS, strict=True)]
    (path := tmp_path / "vectors.txt").write_text("".join(lines), "utf-8")
    TextClassifier(vectors=path, freeze_vectors=frozen).fit(TEXTS, LABELS).save(tmp_path / "model")
    path.unlink()
    texts = [f"{word} {word} {word}" for word in UNSEEN]
    assert minicaps.load(tmp_path / "model").predict(texts).tolist() == list(UNSEEN.values())


def test_a_model_from_a_hugging_face_folder_needs_that_folder_no_more(folder, tmp_path):
    model = TextClassifier(vectors=f"hf:{folder}")
    model.fit(TEXTS, LABELS).save(tmp_path / "model")
    shutil.rmtree(folder)
    loaded = minicaps.load(tmp_path / "model")
    texts = [f"{word} {word}s {word}" for word in UNSEEN]
    assert loaded.predict(texts).tolist() == list(UNSEEN.values())
    assert loaded.vocabulary_.new_words([["qqqs", "jjj"]]) == ["qqqs"]  # [UNK] is no meaning


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("tokenizer.json", b"{", "tokenizer.json cannot be read"),
        ("model.safetensors", b"junk", "model.safetensors cannot be read"),
        ("model.safetensors", safetensors.numpy.save({"wte.weight": VECTORS[:2]}), "has no table"),
    ],
    ids=["missing", "tokenizer", "weights", "short table"],
)
def test_a_damaged_folder_is_refused_with_its_cause(folder, file, content, cause):
    (folder / file).unlink()
    if content:
        (folder / file).write_bytes(content)
    with pytest.raises(MinicapsError, match=cause):
        small(vectors=f"hf:{folder}").fit(TEXTS, LABELS)
