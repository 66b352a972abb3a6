"""`torch.topk`'s conventions."""

import pytest
import torch
from oracle import tied_scores

from topk.compat.torch import topk

K = 20


def assert_like_a_stable_sort(result, scores, k, dim=-1, largest=True):
    expected = scores.sort(dim=dim, descending=largest, stable=True)
    assert isinstance(result, torch.return_types.topk)
    for actual, whole in zip(result, expected, strict=True):
        assert actual.is_contiguous() and actual.dtype == whole.dtype
        assert torch.equal(actual, whole.narrow(dim, 0, k))


@pytest.mark.parametrize("dim", [-1, 1])
def test_any_dimension(run, dim):
    scores = tied_scores(2 * 30, 25).view(2, 30, 25)
    assert_like_a_stable_sort(run(lambda x: topk(x, K, dim), scores), scores, K, dim)


def test_dim_may_be_spelled_axis(device):
    scores = tied_scores(30, 25)
    assert_like_a_stable_sort(topk(scores, K, axis=0), scores, K, 0)


def test_the_smallest_of_narrow_integers(device):
    scores = tied_scores(3, dtype=torch.int8)
    assert_like_a_stable_sort(topk(scores, K, largest=False), scores, K, largest=False)


def test_k_at_the_ends_of_its_range(device):
    scores = tied_scores(3, 25)
    for k in (0, 25):
        assert_like_a_stable_sort(topk(scores, k), scores, k)
    for k in (-1, 26):
        for error in (RuntimeError, ValueError):
            with pytest.raises(error, match="k out of range"):
                topk(scores, k)
    with pytest.raises(IndexError):
        topk(scores, 1, dim=2)


@pytest.mark.parametrize("k", [0, 1])
def test_a_scalar(device, k):
    assert [x.tolist() for x in topk(torch.tensor(4.0), k)] == [4.0, 0]


def test_out_must_not_require_grad():
    out = torch.zeros(2, requires_grad=True), torch.zeros(2, dtype=torch.int64)
    with pytest.raises(RuntimeError, match="out cannot hold a tensor that requires"):
        topk(torch.arange(9.0), 2, out=out)


def test_out_is_resized(device):
    scores, out = (
        tied_scores(3, 25),
        (torch.empty(0), torch.empty(0, dtype=torch.int64)),
    )
    result = topk(scores, K, out=out)
    assert result.values is out[0] and result.indices is out[1]
    assert_like_a_stable_sort(result, scores, K)


@pytest.mark.parametrize("compiled", [False, True])
def test_gradients_flow_to_the_values(device, compiled):
    call = (
        torch.compile(topk, fullgraph=True, backend="aot_eager") if compiled else topk
    )
    scores = torch.tensor([1.0, 9, 3, 7], requires_grad=True)
    call(scores, 2).values.backward(torch.tensor([10.0, 20]))
    assert scores.grad.tolist() == [0, 10, 0, 20]


def test_a_view_that_negates_lazily(device):
    scores = tied_scores(3, 25)
    view = torch.complex(scores, scores).conj().imag
    assert_like_a_stable_sort(topk(view, K), -scores, K)


@pytest.mark.filterwarnings("ignore")
def test_tracing_is_refused(device):
    with pytest.raises(RuntimeError, match=r"torch\.jit\.trace"):
        torch.jit.trace(lambda scores: topk(scores, K)[1], tied_scores(3, 25))


@pytest.mark.parametrize("dim", [0, 1])
def test_unsorted_results_are_repeatable(device, dim):
    scores = tied_scores(2, 20_000).movedim(1, dim)
    assert_like_a_stable_sort(topk(scores, 300, dim, sorted=False), scores, 300, dim)
