"""The distributions that sampling should follow, in float64, and a test of fit."""

import math

import torch

INF = math.inf


def probabilities(row, top_k=0, top_p=1.0, min_p=0.0, temperature=1.0):
    """Each token's chance of being drawn."""
    row = row.double().cpu().nan_to_num(-INF, INF, -INF)
    ranked, tokens = row.sort(descending=True, stable=True)
    if top_k > 0:
        ranked[top_k:] = -INF
    chances = (ranked / temperature).softmax(0)
    if top_p < 1:
        chances[chances.cumsum(0) - chances >= top_p] = 0
    chances[chances < min_p * chances[0]] = 0
    return torch.zeros_like(row).scatter(0, tokens, chances / chances.sum())


def chance_of_a_worse_fit(tokens, chances):
    """By Pearson's chi-square test, with the rare tokens in one class."""
    seen = tokens.cpu().bincount(minlength=len(chances)).double()
    assert seen[chances == 0].sum() == 0, "a token that was filtered out was drawn"
    expected = chances * len(tokens)
    is_rare = expected < 5
    seen, expected = (
        torch.cat([x[~is_rare], x[is_rare].sum(0, keepdim=True)])
        for x in (seen, expected)
    )
    terms = ((seen - expected) ** 2 / expected)[expected > 0]
    return torch.special.gammaincc(
        terms.new_tensor(len(terms) - 1) / 2, terms.sum() / 2
    )


def pack(flags):
    """Bools as a bitmask's int32 words."""
    flags = torch.nn.functional.pad(flags, (0, -flags.shape[-1] % 32))
    bits = flags.unflatten(-1, (-1, 32)).long() << torch.arange(32, device=flags.device)
    return bits.sum(-1).int()


def unpack(words, columns):
    column = torch.arange(columns, device=words.device)
    return (words[..., column // 32] >> column % 32 & 1).bool()


def assert_logprobs(expected, tokens, logprobs):
    """`expected` has every token's logprob, and `tokens` has some ids for each row."""
    tokens, logprobs = tokens.cpu().long(), logprobs.cpu().double()
    wanted = expected.cpu().gather(-1, tokens.clamp(min=0)).where(tokens >= 0, -INF)
    torch.testing.assert_close(logprobs, wanted, rtol=0, atol=1e-5)
