"""The command line. Each command is a module with `add_arguments` and `run`, which imports what it needs.

Results go to standard output, and progress to standard error.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from minicaps.errors import MinicapsError
from minicaps.kernels import check_backend

COMMANDS = {
    "train": "train a model on a file, a folder or a named corpus, and test it",
    "evaluate": "measure a saved model on labelled texts",
    "predict": "label the texts of a table, or one text a line",
    "reproduce": "rerun the paper's experiments, with error bars",
    "inspect": "show how a data file is understood",
    "explain": "show which words a capsule model routed to which class",
    "check": "check your answers to the exercises, and name the mistakes",
}


def main(argv: Sequence[str] | None = None) -> int:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe is not UTF-8 unless told so
            stream.reconfigure(
                encoding=None if "PYTHONIOENCODING" in os.environ else "utf-8", errors="backslashreplace"
            )

    parser = argparse.ArgumentParser(prog="minicaps", description="Capsule networks for text, from scratch.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        module = import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(argv)

    try:
        if getattr(args, "backend", None):  # before any file is read
            check_backend(args.backend)
        status = int(args.run(args) or 0)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as after `| head`; Python would complain again on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (MinicapsError, OSError, MemoryError) as error:
        print(f"minicaps: {str(error) or 'out of memory'}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("minicaps: interrupted", file=sys.stderr)
        return 130
