"""What the Python package costs: a call's host time, a fused map, and the import."""

import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import torch
from measure import expected_indices, microseconds, same_sets
from report import Variation

import topk
import topk.language as tl

_CALLS = 20

_IMPORT = """
import time
begin = time.perf_counter()
import topk
print(time.perf_counter() - begin)
"""


def _host_microseconds(call: Callable[[], object]) -> float:
    """The calls are too few to fill the driver's queue, so none waits for the GPU."""
    times = []
    for _ in range(25):
        torch.cuda.synchronize()
        begin = time.perf_counter()
        for _ in range(_CALLS):
            call()
        times.append((time.perf_counter() - begin) / _CALLS * 1e6)
    return statistics.median(times)


def _host_time(rows: int, columns: int, k: int) -> Variation:
    scores = torch.randn(rows, columns, device="cuda")
    return Variation(
        "Host time: `torch.topk`, then `topk.select`",
        f"{rows:,} x {columns:,}",
        k,
        _host_microseconds(lambda: torch.topk(scores, k)),
        _host_microseconds(lambda: topk.select(scores, k, order="value")),
    )


@topk.jit
def _select_in_python(scores: tl.Matrix, k: int) -> tl.List:
    return tl.to_list(tl.best(scores.load(), k), sort_by=tl.highest_first())


@topk.jit
def _take_in_python(scores: tl.Matrix, k: int) -> tl.List:
    top = tl.best(scores.load(), k)
    scores[top] = 0
    return tl.to_list(top, sort_by=tl.highest_first())


def _host_times_of_jit(rows: int, columns: int, k: int) -> Iterator[Variation]:
    x = torch.randn(rows, columns, device="cuda")
    stacked, out = x.view(2, -1, columns), tuple(topk.select(x, k))
    types = itertools.cycle([x, x.half()])
    select, own = topk.select, _select_in_python
    calls: dict[str, tuple[Callable[[], object], ...]] = {
        "plain": (lambda: select(x, k), lambda: own(x, k)),
        "k by name": (lambda: select(x, k=k), lambda: own(x, k=k)),
        "with `out`": (lambda: select(x, k, out=out), lambda: own(x, k, out=out)),
        "three dimensions": (lambda: select(stacked, k), lambda: own(stacked, k)),
        "two types in turn": (
            lambda: select(next(types), k),
            lambda: own(next(types), k),
        ),
        "also updating in place": (lambda: select(x, k), lambda: _take_in_python(x, k)),
    }
    for form, pair in calls.items():
        # The host's speed drifts, so the two take turns.
        rounds = [list(map(_host_microseconds, pair)) for _ in range(9)]
        times = map(statistics.median, zip(*rounds, strict=True))
        name = f"Host time: `topk.select`, then `topk.jit`, {form}"
        yield Variation(name, f"{rows:,} x {columns:,}", k, *times)


def host_time() -> Iterator[Variation]:
    for shape in ((128, 256, 8), (64, 4096, 512), (8, 151_936, 50)):
        yield _host_time(*shape)
    yield from _host_times_of_jit(64, 4096, 512)


def _page_table(rows: int, columns: int, k: int, page_size: int) -> Variation:
    scores = torch.randn(rows, columns, device="cuda")
    lengths = torch.full((rows,), columns, dtype=torch.int32, device="cuda")
    table = torch.randperm(scores.numel() // page_size, device="cuda").view(rows, -1)
    pages = topk.IndexMap(table=table.int(), page_size=page_size)
    out = torch.empty(rows, k, dtype=torch.int32, device="cuda")

    def time_with(index_map: topk.IndexMap | None) -> float:
        return microseconds(
            lambda: topk.select(
                scores,
                k,
                lengths=lengths,
                order="any",
                index_map=index_map,
                out=(None, out),
            )
        )

    plain, mapped = time_with(None), time_with(pages)
    raw = expected_indices(scores, k)
    if not same_sets(
        out, table.gather(1, raw // page_size) * page_size + raw % page_size
    ):
        sys.exit("error: our result through a page table is wrong")
    return Variation(
        f"Pages of {page_size}", f"{rows:,} x {columns:,}", k, plain, mapped
    )


def page_tables() -> Iterator[Variation]:
    for shape in ((1, 131_072, 2048), (64, 65_536, 512), (128, 131_072, 2048)):
        for page_size in (1, 64):
            yield _page_table(*shape, page_size)


def import_milliseconds() -> float:
    command = [sys.executable, "-c", _IMPORT]
    return 1000 * statistics.median(
        float(subprocess.check_output(command)) for _ in range(5)
    )


def main() -> None:
    print(f"import topk: {import_milliseconds():.0f} ms")
    if not torch.cuda.is_available():
        sys.exit("error: the rest needs a GPU, and torch finds none")
    print(f"Microseconds on {torch.cuda.get_device_name()}:")
    for row in (*host_time(), *page_tables()):
        print(
            f"{row.name}, {row.shape}, k = {row.k}: {row.plain:.2f}, {row.changed:.2f}"
        )


if __name__ == "__main__":
    main()
