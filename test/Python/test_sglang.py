"""SGLang's conventions."""

import torch
from oracle import assert_rows, best, ints, page_table, tied_scores

from topk.compat import sglang

K = 20
STARTS = (0, 33, 500, 7)
LENGTHS = (700, 400, 9, -1)


def winners(scores, k=K, starts=STARTS, lengths=LENGTHS):
    return [
        best(row, k, start, start + length if length > 0 else 0)
        for row, start, length in zip(scores, starts, lengths, strict=True)
    ]


def test_fast_topk(run):
    scores = tied_scores(4)
    indices = run(
        lambda x, lengths, starts: sglang.fast_topk_v2(x, lengths, K, starts),
        *(scores, ints(*LENGTHS), ints(*STARTS)),
    )
    assert indices.shape == (4, K)
    assert_rows(indices, winners(scores))
    assert indices[2, :9].tolist() == list(range(9))


def test_qsa_fast_topk(run):
    scores, starts = tied_scores(4), ints(*STARTS)
    indices = run(
        lambda *tensors: sglang.qsa_fast_topk(*tensors, K),
        *(scores, starts, starts + ints(*LENGTHS)),
    )
    assert_rows(indices, [sorted(row) for row in winners(scores)], ordered=True)


def test_decoding_through_one_table_for_all_rows(run):
    scores, table = tied_scores(4), page_table(1, 700).expand(4, -1)
    slots = run(
        lambda *tensors: sglang.fast_topk_transform_fused(*tensors, K),
        *(scores, ints(*LENGTHS), table, ints(0, 1, 2, 3, 4)),
    )
    assert_rows(slots, [table[0, i].tolist() for i in winners(scores, K, [0] * 4)])


def test_prefill_finds_each_rows_request_and_does_not_add_the_start(run):
    scores, table = tied_scores(4), page_table(3, 700)
    slots = run(
        lambda *x: sglang.fast_topk_transform_fused(*x[:4], K, row_starts=x[4]),
        *(scores, ints(*LENGTHS), table, ints(0, 1, 1, 4), ints(*STARTS)),
    )
    rows = zip((0, 2, 2, 2), winners(scores), strict=True)
    assert_rows(slots, [table[request, i].tolist() for request, i in rows])


def test_ragged(run):
    scores = tied_scores(4)
    indices = run(
        lambda *x: sglang.fast_topk_transform_ragged_fused(*x[:3], K, x[3]),
        *(scores, ints(*LENGTHS), ints(0, 1000, 2000, 3000), ints(*STARTS)),
    )
    rows = enumerate(winners(scores))
    assert_rows(indices, [[1000 * row + i for i in found] for row, found in rows])


def test_pools_with_a_tail_through_a_table(run):
    scores, table = tied_scores(3), page_table(2, 2810)
    lengths, requests = (600, 3, 0), (1, 0, 1)

    def call(scores, lengths, table, seq_lens, requests):
        return sglang.fast_kpool_topk_transform_fused(
            scores,
            lengths,
            kpool=4,
            topk=4 * K,
            page_table=table,
            seq_lens=seq_lens,
            page_table_row_index=requests,
        )

    slots = run(call, scores, ints(*lengths), table, ints(2403, 13, 2), ints(*requests))
    assert slots.shape == (3, 4 * K + 3)
    for row, pools in enumerate(winners(scores, K, [0] * 3, lengths)):
        pages, count = table[requests[row]], 4 * len(pools)
        groups = [pages[4 * pool :][:4].tolist() for pool in pools]
        assert sorted(slots[row, :count].view(-1, 4).tolist()) == sorted(groups)
        tail = pages[4 * lengths[row] :][: (3, 1, 2)[row]].tolist()
        assert_rows(slots[row : row + 1, count:], [tail], ordered=True)


def test_pools_with_offsets(device):
    scores, lengths = tied_scores(2), ints(2, 1)
    tokens = sglang.fast_kpool_topk_transform_fused(
        scores, lengths, 2, 6, None, ints(100, 200), ints(5, 9)
    )
    assert_rows(tokens, [[100, 101, 102, 103], [200, 201]], ordered=True)


def test_pages_with_raw_indices(run):
    scores, table = tied_scores(4), page_table(4, 11)
    slots, raw = torch.full((2, 4, K), 77, dtype=torch.int32).unbind()
    slots, raw = slots.clone(), raw.clone()
    returned = run(
        lambda *x: sglang.topk_transform_512(*x[:4], 64, x[4]),
        *(scores, ints(*LENGTHS), table, slots, raw),
    )
    assert returned is None
    assert_rows(raw, winners(scores, K, [0] * 4))
    pages = table.gather(1, raw.clamp(min=0).long() // 64)
    assert torch.equal(slots, (pages * 64 + raw % 64).where(raw >= 0, -1))


def test_qsa_takes_bounds_from_the_host(gpu):
    scores = tied_scores(2)
    indices = sglang.qsa_fast_topk(scores.cuda(), ints(5, 0), ints(600, 9), K)
    assert_rows(indices, [best(scores[0], K, 5, 600), list(range(9))])


def test_the_default_decode_path(run):
    def call(scores, lengths, table, slots, plain):
        plan = sglang.plan_topk_v2(lengths)
        sglang.topk_transform_paged_v2(scores, lengths, table, slots, 64, plan)
        sglang.topk_transform_paged_v2(
            scores, lengths, None, plain, 64, plan, deterministic=True
        )
        return plan

    scores, table = tied_scores(4), page_table(4, 11)
    table[1, 2] = -1
    slots, plain = ints(*[77] * K).repeat(4, 1), ints(*[77] * K).repeat(4, 1)
    plan = run(call, scores, ints(*LENGTHS), table, slots, plain)
    assert plan.tolist() == [[2**31 - 1, 0]] + [[0, 0]] * 4
    assert_rows(plain, [sorted(x) for x in winners(scores, K, [0] * 4)], ordered=True)
    pages = table.gather(1, plain.clamp(min=0).long() // 64)
    expected = (pages * 64 + plain % 64).where((plain >= 0) & (pages >= 0), -1)
    assert -1 in expected[1] and torch.equal(
        slots.sort().values, expected.sort().values
    )


def test_the_default_prefill_paths(device):
    scores, table, requests = tied_scores(4), page_table(2, 700), (1, 1, 0, 1)
    out, starts, lengths = torch.empty(4, K).int(), ints(*STARTS), ints(*LENGTHS)
    sglang.topk_transform_ragged_v2(
        scores, lengths, out_offsets=starts, out_indices=out, row_starts=starts
    )
    rows = list(zip(STARTS, requests, winners(scores), strict=True))
    assert_rows(out, [[start + i for i in found] for start, _, found in rows])
    sglang.topk_transform_packed_v2(
        scores, lengths, table, out, 1, row_starts=starts, row_to_batch=ints(*requests)
    )
    assert_rows(out, [table[request, found].tolist() for _, request, found in rows])


def test_the_default_path_for_pools(device):
    scores, out = tied_scores(1), torch.empty(1, 7).int()
    sglang.topk_transform_kpool_v2(
        *(scores, ints(2), out, 2, None),
        token_seq_lens=ints(5),
        page_table=ints(7, 3)[None],
        page_size=4,
    )
    assert out.tolist() == [[28, 29, 30, 31, 12, -1, -1]]
