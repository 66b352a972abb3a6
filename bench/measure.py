"""Checks a result, and times a launch."""

import functools
import statistics
import sys
from collections.abc import Callable

import torch

LAUNCHES = 20
REPLAYS = 5

# Sorting all of a large input at once would not fit in memory.
_ELEMENTS_PER_SORT = 1 << 25


def expected_indices(
    scores: torch.Tensor, k: int, lengths: torch.Tensor | None = None
) -> torch.Tensor:
    """The first k of a stable sort of each row, with -1 where a row is short."""
    rows, columns = scores.shape
    if lengths is None:
        lengths = torch.full((rows,), columns, device=scores.device)
    step = max(1, _ELEMENTS_PER_SORT // columns)
    parts = []
    for part, ends in zip(
        scores.split(step), lengths[:, None].split(step), strict=True
    ):
        inside = torch.arange(columns, device=scores.device) < ends
        order = part.where(inside, -torch.inf).argsort(descending=True, stable=True)
        parts.append(order[:, :k].where(order[:, :k] < ends, -1))
    return torch.cat(parts)


def same_sets(indices: torch.Tensor, expected: torch.Tensor) -> bool:
    return bool(torch.equal(indices.long().sort().values, expected.sort().values))


def same_scores(
    scores: torch.Tensor, indices: torch.Tensor, expected: torch.Tensor
) -> bool:
    """Whether the indices are distinct, and select the scores that are expected."""
    ascending = indices.long().sort().values
    repeats = (ascending[:, 1:] == ascending[:, :-1]) & (ascending[:, 1:] >= 0)
    if repeats.any() or ascending.max() >= scores.shape[1]:
        return False

    def selected(columns: torch.Tensor) -> torch.Tensor:
        chosen = scores.gather(1, columns.clamp(min=0))
        return chosen.where(columns >= 0, -torch.inf).sort().values

    return bool(torch.equal(selected(ascending), selected(expected)))


def require_right(is_right: bool, case: object) -> None:
    """Ends the benchmark, so that a wrong result of ours never gets a time."""
    if not is_right:
        sys.exit(f"error: our result for {case} is wrong")


@functools.cache
def _capture_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


def microseconds(
    launch: Callable[[], object], launches: int = LAUNCHES, replays: int = REPLAYS
) -> float:
    """The time of one of many back-to-back launches in a CUDA graph."""
    launch()
    graph = torch.cuda.CUDAGraph()
    # torch.cuda.graph would also collect garbage, which takes most of a sweep.
    with torch.cuda.stream(_capture_stream()):
        graph.capture_begin()
        for _ in range(launches):
            launch()
        graph.capture_end()
    graph.replay()
    times = []
    for _ in range(replays):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1000 / launches)
    return float(statistics.median(times))
