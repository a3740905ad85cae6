"""How the CUDA kernels are compiled and launched. CuPy caches the compiled code on disk."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.kernels.runtime.devices import is_on_gpu, load_cupy

THREADS = 256  # in a block
OPTIONS = ("--std=c++17",)
_INSTALL = "pip install 'cupy-cuda13x[ctk]' (cupy-cuda12x for CUDA 12, or a card older than Turing)"


def source(dtype: np.dtype[Any]) -> str:
    """All the kernels as one text, headers first. CuPy's cache would miss an edit to an #included file."""
    folder = Path(__file__).parent
    paths = [*sorted(folder.glob("*.cuh")), *sorted(folder.glob("*.cu"))]
    parts = [f'#line 1 "{path.name}"\n{path.read_text("utf-8")}' for path in paths]
    return "".join([f"typedef {'float' if dtype == np.float32 else 'double'} T;\n", *parts])


@cache
def _module(dtype: np.dtype[Any]) -> Any:
    return load_cupy().RawModule(code=source(dtype), options=OPTIONS)


@cache
def _kernel(name: str, dtype: np.dtype[Any]) -> Any:
    return _module(dtype).get_function(name)


def launch(name: str, count: int, *arguments: Any, blocks: int | None = None, shared_bytes: int = 0) -> None:
    """Queue kernel(count, *arguments), with a thread for each of `count` unless `blocks` is given.

    The first argument is an array of type T. An int arrives as an Index, a float as a double, and an array as
    a pointer. Nothing is copied here, since a result written to a copy would be lost: see `contiguous`.
    """
    if any(isinstance(x, np.ndarray) or (is_on_gpu(x) and not x.flags.c_contiguous) for x in arguments):
        raise TypeError(f"{name}: every array must be contiguous and on the GPU")
    if count:
        grid = (blocks or -(-count // THREADS),)
        _kernel(name, arguments[0].dtype)(grid, (THREADS,), (count, *arguments), shared_mem=shared_bytes)


def contiguous(array: Array) -> Array:
    """An input for `launch`, copied only if it is strided or on the host."""
    return array if is_on_gpu(array) and array.flags.c_contiguous else load_cupy().asarray(array, order="C")


def empty(shape: tuple[int, ...], dtype: Any) -> Array:
    array: Array = load_cupy().empty(shape, dtype)
    return array


@cache
def check_gpu() -> None:
    """Try CuPy, the driver, the compiler and cuBLAS in turn, and name the first that fails."""
    problem = f"CuPy: {_INSTALL}"
    try:
        cupy = load_cupy()
        problem = "an NVIDIA GPU and its driver: see that nvidia-smi lists one, or use the numba backend"
        one = cupy.asarray(np.ones((2, 2), np.float32))
        problem = f"CUDA's compiler and cuBLAS: {_INSTALL}"
        _module(one.dtype).compile()
        (one @ one).get()
    except Exception as error:  # each of those libraries has errors of its own
        cause = " ".join(str(error).split())[:200]
        raise MinicapsError(f"the cupy backend needs {problem} [{cause}]") from error
