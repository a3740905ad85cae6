"""Each layer imports only those below it, and the heavy libraries load on first use."""

import ast
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

import minicaps

PACKAGE = Path(minicaps.__file__).parent
ENGINE = ["errors", "language", "kernels", "tensor", "gradcheck", "ops", "nn"]  # lowest first
LAYERS = [
    *({name} for name in [*ENGINE, "models", "text", "data", "recipes", "training", "classifier"]),
    {"experiments", "visual", "exercises", "course"},
    {"cli"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}
PARTS = {path.stem for path in PACKAGE.iterdir() if not path.name.startswith("__")}


def imports_of(part):
    """The dotted name of everything that a module or package imports, inside functions too."""
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@cache
def parts_used_by(part):
    names = {name.split(".")[1] for name in imports_of(part) if name.startswith("minicaps.")}
    return {name if name in PARTS else getattr(minicaps, name).__module__.split(".")[1] for name in names} - {
        part
    }


@pytest.mark.parametrize("part", sorted(HEIGHT))
def test_a_layer_reaches_nothing_above_it(part):
    for name in parts_used_by(part):
        assert HEIGHT[name] <= HEIGHT[part]
        assert part not in parts_used_by(name), "an import cycle"


def test_every_part_has_a_layer():
    assert PARTS - {"py"} == set(HEIGHT)


def test_the_imports_are_really_seen():
    assert parts_used_by("ops") == {"errors", "kernels", "tensor"}


@pytest.mark.parametrize("part", sorted({*ENGINE} - {"language"}))
def test_the_engine_is_built_on_arrays_alone(part):
    libraries = {name.split(".")[0] for name in imports_of(part)} - sys.stdlib_module_names
    assert libraries <= {"minicaps", "numpy", "numba", "llvmlite", "threadpoolctl", "cupy"}


def test_importing_and_the_numpy_backend_load_nothing_heavy_and_change_no_setting():
    script = """
import os, sys
environment = dict(os.environ)
import minicaps
from minicaps import models, nn
with minicaps.use_backend("numpy"):
    models.Improved(words=5, classes=2)(nn.Batch.of([[1, 2]])).sum().backward()
assert dict(os.environ) == environment
print(*{"numba", "sklearn", "scipy", "rjieba", "matplotlib", "openpyxl", "pooch", "polib"} & set(sys.modules))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (result.stdout.strip(), result.stderr) == ("", "")
