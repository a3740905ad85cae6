"""English, or Simplified Chinese if MINICAPS_LANGUAGE=zh. The translations are the gettext catalogues in zh/."""

import os
from functools import cache
from pathlib import Path

from minicaps.errors import MinicapsError

CHINESE = Path(__file__).with_name("zh")


def current() -> str:
    """The language in use: "en" or "zh". A locale's name, such as zh_CN, means its language."""
    name = os.environ.get("MINICAPS_LANGUAGE") or "en"
    if name[:2].lower() not in ("en", "zh"):
        raise MinicapsError(f"MINICAPS_LANGUAGE must be en or zh, not {name!r}")
    return name[:2].lower()


def translate(text: str) -> str:
    """Imported as `_`. Values go in afterwards: `_("line {number}").format(number=3)`."""
    if current() == "en":
        return text
    return _all_translations().get(text, text)


@cache
def read_catalogue(path: Path) -> dict[str, str]:
    """English to Chinese, without the translations that are missing or out of date."""
    import polib

    entries = polib.pofile(path.read_text("utf-8-sig")).translated_entries()
    return {entry.msgid: entry.msgstr for entry in entries}


@cache
def _all_translations() -> dict[str, str]:
    return {
        text: chinese
        for path in sorted(CHINESE.glob("*.po"))
        for text, chinese in read_catalogue(path).items()
    }
