"""minicaps reproduce [TABLE ...]"""

import argparse

from minicaps.cli.model_options import add_backend, positive
from minicaps.cli.report import say
from minicaps.errors import MinicapsError
from minicaps.experiments.paper import EXPERIMENTS
from minicaps.kernels import use_backend
from minicaps.recipes import RECIPES

TABLES = [*EXPERIMENTS, "reuters"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("tables", metavar="TABLE", nargs="*", help=f"any of {', '.join(TABLES)} (default: all)")
    add("--seeds", type=positive, metavar="N", help="run seeds 0 to N - 1 (default: 5; with --quick, 1)")
    add(
        "--recipe",
        choices=list(RECIPES),
        action="append",
        default=[],
        help="may be repeated (default: the table's)",
    )
    add("--quick", action="store_true", help="a small subset and one epoch, to see that it all runs")
    add(
        "--jobs",
        type=positive,
        metavar="N",
        help="runs at a time (default: one a core, up to 4; on a GPU, 1)",
    )
    add(
        "--out",
        metavar="FOLDER",
        default="reproduction",
        help="for results and finished runs (default: %(default)s)",
    )
    add_backend(parser)


def run(args: argparse.Namespace) -> None:
    if unknown := [name for name in args.tables if name not in TABLES]:
        raise MinicapsError(f"unknown table {unknown[0]!r}: choose from {', '.join(TABLES)}")

    from joblib import cpu_count

    from minicaps.experiments.report import reproduce
    from minicaps.experiments.several_topics_report import reproduce_reuters

    seeds = args.seeds or (1 if args.quick else 5)
    # Runs side by side keep the cores busier than one run's threads do. Each holds its own corpus.
    jobs = args.jobs or (1 if args.quick or args.backend == "cupy" else min(cpu_count(), 4))
    with use_backend(args.backend):
        for name in args.tables or TABLES:
            if name == "reuters":
                say("Running reuters. It has its own small networks, so no recipe applies.")
                print(reproduce_reuters(args.out, seeds, args.quick), flush=True)
                continue
            say(f"Running {name}. Finished runs are kept in {args.out}, so you can stop and resume.")
            print(
                reproduce(name, args.out, seeds=seeds, recipes=args.recipe, quick=args.quick, jobs=jobs),
                flush=True,
            )
