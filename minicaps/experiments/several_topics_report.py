"""`minicaps reproduce reuters`: run Zhao et al.'s experiment, and write it up."""

from minicaps.data.corpus import Corpus
from minicaps.data.named import reuters
from minicaps.data.writing import PathLike
from minicaps.experiments.comparison import Difference, markdown_table, spread
from minicaps.experiments.report import ReportFiles
from minicaps.experiments.several_topics import run_all, task_of
from minicaps.visual.charts import draw_accuracies

TITLE = "Reuters: trained on one topic a text, tested on several"
# At a threshold of 0.5, from the README of their code.
REPORTED = {
    "Zhao et al.'s CNN": {"exact match at 0.5": 24.6, "F1 at 0.5": 67.1},
    "Zhao et al.'s Capsule-B": {"exact match at 0.5": 61.2, "F1 at 0.5": 84.1},
}
CLAIMS = [("capsules, 1 iteration", "max pooling"), ("capsules, 3 iterations", "capsules, 1 iteration")]


def reproduce_reuters(folder: PathLike, seeds: int, quick: bool = False, corpus: Corpus | None = None) -> str:
    """Write reuters.md, .json and .png into `folder`, and return the Markdown. `corpus` replaces Reuters."""
    files, task = ReportFiles(folder, "reuters", quick), task_of(corpus or reuters())
    runs = {name: [run.figures() for run in some] for name, some in run_all(task, seeds, quick).items()}
    reported = REPORTED if corpus is None and not quick else {}

    def column(name: str, figure: str) -> list[float]:
        return [run[figure] for run in runs[name]]

    figures, compared = list(runs["SVM"][0]), ["F1 at 0.5", "F1, tuned"]
    ours = [[name, *(spread(column(name, figure)) for figure in figures)] for name in runs]
    theirs = [[name, *(str(row.get(figure, "")) for figure in figures)] for name, row in reported.items()]
    leads = [
        [f"{a} over {b}", *(str(Difference.of(column(a, x), column(b, x))) for x in compared)]
        for a, b in CLAIMS
    ]
    sections = [
        f"Accuracy in percent: mean ± standard deviation over {seeds} seed{'s' * (seeds > 1)}, on "
        f"{len(task.test.ids):,} test texts. Thresholds are tuned on {len(task.validation.ids):,} other texts."
        + " Quick mode: very short training, so not Zhao et al.'s experiment."
        * quick,
        markdown_table(["", *figures], ours + theirs),
        markdown_table(["Lead, with 95% interval", *compared], leads),
    ]
    matches = {name: column(name, "exact match at 0.5") for name in runs}
    marks = [row["exact match at 0.5"] for row in reported.values()]
    paper = dict(zip(["max pooling", "capsules, 3 iterations"], marks, strict=False))
    draw_accuracies(matches, files.picture, "Reuters, several topics: exact match at 0.5", paper)
    return files.write(TITLE, sections, paper, runs)
