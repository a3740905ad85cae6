"""Bring the Chinese catalogues into line with the English: python -m book.catalogues [NAME ...]"""

import argparse
import ast
import json
import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

import polib

from book.texts import WORD, answer_of, scripts, texts_of
from minicaps.course.screen import catalogue_of
from minicaps.course.translation import PLACEHOLDER
from minicaps.language import CHINESE

ROOT = Path(__file__).parents[1]
SOURCES = {  # each catalogue of the package, and the files whose _("...") it translates
    "checker": ["minicaps/exercises/*.py", "minicaps/cli/check.py"],
    "course": ["minicaps/course/*.py", "book/*.py"],
    "pages": ["minicaps/visual/**/*.py", "minicaps/visual/web/*.js", "minicaps/visual/web/*.html"],
}
CREDIT = "Simplified Chinese, with the paper's terms. This translation is model-written."
FIXED = re.compile(rf"{PLACEHOLDER.pattern}|\$[^$]+\$")  # what a translation copies


def marked_texts(path: Path) -> Iterator[str]:
    source = path.read_text("utf-8")
    if path.suffix != ".py":
        yield from map(json.loads, re.findall(r'\b_\(\s*("(?:[^"\\]|\\.)*")', source))
        return
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        match call:
            case ast.Call(func=ast.Name(id="_"), args=[ast.Constant(value=str(text))]):
                yield text
            case ast.Call(func=ast.Name(id="_")):
                raise ValueError(f"{path}:{call.lineno}: _() takes one plain string. Use .format() after it.")


def english() -> dict[Path, list[str]]:
    """Each catalogue, and the texts that belong in it."""
    lessons = {
        catalogue_of(script): list(texts_of(script.read_text("utf-8") + answer_of(script)))
        for script in scripts()
    }
    return lessons | {
        CHINESE / f"{name}.po": [
            text for pattern in patterns for path in sorted(ROOT.glob(pattern)) for text in marked_texts(path)
        ]
        for name, patterns in SOURCES.items()
    }


def entries(catalogue: Path) -> dict[str, polib.POEntry]:
    return {entry.msgid: entry for entry in polib.pofile(catalogue)} if catalogue.exists() else {}


def faults(catalogue: Path, texts: list[str]) -> Iterator[str]:
    known = entries(catalogue)
    for text in dict.fromkeys([*texts, *known]):
        if text not in texts and "keep" not in known[text].flags:
            yield f"stale: {text}"
        elif text not in known or not known[text].msgstr:
            yield f"not translated: {text}"
        elif known[text].fuzzy:
            yield f"the English has changed (mend the Chinese, then delete its 'fuzzy' line): {text}"
        elif set(FIXED.findall(text)) != set(FIXED.findall(known[text].msgstr)):
            yield f"the placeholders or formulas differ: {text}"


def update(catalogue: Path, texts: list[str]) -> None:
    """A text that was edited keeps its old translation, marked "fuzzy", for the translator to mend."""
    known, updated = entries(catalogue), polib.POFile(wrapwidth=0)
    updated.header = CREDIT
    updated.metadata = {"Language": "zh_CN", "Content-Type": "text/plain; charset=UTF-8"}
    gone = [text for text, entry in known.items() if entry.msgstr and text not in texts]
    kept = [text for text, entry in known.items() if "keep" in entry.flags]  # such as a corpus's class names
    for text in dict.fromkeys([*texts, *kept]):
        has_words = WORD.search(PLACEHOLDER.sub("", text))
        entry = known.get(text, polib.POEntry(msgid=text, msgstr="" if has_words else text))
        if not entry.msgstr and (similar := get_close_matches(text, gone, n=1)):
            entry.msgstr, entry.flags = known[similar[0]].msgstr, ["fuzzy"]
        updated.append(entry)
    catalogue.parent.mkdir(exist_ok=True)
    catalogue.write_text(str(updated), "utf-8", newline="\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m book.catalogues", description=__doc__)
    parser.add_argument("names", nargs="*", help="how the catalogues' names begin (default: all)")
    names = tuple(parser.parse_args().names) or ("",)
    for catalogue, texts in english().items():
        if catalogue.name.startswith(names):
            update(catalogue, texts)
            for fault in faults(catalogue, texts):
                print(f"{catalogue.name}: {fault[:120]!r}")


if __name__ == "__main__":
    main()
