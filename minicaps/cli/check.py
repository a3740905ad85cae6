"""minicaps check FILE [--only NAME ...]"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="your copy of lessons/exercises/exercises.py; it is run")
    parser.add_argument("--only", metavar="NAME", nargs="+", default=[], help="check just these exercises")


def run(args: argparse.Namespace) -> int:
    from minicaps.exercises import check_file

    passed = []
    for result in check_file(args.file, args.only):
        print(result, flush=True)
        passed.append(result.passed)
    print(f"\n{sum(passed)} of {len(passed)} passed.")
    return 0 if all(passed) else 1
