"""Layers, routers, optimisers and initialisation: the parts that models are built from."""

from minicaps.nn import routers
from minicaps.nn.batch import Batch
from minicaps.nn.calibration import calibrate
from minicaps.nn.capsules import CapsuleLayer, ConvCapsules, Squash
from minicaps.nn.embedding import Embedding, PieceEmbedding, Table
from minicaps.nn.layers import LSTM, Conv1d, Dense
from minicaps.nn.module import Module, glorot, parameter
from minicaps.nn.optimisers import SGD, Adam, RMSprop
from minicaps.nn.routing_layers import ClassCapsules, RoutingLayer, WindowCapsules

__all__ = [
    "LSTM",
    "SGD",
    "Adam",
    "Batch",
    "CapsuleLayer",
    "ClassCapsules",
    "Conv1d",
    "ConvCapsules",
    "Dense",
    "Embedding",
    "Module",
    "PieceEmbedding",
    "RMSprop",
    "RoutingLayer",
    "Squash",
    "Table",
    "WindowCapsules",
    "calibrate",
    "glorot",
    "parameter",
    "routers",
]
