"""Selects and samples from rows that are split across `torch.distributed`'s ranks.

Importing this does not import torch.
"""

import math
from typing import Literal

from . import _call, _select
from ._collectives import Group, all_gather, locate, width_of
from ._frameworks.base import Array
from ._merge import merge
from ._result import A, Result
from ._sampling.sharded import sample

__all__ = ["sample", "select"]

_NAME = "topk.distributed.select"
_MOST_COLUMNS = 2**31 - 1
# It stays negative when an offset is added, so `merge` still skips it.
_PADDING = -(2**31)


def _check_offset(offset: int | None, width: int, ranks: int) -> int | None:
    if offset is None:
        # No rank's host learns the others' widths.
        if width * ranks > _MOST_COLUMNS:
            raise ValueError(f"offset is needed for {ranks} shards of {width} columns")
        return None
    offset = _call.to_integer("offset", offset)
    if offset < 0 or offset + width > _MOST_COLUMNS:
        most = _MOST_COLUMNS - width
        raise ValueError(f"offset must be from 0 to {most}, but is {offset}")
    return offset


def _check_bounds(name: str, bounds: Array, scores: Array) -> Array:
    """As int64, with the batch's shape."""
    import torch

    if bounds is None:
        return None
    if not isinstance(bounds, torch.Tensor):
        raise TypeError(f"{name} must be a torch.Tensor, not {type(bounds).__name__}")
    framework, batch = _call.begin(scores, "scores"), tuple(scores.shape)[:-1]
    bounds = _call.as_column(framework, name, _call.as_index(framework, bounds), batch)
    if bounds.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"{name} must hold integers, but is {bounds.dtype}")
    if bounds.numel() != math.prod(batch) or bounds.device != scores.device:
        raise ValueError(f"{name} must have one for each row, on {scores.device}")
    return bounds.reshape(-1).long()


def _shift(starts: Array, lengths: Array, offset: Array) -> tuple[Array, Array]:
    """The windows in a shard's own columns. No sum here can wrap."""
    if lengths is not None:
        lengths = lengths.clamp(min=0)
    if starts is None:
        return None, lengths - offset
    if lengths is not None:
        lengths = lengths + starts.clamp(max=0)
    return starts.clamp(min=0) - offset, lengths


def select(
    scores: A,
    k: int,
    *,
    starts: A | None = None,
    lengths: A | None = None,
    order: Literal["any", "index", "value"] = "value",
    largest: bool = True,
    ties: Literal["low", "high"] = "low",
    nan: Literal["high", "low"] = "high",
    offset: int | None = None,
    group: Group = None,
    device: str | None = None,
) -> Result[A]:
    """Gives every rank what `topk.select` would give for the whole rows.

    Each rank selects from its shard, one all-gather exchanges the results, and each
    rank merges them. The host waits for nothing on a GPU, so a CUDA graph can hold the
    call. All ranks must make it, with the same arguments but for their shards' widths
    and offsets. Differentiating the values is an error.

    Args:
        scores: A torch tensor with this rank's columns of every row. Shards follow one
            another in the order of the ranks, and may have any width, even 0.
        k, largest, ties, nan, device: As for `topk.select`.
        starts, lengths: Each row's window, in columns of the whole row.
        order: As for `topk.select`. Even with "any", all ranks get the same order.
        offset: The column at which this shard begins. By default it follows from the
            shards' widths, which takes a second all-gather if there are windows.
        group: The process group. By default it is that of all ranks.

    Raises:
        TypeError, ValueError: For a bad argument, by name.
        topk.Error: If the device or the compiler fails.
    """
    import torch

    from ._undefined import without_derivative

    shard: Array = scores
    rank, ranks = locate("scores", shard, group)
    _call.choose("order", order, _call.ORDERS)
    width = shard.shape[-1]
    begin: Array = _check_offset(offset, width, ranks)
    firsts = _check_bounds("starts", starts, shard)
    sizes = _check_bounds("lengths", lengths, shard)

    if firsts is not None or sizes is not None:
        if begin is None:
            (widths,) = all_gather([width_of(shard)], group)
            begin = widths[:rank, 0].sum()
        firsts, sizes = _shift(firsts, sizes, begin)
    values, indices = _select.select(
        shard.detach(),
        k,
        order="any",
        starts=firsts,
        lengths=sizes,
        largest=largest,
        ties=ties,
        nan=nan,
        pad_index=_PADDING,
        device=device,
    )
    if indices.numel() == 0:
        return Result(without_derivative(_NAME, values, shard), indices)

    if begin is None:
        values, indices, widths = all_gather([values, indices, width_of(shard)], group)
        offsets = widths[:, 0].cumsum(0, dtype=torch.int32) - widths[:, 0]
        indices = indices.movedim(0, -2) + offsets[:, None]
    else:
        values, indices = all_gather([values, indices + begin], group)
        indices = indices.movedim(0, -2)
    values, indices = merge(
        values.movedim(0, -2).flatten(-2),
        indices.flatten(-2),
        k,
        order="index" if order == "any" else order,
        largest=largest,
        ties=ties,
        nan=nan,
        device=device,
    )
    return Result(without_derivative(_NAME, values, shard), indices)
