"""`topk.merge`."""

import math

import torch
from oracle import assert_rows, best, tied_scores

import topk

K = 20


def test_ties_go_by_the_index_and_not_the_column(run):
    whole = tied_scores(3)
    shuffled = torch.rand(3, 700).argsort().int()
    pairs = whole.gather(1, shuffled.long()), shuffled
    values, indices = run(lambda *x: topk.merge(*x, K, order="value"), *pairs)
    assert_rows(indices, [best(row, K) for row in whole], ordered=True)
    assert torch.equal(values, whole.gather(1, indices.long()))


def test_padding_is_skipped_and_written(device):
    values = torch.tensor([9, -math.inf, math.nan, 3, 8])
    indices = torch.tensor([-1, 2**40, -5, 7, -(2**63)])
    result = topk.merge(values, indices, 3, order="index")
    assert result.indices.tolist() == [7, 2**40, -1]
    assert result.values.tolist() == [3, -math.inf, -math.inf]


def test_the_options_of_the_order(device):
    values = torch.tensor([1, math.nan, 0, 5, 0, 9], dtype=torch.bfloat16)
    indices = torch.tensor([60, 50, 40, 30, 20, 10])
    result = topk.merge(
        values, indices, 3, order="value", largest=False, ties="high", nan="low"
    )
    assert result.indices.tolist() == [50, 40, 20]


def test_batches_strides_and_out(device):
    whole = tied_scores(6, dtype=torch.int64)
    labels = torch.arange(1400, dtype=torch.int32)[::2].expand(2, 3, 700)
    out = whole.new_empty(2, 3, K), labels.new_empty(2, 3, K)
    result = topk.merge(whole.view(2, 3, 700), labels, K, out=out)
    assert result.values is out[0] and result.indices is out[1]
    assert_rows(out[1].view(6, K), [[2 * i for i in best(row, K)] for row in whole])
