"""Calls whose kernels take scratch memory from the arrays' framework."""

import numpy
import pytest
import torch

import topk
from topk._frameworks.base import Framework

COLUMNS, K = 12_000, 9_000


def test_a_long_sort(device):
    scores = torch.randn(2, COLUMNS)
    expected = scores.argsort(descending=True, stable=True)[:, :K]
    assert torch.equal(topk.select(scores, K).indices.long(), expected)


def test_the_frameworks_error_comes_through(monkeypatch):
    def fail(*_):
        raise MemoryError("no room")

    monkeypatch.setattr(Framework, "make_workspace", fail)
    scores = numpy.zeros((2, COLUMNS), numpy.float32)
    with pytest.raises(MemoryError, match="no room"):
        # The CPU keeps its own scratch memory.
        topk.select(scores, K, device="emulator")
    assert topk.select(scores, 2, device="emulator").indices.tolist() == [
        [0, 1],
        [0, 1],
    ]


def test_a_graph_keeps_its_workspace(gpu):
    scores = torch.zeros(1, 2**22, device="cuda")
    topk.select(scores, K)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = topk.select(scores, K)
    for _ in range(2):
        scores.normal_()
        graph.replay()
        assert torch.equal(result.values, scores.topk(K).values)
