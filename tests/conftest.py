"""What every test shares: repeatable Hypothesis runs, and a fixture that visits each backend."""

import shutil
import sys
from functools import cache

import pytest
import simulated_gpu
from hypothesis import HealthCheck, settings

from minicaps import MinicapsError, use_backend
from minicaps.kernels import BACKENDS, check_backend
from minicaps.kernels.gpu import launching
from minicaps.kernels.runtime import devices

settings.register_profile(
    "minicaps",
    derandomize=True,
    database=None,
    deadline=None,  # a kernel's first call compiles it
    max_examples=35,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("minicaps")

SIMULATED = "simulated-gpu"


@cache
def why_no_gpu():
    try:
        check_backend("cupy")
    except MinicapsError as error:
        return str(error)
    return None


def visit(name, monkeypatch):
    if name == "cupy" and why_no_gpu():
        pytest.skip(why_no_gpu())
    if name == "cupy":  # each array is then an allocation of its own, whose ends compute-sanitizer knows
        devices.load_cupy().cuda.set_allocator(None)
    if name == SIMULATED:
        if not why_no_gpu() or sys.platform != "linux" or not shutil.which("g++"):
            pytest.skip("the simulation is for Linux with g++ and no GPU")
        monkeypatch.setattr(devices, "import_module", lambda name: simulated_gpu)
        name = "cupy"
    with use_backend(name):
        yield name


@pytest.fixture(params=[*BACKENDS, SIMULATED])
def backend(request, monkeypatch):
    """The test runs once on each backend."""
    if request.param == SIMULATED:  # quicker, and small inputs then fill several blocks too
        monkeypatch.setattr(launching, "THREADS", 16)
    yield from visit(request.param, monkeypatch)


@pytest.fixture(params=["cupy", SIMULATED])
def gpu(request, monkeypatch):
    yield from visit(request.param, monkeypatch)
