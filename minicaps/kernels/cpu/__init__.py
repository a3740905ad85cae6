"""Fused Numba twins of the kernels in `reference/`, under the same signatures."""

from minicaps.kernels.cpu.conv1d import conv1d, conv1d_backward
from minicaps.kernels.cpu.elementwise import dropout, keep_where_positive
from minicaps.kernels.cpu.lstm import lstm_step, lstm_step_backward
from minicaps.kernels.cpu.optimiser import adam_step, adam_step_rows
from minicaps.kernels.cpu.pooling import max_pool, max_pool_backward
from minicaps.kernels.cpu.route import route, route_backward
from minicaps.kernels.cpu.routing import dynamic_routing, dynamic_routing_backward
from minicaps.kernels.cpu.shifted_sum import shifted_sum, shifted_sum_backward
from minicaps.kernels.cpu.squash import squash, squash_backward
from minicaps.kernels.cpu.word2vec import word2vec_steps
from minicaps.kernels.reference.losses import cross_entropy, margin_loss  # too small to be worth fusing

__all__ = [
    "adam_step",
    "adam_step_rows",
    "conv1d",
    "conv1d_backward",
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
    "word2vec_steps",
]
