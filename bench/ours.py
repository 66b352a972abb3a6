"""Launches our kernels on torch tensors, through Harness.cpp."""

import ctypes
import functools
import os
from pathlib import Path
from typing import Any, NamedTuple

import torch

ORDERS = ("any", "index", "value")
SCORE_TYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


class Plan(NamedTuple):
    threads: int
    loads: int
    capacity: int
    sort_capacity: int
    resident_blocks: int
    cluster_size: int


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
    )


class _Request(ctypes.Structure):
    _fields_ = (
        ("arguments", _Arguments),
        ("score_type", ctypes.c_int32),
        ("order", ctypes.c_int32),
        ("capacity", ctypes.c_int32),
        ("plan", ctypes.c_int32 * len(Plan._fields)),
    )


@functools.cache
def _library() -> ctypes.CDLL:
    build = os.environ.get("TOPK_BUILD_DIR", Path(__file__).parents[1] / "build")
    library = ctypes.CDLL(str(Path(build) / "lib" / "libtopk-bench.so"))
    library.topk_bench_plan.restype = ctypes.c_char_p
    library.topk_bench_select.restype = ctypes.c_char_p
    return library


def _call(function: str, *arguments: Any) -> None:  # noqa: ANN401
    if error := getattr(_library(), function)(*arguments):
        raise RuntimeError(error.decode())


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
        plan: Plan | None = None,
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
            tuple(plan or ()),
        )
        if plan is None:
            _call("topk_bench_plan", ctypes.byref(self._request))
        self.plan = Plan(*self._request.plan)

    def __call__(self) -> None:
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        _call("topk_bench_select", ctypes.byref(self._request), stream)
