"""`topk.select_blocks`."""

from typing import Literal

from . import _call
from ._frameworks.base import Array, Arrays, Launch, Options, Scalars, dtype_of
from ._result import A, Result, adopt_pair

_NAMES_WITH_OUT = {"values": "out.values", "indices": "out.indices"}


def _to_kept(name: str, blocks: int, k: int) -> int:
    blocks = _call.to_integer(name, blocks)
    if blocks < 0:
        raise ValueError(f"{name} must be at least 0, but is {blocks}")
    return min(blocks, k)


def select_blocks(
    scores: A,
    k: int,
    block_size: int,
    *,
    first: int = 1,
    recent: int = 1,
    starts: A | None = None,
    lengths: A | None = None,
    order: Literal["any", "index", "value"] = "index",
    values: bool = True,
    out: Result[A] | tuple[A | None, A] | None = None,
    device: str | None = None,
) -> Result[A]:
    """The k best blocks of each row, each scored by its maximum, in one launch.

    The indices are int32, and number the blocks from the window's begin. The last block
    may be short. NaN is the highest score, and of equal blocks the lower wins. A row
    with fewer than k blocks is padded with -1.

    Args:
        scores: As for `select`.
        k: At least 1. The blocks that are always kept count toward it.
        block_size: The columns of a block. Each size is a kernel of its own.
        first: How many of the first blocks are always kept, up to k.
        recent: How many of the last blocks are always kept, up to what `first` leaves.
        starts, lengths: Each row's window, in columns, as for `select`.
        order: As for `select`. With "value", all k are sorted by their maxima.
        values: Whether to return the blocks' maxima.
        out: The arrays to write. Its `values` takes the place of that argument, and
            its `indices` may be int64.
        device: As for `select`.

    Raises:
        TypeError, ValueError: For a bad argument, by name, before any launch.
        topk.Error: If the device or the compiler fails.
    """
    rows: Array = scores
    framework = _call.begin(rows, "scores")
    batch = tuple(rows.shape)[:-1]
    k = _call.to_count("k", k)
    scalars: Scalars = {
        "first": _to_kept("first", first, k),
        "recent": _to_kept("recent", recent, k),
    }
    options: Options = {
        "scores": "number",
        "block_size": _call.to_count("block_size", block_size),
    }
    if _call.choose("order", order, _call.ORDERS):
        options["order"] = order
    inputs: Arrays = {"scores": _call.as_rows(rows)}
    for name, bounds in (("starts", starts), ("lengths", lengths)):
        if bounds is not None:
            options[name] = "integer"
            inputs[name] = _call.as_column(framework, name, bounds, batch)

    if out is None:
        result: Result[Array] = Result(
            framework.empty(rows, (*batch, k), None) if values else None,
            framework.empty(rows, (*batch, k), "int32"),
        )
    else:
        result = adopt_pair(out, framework, batch, k)
    if result.values is not None:
        options["values"] = "yes"
    outputs = {"indices": result.indices, "values": result.values}
    if out is not None and dtype_of(result.indices) == "int64":
        options["indices"] = "i64"
    where, overwrites = _call.to_device(device), out is not None
    launch = Launch(
        "select_blocks", options, inputs, outputs, scalars, where, overwrites
    )
    _call.launch(framework, launch, _NAMES_WITH_OUT if overwrites else {})
    result.values, result.indices = outputs["values"], outputs["indices"]
    return result
