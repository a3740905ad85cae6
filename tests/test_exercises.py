"""The checker passes any right answer, and gives a helpful line for a file that is not one."""

import ast
import os
import runpy
from functools import wraps
from pathlib import Path

import numpy as np
import pytest

from minicaps import MinicapsError
from minicaps.cli import main
from minicaps.exercises import check_file, check_function, submissions
from minicaps.exercises.catalogue import EXERCISES
from minicaps.exercises.checker import check_names

FOLDER = Path(__file__).parents[1] / "lessons" / "exercises"
SOLUTIONS = runpy.run_path(str(FOLDER / "solutions.py"), run_name="student")
PLAIN = [name for name, exercise in EXERCISES.items() if not exercise.drive]


def check_source(source, folder, only=()):
    """As `check_file`, but quicker, in this process."""
    (file := folder / "mine.py").write_bytes(source if isinstance(source, bytes) else source.encode())
    defined, faults = submissions.load(file)
    return list(check_names(defined, only, faults, str(file)))


def slopes(function, x, upstream):
    """A backward pass by finite differences, which shares nothing with a derived one."""
    gradient = np.zeros_like(x)
    for place in np.ndindex(x.shape):
        step = np.zeros_like(x)
        step[place] = 1e-6
        gradient[place] = np.sum((np.array(function(x + step)) - function(x - step)) * upstream) / 2e-6
    return gradient


class Loops:
    """Loops and lists, an example at a time."""

    def squash(self, s, k):
        v = np.zeros(s.shape)
        for place in np.ndindex(s.shape[:-1]):
            if square := sum(x * x for x in s[place]):
                v[place] = square / (k + square) * s[place] / square**0.5
        return v

    def squash_backward(self, s, k, dv):
        return slopes(lambda x: self.squash(x, k), s, dv)

    def length_backward(self, v, dn):
        return slopes(lambda x: np.sqrt((x * x).sum(2)), v, dn).tolist()

    def routing_step(self, votes, b, k):
        s, b = np.zeros((len(votes), *votes.shape[2:])), b.copy()
        for n, i in np.ndindex(b.shape[:2]):
            s[n] += (np.exp(b[n, i]) / np.exp(b[n, i]).sum())[:, None] * votes[n, i]
        v = self.squash(s, k)
        for n, i, j in np.ndindex(b.shape):
            b[n, i, j] += votes[n, i, j] @ v[n, j]
        return [v, b]

    def routing(self, votes, iterations, k):
        state = [None, np.zeros(votes.shape[:3])]
        for _ in range(iterations):
            state = self.routing_step(votes, state[1], k)
        return state[0]

    def padded_routing(self, votes, counts, iterations, k):
        return [self.routing(votes[n : n + 1, :count], iterations, k)[0] for n, count in enumerate(counts)]

    def softmax_backward(self, c, dc):
        return [
            [(np.diag(p) - np.outer(p, p)) @ g for p, g in zip(*pair, strict=True)]
            for pair in zip(c, dc, strict=True)
        ]

    def routing_backward(self, votes, iterations, k, dv):
        return slopes(lambda x: SOLUTIONS["routing"](x, iterations, k), votes, dv)

    def conv1d(self, x, weight, bias):
        starts = range(x.shape[1] - len(weight) + 1)
        return [[np.tensordot(text[t : t + len(weight)], weight) + bias for t in starts] for text in x]

    def conv1d_backward(self, x, weight, dy):
        conv1d, bias = SOLUTIONS["conv1d"], np.zeros(dy.shape[2])
        return (
            slopes(lambda a: conv1d(a, weight, bias), x, dy),
            slopes(lambda a: conv1d(x, a, bias), weight, dy),
            slopes(lambda a: conv1d(x, weight, a), bias, dy),
        )

    def margin_loss(self, lengths, labels):
        total = 0.0
        for (n, j), length in np.ndenumerate(lengths):
            total += max(0, 0.9 - length) ** 2 if j == labels[n] else max(0, length - 0.1) ** 2 / 2
        return float(total / len(labels))

    def margin_loss_backward(self, lengths, labels, dloss):
        return slopes(lambda x: self.margin_loss(x, labels), lengths, dloss)

    def calibrate(self, u, weights, target, k):
        u, scaled = np.array([x for example in u for x in example if x.any()]), weights.copy()
        for weight in scaled:
            weight *= target * np.sqrt(len(u)) / np.linalg.norm(u @ weight)
            u = self.squash(u @ weight, k)
        return list(scaled)

    def autograd_walk(self, edges, slopes, loss):
        def along_all_paths(node):
            uses = [(y, slope) for (x, y), slope in zip(edges, slopes, strict=True) if x == node]
            return float(node == loss) + sum(slope * along_all_paths(y) for y, slope in uses)

        return [along_all_paths(node) for node in range(edges.max() + 1)]


@pytest.mark.parametrize("name", PLAIN)
def test_loops_and_finite_differences_pass(name):
    assert check_function(getattr(Loops(), name)).passed


@pytest.mark.parametrize("name", PLAIN)
def test_float32_passes(name):
    @wraps(SOLUTIONS[name])
    def single(*arguments):
        return SOLUTIONS[name](*(np.float32(x) if np.asarray(x).dtype == float else x for x in arguments))

    assert check_function(single).passed


@pytest.mark.parametrize(
    "length",
    [
        "np.sqrt((x * x).sum(-1, keepdims=True) + 1e-7)",
        "np.sqrt((x * x).sum(-1, keepdims=True)) + 1e-6",
        "np.maximum(np.sqrt((x * x).sum(-1, keepdims=True)), 1e-12)",
    ],
)
def test_a_small_epsilon_passes(length, tmp_path):
    source = (FOLDER / "solutions.py").read_text(encoding="utf-8")
    source = source.replace("np.where(n > 0, n, 1)", "n").replace(
        "s * n / (k + n**2)", "n**2 / (k + n**2) * s / n"
    )
    for x in "sv":
        source = source.replace(f"np.linalg.norm({x}, axis=-1, keepdims=True)", f"safe_length({x})")
    results = check_source(f"{source}\nsafe_length = lambda x: {length}\n", tmp_path)
    assert [result for result in results if not result.passed] == []


@pytest.mark.parametrize(
    ("name", "source", "used"),
    [
        (
            "squash",
            "from minicaps.ops import squash as f\nsquash = lambda s, k: f(Tensor(s), k)",
            "squash at line 3",
        ),
        ("squash", "from minicaps.kernels.reference.squash import squash", "kernels.reference"),
        (
            "squash",
            "from minicaps.exercises.answers import Answers\nsquash = Answers().squash",
            "Answers.squash",
        ),
        ("squash", "from solutions import *", "solutions.squash"),
        ("length_backward", "def length_backward(v, dn): return (Tensor(v) * 2).data", "minicaps.tensor"),
        ("router", "router = lambda votes, r, t: ops.dynamic_routing(votes, r)", "dynamic_routing"),
        ("router", "router = lambda votes, r, t: nn.routers.dynamic(votes, r)", "routers"),
        ("training_step", "def training_step(w, x, y, rate): return nn.Adam([w], rate) and 0", "optimisers"),
    ],
)
def test_an_answer_that_minicaps_or_its_solutions_compute_does_not_pass(
    name, source, used, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(FOLDER)
    [result] = check_source(f"from minicaps import Tensor, nn, ops\n{source}", tmp_path, [name])
    assert result.status == "borrowed" and used in result.problem


def test_the_solutions_pass_without_numba(tmp_path, monkeypatch, capfd):
    (tmp_path / "numba.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), str(FOLDER.parents[1])]))
    assert main(["check", str(FOLDER / "solutions.py")]) == 0
    printed = capfd.readouterr()
    assert printed.out.endswith("16 of 16 passed.\n") and printed.err == ""


def test_the_blank_file_is_all_to_do(capsys):
    assert main(["check", str(FOLDER / "exercises.py")]) == 1
    assert capsys.readouterr().out.count("to do: not written yet") == len(EXERCISES)


def test_the_blank_file_and_the_solutions_set_the_same_tasks():
    def tasks(file):
        body = ast.parse((FOLDER / file).read_text(encoding="utf-8")).body
        functions = [node for node in body if getattr(node, "name", None) in EXERCISES]
        return [(f.name, [a.arg for a in f.args.args], ast.get_docstring(f)) for f in functions]

    assert tasks("exercises.py") == tasks("solutions.py")
    called = [(name, list(exercise.cases[0].arguments)) for name, exercise in EXERCISES.items()]
    assert [task[:2] for task in tasks("exercises.py")] == called


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("def squash(s, k)\n    return s", "SyntaxError at line 1, `def squash(s, k)`: expected ':'"),
        ("def squash(s，k): pass", "invalid character '，'"),
        ("note = '胶囊'".encode("gbk"), "save the file as UTF-8"),
        ("\nimport numpie", "ModuleNotFoundError at line 2"),
        ("import sys; sys.exit(0)", "stopped before any check: SystemExit"),
        ("import sys\ndef squash(s, k): sys.exit(0)", "FAILED (error): SystemExit at line 2"),
        ("", "to do: there is no function squash(s, k)"),
        ("def squash(s, k): pass", "is `return` missing?"),
        ("def norm(s): raise NotImplementedError\ndef squash(s, k): return norm(s)", "it calls norm"),
        ("def squash(s): return s", "it is called as squash(s, k)"),
        ("def squash(s, k): return np.tanh(s)", "NameError at line 1, `def squash(s, k): return np.tanh(s)`"),
        ("def squash(s, k): return s / (s * s).sum(-1)", "keepdims=True"),
        ("def squash(s, k):\n    s /= 2\n    return s", "changes its input s"),
        ("def squash(s, k): return 'v'", "v should be an array of real numbers"),
        ("def squash(s, k): return s, k", "it should return v: 1 in all, not 2"),
        ("def squash(s, k): return s[0]", "FAILED (shape): v has shape (1, 2), but should be [B, J, O]"),
        ("def squash(s, k): return s.swapaxes(0, 1)", "the right axes in the wrong order"),
        ("def squash(s, k): return s * float('nan')", "holds NaN"),
        ("import random\ndef squash(s, k): return s + random.random()", "two different answers"),
    ],
)
def test_a_broken_file_gets_a_helpful_line(source, line, tmp_path):
    try:
        [result] = check_source(source, tmp_path, ["squash"])
        assert not result.passed and line in str(result)
    except MinicapsError as error:
        assert line in str(error)


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        (["absent.py"], "no such file"),
        ([str(FOLDER.parent / "README.md")], "not a Python file"),
        ([str(FOLDER.parent / "zh")], "no .py or .ipynb file"),
        ([__file__, "--time-limit", "0"], "above 0"),
        ([__file__, "--only", "sqush"], "unknown exercise"),
    ],
)
def test_bad_arguments(arguments, line, capsys):
    assert main(["check", *arguments]) == 1
    assert line in capsys.readouterr().err


def test_a_file_may_print_and_import_its_neighbour(tmp_path, capsys):
    (tmp_path / "my_parts.py").write_bytes(
        (FOLDER / "solutions.py").read_bytes().replace(b"Solutions to", b"My")
    )
    (file := tmp_path / "mine.py").write_text(
        "from my_parts import *\nprint('hello')\nif __name__ == '__main__':\n    raise ValueError"
    )
    assert main(["check", str(file), "--only", "squash"]) == 0
    assert "hello" not in capsys.readouterr().out


def test_a_failure_points_at_the_earlier_answer_that_it_calls(tmp_path):
    source = (FOLDER / "solutions.py").read_text(encoding="utf-8")
    (file := tmp_path / "mine.py").write_text(
        source.replace("return s * n / (k + n**2)", "return np.tanh(s)"), "utf-8"
    )
    first, second = check_file(file, ["squash", "routing_step"])
    assert "it calls" not in first.problem and "it calls squash" in second.problem
