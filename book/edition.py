"""Gather one edition's pages in MINICAPS_LANGUAGE, and give them to Sphinx: python -m book.edition WORK OUT NAME..."""

import re
import shutil
import sys
from pathlib import Path

from sphinx.cmd.build import build_main

from book import running, texts
from book.lesson_pages import lesson_page
from book.notebooks import notebook
from minicaps import language
from minicaps.course.translation import Translator
from minicaps.language import translate as _

ROOT = texts.LESSONS.parent
_LINK = re.compile(r"\[([^\]]*)\]\((?!\w+:|#)([^)#\s]+)([^)]*)\)")


def gather(source: Path, runs: Path, scripts: list[Path]) -> list[str]:
    """The pages lie as in the repository, so their links still hold. Returns the results that lack a translation."""
    chinese, missed = language.current() == "zh", []
    for script in scripts:
        run = running.recorded(script, runs / script.stem)
        assert run is not None, f"{script.name} or the library changed during the build"
        translate = running.translator(script) if chinese else Translator({})
        said = [
            text for shown in run for kind, text in shown if kind == "paragraph" and texts.WORD.search(text)
        ]
        if chinese:
            missed += [
                f"{script.name} says this in English only: {text}" for text in said if translate(text) == text
            ]
        write(source / "lessons" / f"{script.stem}.md", lesson_page(script, run, translate))
        write(source / "extra/lessons" / f"{script.stem}.ipynb", notebook(script, translate))
        shutil.copytree(runs / script.stem / language.current(), source / "extra/lessons", dirs_exist_ok=True)

    manual = [*sorted(ROOT.glob("docs/*.md")), ROOT / "benchmarks/README.md", ROOT / "CHANGELOG.md"]
    for page in [*manual, texts.LESSONS / "README.md"]:
        text = page.with_suffix(".zh.md") if chinese and page.with_suffix(".zh.md").exists() else page
        write(source / page.relative_to(ROOT), relinked(text, source, scripts))

    front = relinked(ROOT / ("README.zh.md" if chinese else "README.md"), source, scripts)
    course = ["lessons/README", *(f"lessons/{script.stem}" for script in scripts)]
    front += contents(_("The course"), course)
    front += contents(_("The manual"), [page.relative_to(ROOT).as_posix() for page in manual])
    write(source / "index.md", front)
    return missed


def relinked(page: Path, source: Path, scripts: list[Path]) -> str:
    """A link to a lesson leads to its page. Any other file is copied, and Sphinx offers it as a download."""

    def link(match: re.Match[str]) -> str:
        label, address, rest = match.groups()
        target = (page.parent / address).resolve()
        if target in scripts:
            address = address.removesuffix(".py") + ".md"
        elif target.parent == ROOT and target.name.startswith("README"):
            address = "/index.md"
        elif target.is_dir():
            return label
        elif target.suffix == ".md":
            address = address.replace(".zh.md", ".md")
        else:
            copy(target, source)
        return f"[{label}]({address}{rest})"

    text = page.read_text("utf-8")
    for address in re.findall(r'<img [^>]*src="([^":]+)"', text):
        copy(page.parent / address, source / "extra")
    return _LINK.sub(link, text)


def copy(file: Path, folder: Path) -> None:
    target = folder / file.resolve().relative_to(ROOT)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, target)


def contents(caption: str, pages: list[str]) -> str:
    return "\n".join(["", "```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```", ""])


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def main(work: Path, out: Path, names: list[str]) -> int | str:
    source = work / language.current()
    shutil.rmtree(source, ignore_errors=True)
    missed = gather(source, work / "runs", [script for script in texts.scripts() if script.name in names])
    options = [
        "-c",
        Path(__file__).parent,
        "-d",
        source / "doctrees",
        "-D",
        f"html_extra_path={source / 'extra'}",
    ]
    return (
        build_main([*map(str, [source, out / language.current(), *options]), "--quiet", "--fail-on-warning"])
        or "\n".join(missed)
        or 0
    )


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
