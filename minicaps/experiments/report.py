"""Run one of the paper's experiments, and write it up as Markdown, JSON and a picture."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from minicaps.classifier.estimator import TextClassifier
from minicaps.data.corpus import Corpus
from minicaps.data.reading import read_corpus
from minicaps.data.split import split
from minicaps.data.writing import PathLike, check_writable, write_atomically
from minicaps.experiments.baselines import naive_bayes_check
from minicaps.experiments.comparing import compare
from minicaps.experiments.comparison import Comparison, markdown_table, spread
from minicaps.experiments.paper import EXPERIMENTS, Experiment
from minicaps.experiments.runs import Contender
from minicaps.models import Improved
from minicaps.recipes import find_recipe

QUICK_TEXTS = 1500


class ReportFiles:
    """An experiment's three files. If one cannot be written, that is found before the experiment runs."""

    def __init__(self, folder: PathLike, name: str, quick: bool) -> None:
        self.quick, stem = quick, Path(folder, f"{name}-quick" if quick else name)
        self.markdown, self.json, self.picture = map(stem.with_suffix, [".md", ".json", ".png"])
        stem.parent.mkdir(parents=True, exist_ok=True)
        for path, kind in (self.markdown, "report"), (self.json, "report"), (self.picture, "picture"):
            check_writable(path, replaces=kind)

    def write(self, title: str, sections: list[str], paper: dict[str, float], runs: dict[str, Any]) -> str:
        markdown = "\n\n".join([f"## {title}", *filter(None, sections)]) + "\n"
        data = {"title": title, "quick": self.quick, "paper": paper, "runs": runs}
        write_atomically(self.markdown, markdown.encode())
        write_atomically(self.json, json.dumps(data, indent=1).encode())
        return markdown


def reproduce(
    name: str,
    folder: PathLike,
    *,
    seeds: int = 5,
    recipes: Sequence[str] = (),
    quick: bool = False,
    jobs: int | None = None,
    corpus: Corpus | None = None,
) -> str:
    """Write `name`.md, .json and .png into `folder`, and return the Markdown. `corpus` replaces the paper's."""
    experiment, files = EXPERIMENTS[name], ReportFiles(folder, name, quick)
    the_papers = corpus is None and not quick
    corpus = corpus or read_corpus(experiment.corpus)
    recipes = recipes or experiment.recipes
    contenders = {
        _row_name(experiment, row, recipe): _contender(settings, recipe, quick)
        for recipe in recipes
        for row, settings in experiment.rows.items()
    }
    result = compare(
        subset(corpus, QUICK_TEXTS) if quick else corpus,
        contenders,
        seeds,
        jobs=jobs,
        keep=Path(folder, "runs"),
    )

    reported = {
        _row_name(experiment, row, recipe): experiment.reported[row]
        for recipe in recipes
        for row in experiment.rows
        if row in experiment.reported and the_papers
    }
    extra = {"The paper's test": {row: f"{value:.2f}" for row, value in reported.items()}} if reported else {}
    size = (
        f" Quick mode: about {QUICK_TEXTS:,} texts and one epoch, so not the paper's experiment."
        if quick
        else ""
    )
    sections = [
        f"Accuracy in percent: mean ± standard deviation over {seeds} seed{'s' * (seeds > 1)}.{size}",
        result.markdown(extra),
        _by_layer(result, "entropy", "Coupling entropy over ln J") if name == "routing" else "",
        _by_layer(result, "squash_constants", "Learned constant"),
        _verdicts(experiment, recipes, result),
    ]
    if name == "baselines" and the_papers:
        right, total = naive_bayes_check(corpus)
        sections.append(
            f"Naive Bayes on the whole training file, as the paper's source ran it: {right:,} of {total:,}."
        )
    result.draw(files.picture, experiment.title, reported)
    return files.write(experiment.title, sections, reported, result.as_data())


def subset(corpus: Corpus, size: int) -> Corpus:
    """About `size` texts, with the classes in proportion, and a quarter as many of a given test set."""
    apart = list(map(str, range(len(corpus.texts))))  # so that a repeated text is sampled copy by copy
    rows = split(apart, corpus.labels, (size, max(len(corpus.texts) - size, 0)))[0]
    texts, labels = [corpus.texts[n] for n in rows], [corpus.labels[n] for n in rows]
    return replace(
        corpus, texts=texts, labels=labels, test=corpus.test and subset(corpus.test, max(size // 4, 1))
    )


def _row_name(experiment: Experiment, row: str, recipe: str) -> str:
    return row if isinstance(experiment.rows[row], str) else f"{row} ({recipe})"


def _contender(settings: dict[str, Any] | str, recipe: str, quick: bool) -> Contender:
    if isinstance(settings, str):
        return settings
    if settings.get("architecture") == {"head": find_recipe(recipe).head or Improved.head}:
        settings = settings | {"architecture": None}  # the recipe's own head: share its runs
    if quick:
        settings = dict(settings, epochs=1, batch_size=32)
    return TextClassifier(**settings, recipe=recipe)


def _by_layer(result: Comparison, what: str, title: str) -> str:
    found = {name: [getattr(run, what) for run in runs] for name, runs in result.runs.items()}
    layers = list(dict.fromkeys(layer for runs in found.values() for layer in runs[0]))
    rows = [
        [name, *(spread([run[layer] for run in runs], 3) for layer in layers)]
        for name, runs in found.items()
        if runs[0]
    ]
    return markdown_table([title, *layers], rows) if rows else ""


def _verdicts(experiment: Experiment, recipes: Sequence[str], result: Comparison) -> str:
    rows = []
    for recipe in recipes:
        for winner, loser in experiment.claims:
            lead = result.difference(*(_row_name(experiment, row, recipe) for row in (winner, loser)))
            verdict = "within the noise" if not lead.clear else "holds" if lead.mean > 0 else "does not hold"
            rows.append(
                [
                    f"{winner} beats {loser}",
                    recipe,
                    str(lead),
                    verdict if lead.margin < math.inf else "needs more seeds",
                ]
            )
    return markdown_table(["Claim", "Recipe", "Lead, with 95% interval", "Verdict"], rows) if rows else ""
