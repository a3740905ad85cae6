"""cupy.ndarray on a CPU. It is as strict as CuPy about the host, and has only the functions listed here."""

import math
from types import SimpleNamespace

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

FUNCTIONS = {
    "broadcast_to", "concatenate", "einsum", "expand_dims", "may_share_memory", "ones_like", "split", "where",
    "zeros_like",
}  # fmt: skip
UFUNCS = {
    "absolute", "add", "divide", "equal", "exp", "greater", "greater_equal", "isfinite", "isnan", "less",
    "log", "logaddexp", "matmul", "maximum", "multiply", "negative", "not_equal", "power", "sign", "sqrt",
    "less_equal", "square", "subtract", "tanh",
}  # fmt: skip
METHODS = {
    "all", "any", "argmax", "astype", "copy", "max", "mean", "min", "ravel", "reshape", "squeeze", "sum",
    "take", "transpose",
}  # fmt: skip
ATTRIBUTES = {"T", "dtype", "itemsize", "mT", "ndim", "shape", "size"}
GUARD = 256  # bytes on each side of a new array

fetches = []  # the shape of each array that the host has waited for


def guarded(shape, dtype):
    """A new array, and its surroundings, full of bytes that read as NaN or −1."""
    size = math.prod(np.atleast_1d(shape).astype(int)) * np.dtype(dtype).itemsize
    return _Block(np.full(size + 2 * GUARD, 0xFF, np.uint8)).inside(size).view(dtype).reshape(shape)


class _Block:
    """Stays at the root of every view, so that the guards can be found from any."""

    def __init__(self, memory):
        self.memory = memory

    def inside(self, size):
        self.__array_interface__ = self.memory[GUARD : GUARD + size].__array_interface__
        return np.asarray(self)


def guards_are_whole(values):
    while isinstance(values, np.ndarray):
        values = values.base
    return (
        not isinstance(values, _Block) or values.memory[:GUARD].min() == values.memory[-GUARD:].min() == 0xFF
    )


def _unwrap(x, host_allowed=False):
    if isinstance(x, list | tuple):
        return type(x)(_unwrap(item, host_allowed) for item in x)
    if isinstance(x, np.ndarray) and not host_allowed:
        raise TypeError("a NumPy array has met an array on the GPU")
    return x._values if isinstance(x, ndarray) else x


def _wrap(x):
    if isinstance(x, list | tuple):
        return type(x)(map(_wrap, x))
    return ndarray(np.asarray(x)) if isinstance(x, np.ndarray | np.generic) else x


def call(function, *arguments, **options):
    return _wrap(function(*_unwrap(arguments), **{name: _unwrap(x) for name, x in options.items()}))


class ndarray(NDArrayOperatorsMixin):
    __module__ = "cupy"

    def __init__(self, values):
        self._values = values

    def __getattr__(self, name):
        if name in METHODS:
            return lambda *arguments, **options: call(getattr(self._values, name), *arguments, **options)
        if name in ATTRIBUTES:
            return _wrap(getattr(self._values, name))
        raise AttributeError(name)

    @property
    def flags(self):
        return SimpleNamespace(c_contiguous=self._values.flags.c_contiguous)

    def __array__(self, *arguments, **options):
        raise TypeError("an array on the GPU does not turn into a NumPy array by itself")

    def __array_ufunc__(self, ufunc, method, *arguments, **options):
        return (
            call(getattr(ufunc, method), *arguments, **options)
            if ufunc.__name__ in UFUNCS
            else NotImplemented
        )

    def __array_function__(self, function, types, arguments, options):
        return call(function, *arguments, **options) if function.__name__ in FUNCTIONS else NotImplemented

    def __len__(self):
        return len(self._values)

    def __getitem__(self, index):  # CuPy takes indices from the host too
        index = _unwrap(index, host_allowed=True)
        index = index if isinstance(index, tuple) else (index,)
        if any(isinstance(x, list | np.ndarray) for x in index):
            try:
                self._values[index]
            except IndexError as error:
                raise AssertionError("CuPy might have wrapped this index round") from error
        return ndarray(
            self._values[index if any(x is ... for x in index) else (*index, ...)]
        )  # never a scalar

    def __setitem__(self, index, value):
        self._values[_unwrap(index, host_allowed=True)] = _unwrap(value)

    def get(self):
        fetches.append(self.shape)
        return self._values.copy()

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __float__(self):
        return float(self.get())

    def __int__(self):
        return int(self.get())

    def __bool__(self):
        return bool(self.get())
