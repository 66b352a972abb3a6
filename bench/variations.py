"""What a change to the input or the request costs, beside the plain case."""

import itertools
import math
import sys
from collections.abc import Callable, Iterator

import torch
from cases import Case
from measure import LAUNCHES, expected_indices, microseconds, same_sets
from ours import Selection
from report import Variation

_LONG = (
    Case("", 8, 248_320, 16),
    Case("", 64, 65_536, 512),
    Case("", 128, 131_072, 2048),
)

# The sample's step, as in lib/Conversion/TopkToSimt/Estimate.cpp.
_GOLDEN_STEP = 0x9E3779B9


def _time(
    selection: Selection, expected: torch.Tensor, *, ordered: bool = False
) -> float:
    selection()
    if not (
        torch.equal(selection.indices.long(), expected)
        if ordered
        else same_sets(selection.indices, expected)
    ):
        sys.exit("error: our result for a variation is wrong")
    return microseconds(selection)


def _plain(scores: torch.Tensor, k: int, capacity: int = -1) -> float:
    return _time(Selection(scores, k, capacity=capacity), expected_indices(scores, k))


def _row(
    name: str, scores: torch.Tensor, k: int, plain: float, changed: float
) -> Variation:
    return Variation(name, f"{len(scores):,} x {scores.shape[1]:,}", k, plain, changed)


def _in_turn(selections: list[Selection]) -> Callable[[], None]:
    cycle = itertools.cycle(selections)
    return lambda: next(cycle)()


def out_of_cache() -> Iterator[Variation]:
    cache = torch.cuda.get_device_properties().L2_cache_size
    for case in (*_LONG, Case("", 1, 151_936, 50)):
        scores, _ = case.make()
        copies = max(2, math.ceil(3 * cache / scores.nbytes))
        turns = [Selection(scores.clone(), case.k) for _ in range(copies)]
        launches = copies * math.ceil(LAUNCHES / copies)
        changed = microseconds(_in_turn(turns), launches)
        yield _row(
            "Inputs that miss L2", scores, case.k, _plain(scores, case.k), changed
        )


def sorted_values() -> Iterator[Variation]:
    small = (
        Case("", 128, 256, 8),
        Case("", 1, 151_936, 50),
        Case("", 64, 128_256, 64, torch.bfloat16),
    )
    for case in (
        *small,
        *_LONG,
        Case("", 1, 131_072, 2048),
        Case("", 16, 65_536, 2048),
    ):
        scores, _ = case.make()
        selection = Selection(scores, case.k, order="value", values=True)
        changed = _time(selection, expected_indices(scores, case.k), ordered=True)
        yield _row("Values, sorted", scores, case.k, _plain(scores, case.k), changed)


def misaligned() -> Iterator[Variation]:
    """The same scores and lengths, in windows that start at column 32 and 33."""
    for case in (*_LONG, Case("", 1024, 32_768, 512)):
        scores, _ = case.make()
        expected = expected_indices(scores, case.k)
        lengths = torch.full(
            (case.rows,), case.columns, dtype=torch.int32, device="cuda"
        )
        times = []
        for start in (32, 33):
            padded = torch.nn.functional.pad(scores, (start, 64 - start))
            starts = torch.full_like(lengths, start)
            times.append(
                _time(
                    Selection(padded, case.k, starts=starts, lengths=lengths),
                    expected + start,
                )
            )
        yield _row("Misaligned window", scores, case.k, *times)


def defeated_guess() -> Iterator[Variation]:
    """Rows that would mislead the guess, if its sample stayed in one place."""
    for case in _LONG:
        scores, _ = case.make()
        plain = _plain(scores, case.k)
        steps = torch.arange(1024, device="cuda") * _GOLDEN_STEP % (1 << 32)
        sampled = steps * (case.columns // 4) >> 32

        low = scores.clone()
        low.view(case.rows, -1, 4)[:, sampled] -= 100
        yield _row("Guess far too low", scores, case.k, plain, _plain(low, case.k))

        # Just under k of the sampled scores stand out, evenly among the threads.
        high = scores.clone()
        chosen = sampled[torch.randperm(512, device="cuda")[: case.k - 1]]
        high.view(case.rows, -1, 4)[:, chosen, 0] += 100
        yield _row("Guess far too high", scores, case.k, plain, _plain(high, case.k))


def no_buffers() -> Iterator[Variation]:
    case = Case("", 16, 65_536, 2048, distribution="crowded")
    scores, _ = case.make()
    times = _plain(scores, case.k), _plain(scores, case.k, capacity=0)
    yield _row("One crowded bin, capacity 0", scores, case.k, *times)


def time_file(name: str, scores: torch.Tensor) -> Iterator[Variation]:
    """Real scores, beside normal ones of the same shape."""
    for k in (16, 64, 512):
        plain = _plain(torch.randn_like(scores), k)
        yield _row(f"Real {name}", scores, k, plain, _plain(scores, k))


VARIATIONS: tuple[Callable[[], Iterator[Variation]], ...] = (
    out_of_cache,
    sorted_values,
    misaligned,
    defeated_guess,
    no_buffers,
)
