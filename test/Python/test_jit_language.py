"""Each call of `topk.language` reaches its op, which the `dsl` suite tests."""

import math
import operator

import numpy as np
import pytest
import torch

import topk
import topk.language as tl

X = np.array([3, -1.5, 8, 0.25, 8, -7, 2.5, 5], "float32")


def run(function, *arrays, device="emulator"):
    """The emulator checks each access too."""
    return topk.jit(function, device=device)(*arrays)


def at_each(functions, *arrays):
    """What each function gives for each element, on the CPU."""

    def kernel(a, b=None):
        values = [a[0]] if b is None else [a[0], b[0]]
        return [function(*values) for function in functions]

    columns = [x[:, None] for x in arrays]
    # A program has at most 30 arguments.
    functions, rest = list(functions)[:25], list(functions)[25:]
    found = run(kernel, *columns, device="cpu")
    return found + at_each(rest, *arrays) if rest else found


def test_functions_of_floats():
    names = "floor ceil trunc rint exp exp2 expm1 log log2 log10 log1p sqrt reciprocal"
    pairs = [(getattr(tl, x), getattr(np, x)) for x in names.split()]
    pairs += [
        (getattr(tl, x), getattr(np, x))
        for x in ("tanh", "abs", "isnan", "isinf", "isfinite")
    ]
    pairs += [
        (tl.round, lambda x: np.copysign(np.floor(abs(x) + 0.5), x)),
        (tl.rsqrt, lambda x: x**-0.5),
        (tl.sigmoid, lambda x: 1 / (1 + np.exp(-x))),
        (tl.estimate_exp2, np.exp2),
        (lambda x: tl.fma(x, 2, 3), lambda x: x * 2 + 3),
        (lambda x: tl.copysign(2, x), lambda x: np.copysign(2, x)),
        (lambda x: tl.clamp(x, 0, 4), lambda x: x.clip(0, 4)),
        (lambda x: tl.at_most(x, 4), lambda x: x.clip(None, 4)),
        (lambda x: tl.pow(x, 3), lambda x: x**3),
        (lambda x: tl.score_of(tl.key(x)), lambda x: x),
        (lambda x: tl.float_from_bits(tl.bits_of(x) ^ 2**31), np.negative),
        (lambda x: tl.to_int(x, -1, 4), lambda x: x.clip(-1, 4).astype(int)),
        (lambda x: tl.to_weight(x), lambda x: x.clip(0, 1) * tl.UNIT_WEIGHT),
    ]
    pairs += [(f, f) for f in (lambda x: 2**x, lambda x: x**2, lambda x: 1 / -x)]
    x = np.append(X, np.float32("nan"))
    with np.errstate(all="ignore"):
        for i, found in enumerate(at_each([ours for ours, _ in pairs], x)):
            np.testing.assert_allclose(found[:-1], pairs[i][1](X), 2e-6, err_msg=str(i))
    assert at_each([tl.isnan], x)[0][-1]


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint32"])
def test_integers_compute_as_pythons_do(dtype):
    names = "add sub mul floordiv mod and_ or_ xor eq ne lt le gt ge"
    functions = [getattr(operator, name) for name in names.split()]
    functions += [lambda a, b: 100 // b - (a << 2) + (a >> 1), lambda a, b: ~a - -b]
    functions += [lambda a, b: ~((a > 0) & (b > 0) | (a == b))]
    values = np.array([-7, -6, -1, 1, 2, 6, 7]).astype(dtype)
    a, b = np.repeat(values, 7), np.tile(values, 7)
    for function, found in zip(functions, at_each(functions, a, b), strict=True):
        np.testing.assert_array_equal(found, function(a, b))


def test_other_calls_on_integers():
    a, b = np.array([-7, 7, 1], "int32"), np.array([2, 0, -1], "int32")
    expected = {
        tl.trunc_div: [-3, 0, -1],
        tl.trunc_rem: [-1, 7, 0],
        operator.floordiv: [-4, 0, -1],
        tl.minimum: [-7, 0, -1],
        tl.maximum: [2, 7, 1],
        lambda a, b: tl.leading_zeros(a): [0, 29, 31],
        lambda a, b: tl.key(a) < tl.key(b): [True, False, False],
        lambda a, b: tl.resize(tl.as_uint(a), 64): [2**32 - 7, 7, 1],
        lambda a, b: a.to(tl.uint64): [2**64 - 7, 7, 1],
        lambda a, b: (a > b).to(tl.float16): [0, 1, 1],
        lambda a, b: a.like(a.width): [32] * 3,
        lambda a, b: tl.rank(tl.UInt(1), abs(a)): [
            2**tl.INDEX_BITS + x for x in (7, 7, 1)
        ],
        # Random123's known answer for a key and a counter of 0.
        lambda a, b: tl.philox(0, 0): [0xE169C58D6627E8D5] * 3,
    }
    assert [x.tolist() for x in at_each(expected, a, b)] == list(expected.values())


def test_reductions():
    def kernel(x):
        row = x.load()
        peak, total = tl.sum_exp(row, 0.5)
        parts = sum(tl.part_of_sum_exp(x.load(i, i + 4), peak, 0.5) for i in (0, 4))
        joined = tl.sum_exp_of_parts(parts, peak, 0.5).total
        sums = tl.sum(row), tl.mean(row), tl.log_sum_exp(row), total, joined
        return tl.count(row), tl.min(row), tl.max(row), peak, *sums

    total = np.exp((X - 8) / 2).sum()
    sums = X.sum(), X.mean(), np.logaddexp.reduce(X), total, total
    np.testing.assert_allclose(run(kernel, X), (8, -7, 8, 8, *sums), 1e-5)


def test_selections():
    def kernel(x):
        row = x.load()
        by_index = {"sort_by": lambda e: tl.as_uint(e.index)}
        running = tl.running_total(row, tl.highest_first(), lambda e: e.index)
        reached, guess = running.reach(7), tl.estimate(row, 2).threshold
        above = tl.count(row.filter(lambda e: e.score > guess))
        return (
            tl.to_indices(tl.best(row, 1, ties="high")),
            tl.to_indices(tl.first(row, 2, "high"), **by_index),
            tl.to_indices(running.prefix(7), 4, **by_index),
            (reached.entry.index, reached.total, running.total),
            tl.kth(row, 2, tl.lowest_first()).score,
            above + tl.count(row.filter(lambda e: ~(e.score > guess))),
        )

    expected = [4], [6, 7], [2, 4, 7, -1], (7, 13, 28), -1.5, 8
    np.testing.assert_equal(run(kernel, X), expected)


def test_tables_and_histograms():
    def kernel(x):
        row = x.load()
        top = tl.ranking(row, 3)
        pairs = tl.tabulate(tl.segments(row, 0, 8, 2, -math.inf, tl.max), 4)
        bins = tl.histogram(row, 4, lambda e: e.index // 2, lambda e: e.index)
        ranked = top.scores[2], top.indices[1], top.count, top.indices.find(7)
        edge = tl.search(tl.scan(bins), 7)
        return *ranked, pairs[3], pairs.at(4, -1), tl.totals(bins)[1], *edge

    assert run(kernel, X) == (5, 4, 3, 2, 5, -1, 5, 2, 6, 9)


def test_sinks_groups_and_traces():
    def kernel(x):
        row, trace = x.load(), tl.Trace()
        pools, slots, heads = (tl.empty(n, tl.int32) for n in (4, 10, 2))
        sink = tl.Sink(row, [tl.Output(pools, lambda e: e.index, -1)])
        sink.expand(3)
        sink.append(row.slice(2, 3))

        def sign(e):
            return tl.where(e.score < 0, 0, 1)

        outputs = [(slots, lambda e: e.index, -1)]
        size, starts = tl.write_groups(row, 2, sign, 3, outputs, [(heads, sign, -1)])
        trace.note(9)
        return pools, slots, heads, size, starts[1], trace

    *lists, trace = run(kernel, X)
    slots = [1, 5, -1, 0, 2, 3, 4, 6, 7, -1]
    np.testing.assert_equal(lists, [[6, 7, 8, -1], slots, [0, 1], 9, 3])
    assert trace[0] == 9


def test_windows_and_other_rows():
    def kernel(x):
        window = x.load(tl.Int(-3), 2, row=tl.row() + 1)
        return window.begin, window.end, tl.sum(window), x.at(0, 9, 4), x.rows

    expected = [0, 0], [2, 0], [1, 0], [4, 4], [2, 2]
    np.testing.assert_equal(run(kernel, X.reshape(2, 4)), expected)


def test_control_flow():
    def kernel(x):
        out, is_high = tl.full(2, -1, tl.int32), x[0] > 4

        @tl.when(is_high)
        def _():
            out[0] = tl.count(x.load())

        tl.when(is_high, otherwise=lambda: out.write(1, 7))
        total, one = tl.choose(is_high, lambda: (0, 1), lambda: (tl.sum(x.load()), 0.5))
        steps, _ = tl.loop((0, x[0]), lambda n, y: y > 1, lambda n, y: (n + 1, y / 2))
        return out, total, one, steps, tl.either(is_high, lambda: x[1], lambda: 0)

    expected = [[-1, 7], [4, -1]], [9.75, 0], [0.5, 1], [2, 3], [0, -7]
    np.testing.assert_equal(run(kernel, X.reshape(2, 4)), expected)


def test_a_strided_array_is_updated_where_it_lies():
    def double(x):
        x.require(strided=True)
        x.store(x.load().map(lambda e: (e.score * 2).to(x.dtype)))

    x = X.astype("float16").reshape(4, 2)
    assert run(double, x.T) is None
    assert x.ravel().tolist() == (2 * X).tolist()


def test_a_short_sorted_list_has_the_first_entries():
    x = np.random.default_rng(0).standard_normal(3000, "float32")
    found = run(lambda x: tl.to_list(x.load(), 3, sort_by=tl.highest_first()), x)
    assert found.values.tolist() == sorted(x, reverse=True)[:3]


def test_narrow_types_round_and_wrap_as_torchs_do():
    x = np.float32([100.1, -0.013, 300.9, 1.0625, 1.1875, 2e-5, -447, 0])
    types = torch.float8_e4m3fn, torch.float8_e5m2, torch.int8, torch.uint8, torch.int16
    found = at_each([lambda x, t=t: x.to(t) for t in types], x)
    for dtype, ours in zip(types, found, strict=True):
        given = torch.from_numpy(x if dtype.is_floating_point else x.astype("int32"))
        assert ours.tolist() == given.to(dtype).tolist()
    assert tl.float32 == torch.float32 != tl.float16 == np.float16
