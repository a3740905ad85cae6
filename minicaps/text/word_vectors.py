"""Word vectors, and the files that they come in.

word2vec text     a line "COUNT SIZE", then for each word a line "word 0.1 -0.2 …" (fastText's .vec too)
GloVe             the same without the first line
word2vec binary   the same first line, then for each word: the word, a space and SIZE float32 numbers
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from io import BufferedIOBase
from itertools import chain, takewhile

import numpy as np

from minicaps.errors import MinicapsError, naming
from minicaps.kernels import Array
from minicaps.ops.checks import check_count
from minicaps.text.packed import open_unpacked
from minicaps.text.tokens import normalise

MAX_SIZE = 10_000  # numbers in a vector
MAX_WORDS = 20_000_000
MAX_LINE = 2**20  # bytes
MAX_KEPT = 4 * 2**30  # bytes of vectors in memory

_HEADER = re.compile(rb"\s*(\d{1,18})\s+(\d{1,18})\s*")
_NUMBER = re.compile(rb"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_NOT_VECTORS = "this is not a file of word vectors in the word2vec or GloVe format"

Entry = tuple[bytes, bytes | list[bytes]]  # a word, and its vector as binary or as written numbers


@dataclass(eq=False)
class WordVectors:
    """`vectors[i]` belongs to `words[i]`."""

    words: Sequence[str] = field(repr=False)
    vectors: Array

    def __post_init__(self) -> None:
        self.vectors = np.asarray(self.vectors)
        if self.vectors.ndim != 2 or len(self.vectors) != len(self.words):
            raise MinicapsError(f"{len(self.words)} words need as many rows, not shape {self.vectors.shape}")

    def nearest(self, word: str, count: int = 10) -> list[tuple[str, float]]:
        """The other words with the highest cosine to this one, and those cosines."""
        check_count("nearest", "count", count)
        if word not in self.words:
            raise MinicapsError(f"there is no vector for {word!r}")
        row = self.words.index(word)
        lengths = np.sqrt(np.einsum("we,we->w", self.vectors, self.vectors, dtype=np.float64))
        products = np.einsum("we,e->w", self.vectors, self.vectors[row], dtype=np.float64)
        cosines = products / np.maximum(lengths * lengths[row], 1e-300)  # 0 for a zero vector
        order = np.argsort(-cosines, kind="stable")
        return [(self.words[n], float(cosines[n])) for n in order[order != row][:count]]


def read_word_vectors(
    path: str | os.PathLike[str], wanted: Collection[str] | None = None, first: int = 0
) -> WordVectors:
    """Read any of the three formats, packed or not. Of a word that stands twice, the first vector counts.

    With `wanted`, only the tokens among them that the file has are kept, spelt as in `wanted`. The token
    "paris" takes the vector of "paris", or else of the first word like "Paris" or "PARIS". The tokens of the
    file's `first` words are then wanted too, up to 1 GB of them.
    """
    with naming(path), open_unpacked(path) as file:
        count, size, entries = _open_entries(file)
        if wanted is None:
            _check_kept(count or 0, size)
        first = min(first, MAX_KEPT // 4 // (4 * size))
        return _keep(_decoded(entries, count), size, None if wanted is None else set(wanted), first)


def _open_entries(file: BufferedIOBase) -> tuple[int | None, int, Iterator[Entry]]:
    """The number of words if the file states it, the size of a vector, and the entries as they are read."""
    line = file.readline(MAX_LINE).removeprefix(b"\xef\xbb\xbf")
    header = _HEADER.fullmatch(line)
    count, size = (int(header[1]), int(header[2])) if header else (None, _numbers_at_end(line))
    if size == 0:
        raise MinicapsError(_NOT_VECTORS)
    if size > MAX_SIZE or (count or 0) > MAX_WORDS:
        raise MinicapsError(f"the limits are {MAX_WORDS:,} words and {MAX_SIZE:,} numbers for each")
    if header:
        line = file.readline(MAX_LINE)
        # Written numbers, even too few of them, must never be taken for binary ones.
        if _numbers_at_end(line) < size and not re.match(rb"\S+ [-+.\de\s]{%d}" % (4 * size), line):
            return count, size, _binary_entries(line, file, size)
    lines = chain([line], iter(lambda: file.readline(MAX_LINE), b""))
    return count, size, _text_entries(enumerate(lines, 2 if header else 1), size)


def _numbers_at_end(line: bytes) -> int:
    return len(list(takewhile(_NUMBER.fullmatch, reversed(line.split()[1:]))))


def _text_entries(lines: Iterable[tuple[int, bytes]], size: int) -> Iterator[Entry]:
    for number, line in lines:
        if len(line) >= MAX_LINE or number > MAX_WORDS + 1:
            raise MinicapsError(f"the limits are {MAX_WORDS:,} words and {MAX_LINE >> 20} MB for a line")
        fields = line.rsplit(None, size)  # from the right, as a word may hold spaces
        if len(fields) == size + 1 and not _numbers_at_end(fields[0]):
            yield fields[0].strip(), fields[1:]
        elif len(fields) == size and line[:1].isspace():  # the word is itself a space
            yield b" ", fields
        elif fields:
            raise MinicapsError(f"line {number:,} is not a word and {size} numbers")


def _binary_entries(data: bytes, file: BufferedIOBase, size: int) -> Iterator[Entry]:
    start = 0
    while True:
        space = data.find(b" ", start)
        end = space + 1 + 4 * size
        if space >= 0 and end <= len(data):
            yield data[start:space].lstrip(b"\r\n"), data[space + 1 : end]  # some writers add a line end
            start = end
        elif len(data) - start < MAX_LINE and (more := file.read(MAX_LINE)):
            data, start = data[start:] + more, 0
        elif data[start:].strip() or file.read(1):
            raise MinicapsError(f"the file is cut off, or its vectors do not have {size} numbers each")
        else:
            return


def _decoded(entries: Iterable[Entry], count: int | None) -> Iterator[tuple[str, bytes | list[bytes]]]:
    """Words as text. Real files hold a few broken words, but a file with many is in another encoding."""
    seen = broken = 0
    for seen, (word, numbers) in enumerate(entries, 1):
        if count is not None and seen > count:
            raise MinicapsError(f"the first line promises {count:,} words, but there are more")
        try:
            text = word.decode()
        except UnicodeDecodeError as error:
            text = word.decode(errors="replace")
            broken += error.reason != "unexpected end of data"  # word2vec cuts long words in mid-character
        yield text, numbers
    if count is not None and seen < count:
        raise MinicapsError(f"the first line promises {count:,} words, but the file ends after {seen:,}")
    if broken > seen / 100:
        raise MinicapsError("its words are not in UTF-8")


def _keep(
    entries: Iterable[tuple[str, bytes | list[bytes]]], size: int, wanted: set[str] | None, first: int
) -> WordVectors:
    starts: dict[str, int] = {}  # token -> its place in `data`
    stand_ins: set[str] = set()  # tokens that so far have another spelling's vector
    data = bytearray()
    for place, (word, numbers) in enumerate(entries):
        if wanted is not None and place < first:
            wanted.add(normalise(word))
        if wanted is None or word in wanted:
            token = word
            if token in starts and token not in stand_ins:
                continue
            stand_ins.discard(token)
        else:
            token = normalise(word)
            if token in starts or token not in wanted:
                continue
            stand_ins.add(token)
        start = starts.setdefault(token, len(data))
        _check_kept(len(starts), size)
        data[start : start + 4 * size] = _vector(word, numbers).tobytes()
    return WordVectors(list(starts), np.frombuffer(data, "<f4").reshape(-1, size))


def _vector(word: str, numbers: bytes | list[bytes]) -> Array:
    try:
        with np.errstate(over="ignore"):
            vector = np.frombuffer(numbers, "<f4") if isinstance(numbers, bytes) else np.array(numbers, "<f4")
        if np.isfinite(vector).all():
            return vector
    except ValueError:
        pass
    raise MinicapsError(f"the vector of {word[:40]!r} holds something that is not a finite number")


def _check_kept(words: int, size: int) -> None:
    if 4 * words * size > MAX_KEPT:
        raise MinicapsError(
            f"the vectors would take over {MAX_KEPT >> 30} GB: name the words that are wanted"
        )
