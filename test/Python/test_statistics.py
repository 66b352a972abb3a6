"""`topk.kth` and `topk.quantile`, against a stable sort and against NumPy."""

import math
from typing import get_args

import numpy
import pytest
import torch
from oracle import tied_scores

import topk
from topk._quantile import Method

NAN, INF = math.nan, math.inf
# So many that they take a sort, whose kernel all methods share.
MANY = [i / 240 for i in range(241)]


def assert_like_numpy(found, scores, q, reference=numpy.quantile, **options):
    expected = reference(scores.double().cpu().numpy(), q, **options)
    assert found.dtype == scores.dtype and found.shape == expected.shape
    numpy.testing.assert_array_equal(
        found.cpu(), torch.tensor(expected, device="cpu").to(scores.dtype)
    )


def with_gaps(rows=3, columns=24):
    """The first row has no NaN, and each later one has one more."""
    scores = torch.randn(rows, columns)
    return scores.where(torch.ones_like(scores).tril(-1).roll(5, 1) == 0, NAN)


@pytest.mark.parametrize("method", get_args(Method))
def test_each_method_gives_the_bits_of_numpy(device, method):
    for columns in (1, 2, 11, 12, 30):
        scores = torch.randn(2, columns, dtype=torch.float64)
        found = topk.quantile(scores, MANY, dim=1, method=method)
        assert_like_numpy(found, scores, MANY, axis=1, method=method)


def test_a_quantile_compiles_and_replays(run):
    scores = torch.randn(3, 24)
    found = run(lambda x: topk.quantile(x, 0.3, dim=1), scores)
    assert_like_numpy(found, scores, 0.3, axis=1)


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("dim", [None, 0, -1, 1, (0, 2), [2, 1], ()])
def test_any_dimensions(device, dim, keepdims):
    scores = torch.randn(2, 3, 4)
    found = topk.quantile(scores, 0.3, dim=dim, keepdims=keepdims)
    assert_like_numpy(found, scores, 0.3, axis=dim, keepdims=keepdims)


@pytest.mark.parametrize("shape", [(0,), (2, 3), (4, 4)])
@pytest.mark.parametrize("form", ["numpy", "tensor"])
def test_the_dimensions_of_q_come_first_in_one_launch(device, shape, form):
    scores, q = torch.randn(3, 24), numpy.random.default_rng(0).random(shape)
    given = torch.tensor(q) if form == "tensor" else q
    before = topk.counters().launches
    assert_like_numpy(topk.quantile(scores, given, dim=1), scores, q, axis=1)
    assert topk.counters().launches - before == 1


@pytest.mark.parametrize("q", [0.3, MANY])
def test_nan_is_kept_or_skipped(device, q):
    scores = with_gaps()
    assert_like_numpy(topk.quantile(scores, q, dim=1), scores, q, axis=1)
    skipped = topk.quantile(scores, q, dim=1, nan="skip")
    assert_like_numpy(skipped, scores, q, numpy.nanquantile, axis=1)
    assert topk.quantile(scores * NAN, q, dim=1, nan="skip").isnan().all()


def test_an_infinity_is_a_number_like_any_other(device):
    scores = torch.tensor([[1, INF], [-INF, 1], [INF, INF], [-INF, INF], [-3e38, 3e38]])
    found = torch.stack([topk.quantile(scores, q, dim=1) for q in (0, 0.5, 1)])
    expected = [scores[:, 0], torch.tensor([INF, -INF, INF, NAN, 0]), scores[:, 1]]
    numpy.testing.assert_array_equal(found.cpu(), torch.stack(expected).cpu())


def test_integers_keep_their_type_unless_they_are_interpolated():
    scores = numpy.array([2**62 + 1, -(2**63), 2**62 + 3, 2**63 - 1])
    lower = topk.quantile(scores, 0.5, method="lower")
    assert lower.dtype == "int64" and lower == 2**62 + 1
    linear = topk.quantile(numpy.array([255, 0], "uint8"), 0.5)
    assert linear.dtype == "float64" and linear == 127.5


def test_empty_and_scalar_input(device):
    assert topk.quantile(torch.empty(2, 0), 0.5, dim=1).isnan().tolist() == [True] * 2
    assert topk.quantile(torch.empty(0), MANY).isnan().all()
    assert topk.quantile(torch.empty(0, 5), 0.5, dim=1).shape == (0,)
    assert topk.quantile(torch.tensor(4.0), 0.3).tolist() == 4
    assert [x.tolist() for x in topk.kth(torch.tensor(4.0), 1)] == [4, 0]


def test_the_kth_is_the_last_of_a_selection(run):
    scores = tied_scores(3, 24)
    found = run(lambda x: topk.kth(x, 5), scores)
    expected = scores.sort(descending=True, stable=True)
    assert found.indices.dtype == torch.int32
    assert [x.tolist() for x in found] == [x[:, 4].tolist() for x in expected]


@pytest.mark.parametrize(
    "options", [{}, {"largest": False, "ties": "high"}, {"nan": "low"}]
)
def test_many_k_give_the_order_of_select(device, options):
    scores, ks = with_gaps().round(), list(range(1, 25)) * 6
    found, expected = (
        topk.kth(scores, ks, **options),
        topk.select(scores, 24, **options),
    )
    assert torch.equal(found.indices, expected.indices.T.repeat(6, 1))


@pytest.mark.parametrize("repeats", [1, 100])
def test_a_row_may_lack_the_kth_of_its_numbers(device, repeats):
    scores = torch.tensor([[NAN, 5, 7], [NAN, NAN, 1]])
    values, indices = topk.kth(scores, [1, 2] * repeats, nan="skip")
    assert indices[:2].tolist() == [[2, 2], [1, -1]]
    numpy.testing.assert_array_equal(values[:2].cpu(), [[7, 1], [5, NAN]])


def test_derivatives_by_the_scores_and_by_q(device):
    scores = torch.randn(2, 6, dtype=torch.float64, requires_grad=True)
    q = torch.tensor([0.01, 0.37], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda x, q: topk.quantile(x, q, dim=1, method="weibull"),
        (scores, q),
        check_forward_ad=True,
    )


def test_a_gradient_changes_no_result(device):
    scores = torch.tensor([[-0.0, 1, 2], [1, INF, INF], [1, 2, NAN], [-INF, 1, 2]])
    for q in (0, 0.25, 0.5):
        tracked = scores.clone().requires_grad_()
        found = topk.quantile(tracked, q, dim=1)
        assert str(found.tolist()) == str(topk.quantile(scores, q, dim=1).tolist())
        found.sum().backward()
        assert tracked.grad.sum(1).tolist() == [1] * 4


def test_numbers_and_shapes_stay_symbolic(device):
    """With `fullgraph`, a ninth compilation of one function is an error."""

    def both(x, k, q):
        return topk.kth(x, k).values, topk.quantile(x, q, dim=1)

    torch.compiler.reset()
    compiled = torch.compile(both, fullgraph=True, backend="aot_eager")
    for k in range(2, 14):
        arguments = torch.randn(3, 17 + k), k, k / 15
        assert all(map(torch.equal, compiled(*arguments), both(*arguments)))


BAD = [
    (ValueError, "q", lambda x: topk.quantile(x, 50)),
    (ValueError, "q", lambda x: topk.quantile(x, [0.5, NAN])),
    (ValueError, "q", lambda x: topk.quantile(x, torch.tensor([0.5, -1]))),
    (ValueError, "q", lambda x: topk.quantile(x.numpy(), numpy.array([25.0, 75]))),
    (TypeError, "q", lambda x: topk.quantile(x, "half")),
    (TypeError, "q", lambda x: topk.quantile(x, None)),
    (ValueError, "method", lambda x: topk.quantile(x, 0.5, method="cubic")),
    (ValueError, "nan", lambda x: topk.quantile(x, 0.5, nan="high")),
    (ValueError, "dim", lambda x: topk.quantile(x, 0.5, dim=2)),
    (ValueError, "dim", lambda x: topk.quantile(x, 0.5, dim=(1, -1))),
    (TypeError, "dim", lambda x: topk.quantile(x, 0.5, dim=0.0)),
    (TypeError, "scores", lambda x: topk.quantile(x.tolist(), 0.5)),
    (TypeError, "scores", lambda x: topk.quantile(x > 0, 0.5)),
    (TypeError, "scores", lambda x: topk.quantile(x > 0, MANY)),
    (ValueError, "scores", lambda x: topk.quantile(x[0, :1].expand(2**31), 0.5)),
    (ValueError, "scores", lambda x: topk.quantile(x[:0].int(), 0.5, method="lower")),
    (ValueError, "k", lambda x: topk.kth(x, 0)),
    (ValueError, "k", lambda x: topk.kth(x, [1, 9])),
    (TypeError, "k", lambda x: topk.kth(x, 1.5)),
    (TypeError, "k", lambda x: topk.kth(x, torch.ones(2))),
    (ValueError, "ties", lambda x: topk.kth(x, 1, ties="first")),
]


@pytest.mark.parametrize(("error", "name", "call"), BAD)
def test_a_bad_argument_is_refused_by_name(error, name, call):
    before = topk.counters().launches
    with pytest.raises(error, match=rf"^{name}\b"):
        call(torch.zeros(2, 8))
    assert topk.counters().launches == before


def test_an_array_on_the_gpu_may_hold_any_query(gpu):
    scores = torch.tensor([3.0, 1, 2], device="cuda")
    q = torch.tensor([-0.1, 0.5, NAN, 2], device="cuda")
    assert topk.quantile(scores, q).nan_to_num(9).tolist() == [9, 2, 9, 9]
    ks = torch.tensor([0, 3, 4, 2**32 + 1], device="cuda")
    assert topk.kth(scores, ks).indices.tolist() == [-1, 1, -1, -1]


def test_the_longest_row_takes_no_copy(gpu):
    columns = 2**31 - 1
    scores = torch.zeros(columns, dtype=torch.uint8, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    assert topk.kth(scores, columns).indices.item() == columns - 1
    assert topk.quantile(scores, 1).item() == 0
    scores[columns // 2 + 1 :] = 8
    assert topk.quantile(scores, [0, 0.5, 0.5 + 0.5 / (columns - 1), 1]).tolist() == [
        *(0, 0, pytest.approx(4), 8)
    ]
    assert torch.cuda.max_memory_allocated() - before < 2**22


@pytest.mark.parametrize("name", ["largest", "keepdims"])
def test_a_word_is_not_taken_for_a_flag(name):
    with pytest.raises(TypeError, match=f"{name} must be True or False"):
        topk.kth(torch.ones(3), 1, **{name: "no"})
