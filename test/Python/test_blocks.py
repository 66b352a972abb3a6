"""`topk.select_blocks`."""

import math

import pytest
import torch
from oracle import assert_rows, ints, tied_scores

import topk

K, SIZE = 6, 16


def maxima(window):
    return [block.max().item() for block in window.split(SIZE) if len(block)]


def best_blocks(window, first=1, recent=1):
    scores = maxima(window)
    blocks = list(range(len(scores)))
    by_merit = sorted(blocks, key=scores.__getitem__, reverse=True)
    by_claim = blocks[:first] + blocks[::-1][:recent] + by_merit
    return sorted(list(dict.fromkeys(by_claim))[:K])


def test_blocks_count_from_each_windows_begin(run):
    scores = tied_scores(4)
    starts, lengths = ints(0, 33, 500, 7), ints(700, 401, 20, -1).long()
    windows = scores[0], scores[1, 33:434], scores[2, 500:520], scores[3, :0]
    expected = [best_blocks(window) for window in windows]
    values, indices = run(
        lambda x, starts, lengths: topk.select_blocks(
            x, K, SIZE, starts=starts, lengths=lengths, order="index"
        ),
        *(scores, starts, lengths),
    )
    assert_rows(indices, expected, ordered=True)
    for row, window, blocks in zip(values.tolist(), windows, expected, strict=True):
        wanted = [maxima(window)[block] for block in blocks]
        assert row == wanted + [-math.inf] * (K - len(wanted))


@pytest.mark.parametrize(("first", "recent"), [(0, 0), (2, 3), (4, 9), (2**70, 1)])
def test_the_first_and_the_recent_blocks_are_kept(device, first, recent):
    scores = tied_scores(2)
    result = topk.select_blocks(
        scores, K, SIZE, first=first, recent=recent, values=False
    )
    assert result.values is None
    assert_rows(result.indices, [best_blocks(row, first, recent) for row in scores])


def test_kept_blocks_are_sorted_by_their_own_maxima(device):
    scores = torch.tensor([1, 0, 7, 9, 3, math.nan, 4, 4, 2], dtype=torch.float16)
    result = topk.select_blocks(scores, 4, 2, order="value")
    assert result.indices.tolist() == [2, 1, 4, 0]


def test_batches_strides_and_out(device):
    scores = tied_scores(700, 6).T
    out = torch.empty(2, 3, K, dtype=torch.int32)
    topk.select_blocks(scores.view(2, 3, 700), K, SIZE, out=(None, out))
    assert_rows(out.view(6, K), [best_blocks(row) for row in scores])
