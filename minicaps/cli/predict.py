"""minicaps predict MODEL [FILE]"""

import argparse
import gc
from pathlib import Path
from typing import Any

from minicaps.cli.answers import Answer, answers_of, joined, layout_of
from minicaps.cli.model_options import add_saved_model, positive
from minicaps.cli.report import as_json, say, say_cut
from minicaps.cli.spreadsheet import check_csv, write_csv
from minicaps.text.terminal import one_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_saved_model(parser)
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", help="a table, or one text a line (default: standard input)")
    add("--top", type=positive, default=0, metavar="K", help="give the K likeliest classes")
    add("--out", metavar="FILE", help="write a CSV file: the input's columns, and the answers beside them")
    add("--json", action="store_true", help="one JSON object a line, not label<TAB>probability")
    add("--text-column", metavar="COLUMN", help="a name, or a number from 1 (default: as in training)")
    add("--encoding", help="such as gbk or shift_jis (default: detected)")


def run(args: argparse.Namespace) -> None:
    from minicaps.classifier.predictor import Predictor
    from minicaps.data.formats.wanted import Wanted
    from minicaps.data.unlabelled import read_unlabelled

    path = None if args.file in (None, "-") else Path(args.file).expanduser()
    if args.out is not None:
        check_csv(args.out, args.model, path or "/dev/stdin", replaces="table of answers")
    model = Predictor.open(args.model, backend=args.backend)
    gc.set_threshold(100_000)  # or Python spends a third of the time looking for cycles among the rows
    layout = layout_of(model)
    top = min(args.top, len(model.classes_))
    table, header, cut = [], ["text"], 0
    wanted = Wanted(args.text_column, None, layout.get("label_separator"), args.encoding, layout)
    for rows in read_unlabelled(path, wanted):
        for note in rows.notes:
            say(note)
        answers, cut_here = answers_of(model, rows.texts, top)
        header, cut = rows.header, cut + cut_here
        if args.out is not None:
            table += [row + _cells(answer, layout) for row, answer in zip(rows.cells, answers, strict=True)]
        if args.json or args.out is None:
            print("\n".join(map(_json if args.json else _line, answers)), flush=True)
    say_cut(cut, model.tokenizer_)
    if args.out is not None:
        write_csv(args.out, [_header(header, top), *table])
        say(f"Wrote {len(table):,} rows to {args.out}")


def _line(answer: Answer) -> str:
    return "\t".join([f"{one_line(str(label))}\t{p:.4f}" for label, p in answer.top or answer.chosen])


def _json(answer: Answer) -> str:
    fields: dict[str, Any]
    if answer.multilabel:
        fields = {"labels": answer.labels, "probabilities": [p for _, p in answer.chosen]}
    else:
        fields = {"label": answer.chosen[0][0], "probability": answer.chosen[0][1]}
    if answer.top:
        fields["top"] = [{"label": label, "probability": p} for label, p in answer.top]
    return as_json(fields)


def _cells(answer: Answer, layout: dict[str, Any]) -> list[str]:
    cells = [joined(answer.labels, layout), joined([f"{p:.4f}" for _, p in answer.chosen], layout)]
    return cells + [cell for label, p in answer.top for cell in (str(label), f"{p:.4f}")]


def _header(own: list[str], top: int) -> list[str]:
    names = [
        "predicted",
        "probability",
        *(f"{x}_{n + 1}" for n in range(top) for x in ("class", "probability")),
    ]
    while set(names) & set(own):  # the input may be an earlier table of answers
        names = [f"new_{name}" for name in names]
    return [name or f"column {n}" for n, name in enumerate(own, 1)] + names
