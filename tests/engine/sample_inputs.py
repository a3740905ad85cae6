"""Inputs for the engine's tests. Hypothesis picks the shapes, and a seeded generator fills them."""

import numpy as np
from hypothesis import strategies as st

from minicaps import Tensor, models, nn
from minicaps.kernels import backend_name
from minicaps.kernels.runtime.devices import move, to_host

rngs = st.integers(0, 2**16).map(np.random.default_rng)
small = st.integers(1, 4)
shapes = st.lists(small, max_size=3).map(tuple)
# The fused kernels work on vectors of 16 and blocks of 64, so mistakes live just beside those sizes.
around_16 = st.sampled_from([3, 1, 2, 15, 16, 17, 33])
around_64 = st.sampled_from([5, 1, 15, 16, 17, 63, 64, 65, 130])
iteration_counts = st.sampled_from([3, 1, 2, 4])
squash_constants = st.sampled_from([0.5, 1.0, 0.1, 3.0])
paddings = st.sampled_from(["valid", "same"])
text_lengths = st.lists(st.integers(0, 6), min_size=1, max_size=4)


def to_backend(array):
    return move(array, backend_name())


def tensor(values, requires_grad=False, kind=Tensor):
    """A tensor that lives where the backend in use runs."""
    return kind(to_backend(Tensor(values).data), requires_grad)


def offsets_of(lengths):
    return np.cumsum([0, *lengths])


def any_ranges(rng, count, rows):
    """(start, end) pairs in no order. They overlap, and some are empty."""
    return np.sort(rng.integers(0, rows + 1, (count, 2)), axis=1)


def capsules(rng, *shape):
    """Random vectors of length about 1, where squash bends most."""
    return rng.standard_normal(shape) / np.sqrt(shape[-1])


def apart(rng, *shape):
    """Values at least 0.1 from each other and 0.05 from zero: no kink of a max or a ReLU is near."""
    count = int(np.prod(shape))
    return ((rng.permutation(count) - count // 2 + 0.5) / 10).reshape(shape)


def forward_and_backward(function, *arrays):
    """The output, and then each input's gradient under a fixed random upstream gradient."""
    leaves = [tensor(array, requires_grad=True) for array in arrays]
    output = function(*leaves)
    output.backward(np.random.default_rng(0).standard_normal(output.shape))
    return [to_host(array) for array in (output.data, *(leaf.grad for leaf in leaves))]


# Small models, each axis with a size of its own

WORDS, CLASSES = 12, 3
TEXTS = [[3, 1, 4, 1, 5, 9, 2], [], [7], [2, 7, 1, 8], [11, 10, 0, 0, 6, 6, 5, 4, 3]]
BATCH, LABELS = nn.Batch.of(TEXTS), np.array([0, 2, 1, 1, 2])

_DEEP = {"filters": 7, "dim": 4, "primary_capsules": 2, "window_capsules": 5}
_SIZES = {
    "cnn": {"filters": 7, "hidden_size": 5, "positions": 9},
    "lstm": {"hidden_size": 5},
    "capsnet": {"filters": 7, "dim": 4},
    "zhao": _DEEP,
    "improved": {**_DEEP, "conv_capsules": 3},
    "shallow": {"dim": 4, "pair_size": 2, "pairs": np.unique(BATCH.pairs())[::2]},
}


def tiny_model(name, **options):
    """A float32 model, fresh from its constructor."""
    return models.MODELS[name](WORDS, CLASSES, **{"embedding_size": 6, **_SIZES[name], **options}).to(
        backend_name()
    )


def ready_model(name, **options):
    """In float64, calibrated, and with no bias at exactly 0, which would sit on a ReLU's kink."""
    model, rng = tiny_model(name, **options).astype(np.float64), np.random.default_rng(1)
    model.embedding.table.data *= 20
    for path, weight in model.parameters().items():
        if path.endswith("bias") or not weight.data.any():
            weight.data += to_backend(rng.uniform(0.01, 0.1, weight.shape))
    nn.calibrate(model, BATCH)
    return model
