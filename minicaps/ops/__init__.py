"""Differentiable functions. Each checks its arguments, and joins a forward and a backward pass to the graph."""

from minicaps.ops.capsules import dynamic_routing, length, route, squash
from minicaps.ops.convolution import conv1d
from minicaps.ops.einsum import einsum
from minicaps.ops.elementwise import abs, dropout, exp, log, maximum, relu, sigmoid, sqrt, tanh, where
from minicaps.ops.joining import concatenate, embedding, stack
from minicaps.ops.losses import cross_entropy, margin_loss
from minicaps.ops.lstm import lstm
from minicaps.ops.pooling import max_pool
from minicaps.ops.softmax import log_softmax, softmax

__all__ = [
    "abs",
    "concatenate",
    "conv1d",
    "cross_entropy",
    "dropout",
    "dynamic_routing",
    "einsum",
    "embedding",
    "exp",
    "length",
    "log",
    "log_softmax",
    "lstm",
    "margin_loss",
    "max_pool",
    "maximum",
    "relu",
    "route",
    "sigmoid",
    "softmax",
    "sqrt",
    "squash",
    "stack",
    "tanh",
    "where",
]
