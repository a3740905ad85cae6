"""Differentiable functions. Each checks its arguments, and joins a forward and a backward pass to the graph."""

from minicaps.ops.capsules import dynamic_routing, length, route, squash
from minicaps.ops.convolution import conv1d, conv2d
from minicaps.ops.einsum import einsum
from minicaps.ops.elementwise import (
    abs,
    clip,
    dropout,
    exp,
    log,
    maximum,
    minimum,
    relu,
    sigmoid,
    sqrt,
    tanh,
    where,
)
from minicaps.ops.joining import concatenate, embedding, pad, stack
from minicaps.ops.losses import binary_cross_entropy, cross_entropy, margin_loss
from minicaps.ops.lstm import lstm
from minicaps.ops.pooling import max_pool
from minicaps.ops.softmax import log_softmax, logsumexp, softmax
from minicaps.ops.votes import Votes, votes_of

__all__ = [
    "Votes",
    "abs",
    "binary_cross_entropy",
    "clip",
    "concatenate",
    "conv1d",
    "conv2d",
    "cross_entropy",
    "dropout",
    "dynamic_routing",
    "einsum",
    "embedding",
    "exp",
    "length",
    "log",
    "log_softmax",
    "logsumexp",
    "lstm",
    "margin_loss",
    "max_pool",
    "maximum",
    "minimum",
    "pad",
    "relu",
    "route",
    "sigmoid",
    "softmax",
    "sqrt",
    "squash",
    "stack",
    "tanh",
    "votes_of",
    "where",
]
