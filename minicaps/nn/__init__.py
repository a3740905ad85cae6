"""Layers, routers, optimisers and initialisation: the parts that models are built from."""

from minicaps.nn import routers
from minicaps.nn.batch import Batch
from minicaps.nn.calibration import calibrate
from minicaps.nn.capsules import CapsuleLayer, ConvCapsules, Squash, watching
from minicaps.nn.embedding import Embedding, Table
from minicaps.nn.layers import LSTM, Conv1d, Dense
from minicaps.nn.module import Module
from minicaps.nn.optimisers import Adam, RMSprop
from minicaps.nn.routing_layers import ClassCapsules, Routing, RoutingLayer, WindowCapsules

__all__ = [
    "LSTM",
    "Adam",
    "Batch",
    "CapsuleLayer",
    "ClassCapsules",
    "Conv1d",
    "ConvCapsules",
    "Dense",
    "Embedding",
    "Module",
    "RMSprop",
    "Routing",
    "RoutingLayer",
    "Squash",
    "Table",
    "WindowCapsules",
    "calibrate",
    "routers",
    "watching",
]
