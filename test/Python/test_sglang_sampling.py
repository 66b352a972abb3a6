"""Our back end, inside SGLang's own sampler, and beside SGLang's own filter."""

import math
from types import SimpleNamespace
from unittest import mock

import engines
import pytest
import torch
from distributions import chance_of_a_worse_fit

import topk

TOP_K_ALL = 1 << 30


@pytest.fixture(scope="module")
def sglang(tmp_path_factory):
    wheel = engines.download("sglang==1.0.1", tmp_path_factory.mktemp("wheel"))
    rest = mock.MagicMock()
    for question in (
        *(rest.is_hip, rest.is_musa, rest.is_npu, rest.is_xpu, rest.use_aiter),
        rest.get_bool_env_var,
        rest.is_dp_attention_enabled,
        rest.envs.SGLANG_SYNC_TOKEN_IDS_ACROSS_TP.get,
        rest.envs.SGLANG_TRACE_SAMPLER_E2E.get,
    ):
        question.return_value = False
    config = rest.get_exec()
    config.deterministic.rl_on_policy_target = None
    config.deterministic.enable_deterministic_inference = False
    config.features.sampling_mask_max_tokens = 40
    rest.argmax = lambda logits: logits.argmax(1)
    rest.softmax = lambda x, temperature, out: out.copy_((x / temperature).softmax(1))
    rest.SamplingMaskOutput = SimpleNamespace
    rest.SamplingMaskStatus = SimpleNamespace(OK=0, INVALID=1, OVERFLOW=2)
    with pytest.MonkeyPatch.context() as patch:
        module = engines.run_alone(wheel, "sglang.srt.layers.sampler", rest, patch)
        topk.compat.sglang.register_sampler()
        yield module


def normal_logits(*shape):
    """The same on every device, whose generators differ."""
    return 2 * torch.randn(shape, device="cpu").to(torch.get_default_device())


def batch(rows, top_k=TOP_K_ALL, top_p=1.0, min_p=0.0, seeds=None, masks=None):
    return SimpleNamespace(
        temperatures=torch.full((rows, 1), 1.5),
        top_ks=torch.tensor(top_k, dtype=torch.int32).expand(rows),
        top_ps=torch.tensor(top_p).expand(rows),
        min_ps=torch.tensor(min_p).expand(rows),
        sampling_seeds=seeds,
        facts=SimpleNamespace(all_greedy=top_k == 1, truncates=True),
        grammars=None,
        sampling_mask_batch_indices=masks,
        sampling_support_logprobs_capture_indices=None,
    )


def step(sampler, logits, info, return_logprob=False):
    output = SimpleNamespace(next_token_logits=logits.clone())
    tokens = sampler(output, info, return_logprob, [], [], torch.arange(len(logits)))
    return tokens, output


def their_chances(sglang, logits, info):
    ranked, ids = (logits / info.temperatures).softmax(1).sort(descending=True)
    sglang.top_k_top_p_min_p_filter_sorted_probs_torch(
        ranked, info.top_ks, info.top_ps, info.min_ps, True
    )
    return ranked.scatter(1, ids, ranked / ranked.sum(1, keepdim=True)).double()


@pytest.mark.parametrize("is_seeded", [False, True])
def test_it_draws_from_sglangs_distribution(sglang, device, is_seeded):
    logits = normal_logits(40).expand(500, -1)
    info = batch(500, 9, 0.7, 0.05, torch.full((500,), 42) if is_seeded else None)
    before = topk.counters().launches
    tokens, _ = step(sglang.create_sampler("topk"), logits, info)
    assert tokens.dtype == torch.int32 and topk.counters().launches == before + 1
    chances = their_chances(sglang, logits, info)[0].cpu()
    assert len(tokens.unique()) == chances.count_nonzero() > 3
    assert chance_of_a_worse_fit(tokens, chances) > 1e-4


def test_ties_and_an_empty_row(sglang, device):
    sampler, logits = sglang.create_sampler("topk"), torch.zeros(60, 4)
    logits[:, 0], logits[0] = -math.inf, -math.inf
    for seeds, kept in ((None, {1, 2, 3}), (torch.arange(60), {1, 2})):
        tokens, _ = step(sampler, logits, batch(60, 2, seeds=seeds))
        assert tokens[0] == 0 and set(tokens[1:].tolist()) == kept
    assert step(sampler, logits, batch(60, 1))[0].tolist() == [0, *[1] * 59]


def test_logprobs_and_masks_come_with_the_same_tokens(sglang, device):
    sampler, logits = sglang.create_sampler("topk"), normal_logits(4, 40)
    filters = ([5, 30, TOP_K_ALL, 8], [1.0, 0.6, 0.9, 0.8], [0.0, 0.0, 0.1, 0.0])
    plain, _ = step(sampler, logits, batch(4, *filters, torch.arange(4)))
    info = batch(4, *filters, torch.arange(4), masks=torch.tensor([1, 2]))
    sampler.output_logprob_processor = reporter = mock.Mock()
    tokens, output = step(sampler, logits, info, return_logprob=True)
    assert torch.equal(tokens, plain)
    logprobs, _, _, reported = reporter.compute_logprobs.call_args.args
    assert torch.equal(reported, tokens)
    torch.testing.assert_close(logprobs, (logits / 1.5).log_softmax(1))

    chances, masks = (
        their_chances(sglang, logits, info)[1:3],
        output.sampling_mask_output,
    )
    for own, ids, length in zip(chances, masks.token_ids, masks.lengths, strict=True):
        assert sorted(ids[:length].tolist()) == own.nonzero().flatten().tolist()
    drawn = chances.gather(1, tokens[1:3, None].long()).flatten()
    torch.testing.assert_close(masks.selected_logprobs, drawn.log().float())
