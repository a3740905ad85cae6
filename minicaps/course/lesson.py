"""The little that the lessons share and do not teach: printing, pictures and example texts."""

import csv
import io
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from minicaps.course.screen import Screen
from minicaps.data.named import rotten_tomatoes
from minicaps.data.partition import Partition
from minicaps.language import translate as _
from minicaps.text.tokens import Tokenizer
from minicaps.text.vocabulary import Vocabulary
from minicaps.training.examples import Examples
from minicaps.visual import style

Size = TypeVar("Size")

QUICK = os.environ.get("MINICAPS_QUICK") == "1"
screen = Screen()


def start(chinese: Mapping[str, str] | None = None) -> None:
    """Set the style of pictures and numbers. From here on, a script prints its Markdown cells as it passes them.

    A notebook has no catalogue beside it, so it brings its own translations as `chinese`.
    """
    matplotlib.rcParams.update(style.settings())
    np.set_printoptions(precision=3, suppress=True, linewidth=100)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe is not UTF-8 unless told so
        sys.stdout.reconfigure(
            encoding=None if "PYTHONIOENCODING" in os.environ else "utf-8", errors="replace"
        )
    screen.open(sys._getframe(1), chinese)
    if QUICK:
        say(_("MINICAPS_QUICK=1: experiments run at a reduced size, so their numbers mean little."))


def size(full: Size, quick: Size) -> Size:
    """`full`, unless MINICAPS_QUICK=1 asks for a run that only shows that the lesson works."""
    return quick if QUICK else full


def say(paragraph: str) -> None:
    """Prose that holds a result."""
    screen.paragraph(paragraph)


def table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    screen.table([list(header), *([str(cell) for cell in row] for row in rows)])


def verbatim(value: object) -> None:
    """As `print`, for what is the same in every language: an array, a command, a text of a corpus."""
    screen.verbatim(str(value))


def finish(exercises: str = "") -> None:
    """A lesson's last line. It names the exercises that go with the lesson."""
    screen.catch_up()
    if exercises:
        say(_("Now write it yourself, without looking at the lesson. The checker names the usual mistakes:"))
        verbatim(f"    minicaps check lessons/exercises/exercises.py --only {exercises}")


def figure(rows: int, columns: int, inches: tuple[float, float], **options: Any) -> tuple[Figure, Any]:
    """As `pyplot.subplots`, but with no window behind it."""
    page = Figure(figsize=inches)
    return page, page.subplots(rows, columns, **options)


def arrow(axes: Any, tip: ArrayLike, colour: str, width: float = 2, tail: ArrayLike = (0, 0)) -> None:
    look = {"arrowstyle": "-|>", "color": colour, "lw": width, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", np.asarray(tip), np.asarray(tail), arrowprops=look | {"mutation_scale": 10 + 2 * width})


def show(page: Figure, name: str) -> None:
    """Save the picture as `name`.png and say where. A notebook shows it too."""
    screen.picture(page, name)


def interactive(name: str, write: Callable[[Path], object]) -> None:
    """The same for a web page, which `write(path)` makes."""
    screen.page(write, name)


@dataclass(frozen=True)
class Reviews:
    vocabulary: Vocabulary
    training: Examples
    validation: Examples
    test: Examples
    classes: tuple[str, str] = ("negative", "positive")


def film_reviews() -> Reviews:
    """Rotten Tomatoes sentences (Pang and Lee 2005) as word numbers, split 16:4:5. Lesson 09 shows how."""
    partition, tokenizer = Partition.of(rotten_tomatoes()), Tokenizer()
    parts = partition.training, partition.validation, partition.test
    tokens = [tokenizer.tokenize_all(part.texts)[0] for part in parts]
    vocabulary = Vocabulary.build(tokens[0], min_count=2)
    training, validation, test = (
        Examples(list(map(vocabulary.encode, texts)), np.array(list(map(Reviews.classes.index, part.labels))))
        for texts, part in zip(tokens, parts, strict=True)
    )
    return Reviews(vocabulary, training, validation, test)


class Headline(NamedTuple):
    label: str
    text: str
    english: str


def headlines() -> list[Headline]:
    """Invented Chinese headlines, model-written and model-labelled: for showing, never for measuring accuracy."""
    lines = (files("minicaps.course") / "model_written_headlines.tsv").read_text("utf-8").splitlines()
    return [Headline(*row) for row in csv.reader(lines[1:], delimiter="\t")]
