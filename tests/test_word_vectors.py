import gzip
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from minicaps import MinicapsError
from minicaps.text import word_vectors
from minicaps.text.word_vectors import WordVectors, read_word_vectors

FORMATS = ["text", "glove", "binary", "binary without line ends"]


def written(words, vectors, form):
    header = b"" if form == "glove" else b"%d %d\n" % vectors.shape
    end = b"" if form == "binary without line ends" else b"\n"
    rows = [
        v.tobytes() if "binary" in form else " ".join(map(str, v)).encode() for v in vectors.astype("<f4")
    ]
    return header + b"".join(word.encode() + b" " + row + end for word, row in zip(words, rows, strict=True))


def floats(*numbers):
    return np.array(numbers, "<f4").tobytes()


@pytest.fixture
def read(tmp_path):
    def read(data, wanted=None):
        (tmp_path / "vectors").write_bytes(data)
        found = read_word_vectors(tmp_path / "vectors", wanted)
        assert found.vectors.dtype == np.float32
        return dict(zip(found.words, found.vectors.tolist(), strict=True))

    return read


@st.composite
def tables(draw):
    letters = st.characters(codec="utf-8", exclude_characters=" \t\n\r\f\v\ufeff")
    words = draw(st.lists(st.text(letters, min_size=1), min_size=1, max_size=6, unique=True))
    numbers = st.floats(width=32, allow_nan=False, allow_infinity=False)
    return words, draw(arrays(np.float32, (len(words), draw(st.integers(1, 5))), elements=numbers))


@settings(max_examples=150)
@given(tables(), st.sampled_from(FORMATS), st.booleans())
def test_round_trip(read, table, form, zipped):
    data = written(*table, form)
    found = read(gzip.compress(data) if zipped else data)
    assert list(found.items()) == list(zip(table[0], table[1].tolist(), strict=True))


@settings(max_examples=300)
@given(
    st.sampled_from(FORMATS), st.booleans(), st.integers(0, 60), st.integers(0, 60), st.binary(max_size=30)
)
def test_damaged_or_arbitrary_bytes_give_finite_vectors_or_one_line(read, form, zipped, start, length, junk):
    data = written(["a", "胶囊", "c"], np.arange(6).reshape(3, 2), form)
    data = gzip.compress(data, mtime=0) if zipped else data
    try:
        found = read(data[:start] + junk + data[start + length :])
    except MinicapsError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert np.isfinite(list(found.values())).all()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"\xef\xbb\xbf2 2\r\na 1 2 \r\nb 3 4 \r\n\r\n", ["a", "b"]),
        (b"\xef\xbb\xbfa\t1\t2\nb  3.0  4e0", ["a", "b"]),
        (b". . . 1 2\nat name@domain.com 3 4\n", [". . .", "at name@domain.com"]),
        ("1999 1 2\n1\xa02 3 4\n".encode(), ["1999", "1\xa02"]),
        ("2 2\n\x85 1 2\n  3 4\n".encode(), ["\x85", " "]),
        (b"a 1 2\nb 3 4\na 5 6\n", ["a", "b"]),
        (b"2 2\n" + "胶囊".encode()[:5] + b" " + floats(1, 2) + b"\nb " + floats(3, 4), ["胶\ufffd", "b"]),
    ],
)
def test_files_as_they_are_really_found(read, data, words):
    assert read(data) == {words[0]: [1, 2], words[1]: [3, 4]}


def test_binary_numbers_may_look_like_spaces_and_line_ends(read):
    vector = b"1\n ?\n  ?"
    assert read(b"1 2\na " + vector) == {"a": np.frombuffer(vector, "<f4").tolist()}


@pytest.mark.parametrize("form", FORMATS)
def test_wanted_words_match_in_any_case_and_an_exact_match_wins(read, form):
    words = ["Apple", "Paris", "apple", "PARIS", "pear", "APPLE", "ＩＴ", "apple"]
    data = written(words, np.arange(8)[:, None], form)
    assert read(data, ["apple", "paris", "it", "plum"]) == {"apple": [2], "paris": [1], "it": [6]}
    assert read(data, []) == {}


@pytest.mark.parametrize("form", ["glove", "binary"])
def test_a_large_file_is_streamed(tmp_path, form):
    row = floats(*range(300)) if form == "binary" else b"0.12345678 " * 300
    count = 20_000_000 // len(row)
    header = b"%d 300\n" % count if form == "binary" else b""
    (tmp_path / "large").write_bytes(header + b"".join(b"w%d %s\n" % (n, row) for n in range(count)))
    tracemalloc.start()
    try:
        found = read_word_vectors(tmp_path / "large", {"w7", f"w{count - 1}"})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found.vectors.shape == (2, 300) and np.array_equal(*found.vectors)
    assert peak < 6_000_000


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a file of word vectors"),
        (b"text,label\ngood,1\n", "not a file of word vectors"),
        (b"PK\x03\x04" + bytes(100), "damaged"),
        (b"a 1 2\nb 3\n", "line 2 is not a word and 2 numbers"),
        (b"a 1 2\nb 3 4 5\n", "line 2 is not a word and 2 numbers"),
        (b"2 2\na 0.12345\nb 0.12345\n", "line 2 is not a word and 2 numbers"),
        (b"a 1 2\nb x 4\n", "'b' holds something that is not a finite"),
        (b"a 1 nan\n", "not a finite"),
        (b"a 1 1e99\n", "not a finite"),
        (b"3 2\na 1 2\n", "promises 3 words, but the file ends after 1"),
        (b"1 2\na 1 2\nb 3 4\n", "there are more"),
        (b"1 2\na " + floats(1), "cut off"),
        (gzip.compress(b"a 1 2\n", mtime=0)[:-4], "cut off"),
        ("胶囊 1 2\n网络 3 4\n".encode("gbk"), "UTF-8"),
        (b"5 99999999\n", "limits"),
        (b"99999999999 300\n", "limits"),
        (b"10000000 300\n", "over 4 GB"),
        pytest.param(b"a 1\n" + b"b" * 2**21, "limits", id="endless line"),
        pytest.param(b"1 2\n" + bytes(2**22), "cut off", id="endless word"),
    ],
)
def test_anything_else_is_refused_by_name(read, data, cause):
    with pytest.raises(MinicapsError, match=f"vectors: .*{cause}"):
        read(data)


def test_the_limits_hold_without_a_first_line_too(read, monkeypatch):
    monkeypatch.setattr(word_vectors, "MAX_KEPT", 8)
    monkeypatch.setattr(word_vectors, "MAX_WORDS", 5)
    with pytest.raises(MinicapsError, match="name the words"):
        read(b"a 1 2\nb 3 4\n")
    with pytest.raises(MinicapsError, match="limits"):
        read(b"a 1 2" + b"\n" * 9)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(MinicapsError, match=r"absent\.vec"):
        read_word_vectors(tmp_path / "absent.vec")


def test_nearest_goes_by_angle_and_not_by_length():
    table = WordVectors(
        ["back", "east", "zero", "slant", "far east"], [[-1, 0], [1, 0], [0, 0], [3, 4], [90, 0]]
    )
    assert table.nearest("east") == [("far east", 1), ("slant", 0.6), ("zero", 0), ("back", -1)]
    assert table.nearest("far east", 1) == [("east", 1)]
    with pytest.raises(MinicapsError, match="west"):
        table.nearest("west")
    with pytest.raises(MinicapsError, match="rows"):
        WordVectors(["one"], np.zeros((2, 3)))
