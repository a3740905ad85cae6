"""The lessons' format and its translation. `.ci/run` builds the whole book, which also runs the answers."""

import json
import re
import runpy

import pytest

from book import running, texts
from book.equations import latex, svg
from book.lesson_pages import lesson_page
from book.links import broken_links
from book.notebooks import notebook
from minicaps.course import lesson
from minicaps.course.screen import Screen
from minicaps.course.translation import Translator, relabel
from minicaps.visual import style

SCRIPT = '''# %% [markdown]
# # 99 · Halves
#
# One half
# of $n$:
#
#     h = n / 2     the half

# %%
from minicaps.course import lesson

lesson.start()
name, half = "four", 4 / 2
lesson.say(f"""Half of {name}
    is {half:.1f}.""")
lesson.table(["word", "half"], [["<b>*a*|", half]])

# %% [markdown]
# ## Try next

# %%
lesson.finish()
'''
CHINESE = {
    "One half of $n$:": "$n$ 的一半：",
    "Half of {name} is {half:.1f}.": "{half:.1f} 是{name}的一半。",
    "four": "四",
}


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.setattr(lesson, "screen", Screen())
    monkeypatch.setattr(lesson.np, "set_printoptions", lambda **_: None)
    for folder in "zh", "answers":
        (tmp_path / folder).mkdir()
    entries = (f'msgid "{text}"\nmsgstr "{chinese}"\n' for text, chinese in CHINESE.items())
    (tmp_path / "zh/99_halves.po").write_text("\n".join(entries), "utf-8")
    (tmp_path / "answers/99_halves.py").write_text("# %%\nlesson.verbatim(half + 40)\n")
    (tmp_path / "99_halves.py").write_text(SCRIPT, "utf-8")
    with lesson.matplotlib.rc_context():
        yield tmp_path / "99_halves.py"


@pytest.mark.parametrize("path", texts.scripts(), ids=lambda path: path.stem)
def test_a_lesson_keeps_to_the_format(path):
    source = path.read_text("utf-8")
    assert not re.search(r"(?m)^\s*print\(", source + texts.answer_of(path))
    assert "# ## Try next" in source and texts.answer_of(path)
    assert [piece.source for piece in running.pieces(source)][-1].startswith("lesson.finish(")


def test_a_script_prints_its_prose_once_in_order_and_translated(script, monkeypatch, capsys):
    monkeypatch.setenv("MINICAPS_LANGUAGE", "zh")
    runpy.run_path(str(script))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines() if line.strip("=-")]
    assert lines == [
        "99 · Halves", "n 的一半：", "h = n / 2 the half", "2.0 是四的一半。", "word half", "<b>*a*| 2.0", "Try next"
    ]  # fmt: skip
    assert set(CHINESE) < set(texts.texts_of(SCRIPT))


def test_a_page_has_each_paragraph_once_and_a_run_is_reused_until_the_code_changes(script, tmp_path):
    running.record(script, tmp_path / "run")
    page = lesson_page(script, running.recorded(script, tmp_path / "run"), running.translator(script))
    assert page.count("是四的一半") == 1 and "Half of" not in page and r"\<b\>\*a\*\|" in page
    assert re.search(r"<details>.*42\.0.*</details>", page, re.DOTALL)
    script.write_text(SCRIPT.replace("One half", "Half"), "utf-8")
    assert running.recorded(script, tmp_path / "run")
    script.write_text(SCRIPT.replace("4 / 2", "6 / 2"), "utf-8")
    assert running.recorded(script, tmp_path / "run") is None


def test_the_chinese_notebook_runs_with_no_catalogue_beside_it(script, monkeypatch, capsys):
    monkeypatch.setenv("MINICAPS_LANGUAGE", "zh")
    cells = json.loads(notebook(script, running.translator(script)))["cells"]
    monkeypatch.setenv("MINICAPS_LANGUAGE", "en")
    exec("\n".join(cell["source"] for cell in cells if cell["cell_type"] == "code"), {})
    assert capsys.readouterr().out.startswith("2.0 是四的一半。")
    assert r"$$h = \frac{n}{2}$$" in cells[0]["source"]


@pytest.mark.parametrize("has_font", [True, False])
def test_labels_and_ticks_are_translated_only_if_they_can_be_drawn(has_font, monkeypatch):
    monkeypatch.setattr(style, "can_draw", lambda text: has_font)
    page, axes = lesson.figure(1, 1, (1, 1))
    axes.bar(["four"], [1])
    axes.set_yticks([1], ["four"])
    axes.set_title("four")
    relabel(page, Translator(CHINESE))
    labels = [axes.title, *axes.get_xticklabels(), *axes.get_yticklabels()]
    assert [label.get_text() for label in labels] == 3 * ["四" if has_font else "four"]


@pytest.mark.parametrize(
    "plain, expected",
    [
        ("s_j = Σ_i c_ij û_ij", r"s_{j} = \sum _{i}\,c_{ij}\,\hat{u}_{ij}"),
        ("a (k − n²) / (k + n²)² b", r"a\,\frac{k - n^{2}}{(k + n^{2})^{2}}\,b"),
        ("((a) + (b)) / c", r"\frac{(a) + (b)}{c}"),
        ("√(k/3) e^(−x)", r"\sqrt{k/3}\,e^{-x}"),
        ('softmax_j(b) "for all"', r"\mathrm{softmax}_{j}(b)\,\text{for all}"),
    ],
)
def test_equations(plain, expected):
    assert latex(plain) == expected


@pytest.mark.parametrize("equation", ["(Σ_i c_i u_i) W", "ln((Σ_i x_i) / n)", "[Π_i p_i]²"])
def test_brackets_round_a_sum_are_not_much_taller_than_it(equation):
    pytest.importorskip("ziamath")
    assert float(re.search(r"height:([\d.]+)em", svg(equation, False))[1]) < 4.5


def test_a_placeholder_that_appears_twice_does_not_garble_the_text():
    template = "not {very}{first} but {very}{second}"
    translate = Translator({template: "{very}{second}，而非 {very}{first}"})
    assert translate("not very bad but very good") == "very good，而非 very bad"


def test_the_link_check_finds_missing_files_and_anchors_and_the_network(tmp_path):
    (tmp_path / "a.html").write_text(
        '<p id="x"><a href="#x"><a href="https://example.org"><a href="a.html#y"><img src="b.png">'
        '<script src="https://example.org/c.js">'
    )
    assert re.findall(r"(?:links to|loads) ([^ ,]+)", " ".join(broken_links(tmp_path))) == [
        "a.html#y", "b.png", "https://example.org/c.js"
    ]  # fmt: skip
