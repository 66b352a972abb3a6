"""Each float output's derivatives, against finite differences."""

from pathlib import Path

import pytest
import torch
from oracle import ints

import topk
from topk.compat import flashinfer, vllm


def finite(tensor):
    return tensor.where(tensor.isfinite(), 0)


def through_a_map(x):
    index_map = topk.IndexMap(table=ints(3, 1, 2).expand(3, -1), page_size=8)
    options = {"order": "index", "relative": True, "pad_index": 0}
    return topk.select(
        x, 4, starts=ints(2, 22, 5), index_map=index_map, **options
    ).values


CALLS = {
    "select": lambda x: topk.select(x, 4).values,
    "batches": lambda x: topk.select(x.view(3, 2, 12), 4, largest=False).values,
    "padding": lambda x: topk.select(x, 4, lengths=ints(24, 2, 0)).values,
    "map": through_a_map,
    "kth": lambda x: topk.select(x, 4, row_k=ints(4, 2, 0), kth=True).kth,
    "merge": lambda x: (
        topk.merge(x, 9 - torch.arange(24).expand(3, -1) // 2, 22).values
    ),
    "blocks": lambda x: (
        topk.select_blocks(
            x, 4, 5, starts=ints(-2, 3, 20), lengths=ints(21, 99, 2)
        ).values
    ),
    "torch": lambda x: topk.compat.torch.topk(x, 2, 0).values,
    "flashinfer": lambda x: flashinfer.top_k(x, 4, deterministic=True)[0],
    "mask": lambda x: flashinfer.top_k_mask_logits(x, ints(4, 0, 1)),
    "renormalize": lambda x: flashinfer.top_k_renorm_probs(x.exp(), 4),
}


@pytest.mark.parametrize("name", CALLS)
def test_both_directions_and_the_second_order(device, name):
    scores = torch.randn(3, 24, dtype=torch.float64, requires_grad=True)
    assert torch.equal(CALLS[name](scores), CALLS[name](scores.detach()))

    def call(x):
        return finite(CALLS[name](x))

    assert torch.autograd.gradcheck(call, scores, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(call, scores, fast_mode=True)


@pytest.mark.parametrize("scoring", ["softmax", "sigmoid"])
@pytest.mark.parametrize("renormalize", [False, True])
def test_a_router_learns(device, scoring, renormalize):
    logits, bias = torch.randn(3, 24, requires_grad=True), torch.randn(24)
    settings = (3, renormalize, 4, 2, scoring, 2.5, bias)
    weights, ids = vllm.grouped_topk(logits, logits, *settings)
    assert torch.equal(
        weights, vllm.grouped_topk(logits, logits.detach(), *settings)[0]
    )
    scores = logits.sigmoid() if scoring == "sigmoid" else logits.softmax(1)
    chosen = scores.gather(1, ids.long())
    expected = 2.5 * (chosen / chosen.sum(1, keepdim=True) if renormalize else chosen)
    slopes = torch.randn(3, 3)
    torch.testing.assert_close(
        *(torch.autograd.grad(each, logits, slopes) for each in (weights, expected))
    )


@pytest.mark.parametrize("scoring", ["softmax", "sigmoid"])
def test_one_bad_token_gives_no_nan(device, scoring):
    nan, inf = torch.nan, torch.inf
    rows = [[-95, -95, 1, 2], [nan] * 4, [-inf] * 4, [inf, -inf, inf, nan]]
    logits, bias = torch.tensor(rows, requires_grad=True), torch.tensor([3.0, 3, 0, 0])
    weights, _ = vllm.grouped_topk(
        logits, logits, 2, True, None, None, scoring, 1, bias
    )
    assert weights[:3].tolist() == [[0.5, 0.5]] * 3 and weights[3].tolist() == [1, 0]
    weights.backward(torch.randn(4, 2))
    assert logits.grad.isfinite().all()


def test_out_takes_the_gradient_and_forgets_its_past(device):
    scores = torch.tensor([1.0, 9, 3, 7], requires_grad=True)
    result = topk.select(scores, 2, out=(torch.empty(2), ints(0, 0)))
    result.values.sum().backward()
    assert scores.grad.tolist() == [0, 1, 0, 1]
    topk.select(scores, 2, largest=False, out=result).values.sum().backward()
    assert scores.grad.tolist() == [1, 1, 1, 1]
    assert not topk.select(scores.detach(), 2, out=result).values.requires_grad

    leaf = torch.zeros(2, requires_grad=True)
    indices = ints(-5, -5)
    for values in (leaf, leaf[:]):
        with pytest.raises(RuntimeError, match="leaf"):
            topk.select(scores, 2, out=(values, indices))
    assert (leaf.tolist(), indices.tolist()) == ([0, 0], [-5, -5])


def test_a_loaded_program_has_no_derivative(device):
    double = topk.load(Path(__file__).parent / "Inputs" / "double.mlir")
    scores, doubled = torch.randn(2, 9, requires_grad=True), torch.empty(2, 9)
    double(scores, doubled)
    assert torch.equal(doubled, 2 * scores)
    with pytest.raises(RuntimeError, match="has no derivative"):
        doubled.sum().backward()


@pytest.mark.parametrize(
    ("row", "expected"),
    [([-torch.inf] * 4, [1, 0, 0, 0]), ([1, 2, torch.nan, 0], [0, 1, 0, 0])],
)
def test_one_column_takes_a_blocks_gradient(device, row, expected):
    x = torch.tensor([row], requires_grad=True)
    topk.select_blocks(x, 2, 2).values[0, 0].backward()
    assert x.grad.tolist() == [expected]


def test_float8_has_no_gradient(device):
    x = torch.ones(2, 8).to(torch.float8_e4m3fn).requires_grad_()
    with pytest.raises(TypeError, match="cannot have a gradient"):
        topk.select(x, 2)


def test_a_length_beyond_int64_keeps_the_whole_row(device):
    x = torch.tensor([9.0, 1, 3, 7], requires_grad=True)
    lengths = torch.tensor([-1]).view(torch.uint64)
    values = topk.select_blocks(x, 2, 2, lengths=lengths).values
    assert values.tolist() == [9, 7]
    assert torch.autograd.grad(values.sum(), x)[0].tolist() == [1, 0, 0, 1]
