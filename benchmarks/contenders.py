"""Who takes part in `benchmarks.steps`. To add one, write a `workload.Contender` and list it here."""

from collections.abc import Collection
from typing import NamedTuple

from minicaps.models import MODELS


class Entry(NamedTuple):
    label: str
    package: str
    home: str  # imported in the contender's own process alone
    models: Collection[str] = MODELS


OURS, ALGEBRA = "minicaps", "torch-algebra"  # all others are the idiomatic peers
_TORCH = "benchmarks.peers.torch_training"
CONTENDERS = {
    OURS: Entry("minicaps", "minicaps", "benchmarks.ours:Minicaps"),
    "torch": Entry("PyTorch eager", "torch", f"{_TORCH}:Eager"),
    "torch-packed": Entry("PyTorch, packed", "torch", f"{_TORCH}:Packed", ["lstm"]),
    # torch.compile leaves nn.LSTM to run eagerly
    "torch-compile": Entry("torch.compile", "torch", f"{_TORCH}:Compiled", MODELS.keys() - {"lstm"}),
    "jax": Entry("JAX jit", "jax", "benchmarks.peers.jax_training:Jit"),
    ALGEBRA: Entry("PyTorch, our algebra", "torch", f"{_TORCH}:Algebra", ["capsnet", "zhao", "improved"]),
}
