"""`topk.verify`, which must keep the target's distribution."""

import pytest
import torch
from distributions import assert_logprobs, chance_of_a_worse_fit, pack, probabilities

import topk


def test_the_tokens_have_the_targets_distribution(device):
    sequences = 100_000 if device == "cuda" else 1000
    target = torch.randn(3, 12)
    draft = (target[:2] + torch.randn(2, 12)).softmax(-1)
    drafts = draft.multinomial(sequences, replacement=True).T
    result = topk.verify(
        target.expand(sequences, -1, -1),
        drafts,
        draft.expand(sequences, -1, -1),
        top_k=8,
        seeds=5,
        offsets=0,
    )
    for place, tokens in enumerate(result.tokens.T):
        assert torch.equal(tokens >= 0, result.accepted >= place)
        chances = probabilities(target[place], top_k=8)
        assert chance_of_a_worse_fit(tokens[tokens >= 0], chances) > 1e-4
    is_accepted = torch.arange(2) < result.accepted[:, None]
    assert torch.equal(result.tokens[:, :2] == drafts, is_accepted)
    # No rule accepts more often than this, and comparing with a sample does far less.
    overlap = probabilities(target[0], top_k=8).minimum(draft[0].cpu()).sum()
    assert abs(is_accepted[:, 0].double().mean().item() - overlap) < 2 / sequences**0.5


def make_chains():
    """Logits and settings, and the tokens that decoding one at a time gives."""
    logits, allowed = torch.randn(4, 3, 40), torch.rand(4, 3, 40) < 0.7
    # Without the penalty for the earlier drafts, this token would come every time.
    logits[..., 7], allowed[..., 7] = 9, True
    settings = {
        "seeds": torch.arange(4),
        "offsets": torch.tensor([5, 0, 9, 2]),
        "bitmask": pack(allowed),
        "presence_penalty": torch.full((4,), 12.0),
        "output_counts": torch.zeros(4, 40, dtype=torch.int32),
    }
    counts, tokens = settings["output_counts"].clone(), []
    for place in range(3):
        own = {
            "offsets": settings["offsets"] + place,
            "bitmask": settings["bitmask"][:, place],
            "output_counts": counts,
        }
        tokens.append(topk.sample(logits[:, place], **settings | own))
        counts[torch.arange(4), tokens[-1]] += 1
    return logits, settings, torch.stack(tokens, 1)


def test_without_probabilities_it_decodes_as_sample_does(run):
    logits, settings, tokens = make_chains()
    drafts = tokens[:, :2].clone()
    drafts[1, 0], drafts[2, 1], drafts[3, 1] = 8, 7, -1

    def call(logits, drafts, *values):
        named = dict(zip(settings, values, strict=True))
        return topk.verify(logits, drafts, logprobs=2, **named)

    result = run(call, logits, drafts, *settings.values())
    assert result.accepted.tolist() == [2, 0, 1, 1]
    is_real = torch.arange(3) <= result.accepted[:, None]
    assert torch.equal(result.tokens, tokens.where(is_real, -1))
    raw = logits.double().log_softmax(-1)
    assert_logprobs(raw[is_real], tokens[is_real, None], result.logprobs[is_real, None])
    assert torch.equal(result.top_tokens, logits.topk(2).indices.int())


def test_two_prepared_launches_fill_out(device, thaw):
    logits, settings, tokens = make_chains()

    def call(count, out=None):
        some = {name: x[:count] for name, x in settings.items()}
        flat = logits[:count].flatten(0, 1)
        return topk.verify(flat, tokens[:count, :2], logprobs=0, out=out, **some)

    out = topk.prepare(lambda: call(4), rows=(3, 12), columns=40)
    topk.freeze()
    out.tokens.zero_()
    before = topk.counters().launches
    assert call(4, out) is out and torch.equal(out.tokens, tokens)
    assert topk.counters().launches == before + 2
    assert call(1).accepted.tolist() == [2]


def ints(*shape):
    return torch.zeros(shape, dtype=torch.int32, device="cpu")


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        ("draft_tokens must be an array", {"draft_tokens": [[1, 2]] * 2}),
        ("draft_tokens must be int32", {"draft_tokens": ints(2, 2).float()}),
        ("draft_tokens must have from 1 to 32", {"draft_tokens": ints(2, 0)}),
        (r"logits must be \(2, 4, 40\)", {"draft_tokens": ints(2, 3)}),
        (r"draft_probs must be \(2, 2, 40\)", {"draft_probs": ints(2, 3, 40).float()}),
        ("draft_probs must be float", {"draft_probs": ints(2, 2, 40)}),
        ("top_k has 6 rows", {"top_k": ints(2, 3)}),
        ("out must be", {"out": ints(6)}),
        ("out.accepted must be", {"out": topk.Samples(None, accepted=ints(3))}),
        ("out.accepted must be", {"out": topk.Samples(None, accepted=ints(2).long())}),
        ("n is no argument", {"n": 2}),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_bad_argument_is_refused_by_name(message, arguments):
    before = topk.counters().launches
    with pytest.raises((TypeError, ValueError), match=f"^{message}"):
        topk.verify(torch.zeros(2, 3, 40), **{"draft_tokens": ints(2, 2)} | arguments)
    assert topk.counters().launches == before
