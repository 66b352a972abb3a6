"""A function under `topk.jit` as a call: its arguments, its results, and its modes."""

import os
import pickle
import subprocess
import sys
from typing import NamedTuple

import jax
import numpy
import pytest
import torch

import topk
import topk.language as tl


@topk.jit
def largest(x, k):
    order = tl.highest_first(lambda e: abs(e.score))
    return tl.to_list(tl.best(x.load(), k, order), sort_by=order)


@topk.jit
def count_above(x, bar):
    return tl.count(x.load().filter(lambda e: e.score > bar))


@topk.jit
def take(x, k: tl.constexpr):
    top = tl.best(x.load(), k)
    x[top] = 0
    return x, tl.to_indices(top, sort_by=tl.highest_first())


def check_largest(x, k, result):
    x, values, indices = (torch.as_tensor(a, device="cpu") for a in (x, *result))
    expected = x.abs().argsort(descending=True, stable=True)[..., :k]
    assert torch.equal(indices.long(), expected)
    assert torch.equal(values, x.gather(-1, expected))


def test_a_top_k_of_magnitudes(run):
    x = torch.randn(5, 3000)
    result = run(lambda x: largest(x, 20), x)
    assert type(result) is tl.List
    check_largest(x, 20, result)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64, torch.int32])
def test_types_come_from_the_arguments(device, dtype):
    x = (100 * torch.randn(2, 3000)).to(dtype)
    check_largest(x, 20, largest(x, k=numpy.int64(20)))


@pytest.mark.parametrize("shape", [(3000,), (2, 3, 3000), (0, 3000)])
def test_results_have_the_batchs_shape(device, shape):
    x = torch.randn(shape)
    check_largest(x, 20, largest(x, 20))
    assert torch.equal(count_above(x, 1.0), (x > 1).sum(-1).int())


def test_inputs_may_have_any_strides(device):
    x = torch.randn(3000, 3, 2).permute(2, 1, 0)
    check_largest(x, 20, largest(x, 20))


@pytest.mark.parametrize("where", ["cpu", "emulator", "emulator:sm_80"])
def test_numpy_on_each_device(where):
    x = numpy.random.default_rng(0).standard_normal((2, 3000), "float32")
    result = largest(x, 20, device=where)
    assert type(result.values) is numpy.ndarray
    check_largest(x, 20, result)


@pytest.mark.parametrize("shape", [(5000, 16), (1, 2**21)])
def test_small_and_large_teams(device, shape):
    x = torch.randn(shape)
    check_largest(x, 4, largest(x, 4))


def test_only_the_first_call_records_and_compiles():
    recordings = []

    @topk.jit
    def scaled(x, factor, offset: tl.constexpr):
        recordings.append(offset)
        return x[0] * factor + offset

    x = numpy.ones(1, "float32")
    assert scaled(x, 2.0, 1) == 3
    before = topk.counters()
    assert scaled(x, 5.0, offset=1) == 6
    after = topk.counters()
    assert (after.compiles, after.cache_hits) == (before.compiles, before.cache_hits)
    assert after.launches == before.launches + 1
    assert scaled(x, 5.0, 2) == 7
    assert recordings == [1, 2]


def test_equal_constants_of_other_kinds_are_told_apart():
    @topk.jit
    def constant(x, c: "tl.constexpr"):
        return tl.where(x[0] > 0, c[0], c[0])

    x = numpy.ones(1, "float32")
    found = [repr(constant(x, (c,)).item()) for c in (0, 0.0, -0.0, False)]
    assert found == ["0", "0.0", "-0.0", "False"]


def test_numbers_and_their_annotations():
    @topk.jit
    def echo(x, a, b, c, d: float, e: tl.int64, f: tl.float64, absent=None, *, g=3):
        assert absent is None
        return a, b, c, d, e, f, g

    found = echo(numpy.ones(1), 2**40, numpy.float32(0.5), True, 2, 7, 0.1)
    assert [x.item() for x in found] == [2**40, 0.5, True, 2, 7, 0.1, 3]
    names = "int64 float32 bool float32 int64 float64 int32"
    assert [x.dtype.name for x in found] == names.split()


def test_rows_share_a_vector_or_take_an_element_each(device):
    @topk.jit
    def combine(x, bias, scales, mask, shift, counts):
        bias.require(columns=x.columns)
        allowed = x.load().filter(lambda e: mask[e.index])
        counts[0] = counts.item() + tl.count(allowed)
        scores = allowed.map(
            lambda e: (e.score + bias[e.index]) * scales.item() + shift
        )
        return tl.to_row(scores, fill=-1), tl.to_row(scores, dtype=tl.bool)

    x, bias, scales = torch.rand(4, 4), torch.rand(4), torch.rand(4)
    mask, counts = x > 0.5, torch.ones(4, dtype=torch.int32)
    scores, kept = combine(x, bias, scales, mask, torch.tensor(2.0), counts)
    assert torch.equal(scores, ((x + bias) * scales[:, None] + 2).where(mask, -1))
    assert torch.equal(kept, mask)
    assert torch.equal(counts, 1 + mask.sum(1).int())
    with pytest.raises(ValueError, match="bias"):
        combine(x, bias[:3], scales, mask, torch.tensor(2.0), counts)
    with pytest.raises(ValueError, match="scales"):
        combine(x, bias, scales[:3], mask, torch.tensor(2.0), counts)


def test_a_width_may_be_computed():
    class Both(NamedTuple):
        tenth: tl.Matrix
        more: list

    @topk.jit
    def widths(x, n):
        tenth = tl.to_indices(tl.best(x.load(), tl.max(x.columns // 10, 1)))
        return Both(tenth, [tl.full(2 * n + x.rows, 7, tl.int8), None])

    tenth, (more, nothing) = widths(numpy.arange(20.0).reshape(1, -1), 1)
    assert (sorted(tenth[0]), more.tolist(), nothing) == ([18, 19], [[7] * 3], None)
    with pytest.raises(ValueError, match="the width of result must be from 0"):
        widths(numpy.ones((1, 20)), -5)
    with pytest.raises(ValueError, match="32 bits cannot hold"):
        topk.jit(lambda x, n: tl.full(n * n // n, 0, tl.int8))(numpy.ones(1), 2**16)


def test_out(run):
    x, values = torch.randn(5, 3000), torch.zeros(5, 20)
    result = run(lambda x, values: largest(x, 20, out=(values, None)), x, values)
    check_largest(x, 20, (values, result.indices))


def test_updates_in_place(run):
    x = torch.randn(5, 3000)
    expected, changed = x.topk(3).indices, x.clone()

    def call(x, changed):
        return take(changed.copy_(x), 3)[1]

    assert torch.equal(run(call, x, changed).long(), expected)
    assert torch.equal(changed, x.scatter(1, expected, 0))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: largest(x), TypeError, "k is missing"),
        (lambda x: largest(x, 1, 2), TypeError, "3 arguments by position"),
        (lambda x: largest(x, 1, k=2), TypeError, "k is given twice"),
        (lambda x: largest(x, 1, dim=2), TypeError, "dim is not a parameter"),
        (lambda x: largest(x, "1"), TypeError, "k must be .* tl.constexpr"),
        (lambda x: largest(x, -1), ValueError, "k must be from 1"),
        (lambda x: largest(1.0, 1), TypeError, "needs an array"),
        (lambda x: largest(x.to_sparse(), 1), TypeError, "x is a Tensor that cannot"),
        (lambda x: largest(x.cfloat(), 1), TypeError, "x is complex64"),
        (
            lambda x: count_above(x, numpy.array(1.0)),
            TypeError,
            "bar must be an array like x",
        ),
        (lambda x: largest(x, 2, out=x), TypeError, "out must have 2 items"),
        (
            lambda x: largest(x, 2, out=(x, None)),
            ValueError,
            r"values must be \(2, 2\)",
        ),
        (
            lambda x: largest(x, 2, out=(None, torch.ones(2, 2))),
            TypeError,
            "indices must be int32",
        ),
        (lambda x: largest(x, 9, out=(x, None)), ValueError, "overlap"),
        (lambda x: topk.jit(lambda *x: 0), TypeError, "names each of its parameters"),
    ],
)
def test_bad_calls_are_refused(call, error, words):
    x = torch.ones(2, 9)
    # A good call leaves a shortcut, which must let no bad one through.
    largest(x, 2), count_above(x, torch.tensor(1.0))
    with pytest.raises(error, match=words):
        call(x)


def test_the_array_that_gives_the_rows_must_come_first():
    scaled = topk.jit(lambda scales, x: tl.max(x.load()) * scales.item())
    with pytest.raises(topk.ProgramError, match=r"row of scales, .* put x first"):
        scaled(torch.ones(4), torch.ones(4, 9))


def test_cupy(gpu):
    cupy = pytest.importorskip("cupy")
    x = cupy.random.standard_normal((3, 2, 3000), "float32")
    for _ in range(2):
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.wait_event(cupy.cuda.Stream.null.record())
            result = largest(x, 20)
            check_largest(x.get(), 20, [each.get() for each in result])
            changed, indices = take(x.copy(), 3)
            assert not cupy.take_along_axis(changed, indices, -1).any()
            assert (changed == x).sum() == 6 * 2997


def test_a_kernel_is_a_helper_in_another():
    twice = topk.jit(lambda x: count_above(x, 0.5) + count_above(x, bar=1.5))
    assert twice(numpy.arange(4.0)) == 5


def test_it_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(largest)) is largest


def test_torch_compile_keeps_numbers_symbolic_and_constants_fixed():
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph.forward

    torch.compiler.reset()
    compiled = torch.compile(
        lambda x, k: largest(x, k), fullgraph=True, backend=backend
    )
    for k in range(17, 23):
        x = torch.randn(k, 3000)
        check_largest(x, k, compiled(x, k))
    assert len(graphs) == 2
    compiled = torch.compile(lambda x, k: take(x, k), fullgraph=True, backend=backend)
    for k in (2, 3, 4):
        assert compiled(torch.arange(9.0), k)[1].tolist() == [8, 7, 6, 5][:k]


def test_a_rows_own_element_is_a_scalar_under_vmap():
    scaled = topk.jit(lambda x, scales: tl.max(x.load()) * scales.item())
    x, scales = torch.randn(3, 9), torch.randn(3)
    expected = (x.amax(1) * scales).tolist()
    assert torch.vmap(scaled)(x, scales).tolist() == expected
    assert jax.vmap(scaled)(*map(jax.numpy.array, (x, scales))).tolist() == expected


def test_defaults_are_those_of_the_moment():
    def shifted(x, a=1.0, *, b=10.0):
        return x[0] + a + b

    kernel, x = topk.jit(shifted), torch.zeros(1)
    compiled = torch.compile(lambda x: kernel(x), fullgraph=True, backend="eager")
    assert kernel(x) == compiled(x) == 11
    shifted.__defaults__, shifted.__kwdefaults__["b"] = (2.0,), 20.0
    assert kernel(x) == 22


def test_vmap_and_gradients(device):
    x = torch.randn(3, 2, 3000)
    check_largest(x, 20, torch.vmap(lambda x: largest(x, 20))(x))
    with pytest.raises(RuntimeError, match="your own has no derivative"):
        largest(x.requires_grad_(), 20).values.sum().backward()


@pytest.mark.parametrize("transform", [lambda f: f, jax.jit, jax.vmap])
def test_jax(device, transform):
    where = jax.devices("gpu" if device == "cuda" else "cpu")[0]
    x = jax.device_put(jax.random.normal(jax.random.key(0), (2, 3000)), where)
    result = transform(lambda x: largest(x, 20))(x)
    check_largest(numpy.array(x), 20, map(numpy.array, result))
    changed, indices = transform(lambda x: take(x, 3))(x)
    assert (changed == x.at[numpy.arange(2)[:, None], indices].set(0)).all()
    assert (x != 0).all()
    assert (jax.jit(count_above)(x, 1.0) == (x > 1).sum(1)).all()


def test_jax_must_get_its_updates_back():
    with pytest.raises(TypeError, match="must return x"):
        topk.jit(lambda x: x.write(0, 1))(jax.numpy.ones(3))


def test_prepare_and_freeze(device, thaw):
    topk.prepare(lambda: largest(torch.ones(1, 500).half(), 5), rows=(1, 8), k=(1, 8))
    topk.freeze()
    x = torch.randn(7, 500).half()
    check_largest(x, 8, largest(x, 8))
    name = r"largest\(x: int16\[\*, \*\], k: int32\)"
    with pytest.raises(topk.NotPreparedError, match=name):
        largest(x.short(), 8)


def test_a_saved_kernel_loads(tmp_path):
    x = torch.randn(2, 3000)
    largest.save(tmp_path / "largest.mlir", x, 20)
    program = topk.load(tmp_path / "largest.mlir")
    assert repr(program) == (
        "<topk.Program largest(x: input float32[rows, *], "
        "indices: output int32[rows, k], values: output float32[rows, k])>"
    )
    indices, values = program(x, torch.empty(2, 20).int(), torch.empty(2, 20))
    check_largest(x, 20, (values, indices))


def test_save_needs_arguments_unless_there_is_one_variant(tmp_path):
    first = topk.jit(lambda x: x[0])
    with pytest.raises(TypeError, match="0 variants"):
        first.save(tmp_path / "first.mlir")
    first(numpy.ones(1))
    first.save(tmp_path / "first.mlir")
    assert topk.load(tmp_path / "first.mlir").parameters[0].dtype == "float64"


SCRIPT = """
import numpy, sys, topk
import topk.language as tl
total = topk.jit(lambda x: tl.sum(x.load()), device=sys.argv[1])
if sys.argv[2:] == ["load"]:
    topk.load_bundle("total.topk")
print(total(numpy.ones((1, 9), "int32")), topk.counters())
total.save("total.mlir")
"""


def run_script(folder, name, lines_above, *arguments):
    (folder / name).write_text("\n" * lines_above + SCRIPT)
    environment = os.environ | {"TOPK_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, name, *arguments]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def test_a_moved_function_keeps_its_cache_and_its_bundle(tmp_path):
    assert "[9] Counters(compiles=1" in run_script(tmp_path, "a.py", 0, "cpu")
    assert "compiles=0, cache_hits=1" in run_script(tmp_path, "b.py", 5, "cpu")
    flags = ["--rows", "1", "--cols", "9", "--emulator", "-o", "total.topk"]
    command = [sys.executable, "-m", "topk", "compile", "total.mlir", *flags]
    subprocess.run(command, cwd=tmp_path, check=True)
    printed = run_script(tmp_path, "c.py", 9, "emulator", "load")
    assert printed.startswith("[9] Counters(compiles=0, cache_hits=0")
    assert "bundle_loads=1" in printed


def test_explain(device):
    explanation = largest.explain(torch.empty(4, 100_000), 50)
    assert "rows 4, columns 100000, k 50" in explanation.plan
    assert ("sm_" in explanation.plan) == (device == "cuda")
    line = largest.__wrapped__.__code__.co_firstlineno + 3
    assert f"test_jit.py:{line}: read 1" in explanation.reads
    assert "topk.best" in explanation.ir
    assert explanation.reads in repr(explanation)
    assert "simt.step" in explanation.emit("simt")
