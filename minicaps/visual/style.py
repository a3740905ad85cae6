"""What every picture shares: colours, fonts, and saving. No window ever opens."""

import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from minicaps.data.writing import PathLike, write_atomically

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#777777",
)
COLOURS = [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY]

FONT_HINT = (
    "No installed font has all these characters, so the picture uses stand-ins. Noto Sans CJK has Chinese."
)
_CHINESE_FONTS = (
    "Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "Microsoft YaHei", "PingFang SC", "Hiragino Sans GB",
    "SimHei", "WenQuanYi Zen Hei", "WenQuanYi Micro Hei", "Noto Sans CJK JP", "Arial Unicode MS", "Droid Sans Fallback",
)  # fmt: skip


@cache
def fonts() -> list[str]:
    """matplotlib's own font, and after it an installed one with Chinese, if there is one."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *[name for name in _CHINESE_FONTS if name in installed][:1]]


@cache
def _drawable() -> frozenset[int]:
    files = (font_manager.findfont(font_manager.FontProperties(family=[name])) for name in fonts())
    return frozenset(code for file in files for code in font_manager.get_font(file).get_charmap())


def can_draw(text: str) -> bool:
    """False if a character would come out as an empty box."""
    return all(ord(character) in _drawable() for character in text)


def drawable(labels: Sequence[str], stand_in: str = "class", longest: int = 24) -> list[str]:
    """Users' labels, on one short line each. If the fonts lack a character: what is left, after a number."""
    lines = [" ".join(label.split()) for label in labels]
    if not can_draw("".join(lines)):
        lines = [
            f"{stand_in} {n} {''.join(filter(can_draw, line)).strip()}".strip()
            for n, line in enumerate(lines, 1)
        ]
    return [line if len(line) <= longest else f"{line[: longest - 1]}…" for line in lines]


def settings(users_text: bool = False) -> dict[Any, Any]:
    """For `matplotlib.rc_context`, or `matplotlib.rcParams.update` in a script."""
    return {
        "font.family": fonts(),
        "font.size": 11,
        "text.parse_math": not users_text,  # a user's $ is a dollar sign; a log axis needs it to start a formula
        "text.usetex": False,
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "figure.constrained_layout.use": True,
        "savefig.dpi": 130,
    }


def save(figure: Figure, path: PathLike) -> Path:
    """Write the picture in the format that the name ends in."""
    buffer = io.BytesIO()
    format = Path(path).suffix[1:].lower() or "png"
    # By this mark a command knows a picture that it may replace.
    mark = {"metadata": {"Creator": "Drawn by minicaps"}} if format in ("png", "svg", "pdf") else {}
    figure.savefig(buffer, format=format, **mark)  # type: ignore[arg-type]
    write_atomically(path, buffer.getvalue())
    return Path(path)
