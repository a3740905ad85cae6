"""PyTorch with a whole step captured as one CUDA graph, which takes the cost of launching away."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from benchmarks.peers.torch_models import Weights
from benchmarks.peers.torch_training import Algebra, Compiled, Eager
from benchmarks.workload import Workload


def capture(function: Callable[..., Any], inputs: tuple[Any, ...]) -> Callable[..., Any]:
    """A function that copies its tensors over those that the graph reads, and replays it."""
    fixed = [x.clone() if isinstance(x, Tensor) else x for x in inputs]
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):  # whatever is compiled or allocated only once must be so before the capture
        for _ in range(3):
            function(*fixed)
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph):
        result = function(*fixed)

    def replay(*inputs: Any) -> Any:
        for target, x in zip(fixed, inputs, strict=True):
            if isinstance(x, Tensor):
                target.copy_(x)
        graph.replay()
        return result

    return replay


class Graphed(Eager):
    capturable = True

    def __init__(self, model: str, workload: Workload, weights: Weights) -> None:
        super().__init__(model, workload, weights)
        self.length = workload.compiled_length
        self.graphs: dict[Callable[..., Any], Callable[..., Any]] = {}

    def run(self, function: Callable[..., Any], *inputs: Any) -> Any:
        if function not in self.graphs:
            self.graphs[function] = capture(function, inputs)
        return self.graphs[function](*inputs)


class CompiledGraphed(Graphed, Compiled):
    pass


class AlgebraGraphed(Graphed, Algebra):
    pass


class AlgebraCompiledGraphed(CompiledGraphed):
    forms = Algebra.forms
