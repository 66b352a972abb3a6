"""Reductions of a set's scores. Each gives the same bits on every device."""

from typing import NamedTuple

from ._recording import calls
from ._scalars import Float, Int, Operand, Scalar, apply, wrap
from ._sets import Set


def count(set: Set) -> Int:
    """The number of entries."""
    return Int(calls().count(set))


def sum(set: Set) -> Scalar:
    """The sum of the scores. Integers wrap, and floats are rounded about once."""
    result: Scalar = wrap(calls().sum(set))
    return result


def mean(set: Set) -> Float:
    """The mean of a set of Floats, or NaN if it is empty."""
    return Float(calls().mean(set))


def min(a: Set | Operand, b: Operand | None = None) -> Scalar:
    """The lowest score of a set, or the lower of two scalars. `tl.minimum` is the same.

    Of a set it is NaN if any score is. Of two scalars it ignores one NaN.
    """
    return _extreme("min", a, b)


def max(a: Set | Operand, b: Operand | None = None) -> Scalar:
    """The highest score of a set, or the higher of two scalars. So is `tl.maximum`.

    Of a set it is NaN if any score is. Of two scalars it ignores one NaN.
    """
    return _extreme("max", a, b)


def _extreme(operation: str, a: Set | Operand, b: Operand | None) -> Scalar:
    if b is not None:
        return apply(operation, a, b)  # type: ignore[arg-type]
    result: Scalar = wrap(getattr(calls(), f"{operation}imum")(a))
    return result


class SumExp(NamedTuple):
    """All that a softmax needs of its set."""

    peak: Float
    """The highest score."""
    total: Float
    """The sum of e^((score - peak) * scale)."""


def sum_exp(set: Set, scale: Operand = 1) -> SumExp:
    """The peak and the total of a softmax, nearly always in one read.

    `scale`, one over the temperature, must be from 2^-126 to 2^126.
    """
    return SumExp(*map(Float, calls().sum_exp(set, scale)))


def log_sum_exp(set: Set) -> Float:
    """The logarithm of the sum of e^score, or -inf if the set is empty."""
    return Float(calls().log_sum_exp(set))


def part_of_sum_exp(part: Set, peak: Operand, scale: Operand = 1) -> Float:
    """One part's share of a `sum_exp` that is split, as over GPUs, in 64 bits."""
    return Float(calls().part_of_sum_exp(part, peak, scale))


def sum_exp_of_parts(parts: Operand, peak: Operand, scale: Operand = 1) -> SumExp:
    """The whole set's `sum_exp`, from the sum of its parts' shares."""
    return SumExp(*map(Float, calls().sum_exp_of_parts(parts, peak, scale)))
