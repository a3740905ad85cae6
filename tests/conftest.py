"""What every test shares: repeatable Hypothesis runs, and a fixture that visits each backend."""

import pytest
from hypothesis import HealthCheck, settings

from minicaps import use_backend
from minicaps.kernels import BACKENDS

settings.register_profile(
    "minicaps",
    derandomize=True,
    database=None,
    deadline=None,  # a kernel's first call compiles it
    max_examples=35,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("minicaps")


@pytest.fixture(params=list(BACKENDS))
def backend(request):
    """The test runs once on each backend."""
    with use_backend(request.param):
        yield request.param
