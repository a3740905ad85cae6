"""A folder a class, or a file a class; with train and test above them or not."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from minicaps.data.corpus import Corpus, shown
from minicaps.data.files import (
    NotTextError,
    check_size,
    decode,
    encoding_of,
    lines_of,
    read_bytes,
)
from minicaps.data.formats import single_file
from minicaps.data.formats.columns import Wanted
from minicaps.data.formats.examples import Example, collect
from minicaps.errors import MinicapsError, naming

_LITTER = re.compile(r"\..*|~\$.*|.*~|__macosx|__pycache__|thumbs\.db|desktop\.ini", re.IGNORECASE)
_ABOUT = re.compile(r"(.*\.)?(readme|licen[cs]e)(\..*)?", re.IGNORECASE)
_PART = re.compile(r"(?:^|[._-])(train|test|dev|val|valid|validation)(?:ing)?(?:$|[._-])", re.IGNORECASE)
_TABLE = re.compile(r".*\.(csv|tsv|xlsx|jsonl?)(\.gz)?", re.IGNORECASE)


def read(path: Path, wanted: Wanted, encoding: str | None) -> Corpus:
    """Read a folder, or the file that stands in its place."""
    with naming(path):
        entries = _entries(path) if path.is_dir() else None
    if entries is None:
        return single_file.read(path, wanted, encoding)
    folders = [entry for entry in entries if entry.is_dir()]
    files = [entry for entry in entries if entry.is_file() and not _ABOUT.fullmatch(entry.name)]

    train, test = (
        [entry for entry in folders or files if _part(entry) == part] for part in ("train", "test")
    )
    # Without a test set or folders of its own beside it, "train" may be a class, like "bus".
    if len(train) == 1 and len(test) <= 1 and (test or _has_folders(train[0])):
        corpus = read(train[0], wanted, encoding)
        corpus.test = read(test[0], wanted, encoding) if test else None
        used = train + test
    elif len(folders or files) == 1 and (not folders or _has_folders(folders[0])):
        used = folders or files
        corpus = read(used[0], wanted, encoding)
    elif folders:
        used = [folder for folder in folders if folder.name != "unsup"]  # aclImdb's unlabelled reviews
        corpus = _folder_a_class(path, used, encoding)
    else:
        used = files
        corpus = _file_a_class(path, files, encoding)
    if others := [entry.name for entry in folders + files if entry not in used]:
        corpus.skipped[f"other files and folders ({shown(others)})"] += len(others)
    return corpus


def _folder_a_class(root: Path, folders: list[Path], encoding: str | None) -> Corpus:
    with naming(root):
        labels = {path: folder.name for folder in folders for path in _files_below(folder)}
        files = _read_texts(root, list(labels), encoding)
        examples = ((path.name, text, labels[path]) for path, (text, _) in files.items())
        return _noted(collect(examples, "a folder a class"), list(labels), files)


def _file_a_class(root: Path, paths: list[Path], encoding: str | None) -> Corpus:
    def examples() -> Iterator[Example]:
        for path, (text, _) in files.items():
            name = path.name
            if _TABLE.fullmatch(name) or single_file.holds_labels(text):
                raise MinicapsError(f"{name} is not a plain list of texts: give the path of one file")
            for number, line in enumerate(lines_of(text), 1):
                if line.strip():
                    yield f"{name}, line {number}", line, labels[path]

    # pos.txt and neg.txt differ before the dot; reviews.pos and reviews.neg after it.
    names = {path: Path(path.name.removesuffix(".gz")) for path in paths}
    by_suffix = len({name.stem for name in names.values()}) == 1
    labels = {path: name.suffix[1:] if by_suffix else name.stem for path, name in names.items()}
    with naming(root):
        parts = [path.name for path in paths if _part(path)]
        if len(parts) > 1:
            raise MinicapsError(
                f"{shown(parts)} are named like parts of a corpus, not classes: give one file"
            )
        files = _read_texts(root, paths, encoding)
        corpus = _noted(collect(examples(), "a file a class"), paths, files)
        if len(corpus.texts) < 2 * len(set(corpus.labels)):
            raise MinicapsError("each file holds one text, so this is one class: give the folder above it")
    return corpus


def _read_texts(root: Path, paths: list[Path], encoding: str | None) -> dict[Path, tuple[str, str]]:
    """The text and the encoding of each file that is text."""
    check_size(sum(path.stat().st_size for path in paths))
    files, size = {}, 0
    for path in paths:
        with suppress(NotTextError), naming(path.relative_to(root)):
            data = read_bytes(path)
            size += len(data)
            check_size(size)
            if encoding and "\0" in data[:512].decode(encoding_of(data, encoding), "ignore").rstrip("\0"):
                continue  # a picture, which a given encoding might decode
            files[path] = decode(data, encoding)
    return files


def _encodings(files: dict[Path, tuple[str, str]]) -> list[str]:
    return [name for name, _ in Counter(name for _, name in files.values()).most_common()]


def _noted(corpus: Corpus, paths: list[Path], files: dict[Path, tuple[str, str]]) -> Corpus:
    corpus.encoding = ", ".join(_encodings(files))
    corpus.skipped += Counter({"files that are not text": len(paths) - len(files)})
    return corpus


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not _LITTER.fullmatch(entry.name))


def _files_below(folder: Path) -> Iterator[Path]:
    for entry in _entries(folder):
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink():  # a link may lead in a circle
            yield from _files_below(entry)


def _has_folders(path: Path) -> bool:
    with naming(path):
        return path.is_dir() and any(entry.is_dir() for entry in _entries(path))


def _part(path: Path) -> str:
    """The word train for train/, train.csv or news-train.tsv; "" for a name that speaks of no such part."""
    match = _PART.search(path.name)
    return match[1].lower() if match else ""
