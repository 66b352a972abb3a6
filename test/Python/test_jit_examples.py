"""The kernels of examples/python, against torch."""

from pathlib import Path

import pytest
import torch
from python_examples import batch_top_k, evict, router, top_n_sigma, with_torch


@pytest.mark.parametrize("module", [batch_top_k, evict, router, top_n_sigma])
def test_each_is_short(module):
    assert len(Path(module.__file__).read_text().splitlines()) <= 25


@pytest.mark.parametrize("p", [0.01, 0.7, 0.9999])
def test_routing(device, p):
    logits = 2 * torch.randn(100, 128)
    weights, experts = router.route(logits, p, 8)
    expected = with_torch.route(logits, p, 8)
    assert torch.equal(experts.long(), expected[1])
    torch.testing.assert_close(weights, expected[0])


def test_sampling(device):
    rows, logits = 20_000, 2 * torch.randn(300)
    logits[::3] = -torch.inf
    expected = rows * with_torch.find_probabilities(logits, 2.5, 2.0)
    tokens = top_n_sigma.sample(logits.expand(rows, -1), 2.5, 2, 11)
    counts, kept = tokens.bincount(minlength=300), expected > 0
    assert 5 < kept.sum() < 100
    assert counts[~kept].sum() == 0
    # Chi-square has a mean of n - 1 and a variance of twice that.
    chi_square = ((counts - expected)[kept] ** 2 / expected[kept]).sum()
    assert chi_square < kept.sum() + 5 * (2 * kept.sum()).sqrt()


def test_eviction(device):
    attention = torch.rand(2, 3, 5000).argsort().float()
    lengths = torch.tensor([[5000, 4000, 300], [90, 3, 0]], dtype=torch.int32)
    kept = evict.choose_survivors(attention, lengths, 128, 4, 32)
    expected = with_torch.choose_survivors(attention, lengths, 128, 4, 32)
    assert torch.equal(kept.long(), expected)


@pytest.mark.parametrize("k", [16, 3000])
def test_activation(device, k):
    latents = torch.randperm(64 * 4096).view(64, -1) - 1e5
    assert torch.equal(
        batch_top_k.activate(latents, k), with_torch.activate(latents, k)
    )
