"""The paper's experiments: who runs, what the paper reports, and what it claims."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Experiment:
    title: str
    corpus: str
    # A row is the arguments of a TextClassifier, or the name of a classical baseline.
    rows: dict[str, dict[str, Any] | str]
    reported: dict[str, float] = field(default_factory=dict)  # the paper's test accuracy
    claims: list[tuple[str, str]] = field(default_factory=list)  # the first row beats the second
    recipes: tuple[str, ...] = ("paper", "default")


def _improved(**architecture: Any) -> dict[str, Any]:
    return {"model": "improved", "architecture": architecture or None}


def _sweep(
    option: str, values: list[Any], usual: Any, name: Callable[[Any], str]
) -> dict[str, dict[str, Any] | str]:
    """The usual value is left unsaid, so that its runs are shared with the other experiments."""
    return {name(value): _improved() if value == usual else _improved(**{option: value}) for value in values}


_MODELS = {"CNN": "cnn", "LSTM": "lstm", "CapsNet": "capsnet", "Zhao": "zhao"}


def _models(*names: str) -> dict[str, dict[str, Any] | str]:
    return {name: {"model": _MODELS[name]} if name in _MODELS else _improved() for name in names}


# The paper's tables are pictures that we cannot read. CNN, Zhao, Improved and word2vec on Sogou are worked
# out from the differences that its text states.
_SOGOU = {"CNN": 82.78, "CapsNet": 84.06, "Zhao": 85.03, "Improved": 86.20}


def _capsules(corpus: str, name: str) -> Experiment:
    """CapsNet is the CNN with routing in place of pooling, and one iteration is no routing."""
    one_iteration = {"model": "capsnet", "architecture": {"iterations": 1}}
    return Experiment(
        f"Capsules and routing on {name}",
        corpus,
        _models("CapsNet") | {"CapsNet, r = 1": one_iteration} | _models("CNN") | {"SVM": "svm"},
        claims=[("CapsNet", "CNN"), ("CapsNet", "CapsNet, r = 1")],
        recipes=("default",),
    )


EXPERIMENTS = {
    "baselines": Experiment(
        "Classical baselines on Sogou (section 3.2.1)",
        "sogou",
        {
            "Naive Bayes, as in the paper": "naive-bayes-paper",
            "SVM, as in the paper": "svm-paper",
            "KNN, as in the paper": "knn-paper",
            "Naive Bayes": "naive-bayes",
            "SVM": "svm",
            "KNN": "knn",
        },
        {"Naive Bayes, as in the paper": 84.38, "SVM, as in the paper": 84.41, "KNN, as in the paper": 31.47},
    ),
    "table5": Experiment(
        "Table 5: neural networks on Sogou",
        "sogou",
        _models("CNN", "LSTM", "CapsNet"),
        _SOGOU,
        [("CapsNet", "CNN"), ("CapsNet", "LSTM")],
    ),
    "table6": Experiment(
        "Table 6: capsule networks on Sogou",
        "sogou",
        _models("CapsNet", "Zhao", "Improved") | {"A further convolution": _improved(convolutions=2)},
        _SOGOU | {"A further convolution": 80.82},
        [("Improved", "CapsNet"), ("Improved", "Zhao"), ("Improved", "A further convolution")],
    ),
    "table7": Experiment(
        "Table 7: word2vec on Sogou",
        "sogou",
        {
            "Improved": _improved(),
            "word2vec, tuned": _improved() | {"vectors": "skip-gram"},
            "word2vec, frozen": _improved() | {"vectors": "skip-gram", "freeze_vectors": True},
        },
        _SOGOU | {"word2vec, tuned": 85.56},
        [("Improved", "word2vec, tuned"), ("Improved", "word2vec, frozen")],
    ),
    "figure6": Experiment(
        "Figure 6: all five models on Sogou",
        "sogou",
        _models("CNN", "LSTM", "CapsNet", "Zhao", "Improved"),
        _SOGOU,
        [("Improved", other) for other in _MODELS],
    ),
    "figure7": Experiment(
        "Figure 7: IMDB",
        "imdb",
        _models("CNN", "CapsNet", "Zhao", "Improved") | {"SVM": "svm"},
        {"CNN": 86.00, "CapsNet": 85.94, "Zhao": 86.50, "Improved": 87.03},
        [("Improved", other) for other in ("CNN", "CapsNet", "Zhao")],
    ),
    "capsules-sogou": _capsules("sogou", "Sogou"),
    "capsules-imdb": _capsules("imdb", "IMDB"),
    "heads": Experiment(
        "The improved net's two heads on Sogou",
        "sogou",
        {"Class lengths": _improved(head="lengths"), "Dense (equation 6)": _improved(head="dense")},
        recipes=("default",),
    ),
    "squash": Experiment(
        "The squash constant on Sogou (section 4)",
        "sogou",
        _sweep("squash_constant", [0.1, 0.5, 1.0, 2.0], 0.5, "k = {:g}".format)
        | {"Learned": _improved(learn_squash=True)},
        claims=[("k = 0.5", "k = 1")],
        recipes=("default",),
    ),
    "routing": Experiment(
        "Routing iterations on Sogou",
        "sogou",
        _sweep("iterations", [1, 2, 3, 4, 5], 3, "r = {}".format),
        claims=[("r = 3", "r = 1")],
        recipes=("default",),
    ),
    "best-sogou": Experiment(
        "The improved net at its best on Sogou",
        "sogou",
        _models("Improved") | {"SVM": "svm"},
        _SOGOU,
        recipes=("default", "best"),
    ),
    "best-imdb": Experiment(
        "The improved net at its best on IMDB",
        "imdb",
        _models("Improved") | {"SVM": "svm"},
        {"Improved": 87.03},
        recipes=("default", "best"),
    ),
}
