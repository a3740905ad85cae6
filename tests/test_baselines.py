import numpy as np
import pytest

from minicaps import MinicapsError
from minicaps.data.corpus import Corpus
from minicaps.experiments.baselines import BASELINES, linear_svm, naive_bayes_check, run_baseline
from minicaps.text.tokens import Tokenizer

ENGLISH = {"sport": ["goal", "match", "team", "coach"], "money": ["bank", "stock", "price", "fund"]}
CHINESE = {"体育": ["足球", "比赛", "球队", "教练"], "财经": ["银行", "股票", "价格", "基金"]}


def examples(topics, count, seed, gap=" "):
    rng = np.random.default_rng(seed)
    labels = list(topics) * (count // 2)
    return [gap.join(rng.choice(topics[label], 5)) for label in labels], labels


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize(
    ("topics", "training_gap", "test_gap"),
    [(ENGLISH, " ", " "), (CHINESE, " ", " "), (CHINESE, "", ""), (CHINESE, " ", "")],
)
def test_each_baseline_tells_two_topics_apart(name, topics, training_gap, test_gap):
    texts, labels = examples(topics, 10, 1, test_gap)
    held_out = [texts, [], texts[::-1]]
    predicted = run_baseline(name, *examples(topics, 40, 0, training_gap), held_out, Tokenizer())
    assert predicted == [labels, [], labels[::-1]]


@pytest.mark.parametrize("name", BASELINES)
def test_two_training_texts_and_an_empty_query_will_do(name):
    [predicted] = run_baseline(name, ["good", "bad"], ["1", "0"], [["", "unheard of"]], Tokenizer())
    assert len(predicted) == 2 and set(predicted) <= {"0", "1"}


@pytest.mark.parametrize("name", BASELINES)
def test_only_the_replicas_look_at_other_held_out_texts(name):
    def features(others):
        parts = [["goal team", "bank fund"], ["goal bank", *others]]
        return np.concatenate([matrix[0].data for matrix in BASELINES[name].features(parts, Tokenizer())])

    assert np.array_equal(features([]), features(["goal", "goal news"])) != name.endswith("-paper")


def test_the_svm_sees_word_order():
    texts, labels = ["dog bites man", "man bites dog"], ["common", "news"]
    assert run_baseline("svm", texts, labels, [texts], Tokenizer()) == [labels]


def test_empty_training_texts_capture_the_euclidean_knn_but_not_the_cosine_one():
    texts = [f"goal team{n} coach{n}" for n in range(20)] + [f"bank fund{n}" for n in range(20)] + [""] * 8
    labels = ["sport"] * 20 + ["money"] * 28
    assert run_baseline("knn-paper", texts, labels, [["goal today"]], Tokenizer()) == [["money"]]
    assert run_baseline("knn", texts, labels, [["goal today"]], Tokenizer()) == [["sport"]]


@pytest.mark.parametrize("labels", [["汽车 cars", "IT"], ["IT", "汽车 cars"]])
def test_a_tie_goes_to_the_first_of_sogous_classes(labels):
    assert run_baseline("naive-bayes-paper", ["good", "bad"], labels, [[""]], Tokenizer()) == [["汽车 cars"]]


def test_the_check_counts_right_answers_on_the_test_set():
    test = Corpus(["足球 比赛", "银行 股票", "基金 价格"], ["体育", "财经", "体育"])
    assert naive_bayes_check(Corpus(*examples(CHINESE, 20, 0), test)) == (2, 3)
    with pytest.raises(MinicapsError, match="test set"):
        naive_bayes_check(test)


@pytest.mark.parametrize(
    ("name", "texts", "labels", "cause"),
    [
        ("forest", ["good", "bad"], ["1", "0"], "choose from naive-bayes"),
        ("svm", ["good", "bad"], ["1"], "2 texts but 1 labels"),
        ("svm", ["good", "bad"], ["1", "1"], "two classes"),
        ("svm", ["", "..."], ["1", "0"], "no words"),
        ("svm-paper", ["a", "b"], ["1", "0"], "no words"),
    ],
)
def test_bad_input_is_named(name, texts, labels, cause):
    with pytest.raises(MinicapsError, match=cause):
        run_baseline(name, texts, labels, [], Tokenizer())


def test_with_pieces_the_svm_reads_a_word_that_it_never_saw():
    training, labels, test = [["scored"], ["baked"]], ["sport", "food"], [["scores"], ["bakes"]]
    assert linear_svm(training, labels, test, pieces=True) == labels
    assert len(set(linear_svm(training, labels, test))) == 1


@pytest.mark.parametrize(("last", "count"), [(["d"], 1), ([], 0)])
def test_the_svm_leaves_a_text_without_a_label_only_if_training_did(last, count):
    [found] = linear_svm([["w"], ["x"], ["y"], ["z"]], [["a"], ["b"], ["c"], last], [["new"]])
    assert len(found) == count
