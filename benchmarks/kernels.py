"""Time the convolutions, squash and the two routing ops on their own, against PyTorch eager in its fastest form."""

import argparse
import pkgutil
from dataclasses import replace
from functools import partial
from itertools import islice, repeat
from statistics import median

import minicaps
from benchmarks import harness
from benchmarks.cases import CASES, Case, Pass, random_cases
from minicaps import Tensor, ops
from minicaps.kernels import Array
from minicaps.kernels.runtime.devices import load_cupy, move

OURS, PYTORCH = "benchmarks.kernels:passes", "benchmarks.peers.torch_kernels:passes"
TOLERANCE = 1e-4  # float32 sums of thousands of terms, in another order
DIRECTIONS = "forward", "both_ways"


def passes(case: Case) -> dict[str, Pass]:
    backend = "cupy" if case.gpu else "numba"
    op, inputs = getattr(ops, case.op), [Tensor(move(x, backend), requires_grad=True) for x in case.inputs()]
    on_backend = partial(minicaps.use_backend, backend)
    wait = load_cupy().cuda.Device().synchronize if case.gpu else lambda: None
    with on_backend():
        upstream = move(case.upstream(op(*inputs, **case.options).shape), backend)

    def forward() -> None:
        with on_backend(), minicaps.no_grad():
            op(*inputs, **case.options)
        wait()

    def both_ways() -> Tensor:
        for x in inputs:
            x.grad = None
        with on_backend():
            y = op(*inputs, **case.options)
            y.backward(upstream)
        wait()
        return y

    return {"minicaps": Pass(forward, both_ways, lambda: [both_ways().data, *(x.grad for x in inputs)])}


def results(side: str, case: Case) -> dict[str, dict[str, Array]]:
    names = "the output", "the first gradient", "the second gradient", "the third gradient"
    forms = pkgutil.resolve_name(side)(case)
    return {form: dict(zip(names, run.results(), strict=False)) for form, run in forms.items()}


def fastest(side: str, case: Case, seconds: float) -> list[tuple[float, str]]:
    """For each direction, the lowest median time of any form, and that form. The first call is left out."""
    forms = pkgutil.resolve_name(side)(case)
    return [
        min(
            (median(harness.time_each(getattr(run, direction), repeat(()), seconds, at_least=4)[1:]), form)
            for form, run in forms.items()
        )
        for direction in DIRECTIONS
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    op_names = sorted({case.op for case in CASES})
    parser.add_argument("--ops", nargs="+", choices=op_names, default=op_names)
    parser.add_argument("--seed", type=int, help="add 16 random shapes, drawn with this seed")
    parser.add_argument("--seconds", type=float, default=0.06, help="for each timing (default: %(default)s)")
    harness.add_device(parser)
    options = parser.parse_args()
    gpu = options.device == "gpu"
    drawn = [] if options.seed is None else islice(random_cases(options.seed), 16)
    cases = [replace(case, gpu=gpu) for case in (*CASES, *drawn) if case.op in options.ops]

    with harness.fresh_process() as ours, harness.fresh_process() as pytorch:
        harness.progress(f"Checking that both sides agree on {len(cases)} cases")
        for case in cases:
            expected = ours("benchmarks.kernels:results", OURS, case)["minicaps"]
            for form, arrays in pytorch("benchmarks.kernels:results", PYTORCH, case).items():
                harness.check_agreement(f"{case}, {form}", expected, arrays, TOLERANCE)
        harness.progress("Timing")
        our_times = [ours("benchmarks.kernels:fastest", OURS, case, options.seconds) for case in cases]
        their_times = [
            pytorch("benchmarks.kernels:fastest", PYTORCH, case, options.seconds) for case in cases
        ]

    rows = []
    for case, mine, theirs in zip(cases, our_times, their_times, strict=True):
        cells, ratios = [str(case)], []
        for (our_time, _), (their_time, form) in zip(mine, theirs, strict=True):
            ratios.append(their_time / our_time)
            cells += [f"{our_time * 1e3:.3f}", f"{their_time * 1e3:.3f} {form}", f"{ratios[-1]:.2f}×"]
        rows.append((min(ratios), cells))
    print(harness.describe_machine("torch", gpu=gpu))
    harness.print_table(
        "Median milliseconds in float32, the worst ratio first. Above 1×, minicaps is faster.",
        ["case", "forward", "PyTorch", "ratio", "with backward", "PyTorch", "ratio"],
        [cells for _, cells in sorted(rows)],
    )


if __name__ == "__main__":
    main()
