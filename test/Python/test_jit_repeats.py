"""A repeated call takes a shortcut, which must do what the first call did."""

import pickle
from typing import NamedTuple

import jax
import numpy
import pytest
import torch
from torch.utils._pytree import tree_map

import topk
import topk.language as tl
from topk._jit.variant import Variant


class Marked(NamedTuple):
    kept: tl.Matrix
    rest: list


@topk.jit
def mark(x, k, seen, flip=False, *, shift: float = 0):
    """Has a result or an argument of each kind."""
    scores = x.load().map(lambda e: tl.where(flip, -e.score, e.score) + shift)
    top = tl.best(scores, k)
    seen[0] = seen.item() + tl.count(top)
    indices = tl.to_indices(top, sort_by=tl.highest_first())
    kept = tl.to_row(top, dtype=tl.bool)
    return Marked(kept, [indices, None, (tl.max(scores), seen, x)])


def check_marked(result, x, k, seen, flip=False, shift=0):
    kept, (indices, nothing, (peak, updated, same)) = result
    assert (type(result), type(result.rest), nothing) == (Marked, list, None)
    assert same is x
    x, kept, indices, peak = (numpy.array(a) for a in (x, kept, indices, peak))
    scores = (-x if flip else x) + numpy.float32(shift)
    assert numpy.array_equal(indices, numpy.argsort(-scores)[..., :k])
    assert numpy.array_equal(kept, (-scores).argsort().argsort() < k)
    assert kept.dtype == bool
    assert numpy.array_equal(peak, scores.max(-1))
    assert numpy.array_equal(updated, numpy.full(x.shape[:-1], seen + k))


@pytest.fixture
def long_ways(monkeypatch):
    """Has an item for each call that takes no shortcut."""
    calls, launch = [], Variant.launch

    def counted(*arguments):
        calls.append(None)
        return launch(*arguments)

    monkeypatch.setattr(Variant, "launch", counted)
    return calls


@pytest.mark.parametrize("convert", [numpy.array, torch.tensor, jax.numpy.array])
@pytest.mark.parametrize("batch", [(3,), (2, 3)])
def test_a_shortcut_serves_other_shapes_and_values(long_ways, convert, batch):
    dice = numpy.random.default_rng(0)
    for step in range(3):
        long_ways.clear()
        rows = (*batch[:-1], batch[-1] + step)
        x = dice.standard_normal((*rows, 80 + 2 * step), "float32")
        x, seen = convert(x)[..., ::2], convert(numpy.full(rows, step, "int32"))
        k, flip = numpy.int64(4 + step), step == 1
        result = mark(x, k, seen, flip=flip, shift=step)
        check_marked(result, x, k, step, flip, shift=step)
        assert step == 0 or not long_ways


def test_a_shortcut_takes_out(long_ways):
    x, seen = torch.randn(3, 40), torch.zeros(3, dtype=torch.int32)
    first = mark(x, 4, seen)
    long_ways.clear()
    kept, (indices, _, (peak, _, _)) = tree_map(
        lambda a: None if a is None else torch.zeros_like(a), first
    )
    version = peak._version
    result = mark(x, 4, seen, out=(kept, [indices, None, (peak, seen, x)]))
    check_marked(result, x, 4, 4)
    assert (result.kept, result.rest[0]) == (kept, indices)
    assert peak._version > version
    check_marked(mark(x, 4, seen, out=Marked(None, None)), x, 4, 8)
    assert not long_ways

    for out, error, words in [
        ((kept,), TypeError, "out must have 2 items"),
        ((kept[:2], None), ValueError, r"must be \(3, 40\)"),
        ((None, (indices[:, :3], None, None)), ValueError, r"must be \(3, 4\)"),
        ((kept.numpy(), None), TypeError, "must be an array like x"),
        ((None, (None, peak, None)), TypeError, "out must have 0 items"),
        ((None, (None, None, (None, seen + 0, None))), ValueError, "replace seen"),
    ]:
        with pytest.raises(error, match=words):
            mark(x, 4, seen, out=out)
    assert seen.tolist() == [12] * 3


def test_a_refused_out_stays_as_it_was():
    @topk.jit
    def twice(x):
        indices = tl.to_indices(tl.best(x.load(), 2))
        return indices, indices, tl.max(x.load())

    x = torch.tensor([1.0, 9.0, 3.0])
    first, second = torch.zeros(2, 2, dtype=torch.int32)
    for _ in range(2):
        with pytest.raises(ValueError, match="two arrays for indices"):
            twice(x, out=(first, second, None))
        with pytest.raises(RuntimeError, match="leaf"):
            twice(x, out=(first, None, torch.zeros((), requires_grad=True)))
        assert first.tolist() == second.tolist() == [0, 0]
        same = torch.zeros_like(first)
        assert sorted(twice(x, out=(same, same, None))[1]) == sorted(same) == [1, 2]


def test_a_shortcut_writes_to_no_array_of_jax():
    first = topk.jit(lambda x: x[0])
    x = jax.numpy.ones((2, 3))
    out = first(x)
    with pytest.raises(TypeError, match="out cannot be used with JAX"):
        first(x, out=out)


def test_calls_may_take_turns(long_ways):
    scaled = topk.jit(lambda x, n: tl.to_float(x[0]) * tl.to_float(n))
    calls = [
        (numpy.ones(1, dtype), n) for dtype in ("int8", "int32") for n in (2, 2**40)
    ]
    for _ in range(3):
        assert [scaled(*call) for call in calls] == [2, 2**40] * 2
    assert scaled(pickle.loads(pickle.dumps(calls[0][0])), -(2**40)) == -(2**40)
    assert len(long_ways) == len(calls)


def test_a_call_is_not_taken_for_the_last_one():
    """Each differs from the first in one way."""

    @topk.jit
    def f(x: tl.FixedMatrix, y, n, extra, scale: tl.constexpr):
        total = (tl.to_float(y[0]) + tl.to_float(n) + x.columns) * scale
        return total if extra is None else total + extra, tl.full(x.rows, 0, tl.int8)

    x, y = numpy.ones((1, 2), "float32"), numpy.ones(1, "float32")
    first = {"x": x, "y": y, "n": 1, "extra": None, "scale": 1}
    for change, expected in [
        ({"x": x[:, :1]}, [3]),
        ({"x": x[0]}, 4),
        ({"x": x.repeat(2, 0)}, [4, 4]),
        ({"y": y.astype("int32") * 2}, [5]),
        ({"n": 2**31}, [2**31]),
        ({"n": -(2**40)}, [-(2**40)]),
        ({"n": 0.5}, [3.5]),
        ({"extra": 1.0}, [5]),
        ({"scale": 2}, [8]),
    ]:
        assert [f(**first)[0].tolist() for _ in range(2)] == [[4], [4]]
        assert [f(**first | change)[0].tolist() for _ in range(2)] == [expected] * 2
