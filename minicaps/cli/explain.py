"""minicaps explain MODEL TEXT [--out FILE]"""

import argparse
from pathlib import Path

from minicaps.cli.report import say
from minicaps.data.writing import check_writable
from minicaps.errors import MinicapsError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a saved capsule model")
    parser.add_argument("text", metavar="TEXT", help="a sentence, in quotes")
    parser.add_argument(
        "--out", metavar="FILE", help="the page (default: MODEL.routing.html, beside the model)"
    )


def run(args: argparse.Namespace) -> None:
    from minicaps.classifier.predictor import Predictor
    from minicaps.visual.explaining import explain

    model = Predictor.open(args.model)
    page = _default_page(Path(args.model)) if args.out is None else args.out
    check_writable(page, args.model, replaces="page")
    explanation = explain(model, args.text)
    explanation.save(page)
    print(explanation, flush=True)
    say(f"Open {page} in a browser to step through the iterations.")


def _default_page(model: Path) -> Path:
    """Beside the model. If that folder is closed to us, as a lecturer's may be, then in the current one."""
    page = model.with_name(f"{model.stem}.routing.html")
    try:
        check_writable(page)
    except MinicapsError:
        return Path(page.name)
    return page
