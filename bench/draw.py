"""Checks and times selections of extreme shapes, and of shapes drawn at random."""

import argparse
import dataclasses
import math
import random
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import report
import torch
from cases import DISTRIBUTIONS, draw_problem
from cub_peer import device_topk
from floor import read_once
from measure import (
    LAUNCHES,
    expected_indices,
    microseconds,
    require_right,
    same_sets,
)
from ours import TYPES, Problem, Selection, precompile
from peers import time_peer

# What a selection may take beyond the time to read its bytes.
_ALLOWANCE = 2.0
# A larger input is checked on its first rows alone.
_CHECKED_ELEMENTS = 1 << 24
# A larger input would take too long to make and check in every distribution.
_VARIED_ELEMENTS = 1 << 26

_EXTREMES = tuple(
    Problem(dtype, rows, columns, k, order=order, values=True)
    for dtype, rows, columns, k, order in (
        (torch.float32, 1, 10**7, 100, "value"),
        (torch.float32, 1, 2**24, 16_384, "any"),
        (torch.float32, 1, 2**26, 131_072, "any"),
        (torch.bfloat16, 1, 2**27, 131_072, "any"),
        (torch.float32, 16, 10**7, 1000, "value"),
        (torch.float32, 8, 131_072, 16_384, "value"),
        (torch.float32, 1, 1_400_529, 83_276, "value"),
        (torch.bfloat16, 256, 131_072, 32_768, "any"),
        (torch.float32, 1024, 16_384, 8192, "any"),
        (torch.float32, 10_000, 10_000, 10, "value"),
        (torch.bfloat16, 2**22, 4, 2, "any"),
        (torch.float32, 65_536, 8, 2, "value"),
        (torch.bfloat16, 32_768, 64, 6, "value"),
    )
)

# A shape is of the first kind that it fits.
_KINDS: dict[str, Callable[[Problem], bool]] = {
    "Up to 256 columns": lambda p: p.columns <= 256,
    "k above 4,096, sorted": lambda p: p.k > 4096 and p.order == "value",
    "k above 4,096, unsorted": lambda p: p.k > 4096,
    "Up to 16 rows of over a million": lambda p: p.rows <= 16 and p.columns > 10**6,
    "The rest": lambda _: True,
}


@dataclasses.dataclass
class Timing:
    problem: Problem
    ours: float
    floor: float
    torch: float
    # A peer without a time has the reason instead.
    peers: dict[str, float | str]

    @property
    def kind(self) -> str:
        return next(name for name, fits in _KINDS.items() if fits(self.problem))

    @property
    def over_floor(self) -> float:
        return self.ours / (self.floor + _ALLOWANCE)

    @property
    def lead(self) -> float:
        return self.torch / self.ours


def draw(dice: random.Random) -> Problem:
    dtype, rows, columns, k, order = draw_problem(dice, 2**28, 2**17)
    return Problem(dtype, rows, columns, k, order=order, values=True)


def _launches(scores: torch.Tensor) -> int:
    return LAUNCHES if scores.numel() < 2**24 else 4


def _checked(problem: Problem, scores: torch.Tensor, distribution: str) -> Selection:
    """Our selection from the scores, once its result has been found right."""
    _, _, columns, k, _, order, _ = problem
    case = f"{problem} with {distribution} scores"
    ours = Selection(scores, k, order=order, values=True)
    ours()
    checked = slice(max(_CHECKED_ELEMENTS // columns, 1))
    indices, expected = ours.indices[checked], expected_indices(scores[checked], k)
    is_sorted = order == "value"
    is_right = (
        indices.long().equal(expected) if is_sorted else same_sets(indices, expected)
    )
    require_right(is_right, case)
    assert ours.values is not None
    require_right(scores.gather(1, ours.indices.long()).equal(ours.values), case)
    return ours


def _time_cub(scores: torch.Tensor, k: int, expected: torch.Tensor) -> float | str:
    return time_peer(
        lambda: device_topk(scores, k), scores, expected, _launches(scores)
    )


def time(problem: Problem, *, with_cub: bool = False) -> Timing:
    dtype, rows, columns, k, _, order, _ = problem
    scores = torch.randn(rows, columns, dtype=dtype, device="cuda")
    ours = _checked(problem, scores, "normal")
    assert ours.values is not None
    size = scores.nbytes + ours.indices.nbytes + ours.values.nbytes
    as_large = torch.empty(1, math.ceil(size / 16) * 4, device="cuda")
    launches = _launches(scores)
    return Timing(
        problem,
        microseconds(ours, launches),
        microseconds(read_once(as_large, None), launches),
        microseconds(lambda: scores.topk(k, sorted=order == "value"), launches // 4, 3),
        # Our indices have just been checked, so they spare CUB's check a long sort.
        {"CUB, unsorted": _time_cub(scores, k, ours.indices.long())}
        if with_cub
        else {},
    )


def slowdowns(problem: Problem) -> dict[str, float]:
    """Each other distribution's time, over the time on normal scores."""
    times = {}
    for name, make in DISTRIBUTIONS.items():
        scores = make((problem.rows, problem.columns)).to(problem.dtype)
        ours = _checked(problem, scores, name)
        times[name] = microseconds(ours, _launches(scores), replays=3)
    normal = times.pop("normal")
    return {name: each / normal for name, each in times.items()}


def _shape_cells(problem: Problem) -> tuple[str, ...]:
    dtype, rows, columns, k, _, order, _ = problem
    return f"{rows:,} x {columns:,}", f"{k:,}", TYPES[dtype], order


def listing(timings: list[Timing]) -> str:
    shape = ("Rows x columns", "k", "Type", "Order")
    return report.table(
        (*shape, "topk", "torch.topk", *timings[0].peers, "Floor"),
        (
            (*_shape_cells(t.problem), t.ours, t.torch, *t.peers.values(), t.floor)
            for t in timings
        ),
    )


def distributions(varied: dict[Problem, dict[str, float]]) -> str:
    def row(name: str) -> tuple[object, ...]:
        ratios = {problem: each[name] for problem, each in varied.items()}
        worst = max(ratios, key=ratios.__getitem__)
        mean = statistics.geometric_mean(ratios.values())
        return name.capitalize(), mean, ratios[worst], *_shape_cells(worst)

    shape = ("Rows x columns of the worst", "k", "Type", "Order")
    return report.table(
        ("Distribution", "Geometric mean", "Worst", *shape),
        (row(name) for name in DISTRIBUTIONS if name != "normal"),
    )


def summary(timings: list[Timing]) -> str:
    kinds = {name: [t for t in timings if t.kind == name] for name in _KINDS}
    heads = ("Over the floor + 2 us", "Lead over torch.topk", "Least lead")
    return report.table(
        ("Kind", "Shapes", *heads),
        (
            (
                name,
                len(some),
                statistics.geometric_mean(t.over_floor for t in some),
                statistics.geometric_mean(t.lead for t in some),
                min(t.lead for t in some),
            )
            for name, some in {**kinds, "All": timings}.items()
            if some
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    results = Path(__file__).parents[1] / "build" / "bench-results"
    parser.add_argument("--out", type=Path, default=results, help="the report's folder")
    parser.add_argument("--shapes", type=int, default=120)
    parser.add_argument(
        "--varied",
        type=int,
        default=40,
        metavar="N",
        help="how many of the shapes to time in every distribution",
    )
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("error: the benchmark needs a GPU, and torch finds none")

    dice = random.Random(arguments.seed)
    problems = [draw(dice) for _ in range(arguments.shapes)]
    precompile([[problem] for problem in (*_EXTREMES, *problems)])
    extremes = listing([time(problem, with_cub=True) for problem in _EXTREMES])
    timings = [time(problem) for problem in problems]
    small = [p for p in problems if p.rows * p.columns < _VARIED_ELEMENTS]
    varied = {problem: slowdowns(problem) for problem in small[: arguments.varied]}

    device = torch.cuda.get_device_name()
    text = f"Microseconds on {device}.\n\n{extremes}\n"
    text += f"Drawn with the seed {arguments.seed}:\n\n{summary(timings)}"
    if varied:
        text += f"\nOver the time on normal scores, in {len(varied)} shapes:\n\n"
        text += distributions(varied)
    each = listing(sorted(timings, key=lambda t: -t.over_floor))
    points = [(t.problem.columns, t.over_floor, t.kind) for t in timings]
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "draw.md").write_text(f"{text}\n{each}")
    (arguments.out / "draw.svg").write_text(
        report.scatter(f"Time over the floor + 2 µs, on {device}", points, list(_KINDS))
    )
    print(text)


if __name__ == "__main__":
    main()
