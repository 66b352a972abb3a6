"""Times the planner's choice between and around the tuned shapes, beside torch.topk.

It fails if a result is wrong or torch is ever faster, and lists the steepest
steps between neighbouring shapes.
"""

import functools
import itertools
import sys

import torch
from measure import expected_indices, microseconds, same_sets
from ours import Problem, Selection, precompile

ROWS = (1, 3, 9, 15, 33, 67, 133, 700, 5000)
COLUMNS = (100, 384, 1100, 4100, 9000, 20_000, 50_000, 200_003, 700_001)
KS = (1, 9, 40, 100, 600, 3000, 8192)
DTYPES = (torch.float32, torch.float16)
MOST_ELEMENTS = 1 << 26

Shape = tuple[torch.dtype, int, int, int]


def steps(times: dict[Shape, float]) -> list[tuple[float, Shape, Shape]]:
    """How much slower each shape is than a neighbour with more to do."""
    found = []
    for shape, time in times.items():
        dtype, *sizes = shape
        for axis, values in enumerate((ROWS, COLUMNS, KS)):
            larger = list(sizes)
            larger[axis] = next((value for value in values if value > sizes[axis]), 0)
            other = (dtype, larger[0], larger[1], larger[2])
            if other in times:
                found.append((time / times[other], shape, other))
    return sorted(found, key=lambda step: -step[0])


def main() -> None:
    pools = {
        dtype: torch.randn(MOST_ELEMENTS, device="cuda").to(dtype) for dtype in DTYPES
    }
    inputs = {
        (dtype, rows, columns, k): pools[dtype][: rows * columns].view(rows, columns)
        for dtype, rows, columns, k in itertools.product(DTYPES, ROWS, COLUMNS, KS)
        if k < columns and rows * columns <= MOST_ELEMENTS
    }
    groups: dict[tuple[torch.dtype, int], list[Problem]] = {}
    for shape in inputs:
        groups.setdefault((shape[0], shape[2]), []).append(Problem(*shape))
    precompile(list(groups.values()))

    ours, leads = {}, {}
    for shape, scores in inputs.items():
        k = shape[3]
        selection = Selection(scores, k)
        ours[shape] = microseconds(selection, 10, 3)
        if not same_sets(selection.indices, expected_indices(scores, k)):
            sys.exit(f"error: the result for {shape} is wrong")
        theirs = microseconds(functools.partial(scores.topk, k, sorted=False), 4, 3)
        leads[shape] = theirs / ours[shape]
        print(*shape, f"{ours[shape]:.2f}", f"{theirs:.2f}")

    print(f"\n{len(ours)} shapes. The smallest leads over torch.topk:")
    for shape in sorted(leads, key=leads.__getitem__)[:5]:
        print(f"  {leads[shape]:.2f}x at {shape}")
    print("The shapes that are slowest beside a larger one:")
    for ratio, shape, other in steps(ours)[:10]:
        print(f"  {ratio:.2f}x at {shape} beside {other[1:]}")
    if min(leads.values()) < 1:
        sys.exit("error: torch.topk is faster somewhere")


if __name__ == "__main__":
    main()
