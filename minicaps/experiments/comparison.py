"""The runs of a comparison: their means, their differences, and a table."""

import math
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from scipy.stats import t as student

from minicaps.data.writing import PathLike
from minicaps.experiments.runs import Run


@dataclass(frozen=True)
class Difference:
    """In points of accuracy, seed by seed: the mean, and the half-width of its 95% interval."""

    mean: float
    margin: float  # infinite with one seed

    @staticmethod
    def of(first: Sequence[float], second: Sequence[float]) -> "Difference":
        gaps = [float(a - b) for a, b in zip(first, second, strict=False)]
        if len(gaps) < 2:
            return Difference(gaps[0] if gaps else math.nan, math.inf)
        error = statistics.stdev(gaps) / math.sqrt(len(gaps))
        return Difference(statistics.fmean(gaps), float(student.ppf(0.975, len(gaps) - 1)) * error)

    @property
    def clear(self) -> bool:
        """False if it is within the noise of the seeds."""
        return abs(self.mean) > self.margin

    def __str__(self) -> str:
        return f"{self.mean:+.2f}" + (f" ± {self.margin:.2f}" if math.isfinite(self.margin) else "")


@dataclass(frozen=True)
class Comparison:
    runs: dict[str, list[Run]]  # by contender, in the order of the seeds

    def percents(self, name: str, part: str = "test") -> list[float]:
        """One accuracy a seed. `part` is "training", "validation", "test" or "unseen"."""
        return [100 * x for run in self.runs[name] if (x := getattr(run, part)) is not None]

    def mean(self, name: str, part: str = "test") -> float:
        return statistics.fmean(self.percents(name, part) or [math.nan])

    def difference(self, name: str, other: str, part: str = "test") -> Difference:
        """By how much `name` leads `other`, over the seeds that both have."""
        return Difference.of(self.percents(name, part), self.percents(other, part))

    def markdown(self, extra: Mapping[str, Mapping[str, str]] | None = None) -> str:
        """Mean ± standard deviation over the seeds. `extra` adds columns: {heading: {contender: text}}."""
        parts = {"Training": "training", "Validation": "validation", "Test": "test"}
        if any(run.unseen != run.test for runs in self.runs.values() for run in runs):
            parts["Test, not in training"] = "unseen"
        columns = {
            title: {name: spread(self.percents(name, part)) for name in self.runs}
            for title, part in parts.items()
        }
        columns |= {title: dict(cells) for title, cells in (extra or {}).items()}
        columns["CPU seconds"] = {
            name: spread([run.cpu_seconds for run in runs], 0) for name, runs in self.runs.items()
        }
        rows = [[name, *(cells.get(name, "") for cells in columns.values())] for name in self.runs]
        return markdown_table(["", *columns], rows)

    def as_data(self) -> dict[str, Any]:
        return {name: [asdict(run) for run in runs] for name, runs in self.runs.items()}

    def draw(self, path: PathLike, title: str = "", marks: Mapping[str, float] | None = None) -> None:
        """Each contender's test accuracy, seed by seed. `marks` are the paper's figures."""
        from minicaps.visual.charts import draw_accuracies

        draw_accuracies({name: self.percents(name) for name in self.runs}, path, title, marks or {})

    def __str__(self) -> str:
        return self.markdown()


def spread(values: Sequence[float], digits: int = 2) -> str:
    if not values:
        return ""
    deviation = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.fmean(values):.{digits}f}{deviation}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [
        [re.sub(r"([\\|<*_`\[])", r"\\\1", " ".join(cell.split())) for cell in row] for row in [header, *rows]
    ]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
