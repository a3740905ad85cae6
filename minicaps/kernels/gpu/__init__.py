"""Fused CUDA twins of the kernels in `reference/`: each .cu file is launched by the .py file beside it.

Values are CuPy arrays, and indices come from the host. No kernel adds atomically, so a result never depends
on which thread came first.
"""

from minicaps.kernels.gpu.elementwise import dropout, keep_where_positive
from minicaps.kernels.gpu.launching import check_gpu
from minicaps.kernels.gpu.losses import cross_entropy, margin_loss
from minicaps.kernels.gpu.lstm import lstm_step, lstm_step_backward
from minicaps.kernels.gpu.optimiser import adam_step, adam_step_rows
from minicaps.kernels.gpu.pooling import max_pool, max_pool_backward
from minicaps.kernels.gpu.routing import dynamic_routing, dynamic_routing_backward, route, route_backward
from minicaps.kernels.gpu.shifted_sum import shifted_sum, shifted_sum_backward
from minicaps.kernels.gpu.squash import squash, squash_backward

__all__ = [
    "adam_step",
    "adam_step_rows",
    "check_gpu",
    "cross_entropy",
    "dropout",
    "dynamic_routing",
    "dynamic_routing_backward",
    "keep_where_positive",
    "lstm_step",
    "lstm_step_backward",
    "margin_loss",
    "max_pool",
    "max_pool_backward",
    "route",
    "route_backward",
    "shifted_sum",
    "shifted_sum_backward",
    "squash",
    "squash_backward",
]
