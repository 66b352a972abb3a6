"""The engines' calls at the sizes that they serve, where a cluster splits a row."""

import pytest
import torch

from topk.compat import flashinfer, sglang

COLUMNS = 131_072
K = 2048

pytestmark = pytest.mark.parametrize("rows", [2, 150])


def ascending_winners(scores, k):
    return scores.argsort(descending=True, stable=True)[:, :k].sort().values


def test_prefill_through_a_table(gpu, rows):
    with torch.device("cuda"):
        scores, table = (
            torch.randn(rows, COLUMNS),
            torch.randperm(2 * COLUMNS).view(2, -1),
        )
        lengths, bounds = torch.full((rows,), COLUMNS), torch.tensor([0, 1, rows])
        requests = torch.arange(rows).clamp(max=1)
    slots = sglang.fast_topk_transform_fused(
        scores, lengths, table.int(), bounds, K, torch.zeros_like(lengths)
    )
    expected = table[requests[:, None], ascending_winners(scores, K)]
    assert torch.equal(slots.sort().values.long(), expected.sort().values)


def test_pools(gpu, rows):
    with torch.device("cuda"):
        scores, lengths = torch.randn(rows, COLUMNS), torch.full((rows,), COLUMNS)
        tokens = sglang.fast_kpool_topk_transform_fused(
            scores, lengths, 4, K, seq_lens=4 * lengths + 2
        )
        expected = 4 * ascending_winners(scores, K // 4)[..., None] + torch.arange(4)
    assert torch.equal(tokens[:, :K].sort().values.long(), expected.flatten(1))
    assert tokens[:, K:].tolist() == [[4 * COLUMNS, 4 * COLUMNS + 1, -1]] * rows


def test_masks_with_each_rows_k(gpu, rows):
    probs = torch.randn(rows, COLUMNS, device="cuda").softmax(1)
    ks = torch.logspace(0, 5, rows, device="cuda").long()
    kept = probs >= probs.sort(descending=True).values.gather(1, ks[:, None] - 1)
    masked = flashinfer.top_k_mask_logits(probs, ks)
    assert torch.equal(masked, probs.where(kept, -torch.inf))
    expected = probs * kept / (probs * kept).double().sum(1, keepdim=True).float()
    renormed = flashinfer.top_k_renorm_probs(probs, ks)
    torch.testing.assert_close(renormed, expected, rtol=3e-7, atol=0)
