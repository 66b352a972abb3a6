"""vLLM's `grouped_topk`, against its steps in float64."""

import torch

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
