"""vLLM's conventions."""

import numpy
import pytest
import torch
from distributions import probabilities
from oracle import assert_rows, best, ints, tied_scores

import topk
from topk.compat import vllm

K = 20


def junk(rows):
    return torch.full((rows, K), 77, dtype=torch.int32)


def prefixes(scores, lengths):
    return [best(row, K, 0, end) for row, end in zip(scores, lengths, strict=True)]


def test_prefill_writes_only_the_rows_that_it_is_told(run):
    scores, indices = tied_scores(3), junk(3)
    run(
        lambda *x: vllm.top_k_per_row_prefill(*x, 2, *x[0].stride(), K),
        *(scores, ints(100, 40, 0), ints(650, 45, 700), indices),
    )
    assert_rows(indices[:2], [best(scores[0], K, 100, 650), list(range(5))])
    assert torch.equal(indices[2:], junk(1))


def test_prefill_reads_by_the_strides_that_it_is_told(device):
    scores, indices = tied_scores(2), junk(2)
    vllm.top_k_per_row_prefill(
        scores, ints(0, 0), ints(700, 700), indices, 2, 9, 1, topk_tokens=K
    )
    rows = scores.flatten()[:700], scores.flatten()[9:709]
    assert_rows(indices, prefixes(rows, (700, 700)))


def test_decode_shortens_the_earlier_rows_of_a_request(run):
    scores, indices = tied_scores(6), junk(6)
    run(
        lambda x, lengths, y: vllm.top_k_per_row_decode(x, 3, lengths, y, 6, 700, 1, K),
        *(scores, ints(600, 1), indices),
    )
    assert_rows(indices, prefixes(scores, (598, 599, 600, 0, 0, 1)))


def test_decode_may_stop_within_a_request(run):
    scores, indices = tied_scores(6), junk(6)
    run(
        lambda x, lengths, y: vllm.top_k_per_row_decode(x, 3, lengths, y, 5, 700, 1, K),
        *(scores, ints(600, 2), indices),
    )
    assert_rows(indices[:5], prefixes(scores[:5], (598, 599, 600, 0, 1)))
    assert torch.equal(indices[5:], junk(1))


def test_decode_takes_each_rows_length_from_a_matrix(device):
    scores, indices, lengths = tied_scores(4), junk(4), (600, 7, -2, 300)
    vllm.top_k_per_row_decode(
        scores, 2, ints(*lengths).view(2, 2), indices, 4, 700, 1, K
    )
    assert_rows(indices, prefixes(scores, lengths))


def test_persistent_topk_stops_at_the_longest_length(run):
    scores, indices = tied_scores(4), junk(4)
    workspace = torch.ones(8, dtype=torch.uint8)
    run(
        lambda *x: vllm.persistent_topk(*x, K, 650),
        *(scores, ints(900, 7, -1, 300).view(2, 2), indices, workspace),
    )
    assert_rows(indices, prefixes(scores, (650, 7, 0, 300)))
    assert workspace.all()


def test_sizes_may_be_numpys_integers(device):
    scores, lengths = tied_scores(2), ints(700, 300)
    rows, columns, one, k = numpy.array([2, 700, 1, K])
    outputs = junk(2), junk(2), junk(2)
    sizes = rows, columns, one, k
    vllm.top_k_per_row_prefill(scores, ints(0, 0), lengths, outputs[0], *sizes)
    vllm.top_k_per_row_decode(scores, one, lengths, outputs[1], *sizes)
    vllm.persistent_topk(scores, lengths, outputs[2], None, k, columns)
    for indices in outputs:
        assert_rows(indices, prefixes(scores, (700, 300)))


def test_cooperative_topk_is_prepared_for_any_longest_row(device, thaw):
    scores, output = tied_scores(2), torch.empty(2, K, dtype=torch.int32)

    def call(longest):
        vllm.cooperative_topk(scores, ints(700, 90), output, None, K, longest)

    topk.prepare(lambda: call(700))
    topk.freeze()
    for longest in (50, 300, 9999):
        call(longest)
        ends = (longest, min(longest, 90))
        assert_rows(output, [best(scores[i], K, 0, ends[i]) for i in range(2)])


def test_apply_top_k_top_p_masks_in_place(run):
    logits = 2 * torch.randn(5, 700)
    logits[3], logits[4] = 0, -torch.inf
    k, p = ints(40, 700, 9, 3, 5), torch.tensor([0.8, 0.9, 1, 1, 0.5])
    # Its GPU kernel keeps exactly k, with the lower of equal indices.
    rules = zip(logits[:4], k[:4].tolist(), p[:4].tolist(), strict=True)
    kept = torch.stack([probabilities(*rule) > 0 for rule in rules]).to(logits.device)
    expected = torch.cat([logits[:4].where(kept, -torch.inf), logits[4:]])
    run(vllm.apply_top_k_top_p, logits, k, p)
    assert torch.equal(logits, expected) and kept[3].nonzero().numel() == 3
    assert vllm.apply_top_k_top_p(logits, k, p) is logits
    assert vllm.apply_top_k_top_p(logits, None, None) is logits
    with pytest.raises(TypeError, match=r"^k must be integers"):
        vllm.apply_top_k_top_p(logits, p, None)
