"""What only the GPU backend has to get right. The ops' own tests run on it through the `backend` fixture."""

import pickle
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import simulated_gpu
from comparing_arrays import assert_allclose, assert_array_equal
from large_cases import LARGE, assert_close, in_float64, inputs_and_reference
from sample_inputs import (
    BATCH,
    LABELS,
    TEXTS,
    any_ranges,
    capsules,
    forward_and_backward,
    ready_model,
    tensor,
    tiny_model,
    to_backend,
)

import minicaps
from minicaps import MinicapsError, Tensor, ops, use_backend
from minicaps.experiments.probes import coupling_entropies
from minicaps.kernels import gpu as gpu_kernels
from minicaps.kernels import reference
from minicaps.kernels.gpu import launching, routing
from minicaps.kernels.runtime.devices import is_on_gpu
from minicaps.models import MODELS
from minicaps.recipes import RECIPES, Recipe
from minicaps.training.examples import Examples
from minicaps.training.trainer import Trainer

only_simulated = pytest.mark.parametrize("gpu", ["simulated-gpu"], indirect=True)

# Compiling, and refusing


@pytest.mark.parametrize(("dtype", "card"), [(np.float32, "sm_90"), (np.float64, "sm_75")])
def test_nvrtc_compiles_every_kernel_without_a_warning(dtype, card):
    nvrtc = pytest.importorskip("cupy").cuda.nvrtc  # needs no GPU
    source = launching.source(np.dtype(dtype))
    program = nvrtc.createProgram(source, "kernels.cu", (), ())
    try:
        nvrtc.compileProgram(program, (*launching.OPTIONS, f"-arch={card}"))
    finally:
        assert nvrtc.getProgramLog(program).strip() == ""
    names, machine_code = re.findall(r"^KERNEL (\w+)", source, re.MULTILINE), nvrtc.getCUBIN(program)
    assert "route_backward" in names
    assert all(f".text.{name}\0".encode() in machine_code for name in names)


def test_the_simulation_offers_nothing_that_cupy_lacks():
    cupy, arrays = pytest.importorskip("cupy"), simulated_gpu.arrays
    assert {*simulated_gpu.__all__, *arrays.FUNCTIONS, *arrays.UFUNCS} <= set(dir(cupy))
    assert {*arrays.METHODS, *arrays.ATTRIBUTES} <= set(dir(cupy.ndarray))
    assert cupy.ndarray.__module__ == simulated_gpu.ndarray.__module__


def test_every_reference_kernel_has_a_twin():
    # CuPy does plain arithmetic by itself, and word2vec stays on the CPU.
    assert {name for name in vars(reference.Kernels) if name[0] != "_"} - set(vars(gpu_kernels.Kernels)) == {
        *("apply_ufunc", "matmul", "dot", "softmax", "softmax_backward", "length"),
        *("weighted_sum", "agreement", "outer"),
        "word2vec_steps",
    }


@pytest.mark.parametrize(
    ("setup", "remedy"),
    [
        ("sys.modules['cupy'] = None", "needs CuPy: pip install"),
        ("os.environ['CUDA_VISIBLE_DEVICES'] = ''", "needs an NVIDIA GPU and its driver"),
    ],
    ids=["no CuPy", "no GPU"],
)
def test_what_is_missing_is_named_in_one_line_before_any_file_is_read(setup, remedy):
    if "GPU" in remedy:
        pytest.importorskip("cupy")
    script = f"import os, sys; {setup}; from minicaps.cli import main; sys.exit(main(sys.argv[1:]))"
    command = [sys.executable, "-c", script, "train", "no such file", "--backend", "cupy"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert remedy in result.stderr


# Kernels


@pytest.mark.parametrize("name", LARGE)
def test_large_inputs_agree_with_the_reference_and_with_a_second_run(gpu, monkeypatch, name):
    arrays, expected = inputs_and_reference(name)
    first = forward_and_backward(LARGE[name][0], *arrays)
    assert_close(first, expected)
    monkeypatch.setattr(simulated_gpu.RawModule, "backwards", True)  # a race would change the result
    for a, b in zip(first, forward_and_backward(LARGE[name][0], *arrays), strict=True):
        assert_array_equal(a, b)


@pytest.mark.parametrize(
    "limits", [{"SHARED_BYTES": 0}, {"MAX_BLOCKS": 2}, {"COUPLINGS": 1}, {"MAX_SCRATCH": 1}], ids=str
)
def test_routing_beyond_shared_memory_one_block_a_range_and_one_tile(gpu, monkeypatch, limits):
    rng = np.random.default_rng(0)
    ranges = any_ranges(rng, 7, 30)
    for name, value in limits.items():
        monkeypatch.setattr(routing, name, value)
    for function, shapes in [
        (lambda u, w, k: ops.route(u, w, 3, k[0], ranges=ranges), [(30, 5), (3, 5, 4), (2,)]),
        (ops.dynamic_routing, [(5, 19, 3, 4)]),
    ]:
        arrays = [np.abs(capsules(rng, *shape), dtype=np.float32) / 2 for shape in shapes]
        assert_close(forward_and_backward(function, *arrays), in_float64(function, arrays))


@only_simulated
@pytest.mark.parametrize(
    ("right", "wrong"),
    [("    __syncthreads();\n", ""), ("if (n >= (count)) return", "if (n > (count)) return")],
    ids=["no barrier", "one thread too many"],
)
def test_the_simulation_notices_a_planted_fault(gpu, monkeypatch, right, wrong):
    source, rng = launching.source(np.dtype(np.float32)), np.random.default_rng(0)
    assert right in source
    module = simulated_gpu.RawModule(source.replace(right, wrong), launching.OPTIONS)
    monkeypatch.setattr(launching, "_kernel", lambda name, dtype: module.get_function(name))

    def function(votes):
        return ops.squash(ops.dynamic_routing(votes))

    arrays = [np.float32(capsules(rng, 2, 5, 3, 4))]
    with pytest.raises(AssertionError, match=r"Not equal|wrote outside"):
        assert_close(forward_and_backward(function, *arrays), in_float64(function, arrays))


def test_routing_to_a_thousand_classes(gpu):
    rng = np.random.default_rng(0)
    arrays = 100 * capsules(rng, 2, 20, 16), capsules(rng, 1000, 16, 16)
    for found, expected in zip(
        forward_and_backward(ops.route, *arrays), in_float64(ops.route, arrays), strict=True
    ):
        assert_allclose(found, expected, atol=1e-9)


# Where arrays live


def test_a_tensor_moves_only_when_asked_and_its_gradient_comes_back(gpu):
    x = Tensor([[3.0, 4.0]], requires_grad=True)
    with use_backend("numpy"):
        y = ops.squash(x.to("cupy") * 2)  # the array's type picks the kernels
        assert is_on_gpu(y.data)
        y.to("numpy").backward([[1.0, 0.0]])
        _, expected = forward_and_backward(lambda x: ops.squash(x * 2)[0, 0], x.data)
    assert [type(x.data), type(x.grad)] == [np.ndarray] * 2
    assert_allclose(x.grad * np.random.default_rng(0).standard_normal(), expected)


def test_a_tensor_in_the_wrong_place_is_refused(gpu):
    x = Tensor([[3.0, 4.0]])
    with pytest.raises(MinicapsError, match=r"on the CPU: move it with \.to"):
        ops.squash(x)
    with pytest.raises(MinicapsError, match=r"cannot mix numpy .* cupy"):
        x + x.to("cupy")


def test_a_module_moves_there_and_back(gpu):
    model = ready_model("capsnet")
    trainer = Trainer(model, Recipe())
    trainer.step(BATCH, LABELS)
    assert b"cupy" not in pickle.dumps(model.to("numpy"))
    with use_backend("numpy"):
        assert np.isfinite(trainer.step(BATCH, LABELS)[0])  # the optimiser's state follows


def test_no_result_is_written_to_a_copy(gpu):
    x = to_backend(np.ones((4, 2)))
    for out in x[:, 0], np.ones(4):
        with pytest.raises(TypeError, match="contiguous and on the GPU"):
            launching.launch("keep_where_positive", 4, x, x, out)


def test_routing_keeps_no_history_where_no_backward_pass_follows(gpu, monkeypatch):
    runs, forward = [], routing._Routing.forward
    monkeypatch.setattr(routing._Routing, "forward", lambda run: runs.append(run) or forward(run))
    votes = tensor(capsules(np.random.default_rng(0), 2, 5, 3, 4), requires_grad=True)
    with minicaps.no_grad():
        without = ops.dynamic_routing(votes)
    assert_array_equal(without.data, ops.dynamic_routing(votes).data)
    assert [len(run.history) for run in runs] == [0, 2]


def test_an_index_out_of_range_is_refused(gpu):
    x = tensor(np.ones((3, 2)))
    for index in [5], (slice(None), to_backend([0, 2])):
        with pytest.raises(IndexError):
            x[index]


@only_simulated
@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
@pytest.mark.parametrize("name", MODELS)
def test_a_training_step_fetches_nothing(gpu, name, recipe):
    trainer = Trainer(ready_model(name), recipe)
    simulated_gpu.arrays.fetches.clear()
    losses = [trainer.step(BATCH, LABELS)[0] for _ in range(2)]
    assert simulated_gpu.arrays.fetches == []
    assert float(losses[0]) != float(losses[1])
    assert simulated_gpu.arrays.fetches == [(), ()]


@pytest.mark.parametrize("name", MODELS)
def test_training_takes_the_cpus_steps(gpu, name):
    def train():
        recipe = replace(RECIPES["default"], batch_size=3, epochs=2, min_steps=0)
        trainer = Trainer(tiny_model(name).astype(np.float64), recipe)
        history = trainer.fit(*[Examples(list(map(np.int64, TEXTS)), LABELS)] * 2)
        figures = [(epoch.loss, epoch.training_accuracy, epoch.validation_accuracy) for epoch in history]
        return figures, *trainer.model.weights().values()

    with use_backend("numpy"):
        expected = train()
    for found, wanted in zip(train(), expected, strict=True):
        assert_allclose(found, wanted, atol=1e-8)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_loss_that_is_not_finite_stops_training_when_the_epoch_ends(gpu):
    model = tiny_model("capsnet")
    model.output.bias.data[0] = np.nan
    with pytest.raises(MinicapsError, match="step 1: the loss is nan"):
        Trainer(model, Recipe(batch_size=2)).fit(*[Examples(list(map(np.int64, TEXTS)), LABELS)] * 2)


@pytest.mark.parametrize("recipe", ["default", "best"])
def test_a_model_trained_there_predicts_the_same_on_the_cpu(gpu, tmp_path, recipe):
    texts = [f"{word} number {n}" for n in range(10) for word in ("good", "bad")]
    sizes = {"embedding_size": 8, "filters": 8, "dim": 4}
    model = minicaps.TextClassifier("capsnet", recipe=recipe, epochs=2, architecture=sizes, vectors="cbow")
    there = model.fit(texts, ["yes", "no"] * 10).save(tmp_path / "model").predict_proba(texts)
    assert type(there) is np.ndarray
    assert 0 < coupling_entropies(model, texts[:1])["class_capsules"] <= 1 + 1e-6
    assert "good" in str(minicaps.explain(model, "good"))
    assert_allclose(minicaps.load(tmp_path / "model", backend="numba").predict_proba(texts), there, atol=1e-4)
    assert_allclose(model.set_params(backend="numpy").predict_proba(texts), there, atol=1e-4)
