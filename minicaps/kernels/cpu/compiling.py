"""How the kernels are compiled: once, announced, and cached on disk."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from minicaps.kernels import Array
from minicaps.kernels.cpu.caching import Cache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",  # no test for zero before each division
    "fastmath": {"contract"},  # a·b + c may be one instruction; NaN and infinity keep their meaning
    "_nrt": False,  # a kernel allocates nothing, so its slices need no reference counts
    "no_cfunc_wrapper": True,
}


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS))


def inlined(function: Function) -> Function:
    """A helper so short that calling it would cost more than running it."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It checks no bounds: the ops have done that."""
    compiled = numba.njit(function, **_OPTIONS)
    with suppress(RuntimeError):  # no folder is writable: compile in each run instead
        compiled._cache = Cache(function)
    return cast(Function, compiled)


def contiguous(array: Array) -> Array:
    """Contiguous and writable, copied only if need be. Any other layout would be compiled for anew."""
    return array if array.flags.carray else np.array(array, order="C")


class _Announcer(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, compilation: Any) -> None:
        home = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.announced and home.startswith("minicaps."):
            self.announced = True
            print("Compiling kernels for this machine. They are cached for next time.", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
