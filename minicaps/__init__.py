"""minicaps: learn how capsule networks work, and train them on text."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from minicaps import ops
from minicaps.errors import MinicapsError
from minicaps.gradcheck import GradientError, gradcheck
from minicaps.kernels import use_backend
from minicaps.tensor import Tensor, no_grad, record

if TYPE_CHECKING:
    from minicaps.classifier.estimator import TextClassifier, load
    from minicaps.classifier.model_file import load_weights, save_weights
    from minicaps.data.reading import read_corpus
    from minicaps.experiments.comparing import compare, compare_routing
    from minicaps.visual.explaining import explain

__all__ = [
    "GradientError",
    "MinicapsError",
    "Tensor",
    "TextClassifier",
    "compare",
    "compare_routing",
    "explain",
    "gradcheck",
    "load",
    "load_weights",
    "no_grad",
    "ops",
    "read_corpus",
    "record",
    "save_weights",
    "use_backend",
]

# Imported on first use: scikit-learn alone takes longer to load than the whole engine.
_HOMES = {
    "TextClassifier": "classifier.estimator",
    "load": "classifier.estimator",
    "save_weights": "classifier.model_file",
    "load_weights": "classifier.model_file",
    "read_corpus": "data.reading",
    "explain": "visual.explaining",
    "compare": "experiments.comparing",
    "compare_routing": "experiments.comparing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'minicaps' has no attribute {name!r}")
    return getattr(import_module(f"minicaps.{_HOMES[name]}"), name)
