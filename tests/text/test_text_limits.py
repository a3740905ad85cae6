"""Too much input is refused before it is held in memory."""

import gzip
import tracemalloc
import zipfile

import openpyxl
import pytest

from minicaps.data import limits
from minicaps.data.files import blocks
from minicaps.data.lines import line_batches
from minicaps.data.reading import read_corpus
from minicaps.errors import MinicapsError

MB = 2**20


def peak_while_refusing(read, cause):
    tracemalloc.start()
    try:
        with pytest.raises(MinicapsError, match=cause):
            read()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("line", "cause"),
    [(b"a", "more text"), (b"\n", "more lines"), (b"a" * 1023 + b"\n", "more text")],
    ids=range(3),
)
def test_gzip_bombs(tmp_path, monkeypatch, line, cause):
    monkeypatch.setattr(limits, "TOTAL_BYTES", 64 * MB)
    (path := tmp_path / "bomb.gz").write_bytes(gzip.compress(line * (MB // len(line))) * 500)
    assert peak_while_refusing(lambda: read_corpus(path), cause) < 8 * MB


def test_an_endless_line_to_predict(tmp_path):
    (path := tmp_path / "bomb.gz").write_bytes(gzip.compress(b"a" * MB) * 500)
    assert peak_while_refusing(lambda: list(line_batches(blocks(path))), "line is longer") < 64 * MB


def test_a_huge_file_is_refused_by_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TOTAL_BYTES", MB)
    (path := tmp_path / "huge.csv").write_bytes(b"a,b\n" * MB)
    assert peak_while_refusing(lambda: read_corpus(path), "more text") < MB / 2


def test_workbook_bomb(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 8 * MB)
    openpyxl.Workbook().save(path := tmp_path / "bomb.xlsx")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(16 * MB))
    assert peak_while_refusing(lambda: read_corpus(path), "limit of 8 MB") < 4 * MB


def test_gzipped_files_in_a_folder_count_together(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TOTAL_BYTES", 10_000)
    for name in "abc":
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(b"some words\n" * 400))
    with pytest.raises(MinicapsError, match="more text"):
        read_corpus(tmp_path)


@pytest.mark.parametrize("row", ['b,"{}"', '{{"label": "b", "text": "{}"}}'])
def test_a_text_past_the_limit(tmp_path, monkeypatch, row):
    monkeypatch.setattr(limits, "TEXT_LENGTH", 100)
    (path := tmp_path / "data").write_text(f"{row.format('short')}\n{row.format('long ' * 21)}\n")
    with pytest.raises(MinicapsError, match=r"line 2.*longer than the limit"):
        read_corpus(path)
