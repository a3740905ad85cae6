"""Users' text in a terminal."""

import functools
import unicodedata


@functools.lru_cache(maxsize=1024)  # labels come again and again
def one_line(text: str) -> str:
    """Tabs, line ends and terminal codes spelled out, so that the text stays one field and commands nothing."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Zl", "Zp") else c for c in text)


def width(text: str) -> int:
    """In columns: a Chinese character takes two."""
    return len(text) + sum(unicodedata.east_asian_width(c) in "WF" for c in text)
