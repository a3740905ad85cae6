"""Every English text has a Chinese one that is up to date. `python -m book.catalogues` lists what to mend."""

import pytest

from book import catalogues
from minicaps import MinicapsError, language

ENGLISH = catalogues.english()


@pytest.mark.parametrize("catalogue", ENGLISH, ids=lambda path: path.stem)
def test_the_catalogue_is_complete_and_says_who_wrote_it(catalogue):
    assert list(catalogues.faults(catalogue, ENGLISH[catalogue])) == []
    assert "model-written" in catalogue.read_text("utf-8")


def test_each_kind_of_fault_is_found_and_an_edit_keeps_its_translation_unused(tmp_path):
    path = tmp_path / "some.po"
    path.write_text(
        'msgid "line {n}"\nmsgstr "第 {m} 行"\n\nmsgid "a short vector"\nmsgstr "短向量"\n', "utf-8"
    )
    texts = ["line {n}", "a shorter vector"]
    kinds = [fault.split(":")[0] for fault in catalogues.faults(path, texts)]
    assert kinds == ["the placeholders or formulas differ", "not translated", "stale"]
    catalogues.update(path, texts)
    assert "has changed" in list(catalogues.faults(path, texts))[-1] and "短向量" in path.read_text("utf-8")
    assert list(language.read_catalogue(path)) == ["line {n}"]


def test_the_variable_chooses_the_language(monkeypatch):
    monkeypatch.setattr(language, "_all_translations", lambda: {"capsule": "胶囊"})
    for name, word in ("", "capsule"), ("en", "capsule"), ("zh", "胶囊"), ("zh_CN.UTF-8", "胶囊"):
        monkeypatch.setenv("MINICAPS_LANGUAGE", name)
        assert language.translate("capsule") == word
    monkeypatch.setenv("MINICAPS_LANGUAGE", "fr")
    with pytest.raises(MinicapsError, match="en or zh"):
        language.translate("capsule")
