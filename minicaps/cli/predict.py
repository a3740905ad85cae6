"""minicaps predict MODEL [FILE]"""

import argparse

from minicaps.cli.model_options import add_saved_model
from minicaps.cli.report import as_json
from minicaps.text.terminal import one_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_saved_model(parser)
    parser.add_argument("file", metavar="FILE", nargs="?", help="one text a line (default: standard input)")
    parser.add_argument("--encoding", help="the input's encoding, if it is not recognised")
    parser.add_argument(
        "--json", action="store_true", help="one JSON object a line, not label<TAB>probability"
    )


def run(args: argparse.Namespace) -> None:
    from minicaps.classifier.estimator import load
    from minicaps.data.lines import read_lines

    model = load(args.model, backend=args.backend)
    labels = model.classes_.tolist()
    names = [one_line(str(label)) for label in labels]
    for texts in read_lines(None if args.file == "-" else args.file, args.encoding):
        probabilities = model.predict_proba(texts)
        answers = zip(probabilities.argmax(axis=1).tolist(), probabilities.max(axis=1).tolist(), strict=True)
        lines = (
            as_json({"label": labels[n], "probability": p}) if args.json else f"{names[n]}\t{p:.4f}"
            for n, p in answers
        )
        print("".join(f"{line}\n" for line in lines), end="", flush=True)
