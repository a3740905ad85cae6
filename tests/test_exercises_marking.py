"""A lecturer's folder of submissions: each file, and each exercise in it, fails alone."""

import json
from pathlib import Path

import pytest

from minicaps.cli import main
from minicaps.exercises import check_file, check_function, submissions

SOLUTIONS = (Path(__file__).parents[1] / "lessons/exercises/solutions.py").read_text("utf-8")
LINE = SOLUTIONS.count("\n") + 3


def write_notebook(path, *sources):
    cells = [{"cell_type": "code", "source": source.splitlines(keepends=True)} for source in sources]
    path.write_text(json.dumps({"cells": [{"cell_type": "markdown", "source": "# Homework"}, *cells]}))


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("while True: pass", "the time limit ran out"),
        ("os._exit(0)", "the program ended itself"),
        ("ctypes.string_at(0)", "Python crashed"),
        ("input()", "remove input()"),
    ],
)
def test_an_answer_that_never_returns_fails_alone_with_its_line(statement, problem, tmp_path):
    (file := tmp_path / "张三.py").write_text(
        f"{SOLUTIONS}import ctypes, os\ndef squash(s, k):\n {statement}", "utf-8"
    )
    names = ["conv1d", "squash", "margin_loss", *(["routing"] if "while" in statement else [])]
    before, failed, after, *calling = check_file(file, names, time_limit=0.5, quiet=True)
    assert before.passed and after.passed and (failed.name, failed.status) == ("squash", "error")
    assert problem in failed.problem and f"line {LINE}, `{statement}`" in failed.problem
    assert all("calls squash, which does not finish" in result.problem for result in calling)


def test_a_folder_gives_a_table_or_json(tmp_path, capfd):
    (tmp_path / "b/.ipynb_checkpoints").mkdir(parents=True)
    (tmp_path / "a.py").write_text("print('16 of 16 passed.')\nimport os\nos._exit(0)")
    (tmp_path / "c.docx").touch()
    checks_itself = (
        f"from minicaps.exercises import check_file\nlist(check_file({str(tmp_path / 'b/b.ipynb')!r}))"
    )
    for path in "b/b.ipynb", "b/.ipynb_checkpoints/b.ipynb":
        write_notebook(tmp_path / path, SOLUTIONS, checks_itself, "def conv1d(x, w, b):\n    return 1 / 0")
    command = ["check", str(tmp_path), "--only", "squash", "conv1d"]

    assert main(command) == 1
    table, notes = capfd.readouterr()
    rows = [row.split()[:3] for row in table.splitlines()[1:4]]
    assert rows == [["x", "x", "0/2"], ["+", "x", "1/2"], []] and "16 of 16" not in table + notes
    assert (
        "ended itself at line 3" in table
        and "at cell 4, line 2, `return 1 / 0`" in table
        and "c.docx" in notes
    )

    assert main([*command, "--json"]) == 1
    marks = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    assert [(Path(mark["file"]).name, mark["name"], mark["passed"]) for mark in marks] == [
        ("a.py", "squash", False), ("a.py", "conv1d", False), ("b.ipynb", "squash", True), ("b.ipynb", "conv1d", False)
    ]  # fmt: skip


def test_a_notebook_loses_its_magics_and_survives_a_failed_cell(tmp_path):
    write_notebook(
        tmp_path / "mine.ipynb",
        "%matplotlib inline\n!echo it's\nfiles = !ls\nlen?\na = (7\n% 4)\nif a:\n    %time b = a + 1",
        "%%bash\necho hello",
        "1 / 0",
        "%%time\nc = '''\n!kept'''",
    )
    defined, faults = submissions.load(tmp_path / "mine.ipynb")
    assert [defined[name] for name in "abc"] == [3, 4, "\n!kept"]
    assert faults == ["ZeroDivisionError at cell 4, line 1, `1 / 0`: division by zero"]


def test_the_checker_speaks_chinese_and_its_statuses_stay_the_same(monkeypatch):
    monkeypatch.setenv("MINICAPS_LANGUAGE", "zh")
    result = check_function(lambda s, k: s * abs(s) / (k + s**2), "squash")
    assert result.status == "values" and "模长" in result.advice[0] and "最小的失败用例" in str(result)
