"""Checks and times medians and quantiles, beside the quickest way in torch."""

import statistics
from collections.abc import Callable, Iterator

import torch
from cases import DISTRIBUTIONS
from floor import read_once
from measure import REPLAYS, microseconds, require_right
from report import Comparison, shape_of

import topk
from topk.compat import torch as drop_in

_LONG = (1, 10**8)
_SHAPES = (_LONG, (1, 10**6), (64, 131_072), (1024, 32_768), (65_536, 256), (10**6, 9))
_LAUNCHES = 4


def _eagerly(launch: Callable[[], object]) -> float:
    """For torch's calls, some of which wait for the GPU, and so fit no graph."""
    launch()
    times = []
    for _ in range(REPLAYS):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(_LAUNCHES):
            launch()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1000 / _LAUNCHES)
    return float(statistics.median(times))


def _compare(
    case: str, scores: torch.Tensor, ours: Callable[[], object], peer: float
) -> Comparison:
    floor = microseconds(read_once(scores, None))
    time = microseconds(ours, _LAUNCHES)
    return Comparison(
        case, shape_of(scores), time, {"torch": peer}, {"Read once": floor}
    )


def _median(case: str, scores: torch.Tensor, name: str = "median") -> Comparison:
    """torch has one method for a whole array, and another along a dimension."""
    dim = () if len(scores) == 1 else (1,)
    ours, theirs = getattr(drop_in, name), getattr(torch, name)
    found = ours(scores, *dim)
    middles = ((~scores.isnan()).sum(1, keepdim=True) - 1) // 2
    expected = scores.sort().values.gather(1, middles)[:, 0]
    require_right(torch.equal(found[0] if dim else found[None], expected), case)
    peer = _eagerly(lambda: theirs(scores, *dim))
    return _compare(case, scores, lambda: ours(scores, *dim), peer)


def _quantiles(scores: torch.Tensor, count: int) -> Comparison:
    """torch.quantile refuses long rows, so its steps stand in: a sort, and a blend."""
    q = torch.arange(1, count + 1, device="cuda", dtype=torch.float64) / (count + 1)
    places = q * (scores.shape[1] - 1)
    lower, upper, weights = places.long(), places.ceil().long(), places.frac()

    def by_sorting() -> torch.Tensor:
        rising = scores.sort().values
        return rising[:, lower].double().lerp(rising[:, upper].double(), weights)

    def ours() -> torch.Tensor:
        return topk.quantile(scores, q, dim=1)

    case = f"Linear, {count:,} q"
    require_right(torch.allclose(ours().T.double(), by_sorting(), 1e-7, 1e-12), case)
    return _compare(case, scores, ours, _eagerly(by_sorting))


def quantiles() -> Iterator[Comparison]:
    for shape in _SHAPES:
        yield _median("Median", DISTRIBUTIONS["normal"](shape))
    for name in ("ascending", "zeros", "integers", "skewed"):
        yield _median(f"Median, {name}", DISTRIBUTIONS[name](_LONG))
    yield _median("Median, skewed", DISTRIBUTIONS["skewed"](_SHAPES[3]))
    scores = DISTRIBUTIONS["normal"](_LONG)
    yield _median(
        "Median, two values", (torch.arange(_LONG[1], device="cuda") % 2)[None].float()
    )
    yield _median("Median, bf16", scores.bfloat16())
    yield _median("Median, crowded f64", scores.double() + 2**31)
    gaps = scores.where(torch.rand_like(scores) > 0.1, torch.nan)
    yield _median("Median, skipping NaN", gaps, "nanmedian")
    for count in (1, 3, 5, 9, 99, 999):
        yield _quantiles(scores, count)
    for shape in _SHAPES[3:5]:
        for count in (3, 99):
            yield _quantiles(DISTRIBUTIONS["normal"](shape), count)
