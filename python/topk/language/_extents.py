"""Integers that the host can work out from a call's arguments, as a result's width."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

# A number; ("value", "rows" or "columns", an argument's position); or an operation of
# the recorder's, with two extents and the bits in which the kernel computes it.
Extent: TypeAlias = int | tuple[Any, ...]

_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floor_div": lambda a, b: 0 if b == 0 else a // b,
    "min": min,
    "max": max,
}


def extent_of(value: object) -> Extent | None:
    """Of a number or a scalar, or None if only the kernel will know it."""
    if type(value) is int:
        return value
    return getattr(value, "_extent", None)


def position_of(extent: Extent | None) -> int | None:
    """That of the argument which is the extent, if one is, as k usually is."""
    return extent[1] if isinstance(extent, tuple) and extent[0] == "value" else None


def combine(operation: str, a: object, b: object, width: int) -> Extent | None:
    left, right = extent_of(a), extent_of(b)
    if operation not in _OPERATIONS or left is None or right is None:
        return None
    return operation, left, right, width


def evaluate(extent: Extent, arguments: Sequence[Any]) -> int:
    if isinstance(extent, int):
        return extent
    source = extent[0]
    value: int
    if source == "value":
        value = arguments[extent[1]]
    elif source == "columns":
        value = arguments[extent[1]].shape[-1]
    elif source == "rows":
        value = math.prod(arguments[extent[1]].shape[:-1])
    else:
        left, right = evaluate(extent[1], arguments), evaluate(extent[2], arguments)
        value = _OPERATIONS[source](left, right)
        if value < -(2 ** (extent[3] - 1)) or value >= 2 ** (extent[3] - 1):
            raise ValueError(
                f"a result's width goes through {value}, which the kernel's "
                f"{extent[3]} bits cannot hold; annotate the parameter as tl.int64"
            )
    return value
