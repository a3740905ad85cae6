"""Which column of a table holds the text, and which the label."""

import re
from collections.abc import Sequence

from minicaps.data.corpus import shown
from minicaps.data.formats.table import ANY_TEXT_NAME, LABEL_NAMES, NUMBER, TEXT_NAMES, TITLE_NAME, Table
from minicaps.data.formats.wanted import Wanted, clean_label, key, trim
from minicaps.errors import MinicapsError

Columns = Sequence[Sequence[str]]

_CODE = re.compile(r"[!-~]*\d[!-~]*|[\d\W]+|https?://.*")  # an id, a date or an address: not prose


def choose_columns(table: Table, wanted: Wanted) -> tuple[int, int | None]:
    """The text's and the label's index: as the user said, as in training, by name, or by what the cells hold."""
    header, columns = list(map(key, table.header)), table.sample()
    text = _look_up(wanted.text, "--text-column", table)
    label = _look_up(wanted.label, "--label-column", table)
    if text is not None and text == label:
        raise MinicapsError("--text-column and --label-column name the same column")
    free = [i for i, cells in enumerate(columns) if i not in (text, label) and (header[i] or any(cells))]
    if wanted.like:
        text, label = _as_in_training(header, columns, free, wanted, text, label)
    named_labels = _named(LABEL_NAMES, header, free) if label is None else [label]

    if text is None:
        others = [i for i in free if i not in named_labels]
        named = [i for i in others if re.fullmatch(TEXT_NAMES[0], header[i])]
        if not named and _named(TEXT_NAMES, header, others):
            named = [i for i in others if ANY_TEXT_NAME.fullmatch(header[i])]
        text = _only(_wordiest(named or others, header, columns), "text", table)
    if label is None and not wanted.like:
        labels = named_labels or _repetitive([i for i in free if i != text], columns)
        if all(_same_classes(columns[labels[0]], columns[i]) for i in labels[1:]):
            labels = sorted(labels, key=lambda i: all(map(NUMBER.fullmatch, filter(None, columns[i]))))[:1]
        label = _only(labels, "label", table)  # of a class's number and its name, the name
    return text, label


def _as_in_training(
    header: list[str], columns: Columns, free: list[int], wanted: Wanted, text: int | None, label: int | None
) -> tuple[int | None, int | None]:
    """Columns with the training file's names, or in its places. A label column may be renamed, or missing."""
    trained = list(map(key, wanted.like.get("header", ())))
    same = {r: [i for i in free if header[i] == wanted.trained_name(r) != ""] for r in ("text", "label")}
    if label is None:
        new = same["label"] or [i for i in free if not header[i] or header[i] not in trained]
        shares = {i: wanted.share_of_classes(columns[i]) for i in new}
        likely = [i for i in new if shares[i] > 0.5] or same["label"] or _named(LABEL_NAMES, header, new)
        label = max(likely, key=lambda i: (i == wanted.like.get("label"), shares[i]), default=None)
    if len(header) == len(trained) and label == wanted.like["label"] and not (any(header) and any(trained)):
        same["text"] = [wanted.like["text"]]
    return same["text"][0] if text is None and same["text"] else text, label


def _look_up(choice: str | int | None, option: str, table: Table) -> int | None:
    if choice is None:
        return None
    header = table.header
    matches = [i for i, name in enumerate(header) if isinstance(choice, str) and key(name) == key(choice)]
    if len(matches) > 1:
        raise MinicapsError(f"several columns are called {choice!r}: give {option} a number, from 1")
    if matches:
        return matches[0]
    if str(choice).isdecimal() and 1 <= int(choice) <= len(header):
        return int(choice) - 1
    names = f"{shown(filter(None, header))} or " if any(header) else ""
    raise MinicapsError(f"there is no column {choice!r}: {option} takes {names}1 to {len(header)}")


def _only(candidates: Sequence[int], role: str, table: Table) -> int:
    if len(candidates) == 1:
        return candidates[0]
    which = " or ".join(map(table.describe, sorted(candidates)[:5]))
    cause = f"the {role} could be {which}" if candidates else f"no column looks like the {role}"
    raise MinicapsError(f"{cause}: choose with --{role}-column")


def _named(names: Sequence[str], header: Sequence[str], among: Sequence[int]) -> list[int]:
    matches = ([i for i in among if re.fullmatch(rank, header[i])] for rank in names)
    return next(filter(None, matches), [])


def _wordiest(among: Sequence[int], header: Sequence[str], columns: Columns) -> list[int]:
    """The columns with at least half as much distinct prose as the fullest. A title gives way to a longer text."""
    prose = {i: sum(len(x) for x in set(map(trim, columns[i])) if not _CODE.fullmatch(x[:80])) for i in among}
    most = max(prose.values(), default=0)
    titles = [i for i in among if TITLE_NAME.fullmatch(header[i])]
    bodies = [i for i in among if 2 * prose[i] >= most and i not in titles]
    named = [i for i in bodies if ANY_TEXT_NAME.fullmatch(header[i]) and prose[i] == most]
    return (named if len(bodies) == 1 else []) or [i for i in titles if 1.5 * prose[i] >= most] or bodies


def _repetitive(among: Sequence[int], columns: Columns) -> list[int]:
    """The columns whose values come again, as classes do and ids do not."""
    distinct = {i: len(set(map(trim, columns[i])) - {""}) for i in among}
    rows = {i: sum(map(bool, columns[i])) for i in among}
    for share in (0.5, 0.8):
        if found := [i for i in among if 1 < distinct[i] <= share * rows[i]]:
            return found
    return [i for i in among if 0 < distinct[i] < 10]  # one class, or too few rows to tell


def _same_classes(first: Sequence[str], second: Sequence[str]) -> bool:
    pairs = set(zip(map(clean_label, first), map(clean_label, second), strict=True))
    return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})
