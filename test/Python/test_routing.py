"""The engines' routers, against their steps in float64."""

import pytest
import torch

from topk.compat import sglang, vllm
from topk.compat.vllm import grouped_topk


def route(logits, k, renormalize, groups, kept, scoring, scale=1.0, bias=None):
    logits = logits.double()
    scores = logits.sigmoid() if scoring == "sigmoid" else logits.softmax(1)
    weights, ids = [], []
    for row in scores:
        choices = (row if bias is None else row + bias).view(groups, -1)
        merits = choices.topk(1 if bias is None else 2).values.sum(1)
        losers = merits.argsort(descending=True, stable=True)[kept:]
        choices = choices.index_fill(0, losers, -torch.inf).flatten()
        ids.append(choices.argsort(descending=True, stable=True)[:k])
        chosen = row[ids[-1]]
        weights.append(scale * (chosen / chosen.sum() if renormalize else chosen))
    return torch.stack(weights).float(), torch.stack(ids).int()


def test_deepseek_v3(run):
    logits, bias = torch.randn(5, 256), 0.1 * torch.randn(256)
    settings = (8, True, 8, 4, "sigmoid", 2.5)
    expected = route(logits, *settings, bias)
    actual = run(lambda x, b: grouped_topk(x, x, *settings, b), logits, bias)
    torch.testing.assert_close(actual, expected)


def test_softmax_scores_a_group_by_its_best(device):
    # They are tied, strided, and of a count that is no power of two.
    logits = torch.randint(-9, 9, (160, 5)).bfloat16().T / 4
    torch.testing.assert_close(
        grouped_topk(logits, logits, 6, False, num_expert_group=8, topk_group=3),
        route(logits, 6, False, 8, 3, "softmax"),
    )


def test_without_groups_all_experts_compete(device):
    logits = torch.randn(3, 24)
    weights, ids = grouped_topk(logits, logits, 2, False)
    torch.testing.assert_close(weights, logits.softmax(1).topk(2).values)
    assert ids.tolist() == logits.topk(2).indices.tolist()
    assert grouped_topk(logits[:0], logits[:0], 2, False)[1].shape == (0, 2)


def test_a_padding_token_has_no_experts(run):
    logits, is_padding = torch.randn(3, 24), torch.tensor([False, True, False])
    weights, ids = route(logits, 2, False, 1, 1, "softmax")
    weights[1], ids[1] = 0, -1
    actual = run(
        lambda x, y: grouped_topk(x, x, 2, False, is_padding=y), logits, is_padding
    )
    torch.testing.assert_close(actual, (weights, ids))


def test_it_compiles_with_dynamic_shapes_as_vllm_does(device):
    call = torch.compile(
        grouped_topk, fullgraph=True, dynamic=True, backend="aot_eager"
    )
    for tokens in (3, 5):
        logits = torch.randn(tokens, 24)
        settings = (2, False, 1, 1, "softmax", 0.5)
        actual = call(logits, logits, *settings)
        torch.testing.assert_close(actual, route(logits, *settings))


@pytest.mark.parametrize("scoring", ["softmax", "sigmoid"])
def test_vllm_fills_its_outputs(run, scoring):
    logits, bias = torch.randn(3, 24), 0.1 * torch.randn(24)

    def call(x, b, is_padding):
        weights, ids = x.new_empty(3, 2), x.new_empty(3, 2, dtype=torch.int64)
        sources = x.new_empty(3, 2, dtype=torch.int32)
        fill = getattr(vllm, f"topk_{scoring}")
        fill(weights, ids, sources, x, True, b, is_padding=is_padding)
        return weights, ids.int(), sources

    *actual, sources = run(call, logits, bias, torch.tensor([False, False, True]))
    weights, ids = route(logits, 2, True, 1, 1, scoring, bias=bias)
    weights[2], ids[2] = 0, -1
    torch.testing.assert_close(actual, [weights, ids])
    assert sources.tolist() == [[0, 3], [1, 4], [2, 5]]


def test_vllm_takes_unsigned_ids(device):
    logits = torch.randn(3, 24)
    ids, sources = torch.empty(3, 2, dtype=torch.uint32), torch.empty(3, 2).int()
    vllm.topk_softmax(torch.empty(3, 2), ids, sources, logits)
    assert ids.tolist() == logits.topk(2).indices.tolist()


@pytest.mark.parametrize("is_applied", [False, True])
def test_sglang_gives_shared_experts_the_last_slots(run, is_applied):
    logits, bias = torch.randn(4, 64), 0.1 * torch.randn(64)
    settings = (7, "sigmoid", 1, True, 2.5, is_applied, 0.0, 8, 3)
    weights, ids = run(lambda *x: sglang.moe_fused_gate(*x, *settings), logits, bias)
    expected = route(logits, 6, True, 8, 3, "sigmoid", 2.5 if is_applied else 1, bias)
    torch.testing.assert_close((weights[:, :6], ids[:, :6]), expected)
    assert ids[:, 6].tolist() == [64] * 4
    assert weights[:, 6].tolist() == pytest.approx([1 if is_applied else 0.4] * 4)


def test_sglang_caps_and_then_biases_a_softmax(device):
    logits, bias = 9 * torch.randn(3, 24), torch.randn(24)
    expected = route(5 * (logits / 5).tanh() + bias, 2, False, 1, 1, "softmax")
    actual = sglang.moe_fused_gate(
        logits, bias, 2, "softmax", renormalize=False, moe_softcapping=5.0
    )
    torch.testing.assert_close(actual, expected)
    out = torch.empty(3, 2), torch.empty(3, 2, dtype=torch.int32)
    sglang.topk_softmax(*out, logits, False, 5.0, bias)
    torch.testing.assert_close(out, expected)
    sglang.topk_sigmoid(*out, logits / 9, True, bias)
    expected = route(logits / 9, 2, True, 1, 1, "sigmoid", bias=bias)
    torch.testing.assert_close(out, expected)


def test_sglang_pads_packs_and_swaps_the_bias(device):
    logits, packed = torch.zeros(6, 4), torch.empty(6, 2, dtype=torch.int32)
    weights, ids = sglang.moe_fused_gate(
        logits,
        torch.tensor([2.0, 1, 0, 0]),
        2,
        "sqrtsoftplus",
        bias_alt=torch.tensor([0.0, 0, 1, 2]),
        input_ids=torch.tensor([5, 9, 5, 9, 5, 5]),
        bias_alt_token_id=9,
        num_token_non_padded=torch.tensor(4),
        dp_real_rows=torch.tensor([2, 3]),
        packed_out=packed,
    )
    assert ids.tolist() == [[0, 1], [3, 2], [-1, -1], [3, 2], [-1, -1], [-1, -1]]
    assert weights[:, 0].tolist() == [0.5, 0.5, 0, 0.5, 0, 0]
    assert packed[1].tolist() == [0x0003_3F00, 0x0002_3F00]
    assert packed[2].tolist() == [-0x1_0000] * 2


@pytest.mark.parametrize(
    "arguments",
    [
        {"num_token_non_padded": torch.tensor([1, 2])},
        {"bias_alt": torch.zeros(7), "input_ids": torch.zeros(4).int()},
        {"scoring_func": None},
        {"num_expert_group": "2"},
    ],
)
def test_sglang_names_a_bad_argument(arguments):
    with pytest.raises((TypeError, ValueError), match=f"^{next(iter(arguments))} "):
        sglang.moe_fused_gate(torch.zeros(4, 8), torch.zeros(8), 2, **arguments)


def test_outputs_of_two_widths_are_named():
    weights, ids = torch.empty(4, 3), torch.empty(4, 2).int()
    with pytest.raises(ValueError, match="topk_weights must have 2 columns"):
        sglang.topk_softmax(weights, ids, torch.zeros(4, 8))
