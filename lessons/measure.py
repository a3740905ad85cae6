"""Measure the figures of lesson 20 again: python lessons/measure.py [TASK ...]

It runs the named tasks (default: all), and replaces their rows in minicaps/course/measured.json. A row has each
seed's test result for: a rival without capsules, 1 iteration, 3 iterations, and perhaps another rival.
"""

import argparse
import json
import runpy
from functools import partial
from pathlib import Path

from minicaps import read_corpus
from minicaps.course.lesson import QUICK
from minicaps.experiments.report import reproduce

LESSONS = Path(__file__).parent
FILE = LESSONS.parent / "minicaps/course/measured.json"
ITERATIONS = ["capsules, 1 iteration", "capsules, 3 iterations"]
Rows = dict[str, list[list[float]]]


def constellations() -> Rows:
    lesson = runpy.run_path(str(LESSONS / "16_parts_and_wholes.py"))
    tasks = [lesson["make_task"](seed, shapes=1) for seed in range(5)]
    small = lesson["experiment"](partial(lesson["HiddenLayer"], units=7), tasks)
    limits = lesson["limits"]
    return {
        "two constellations": [lesson["small"].percents, *limits["two shapes"], lesson["large"].percents],
        "one constellation": [small.percents, *limits["one shape"]],
    }


def digits() -> Rows:
    lesson = runpy.run_path(str(LESSONS / "17_overlapping_digits.py"))
    networks = (lesson["tuned"](build, seeds=5) for build in lesson["builders"].values())
    return {"two digits": [list(map(lesson["accuracy"], some)) for some in networks]}


def reuters() -> Rows:
    read_corpus("reuters")  # an error if it is missing, where the lesson would go on with made-up texts
    column = runpy.run_path(str(LESSONS / "18_two_topics.py"))["column"]
    figures = {
        "Reuters, several topics, threshold 0.5": "F1 at 0.5",
        "Reuters, several topics, tuned": "F1, tuned",
        "Reuters, one topic": "accuracy on one topic",
    }
    return {row: [column(x, figures[row]) for x in ["max pooling", *ITERATIONS, "SVM"]] for row in figures}


def papers_corpus(name: str) -> Rows:
    table = f"capsules-{name.lower()}"
    reproduce(table, "reproduction", seeds=3)
    runs = json.loads(Path(f"reproduction/{table}.json").read_text())["runs"]
    models = "CNN (default)", "CapsNet, r = 1 (default)", "CapsNet (default)", "SVM"
    return {name: [[100 * run["test"] for run in runs[model]] for model in models]}


TASKS = {task.__name__: task for task in (constellations, digits, reuters)}
TASKS |= {name.lower(): partial(papers_corpus, name) for name in ("Sogou", "IMDB")}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"any of {', '.join(TASKS)}")
    names = parser.parse_args().tasks or list(TASKS)
    if unknown := set(names) - set(TASKS):
        parser.error(f"there is no task {min(unknown)}")
    if QUICK:
        parser.error("unset MINICAPS_QUICK: a quick run measures nothing")
    for name in names:
        rows = json.loads(FILE.read_text()) | TASKS[name]()
        lines = [f'"{row}": {[[round(float(x), 2) for x in seeds] for seeds in rows[row]]}' for row in rows]
        FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
