"""Who takes part in `benchmarks.steps`. To add one, write a `workload.Contender` and list it here."""

from collections.abc import Collection
from typing import NamedTuple

from benchmarks.workload import VARIANTS
from minicaps.models import MODELS

RACES = *MODELS, *VARIANTS


class Entry(NamedTuple):
    label: str
    package: str
    home: str  # imported in the contender's own process alone
    models: Collection[str] = RACES
    devices: Collection[str] = ("cpu", "gpu")


OURS = "minicaps"
_TORCH, _GRAPHS = "benchmarks.peers.torch_training", "benchmarks.peers.torch_graphs"
_COMPILES = set(RACES) - {"lstm"}  # torch.compile leaves nn.LSTM to run eagerly
_ROUTES = "shallow", "capsnet", "zhao", "improved"
IDIOMATIC = {
    "torch": Entry("PyTorch eager", "torch", f"{_TORCH}:Eager"),
    "torch-sparse": Entry("PyTorch, sparse Adam", "torch", f"{_TORCH}:Sparse", MODELS, ["cpu"]),
    "torch-packed": Entry("PyTorch, packed", "torch", f"{_TORCH}:Packed", ["lstm"]),
    "torch-compile": Entry("torch.compile", "torch", f"{_TORCH}:Compiled", _COMPILES),
    "jax": Entry("JAX jit", "jax", "benchmarks.peers.jax_training:Jit", devices=["cpu"]),
    "torch-graph": Entry("CUDA graph", "torch", f"{_GRAPHS}:Graphed", devices=["gpu"]),
    "torch-compile-graph": Entry("Compiled graph", "torch", f"{_GRAPHS}:CompiledGraphed", _COMPILES, ["gpu"]),
}
ALGEBRA = {
    "torch-algebra": Entry("PyTorch, our algebra", "torch", f"{_TORCH}:Algebra", _ROUTES),
    "torch-algebra-graph": Entry(
        "CUDA graph, our algebra", "torch", f"{_GRAPHS}:AlgebraGraphed", _ROUTES, ["gpu"]
    ),
    "torch-algebra-compile-graph": Entry(
        "Compiled graph, our algebra", "torch", f"{_GRAPHS}:AlgebraCompiledGraphed", _ROUTES, ["gpu"]
    ),
}
CONTENDERS = {OURS: Entry("minicaps", "minicaps", "benchmarks.ours:Minicaps")} | IDIOMATIC | ALGEBRA
