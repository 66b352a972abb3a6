"""Times every plausible choice on a grid of shapes, and writes the planner's table."""

import argparse
import csv
import itertools
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from measure import microseconds
from ours import TABLE_FIELDS, Choice, Problem, Selection, precompile

# The table counts rows as a GPU of this size sees them.
TABLE_MULTIPROCESSORS = 132

# A cell reaches up to these bounds, and the last has no end. The steps in rows
# fall just before a cluster size or a wave of blocks stops fitting.
KS = (8, 16, 64, 256, 1024, 2048, 8192)
ROWS = (2, 4, 8, 14, 30, 64, 128, 256, 512, 2048, 16_384)
COLUMNS = tuple(1 << bits for bits in range(7, 21))
DTYPES = (torch.bfloat16, torch.float32)
MOST_BYTES = 1 << 29

# A neighbouring cell's choice is kept if it is this close to the best, which
# keeps noise out of the table.
TOLERANCE = 1.02


class Cell(NamedTuple):
    score_bytes: int
    k: int
    rows: int
    columns: int


Times = dict[Choice, float]


def in_registers(cell: Cell) -> Iterator[Choice]:
    vectors = cell.columns * cell.score_bytes // 16
    for threads, loads in itertools.product((32, 64, 128, 256, 512, 1024), (1, 2, 4)):
        # The shortest rows may gain from more threads than they fill.
        roomy = loads == 1 and vectors <= threads <= 128
        if threads * loads != vectors and not roomy:
            continue
        rows_per_block = 4 if threads == 32 else 1
        resident = min(16, max(1, 1280 // (threads * rows_per_block)))
        # Enough threads must hold scores even in the cell's shortest rows, unless
        # a block's buffer holds them all. It must hold k whole vectors in any case,
        # since neighbours may be alike.
        enough = cell.k * (4 if loads == 1 else 2) <= min(threads, max(vectors, 32))
        if cell.k <= 16 and (enough or cell.columns <= 128 <= 2 * threads):
            yield Choice("Rank", threads, loads, resident, rows_per_block, 1)
        yield Choice("Histogram", threads, loads, resident, 1, 1)


def streamed(cell: Cell) -> Iterator[Choice]:
    row_bytes = cell.columns * cell.score_bytes
    if row_bytes < 4096:
        return
    if row_bytes <= 64 * cell.k * cell.score_bytes or row_bytes <= 32_768:
        for threads, resident in ((128, 10), (256, 5), (1024, 1)):
            if row_bytes > threads * 64 and row_bytes <= threads * 1024:
                yield Choice("Histogram", threads, 4, resident, 1, 1)
    if cell.columns < 4 * cell.k:
        return
    for threads in (128, 256, 512, 1024):
        if row_bytes >= threads * 32 and (
            threads >= 512 or row_bytes <= threads * 1024
        ):
            for loads in (2, 4) if threads >= 512 else (4,):
                yield Choice("Guess", threads, loads, 1024 // threads)
    blocks_and_loads = ((512, 4), (1024, 2), (1024, 4))
    for (threads, loads), size in itertools.product(blocks_and_loads, (2, 4, 8, 16)):
        blocks = cell.rows * size
        enough = size >= 8 or blocks > TABLE_MULTIPROCESSORS // 4
        if enough and blocks <= TABLE_MULTIPROCESSORS and row_bytes >= size * 16_384:
            yield Choice("Guess", threads, loads, 1, cluster_size=size)


def choices(cell: Cell) -> list[Choice]:
    return [*in_registers(cell), *streamed(cell)] or [Choice("Histogram", 1024, 4, 1)]


def grid() -> Iterator[Cell]:
    for dtype, k, rows, columns in itertools.product(DTYPES, KS, ROWS, COLUMNS):
        if k < columns and rows * columns * dtype.itemsize <= MOST_BYTES:
            yield Cell(dtype.itemsize, k, rows, columns)


def measure() -> dict[Cell, Times]:
    multiprocessors = torch.cuda.get_device_properties().multi_processor_count
    pools = {
        dtype.itemsize: torch.randn(2 * MOST_BYTES // dtype.itemsize, device="cuda").to(
            dtype
        )
        for dtype in DTYPES
    }

    jobs = [(cell, choice) for cell in grid() for choice in choices(cell)]
    groups: dict[tuple[int, Choice], set[Problem]] = {}
    for cell, choice in jobs:
        kernel = choice._replace(cluster_size=min(choice.cluster_size, 2))
        dtype = pools[cell.score_bytes].dtype
        problem = Problem(dtype, 1, cell.columns, cell.k, kernel)
        groups.setdefault((cell.score_bytes, kernel), set()).add(problem)
    precompile([list(group) for group in groups.values()])

    times: dict[Cell, Times] = {}
    for done, (cell, choice) in enumerate(jobs):
        rows = max(1, cell.rows * multiprocessors // TABLE_MULTIPROCESSORS)
        large = rows * cell.columns * cell.score_bytes > 1 << 26
        scores = pools[cell.score_bytes][: rows * cell.columns].view(rows, -1)
        selection = Selection(scores, cell.k, choice=choice)
        time = microseconds(selection, 3 if large else 20, replays=3)
        times.setdefault(cell, {})[choice] = time
        if done % 1000 == 0:
            print(f"timed {done} of {len(jobs)}", file=sys.stderr, flush=True)
    return times


def runs(line: list[tuple[Cell, Times]]) -> Iterator[tuple[Cell, Choice]]:
    """Covers cells of growing width with few choices, each up to a last cell."""
    good: set[Choice] = set()
    cost: Times = {}
    for i, (_, times) in enumerate(line):
        best = min(times.values())
        near = {choice for choice, time in times.items() if time <= best * TOLERANCE}
        if i > 0 and not good & near:
            yield line[i - 1][0], min(sorted(good), key=cost.__getitem__)
            good, cost = set(), {}
        good = good & near or near
        cost = {
            choice: cost.get(choice, 0) + math.log(times[choice]) for choice in good
        }
    yield line[-1][0], min(sorted(good), key=cost.__getitem__)


def write_table(times: dict[Cell, Times], path: Path) -> None:
    """The first line whose bounds all hold is the one that applies."""
    times = dict(times)
    # A cell too large to measure does as the one with fewer rows.
    for fewer, rows in itertools.pairwise(ROWS):
        for cell in [cell for cell in times if cell.rows == fewer]:
            unclustered = {c: t for c, t in times[cell].items() if c.cluster_size == 1}
            times.setdefault(cell._replace(rows=rows), unclustered)
    lines: list[list[object]] = [[*Cell._fields, *Choice._fields[:TABLE_FIELDS]]]
    for (score_bytes, k, rows), cells in itertools.groupby(
        sorted(times), lambda cell: cell[:3]
    ):
        rules = list(runs([(cell, times[cell]) for cell in cells]))
        for i, (last, choice) in enumerate(rules):
            columns = "any" if i == len(rules) - 1 else last.columns
            bounds = ("any" if k == KS[-1] else k, "any" if rows == ROWS[-1] else rows)
            lines.append([score_bytes, *bounds, columns, *choice[:TABLE_FIELDS]])
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    table = Path(__file__).parents[1] / "runtime" / "Plan" / "tuning.csv"
    parser.add_argument("--table", type=Path, default=table, help="the table to write")
    parser.add_argument("--times", type=Path, help="also write every time here")
    arguments = parser.parse_args()
    times = measure()
    if arguments.times:
        with arguments.times.open("w", newline="") as file:
            csv.writer(file).writerows(
                (*cell, *choice, f"{time:.2f}")
                for cell, row in times.items()
                for choice, time in row.items()
            )
    write_table(times, arguments.table)


if __name__ == "__main__":
    main()
