"""Packed files."""

import bz2
import gzip
import io
import lzma
import zipfile

import pytest

from minicaps.errors import MinicapsError
from minicaps.text.word_vectors import read_word_vectors

VECTORS = b"2 2\nsun 1 2\nmoon 3 4\n"


def zipped(data, **others):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {
            "in/": "",
            "in/data": data,
            "README": "",
            "__MACOSX/._data": "",
            **others,
        }.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_whole_and_damaged(tmp_path, pack):
    data = pack(VECTORS)
    (path := tmp_path / "file").write_bytes(data)
    assert read_word_vectors(path).vectors.tolist() == [[1, 2], [3, 4]]
    for damaged in data[:-25], data[:12] + bytes(len(data)):
        path.write_bytes(damaged)
        with pytest.raises(MinicapsError, match=r"file: .*damaged"):
            read_word_vectors(path)


def test_one_file_of_several_must_be_named(tmp_path):
    (path := tmp_path / "many.zip").write_bytes(zipped(VECTORS, small="star 5\n"))
    assert read_word_vectors(path / "small").words == ["star"]
    assert read_word_vectors(path / "in/data").words == ["sun", "moon"]
    for unclear in path, path / "large":
        with pytest.raises(MinicapsError, match="'in/data', 'small'"):
            read_word_vectors(unclear)
