"""Unlabelled lines, as `predict` reads them."""

import gzip
import io
import os
import sys
from types import SimpleNamespace

import pytest

from minicaps.data.formats.wanted import Wanted
from minicaps.data.lines import BATCH_LINES
from minicaps.data.stop_words import read_stop_words
from minicaps.data.unlabelled import read_unlabelled
from minicaps.errors import MinicapsError

LINES = ["", "first\tline", " ", "明天上午有小雨\u2028下午转晴", "", "last"]


def read_lines(path, encoding=None):
    return (rows.texts for rows in read_unlabelled(path, Wanted(encoding=encoding, like={"classes": ["a"]})))


def read(path, data, encoding=None):
    path.write_bytes(data)
    return [line for batch in read_lines(path, encoding) for line in batch]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_one_item_a_line(tmp_path, encoding, end):
    text = end.join(LINES)
    for data in (text.encode(encoding), (text + end).encode(encoding), gzip.compress(text.encode(encoding))):
        assert read(tmp_path / "input", data) == LINES


@pytest.mark.parametrize(
    ("data", "lines"), [(b"", []), (b"\n", [""]), (b"a", ["a"]), (b"a\rb\nc\n", ["a\rb", "c"])]
)
def test_edges(tmp_path, data, lines):
    assert read(tmp_path / "input", data) == lines


@pytest.mark.parametrize("encoding", ["gb18030", "utf-8", "utf-16"])
def test_a_long_file_that_turns_chinese_late(tmp_path, encoding):
    lines = ["plain words only"] * 70_000 + ["明天上午有小雨"] * 70_000
    assert read(tmp_path / "input", "\n".join(lines).encode(encoding)) == lines
    assert max(map(len, read_lines(tmp_path / "input"))) == BATCH_LINES


def test_a_typed_line_comes_at_once(monkeypatch):
    reading_end, writing_end = os.pipe()
    with os.fdopen(reading_end, "rb") as pipe:
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=pipe))
        batches = read_lines(None)
        for line in ("hello", "", "你好", "again"):
            os.write(writing_end, f"{line}\n".encode())
            assert next(batches) == [line]
        os.close(writing_end)
        assert list(batches) == []


def test_standard_input_stays_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"one\ntwo\n")))
    assert list(read_lines(None)) == [["one", "two"]]
    assert not sys.stdin.closed


def test_bad_input(tmp_path):
    with pytest.raises(MinicapsError, match="input: line 3 is not valid utf-8"):
        read(tmp_path / "input", b"a\nb\n\xff\n", "utf-8")
    with pytest.raises(MinicapsError, match="not text"):
        read(tmp_path / "input", b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    with pytest.raises(MinicapsError, match="absent"):
        list(read_lines(tmp_path / "absent"))


def test_stop_words(tmp_path):
    (path := tmp_path / "stop.txt").write_bytes("我们 the\r\n\r\n这个\r\n我们\r\n".encode("gbk"))
    assert read_stop_words(path) == ("我们", "the", "这个")
    built_in = {*read_stop_words("english"), *read_stop_words("chinese")}
    assert {"the", "的"} <= built_in
    assert not {"not", "no", "n't", "不", "没"} & built_in
