"""The models by name, and their options as plain data."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

from minicaps.errors import MinicapsError
from minicaps.models.base import Model
from minicaps.models.capsnet import CapsNet
from minicaps.models.cnn import CNN
from minicaps.models.improved import Improved
from minicaps.models.lstm import LSTM
from minicaps.models.shallow import Shallow
from minicaps.models.zhao import Zhao
from minicaps.nn.routers import ROUTERS

MODELS: dict[str, type[Model]] = {
    "cnn": CNN,
    "lstm": LSTM,
    "capsnet": CapsNet,
    "zhao": Zhao,
    "improved": Improved,
    "shallow": Shallow,
}
DEFAULT_MODEL = "shallow"
_OURS = frozenset(MODELS.values())


def find_model(name: str) -> type[Model]:
    if name not in MODELS:
        raise MinicapsError(f"unknown model {name!r}: choose from {', '.join(MODELS)}")
    return MODELS[name]


def build_model(name: str, options: Mapping[str, Any]) -> Model:
    known = [field.name for field in fields(find_model(name))]
    if unknown := [option for option in options if option not in known]:
        raise MinicapsError(f"{name} has no option {unknown[0]!r}: it has {', '.join(known[3:])}")
    return MODELS[name](**options)


def runs_own_code(name: str, options: Mapping[str, Any]) -> bool:
    """Whether the model's class, or a function among its options, is a user's. That may be edited at any time."""
    return find_model(name) not in _OURS or any(map(callable, options.values()))


def describe(model: Model) -> dict[str, Any]:
    """Every option as JSON data or an array. One of our routers becomes its name, another function {"own": name}."""

    def plain(value: Any) -> Any:
        if not callable(value):
            return value
        name = getattr(value, "__name__", type(value).__name__)
        return name if ROUTERS.get(name) is value else {"own": name}

    return {field.name: plain(getattr(model, field.name)) for field in fields(model)}


def restore(description: Mapping[str, Any], **functions: Callable[..., Any] | None) -> dict[str, Any]:
    """Undo `describe`, given back the functions that it could only name."""
    options: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in description.items()
    }
    for name, function in functions.items():
        if function is not None:
            options[name] = function
        elif isinstance(options.get(name), dict):
            own = options[name]["own"]
            raise MinicapsError(
                f"trained with the {name} {own!r}, which is not ours: use minicaps.load(path, {name}=...)"
            )
    return options
