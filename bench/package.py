"""What the Python package costs: a call's host time, a fused map, and the import."""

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


def _host_time_of_jit(rows: int, columns: int, k: int) -> Variation:
    scores = torch.randn(rows, columns, device="cuda")
    # The host's speed drifts, so the two take turns.
    rounds = [
        (
            _host_microseconds(lambda: topk.select(scores, k)),
            _host_microseconds(lambda: _select_in_python(scores, k)),
        )
        for _ in range(9)
    ]
    shipped, own = map(statistics.median, zip(*rounds, strict=True))
    name = "Host time: `topk.select`, then the same under `topk.jit`"
    return Variation(name, f"{rows:,} x {columns:,}", k, shipped, own)


def host_time() -> Iterator[Variation]:
    for shape in ((128, 256, 8), (64, 4096, 512), (8, 151_936, 50)):
        yield _host_time(*shape)
        yield _host_time_of_jit(*shape)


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
