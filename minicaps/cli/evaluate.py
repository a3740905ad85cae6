"""minicaps evaluate MODEL DATA"""

import argparse

from minicaps.cli.data_options import add_data_options, read_data
from minicaps.cli.model_options import add_saved_model
from minicaps.cli.pictures import picture_path
from minicaps.cli.report import as_json, print_table, say, summary
from minicaps.text.terminal import one_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_saved_model(parser)
    parser.add_argument(
        "data", metavar="DATA", help="labelled texts; if they have a test set, only that is used"
    )
    parser.add_argument("--plot", metavar="FILE", help="draw the confusion matrix (default: beside MODEL)")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    from minicaps.classifier.estimator import load
    from minicaps.classifier.evaluation import evaluate

    model = load(args.model, backend=args.backend)
    picture = picture_path(args.plot, args.model, "confusion", args.data)
    corpus = read_data(args.data, args, for_testing=True)
    if corpus.test is not None:
        say(f"Using the test set of {args.data}")
        corpus = corpus.test
    for note in corpus.notes():
        say(note)

    name = {label: label_name(label) for label in model.classes_.tolist()}
    if strangers := sorted(set(corpus.labels) - set(name.values())):
        say(f"Labels that the model never saw, which count as wrong: {one_line(', '.join(strangers)):.200}")
    result = evaluate(corpus.labels, [name[label] for label in model.predict(corpus.texts).tolist()])
    if args.json:
        print(as_json(summary(result) | {"confusion": result.confusion.tolist()}))
    else:
        print_table(result)
    if picture:
        from minicaps.visual import style
        from minicaps.visual.charts import draw_confusion

        draw_confusion(result, picture)
        say(f"Drew the confusion matrix in {picture}")
        if not style.can_draw("".join("".join(row.label.split()) for row in result.classes)):
            say(style.FONT_HINT)


def label_name(label: object) -> str:
    """A model that was fitted in Python may have numbers as labels. In a file, 1.0 is the class 1."""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)
