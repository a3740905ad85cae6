"""The files that commands read and write: tables in, tables out, and nothing lost."""

import csv
import io
import json
import signal
import sys
from pathlib import Path

import pandas as pd
import pytest
from small_corpus import LABELS, TEXTS, small, write_tsv

import minicaps
from minicaps.cli import main
from minicaps.cli.interrupts import work_then_save
from minicaps.data.writing import check_writable

NEW = ["the soup needs salt, I say", "the team won the match", 'heavy "rain"\nis forecast']
WANTED = ["food", "sport", "天气"]
FRAME = pd.DataFrame(
    {"id": [7, 8, 9], "text": ["the keeper scored a goal at last"] * 3, "gist": NEW, "kind": WANTED}
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    fitted = small().fit(TEXTS, LABELS)
    fitted.source_ = {"header": list(FRAME), "text": 2, "label": 3, "label_separator": None}
    fitted.save(path := tmp_path_factory.mktemp("model") / "m.safetensors")
    return path


@pytest.fixture
def run(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("m").write_bytes(model.read_bytes())

    def command(words, content=None, status=0):
        if content is not None:
            data = content.encode() if isinstance(content, str) else content
            Path("in.csv").write_bytes(data)
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        assert main(words.split()) == status
        return capsys.readouterr()

    return command


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


TABLES = {
    "as in training": FRAME.to_csv(index=False),
    "no labels": FRAME[["gist", "id"]].to_csv(sep=";"),
    "no header": FRAME.to_csv(index=False, header=False),
    "no header, ids": FRAME[["id", "gist"]].to_csv(index=False, header=False, sep="\t"),
    "one column": FRAME[["gist"]].to_csv(index=False),
    "other names": pd.DataFrame({"id": [1, 2, 3], "Review": NEW}).to_csv(index=False).encode("utf-16"),
    "copied from Markdown": f"```csv\n{FRAME.to_csv(index=False)}```\n",
    "a Series": pd.Series(NEW).to_csv(),
    "a Series in JSON": pd.Series(NEW).to_json(),
    "a JSON list": json.dumps(NEW),
    "JSON": FRAME.to_json(),
    "JSON Lines": FRAME[["gist"]].to_json(orient="records", lines=True),
    "Parquet": FRAME.to_parquet(),
    "fastText": "".join(f"__label__天气 {text!r}\n" for text in NEW),
}


@pytest.mark.parametrize("source", ["in.csv", "-"])
@pytest.mark.parametrize("form", TABLES)
def test_predict_reads_a_table_as_train_did(run, form, source):
    out, err = run(f"predict m {source} --json", TABLES[form])
    answers = [json.loads(line) for line in out.splitlines()]
    assert [answer["label"] for answer in answers] == WANTED
    wanted = minicaps.load("m").predict_proba(NEW).max(axis=1)
    assert [answer["probability"] for answer in answers] == pytest.approx(wanted)
    assert "Read 3 texts" in err


@pytest.mark.parametrize("source", ["in.csv", "-"])
@pytest.mark.parametrize(
    "lines",
    [
        ["fresh bread, a cake", "the team, the keeper"],
        ["the gist, or so they say", "", "one\ttwo"],
        ['"an open quote', "a, b, c", "[1, 2] is a list"],
        ["红烧排骨，味道鲜美", "主队前锋，赢得比赛"],
        ["food, at last"],
        ["gist，说得很清楚", "主队赢得比赛"],
    ],
)
def test_prose_is_not_taken_for_a_table(run, lines, source):
    run(f"predict m {source} --out a.csv", "\n".join(lines) + "\n")
    assert [row[0] for row in rows_of("a.csv")] == ["text", *lines]


def test_answers_go_beside_the_inputs_columns_and_formulas_stay_text(run):
    run("predict m in.csv --top 2 --out a.csv", "n,gist,@x\n-1,=the soup needs salt,+1\n2,,-a\n")
    header, first, second = rows_of("a.csv")
    assert ",".join(header) == "n,gist,'@x,predicted,probability,class_1,probability_1,class_2,probability_2"
    assert first[:4] + second[:3] == ["-1", "'=the soup needs salt", "'+1", "food", "2", "", "'-a"]
    assert first[3:5] == first[5:7] and float(first[8]) < float(first[6])
    for _ in range(2):  # it may replace its own file
        run("predict m a.csv --out b.csv")
    assert rows_of("b.csv")[0] == [*header, "new_predicted", "new_probability"]


@pytest.mark.parametrize("command", ["predict m in.csv --out", "evaluate m in.csv --mistakes"])
def test_a_csv_file_does_not_get_another_formats_name(run, command):
    assert ".csv" in run(f"{command} a.xlsx", TABLES["as in training"], status=1).err
    assert not Path("a.xlsx").exists()


def test_top_and_the_count_of_cut_texts(run):
    out, err = run("predict m --top 9", "the soup needs salt " * 200)
    fields = out.split("\t")
    assert (fields[0], sorted(fields[::2])) == ("food", WANTED)
    assert sum(map(float, fields[1::2])) == pytest.approx(1, abs=1e-3)
    assert "Cut 1 of the texts to 512" in err


def test_mistakes_come_most_confident_first(run):
    table = (
        f"gist,kind\nthe soup,sport\n{NEW[1]},sport\n{'the soup needs salt ' * 200},天气\nunheard words,?\n"
    )
    for _ in range(2):
        out, err = run("evaluate m in.csv --mistakes wrong.csv --json", table)
    _, *rows = rows_of("wrong.csv")
    assert sorted((row[0], row[2], row[3]) for row in rows) == [("2", "sport", "food"), ("4", "天气", "food")]
    assert float(rows[0][4]) > float(rows[1][4])
    assert (json.loads(out)["test_texts"], "Cut 1" in err, "'?'" in err) == (3, True, True)
    assert "no real labels" in run("evaluate m in.csv", TABLES["no labels"], status=1).err


def test_several_labels_through_every_command(run):
    pairs = [(f"{TEXTS[n]} and {TEXTS[n + 20]}", f"{LABELS[n]};{LABELS[n + 20]}") for n in range(40)]
    write_tsv(Path("d.tsv"), [*zip(TEXTS, LABELS, strict=True), *pairs])
    facts = json.loads(run("inspect d.tsv --label-separator ; --json").out)
    assert (facts["classes"], facts["labels_a_text"]) == ({"sport": 60, "food": 40, "天气": 40}, 1.4)
    result = json.loads(run("train d.tsv --label-separator ; --class-weight balanced --out m --json").out)
    assert min(result["micro_f1"], result["svm"]["micro_f1"]) > 0.9 > result["commonest_class"]["micro_f1"]
    assert minicaps.load("m").class_weight == "balanced"

    table = f"text,label\n{pairs[0][0]},food;sport\n{TEXTS[0]},food;天气\n{TEXTS[20]},food\n"
    answers = [
        json.loads(line) for line in run("predict m in.csv --json --out a.csv", table).out.splitlines()
    ]
    assert [sorted(answer["labels"]) for answer in answers] == [["food", "sport"], ["food"], ["sport"]]
    assert rows_of("a.csv")[1][2] == ";".join(answers[0]["labels"])
    assert "micro F1 66.67%" in run("evaluate m in.csv --mistakes w.csv").out
    assert [row[2:4] for row in rows_of("w.csv")[1:]] == [["food", "sport"], ["food;天气", "food"]]


@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("train d --out", "d/train.tsv"),
        ("train d --out", "other.safetensors"),
        ("train d --plot", "photo.png"),
        ("predict m d/train.tsv --out", "mine.csv"),
        ("evaluate m d --mistakes", "mine.csv"),
        ("evaluate m d --plot", "mine.svg"),
        ("explain m soup --out", "index.html"),
    ],
)
def test_no_command_replaces_a_file_that_it_did_not_write(run, command, victim):
    Path("d").mkdir()
    write_tsv(Path("d/train.tsv"))
    Path(victim).write_bytes(content := b"\x89PNG, or text,predicted,probability\r\n")
    assert "is not a minicaps" in run(f"{command} {victim}", status=1).err
    assert Path(victim).read_bytes() == content


def test_commands_know_their_own_files(run):
    write_tsv(Path("d.tsv"))
    Path("m.confusion.png").write_text("mine")
    assert "No picture" in run("evaluate m d.tsv").err
    assert Path("m.confusion.png").read_text() == "mine"
    for name in "c.svg", "c.pdf":
        run(f"evaluate m d.tsv --plot {name}")
        check_writable(name, replaces="picture")
    run("explain m soup")
    check_writable("m.routing.html", replaces="page")
    for path in ["m", *Path(__file__).parent.glob("released_models/*.safetensors")]:
        check_writable(path, replaces="model")
    assert "another file" in run("train d.tsv --out x.png --plot x.png", status=1).err


@pytest.mark.parametrize("presses_in_work", [0, 1, 2])
def test_ctrl_c_never_stops_the_saving(presses_in_work):
    done = []

    def work():
        try:
            if presses_in_work:
                signal.raise_signal(signal.SIGINT)
                done.append("went on")
        finally:
            if presses_in_work == 2:
                signal.raise_signal(signal.SIGINT)
            done.append("tidied")

    def save():
        signal.raise_signal(signal.SIGINT)
        done.append("saved")

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            work_then_save(work, save)
    finally:
        after = signal.signal(signal.SIGINT, before)
    assert (done, after) == (["tidied", "saved"], signal.default_int_handler)
