"""`minicaps inspect` and the options that it shares with the other commands."""

import argparse
import json

import pytest

from minicaps.cli import inspect


@pytest.fixture
def run(tmp_path, capsys):
    rows = "up,The price rose again today\nup,It soared\ndown,It soared\ndo\x1bwn,...\nup,\n"
    (tmp_path / "train.csv").write_text("label,text\n" + rows, encoding="utf-8-sig")
    (tmp_path / "test.csv").write_text("label,text\nup,It soared\ndown,It fell\n")

    def command(*options):
        parser = argparse.ArgumentParser()
        inspect.add_arguments(parser)
        inspect.run(parser.parse_args([str(tmp_path), *options]))
        return capsys.readouterr().out

    return command


def test_json(run):
    facts = json.loads(run("--json", "--max-tokens", "2", "--keep", "end", "--stop-words", "english"))
    assert (facts["rows"], facts["classes"]["up"], facts["skipped"]) == (4, 2, {"rows with no text": 1})
    assert [facts[name] for name in ("cut", "without_tokens", "duplicates", "conflicting")] == [1, 1, 1, 1]
    assert facts["test"] == {"rows": 2, "also_in_training": 1}
    assert [row["tokens"] for row in facts["examples"]] == [["again", "today"], ["soared"], []]


def test_report(run):
    report = run()
    for part in ("table with commas", "utf-8", "column 'label'", "50.0%  up", "the | price | rose"):
        assert part in report
    assert "\x1b" not in report
