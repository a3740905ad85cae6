"""Run contenders over seeds, through joblib."""

from collections.abc import Iterable, Mapping
from typing import Any

from joblib import Parallel, delayed
from tqdm import tqdm

from minicaps.classifier.estimator import TextClassifier
from minicaps.data.corpus import Corpus
from minicaps.data.reading import read_corpus
from minicaps.data.writing import PathLike
from minicaps.errors import MinicapsError
from minicaps.experiments.baselines import BASELINES
from minicaps.experiments.comparison import Comparison
from minicaps.experiments.keeping import KeptRuns
from minicaps.experiments.runs import Contender, Run, run_once
from minicaps.kernels import backend_name, use_backend
from minicaps.nn.routers import Function, Router


def compare(
    data: Corpus | PathLike,
    contenders: Mapping[str, Contender],
    seeds: int | Iterable[int] = 5,
    *,
    jobs: int | None = None,
    keep: PathLike | None = None,
) -> Comparison:
    """Train and test each contender with each seed. All see the same split for a seed.

    A contender is a `TextClassifier`, or the name of a baseline such as "svm". `jobs` is joblib's n_jobs,
    and `joblib.parallel_config` may choose its backend. Runs are kept in the folder `keep` as they finish.
    """
    seeds = list(range(seeds) if isinstance(seeds, int) else seeds)
    if not seeds or not contenders:
        raise MinicapsError("compare needs at least one contender and one seed")
    for name, contender in contenders.items():
        if not isinstance(contender, TextClassifier) and contender not in list(BASELINES):
            raise MinicapsError(f"{name}: a contender is a TextClassifier or one of {', '.join(BASELINES)}")
    corpus = data if isinstance(data, Corpus) else read_corpus(data)
    kept = KeptRuns(keep, corpus)

    wanted = [(name, seed) for seed in seeds for name in contenders]
    runs = {(name, seed): run for name, seed in wanted if (run := kept.find(contenders[name], seed))}
    tasks = [
        delayed(_named_run)(name, contenders[name], corpus, seed, backend_name())
        for name, seed in wanted
        if (name, seed) not in runs
    ]
    with tqdm(total=len(wanted), initial=len(runs), unit="run", leave=False, disable=None) as bar:
        for name, run in Parallel(jobs, batch_size=1, return_as="generator_unordered")(tasks):
            kept.add(contenders[name], run)
            runs[name, run.seed] = run
            bar.update()
    return Comparison({name: [runs[name, seed] for seed in seeds] for name in contenders})


def _named_run(name: str, contender: Contender, corpus: Corpus, seed: int, backend: str) -> tuple[str, Run]:
    with use_backend(backend):  # a worker does not inherit the caller's
        return name, run_once(contender, corpus, seed)


def compare_routing(
    data: Corpus | PathLike,
    *,
    router: Router | str | None = None,
    squash: Function | None = None,
    model: TextClassifier | str = "capsnet",
    **options: Any,
) -> Comparison:
    """Your router or squash beside dynamic routing, uniform coupling, the CNN and the SVM.

    `model` is the capsule model that holds it. The other options are those of `compare`.
    """
    if router is None and squash is None:
        raise MinicapsError("compare_routing needs a router or a squash to compare")
    settings = (TextClassifier(model) if isinstance(model, str) else model).get_params()
    one_iteration = {**(settings["architecture"] or {}), "iterations": 1}
    contenders: dict[str, Contender] = {
        "yours": TextClassifier(**settings | {"router": router, "squash": squash}),
        "dynamic routing": TextClassifier(**settings),
        "uniform coupling": TextClassifier(**settings | {"architecture": one_iteration}),
        "cnn": TextClassifier(**settings | {"model": "cnn", "architecture": None}),
        "svm": "svm",
    }
    return compare(data, contenders, **options)
