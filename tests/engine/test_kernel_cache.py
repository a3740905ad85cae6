"""The cache of compiled kernels may be damaged, shared or read-only, and a run is still right."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from numba.core.dispatcher import Dispatcher

import minicaps
from minicaps.kernels.cpu import caching
from minicaps.kernels.cpu.compiling import kernel


def doubled(x):
    return 2 * x


@pytest.fixture
def from_cache(tmp_path, monkeypatch):
    """Run a new copy of a kernel, as a new process would. True if it was not compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def run(x=3):
        compiled = kernel(doubled)
        assert compiled(x) == 2 * x
        return bool(compiled.stats.cache_hits)

    return run


@pytest.mark.parametrize(
    "damage", [lambda x: b"", lambda x: x[: len(x) // 2], lambda x: x[:900] + bytes(200) + x[1100:]]
)
def test_a_damaged_file_is_compiled_again_and_mended(from_cache, tmp_path, damage):
    assert [from_cache(), from_cache(), from_cache(0.5)] == [False, True, False]
    for file in tmp_path.rglob("*.nbc"):
        file.write_bytes(damage(file.read_bytes()))
    assert [from_cache(), from_cache()] == [False, True]


def test_a_file_that_cannot_be_read_or_written_stops_nothing(from_cache, tmp_path):
    from_cache()
    (file,) = tmp_path.rglob("*.nbc")
    file.unlink()
    file.mkdir()
    assert not from_cache()


def test_an_edit_to_the_reference_refreshes_the_cache(tmp_path):
    copy = shutil.copytree(Path(minicaps.__file__).parent / "kernels", tmp_path / "kernels")

    def version():
        names = {"__file__": str(copy / "cpu" / "caching.py")}
        exec(Path(caching.__file__).read_text("utf-8"), names)
        return names["_VERSION"]

    assert version() == caching._VERSION
    with (copy / "reference" / "elementwise.py").open("a") as file:
        file.write("MIX_1 = 3\n")
    assert version() != caching._VERSION


def test_no_two_compiled_functions_share_a_name():
    modules = [module for name, module in sys.modules.items() if name.startswith("minicaps.kernels.cpu.")]
    functions = {x.py_func for module in modules for x in vars(module).values() if isinstance(x, Dispatcher)}
    assert len({(f.__module__, f.__qualname__) for f in functions}) == len(functions) > 30


def test_with_numbas_compiler_switched_off_the_reference_runs():
    script = "from minicaps import Tensor, ops; print(ops.squash(Tensor([1.0, 0.0])).data)"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).split()[0] == b"[0.5"
