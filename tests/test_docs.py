"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from minicaps.models import MODELS

ROOT = Path(__file__).parents[1]
PAGES = [
    *ROOT.glob("*.md"),
    *(page for folder in ("docs", "lessons", "benchmarks") for page in (ROOT / folder).glob("*.md")),
]


@pytest.mark.parametrize("page", ["api.md", "extending.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
    assert len(examples) >= 4
    try:
        exec(compile("\n".join(examples), page, "exec"), {"__name__": __name__})
    finally:
        MODELS.pop("strongest", None)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
