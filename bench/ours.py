"""Launches our kernels on torch tensors, through Harness.cpp."""

import concurrent.futures
import ctypes
import functools
import multiprocessing
import os
from pathlib import Path
from typing import NamedTuple

import torch

METHODS = ("Guess", "Histogram", "Rank")
ORDERS = ("any", "index", "value")
SCORE_TYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


class Choice(NamedTuple):
    """What the planner's table holds for a shape."""

    method: str
    threads: int
    loads: int
    resident_blocks: int
    rows_per_block: int = 1
    registers: int = 0
    cluster_size: int = 1


class _Matrix(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("row_stride", ctypes.c_int64),
        ("column_stride", ctypes.c_int64),
        ("rows", ctypes.c_int32),
        ("columns", ctypes.c_int32),
    )


_MATRICES = ("scores", "starts", "lengths", "indices", "values", "counts", "kth")


class _Arguments(ctypes.Structure):
    _fields_ = (
        *((name, _Matrix) for name in (*_MATRICES, "trace")),
        ("pad_index", ctypes.c_int32),
        ("unused", _Matrix * 8),
    )


class _Request(ctypes.Structure):
    _fields_ = (
        ("arguments", _Arguments),
        ("score_type", ctypes.c_int32),
        ("order", ctypes.c_int32),
        ("capacity", ctypes.c_int32),
        ("choice", ctypes.c_int32 * len(Choice._fields)),
    )


@functools.cache
def _library() -> ctypes.CDLL:
    build = os.environ.get("TOPK_BUILD_DIR", Path(__file__).parents[1] / "build")
    library = ctypes.CDLL(str(Path(build) / "lib" / "libtopk-bench.so"))
    library.topk_bench_select.restype = ctypes.c_char_p
    return library


def _matrix(tensor: torch.Tensor | None) -> _Matrix:
    if tensor is None:
        return _Matrix(None, 0, 1, 0, 0)
    if tensor.dim() == 1:
        tensor = tensor[:, None]
    return _Matrix(tensor.data_ptr(), tensor.stride(0), 1, *tensor.shape)


class Selection:
    """One selection with its outputs. Calling it launches on torch's stream."""

    def __init__(
        self,
        scores: torch.Tensor,
        k: int,
        *,
        starts: torch.Tensor | None = None,
        lengths: torch.Tensor | None = None,
        order: str = "any",
        values: bool = False,
        trace: bool = False,
        capacity: int = -1,
        choice: Choice | None = None,
    ) -> None:
        rows = len(scores)
        self.indices = scores.new_full((rows, k), -2, dtype=torch.int32)
        self.values = scores.new_empty((rows, k)) if values else None
        self.trace = self.indices.new_empty((rows, 4)) if trace else None
        self._inputs = (scores, starts, lengths)
        tensors = (*self._inputs, self.indices, self.values, None, None, self.trace)
        self._request = _Request(
            _Arguments(*map(_matrix, tensors), -1),
            SCORE_TYPES.index(scores.dtype),
            ORDERS.index(order),
            capacity,
            (METHODS.index(choice.method), *choice[1:]) if choice else (),
        )

    def __call__(self) -> None:
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        if error := _library().topk_bench_select(ctypes.byref(self._request), stream):
            raise RuntimeError(error.decode())


# A score type, rows, columns, k, and a choice in place of the planner's.
Problem = tuple[torch.dtype, int, int, int, Choice | None]


def _launch_each(problems: list[Problem]) -> None:
    def launch(problem: Problem) -> None:
        dtype, rows, columns, k, choice = problem
        scores = torch.zeros(columns, dtype=dtype, device="cuda").expand(rows, -1)
        Selection(scores, k, choice=choice)()

    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(launch, problems))
    torch.cuda.synchronize()


def precompile(groups: list[list[Problem]]) -> None:
    """Loads every kernel that the problems need. Groups should share few."""
    # The driver compiles one kernel at a time in a process, but shares a cache.
    workers = max(1, min(len(groups), (os.cpu_count() or 1) - 2, 12))
    shards = [
        [p for group in groups[i::workers] for p in group] for i in range(workers)
    ]
    with multiprocessing.get_context("spawn").Pool(workers) as pool:
        pool.map(_launch_each, shards)
    _launch_each([problem for shard in shards for problem in shard])
