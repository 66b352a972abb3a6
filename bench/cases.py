"""The shapes and the distributions that are timed."""

import dataclasses
import math
import random
from collections.abc import Callable
from typing import Literal

import torch
from measure import LAUNCHES

Shape = tuple[int, int]
Order = Literal["any", "value"]

_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def _normal(shape: Shape) -> torch.Tensor:
    return torch.randn(shape, device=_DEVICE)


def _uniform(shape: Shape) -> torch.Tensor:
    return torch.rand(shape, device=_DEVICE)


def _columns(shape: Shape) -> torch.Tensor:
    return torch.arange(shape[1], device=_DEVICE, dtype=torch.int32).repeat(shape[0], 1)


DISTRIBUTIONS: dict[str, Callable[[Shape], torch.Tensor]] = {
    "normal": _normal,
    "narrow": lambda shape: 1 + _uniform(shape) / 100,
    "equal": lambda shape: torch.ones(shape, device=_DEVICE),
    "ascending": lambda shape: _columns(shape).float(),
    "zeros": lambda shape: _normal(shape).abs() * (_uniform(shape) < 0.1),
    "masked": lambda shape: _normal(shape).where(_uniform(shape) < 0.005, -torch.inf),
    # Neighbours are alike, as they are in attention scores.
    "drift": lambda shape: 70 + _normal(shape) + (_normal(shape) / 64).cumsum(1),
    # Consecutive floats from 1 up: all distinct, with the same leading bits.
    "crowded": lambda shape: (_columns(shape) + 0x3F800000).view(torch.float32),
    "descending": lambda shape: -_columns(shape).float(),
    "sawtooth": lambda shape: (_columns(shape) % 64).float(),
    "integers": lambda shape: (_normal(shape) * 2).round(),
    # Probabilities of peaked logits span dozens of orders of magnitude.
    "skewed": lambda shape: (_normal(shape) * 8).exp(),
}


def draw_problem(
    dice: random.Random, most_elements: int, most_k: int
) -> tuple[torch.dtype, int, int, int, Order]:
    """A type, rows, columns, k and an order, for at least 2^16 elements."""

    def between(least: int, most: int) -> int:
        return round(math.exp(dice.uniform(math.log(least), math.log(most))))

    elements = between(2**16, most_elements)
    columns = between(4, elements)
    return (
        dice.choice((torch.float32, torch.bfloat16)),
        elements // columns,
        columns,
        between(1, min(columns // 2, most_k)),
        dice.choice(("any", "value")),
    )


def _mixed_lengths(rows: int) -> torch.Tensor:
    lengths = 1024 * 128 ** (torch.arange(rows, dtype=torch.float64) / (rows - 1))
    return lengths.round()[torch.randperm(rows)]


LENGTHS: dict[str, Callable[[int], torch.Tensor]] = {
    "mixed": _mixed_lengths,
    "causal": lambda rows: torch.arange(1, rows + 1),
}


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    rows: int
    columns: int
    k: int
    dtype: torch.dtype = torch.float32
    distribution: str = "normal"
    lengths: str | None = None
    # False where no peer was made for the shape, so that our lead would flatter us.
    in_mean: bool = True

    def __str__(self) -> str:
        return f"{self.name} {self.rows}x{self.columns} k={self.k}"

    @property
    def launches(self) -> int:
        """How many launches are timed together."""
        return 4 if self.rows * self.columns > 200_000_000 else LAUNCHES

    def make(self) -> tuple[torch.Tensor, torch.Tensor | None]:
        """Draws the scores, and the rows' lengths if they have any."""
        scores = DISTRIBUTIONS[self.distribution]((self.rows, self.columns))
        if self.lengths is None:
            return scores.to(self.dtype), None
        lengths = LENGTHS[self.lengths](self.rows)
        return scores.to(self.dtype), lengths.to("cuda", torch.int32)


_ENGINE_DISTRIBUTIONS = (
    "normal",
    "narrow",
    "equal",
    "ascending",
    "zeros",
    "masked",
    "drift",
)

CASES = (
    Case("Sampling", 8, 248_320, 16),
    Case("Sampling", 1, 151_936, 50),
    Case("Sampling, bf16", 64, 128_256, 50, torch.bfloat16),
    Case("Sampling", 256, 151_936, 1024),
    Case("Decode", 1, 131_072, 2048),
    Case("Decode", 16, 65_536, 2048),
    Case("Decode", 64, 16_384, 512),
    Case("Decode", 128, 131_072, 2048),
    Case("Decode", 4, 1_048_576, 1024),
    Case("Decode, mixed lengths", 64, 131_072, 2048, lengths="mixed"),
    Case("Prefill, causal", 4096, 4096, 1024, lengths="causal"),
    Case("Prefill", 1024, 32_768, 512),
    Case("Prefill", 2048, 131_072, 2048),
    Case("Prefill, bf16", 4096, 65_536, 512, torch.bfloat16),
    Case("Routing", 16_384, 256, 8, in_mean=False),
    Case("Routing", 128, 256, 8),
    *(
        Case(name.capitalize(), 64, 65_536, 512, distribution=name)
        for name in _ENGINE_DISTRIBUTIONS
    ),
)
