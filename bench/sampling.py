"""Checks and times sampling, beside the fastest of FlashInfer's samplers."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import peers
import torch
from floor import read_once
from measure import microseconds, require_right
from report import Comparison, shape_of

import topk

VOCABULARY = 151_936

# Takes an offset into the random numbers, and gives a token for each row.
Sampler = Callable[[int], torch.Tensor]

# One call of FlashInfer's uses many random numbers, so calls' offsets lie far apart.
_OFFSET_STEP = 1 << 32


class Setting(NamedTuple):
    """The filters, and the standard deviation of the normal logits."""

    name: str
    k: int | None = None
    p: float | None = None
    deviation: float = 3


SETTINGS = (
    Setting("No filter"),
    Setting("p = 0.9", p=0.9),
    Setting("p = 0.9, peaked", p=0.9, deviation=6),
    Setting("k = 50, p = 0.9", k=50, p=0.9),
)


def _samples_rightly(sampler: Sampler, logits: torch.Tensor, setting: Setting) -> bool:
    """Whether its tokens pass the filters, and have the mean logit that they should."""
    p = setting.p or 1
    ranked = logits.double().sort(descending=True).values[:, : setting.k]
    chances = ranked.softmax(1)
    before = chances.cumsum(1) - chances
    # A sampler's sums may round otherwise than these.
    least = ranked.where(before < p + 1e-3, torch.inf).amin(1)
    chances = chances.where(before < p, 0)
    chances /= chances.sum(1, keepdim=True)
    mean = (chances * ranked).sum(1)
    variance = (chances * (ranked - mean[:, None]) ** 2).sum(1)

    draws = max(4, 256 // len(logits))
    tokens = torch.stack([sampler(i * _OFFSET_STEP) for i in range(draws)], 1).long()
    if tokens.min() < 0 or tokens.max() >= logits.shape[1]:
        return False
    drawn = logits.gather(1, tokens)
    error = (drawn - mean[:, None]).sum().abs()
    passes = (drawn >= least[:, None]).all()
    return bool(passes and error <= 5 * (draws * variance.sum()).sqrt() + 1e-6)


def _time(sampler: Sampler) -> float:
    """Each launch has its own offset, since a rejection sampler's time is luck."""
    offsets = itertools.count(step=_OFFSET_STEP)
    return microseconds(lambda: sampler(next(offsets)))


def _flashinfer(logits: torch.Tensor, setting: Setting) -> dict[str, Sampler]:
    """Every call of FlashInfer's that has our filters.

    One that takes probabilities pays for a softmax: FlashInfer's, or torch's if faster.
    """
    module = peers.load("flashinfer.sampling")
    softmax: Callable[[], torch.Tensor] = min(
        (lambda: module.softmax(logits), lambda: logits.softmax(1)), key=microseconds
    )
    filters = [value for value in (setting.k, setting.p) if value is not None]
    if setting.k is not None:
        names = ["top_k_top_p_sampling_from_logits", "top_k_top_p_sampling_from_probs"]
    elif setting.p is not None:
        names = ["top_p_sampling_from_probs"]
    else:
        names = ["sampling_from_logits", "sampling_from_probs"]

    def sample(name: str, deterministic: bool, offset: int) -> torch.Tensor:
        scores = softmax() if name.endswith("probs") else logits
        return getattr(module, name)(
            scores, *filters, deterministic=deterministic, seed=1, offset=offset
        )

    samplers: dict[str, Sampler] = {
        f"{name}, deterministic={flag}": functools.partial(sample, name, flag)
        for name in names
        for flag in (True, False)
    }
    # Without a top-k, cake_sampling only passes the call on to flashinfer.sampling.
    if setting.k is not None:
        cake = peers.load("flashinfer.cake_sampling").top_k_top_p_sampling_from_probs
        samplers["cake_sampling"] = lambda offset: cake(
            softmax(), *filters, philox_seed=1, philox_offset=offset
        )
    return samplers


def _compare(setting: Setting, rows: int) -> Comparison:
    logits = setting.deviation * torch.randn(rows, VOCABULARY, device="cuda")
    seeds = torch.arange(rows, device="cuda")

    def ours(offset: int) -> torch.Tensor:
        return topk.sample(
            logits, top_k=setting.k, top_p=setting.p, seeds=seeds, offsets=offset
        )

    def is_right(sampler: Sampler) -> bool:
        return _samples_rightly(sampler, logits, setting)

    require_right(is_right(ours), setting.name)
    label = f"FlashInfer, {setting.name}, {shape_of(logits)}"
    theirs = peers.best_time(
        label, lambda: _flashinfer(logits, setting), is_right, _time
    )
    return Comparison(
        setting.name,
        shape_of(logits),
        _time(ours),
        peers={"FlashInfer": theirs},
        references={
            "Our top-k, k = 50": microseconds(
                lambda: topk.select(logits, 50, order="any")
            ),
            "Read once": microseconds(read_once(logits, None)),
        },
    )


def sampling() -> Iterator[Comparison]:
    for setting in SETTINGS:
        for rows in (1, 16, 64, 256):
            yield _compare(setting, rows)
