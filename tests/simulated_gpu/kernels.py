"""cupy.RawModule on a CPU: g++ compiles the CUDA source against blocks.h."""

import ctypes
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from simulated_gpu.arrays import guarded, guards_are_whole, ndarray

_NUMBERS = {"Index": (int, ctypes.c_int64), "double": (float, ctypes.c_double)}
_ELEMENTS = {"Index": np.int64, "Range": np.int64, "double": np.float64}


def _compiler(*arguments, source):
    command = ["g++", "-std=c++17", "-x", "c++", "-", *arguments]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


class RawModule:
    backwards = False  # the order in which blocks and threads run

    def __init__(self, code, options):
        self.code, self.library = code, None
        self.element_types = _ELEMENTS | {"T": np.float32 if "typedef float T" in code else np.float64}

    def compile(self):
        if self.library:
            return
        declarations = re.findall(
            r"__global__ void (\w+)\s*\((.*?)\)", _compiler("-E", source=self.code), re.S
        )
        self.signatures = {
            name: re.findall(r"(const )?(\w+) ?(\*?) ?(\w+)\s*(?:,|$)", " ".join(parameters.split()))
            for name, parameters in declarations
        }
        parts = [
            Path(__file__).with_name("blocks.h").read_text(),
            self.code.replace("extern __shared__ T shared[];", "T* const shared = (T*)shared_memory;"),
        ]
        for name, parameters in declarations:  # prepare_x(arguments) makes x(arguments) the kernel to run
            names = ", ".join(parameter[3] for parameter in self.signatures[name])
            parts.append(
                f'extern "C" void prepare_{name}({parameters}) {{ kernel = [=] {{ {name}({names}); }}; }}'
            )
        with TemporaryDirectory() as folder:
            options = "-O1", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-U_FORTIFY_SOURCE", "-fcf-protection=none"
            _compiler(*options, "-o", f"{folder}/kernels.so", source="\n".join(parts))
            self.library = ctypes.CDLL(f"{folder}/kernels.so")
        self.library.run.restype = ctypes.c_bool

    def get_function(self, name):
        self.compile()

        def launch(grid, block, arguments, shared_mem):
            assert 0 < grid[0] < 2**31
            assert 0 < block[0] <= 1024
            assert shared_mem <= 48 * 1024
            pairs = zip(arguments, self.signatures[name], strict=True)
            getattr(self.library, f"prepare_{name}")(
                *(self._argument(x, *parameter) for x, parameter in pairs)
            )
            shared = guarded(shared_mem, np.uint8)
            memory = ctypes.c_void_p(shared.ctypes.data), ctypes.c_size_t(shared_mem)
            assert self.library.run(grid[0], block[0], *memory, self.backwards), (
                "a barrier was not met by all"
            )
            written = [shared, *(x._values for x in arguments if isinstance(x, ndarray))]
            assert all(map(guards_are_whole, written)), f"{name} wrote outside an array"

        return launch

    def _argument(self, value, const, kind, pointer, name):
        """CuPy passes whatever it is given, bit for bit. So here each must be of just the declared type."""
        if not pointer:
            python_type, c_type = _NUMBERS[kind]
            assert type(value) is python_type, f"{name} must be {python_type}, not {type(value)}"
            return c_type(value)
        assert isinstance(value, ndarray), f"{name} is not on the GPU"
        assert value.dtype == self.element_types[kind], f"{name} is {value.dtype}"
        assert value.flags.c_contiguous, f"{name} is strided"
        return ctypes.c_void_p(value._values.ctypes.data)
