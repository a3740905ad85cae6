"""Check a backward pass against finite differences."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend_name
from minicaps.kernels.runtime.devices import is_on_gpu, move, to_host
from minicaps.tensor import Tensor, no_grad


class GradientError(AssertionError):
    """A backward pass disagrees with its forward pass."""


def gradcheck(
    function: Callable[..., Tensor],
    *inputs: Tensor | ArrayLike,
    tolerance: float = 1e-6,
    step: float = 1e-6,
    directions: int | None = None,
    seed: int = 0,
) -> float:
    """Compare the gradient of `function(*inputs)` with central differences, in float64, for every input.

    Returns the largest error, |backward − numerical| / max(1, |numerical|), or raises `GradientError`.
    So a slope far below 1 is checked only to within `tolerance`: scale a very small function up first.
    Every element is tried, unless `directions` asks for that many random directions an input, which is
    cheap enough for a whole model. The inputs are copied, to where the backend runs, and never changed.
    """
    if not inputs:
        raise TypeError("gradcheck: give the function's inputs after the function")
    if directions is not None and directions < 1:
        raise MinicapsError(f"gradcheck: directions must be at least 1, got {directions}")
    rng = np.random.default_rng(seed)
    arrays = [to_host(x.data if isinstance(x, Tensor) else x, np.float64) for x in inputs]
    home = "cupy" if any(isinstance(x, Tensor) and is_on_gpu(x.data) for x in inputs) else backend_name()
    leaves = [Tensor(move(array.copy(order="K"), home), requires_grad=True) for array in arrays]
    output = function(*leaves)
    if not isinstance(output, Tensor):
        raise MinicapsError(f"gradcheck: the function must return a Tensor, got {type(output).__name__}")
    if not np.isfinite(output.data).all():
        raise GradientError("the function's output holds NaN or infinity")

    # Random, because all ones would hide mistakes: the sum of a softmax is constant.
    upstream = rng.standard_normal(output.shape)
    if output.requires_grad:
        output.backward(upstream)

    def value_at(points: Sequence[Array]) -> Array:
        with no_grad():
            return to_host(function(*(Tensor(move(point.copy(), home)) for point in points)).data)

    worst = 0.0
    for number, (array, leaf) in enumerate(zip(arrays, leaves, strict=True)):
        grad = np.zeros_like(array) if leaf.grad is None else to_host(leaf.grad)
        before, after = arrays[:number], arrays[number + 1 :]
        for place, direction, claimed in _probes(grad, directions, rng):
            ahead = value_at([*before, array + step * direction, *after])
            behind = value_at([*before, array - step * direction, *after])
            measured = float(np.sum((ahead - behind) * upstream)) / (2 * step)
            error = abs(claimed - measured) / max(1.0, abs(measured))
            if not error <= tolerance:  # written this way round so that a NaN fails
                raise GradientError(
                    f"input {number}, {place}: backward gives {claimed:.9g}, "
                    f"finite differences give {measured:.9g}"
                )
            worst = max(worst, error)
    return worst


def _probes(grad: Array, count: int | None, rng: np.random.Generator) -> Iterator[tuple[str, Array, float]]:
    """Unit steps to try: a name, the step, and the slope that `grad` claims along it."""
    if count is None:
        for element in np.ndindex(grad.shape):
            direction = np.zeros(grad.shape)
            direction[element] = 1
            yield f"element {element}", direction, float(grad[element])
    else:
        for number in range(count):
            direction = rng.standard_normal(grad.shape)
            direction /= np.linalg.norm(direction)
            yield f"random direction {number}", direction, float(np.sum(grad * direction))
