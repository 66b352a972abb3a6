"""Times the parts of an engine's sampling step, each beside the plain step."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from floor import read_once
from measure import microseconds, require_right
from report import Comparison, shape_of
from sampling import VOCABULARY

import topk

Settings = dict[str, Any]

REAL_LOGITS = Path(__file__).parents[1] / "examples" / "gpt2-logits.npy"
ROWS = (1, 64, 256)


def _per_row(rows: int, *values: float, dtype: torch.dtype = torch.float32) -> Any:  # noqa: ANN401
    return torch.tensor(values, dtype=dtype, device="cuda").repeat(rows)[:rows]


def _filters(rows: int, *kinds: tuple[float, int, float, float]) -> Settings:
    """Columns of temperature, top-k, top-p and min-p, in which the kinds take turns."""
    temperature, top_k, top_p, min_p = zip(*kinds, strict=True)
    return {
        "temperature": _per_row(rows, *temperature),
        "top_k": _per_row(rows, *top_k, dtype=torch.int32),
        "top_p": _per_row(rows, *top_p),
        "min_p": _per_row(rows, *min_p),
    }


def _history(rows: int, columns: int) -> Settings:
    """A grammar that allows 3 tokens in 4, 20 biases, and all penalties."""

    def bits() -> torch.Tensor:
        shape = (rows, -(-columns // 32))
        return torch.randint(-(2**31), 2**31, shape, dtype=torch.int32, device="cuda")

    return {
        "bitmask": bits() | bits(),
        "bias_ids": torch.randint(columns, (rows, 20), device="cuda").int(),
        "bias_values": torch.randn(rows, 20, device="cuda"),
        "prompt_mask": bits() & bits() & bits(),
        "output_counts": (torch.rand(rows, columns, device="cuda") < 0.01).int(),
        "repetition_penalty": 1.1,
        "frequency_penalty": 0.1,
        "presence_penalty": 0.1,
    }


TOP_K, TOP_P, MIN_P = (1, 50, 0.9, 0), (1, 0, 0.9, 0), (1, 0, 1, 0.05)
GREEDY, NO_FILTER = (0, 0, 1, 0), (1, 0, 1, 0)

# What each case has in the place of the plain step's settings, or beside them.
CASES: dict[str, Callable[[int, int], Settings]] = {
    "Greedy": lambda rows, _: _filters(rows, GREEDY),
    "No filter": lambda rows, _: _filters(rows, NO_FILTER),
    "p = 0.9": lambda rows, _: _filters(rows, TOP_P),
    "min-p 0.05": lambda rows, _: _filters(rows, MIN_P),
    "All five, mixed": lambda rows, _: _filters(
        rows, TOP_P, TOP_K, MIN_P, GREEDY, NO_FILTER
    ),
    "n = 4": lambda *_: {"n": 4},
    "logprobs = 5": lambda *_: {"logprobs": 5},
    "Grammar, bias, penalties, logprobs": lambda rows, columns: (
        _history(rows, columns) | {"logprobs": 5}
    ),
}


def make_logits(rows: int, path: Path = REAL_LOGITS) -> torch.Tensor:
    """A model's logits, among as many unlikely tokens as fill a larger vocabulary."""
    real = torch.from_numpy(np.load(path)).cuda().float()
    real = real[torch.arange(rows) % len(real)]
    logits = real.amin(1, keepdim=True) + torch.randn(rows, VOCABULARY, device="cuda")
    logits[:, torch.randperm(VOCABULARY)[: real.shape[1]]] = real
    return logits


def time_step(logits: torch.Tensor, changes: Settings) -> float:
    rows = len(logits)
    settings = _filters(rows, TOP_K) | {"seeds": torch.arange(rows, device="cuda")}
    settings |= changes
    offsets = itertools.count()

    def step() -> Any:  # noqa: ANN401
        return topk.sample(logits, offsets=next(offsets), **settings)

    result = step()
    tokens = result if isinstance(result, torch.Tensor) else result.tokens
    drawn = logits.gather(1, tokens.long().view(rows, -1))
    require_right(bool(drawn.isfinite().all()), sorted(changes))
    return microseconds(step)


def steps(path: Path = REAL_LOGITS) -> Iterator[Comparison]:
    for (name, change), rows in itertools.product(CASES.items(), ROWS):
        logits = make_logits(rows, path)
        yield Comparison(
            name,
            shape_of(logits),
            time_step(logits, change(*logits.shape)),
            peers={"k = 50, p = 0.9": time_step(logits, {})},
            references={"Read once": microseconds(read_once(logits, None))},
        )
