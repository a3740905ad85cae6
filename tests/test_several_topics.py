"""Zhao et al.'s Reuters experiment, on a tiny made-up corpus."""

import json
from dataclasses import replace

import numpy as np
import pytest

from minicaps import use_backend
from minicaps.cli import main
from minicaps.course.made_up_news import made_up_news
from minicaps.experiments import several_topics_report
from minicaps.experiments.several_topics import HEADS, Scores, exact_match, f1, task_of, trained_network


@pytest.fixture(scope="module")
def task():
    corpus = made_up_news()
    corpus.texts += ["unused", "unused", "late"]
    corpus.labels += [["earn", "other"], ["other"], ["earn", "acq"]]
    corpus.test.texts.append("from the test part")
    corpus.test.labels.append(["crude", "ship"])
    return task_of(corpus)


def test_training_has_one_topic_a_text_and_the_test_has_several_from_both_parts(task):
    assert [len(part.ids) for part in task[1:]] == [160, 28, 30, 32]
    assert [set(part.present.sum(axis=1)) for part in task[1:]] == [{1}, {2}, {2}, {1}]
    assert task.test.texts[-2:] == ["late", "from the test part"]


def test_the_measures_are_averaged_over_texts():
    present = np.array([[1, 1, 0], [1, 1, 0], [1, 1, 0], [0, 1, 1]], bool)
    found = np.array([[1, 1, 0], [1, 0, 0], [1, 1, 1], [0, 0, 0]], bool)
    assert exact_match(found, present) == 25
    assert f1(found, present) == pytest.approx(100 * (1 + 2 / 3 + 4 / 5 + 0) / 4)


def test_the_threshold_comes_from_the_validation_texts_alone(task):
    scores = Scores(task, *(0.195 + 0.1 * part.present for part in task[2:]))
    assert scores.figures()["tuned threshold"] == 0.2 and scores.figures()["F1, tuned"] == 100
    shifted = replace(scores, test=scores.test + 0.5).figures()
    assert shifted["tuned threshold"] == 0.2 and shifted["exact match, tuned"] == 0


def test_the_command_writes_its_report_and_can_replace_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(several_topics_report, "reuters", made_up_news)
    for _ in range(2):
        main(["reproduce", "reuters", "--quick", "--out", str(tmp_path)])
    printed, runs = capsys.readouterr().out, json.loads((tmp_path / "reuters-quick.json").read_text())["runs"]
    assert len(runs) == 5 and all(f"{run['F1, tuned']:.2f}" in printed for [run] in runs.values())
    assert (
        runs["SVM"][0]["F1, tuned"] > 90 and runs["capsules, 3 iterations"][0]["accuracy on one topic"] > 50
    )
    assert "Capsule-B" not in printed and (tmp_path / "reuters-quick.png").exists()


@pytest.mark.parametrize("head", ["sum pooling", "capsules, 3 iterations"])
def test_a_gpu_trains_the_same_network(task, gpu, head):
    def scores():
        return trained_network(task, HEADS[head], seed=0, rate=1e-3, steps=1).scores(task.test.ids[:2])

    with use_backend("numpy"):
        expected = scores()
    assert np.allclose(scores(), expected, atol=1e-3)
