"""FlashInfer's conventions."""

import math

import pytest
import torch
from oracle import assert_rows, best, ints, page_table, tied_scores

from topk.compat import flashinfer

K = 20


def test_top_k_sorted_with_the_higher_index_winning(run):
    scores, large = tied_scores(3), flashinfer.TopKTieBreak.LARGE
    values, indices = run(
        lambda x: flashinfer.top_k(x, K, True, tie_break=large), scores
    )
    expected = [best(row, K, ties_high=True) for row in scores]
    assert_rows(indices, expected, ordered=True, dtype=torch.int64)
    assert torch.equal(values, scores.gather(1, indices))


@pytest.mark.parametrize("fixed", [{"deterministic": True}, {"tie_break": 1}])
def test_top_k_in_a_fixed_order_comes_by_index(device, fixed):
    scores = tied_scores(3, dtype=torch.float16)
    _, indices = flashinfer.top_k(scores, K, **fixed)
    expected = [sorted(best(row, K)) for row in scores]
    assert_rows(indices, expected, ordered=True, dtype=torch.int64)


def test_the_tables_start_defaults_to_the_rows(run):
    scores, table = tied_scores(3), page_table(2, 700)
    starts, lengths, requests = (0, 50, 690), (700, 300, 4), (1, 1, 0)
    slots = run(
        lambda *x: flashinfer.top_k_page_table_transform(
            *x[:3], K, x[3], row_starts=x[4]
        ),
        *(scores, table, ints(*lengths), ints(*requests), ints(*starts)),
    )
    expected = [
        table[request, start:][best(row, K, start, start + length)].tolist()
        for row, start, length, request in zip(
            scores, starts, lengths, requests, strict=True
        )
    ]
    assert_rows(slots, expected)


def test_pages_with_their_own_starts_into_given_outputs(device):
    scores, table = tied_scores(2), page_table(2, 50)
    out, raw = torch.empty(2, 2, K, dtype=torch.int32)
    arguments = {"row_starts": ints(50, 3), "page_size": 16, "out": out}
    call = flashinfer.top_k_page_table_transform
    with pytest.raises(ValueError, match="page_table_row_starts"):
        call(scores, table, ints(600, 300), K, **arguments)

    arguments |= {"page_table_row_starts": ints(2, 7), "out_raw_indices": raw}
    assert call(scores, table, ints(600, 300), K, **arguments) is out
    assert_rows(raw, [best(scores[0], K, 50, 650), best(scores[1], K, 3, 303)])
    pages = table.gather(1, ints(2, 7)[:, None] + raw.long() // 16)
    assert torch.equal(out, pages * 16 + raw % 16)


def test_ragged(run):
    scores = tied_scores(2)
    indices = run(
        lambda *x: flashinfer.top_k_ragged_transform(*x[:3], K, row_starts=x[3]),
        *(scores, ints(1000, 2000), ints(500, 2), ints(100, 9)),
    )
    assert_rows(
        indices, [[1000 + i for i in best(scores[0], K, 100, 600)], [2000, 2001]]
    )


def test_varlen_decodes_through_each_requests_pages(run):
    scores, table = tied_scores(4), page_table(2, 44)

    def call(scores, seq_lens, table):
        return flashinfer.top_k_varlen(
            scores,
            seq_lens,
            K,
            next_n=2,
            compress_ratio=4,
            page_table=table,
            page_size=16,
        )

    slots, values = run(call, scores, ints(2400, 4), table)
    assert values is None
    expected = [
        [
            table[row // 2, i // 16].item() * 16 + i % 16
            for i in best(scores[row], K, 0, n)
        ]
        for row, n in enumerate((599, 600, 0, 1))
    ]
    assert_rows(slots, expected)


def test_varlen_windows_with_values_and_a_flat_output(device):
    scores, flat = tied_scores(2), torch.empty(2 * K, dtype=torch.int32)
    indices, values = flashinfer.top_k_varlen(
        scores,
        ints(300, 400),
        K,
        row_starts=ints(10, 200),
        absolute_indices=True,
        return_values=True,
        out_indices=flat,
    )
    assert indices.data_ptr() == flat.data_ptr()
    windows = zip(scores, (10, 200), (310, 600), strict=True)
    assert_rows(indices, [[a + i for i in best(row, K, a, b)] for row, a, b in windows])
    assert torch.equal(values, scores.gather(1, indices.long()))


def test_mask_logits_keeps_every_tie(run):
    logits = torch.tensor([3.0, 1, 2, 2, 0]).repeat(3, 1)
    masked = run(flashinfer.top_k_mask_logits, logits, torch.tensor([1, 2, 99]))
    off = -math.inf
    assert masked.tolist() == [
        [3, off, off, off, off],
        [3, off, 2, 2, off],
        [3, 1, 2, 2, 0],
    ]


@pytest.mark.parametrize("k", [K, 10**6])
def test_renorm_probs(run, k):
    probs = tied_scores(3).div(10).softmax(1)
    kept = probs * (probs >= probs.topk(min(k, 700)).values[:, -1:])
    renormed = run(lambda x: flashinfer.top_k_renorm_probs(x, k), probs)
    expected = kept / kept.double().sum(1, keepdim=True).float()
    torch.testing.assert_close(renormed, expected, rtol=3e-7, atol=0)


def test_a_k_of_0_or_less_keeps_the_row(device):
    probs = torch.rand(2, 700)
    for k in (0, -1, ints(0, -1), torch.tensor(-1)):
        assert torch.equal(flashinfer.top_k_mask_logits(probs, k), probs)
        torch.testing.assert_close(
            flashinfer.top_k_renorm_probs(probs, k), probs / probs.sum(1, keepdim=True)
        )


def test_inputs_for_each_row_must_have_the_batchs_shape(device):
    scores, lengths = torch.randn(2, 3, 6), torch.arange(6, dtype=torch.int32)
    for call in (
        lambda each: flashinfer.top_k_varlen(scores, each, 2),
        lambda each: flashinfer.top_k_mask_logits(scores, each),
    ):
        call(lengths.reshape(2, 3))
        with pytest.raises(ValueError, match=r"must have \(2, 3\) rows"):
            call(lengths.reshape(3, 2))
