"""`topk.select`."""

from dataclasses import dataclass
from typing import Any, Literal

from . import _call
from ._axis import Axis
from ._frameworks.base import Array, Arrays, Launch
from ._result import A, Result, adopt


@dataclass(kw_only=True)
class IndexMap:
    """Turns a selected index i into the one that is written, in the same launch.

    The steps are pools, the table and the offsets, each if it is given. The arrays
    hold integers, and all but `table` and `table_bounds` have one for each row.
    """

    pool_size: int = 1
    """i becomes the `pool_size` indices from `i * pool_size` up."""
    tails: Array | None = None
    """Modulo `pool_size`, how many indices past the window follow the last pool."""
    table: Array | None = None
    """i becomes `table[request, start + i // page_size] * page_size + i % page_size`,
    or the pad index where the table has no page, or a negative one."""
    page_size: int = 1
    table_rows: Array | None = None
    """Each row's request. By default it is `row // next_n`."""
    table_bounds: Array | None = None
    """In place of `table_rows`: request r has the rows from element r to r + 1."""
    table_starts: Array | None = None
    """Each row's `start`. By default it is 0."""
    offsets: Array | None = None
    """What is added to each row's indices."""


_NAMES = {"ks": "row_k"}
_NAMES_WITH_OUT = _NAMES | {
    name: f"out.{name}"
    for name in ("values", "indices", "raw_indices", "counts", "kth", "trace")
}


def _add_map(index_map: IndexMap, inputs: Arrays, options: dict[str, int]) -> None:
    if not isinstance(index_map, IndexMap):
        kind = type(index_map).__name__
        raise TypeError(f"index_map must be a topk.IndexMap, not {kind}")
    if index_map.table_rows is not None and index_map.table_bounds is not None:
        raise ValueError("table_rows and table_bounds cannot both be given")
    bounds = index_map.table_bounds
    if bounds is not None and getattr(bounds, "ndim", 1) != 1:
        bounds = bounds.reshape(-1)
    inputs.update(
        tails=index_map.tails,
        table=index_map.table,
        table_rows=index_map.table_rows,
        table_bounds=bounds,
        table_starts=index_map.table_starts,
        offsets=index_map.offsets,
    )
    pool = _call.to_count("pool_size", index_map.pool_size)
    tail = 0 if index_map.tails is None else pool - 1
    options.update(
        page_size=index_map.page_size,
        pool_size=pool,
        width=_call.to_count("k * pool_size", options["width"] * pool + tail),
    )


def select(
    scores: A,
    k: int,
    *,
    dim: int = -1,
    starts: A | None = None,
    lengths: A | None = None,
    order: Literal["any", "index", "value"] = "value",
    largest: bool = True,
    ties: Literal["low", "high"] = "low",
    nan: Literal["high", "low"] = "high",
    values: bool = True,
    out: Result[A] | tuple[A | None, A] | None = None,
    device: str | None = None,
    ends: A | None = None,
    next_n: int = 1,
    divisor: int = 1,
    row_k: A | None = None,
    relative: bool = False,
    index_dtype: Literal["int32", "int64"] = "int32",
    pad_index: int = -1,
    index_map: IndexMap | None = None,
    raw_indices: bool = False,
    counts: bool = False,
    kth: bool = False,
    trace: bool = False,
) -> Result[A]:
    """The first k entries of each row under a stable sort, best first, in one launch.

    A row with fewer than k entries is padded. Under torch, `values` and `kth` carry
    their gradients.

    Args:
        scores: A torch, CuPy, JAX or NumPy array of integers or floats, of 8 to 64
            bits.
        k: At least 1. It may exceed the number of columns.
        dim: The dimension that holds each row's entries, and then its results. The
            results are views whose k entries lie side by side in memory.
        starts: Where each row's window begins. Like `lengths`, `ends` and `row_k`,
            it holds an integer for each row, and any value is clamped.
        lengths: The length of each row's window.
        order: The order of a row's results. "any" is the fastest, but may vary
            between runs.
        largest: Whether higher scores are better.
        ties: Whether the lower or the higher index wins among equal scores.
        nan: Whether NaN lies above +inf or below -inf.
        values: Whether to return the selected scores. Pools have none.
        out: The arrays to write. Its `values` and `indices` take the place of the
            arguments `values` and `index_dtype`.
        device: Where host arrays run: "cpu", or "emulator" or "emulator:sm_XX" to check
            a GPU's kernel. The default is TOPK_DEVICE, or else "cpu". Other arrays are
            selected on their own GPU.
        ends: In place of `lengths`, where each window ends.
        next_n: The rows that share an element of `lengths` or `ends`. The last has
            all of it, and each other one less than the next.
        divisor: What each row's length or end is then divided by.
        row_k: Each row's own k, up to `k`.
        relative: Whether indices count from the window's begin, not from column 0.
        index_dtype: The type of the indices.
        pad_index: The index that pads a short row.
        index_map: Pools, a page table and offsets to apply to the indices.
        raw_indices, counts, kth, trace: Whether to return these too; see `Result`.

    Raises:
        TypeError, ValueError: For a bad argument, by name, before any launch.
        topk.Error: If the device or the compiler fails.
    """
    rows: Array = scores
    framework = _call.begin(rows, "scores")
    axis, given = None, out
    if type(dim) is not int or dim != -1:
        axis = Axis(framework, dim, rows.ndim)
        if axis.is_last:
            axis = None
        else:
            rows = axis.move_last(rows)
            out = None if out is None else axis.stand_in(out)
    batch = tuple(rows.shape)[:-1]
    if len(batch) > 1:
        has_pools = getattr(index_map, "pool_size", 1) != 1
        rows = _call.as_rows(rows) if has_pools else _call.as_scores(framework, rows)

    # What is at its default is left out, since each step shows in the host time.
    inputs = {"scores": rows}
    options: dict[str, Any] = {
        "width": _call.to_count("k", k),
        "order": _call.BY_VALUE,
    }
    if order != "value":
        options["order"] = _call.choose("order", order, _call.ORDERS)
    if starts is not None:
        inputs["starts"] = starts
    if lengths is not None:
        inputs["lengths"] = lengths
    if ends is not None:
        if lengths is not None:
            raise ValueError("lengths and ends cannot both be given")
        inputs["ends"] = ends
    if row_k is not None:
        inputs["ks"] = row_k
    if ties != "low":
        options["ties_high"] = _call.choose("ties", ties, ("low", "high"))
    if nan != "high":
        options["nan_low"] = _call.choose("nan", nan, ("high", "low"))
    if index_dtype != "int32":
        _call.choose("index_dtype", index_dtype, ("int32", "int64"))
    if largest is not True and not _call.to_flag("largest", largest):
        options["smallest"] = 1
    if relative:
        options["relative_indices"] = 1
    if next_n != 1 or divisor != 1:
        options.update(next_n=next_n, divisor=divisor)
    if index_map is not None:
        _add_map(index_map, inputs, options)
        values = values and options["pool_size"] == 1

    shape = (*batch, options["width"])
    if out is None:
        result: Result[Array] = Result(
            framework.empty(rows, shape, None) if values else None,
            framework.empty(rows, shape, index_dtype),
        )
    else:
        result = adopt(out, framework)
    outputs = {"indices": result.indices, "values": result.values}
    # A pair has none of these.
    if result is out:
        outputs["raw_indices"], outputs["counts"] = result.raw_indices, result.counts
        outputs["kth"], outputs["trace"] = result.kth, result.trace
    added = {}
    if raw_indices and result.raw_indices is None:
        added["raw_indices"] = framework.empty(result.indices, shape, None)
    if counts and result.counts is None:
        added["counts"] = framework.empty(rows, batch, "int32")
    if kth and result.kth is None:
        added["kth"] = framework.empty(rows, batch, None)
    if trace and result.trace is None:
        added["trace"] = framework.empty(rows, (*batch, 4), "int32")
    if added:
        outputs.update(added)
    if len(batch) > 1:
        _call.match_batch(framework, batch, inputs, outputs, next_n, _NAMES_WITH_OUT)
    where, overwrites = None if device is None else str(device), out is not None
    scalars = _call.USUAL_PADDING
    if pad_index != -1:
        scalars = {"pad_index": _call.to_integer("pad_index", pad_index)}
    launch = Launch("select", options, inputs, outputs, scalars, where, overwrites)
    _call.launch(framework, launch, _NAMES_WITH_OUT if overwrites else _NAMES)
    # Only now, so that a refused call leaves `out` as it was.
    result.indices, result.values = outputs["indices"], outputs["values"]
    for name in added:
        setattr(result, name, outputs[name])
    return result if axis is None else axis.move_back(result, given)
