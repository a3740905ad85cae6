"""Build the book in English and Chinese, from the lessons and the manual, and check its links."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from joblib import cpu_count

from book import running, texts
from book.links import broken_links

ROOT = texts.LESSONS.parent
WORK, SITE = ROOT / "build/work", ROOT / "build/book"
CHOICE = """<!DOCTYPE html><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>minicaps</title><body style="font: 1.5rem system-ui; text-align: center"><h1>minicaps</h1>
<a href="en/index.html">English</a> · <a href="zh/index.html" lang="zh">简体中文</a>
"""


def run(name: str, *arguments: object, **variables: str) -> bool:
    """One of this package's modules, in a process of its own. True if it succeeded."""
    started = time.monotonic()
    command = [sys.executable, "-m", *map(str, arguments)]
    result = subprocess.run(command, cwd=ROOT, env=os.environ | variables, check=False)
    print(
        f"{name}: {'FAILED' if result.returncode else 'done'} after {time.monotonic() - started:.0f} s",
        flush=True,
    )
    return result.returncode == 0


def run_lessons(scripts: list[Path], jobs: int) -> bool:
    """Side by side, those with an experiment first, so that no long one is left to run alone at the end."""
    due = [script for script in scripts if running.recorded(script, WORK / "runs" / script.stem) is None]
    due.sort(key=lambda script: "lesson.size(" not in script.read_text("utf-8"))
    print(f"Lessons to run: {len(due)}. Unchanged: {len(scripts) - len(due)}.", flush=True)
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(1, cpu_count() // max(1, min(jobs, len(due)))))

    def record(script: Path) -> bool:
        folder = WORK / "runs" / script.stem
        return run(
            script.stem, "book.running", script, folder, OMP_NUM_THREADS=threads, MINICAPS_LANGUAGE="en"
        )

    with ThreadPoolExecutor(jobs) as pool:
        return all(list(pool.map(record, due)))


def write_editions(scripts: list[Path], jobs: int) -> bool:
    def write(language: str) -> bool:
        names = [script.name for script in scripts]
        return run(f"The edition {language}", "book.edition", WORK, SITE, *names, MINICAPS_LANGUAGE=language)

    shutil.rmtree(SITE, ignore_errors=True)
    SITE.mkdir(parents=True)
    (SITE / "index.html").write_text(CHOICE, "utf-8")
    with ThreadPoolExecutor(jobs) as pool:
        return all(list(pool.map(write, running.LANGUAGES)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m book", description=__doc__)
    parser.add_argument("lessons", nargs="*", metavar="NUMBER", help="only these lessons, such as 02 04")
    parser.add_argument("--quick", action="store_true", help="run the experiments at a reduced size")
    parser.add_argument(
        "--jobs", type=int, default=min(cpu_count(), 8), help="how many lessons run at a time"
    )
    options = parser.parse_args()
    numbered = {script.name[:2]: script for script in texts.scripts()}
    if unknown := [number for number in options.lessons if number.zfill(2) not in numbered]:
        parser.error(f"there is no lesson {unknown[0]}")
    if not all(map(find_spec, ["furo", "myst_parser", "ziamath"])):
        parser.error('the book needs its extra: pip install -e ".[book]"')
    if options.quick:
        os.environ["MINICAPS_QUICK"] = "1"

    scripts = sorted({numbered[number.zfill(2)] for number in options.lessons or numbered})
    if not run_lessons(scripts, max(1, options.jobs)) or not write_editions(scripts, max(1, options.jobs)):
        sys.exit("The book is not complete: see the errors above.")
    if broken := list(broken_links(SITE)):
        sys.exit("\n".join(broken))
    print(f"Open {SITE / 'index.html'}")


if __name__ == "__main__":
    main()
