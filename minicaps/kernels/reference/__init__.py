"""The textbook form of every kernel, forward and backward, in NumPy. Read these first."""

from minicaps.kernels.reference.conv1d import conv1d, conv1d_backward
from minicaps.kernels.reference.elementwise import dropout, keep_where_positive
from minicaps.kernels.reference.losses import cross_entropy, margin_loss
from minicaps.kernels.reference.lstm import lstm_step, lstm_step_backward
from minicaps.kernels.reference.optimiser import adam_step, adam_step_rows
from minicaps.kernels.reference.pooling import max_pool, max_pool_backward
from minicaps.kernels.reference.route import route, route_backward
from minicaps.kernels.reference.routing import dynamic_routing, dynamic_routing_backward
from minicaps.kernels.reference.shifted_sum import shifted_sum, shifted_sum_backward
from minicaps.kernels.reference.squash import squash, squash_backward
from minicaps.kernels.reference.word2vec import word2vec_steps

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
