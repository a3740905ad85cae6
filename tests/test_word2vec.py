import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minicaps import MinicapsError, Tensor, gradcheck, record, use_backend
from minicaps.kernels import cpu, reference
from minicaps.kernels.reference.word2vec import negative_sampling
from minicaps.nn import Batch
from minicaps.text.word2vec import draw_windows, keeping_chances, noise_table, thinned, train_word2vec

METHODS = ["skip-gram", "cbow"]


def topical_texts(count, topics=4, words_a_topic=25):
    """Each text keeps to one topic. Word w belongs to topic w % topics."""
    rng = np.random.default_rng(0)
    return [n % topics + topics * rng.integers(words_a_topic, size=rng.integers(20)) for n in range(count)]


def loss_as_in_the_paper(h, o):
    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    return -sum(np.log(sigmoid(x @ o[0])) + np.log(sigmoid(-o[1:] @ x)).sum() for x in h)


def test_the_loss_and_its_gradient():
    def loss(h, o):
        value, dh, do = negative_sampling(h.data, o.data)
        return record(np.array(value), [h, o], lambda grad: [grad * dh, grad * do])

    rng = np.random.default_rng(0)
    h, o = rng.standard_normal((3, 7)), rng.standard_normal((5, 7))
    assert loss(Tensor(h), Tensor(o)).item() == pytest.approx(loss_as_in_the_paper(h, o))
    assert gradcheck(loss, h, o) < 1e-6


def test_huge_scores_stay_finite():
    loss, dh, _ = negative_sampling(np.array([[1e4]]), np.array([[-1.0], [1.0]]))
    assert (loss, dh.item()) == (2e4, 2)


@pytest.mark.parametrize("cbow", [False, True])
def test_a_step_goes_down_the_gradient_even_with_repeated_words(cbow):
    ids, context, target = np.array([5, 1, 1, 2, 3, 4]), [1, 1, 3], [2, 0, 0, 2, 4]

    def loss(tables):
        h = tables.data[0, context]
        value = loss_as_in_the_paper(h.mean(axis=0, keepdims=True) if cbow else h, tables.data[1, target])
        after = tables.data.copy()
        reference.word2vec_steps(*after, ids, np.array([[1, 3, 5]]), np.array([target]), 0.1, cbow)
        slope = (tables.data - after) / 0.1
        slope[0] /= len(context) if cbow else 1
        return record(np.array(value), [tables], lambda grad: [grad * slope])

    assert gradcheck(loss, np.random.default_rng(0).standard_normal((2, 6, 4))) < 1e-6


@settings(deadline=None, max_examples=60, derandomize=True)
@given(st.integers(1, 50), st.integers(1, 20), st.integers(1, 12), st.booleans(), st.integers(0, 999))
def test_the_fused_kernel_matches_the_reference(size, negatives, window, cbow, seed):
    rng = np.random.default_rng(seed)
    corpus = Batch.of([rng.integers(30, size=length) for length in (1, 0, 2, 25)])
    windows = draw_windows(corpus, np.arange(len(corpus.ids)), window, rng)
    targets = rng.integers(30, size=(len(windows), 1 + negatives), dtype=np.int32)
    expected = rng.standard_normal((2, 30, size), np.float32) / 2
    found = expected.copy()
    reference.word2vec_steps(*expected, corpus.ids, windows, targets, 0.02, cbow)
    cpu.word2vec_steps(*found, corpus.ids, windows, targets, 0.02, cbow)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_the_seed_decides_the_vectors_on_either_backend(method):
    def train(seed):
        return train_word2vec(topical_texts(40), 100, size=20, method=method, subsample=0.01, seed=seed)

    vectors = train(1)
    assert (vectors.shape, vectors.dtype) == ((100, 20), np.float32)
    assert np.array_equal(vectors, train(1))
    assert not np.allclose(vectors, train(2), atol=1e-3)
    with use_backend("numpy"):
        np.testing.assert_allclose(train(1), vectors, atol=1e-6)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("method", METHODS)
def test_a_word_ends_nearest_to_its_own_topic(method, threads):
    vectors = train_word2vec(topical_texts(2000), 100, size=24, method=method, threads=threads)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines, same_topic = vectors @ vectors.T, np.equal.outer(np.arange(100) % 4, np.arange(100) % 4)
    assert cosines[same_topic].min() > cosines[~same_topic].max()


def test_windows_stay_inside_their_text():
    corpus = Batch.of([[], [0] * 3, [], [], [1], [2] * 900, []])
    start, centre, end = draw_windows(corpus, np.arange(904), 4, np.random.default_rng(0)).T
    assert np.array_equal(corpus.ids[start], corpus.ids) and np.array_equal(corpus.ids[end - 1], corpus.ids)
    assert set((centre - start)[10:]) == set((end - 1 - centre)[10:-10]) == {1, 2, 3, 4}


def test_only_frequent_words_are_thinned():
    chances = keeping_chances(np.array([9900, 100, 0]), 0.01)
    corpus = thinned(Batch.of([[0] * 9900, [], [1] * 100]), chances, np.random.default_rng(0))
    assert corpus.lengths.tolist() == [pytest.approx(9900 * 0.11, rel=0.1), 0, 100]


def test_negatives_follow_the_three_quarter_power():
    entries = np.bincount(noise_table(np.array([1, 0, 16, 10_000])))
    assert (entries / entries[0]).tolist() == [1, 0, 8, 1000]


@pytest.mark.parametrize("texts", [[], [[]], [[0]], [[0] * 5000], [np.array([0, 1], np.uint8), [], [2]]])
def test_odd_corpora_give_finite_vectors(texts):
    vectors = train_word2vec(texts, 3, size=8, subsample=0, threads=2)
    assert vectors.shape == (3, 8) and np.isfinite(vectors).all()


def test_a_long_text_goes_to_the_kernel_in_chunks_so_that_ctrl_c_gets_in(monkeypatch):
    def interrupted(inputs, outputs, ids, windows, *rest):
        raise KeyboardInterrupt(len(windows))

    monkeypatch.setattr(cpu.Kernels, "word2vec_steps", interrupted)
    with pytest.raises(KeyboardInterrupt) as stop:
        train_word2vec([np.arange(300_000) % 1000], 1000)
    assert stop.value.args[0] < 20_000


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"texts": [[0, 3]]}, "0..2"),
        ({"texts": [[-1]]}, "0..2"),
        ({"texts": [["good", "film"]]}, "integers"),
        ({"texts": ["good film"]}, "word numbers"),
        ({"method": "glove"}, "skip-gram, cbow"),
        ({"size": 0}, "size"),
        ({"window": 10**6}, "window can be at most"),
        ({"epochs": 1.5}, "epochs"),
        ({"rate": float("nan")}, "rate"),
        ({"subsample": -1}, "subsample"),
        ({"rate": 1, "subsample": 0, "texts": [[0, 1, 2] * 500]}, "diverged"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(MinicapsError, match=cause):
        train_word2vec(**{"texts": [[0, 1, 2]], "words": 3} | options)
