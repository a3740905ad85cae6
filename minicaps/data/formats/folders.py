"""A folder a class, or a file a class; with train and test above them or not."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from minicaps.data.corpus import Corpus, shown
from minicaps.data.encodings import NotTextError, decode, encoding_of
from minicaps.data.files import check_size, lines_of, read_bytes
from minicaps.data.formats import single_file
from minicaps.data.formats.examples import Example, collect
from minicaps.data.formats.wanted import Several, Wanted
from minicaps.errors import MinicapsError, naming

_LITTER = re.compile(r"\..*|~\$.*|.*~|__macosx|__pycache__|thumbs\.db|desktop\.ini", re.IGNORECASE)
_ABOUT = re.compile(r"(.*\.)?(readme|licen[cs]e)(\..*)?", re.IGNORECASE)
_PART = re.compile(r"(?:^|[._-])(train|test|dev|val|valid|validation)(?:ing)?(?:$|[._-])", re.IGNORECASE)
_TABLE = re.compile(r".*\.(csv|tsv|xlsx|jsonl?|parquet)", re.IGNORECASE)
_PACKED = re.compile(r"\.(gz|bz2|xz|zip)$")


def read(path: Path, wanted: Wanted) -> Corpus:
    """Read a folder, or the file that stands in its place."""
    with naming(path):
        entries = _entries(path) if path.is_dir() else None
    if entries is None:
        return single_file.read(path, wanted)
    folders = [entry for entry in entries if entry.is_dir()]
    files = [entry for entry in entries if entry.is_file() and not _ABOUT.fullmatch(entry.name)]

    train, *held_out = ([e for e in folders or files if _part(e) == x] for x in ("train", "test", "dev"))
    tests = [found[0] for found in held_out if len(found) == 1]
    # Without a test set or folders of its own beside it, "train" may be a class, like "bus".
    if len(train) == 1 and len(held_out[0]) <= 1 and (tests or _has_parts(train[0])):
        corpus, used = read(train[0], wanted), train
        like = replace(wanted, text=None, label=None, like=corpus.layout())
        for test in tests:  # many test sets keep their labels secret; the validation set then stands in
            if corpus.test is None:
                corpus.take_test(read(test, like), test.name)
                used.append(test)
    elif len(folders or files) == 1 and (not folders or _has_parts(folders[0])):
        used = folders or files
        corpus = read(used[0], wanted)
    else:
        used = [folder for folder in folders if folder.name != "unsup"] if folders else files  # as in aclImdb
        with naming(path):
            corpus = _folder_a_class(path, used, wanted) if folders else _file_a_class(path, used, wanted)
    if others := [entry.name for entry in folders + files if entry not in used]:
        corpus.skipped[f"other files and folders ({shown(others)})"] += len(others)
    return corpus


def _folder_a_class(root: Path, folders: list[Path], wanted: Wanted) -> Corpus:
    labels = {path: Several([folder.name]) for folder in folders for path in _files_below(folder)}
    texts, corpus = _read_texts(root, list(labels), wanted, "a folder a class")
    return collect(((str(path), text, labels[path]) for path, text in texts.items()), wanted, corpus)


def _file_a_class(root: Path, paths: list[Path], wanted: Wanted) -> Corpus:
    def examples() -> Iterator[Example]:
        for path, text in texts.items():
            if single_file.holds_labels(text):
                raise MinicapsError(f"{path.name} is not a plain list of texts: give the path of one file")
            label = Several([names[path].suffix[1:] if by_suffix else names[path].stem])
            lines = enumerate(lines_of(text), 1)
            yield from ((f"{path.name}, line {n}", line, label) for n, line in lines if line.strip())

    # pos.txt and neg.txt differ before the dot; reviews.pos and reviews.neg after it.
    names = {path: Path(_PACKED.sub("", path.name)) for path in paths}
    by_suffix = len({name.stem for name in names.values()}) == 1
    if len(parts := [path.name for path in paths if _part(path)]) > 1:
        raise MinicapsError(f"{shown(parts)} are named like parts of a corpus, not classes: give one file")
    if tables := [path.name for path in paths if _TABLE.fullmatch(names[path].name)]:
        raise MinicapsError(f"{tables[0]} is not a plain list of texts: give the path of one file")
    texts, corpus = _read_texts(root, paths, wanted, "a file a class")
    collect(examples(), wanted, corpus)
    if len(corpus.texts) < 2 * len(corpus.class_sizes()):
        raise MinicapsError("each file holds one text, so this is one class: give the folder above it")
    return corpus


def _read_texts(root: Path, paths: list[Path], wanted: Wanted, format: str) -> tuple[dict[Path, str], Corpus]:
    """The text of each file that is text, and an empty corpus that says how they were read."""
    check_size(sum(path.stat().st_size for path in paths))
    files, size = {}, 0
    for path in paths:
        with suppress(NotTextError), naming(path.relative_to(root)):
            data = read_bytes(path)
            check_size(size := size + len(data))
            found = encoding_of(data, wanted.encoding)  # a given one may decode a picture too
            if not wanted.encoding or "\0" not in data[:512].decode(found, "ignore").rstrip("\0"):
                files[path] = data, found
    # One short line says little about its encoding, so such files are judged together.
    short = {path: data for path, (data, found) in files.items() if len(data) < 200 and "utf" not in found}
    shared = encoding_of(b"\n".join(short.values()), wanted.encoding)
    texts, encodings = {}, Counter[str]()
    for path, (data, found) in files.items():
        with naming(path.relative_to(root)):
            texts[path], found = decode(data, shared if path in short else found)
        encodings[found] += 1
    skipped = +Counter({"files that are not text": len(paths) - len(texts)})
    return texts, Corpus(format=format, encoding=", ".join(dict(encodings.most_common())), skipped=skipped)


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not _LITTER.fullmatch(entry.name))


def _files_below(folder: Path) -> Iterator[Path]:
    for entry in _entries(folder):
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink():  # a link may lead in a circle
            yield from _files_below(entry)


def _has_parts(path: Path) -> bool:
    with naming(path):
        return path.is_dir() and any(entry.is_dir() or _part(entry) == "train" for entry in _entries(path))


def _part(path: Path) -> str:
    """The word train for train/, train.csv or news-train.tsv; "" for a name that speaks of no such part."""
    match = _PART.search(path.name)
    return re.sub("val.*", "dev", match[1].lower()) if match else ""
