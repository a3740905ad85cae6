"""Options that several commands share."""

import argparse

from minicaps.kernels import BACKENDS


def add_backend(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--backend", choices=list(BACKENDS), default="numba", help="(default: %(default)s)")


def add_saved_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that `minicaps train --out` wrote")
    parser.add_argument(
        "--backend", choices=list(BACKENDS), help="(default: numba, or numpy for a few texts)"
    )


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"needs a whole number of at least 1, got {text!r}")
    return int(text)


def seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"needs a whole number of at least 0, got {text!r}")
    return int(text)
