"""The model file: one safetensors file, with a JSON description in its metadata. docs/models.md has the format."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from minicaps.classifier.migration import from_format_1
from minicaps.data.writing import PathLike, write_atomically
from minicaps.errors import MinicapsError, naming
from minicaps.kernels import Array
from minicaps.nn import Module

FORMAT_VERSION = 2  # it goes up whenever an earlier release could not open a new file


def write_model(path: PathLike, weights: Mapping[str, Array], description: Mapping[str, Any]) -> None:
    arrays = {
        name: np.asarray(x, order="C") for name, x in weights.items()
    }  # safetensors scrambles other orders
    text = json.dumps(description, separators=(",", ":"), default=np.generic.item)
    metadata = {
        "format": "minicaps",
        "format_version": str(FORMAT_VERSION),
        "description": text,
        "checksum": _checksum(arrays, text),
    }
    write_atomically(path, safetensors.numpy.save(arrays, metadata))


def read_model(path: PathLike) -> tuple[dict[str, Array], dict[str, Any]]:
    """The weights and the description, as this release would have written them."""
    if not Path(path).is_file():
        raise MinicapsError(f"{path}: {'not a model file' if Path(path).exists() else 'no such file'}")
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            _check_format(path, metadata)  # first: a foreign file may be huge
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except (SafetensorError, TypeError, AttributeError):  # the last two: a dtype that NumPy lacks
        raise MinicapsError(f"{path}: not a minicaps model, or cut off") from None
    text = metadata.get("description", "")
    if metadata.get("checksum") != _checksum(weights, text):
        raise MinicapsError(f"{path}: the model file is damaged (its checksum does not match)")
    try:
        description = json.loads(text)
        return (
            from_format_1(weights, description)
            if metadata["format_version"] == "1"
            else (weights, description)
        )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise MinicapsError(f"{path}: the model's description is not valid ({error!r})") from None


def save_weights(module: Module, path: PathLike) -> None:
    """Write any module's weights, by their dotted names, to a safetensors file."""
    write_atomically(path, safetensors.numpy.save(module.weights()))


def load_weights(module: Module, path: PathLike) -> None:
    """Put the weights of a safetensors file into a module that has the same names and shapes."""
    with naming(path):
        try:
            weights = safetensors.numpy.load(Path(path).read_bytes())
        except (SafetensorError, KeyError):
            raise MinicapsError("not a safetensors file of NumPy arrays, or cut off") from None
        module.set_weights(weights)


def _check_format(path: PathLike, metadata: Mapping[str, str]) -> None:
    if metadata.get("format") != "minicaps":
        raise MinicapsError(f"{path}: a safetensors file, but not a minicaps model")
    if (version := metadata.get("format_version")) not in ("1", str(FORMAT_VERSION)):
        raise MinicapsError(
            f"{path}: format version {version!r}, but this minicaps reads up to {FORMAT_VERSION}; upgrade minicaps"
        )


def _checksum(weights: Mapping[str, Array], description: str) -> str:
    crc = zlib.crc32(description.encode())
    for name in sorted(weights):
        crc = zlib.crc32(weights[name].data, zlib.crc32(f"{name}{weights[name].dtype}".encode(), crc))
    return f"{crc:08x}"
