"""minicaps evaluate MODEL DATA"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from minicaps.cli.answers import Answer, answers_of, joined, label_name, layout_of
from minicaps.cli.data_options import add_data_options, read_data
from minicaps.cli.model_options import add_saved_model
from minicaps.cli.pictures import picture_path
from minicaps.cli.report import as_json, print_table, say, say_cut, summary
from minicaps.cli.spreadsheet import check_csv, write_csv
from minicaps.data.corpus import shown
from minicaps.errors import MinicapsError

if TYPE_CHECKING:
    from minicaps.data.corpus import Corpus


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_saved_model(parser)
    add = parser.add_argument
    add("data", metavar="DATA", help="labelled texts; if they have a test set, only that is used")
    add("--mistakes", metavar="FILE", help="write the wrong rows to a CSV file, the most confident first")
    add("--plot", metavar="FILE", help="draw the confusion matrix (default: beside MODEL)")
    add("--json", action="store_true", help="print the result as one JSON object")
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    from minicaps.classifier.evaluation import evaluate
    from minicaps.classifier.predictor import Predictor

    model = Predictor.open(args.model, backend=args.backend)
    layout = layout_of(model)
    if args.mistakes is not None:
        check_csv(args.mistakes, args.model, args.data, replaces="table of mistakes")
    picture = picture_path(args.plot, args.model, "confusion", args.data, args.mistakes)
    corpus = _test_set(args, layout)
    if args.plot is not None and (corpus.multilabel or model.multilabel_):
        raise MinicapsError("--plot: a confusion matrix needs one label a text")

    answers, cut = answers_of(model, corpus.texts)
    say_cut(cut, model.tokenizer_)
    names = [list(map(label_name, answer.labels)) for answer in answers]
    result = evaluate(corpus.labels, names if model.multilabel_ else [first for first, *_ in names])
    if args.json:
        confusion = {} if result.confusion is None else {"confusion": result.confusion.tolist()}
        print(as_json(summary(result) | {"cut": cut} | confusion))
    else:
        print_table(result)
    if args.mistakes is not None:
        rows = _mistakes(corpus, answers, layout)
        write_csv(args.mistakes, [["place", "text", "label", "predicted", "probability"], *rows])
        say(f"Wrote {len(rows):,} mistakes to {args.mistakes}")
    if picture and result.confusion is not None:
        from minicaps.visual import style
        from minicaps.visual.charts import draw_confusion

        draw_confusion(result, picture)
        say(f"Drew the confusion matrix in {picture}")
        if not style.can_draw("".join("".join(row.label.split()) for row in result.classes)):
            say(style.FONT_HINT)


def _test_set(args: argparse.Namespace, layout: dict[str, Any]) -> Corpus:
    corpus = read_data(args.data, args, like=layout)
    if corpus.test is not None:
        say(f"Using the test set of {args.data}")
        corpus = corpus.test
    elif any(reason.startswith("test sets") for reason in corpus.skipped):
        raise MinicapsError(f"{args.data}: its test set has no real labels; `minicaps predict` can label it")
    found = corpus.class_sizes()
    strangers = sorted(found.keys() - layout["classes"])
    if len(strangers) == len(found):
        raise MinicapsError(
            f"{args.data}: found {f'the labels {shown(found)}' if found else 'no real labels'}, and the model's "
            f"are {shown(layout['classes'])}; give --label-column, or use `minicaps predict`"
        )
    for note in corpus.notes():
        say(note)
    if strangers:
        say(f"Labels that the model never saw, which count as wrong: {shown(strangers)}")
    return corpus


def _mistakes(corpus: Corpus, answers: list[Answer], layout: dict[str, Any]) -> list[list[str]]:
    """Ordered by the probability of the likeliest wrong label. Rows that only lack a label come last."""
    found = []
    for row, (label, answer) in enumerate(zip(corpus.labels, answers, strict=True)):
        true = label if corpus.multilabel else [label]
        if set(true) != set(map(label_name, answer.labels)):
            confidence = max((p for given, p in answer.chosen if label_name(given) not in true), default=0)
            place = corpus.places[row] if corpus.places else row + 1
            cells = [str(place), corpus.texts[row], joined(true, layout), joined(answer.labels, layout)]
            found.append((confidence, [*cells, joined([f"{p:.4f}" for _, p in answer.chosen], layout)]))
    return [cells for _, cells in sorted(found, key=lambda mistake: -mistake[0])]
