"""Fused CUDA twins of the kernels in `reference/`: each .cu file is launched by the .py file beside it.

Values are CuPy arrays, and indices come from the host. No kernel adds atomically, so a result never depends
on which thread came first.
"""

from minicaps.kernels import reference
from minicaps.kernels.common.conv1d import MultiplyThenSum
from minicaps.kernels.gpu.elementwise import dropout, keep_where_positive
from minicaps.kernels.gpu.gather import gather_sum, scatter_add
from minicaps.kernels.gpu.launching import check_gpu
from minicaps.kernels.gpu.losses import cross_entropy, margin_loss
from minicaps.kernels.gpu.lstm import PACKED_LSTM
from minicaps.kernels.gpu.optimiser import adam_step, adam_step_rows
from minicaps.kernels.gpu.pooling import max_pool, max_pool_backward
from minicaps.kernels.gpu.routing import dynamic_routing, dynamic_routing_backward, route, route_backward
from minicaps.kernels.gpu.squash import squash, squash_backward

_CONV1D = MultiplyThenSum(reference.Kernels.matmul, gather_sum, scatter_add)


class Kernels(reference.Kernels):
    """Matrix products go to cuBLAS by themselves. word2vec's arrays stay on the CPU."""

    conv1d = staticmethod(_CONV1D.forward)
    conv1d_backward = staticmethod(_CONV1D.backward)
    lstm = staticmethod(PACKED_LSTM.forward)
    lstm_backward = staticmethod(PACKED_LSTM.backward)
    max_pool = staticmethod(max_pool)
    max_pool_backward = staticmethod(max_pool_backward)
    squash = staticmethod(squash)
    squash_backward = staticmethod(squash_backward)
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
    check_available = staticmethod(check_gpu)
