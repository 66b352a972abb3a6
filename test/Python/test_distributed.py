"""`topk.distributed.select`. Run as a script, this is one rank of a gloo group."""

import math
import sys

import pytest
import torch
import torch.distributed as dist
from oracle import assert_rows, best, ints, tied_scores
from ranks import join, run_as_rank, run_ranks

import topk

K = 20
DTYPES = ("float16", "bfloat16", "float32", "float64", "int32", "int64")


def assert_like_one_device(whole, widths, k=K, group=None, **options):
    """With the offset and without it."""
    rank = dist.get_rank(group)
    shard = whole.split(widths, -1)[rank]
    fixed = {"order": "index"} if options.get("order") == "any" else {}
    expected = topk.select(whole, k, **options | fixed)
    for offset in (None, sum(widths[:rank])):
        actual = topk.distributed.select(
            shard, k, offset=offset, group=group, **options
        )
        for ours, theirs in zip(actual, expected, strict=True):
            assert ours.dtype == theirs.dtype and ours.shape == theirs.shape
            assert torch.equal(ours.view(torch.uint8), theirs.view(torch.uint8))


def check_as_one_of_three():
    whole = tied_scores(3)
    for widths in ([300, 7, 393], [0, 700, 0]):
        assert_like_one_device(whole, widths)
    assert_like_one_device(whole, [300, 7, 393], order="any")
    assert_like_one_device(whole[:, :9], [2, 3, 4])
    assert_like_one_device(whole[:0], [300, 7, 393])
    assert_like_one_device(whole[0], [300, 7, 393])

    low, high = -(2**63), 2**63 - 1
    windows = [(290, 15), (-10, 320), (305, high), (low, high), (low, low), (high, 9)]
    starts, lengths = torch.tensor(windows).T.reshape(2, 2, 3)
    batch = tied_scores(6).view(2, 3, 700)
    for given in ({"starts": starts}, {"lengths": lengths}):
        assert_like_one_device(batch, [300, 7, 393], **given)
    assert_like_one_device(batch, [300, 7, 393], starts=starts, lengths=lengths)

    pair = dist.new_group([0, 2])
    if dist.get_rank() == 1:
        with pytest.raises(ValueError, match=r"^group"):
            topk.distributed.select(whole, K, group=pair)
        return
    # An odd k leaves the values' bytes out of line with the indices'.
    for dtype in DTYPES:
        assert_like_one_device(whole.to(getattr(torch, dtype)), [5, 695], 7, pair)
    whole[:, ::50], whole[:, 1::50] = math.nan, -math.inf
    options = {"order": "value", "largest": False, "ties": "high", "nan": "low"}
    assert_like_one_device(whole, [351, 349], K, pair, **options)


def test_three_ranks_and_two_agree_with_one_device(tmp_path):
    run_ranks(__file__, 3, tmp_path)


@pytest.fixture
def one_rank(device, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    join("nccl" if device == "cuda" else "gloo", tmp_path / "store", 0, 1)
    yield
    dist.destroy_process_group()


def test_one_rank_in_every_way_of_calling(run, one_rank):
    def call(scores, starts):
        whole = topk.distributed.select(scores, K, order="value")
        return whole, topk.distributed.select(scores, K, starts=starts)

    scores = tied_scores(2)
    whole, windowed = run(call, scores, ints(0, 690))
    assert_rows(whole.indices, [best(row, K) for row in scores], ordered=True)
    assert torch.equal(whole.values, scores.gather(1, whole.indices.long()))
    assert_rows(windowed.indices, [best(scores[0], K), list(range(690, 700))])


def test_differentiating_it_is_an_error(one_rank):
    values, _ = topk.distributed.select(tied_scores(2).requires_grad_(), K)
    with pytest.raises(RuntimeError, match="has no derivative"):
        values.sum().backward()


def test_bad_arguments_are_refused_by_name(one_rank):
    scores = tied_scores(2)
    for error, name, value in (
        (ValueError, "offset", -1),
        (ValueError, "offset", 2**31 - 700),
        (ValueError, "lengths", ints(1)),
        (TypeError, "starts", scores[:, 0]),
        (ValueError, "order", "best"),
    ):
        with pytest.raises(error, match=f"^{name}"):
            topk.distributed.select(scores, K, **{name: value})


if __name__ == "__main__":
    run_as_rank(check_as_one_of_three, *sys.argv[1:])
