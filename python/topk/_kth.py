"""`topk.kth`."""

from collections.abc import Sequence
from typing import Literal

from . import _call
from ._frameworks.base import Options
from ._result import A, Result
from ._statistics import Dims, Reduction, read_queries


def kth(
    scores: A,
    k: int | Sequence[int] | A,
    *,
    dim: Dims = -1,
    largest: bool = True,
    ties: Literal["low", "high"] = "low",
    nan: Literal["high", "low", "skip"] = "high",
    keepdims: bool = False,
    device: str | None = None,
) -> Result[A]:
    """The k-th best entry along `dim`, and its int32 index: the last of `select`'s k.

    The results have the dimensions of `k`, and then those that are not reduced.

    Args:
        scores: As for `select`.
        k: From 1 to the length of a row: a number, a list or an array. If a row has no
            such entry, for a k on the GPU or for skipped NaNs, the index is -1, and the
            value NaN or, for integers, 0.
        dim: One dimension or several, or None for all. An index counts through several
            as if they were flattened, in the order given.
        largest: Whether the largest entry is the first, or the smallest.
        ties: Whether the lower or the higher index comes first among equal scores.
        nan: Whether NaN lies above every number or below, or is left out.
        keepdims: Whether the reduced dimensions stay, with an extent of 1.
        device: As for `select`.

    Raises:
        TypeError, ValueError: For a bad argument, by name, before any launch.
        topk.Error: If the device or the compiler fails.
    """
    rows = Reduction(scores, dim, keepdims, device)
    if rows.columns == 0:
        raise ValueError("scores has empty rows, which have no k-th entry")
    ks = read_queries(
        rows.framework,
        "k",
        k,
        lambda each: _call.between("k", each, 1, rows.columns),
        are_integers=True,
    )
    options: Options = {} if _call.to_flag("largest", largest) else {"smallest": "yes"}
    if _call.choose("ties", ties, ("low", "high")):
        options["ties_high"] = "yes"
    if _call.choose("nan", nan, ("high", "low", "skip")):
        options["nan_low" if nan == "low" else "skip_nan"] = "yes"
    return Result(
        *rows.launch("kth", options, ks, {"values": None, "indices": "int32"})
    )
