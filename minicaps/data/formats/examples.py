"""What holds for every format: what a label is, and which rows are no examples."""

import functools
import re
import unicodedata
from collections.abc import Iterable

from minicaps.data import limits
from minicaps.data.corpus import Corpus, shown
from minicaps.data.files import check_size
from minicaps.errors import MinicapsError

Example = tuple[str, str, str]  # where it stands ("line 7"), its text, its label

_WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0+")


def collect(examples: Iterable[Example], format: str) -> Corpus:
    """A corpus of the examples that have both a text and a label. The others are counted."""
    corpus = Corpus(format=format)
    first_seen: dict[str, str] = {}
    size = 0
    for where, text, label in examples:
        if max(len(text), len(label)) > limits.TEXT_LENGTH:
            raise MinicapsError(
                f"{where}: the text is longer than the limit of {limits.TEXT_LENGTH >> 20} MB"
            )
        text, label = trim(text), clean_label(label)
        if not text or not label:
            corpus.skipped[f"rows with no {'label' if text else 'text'}"] += 1
            continue
        first_seen.setdefault(label, where)
        if len(first_seen) > limits.CLASSES:
            raise MinicapsError(
                f"{where}: more classes than the limit of {limits.CLASSES:,}; if this is the wrong column, "
                "give --label-column"
            )
        size += len(text)
        check_size(size)
        corpus.texts.append(text)
        corpus.labels.append(label)

    for label, where in first_seen.items():
        if re.search("[\\ud800-\\udfff]", label):  # how Python hands on a file name that it cannot decode
            raise MinicapsError(f"the name {shown([label])} is not in this system's encoding: rename it")
        parts = [part.strip(" []'\"") for part in re.split("[,;|，；、]", label)]
        is_list = label.startswith(("['", '["'))
        if len(parts) > 1 and (is_list or all(part in first_seen for part in parts)):
            raise several_labels(where, parts)
    return corpus


def trim(cell: str) -> str:
    """Without blanks around it, the invisible ones included."""
    return cell.strip().strip("\ufeff\u200b").strip()


@functools.lru_cache(maxsize=4096)
def clean_label(label: str) -> str:
    """A label is a name and keeps its spelling, except that 1.0 is 1."""
    label = unicodedata.normalize("NFC", trim(label))
    whole = _WHOLE_NUMBER.fullmatch(label)
    return whole[1] if whole else label


def several_labels(where: str, labels: Iterable[str]) -> MinicapsError:
    return MinicapsError(f"{where} has several labels ({shown(labels)}), but each text needs exactly one")
