"""From a text to its tokens."""

import html
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, pairwise
from numbers import Integral
from typing import Literal, Self

import regex

from minicaps.errors import MinicapsError
from minicaps.text import chinese

_ENTITY = re.compile(r"&#?\w{1,32};|&nbsp")
_MARKUP = re.compile(r"</?[a-z][a-z0-9]*(?:\s+[\w:-]+=[^<>]{0,200})?\s*+/?>|\x1b\[[0-9;]*m")  # tags, colours
_WRITTEN_BREAK = re.compile(r"(\b[C-H]:\\\S+)|(?:\\r)?\\n")  # but C:\new is a path
_APOSTROPHE = re.compile(r"[’`´‘ʼ′](?:(?<=’)|(?<=\w.)(?=\w))")  # look-alikes count only inside a word

# Classes of characters, by their Unicode properties. Thai, Lao, Khmer, Burmese and Japanese kana have no gaps.
_GAPLESS = r"[\p{Line_Break=Complex_Context}[\p{scx=Hiragana}\p{scx=Katakana}&&\p{Letter}]--\p{Han}]"
_LETTER = rf"[\p{{Letter}}\p{{Number}}\p{{Mn}}\p{{Mc}}--\p{{Variation_Selector}}--\p{{Han}}--{_GAPLESS}]"
_EMOJI = r"[\p{Extended_Pictographic}\p{Emoji_Presentation}\p{InMiscellaneousSymbols}\p{InDingbats}--[©®]]"
_SIGN = rf"[!?%\p{{Currency_Symbol}}]|\p{{Regional_Indicator}}{{2}}|{_EMOJI}\p{{InTags}}*"  # flags have parts
_ENDING = r"n't|'(?:s|re|ve|ll|d|m)\b"

# Any other punctuation only separates.
_WORD = regex.compile(rf"(?V1)(?=\S)(?:\p{{Han}}{{1,100}}|{_ENDING}|{_LETTER}{{1,40}}|{_GAPLESS}+|{_SIGN})")
_ASCII_WORD = re.compile(rf"{_ENDING}|[0-9a-z]{{1,40}}|[!?%$]")  # the same for ASCII, and twice as quick
_GAPLESS_RUN = regex.compile(f"(?V1){_GAPLESS}+")
_CHARACTER = regex.compile(r"[^\s\p{Control}\p{Format}\p{Surrogate}]")


def normalise(text: str) -> str:
    """One spelling for what reads the same: no HTML, no full-width letters, lower case."""
    if "\\" in text:
        text = _WRITTEN_BREAK.sub(lambda found: found[1] or " ", text)
    if "`" in text or not text.isascii():
        text = unicodedata.normalize("NFKC", _APOSTROPHE.sub("'", text))
    if "&" in text:
        text = _APOSTROPHE.sub("'", _ENTITY.sub(lambda entity: html.unescape(entity[0]), text))
    return _MARKUP.sub(" ", text.lower()) if "<" in text or "\x1b" in text else text.lower()


def _words(text: str) -> list[str]:
    """Chinese is left in whole runs."""
    text = text.replace("n't", " n't")
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return _WORD.findall(_GAPLESS_RUN.sub(_pairs, text))


def _pairs(run: regex.Match[str]) -> str:
    """With no dictionary to find the words, overlapping pairs of letters stand for them."""
    letters = regex.findall(r"\X", run[0])  # each with its marks
    return " ".join(map("".join, pairwise(letters))) or run[0]


@dataclass(frozen=True)
class Tokenizer:
    """Cuts a text into at most `max_tokens` tokens. Every field is JSON data."""

    unit: Literal["words", "characters"] = "words"
    max_tokens: int = 512
    keep: Literal["start", "end"] = "start"
    stop_words: tuple[str, ...] = ()
    lexicon: tuple[str, ...] = field(default=(), repr=False)  # see `fitted_to`

    def __post_init__(self) -> None:
        if self.unit not in ("words", "characters"):
            raise MinicapsError(f"unit must be 'words' or 'characters', not {self.unit!r}")
        if self.keep not in ("start", "end"):
            raise MinicapsError(f"keep must be 'start' or 'end', not {self.keep!r}")
        limit: object = self.max_tokens
        if not isinstance(limit, Integral) or isinstance(limit, bool) or not 1 <= int(limit) <= 1_000_000:
            raise MinicapsError(f"max_tokens must be a whole number from 1 to 1,000,000, not {limit!r}")
        object.__setattr__(self, "max_tokens", int(limit))  # JSON cannot hold NumPy's integers
        for name in ("stop_words", "lexicon"):
            words = getattr(self, name)
            if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
                raise MinicapsError(f"{name} must be a list of strings")
            object.__setattr__(self, name, tuple(words))

    def fitted_to(self, training_texts: Sequence[str]) -> Self:
        """Learn the words of Chinese that came segmented, so as to cut later, raw text the same way."""
        return replace(self, lexicon=chinese.lexicon_of(training_texts) if self.unit == "words" else ())

    def __call__(self, text: str) -> list[str]:
        return self._tokenize(text)[0]

    def tokenize_all(self, texts: Sequence[str]) -> tuple[list[list[str]], int]:
        """The tokens of each text, and how many texts were longer than the limit."""
        results = [self._tokenize(text) for text in texts]
        return [tokens for tokens, _ in results], sum(was_cut for _, was_cut in results)

    def _tokenize(self, text: str) -> tuple[list[str], bool]:
        """Look only at as much of the text as the limit needs."""
        wanted = self.max_tokens + 8  # a few spare, as the window's edge may fall inside a word or a tag
        width = 6 * wanted
        while True:
            window = text[:width] if self.keep == "start" else text[-width:]
            tokens = list(islice(self._tokens_from_kept_side(normalise(window)), wanted))
            if len(tokens) == wanted or width >= len(text):
                break
            width *= 4
        kept = list(map(sys.intern, tokens[: self.max_tokens]))  # a corpus then holds each word once
        return kept if self.keep == "start" else kept[::-1], len(tokens) > self.max_tokens

    def _tokens_from_kept_side(self, text: str) -> Iterable[str]:
        by_word = self.unit == "words"
        pieces = _words(text) if by_word else _CHARACTER.findall(text)
        tokens: Iterable[str] = pieces if self.keep == "start" else reversed(pieces)
        has_chinese = by_word and not text.isascii() and chinese.HAN_RUN.search(text)
        if has_chinese and not (self.lexicon and chinese.looks_segmented(text)):
            tokens = self._segmented(tokens)
        return (token for token in tokens if token not in self._stop_set) if self.stop_words else tokens

    def _segmented(self, pieces: Iterable[str]) -> Iterator[str]:
        for piece in pieces:
            if not chinese.HAN_RUN.match(piece[:1]):
                yield piece
                continue
            words = (
                chinese.cut_by_lexicon(piece, self._lexicon_set)
                if self.lexicon
                else chinese.cut_by_jieba(piece)
            )
            yield from words if self.keep == "start" else reversed(list(words))

    @cached_property
    def _stop_set(self) -> frozenset[str]:
        return frozenset(map(normalise, self.stop_words))

    @cached_property
    def _lexicon_set(self) -> frozenset[str]:
        return frozenset(self.lexicon)
