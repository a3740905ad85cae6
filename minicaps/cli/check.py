"""minicaps check PATH... [--only NAME ...] [--json] [--time-limit SECONDS]"""

from __future__ import annotations

import argparse
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from minicaps.errors import MinicapsError, naming
from minicaps.language import translate as _

if TYPE_CHECKING:
    from minicaps.exercises import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        metavar="PATH",
        nargs="+",
        type=Path,
        help="scripts, notebooks or folders of them; they are run",
    )
    add("--only", metavar="NAME", nargs="+", default=[], help="check just these exercises")
    add("--json", action="store_true", help="one object a line, for each file and exercise")
    add(
        "--time-limit",
        metavar="SECONDS",
        type=float,
        default=5,
        help="for one call of an answer (default: 5)",
    )


def run(args: argparse.Namespace) -> int:
    from joblib import cpu_count

    from minicaps.exercises import Result, check_file
    from minicaps.exercises.checker import chosen
    from minicaps.exercises.isolation import check_time_limit
    from minicaps.text.terminal import one_line

    names, files = chosen(args.only), _files(args.paths)
    check_time_limit(args.time_limit)
    if args.paths == files[:1] and not args.json:
        with naming(files[0]):
            results = list(check_file(files[0], names, args.time_limit))
        passed = sum(result.passed for result in results)
        print(*results, sep="\n")
        print("\n" + _("{passed} of {count} passed.").format(passed=passed, count=len(names)))
        return int(passed < len(names))

    def mark(file: Path) -> list[Result]:
        results: list[Result] = []
        try:
            results += check_file(file, names, args.time_limit, quiet=True)
        except (MinicapsError, OSError) as error:
            results += [Result(name, "error", str(error)) for name in names[len(results) :]]
        return results

    with ThreadPoolExecutor(cpu_count()) as pool:
        marks = dict(zip(map(str, files), pool.map(mark, files), strict=True))
    if args.json:
        _print_json(marks)
    else:
        print("\n".join(map(one_line, _table(marks, names))))
    return int(not all(result.passed for results in marks.values() for result in results))


def _files(paths: list[Path]) -> list[Path]:
    from minicaps.exercises import submissions
    from minicaps.text.terminal import one_line

    files = []
    for path in paths:
        if not path.is_dir():
            submissions.require(path)
            files.append(path)
        for file in submissions.files_in(path):
            if file.suffix.lower() in submissions.SUFFIXES:
                files.append(file)
            else:
                print(
                    one_line(_("skipped, as it is no .py or .ipynb: {path}").format(path=file)),
                    file=sys.stderr,
                )
    if not files:
        raise MinicapsError(_("{path}: there is no .py or .ipynb file in this folder").format(path=paths[0]))
    return list(dict.fromkeys(files))


def _print_json(marks: dict[str, list[Result]]) -> None:
    for file, results in marks.items():
        for result in results:
            fields = {key: getattr(result, key) for key in ("name", "passed", "status", "problem", "advice")}
            print(json.dumps({"file": file} | fields, ensure_ascii=False))


def _table(marks: dict[str, list[Result]], names: list[str]) -> list[str]:
    """A row for each file, then the key to its columns, then each failure in one line."""
    numbers = range(1, len(names) + 1)
    lines = ["".join(f"{number:>3}" for number in numbers) + "  " + _("  mark  file")]
    for file, results in marks.items():
        signs = "".join("  " + {"passed": "+", "to do": "."}.get(result.status, "x") for result in results)
        lines.append(f"{signs}  {sum(result.passed for result in results):>3}/{len(names):<2}  {file}")
    lines += ["", _("+ passed, x failed, . to do")]
    for number, name, column in zip(numbers, names, zip(*marks.values(), strict=True), strict=True):
        passed = sum(result.passed for result in column)
        lines.append(
            f"{number:>3}  {name:<22}"
            + _("{passed} of {count} passed.").format(passed=passed, count=len(marks))
        )
    for file, results in marks.items():
        failures: dict[str, list[str]] = {}
        for result in (result for result in results if result.status not in ("passed", "to do")):
            failures.setdefault(" | ".join([result.problem, *result.advice]), []).append(result.name)
        lines += ["", file] if failures else []
        for problem, failed in failures.items():
            lines.append(
                f"    {problem}" if len(failed) == len(names) > 1 else f"    {', '.join(failed)}: {problem}"
            )
    return lines
