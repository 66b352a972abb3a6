"""`topk.merge`."""

from typing import Literal

from . import _call
from ._frameworks.base import Array, Launch, Options, dtype_of
from ._result import A, Result, adopt_pair

_NAMES = {"out_values": "out.values", "out_indices": "out.indices"}


def merge(
    values: A,
    indices: A,
    k: int,
    *,
    order: Literal["any", "index", "value"] = "value",
    largest: bool = True,
    ties: Literal["low", "high"] = "low",
    nan: Literal["high", "low"] = "high",
    out: Result[A] | tuple[A, A] | None = None,
    device: str | None = None,
) -> Result[A]:
    """The k best of each row's (value, index) pairs, in one launch.

    It is `select`, with each pair's index in the place of its column. Merging the
    selections from the parts of a row thus gives the selection from the whole row.

    Args:
        values: An array of scores, as for `select`.
        indices: Integers, of the same shape. A pair whose index is negative is
            padding, and is never selected.
        k: At least 1. A row with fewer pairs is padded, with the index -1.
        order, largest, ties, nan, device: As for `select`.
        out: The arrays to write, of the inputs' types. The indices may be int64.

    Raises:
        TypeError, ValueError: For a bad argument, by name, before any launch.
        topk.Error: If the device or the compiler fails.
    """
    scores: Array = values
    labels: Array = indices
    framework = _call.begin(scores, "values")
    shape = tuple(scores.shape)
    if not framework.owns(labels):
        kind = type(labels).__name__
        raise TypeError(f"indices must be an array like values, not {kind}")
    if tuple(labels.shape) != shape:
        raise ValueError(f"indices must be {shape}, but is {tuple(labels.shape)}")
    labels = _call.as_index(framework, labels)
    k = _call.to_count("k", k)

    options: Options = {"values": "number", "indices": "integer"}
    if _call.choose("order", order, _call.ORDERS):
        options["order"] = order
    if _call.choose("ties", ties, ("low", "high")):
        options["ties_high"] = "yes"
    if _call.choose("nan", nan, ("high", "low")):
        options["nan_low"] = "yes"
    if not largest:
        options["smallest"] = "yes"

    if out is None:
        result: Result[Array] = Result(
            framework.empty(scores, (*shape[:-1], k), None),
            framework.empty(labels, (*shape[:-1], k), None),
        )
    else:
        result = adopt_pair(out, framework, shape[:-1], k)
    inputs = {"values": _call.as_rows(scores), "indices": _call.as_rows(labels)}
    outputs = {"out_values": result.values, "out_indices": result.indices}
    if dtype_of(result.indices) == "int64" and dtype_of(labels) == "int32":
        options["out_indices"] = "i64"
    where, overwrites = _call.to_device(device), out is not None
    launch = Launch("merge", options, inputs, outputs, {}, where, overwrites)
    _call.launch(framework, launch, _NAMES)
    result.values, result.indices = outputs["out_values"], outputs["out_indices"]
    return result
