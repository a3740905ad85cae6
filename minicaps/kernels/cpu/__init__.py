"""Fused Numba twins of the kernels in `reference/`, under the same signatures."""

from minicaps.kernels import reference
from minicaps.kernels.cpu.arithmetic import apply_ufunc, dot, matmul
from minicaps.kernels.cpu.conv1d import conv1d, conv1d_backward
from minicaps.kernels.cpu.elementwise import dropout, keep_where_positive
from minicaps.kernels.cpu.gather import gather_sum, scatter_add
from minicaps.kernels.cpu.lstm import PACKED_LSTM
from minicaps.kernels.cpu.optimiser import adam_step, adam_step_rows
from minicaps.kernels.cpu.pooling import max_pool, max_pool_backward
from minicaps.kernels.cpu.route import route, route_backward
from minicaps.kernels.cpu.routing import dynamic_routing, dynamic_routing_backward
from minicaps.kernels.cpu.softmax import softmax, softmax_backward
from minicaps.kernels.cpu.squash import length, squash, squash_backward
from minicaps.kernels.cpu.votes import agreement, outer, weighted_sum
from minicaps.kernels.cpu.word2vec import word2vec_steps


class Kernels(reference.Kernels):
    """The losses are too small to be worth fusing."""

    apply_ufunc = staticmethod(apply_ufunc)
    matmul = staticmethod(matmul)
    dot = staticmethod(dot)
    softmax = staticmethod(softmax)
    softmax_backward = staticmethod(softmax_backward)
    length = staticmethod(length)
    conv1d = staticmethod(conv1d)
    conv1d_backward = staticmethod(conv1d_backward)
    lstm = staticmethod(PACKED_LSTM.forward)
    lstm_backward = staticmethod(PACKED_LSTM.backward)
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
    adam_step = staticmethod(adam_step)
    adam_step_rows = staticmethod(adam_step_rows)
    word2vec_steps = staticmethod(word2vec_steps)
