"""The little that the lessons share and do not teach: printing, pictures and example texts."""

import csv
import io
import os
import re
import sys
import textwrap
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from minicaps.data.named import rotten_tomatoes
from minicaps.data.partition import Partition
from minicaps.text.chinese import HAN
from minicaps.text.tokens import Tokenizer
from minicaps.text.vocabulary import Vocabulary
from minicaps.training.trainer import Examples
from minicaps.visual import style

Size = TypeVar("Size")

QUICK = os.environ.get("MINICAPS_QUICK") == "1"
_WIDTH = 88
_CHINESE_TERM = re.compile(rf" \([\w-]*[{HAN}][\w-]*\)")  # as in "capsule (胶囊)"


def start(title: str) -> None:
    """Set the style of pictures and numbers, make printing safe under any encoding, and print the title."""
    matplotlib.rcParams.update(style.settings())
    np.set_printoptions(precision=3, suppress=True, linewidth=100)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe is not UTF-8 unless told so
        sys.stdout.reconfigure(
            encoding=None if "PYTHONIOENCODING" in os.environ else "utf-8", errors="replace"
        )
    print(f"{_printable(title)}\n{'=' * _WIDTH}")
    if QUICK:
        say("MINICAPS_QUICK=1: experiments run at a reduced size, so their numbers mean little.")


def size(full: Size, quick: Size) -> Size:
    """`full`, unless MINICAPS_QUICK=1 asks for a run that only shows that the lesson works."""
    return quick if QUICK else full


def heading(title: str) -> None:
    print(f"\n{_printable(title)}\n{'-' * _WIDTH}")


def say(paragraph: str) -> None:
    """Print prose, wrapped."""
    print(textwrap.fill(_printable(" ".join(paragraph.split())), _WIDTH, break_on_hyphens=False))


def exercises(names: str) -> None:
    """Point to the exercises that go with this lesson."""
    print("\nThen write it yourself, unaided. The checker names the usual mistakes:")
    print(f"    minicaps check lessons/exercises/exercises.py --only {names}")


def can_print(text: str) -> bool:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "replace").decode(encoding) == text


def _printable(text: str) -> str:
    """Where the output cannot hold Chinese, the English term stands alone."""
    return text if can_print(text) else _CHINESE_TERM.sub("", text)


def output_path(name: str) -> Path:
    """A file in $MINICAPS_LESSON_OUTPUT, or else in `output` beside the lesson, or beside the notebook."""
    script = Path(getattr(sys.modules["__main__"], "__file__", None) or "notebook")
    folder = Path(os.environ.get("MINICAPS_LESSON_OUTPUT") or script.parent / "output").expanduser().resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name


def figure(rows: int, columns: int, inches: tuple[float, float], **options: Any) -> tuple[Figure, Any]:
    """As `pyplot.subplots`, but with no window behind it."""
    page = Figure(figsize=inches)
    return page, page.subplots(rows, columns, **options)


def arrow(axes: Any, tip: ArrayLike, colour: str, width: float = 2, tail: ArrayLike = (0, 0)) -> None:
    look = {"arrowstyle": "-|>", "color": colour, "lw": width, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", np.asarray(tip), np.asarray(tail), arrowprops=look | {"mutation_scale": 10 + 2 * width})


def show(page: Figure, name: str) -> None:
    """Save the picture as `name`.png and say where. A notebook shows it too."""
    path = style.save(page, output_path(f"{name}.png"))
    print(f"[picture: {path}]")
    if (ipython := sys.modules.get("IPython")) and ipython.get_ipython():
        ipython.display.display(ipython.display.Image(filename=str(path)))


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
