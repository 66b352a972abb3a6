"""The same work as each example's, in plain torch, for the tests and the benchmark."""

import torch
from torch import Tensor


def route(logits: Tensor, p: float, k: int) -> tuple[Tensor, Tensor]:
    scores, experts = logits.topk(k)
    weights = scores.softmax(-1)
    is_needed = weights.cumsum(-1) - weights < p
    weights = weights * is_needed
    return weights / weights.sum(-1, keepdim=True), experts.where(is_needed, -1)


def find_probabilities(logits: Tensor, n: float, temperature: float) -> Tensor:
    allowed = logits.where(logits.isfinite(), torch.nan)
    mean = allowed.nanmean(-1, keepdim=True)
    deviation = (allowed - mean).square().nanmean(-1, keepdim=True).sqrt()
    floor = logits.amax(-1, keepdim=True) - n * deviation
    return (logits.where(logits >= floor, -torch.inf) / temperature).softmax(-1)


def sample(logits: Tensor, n: float, temperature: float) -> Tensor:
    """It draws as vLLM does, since `multinomial` waits for the GPU."""
    probabilities = find_probabilities(logits, n, temperature)
    return (probabilities / torch.empty_like(probabilities).exponential_()).argmax(-1)


def choose_survivors(
    attention: Tensor, lengths: Tensor, budget: int, sinks: int, recent: int
) -> Tensor:
    positions = torch.arange(attention.shape[-1], device=attention.device)
    ends = lengths[..., None]
    is_pinned = (positions < sinks) | (positions >= ends - recent)
    worth = attention.where(~is_pinned, torch.inf).where(positions < ends, -torch.inf)
    kept = worth.topk(budget, sorted=False).indices.sort().values
    return kept.where(kept < ends, -1)


def activate(latents: Tensor, k: int) -> Tensor:
    flat = latents.relu().flatten()
    values, indices = flat.topk(k * len(latents), sorted=False)
    return torch.zeros_like(flat).scatter(0, indices, values).view_as(latents)
