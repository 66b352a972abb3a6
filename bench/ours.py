"""Launches our kernels on torch tensors, through Harness.cpp."""

import concurrent.futures
import ctypes
import functools
import multiprocessing
import os
from pathlib import Path
from typing import NamedTuple

import torch

METHODS = ("Guess", "Histogram", "Rank", "Bracket", "Radix", "Network")
# In the order of topk_type, from 1 on, each with its word in an option.
TYPES = {
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
    torch.int32: "i32",
}


class Choice(NamedTuple):
    """A schedule in place of the planner's."""

    method: str
    threads: int
    loads: int
    resident_blocks: int
    rows_per_block: int = 1
    registers: int = 0
    cluster_size: int = 1
    # The table leaves the rest to the planner.
    grid: int = 0
    capacity: int = -1
    sort_capacity: int = -1
    long_sorts: int = -1


TABLE_FIELDS = Choice._fields.index("grid")


class _Argument(ctypes.Structure):
    """A topk_argument."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_int64),
        ("matrix", ctypes.c_int64 * 5),
        ("integer", ctypes.c_int64),
        ("real", ctypes.c_double),
    )


_GET_WORKSPACE = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)


@functools.cache
def _library() -> ctypes.CDLL:
    build = os.environ.get("TOPK_BUILD_DIR", Path(__file__).parents[1] / "build")
    library = ctypes.CDLL(str(Path(build) / "lib" / "libtopk-bench.so"))
    library.topk_bench_launch.restype = ctypes.c_char_p
    return library


def _matrix(name: str, tensor: torch.Tensor) -> _Argument:
    if tensor.dim() == 1:
        tensor = tensor[:, None]
    matrix = (tensor.data_ptr(), *tensor.shape, *tensor.stride())
    return _Argument(name.encode(), list(TYPES).index(tensor.dtype) + 1, matrix)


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
        self.workspace = scores.new_empty(0, dtype=torch.uint8)
        self._tensors = {
            "scores": scores,
            "starts": starts,
            "limits": lengths,
            "indices": self.indices,
            "values": self.values,
            "trace": self.trace,
        }
        arguments = [_matrix(*x) for x in self._tensors.items() if x[1] is not None]
        arguments.append(_Argument(b"pad_index", integer=-1))

        windows = starts is not None or lengths is not None
        flags = {"windows": windows, "values": values, "reports": trace}
        flags["strided_columns"] = scores.stride(1) != 1
        options = [f"score_type={TYPES[scores.dtype]}", f"order={order}"]
        options += [f"{name}=yes" for name, is_set in flags.items() if is_set]
        fields = (METHODS.index(choice.method), *choice[1:]) if choice else ()
        self._request = (
            f"select({', '.join(options)})".encode(),
            (_Argument * len(arguments))(*arguments),
            ctypes.c_size_t(len(arguments)),
            (ctypes.c_int32 * len(fields))(*fields) if choice else None,
            capacity if capacity >= 0 else 2**31 - 1,
        )

    def _get_workspace(self, size: int) -> int:
        if len(self.workspace) < size:
            self.workspace = self.workspace.new_empty(size)
        return int(self.workspace.data_ptr())

    def __call__(self) -> None:
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        allocate = _GET_WORKSPACE(self._get_workspace)
        if error := _library().topk_bench_launch(*self._request, stream, allocate):
            raise RuntimeError(error.decode())


class Problem(NamedTuple):
    """All that decides a selection's kernel."""

    dtype: torch.dtype
    rows: int
    columns: int
    k: int
    choice: Choice | None = None
    order: str = "any"
    values: bool = False


def _launch_each(problems: list[Problem]) -> None:
    def launch(problem: Problem) -> None:
        dtype, rows, columns, k, choice, order, values = problem
        scores = torch.zeros(columns, dtype=dtype, device="cuda").expand(rows, -1)
        Selection(scores, k, choice=choice, order=order, values=values)()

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
