"""NumPy's assertions, for arrays that may be on a GPU."""

from numpy import testing

from minicaps.kernels.runtime.devices import is_on_gpu


def fetched(x):
    if isinstance(x, list | tuple):
        return [fetched(item) for item in x]
    return x.get() if is_on_gpu(x) else x


def assert_allclose(actual, expected, *arguments, **options):
    testing.assert_allclose(fetched(actual), fetched(expected), *arguments, **options)


def assert_array_equal(actual, expected, **options):
    testing.assert_array_equal(fetched(actual), fetched(expected), **options)
