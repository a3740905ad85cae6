"""The textbook form of every kernel, forward and backward, in NumPy. Read these first."""

from minicaps.kernels.reference.arithmetic import apply_ufunc, dot, matmul
from minicaps.kernels.reference.conv1d import conv1d, conv1d_backward
from minicaps.kernels.reference.elementwise import dropout, keep_where_positive
from minicaps.kernels.reference.losses import cross_entropy, margin_loss
from minicaps.kernels.reference.lstm import lstm, lstm_backward
from minicaps.kernels.reference.optimiser import adam_step, adam_step_rows
from minicaps.kernels.reference.pooling import max_pool, max_pool_backward
from minicaps.kernels.reference.ranges import gather_sum, scatter_add
from minicaps.kernels.reference.route import route, route_backward
from minicaps.kernels.reference.routing import (
    agreement,
    dynamic_routing,
    dynamic_routing_backward,
    outer,
    weighted_sum,
)
from minicaps.kernels.reference.softmax import softmax, softmax_backward
from minicaps.kernels.reference.squash import length, squash, squash_backward
from minicaps.kernels.reference.word2vec import word2vec_steps


class Kernels:
    """What `backend(x)` gives an op. A subclass for each other backend puts fused twins in their place."""

    apply_ufunc = staticmethod(apply_ufunc)
    matmul = staticmethod(matmul)
    dot = staticmethod(dot)
    softmax = staticmethod(softmax)
    softmax_backward = staticmethod(softmax_backward)
    length = staticmethod(length)
    conv1d = staticmethod(conv1d)
    conv1d_backward = staticmethod(conv1d_backward)
    lstm = staticmethod(lstm)
    lstm_backward = staticmethod(lstm_backward)
    max_pool = staticmethod(max_pool)
    max_pool_backward = staticmethod(max_pool_backward)
    squash = staticmethod(squash)
    squash_backward = staticmethod(squash_backward)
    weighted_sum = staticmethod(weighted_sum)
    agreement = staticmethod(agreement)
    outer = staticmethod(outer)
    dynamic_routing = staticmethod(dynamic_routing)
    dynamic_routing_backward = staticmethod(dynamic_routing_backward)
    route = staticmethod(route)
    route_backward = staticmethod(route_backward)
    keep_where_positive = staticmethod(keep_where_positive)
    dropout = staticmethod(dropout)
    gather_sum = staticmethod(gather_sum)
    scatter_add = staticmethod(scatter_add)
    cross_entropy = staticmethod(cross_entropy)
    margin_loss = staticmethod(margin_loss)
    adam_step = staticmethod(adam_step)
    adam_step_rows = staticmethod(adam_step_rows)
    word2vec_steps = staticmethod(word2vec_steps)

    @staticmethod
    def check_available() -> None:
        """Raise an error that names what this backend lacks. NumPy is always there."""
