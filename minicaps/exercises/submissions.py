"""Students' scripts and notebooks: find them, load them, and name a place in them."""

import ast
import json
import linecache
import re
import runpy
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from minicaps.errors import MinicapsError
from minicaps.language import translate as _

SUFFIXES = (".py", ".ipynb")
CELL = " <cell "  # a notebook's code has file names such as "answers.ipynb <cell 3>"
_MAGIC = re.compile(r"(\s*)(?:%time\s+(.*)|(?:\w+\s*=\s*)?[%!?].*|[\w.]+\?+\s*|(?:pip|conda|cd|ls) .*)")


def files_in(folder: Path) -> list[Path]:
    """At any depth, but not the copies that Jupyter, Python and macOS keep in hidden folders."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    hidden = (".", "__pycache__", "__MACOSX")
    return [
        path for path in files if not any(part.startswith(hidden) for part in path.relative_to(folder).parts)
    ]


def require(path: Path) -> None:
    if not path.exists():
        raise MinicapsError(_("{path}: no such file").format(path=path))
    if not path.is_file() or path.suffix.lower() not in SUFFIXES:
        raise MinicapsError(_("{path}: not a Python file (.py) or a notebook (.ipynb)").format(path=path))


def load(path: Path) -> tuple[dict[str, Any], list[str]]:
    """The names that the file defines, and what went wrong in a notebook's cells: the later ones still run."""
    if path.suffix.lower() == ".py":
        try:
            return runpy.run_path(str(path), run_name="student"), []
        except BaseException as error:
            raise stopped(account_of(error, str(path))) from None
    names: dict[str, Any] = {"__name__": "student", "display": print}
    faults = []
    for name, source in notebook_cells(path).items():
        try:
            exec(compile(source, name, "exec"), names)
        except BaseException as error:
            faults.append(account_of(error, str(path)))
    return names, faults


def stopped(problem: str) -> MinicapsError:
    return MinicapsError(_("stopped before any check: {problem}").format(problem=problem))


def notebook_cells(path: Path) -> dict[str, str]:
    """Each code cell as plain Python, under a file name by which tracebacks find its lines."""
    try:
        cells = json.loads(path.read_bytes())["cells"]
        code = {n: "".join(cell["source"]) for n, cell in enumerate(cells, 1) if cell["cell_type"] == "code"}
    except (ValueError, KeyError, TypeError):
        raise stopped(_("the notebook is damaged: save it again from Jupyter")) from None
    sources = {f"{path}{CELL}{n}>": _without_magics(source) for n, source in code.items()}
    for name, source in sources.items():
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    return sources


def _without_magics(source: str) -> str:
    """A magic is a line that Python refuses, so `% 2` inside an expression or a string is safe."""
    if re.match(r"\s*%%(?!time|capture|prun)", source):  # not Python at all, as after %%bash
        return ""
    lines = source.split("\n")
    while True:
        try:
            ast.parse(source := "\n".join(lines))
            return source
        except (SyntaxError, ValueError) as error:
            at = min(getattr(error, "lineno", None) or 1, len(lines)) - 1
            if not (magic := _MAGIC.fullmatch(lines[at])):
                return source
            lines[at] = magic[1] + (magic[2] or "pass")


def own_frames(frames: Sequence[traceback.FrameSummary], file: str) -> list[traceback.FrameSummary]:
    """Those of the student's lines, not of lines inside NumPy."""
    return [frame for frame in frames if frame.filename.partition(CELL)[0] == file.partition(CELL)[0]]


def at_last_line(problem: str, frames: Sequence[traceback.FrameSummary], file: str) -> str:
    if not (frames := own_frames(frames, file)):
        return problem
    place = _("line {number}").format(number=frames[-1].lineno)
    if cell := frames[-1].filename.partition(CELL)[2]:
        place = _("cell {number}, {line}").format(number=cell[:-1], line=place)
    place += f", `{frames[-1].line:.120}`" if frames[-1].line else ""
    return _("{problem} at {place}").format(problem=problem, place=place)


def account_of(error: BaseException, file: str) -> str:
    frames, message = (
        traceback.extract_tb(error.__traceback__),
        "" if isinstance(error, SystemExit) else str(error),
    )
    if isinstance(error, SyntaxError):
        frames.append(traceback.FrameSummary(error.filename or "", error.lineno, "", line=error.text or ""))
        message = _("save the file as UTF-8") if re.search("(?i)utf-8|null bytes", error.msg) else error.msg
    if isinstance(error, EOFError):
        message = _("nobody types during a check, so remove input()")
    message = " ".join(message.split())
    return at_last_line(type(error).__name__, frames, file) + (f": {message:.300}" if message else "")
