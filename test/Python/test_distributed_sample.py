"""`topk.distributed.sample`. Run as a script, this is one rank of a gloo group."""

import dataclasses
import math
import sys

import pytest
import torch
import torch.distributed as dist
from ranks import join, run_as_rank, run_ranks

import topk

ROWS, VOCABULARY = 6, 700
WIDTHS = [300, 400]


def make_logits():
    """Rows with many ties, a masked one, and one with infinite logits."""
    logits = torch.randn(ROWS, VOCABULARY, generator=torch.Generator().manual_seed(1))
    logits = (8 * logits).round() / 4
    logits[3] = -math.inf
    logits[4, [5, 299, 300, 650]] = math.inf
    logits[5, ::7] = math.nan
    return logits


def assert_like_one_device(whole, widths=WIDTHS, **settings):
    rank = dist.get_rank()
    shard = whole.split(widths, -1)[rank]
    for step in range(3):
        settings |= {"seeds": torch.arange(ROWS), "offsets": step}
        expected = topk.sample(whole, **settings)
        actual = topk.distributed.sample(
            shard, offset=sum(widths[:rank]), vocabulary=VOCABULARY, **settings
        )
        for field in dataclasses.fields(expected):
            theirs = getattr(expected, field.name)
            if theirs is not None:
                assert torch.equal(getattr(actual, field.name), theirs), field.name


def check_as_one_of_two():
    whole = make_logits()
    history = {
        "output_counts": (whole > 3).int(),
        "presence_penalty": 1.5,
        "logit_bias": {299: 4.0, 300: 4.0},
        "temperature": torch.tensor([0.7, 0, 2, 1, 1, 1e-3]),
    }
    filters = {
        "top_k": torch.tensor([0, 5, 333, 0, 3, 0]),
        "top_p": torch.tensor([0.9, 1, 0.5, 1, 1, 0.99]),
        "min_p": torch.tensor([0, 0, 0.01, 0, 0, 0.2]),
    }
    outputs = {"n": 5, "logprobs": 4}
    for widths in (WIDTHS, [0, 700]):
        assert_like_one_device(
            whole, widths, **history, **filters, **outputs, logprobs_mode="processed"
        )
    assert_like_one_device(whole, top_k=9, top_p=0.8, **outputs)

    # With neither seeds nor a place, the ranks must still agree.
    torch.manual_seed(dist.get_rank())
    tokens = topk.distributed.sample(whole.split(WIDTHS, -1)[dist.get_rank()])
    torch.manual_seed(0)
    assert torch.equal(tokens, topk.sample(whole))

    assert topk.distributed.sample(whole[:0]).shape == (0,)
    for name, bad in (("vocabulary", 5), ("offset", -1), ("kept", True), ("n", 9000)):
        with pytest.raises((TypeError, ValueError), match=f"^{name}"):
            topk.distributed.sample(whole, **{name: bad})


def test_it_waits_for_nothing_on_a_gpu(gpu, tmp_path, monkeypatch):
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    join("nccl", tmp_path / "store", 0, 1)
    logits, seeds = make_logits().cuda(), torch.arange(ROWS, device="cuda")
    settings = {"top_p": 0.9, "seeds": seeds, "offsets": 3, "logprobs": 2}
    topk.distributed.sample(logits, **settings)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        actual = topk.distributed.sample(logits, **settings)
    graph.replay()
    expected = topk.sample(logits, **settings)
    assert torch.equal(actual.tokens, expected.tokens)
    assert torch.equal(actual.logprobs, expected.logprobs)
    del graph
    dist.destroy_process_group()


def test_two_ranks_sample_as_one_device_does(tmp_path):
    run_ranks(__file__, 2, tmp_path)


if __name__ == "__main__":
    run_as_rank(check_as_one_of_two, *sys.argv[1:])
