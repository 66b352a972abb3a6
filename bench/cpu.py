"""Checks and times the CPU's selections beside numpy's and torch's. It needs no GPU."""

import argparse
import functools
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import report
import torch
from cases import DISTRIBUTIONS, Order, draw_problem
from measure import same_scores

import topk


class Problem(NamedTuple):
    dtype: torch.dtype
    rows: int
    columns: int
    k: int
    order: Order = "any"

    def cells(self) -> tuple[str, str, str, str]:
        kind = "bf16" if self.dtype == torch.bfloat16 else "f32"
        return f"{self.rows:,} x {self.columns:,}", f"{self.k:,}", kind, self.order


_CASES = tuple(
    Problem(torch.float32, *shape)
    for shape in (
        (1, 151_936, 50),
        (8, 248_320, 16),
        (16, 131_072, 2048),
        (4096, 256, 8),
        (1, 2**24, 16_384),
    )
)
_LARGE = (
    Problem(torch.float32, 1, 2**26, 1000),
    Problem(torch.float32, 1, 2**24, 16_384),
    Problem(torch.float32, 1, 2**24, 2**23),
    Problem(torch.float32, 64, 151_936, 50, "value"),
    Problem(torch.float32, 65_536, 256, 8, "value"),
)
_HEADS = ("Rows x columns", "k", "Type", "Order")


def microseconds(call: Callable[[], object]) -> float:
    """The median of at least three calls, after one that compiles and warms."""
    call()
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.05:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def _scores(problem: Problem, distribution: str = "normal") -> torch.Tensor:
    shape = problem.rows, problem.columns
    return DISTRIBUTIONS[distribution](shape).to("cpu", problem.dtype)


def _time_ours(problem: Problem, scores: torch.Tensor) -> float:
    def call() -> torch.Tensor:
        return topk.select(scores, problem.k, order=problem.order).indices

    # The tests check ties. A stable sort would take longer than all the timings.
    got, expected = call().long(), torch.topk(scores, problem.k)
    if not same_scores(scores, got, expected.indices) or (
        problem.order == "value"
        and not torch.equal(scores.gather(1, got), expected.values)
    ):
        sys.exit(f"wrong result for {problem}")
    return microseconds(call)


def _time_peers(problem: Problem, scores: torch.Tensor) -> tuple[float, float]:
    """numpy has no bfloat16, so it gets the same scores as float32."""
    array, first = scores.float().numpy(), problem.columns - problem.k
    is_sorted = problem.order == "value"

    def by_numpy() -> object:
        indices = np.argpartition(array, first, axis=1)[:, first:]
        if not is_sorted:
            return indices
        places = np.take_along_axis(array, indices, axis=1).argsort(axis=1)
        return np.take_along_axis(indices, places[:, ::-1], axis=1)

    return (
        microseconds(by_numpy),
        microseconds(lambda: torch.topk(scores, problem.k, sorted=is_sorted)),
    )


def _lead(problem: Problem, distribution: str = "normal") -> float:
    scores = _scores(problem, distribution)
    return min(_time_peers(problem, scores)) / _time_ours(problem, scores)


def time_cases() -> str:
    def lines() -> Iterator[tuple[object, ...]]:
        for problem in _CASES:
            scores = _scores(problem)
            ours, peers = _time_ours(problem, scores), _time_peers(problem, scores)
            floor = microseconds(scores.numpy().max)
            yield *problem.cells()[:2], ours, *peers, floor, f"{min(peers) / ours:.1f}x"

    peers = "numpy.argpartition", "torch.topk", "numpy.max"
    return report.table((*_HEADS[:2], "topk", *peers, "Over the best peer"), lines())


def time_drawn(dice: random.Random, shapes: int) -> str:
    """Each other distribution gets a tenth as many shapes as the normal one."""

    def lines() -> Iterator[tuple[object, ...]]:
        for name in DISTRIBUTIONS:
            count = shapes if name == "normal" else max(shapes // 10, 1)
            problems = [
                Problem(*draw_problem(dice, 2**23, 2**22)) for _ in range(count)
            ]
            leads = [_lead(problem, name) for problem in problems]
            worst = problems[leads.index(min(leads))]
            mean = statistics.geometric_mean(leads)
            yield name.capitalize(), count, mean, min(leads), *worst.cells()

    heads = "Distribution", "Shapes", "Lead over the best peer", "Least lead", *_HEADS
    return report.table(heads, lines())


def time_medians() -> str:
    def lines() -> Iterator[tuple[object, ...]]:
        for rows, columns in ((1, 10**8), (1, 10**6), (1024, 32_769), (65_536, 257)):
            scores = np.random.default_rng().standard_normal((rows, columns), "float32")
            by_numpy = functools.partial(np.median, scores, axis=1)
            call = functools.partial(topk.quantile, scores, 0.5, dim=1)
            if not np.allclose(call(), by_numpy(), rtol=1e-6, atol=0):
                sys.exit(f"wrong median of {rows} x {columns}")
            ours, peer = microseconds(call), microseconds(by_numpy)
            yield f"{rows:,} x {columns:,}", ours, peer, f"{peer / ours:.1f}x"

    return report.table(("Medians", "topk", "numpy.median", "Over numpy"), lines())


def _time_large(threads: int) -> list[tuple[float, float]]:
    """Ours, and a plain read by as many threads."""

    def time_both(problem: Problem) -> tuple[float, float]:
        scores = _scores(problem)
        parts = np.array_split(scores.numpy().ravel(), threads)
        with ThreadPoolExecutor(threads) as pool:
            read = microseconds(lambda: list(pool.map(np.max, parts)))
        return _time_ours(problem, scores), read

    return [time_both(problem) for problem in _LARGE]


def time_threads(threads: int) -> str:
    """A process has one number of threads, so processes of the two kinds take turns."""

    def run(count: int) -> object:
        command = [sys.executable, __file__, "--child", str(count)]
        return json.loads(subprocess.check_output(command))

    one, many = np.median([(run(1), run(threads)) for _ in range(5)], axis=0)
    return report.table(
        (*_HEADS, "1 thread", f"{threads} threads", "Gain", "Gain of numpy.max"),
        (
            (*problem.cells(), a[0], b[0], *(f"{gain:.2f}x" for gain in a / b))
            for problem, a, b in zip(_LARGE, one, many, strict=True)
        ),
    )


def main() -> None:
    sections = "cases", "drawn", "medians", "threads"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--shapes", type=int, default=200, help="how many to draw")
    parser.add_argument("--threads", type=int, default=2, help="to compare with one")
    parser.add_argument("--child", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()

    # The package reads this when it first runs on the CPU.
    os.environ["TOPK_CPU_THREADS"] = str(arguments.child or 1)
    torch.set_num_threads(1)
    if arguments.child:
        print(json.dumps(_time_large(arguments.child)))
        return
    peers = f"numpy {np.__version__} and torch {torch.__version__}"
    print(f"Microseconds on one thread, beside {peers}.\n")
    if "cases" in arguments.only:
        print(time_cases(), flush=True)
    if "drawn" in arguments.only:
        print(f"Drawn with the seed {arguments.seed}.\n")
        print(time_drawn(random.Random(arguments.seed), arguments.shapes), flush=True)
    if "medians" in arguments.only:
        print(time_medians(), flush=True)
    if "threads" in arguments.only:
        print(time_threads(arguments.threads))


if __name__ == "__main__":
    main()
