"""A lesson runs in English. What it shows is translated on the way out, so its code needs no marks."""

import re
from collections.abc import Callable, Mapping

from matplotlib.axis import Axis
from matplotlib.category import StrCategoryFormatter
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, Formatter, FuncFormatter

from minicaps.visual import style

PLACEHOLDER = re.compile(r"\{[^{}]*\}")


class Translator:
    """With the entry "length {n:.2f}" -> "模长 {n:.2f}", it turns "length 0.50" into "模长 0.50"."""

    def __init__(self, catalogue: Mapping[str, str]) -> None:
        self.catalogue = catalogue
        templates = sorted(filter(PLACEHOLDER.search, catalogue), key=lambda t: -len(PLACEHOLDER.sub("", t)))
        self.patterns = {template: _pattern(template) for template in templates}  # the most exact first

    def __call__(self, text: str) -> str:
        """A text that the catalogue lacks, such as a number or a sentence of a corpus, stays as it is."""
        if (plain := " ".join(text.split())) in self.catalogue:
            return text if self.catalogue[plain] == plain else self.catalogue[plain]
        for template, pattern in self.patterns.items():
            if match := pattern.fullmatch(text):
                return self._fill(template, match.groups())
        if all(part in self.catalogue for part in plain.split(", ")):
            return "、".join(map(self, plain.split(", ")))
        return text

    def _fill(self, template: str, values: tuple[str, ...]) -> str:
        named = dict(zip(PLACEHOLDER.findall(template), map(self, values), strict=True))
        return PLACEHOLDER.sub(lambda name: named.get(name[0], name[0]), self.catalogue[template])


def relabel(figure: Figure, translate: Callable[[str], str]) -> None:
    """Without a font for Chinese, the labels stay English."""
    if not style.can_draw("胶囊"):
        return

    def translated(names: Formatter) -> Formatter:
        return FuncFormatter(lambda x, place: translate(str(names(x, place))))

    for label in figure.findobj(Text):
        label.set_text(translate(label.get_text()))
    for axis in figure.findobj(Axis):  # ticks get their labels anew at each drawing
        names = axis.get_major_formatter()
        if isinstance(names, FixedFormatter | FuncFormatter | StrCategoryFormatter):
            axis.set_major_formatter(translated(names))


def _pattern(template: str) -> re.Pattern[str]:
    """A placeholder that appears twice must match the same text twice."""
    names = PLACEHOLDER.findall(template)
    values = [
        f"(?P<p{n}>.*?)" if names.index(name) == n else f"((?P=p{names.index(name)}))"
        for n, name in enumerate(names)
    ]
    parts = (re.escape(part).replace(r"\ ", r"\s+") for part in PLACEHOLDER.split(template))
    return re.compile("".join(map(str.__add__, parts, [*values, ""])), re.DOTALL)
