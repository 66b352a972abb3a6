"""Checks and times sampling, routing, merging, block selection and the hint."""

import argparse
import functools
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

import peers
import report
import torch
from measure import expected_indices, microseconds, same_sets

import topk

VOCABULARY = 151_936
EXPERTS, GROUPS, KEPT_GROUPS, ROUTED = 256, 8, 4, 8


class Row(NamedTuple):
    """Times are in microseconds. A peer without one has the reason instead."""

    case: str
    shape: str
    ours: float
    others: dict[str, float | str]


def _shape(scores: torch.Tensor) -> str:
    return " x ".join(f"{extent:,}" for extent in scores.shape)


def _require(is_right: object, case: str) -> None:
    if not is_right:
        sys.exit(f"error: our result for {case} is wrong")


# Takes an offset into the random numbers, and gives a token for each row.
Sampler = Callable[[int], torch.Tensor]


def _samples_rightly(
    sampler: Sampler, logits: torch.Tensor, k: int | None, p: float | None
) -> bool:
    """Whether its tokens pass the filters, and have the mean logit that they should."""
    ranked = logits.double().sort(descending=True).values[:, :k]
    chances = ranked.softmax(1)
    before = chances.cumsum(1) - chances
    # A sampler's sums may round otherwise than these.
    least = ranked.where(before < (p or 1) + 1e-3, torch.inf).amin(1)
    chances = chances.where(before < (p or 1), 0)
    chances /= chances.sum(1, keepdim=True)
    mean = (chances * ranked).sum(1)
    variance = (chances * (ranked - mean[:, None]) ** 2).sum(1)

    draws = max(4, 256 // len(logits))
    tokens = torch.stack([sampler(i << 32) for i in range(draws)], 1).long()
    if tokens.min() < 0 or tokens.max() >= logits.shape[1]:
        return False
    drawn = logits.gather(1, tokens)
    error = (drawn - mean[:, None]).sum().abs()
    passes = (drawn >= least[:, None]).all()
    return bool(passes and error <= 5 * (draws * variance.sum()).sqrt() + 1e-6)


def _time_flashinfer(
    logits: torch.Tensor, k: int | None, p: float | None
) -> float | str:
    try:
        sampling = peers.load("flashinfer.sampling")
    except peers.Missing:
        return "missing"

    def sampler(offset: int) -> torch.Tensor:
        random = {"seed": 1, "offset": offset}
        if k is not None:
            return sampling.top_k_top_p_sampling_from_logits(logits, k, p, **random)
        if p is not None:
            chances = sampling.softmax(logits)
            return sampling.top_p_sampling_from_probs(chances, p, **random)
        return sampling.sampling_from_logits(logits, **random)

    if not _samples_rightly(sampler, logits, k, p):
        return "wrong"
    return microseconds(lambda: sampler(0))


def _sample(
    case: str, rows: int, k: int | None, p: float | None, spread: float = 1
) -> Row:
    logits = spread * torch.randn(rows, VOCABULARY, device="cuda")
    seeds = torch.arange(rows, device="cuda")

    def sampler(offset: int) -> torch.Tensor:
        return topk.sample(logits, top_k=k, top_p=p, seeds=seeds, offsets=offset)

    _require(_samples_rightly(sampler, logits, k, p), case)
    others = {
        "Our top-k, k = 50": microseconds(lambda: topk.select(logits, 50)),
        "FlashInfer": _time_flashinfer(logits, k, p),
    }
    return Row(case, _shape(logits), microseconds(lambda: sampler(0)), others)


def sampling() -> Iterator[Row]:
    for settings in (
        ("k = 50, p = 0.9", 50, 0.9, 1),
        ("p = 0.9, flat logits", None, 0.9, 1),
        ("p = 0.9, peaked logits", None, 0.9, 6),
        ("No filter", None, None, 1),
    ):
        for rows in (1, 64, 256):
            yield _sample(settings[0], rows, *settings[1:])


def _route_in_torch(
    logits: torch.Tensor, bias: torch.Tensor | None
) -> tuple[torch.Tensor, torch.Tensor]:
    """With a bias it scores by the sigmoid, and without one by the softmax."""
    scores = logits.softmax(1) if bias is None else logits.sigmoid()
    choices = (scores if bias is None else scores + bias).unflatten(1, (GROUPS, -1))
    merits = choices.amax(2) if bias is None else choices.topk(2).values.sum(2)
    kept = merits.topk(KEPT_GROUPS, sorted=False).indices
    is_kept = torch.zeros_like(merits, dtype=torch.bool).scatter(1, kept, True)
    choices = choices.where(is_kept[:, :, None], -torch.inf).flatten(1)
    ids = choices.topk(ROUTED, sorted=False).indices
    weights = scores.gather(1, ids)
    return (weights / weights.sum(1, keepdim=True)).float(), ids.int()


def _routes_alike(*results: tuple[torch.Tensor, torch.Tensor]) -> bool:
    """Rounding decides a near tie, so one token in a thousand may differ."""
    first, second = (
        weights.new_zeros(len(ids), EXPERTS).scatter(1, ids.long(), weights)
        for weights, ids in results
    )
    return bool(((first - second).abs() > 1e-5).any(1).float().mean() <= 1e-3)


def _route(tokens: int, scoring: str) -> Row:
    logits = torch.randn(tokens, EXPERTS, device="cuda")
    bias = torch.randn(EXPERTS, device="cuda") / 10 if scoring == "sigmoid" else None
    case = "Softmax" if bias is None else "Sigmoid with a bias"
    settings = (ROUTED, True, GROUPS, KEPT_GROUPS, scoring, 1.0, bias)
    ours = functools.partial(topk.compat.vllm.grouped_topk, logits, logits, *settings)
    # As in vLLM, one compilation serves every number of tokens.
    torch._dynamo.mark_dynamic(logits, 0)
    theirs = functools.partial(torch.compile(_route_in_torch), logits, bias)

    expected = _route_in_torch(logits.double(), bias)
    _require(_routes_alike(ours(), expected), case)
    peer = microseconds(theirs) if _routes_alike(theirs(), expected) else "wrong"
    return Row(case, _shape(logits), microseconds(ours), {"torch.compile": peer})


def routing() -> Iterator[Row]:
    for scoring in ("sigmoid", "softmax"):
        for tokens in (128, 16_384):
            yield _route(tokens, scoring)


def _merge(rows: int, ranks: int, k: int) -> Row:
    values = torch.randn(rows, ranks * k, device="cuda")
    indices = 3 * torch.arange(ranks * k, device="cuda").int().repeat(rows, 1)
    case = f"{ranks} parts, k = {k}, sorted"

    def ours() -> torch.Tensor:
        return topk.merge(values, indices, k, order="value").indices

    _require(torch.equal(ours().long(), 3 * expected_indices(values, k)), case)
    others: dict[str, float | str] = {
        "Our top-k": microseconds(lambda: topk.select(values, k, order="value")),
        "torch": microseconds(lambda: indices.gather(1, values.topk(k).indices)),
    }
    return Row(case, _shape(values), microseconds(ours), others)


def merging() -> Iterator[Row]:
    for k in (50, 2048):
        for rows in (1, 64):
            yield _merge(rows, 8, k)


def _select_blocks(rows: int, columns: int, size: int, k: int) -> Row:
    scores = torch.randn(rows, columns, device="cuda")
    case = f"Blocks of {size}, k = {k}"

    def maxima() -> torch.Tensor:
        best = scores.view(rows, -1, size).amax(2)
        best[:, :: best.shape[1] - 1] = torch.inf
        return best

    def ours() -> torch.Tensor:
        return topk.select_blocks(scores, k, size, values=False).indices

    _require(same_sets(ours(), expected_indices(maxima(), k)), case)
    peer = microseconds(lambda: maxima().topk(k, sorted=False))
    return Row(case, _shape(scores), microseconds(ours), {"torch": peer})


def blocks() -> Iterator[Row]:
    for size, k in ((64, 32), (16, 128)):
        for rows in (1, 64):
            yield _select_blocks(rows, 131_072, size, k)


def _hint(rows: int, columns: int, k: int) -> Row:
    """A step of decoding, whose scores are the last step's with noise."""
    scores = torch.randn(rows, columns, device="cuda")
    expected = expected_indices(scores, k)

    def time_with(hint: torch.Tensor | None) -> float:
        def launch() -> torch.Tensor:
            return topk.select(scores, k, hint=hint, values=False).indices

        _require(same_sets(launch(), expected), "a hint")
        return microseconds(launch)

    def last_winners(noise: float) -> torch.Tensor:
        return (scores + noise * torch.randn_like(scores)).topk(k).indices.int()

    others: dict[str, float | str] = {
        "Hint, noise 0.1": time_with(last_winners(0.1)),
        "Hint, noise 1": time_with(last_winners(1)),
        "Junk": time_with(torch.randint_like(expected, -columns, columns).int()),
    }
    return Row(f"No hint, k = {k}", _shape(scores), time_with(None), others)


def hints() -> Iterator[Row]:
    for columns, k in ((VOCABULARY, 50), (131_072, 2048)):
        for rows in (1, 64):
            yield _hint(rows, columns, k)


SECTIONS = {each.__name__: each for each in (sampling, routing, merging, blocks, hints)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("error: the benchmark needs a GPU, and torch finds none")

    print(f"Microseconds on {torch.cuda.get_device_name()}.\n")
    for name in arguments.only:
        rows = list(SECTIONS[name]())
        heads = (name.capitalize(), "Rows x columns", "topk", *rows[0].others)
        cells = ((row.case, row.shape, row.ours, *row.others.values()) for row in rows)
        print(report.table(heads, cells), flush=True)


if __name__ == "__main__":
    main()
