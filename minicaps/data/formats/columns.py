"""Which column of a table holds the text, and which the label."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from minicaps.data.corpus import shown
from minicaps.data.formats.examples import clean_label, trim
from minicaps.errors import MinicapsError


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


# The first set of each pair wins over the second: "label" over "rating", "text" over "title".
TEXT_NAMES = (
    _names("text texts 文本 文字"),
    _names("""sentence review content body comment message tweet question title headline document description
        phrase utterance 内容 內容 正文 评论 評論 句子 标题 標題 评价 问题 新闻 文本内容 评论内容"""),
)
LABEL_NAMES = (
    _names("label labels 标签 標籤"),
    _names("""class category sentiment target topic polarity intent tag tags rating
        类别 類別 分类 分類 类型 類型 情感 主题 主題"""),
)

NUMBER = re.compile(r"[\d\W]+")
_CODE = re.compile(r"[!-~]*\d[!-~]*|[\d\W]+|https?://.*")  # an id, a date or an address: not prose


@dataclass(frozen=True)
class Wanted:
    """The user's choice of columns, by name or by number from 1. None leaves it to us."""

    text: str | int | None = None
    label: str | int | None = None


def key(name: str) -> str:
    """Column names match whatever their case and width."""
    return trim(unicodedata.normalize("NFKC", name[:100])).casefold()


def choose_columns(
    header: Sequence[str], columns: Sequence[Sequence[str]], wanted: Wanted
) -> tuple[int, int]:
    """The text's and the label's index: by the user's word, else by name, else by what the cells hold."""
    text = _look_up(wanted.text, "--text-column", header)
    label = _look_up(wanted.label, "--label-column", header)
    if text is not None and text == label:
        raise MinicapsError("--text-column and --label-column name the same column")
    free = [i for i, cells in enumerate(columns) if i not in (text, label) and (header[i] or any(cells))]
    named_labels = _named(LABEL_NAMES, header, free) if label is None else []

    if text is None:
        others = [i for i in free if i not in named_labels]
        texts = _wordiest(_named(TEXT_NAMES, header, others) or others, columns)
        text = _only(texts, "text", header)
    if label is None:
        labels = named_labels or _repetitive([i for i in free if i != text], columns)
        if all(_same_classes(columns[labels[0]], columns[i]) for i in labels[1:]):
            labels = sorted(labels, key=lambda i: all(map(NUMBER.fullmatch, filter(None, columns[i]))))[:1]
        label = _only(labels, "label", header)  # of a class's number and its name, the name
    return text, label


def describe(index: int, header: Sequence[str]) -> str:
    return f"column {shown([header[index]]) if header[index] else index + 1}"


def _look_up(choice: str | int | None, option: str, header: Sequence[str]) -> int | None:
    if choice is None:
        return None
    matches = [i for i, name in enumerate(header) if isinstance(choice, str) and key(name) == key(choice)]
    if len(matches) > 1:
        raise MinicapsError(f"several columns are called {choice!r}: give {option} a number, from 1")
    if matches:
        return matches[0]
    if str(choice).isdecimal() and 1 <= int(choice) <= len(header):
        return int(choice) - 1
    names = f"{shown(filter(None, header))} or " if any(header) else ""
    raise MinicapsError(f"there is no column {choice!r}: {option} takes {names}1 to {len(header)}")


def _only(candidates: Sequence[int], role: str, header: Sequence[str]) -> int:
    if len(candidates) == 1:
        return candidates[0]
    which = " or ".join(describe(i, header) for i in candidates[:5])
    cause = f"the {role} could be {which}" if candidates else f"no column looks like the {role}"
    raise MinicapsError(f"{cause}: choose with --{role}-column")


def _named(names: Sequence[frozenset[str]], header: Sequence[str], among: Sequence[int]) -> list[int]:
    matches = ([i for i in among if key(header[i]) in rank] for rank in names)
    return next(filter(None, matches), [])


def _wordiest(among: Sequence[int], columns: Sequence[Sequence[str]]) -> list[int]:
    """The columns that hold at least half as much distinct prose as the fullest."""
    prose = {i: sum(len(cell) for cell in set(columns[i]) if not _CODE.fullmatch(cell[:80])) for i in among}
    most = max(prose.values(), default=0)
    return [i for i in among if 2 * prose[i] >= most]


def _repetitive(among: Sequence[int], columns: Sequence[Sequence[str]]) -> list[int]:
    """The columns whose values come again, as classes do and ids do not."""
    distinct = {i: len(set(filter(None, columns[i]))) for i in among}
    rows = {i: sum(map(bool, columns[i])) for i in among}
    for share in (0.5, 0.8):
        if found := [i for i in among if 1 < distinct[i] <= share * rows[i]]:
            return found
    return [i for i in among if 0 < distinct[i] < 10]  # one class, or too few rows to tell


def _same_classes(first: Sequence[str], second: Sequence[str]) -> bool:
    pairs = set(zip(map(clean_label, first), map(clean_label, second), strict=True))
    return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})
