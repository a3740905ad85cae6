"""train, evaluate and predict."""

import json
import os
import signal
import subprocess
import sys

import pytest
from small_corpus import LABELS, ROWS, TEXTS, small, write_tsv

import minicaps
from minicaps.cli import main

PROGRAM = [sys.executable, "-m", "minicaps"]


@pytest.fixture
def data(tmp_path):
    return write_tsv(tmp_path / "data.tsv")


@pytest.fixture
def model(tmp_path):
    small().fit(TEXTS, LABELS).save(tmp_path / "model.safetensors")
    return str(tmp_path / "model.safetensors")


def test_train_prints_a_table_and_saves_the_model_and_its_curves(data, tmp_path, capsys):
    assert (
        main(
            ["train", data, "--model", "capsnet", "--epochs", "2", "--out", str(tmp_path / "new.safetensors")]
        )
        == 0
    )
    out, err = capsys.readouterr()
    assert [line.split()[0] for line in out.splitlines()[:4]] == ["class", "food", "sport", "天气"]
    assert "on 12 texts" in out
    assert "commonest class" in out and "SVM on the same rows: 100.00%" in out
    assert sum(line.startswith("epoch") for line in err.splitlines()) == 2
    assert minicaps.load(tmp_path / "new.safetensors").model == "capsnet"
    assert (tmp_path / "new.curves.png").read_bytes().startswith(b"\x89PNG")


def test_a_given_test_set_is_reported_with_and_without_its_repeats(data, tmp_path, capsys):
    test = write_tsv(tmp_path / "test.tsv", [*ROWS[:3], ("a new text", "a new label")])
    assert main(["train", data, "--test", test, "--model", "cnn", "--epochs", "30", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["test_accuracy"], result["test_texts_in_training"], result["unseen_accuracy"]) == (
        0.75,
        3,
        0,
    )
    assert len(result["epoch_seconds"]) == 30


def test_train_learns_from_all_rows_outside_the_test_set_and_names_its_rivals(tmp_path, capsys):
    twins = [(text.upper() + " .", label) for text, label in ROWS[:20]]
    command = ["train", write_tsv(tmp_path / "d.tsv", ROWS + twins), "--model", "capsnet", "--epochs", "1"]
    assert main([*command, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["training_texts"], result["test_texts"], result["test_texts_in_training"]) == (64, 16, 0)
    assert (result["commonest_class"]["label"], result["commonest_class"]["test_accuracy"]) == ("food", 0.5)
    assert result["svm"]["test_accuracy"] == 1
    assert main([*command, "--json", "--all-rows"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["training_texts"], result["test_accuracy"]) == (80, None)


def test_evaluate_counts_a_label_it_never_saw_and_draws_any_label(model, tmp_path, capsys):
    test = write_tsv(tmp_path / "test.tsv", [ROWS[0], (ROWS[1][0], r"$\frac$")])
    assert main(["evaluate", model, test, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["test_accuracy"], result["confusion"]) == (0.5, [[0, 1], [0, 1]])
    assert result["macro_f1"] == pytest.approx(1 / 3)
    assert (tmp_path / "model.confusion.png").exists()


def test_predict_gives_one_answer_a_line(tmp_path, capsys):
    small().fit(TEXTS, [label.replace("food", "fo\nod") for label in LABELS]).save(tmp_path / "m")
    (tmp_path / "in.txt").write_text(
        "the soup needs salt\n\nthe team\u2028won\tthe match\n!!!", encoding="utf-8"
    )
    assert main(["predict", str(tmp_path / "m"), str(tmp_path / "in.txt")]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 4
    assert [lines[n].split("\t")[0] for n in (0, 2)] == [r"fo\nod", "sport"]


def test_predict_answers_a_pipe_line_by_line_in_any_encoding(model):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": environment}
    with subprocess.Popen([*PROGRAM, "predict", model, "--json"], **pipes) as process:
        for text, label in ("heavy rain is forecast", "天气"), ("the soup needs salt", "food"):
            process.stdin.write(f"{text}\n".encode())
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["label"] == label
    assert process.returncode == 0


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGINT to send")
def test_ctrl_c_saves_the_best_epoch(data, tmp_path):
    command = [*PROGRAM, "train", data, "--model", "lstm", "--epochs", "100000", "--out", str(tmp_path / "m")]
    hear_ctrl_c = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 (a background job ignores it)
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, encoding="utf-8", preexec_fn=hear_ctrl_c
    ) as process:
        next(line for line in process.stderr if line.startswith("epoch 2"))
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130
    assert "Traceback" not in rest
    assert len(minicaps.load(tmp_path / "m").history_) >= 2


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train missing.csv", "missing.csv"),
        ("train empty.csv", "empty"),
        ("train one.tsv --out model.safetensors", "food"),
        ("train data.tsv --out nowhere/m", "no folder"),
        ("train data.tsv --out .", "a folder"),
        ("train data.tsv --out data.tsv", "also an input"),
        ("train data.tsv --plot curves.doc", ".png"),
        ("evaluate data.tsv data.tsv", "not a minicaps model"),
        ("predict missing.safetensors", "no such file"),
        ("predict model.safetensors missing.txt", "missing.txt"),
        ("reproduce table9", "table9"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(
    data, model, tmp_path, monkeypatch, capsys, command, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.csv").touch()
    write_tsv(tmp_path / "one.tsv", ROWS[:10])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    capsys.readouterr()
    assert main(command.split()) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_imports_nothing_heavy():
    script = "import sys; from minicaps.cli import main\ntry: main(['--help'])\nfinally: print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "minicaps.cli.train" in modules
    assert not {"numba", "sklearn", "scipy", "matplotlib", "rjieba", "openpyxl", "pooch"} & set(modules)
