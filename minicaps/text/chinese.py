"""Chinese is written without gaps (分词, word segmentation, puts them in)."""

import functools
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import regex

# Unicode's Han script, as ranges for `re`, which is quicker than `regex`.
_CHARACTERS = np.arange(0x40000, dtype="<u4").tobytes().decode("utf-32-le", "ignore")
HAN = "".join(f"{run[0]}-{run[-1]}" for run in regex.findall(r"\p{Han}+", _CHARACTERS))
HAN_RUN = re.compile(f"[{HAN}]+")
_GAP = re.compile(rf"[{HAN}]\s+(?=[{HAN}])")
_LONGEST_WORD = 16


def looks_segmented(text: str) -> bool:
    """Words average two characters, so segmented text has a gap after every four at the least."""
    return 4 * len(_GAP.findall(text)) >= len("".join(HAN_RUN.findall(text)))


def lexicon_of(texts: Sequence[str]) -> tuple[str, ...]:
    """The Chinese words of a corpus that is already segmented; nothing for any other corpus."""
    sample = [text[:200] for text in texts[:: len(texts) // 2000 + 1]]
    chinese = [text for text in sample if HAN_RUN.search(text)]
    if sum(len(text) for text in chinese if looks_segmented(text)) <= 0.8 * sum(map(len, chinese)):
        return ()
    words = {word for text in texts for word in HAN_RUN.findall(text)}
    return tuple(sorted(word for word in words if len(word) <= _LONGEST_WORD))


def cut_by_lexicon(run: str, lexicon: Collection[str]) -> Iterator[str]:
    """Maximum matching (最大匹配): take the longest known word, or else one character, and repeat."""
    start = 0
    while start < len(run):
        end = min(start + _LONGEST_WORD, len(run))
        while end > start + 1 and run[start:end] not in lexicon:
            end -= 1
        yield run[start:end]
        start = end


def cut_by_jieba(run: str) -> list[str]:
    """The likeliest words under jieba's dictionary."""
    words: list[str] = _jieba().cut(run)
    return words


@functools.cache
def _jieba() -> Any:
    """jieba's Rust edition. A segmenter of our own, so that words which a program adds do not change our tokens."""
    import rjieba

    return rjieba.Jieba()
