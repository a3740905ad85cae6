"""Comparisons over seeds, and the paper's tables."""

import json
import math

import pytest
from small_corpus import LABELS, TEXTS, small, write_tsv

import minicaps
from minicaps import MinicapsError, ops
from minicaps.data.corpus import Corpus
from minicaps.experiments import comparing
from minicaps.experiments.comparison import Comparison
from minicaps.experiments.paper import EXPERIMENTS
from minicaps.experiments.report import reproduce
from minicaps.experiments.runs import Run

CORPUS = Corpus(TEXTS, LABELS)


def summed(votes):
    return ops.squash(votes.sum(axis=1))


@pytest.fixture
def runs_made(monkeypatch):
    made, run_once = [], comparing.run_once
    monkeypatch.setattr(comparing, "run_once", lambda *job: made.append(job) or run_once(*job))
    return made


def test_a_researcher_compares_a_router_on_a_file(tmp_path):
    result = minicaps.compare_routing(
        write_tsv(tmp_path / "data.tsv"), router=summed, model=small(epochs=4), seeds=2
    )
    assert list(result.runs) == ["yours", "dynamic routing", "uniform coupling", "cnn", "svm"]
    assert all([run.seed for run in runs] == [0, 1] for runs in result.runs.values())
    assert result.mean("svm") > 90
    assert result.runs["uniform coupling"][0].entropy == {"class_capsules": pytest.approx(1)}
    assert result.runs["dynamic routing"][0].entropy["class_capsules"] < 0.9999


def test_finished_runs_are_reused_but_only_for_the_same_question(tmp_path, runs_made):
    first = minicaps.compare(CORPUS, {"a": small(epochs=1)}, 1, keep=tmp_path)
    more = minicaps.compare(CORPUS, {"renamed": small(epochs=1)}, 2, keep=tmp_path)
    assert [seed for _, _, seed in runs_made] == [0, 1]
    assert more.runs["renamed"][0] == first.runs["a"][0]
    for corpus, contender in (
        (CORPUS, small(epochs=2)),
        (Corpus(TEXTS[1:], LABELS[1:]), small(epochs=1)),
        *[(CORPUS, small(epochs=1, router=summed))] * 2,  # its body may have been edited
    ):
        runs_made.clear()
        minicaps.compare(corpus, {"a": contender}, 1, keep=tmp_path)
        assert len(runs_made) == 1


def test_workers_give_the_same_runs():
    contenders = {
        "mine": small(router=lambda votes: ops.squash(votes.sum(axis=1)), epochs=2, backend="numpy")
    }
    alone, spread = (minicaps.compare(CORPUS, contenders, 2, jobs=jobs) for jobs in (1, 2))
    for part in "training", "validation", "test":
        assert alone.percents("mine", part) == spread.percents("mine", part)


def test_a_difference_is_paired_by_seed():
    def runs(*accuracies):
        return [Run(seed, x, x, x, x, 1, 1) for seed, x in enumerate(accuracies)]

    result = Comparison(
        {"a|b": runs(0.51, 0.72, 0.93), "c": runs(0.5, 0.7, 0.9), "d": runs(0.4, 0.6, 0.8), "e": runs(0.1)}
    )
    close = result.difference("a|b", "c")
    assert (close.mean, close.margin) == pytest.approx(
        (2, 4.3027 / math.sqrt(3)), rel=1e-4
    )  # Student's t, 2 degrees
    assert not close.clear
    assert result.difference("c", "d").clear
    assert not result.difference("c", "e").clear
    assert r"| a\|b | 72.00 ± 21.00 |" in result.markdown()


def test_an_unknown_contender_is_refused_before_anything_runs(runs_made):
    with pytest.raises(MinicapsError, match="svm"):
        minicaps.compare(CORPUS, {"fine": "svm", "typo": "smv"})
    assert not runs_made


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_each_experiment_runs_and_is_written_up(tmp_path_factory, name):
    folder = tmp_path_factory.getbasetemp() / "reproduction"  # shared, as the tables share runs
    markdown = reproduce(name, folder, seeds=1, quick=True, corpus=CORPUS)
    runs = json.loads((folder / f"{name}-quick.json").read_text())["runs"]
    assert all(any(name.startswith(row) for name in runs) for row in EXPERIMENTS[name].rows)
    assert all(f"{100 * run['test']:.2f}" in markdown for [run] in runs.values())
    assert "paper's test" not in markdown  # another corpus: nothing to set beside it
    assert (folder / f"{name}-quick.png").exists()
    assert ("Learned constant" in markdown) == (name == "squash")
