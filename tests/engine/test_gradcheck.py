"""The checker itself. Every other gradient test is worth only as much as its power to fail."""

import numpy as np
import pytest

from minicaps import GradientError, MinicapsError, Tensor, gradcheck, ops, record

X = np.array([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
each_mode = pytest.mark.parametrize("directions", [None, 2], ids=["elements", "directions"])


def square_with_slope(slope):
    """x², whose backward pass claims slope(x)."""
    return lambda x: record(x.data**2, [x], lambda grad: [grad * slope(x.data)])


@each_mode
def test_a_right_gradient_passes_and_the_largest_error_is_returned(directions):
    assert 0 < gradcheck(square_with_slope(lambda x: 2 * x), X, directions=directions) < 1e-8


@each_mode
def test_one_part_in_ten_thousand_is_noticed(directions):
    nearly = square_with_slope(lambda x: 2.0002 * x)
    with pytest.raises(GradientError):
        gradcheck(nearly, X, directions=directions)
    assert gradcheck(nearly, X, directions=directions, tolerance=1e-3) > 1e-6


def test_a_failure_names_the_input_the_element_and_both_values():
    wrong_at_6 = square_with_slope(lambda x: np.where(x == 6, 7, 2 * x))
    with pytest.raises(GradientError, match=r"^input 1, element \(1, 2\): backward gives") as failure:
        gradcheck(lambda a, b: a + wrong_at_6(b), X, X)
    claimed, measured = (float(part.split()[-1]) for part in str(failure.value).split(":")[1].split(","))
    assert claimed / measured == pytest.approx(7 / 12)


@each_mode
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_gradient_that_is_not_finite_fails(directions, value):
    with pytest.raises(GradientError, match=r"backward gives -?(nan|inf)"):
        gradcheck(square_with_slope(lambda x: np.where(x == 6, value, 2 * x)), X, directions=directions)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_output_that_is_not_finite_fails():
    with pytest.raises(GradientError, match="NaN"):
        gradcheck(ops.log, [-1.0])
    with pytest.raises(GradientError, match="differences give nan"):
        gradcheck(ops.log, [1e-9])  # one step away


@each_mode
def test_a_forgotten_input_fails(directions):
    with pytest.raises(GradientError, match=r"input 1.*backward gives -?0,"):
        gradcheck(lambda a, b: a * b.detach(), X, X, directions=directions)
    with pytest.raises(GradientError, match="input 0"):
        gradcheck(lambda a: Tensor(a.data**2), X, directions=directions)


@each_mode
@pytest.mark.parametrize("size", [1e-4, 1e8])
def test_small_and_large_functions_get_the_right_verdict(directions, size):
    gradcheck(lambda x: square_with_slope(lambda x: 2 * x)(x) * size, X, directions=directions)
    with pytest.raises(GradientError):
        gradcheck(lambda x: square_with_slope(lambda x: 3 * x)(x) * size, X, directions=directions)


@each_mode
def test_a_constant_function_passes(directions):
    gradcheck(lambda x: ops.softmax(x).sum(axis=1), X, directions=directions)
    gradcheck(lambda x: ops.softmax(x).sum(axis=1) - 1, X, directions=directions)  # nothing but rounding
    gradcheck(lambda x: x * 0, X, directions=directions)


def test_it_works_in_float64_on_copies():
    x, seen = Tensor(X.astype(np.float32), requires_grad=True), set()

    def careless(x):
        seen.add(x.dtype.name)
        x.data += 1
        return 2 * x

    gradcheck(careless, x)
    assert seen == {"float64"}
    assert x.data.tolist() == X.tolist()
    assert x.grad is None


def test_a_check_of_nothing_is_refused():
    with pytest.raises(TypeError, match="inputs"):
        gradcheck(ops.exp)
    with pytest.raises(MinicapsError, match="directions"):
        gradcheck(ops.exp, X, directions=0)
    with pytest.raises(MinicapsError, match="must return a Tensor, got ndarray"):
        gradcheck(lambda x: x.data, X)
