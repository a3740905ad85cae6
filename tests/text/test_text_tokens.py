"""Tokens, the vocabulary and the split."""

import dataclasses
import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from minicaps.data.corpus import Corpus
from minicaps.data.partition import Partition
from minicaps.data.split import seen_in, split
from minicaps.errors import MinicapsError
from minicaps.text import chinese, tokens
from minicaps.text.tokens import Tokenizer
from minicaps.text.vocabulary import UNKNOWN, Vocabulary, chi_square

quick = settings(deadline=None, derandomize=True, database=None, max_examples=60)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It’s NOT good, and I don't care!?", "it 's not good and i do n't care ! ?"),
        ('one<br /><a href="x.html">two</a> &amp; caf&eacute;&lt;BR&gt;', "one two café"),
        ("a < b and c > d, this&nothing", "a b and c d this nothing"),
        ("ＰＭ１０\u3000pm10\xa0\x1b[32mgreen\x1b[0m 😀", "pm10 pm10 green 😀"),
        ("我们喜欢Python编程，真的！", "我们 喜欢 python 编程 真的 !"),
        ("... --", ""),
        ("I won`t, can´t or don&#8217;t run `s`", "i wo n't ca n't or do n't run s"),
        ("Bad.\\n\\nNever\\r\\nagain in C:\\new", "bad never again in c new"),
        ("⭐⭐ 🇮🇳🇯🇵 ❤️ ₩900 25°", "⭐ ⭐ 🇮🇳 🇯🇵 ❤ ₩ 900 25"),
        ("खाना अच्छा था। جميل، حقا؟", "खाना अच्छा था جميل حقا"),
        ("ดีมาก、すごいね", "ดีม มา าก すご ごい いね"),
    ],
)
def test_words(text, expected):
    assert Tokenizer()(text) == expected.split()


@quick
@given(st.text(st.characters(max_codepoint=127)) | st.text("n'tsre 1"))
def test_the_quick_pattern_for_ascii_agrees_with_the_full_one(text):
    assert tokens._ASCII_WORD.findall(text.lower()) == tokens._WORD.findall(text.lower())


def test_a_numpy_integer_is_a_limit():
    assert json.dumps(Tokenizer(max_tokens=np.int64(7)).max_tokens) == "7"


def test_characters_and_stop_words():
    assert Tokenizer(unit="characters")("好 Ａb。") == ["好", "a", "b", "。"]
    assert Tokenizer(max_tokens=2, stop_words=("The",))("the cat the hat sat") == ["cat", "hat"]


@quick
@given(
    st.lists(
        st.sampled_from(["a ", "isn't ", "extraordinarily ", "<br />", " " * 90, "我们喜欢编程，"]),
        max_size=80,
    ),
    st.integers(1, 30),
    st.sampled_from(["words", "characters"]),
)
def test_the_limit_only_cuts(pieces, limit, unit):
    text = "".join(pieces)
    whole = Tokenizer(unit, max_tokens=10_000)(text)
    assert Tokenizer(unit, limit, "start").tokenize_all([text]) == ([whole[:limit]], len(whole) > limit)
    assert Tokenizer(unit, limit, "end").tokenize_all([text]) == ([whole[-limit:]], len(whole) > limit)


@pytest.mark.parametrize("keep", ["start", "end"])
@pytest.mark.parametrize("piece", ["word ", "x", "天气"])
def test_a_huge_text_is_not_read_to_its_end(monkeypatch, keep, piece):
    seen = []
    monkeypatch.setattr(tokens, "normalise", lambda text: seen.append(len(text)) or text)
    assert len(Tokenizer(max_tokens=50, keep=keep)(piece * 1_000_000)) == 50
    assert sum(seen) < 10_000


def test_segmented_chinese_keeps_its_words_and_cuts_raw_text_alike(monkeypatch):
    monkeypatch.delattr(chinese, "cut_by_jieba")
    training = ["国家 队 赢得 比赛", "明天 有 小 雨", "国家 队 明天 比赛"]
    tokenizer = Tokenizer().fitted_to(training)
    assert tokenizer.tokenize_all(training)[0] == [text.split() for text in training]
    assert tokenizer("门将 赢得 比赛") == ["门将", "赢得", "比赛"]
    assert tokenizer("国家队明天有比赛，小雨") == ["国家", "队", "明天", "有", "比赛", "小", "雨"]


def test_raw_chinese_with_a_few_gaps_is_not_taken_for_segmented():
    assert (
        Tokenizer().fitted_to(["体育快讯 国家队赢得比赛", "明天有小雨", "你 好", "no Chinese"]) == Tokenizer()
    )


def test_settings_survive_json():
    tokenizer = Tokenizer(keep="end", stop_words=("的",)).fitted_to(["明天 的 比赛"])
    tokenizer("明天的比赛")
    assert Tokenizer(**json.loads(json.dumps(dataclasses.asdict(tokenizer)))) == tokenizer


@pytest.mark.parametrize(
    "fields",
    [
        {"unit": "x"},
        {"keep": None},
        {"max_tokens": 0},
        {"max_tokens": "5"},
        {"stop_words": "the"},
        {"lexicon": [1]},
    ],
)
def test_wrong_settings(fields):
    with pytest.raises(MinicapsError, match=next(iter(fields))):
        Tokenizer(**fields)


def test_words_that_a_program_adds_to_jieba_change_no_token():
    import rjieba

    rjieba.add_word("们喜欢编", 10**7, "n")
    assert Tokenizer()("我们喜欢编程") == ["我们", "喜欢", "编程"] != rjieba.cut("我们喜欢编程")


def test_vocabulary_by_frequency():
    texts = [["b", "c", "a"], ["c", "d", "b", "c"]]
    vocabulary = Vocabulary.build(texts, max_words=3)
    assert vocabulary.words == Vocabulary(vocabulary.words).words == [UNKNOWN, "c", "b", "a"]
    assert vocabulary.encode(["a", "d", "c"]).tolist() == [3, 0, 1]
    assert vocabulary.encode([]).dtype == np.int64
    assert len(Vocabulary.build(texts, min_count=2)) == 3


def test_vocabulary_by_chi_square():
    texts = [["the", "the", "goal"], ["the", "goal", "a"], ["the", "a"], ["the"], ["the", "a", "goal"]]
    labels = ["x", "x", "y", "y", "z"]
    scores = chi_square(texts, labels)
    assert scores["goal"] == pytest.approx(chi2_contingency([[2, 0, 1], [0, 2, 0]]).statistic)
    assert scores["a"] == pytest.approx(chi2_contingency([[1, 1, 1], [1, 1, 0]]).statistic)
    assert Vocabulary.build(texts, labels, max_words=1, selection="chi2").words == [UNKNOWN, "goal"]
    with pytest.raises(MinicapsError, match="label"):
        Vocabulary.build(texts, selection="chi2")


def test_split_is_stratified_shuffled_and_seeded():
    texts, labels = [str(i) for i in range(125)], ["a"] * 100 + ["b"] * 25
    parts = split(texts, labels)
    assert [Counter(labels[i] for i in part) for part in parts] == [{"a": 4 * n, "b": n} for n in (16, 4, 5)]
    assert parts[0].tolist() == split(texts, labels)[0].tolist() != sorted(parts[0])
    assert set(parts[2]) != set(split(texts, labels, seed=1)[2])


def test_many_tiny_classes_still_fill_every_part():
    parts = split([str(i) for i in range(100)], [str(i // 4) for i in range(100)])
    assert np.allclose([len(part) for part in parts], [64, 16, 20], atol=1)


@quick
@given(st.lists(st.tuples(st.sampled_from("abcdefghij"), st.sampled_from("wxyz")), max_size=30))
def test_split_keeps_twins_together_and_trains_every_class(rows):
    texts, labels = [text for text, _ in rows], [label for _, label in rows]
    parts = split(texts, labels)
    assert sorted(np.concatenate(parts)) == list(range(len(rows)))
    assert sum(len({texts[i] for i in part}) for part in parts) == len(set(texts))
    assert {labels[i] for i in parts[0]} == set(labels)


@quick
@given(st.lists(st.tuples(st.sampled_from("abcdefghij"), st.lists(st.sampled_from("vwxyz"))), max_size=30))
def test_split_with_several_labels(rows):
    texts, labels = [text for text, _ in rows], [names for _, names in rows]
    parts = split(texts, labels)
    assert sum(len({texts[i] for i in part}) for part in parts) == len(set(texts))
    assert set().union(*(labels[i] for i in parts[0])) == set().union(*labels)


def test_experiments_keep_texts_with_the_same_tokens_together():
    texts = [form.format(n) for n in range(50) for form in ("text {}", "Text  {}.")]
    parts = Partition.of(Corpus(texts, ["a", "a", "b", "b"] * 25))
    numbers = [{Tokenizer()(text)[1] for text in part.texts} for part in vars(parts).values()]
    assert list(map(len, numbers)) == [32, 8, 10]


def test_seen_in():
    assert seen_in(["a", "b", "a"], ["a", "c"]).tolist() == [True, False, True]
