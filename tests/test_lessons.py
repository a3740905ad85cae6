"""Every lesson runs as a user would run it. A lesson asserts its own facts, so running it tests them."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from matplotlib.image import imread

from minicaps.course import lesson
from minicaps.visual import style

FOLDER = Path(__file__).parents[1] / "lessons"
LESSONS = sorted(FOLDER.glob("[0-9][0-9]_*.py"))

NO_NETWORK = """
import sys

def refuse(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("there is no network in this test")

sys.addaudithook(refuse)
"""

# As a notebook runs it: cell by cell, with no __file__.
AS_NOTEBOOK = """
import pathlib, re, sys
for cell in re.split(r"(?m)^# %%.*", pathlib.Path(sys.argv[1]).read_text("utf-8")):
    exec(cell)
"""


def run(folder, *arguments, encoding="utf-8", **variables):
    """Python at the reduced size, in `folder`, with no network and no downloaded corpus. Returns its output."""
    (folder / "sitecustomize.py").write_text(NO_NETWORK)
    environment = os.environ | {
        "MINICAPS_QUICK": "1",
        "MINICAPS_DATA": str(folder),
        "MINICAPS_LESSON_OUTPUT": str(folder / "pictures"),
        "PYTHONIOENCODING": encoding,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")])),
        **variables,
    }
    # matplotlib reports an empty box or a collapsed layout as a UserWarning. Some deprecations inside it are too.
    warnings = "-Werror::UserWarning", "-Werror::RuntimeWarning", "-Wignore::DeprecationWarning"
    command = [sys.executable, *warnings, *arguments]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=600)
    assert result.returncode == 0, result.stderr.decode(encoding, "replace")
    return result.stdout.decode(encoding)


def pictures_in(output):
    return [Path(path) for path in re.findall(r"\[picture: (.*)\]", output)]


@pytest.mark.parametrize("script", LESSONS, ids=lambda script: script.stem)
def test_lesson_runs_and_stays_readable(script, tmp_path):
    number = script.name[:2]
    output = run(tmp_path, script)
    assert output.startswith(number) and "Try next" in output
    assert pictures_in(output)
    for picture in pictures_in(output):
        assert picture.parent.samefile(tmp_path / "pictures") and picture.name.startswith(number)
        assert imread(picture)[..., :3].std() > 0.02  # not blank


def test_the_first_lesson_runs_as_cells_and_compiles_nothing(tmp_path):
    program = AS_NOTEBOOK + "assert 'numba' not in sys.modules and 'matplotlib.pyplot' not in sys.modules"
    output = run(tmp_path, "-c", program, FOLDER / "03_dynamic_routing.py", MINICAPS_LESSON_OUTPUT="")
    assert len(pictures_in(output)) >= 2
    assert {path.name for path in (tmp_path / "output").iterdir()} == {
        "03_playground.html",
        "03_routing.png",
        "03_sentence.png",
    }


def test_without_a_chinese_font_there_is_one_hint_and_no_empty_box(tmp_path):
    program = "from minicaps.visual import style; style._CHINESE_FONTS = ()" + AS_NOTEBOOK
    output = run(tmp_path, "-c", program, FOLDER / "09_text_to_numbers.py", encoding="gbk")
    assert " ".join(output.split()).count(style.FONT_HINT) == 1
    assert "主队 / 在 / 决赛" in output


def test_a_notebook_shows_the_picture_inline(tmp_path, monkeypatch):
    shown = []
    display = SimpleNamespace(display=shown.append, Image=lambda filename: Path(filename))
    ipython = SimpleNamespace(get_ipython=object, display=display, version_info=(9, 0))
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    monkeypatch.setenv("MINICAPS_LESSON_OUTPUT", str(tmp_path))
    lesson.show(lesson.figure(1, 1, (1, 1))[0], "tiny")
    assert [path.read_bytes()[1:4] for path in shown] == [b"PNG"]


def test_the_syllabus_lists_every_lesson():
    listed = re.findall(r"\]\((\d\d_\w+\.py)\)", (FOLDER / "README.md").read_text("utf-8"))
    assert sorted(set(listed)) == [script.name for script in LESSONS] != []


def test_a_students_log_plot_keeps_its_ticks_under_the_lessons_style():
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    from minicaps.visual import style

    with rc_context(style.settings()):
        axes = Figure().subplots()
        axes.semilogy([1, 1000])
        axes.figure.draw_without_rendering()
        assert max(tick.get_window_extent().width for tick in axes.get_yticklabels()) < 50  # not raw LaTeX
