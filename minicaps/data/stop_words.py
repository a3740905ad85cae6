"""Stop words (停用词): words so common that they say little about a text's class."""

import os
from pathlib import Path

from minicaps.data.encodings import decode
from minicaps.data.files import read_bytes
from minicaps.errors import naming

# Model-written. Unlike the usual lists these hold no negation and no "but", which turn a text's meaning.
_ENGLISH = """a an the this that these those i me my we us our you your he him his she her it its they them
    their am is are was were be been being has have had do does did 's 're 've 'm of to in on at by for with
    from into as and or there"""
_CHINESE = """的 地 得 了 着 过 是 在 和 与 及 或 也 就 都 而 之 其 这 那 这个 那个 这些 那些 一个 我 你 他
    她 它 我们 你们 他们 把 被 对 从 向 于 以 为 等 啊 吧 呢 呀"""

BUILT_IN = {"english": tuple(_ENGLISH.split()), "chinese": tuple(_CHINESE.split())}


def read_stop_words(path_or_name: str | os.PathLike[str]) -> tuple[str, ...]:
    """The words of a file, with blanks or line ends between them; or the list `english` or `chinese`."""
    if isinstance(path_or_name, str) and path_or_name in BUILT_IN:
        return BUILT_IN[path_or_name]
    with naming(path_or_name):
        return tuple(dict.fromkeys(decode(read_bytes(Path(path_or_name)))[0].split()))
