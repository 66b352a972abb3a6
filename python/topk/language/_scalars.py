"""Scalars, their operators, and the conversions between them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

from . import _dtypes
from ._dtypes import DType
from ._extents import Extent, combine
from ._mistakes import fail, wrong_type
from ._recording import calls
from ._values import Value


def to_dtype(dtype: object) -> DType:
    """The language's own type, for one of any framework's or its name."""
    return _dtypes.BY_NAME.get(_dtypes.name_of(dtype)) or fail(
        f"expected a type such as tl.float32 or matrix.dtype, not {dtype!r}"
    )


def dtype_of(kind: str, format: tuple[int, bool]) -> DType:
    return _dtypes.holding(kind, *format) or fail(
        "no array holds integers of 128 bits; use tl.resize"
    )


def wrap(recorded: Any) -> Any:  # noqa: ANN401
    """The scalar for what the recorder has returned."""
    scalar = object.__new__(_CLASSES[recorded.kind])
    scalar._recorded = recorded
    return scalar


def apply(operation: str, a: Operand, b: Operand) -> Scalar:
    result: Scalar = wrap(getattr(calls(), operation)(a, b))
    if isinstance(result, Int):
        result._extent = combine(operation, a, b, result.width)
    return result


def _kind_of(a: Operand, b: Operand) -> type:
    return type(a if isinstance(a, Scalar) else b)


def _divide(a: Operand, b: Operand) -> Scalar:
    if _kind_of(a, b) in (Int, UInt):
        fail("/ takes Floats; write a // b, or convert with tl.to_float")
    return apply("divide", a, b)


def _floor_divide(a: Operand, b: Operand) -> Scalar:
    if _kind_of(a, b) is Float:
        fail("// takes integers; write tl.floor(a / b)")
    return apply("floor_div" if _kind_of(a, b) is Int else "divide", a, b)


def _modulo(a: Operand, b: Operand) -> Scalar:
    return apply("floor_mod" if _kind_of(a, b) is Int else "remainder", a, b)


def _power(a: Operand, b: Operand) -> Scalar:
    is_square = isinstance(b, (int, float)) and b == 2
    return apply("multiply", a, a) if is_square else apply("pow", a, b)


_Operator: TypeAlias = "Callable[[Scalar, Operand], Scalar]"


def _both_ways(
    operation: str | Callable[[Operand, Operand], Scalar],
) -> tuple[_Operator, _Operator]:
    """An operator, and its form for a number on the left."""

    def forward(a: Operand, b: Operand) -> Scalar:
        return apply(operation, a, b) if isinstance(operation, str) else operation(a, b)

    return forward, lambda b, a: forward(a, b)


def _comparison(operation: str) -> Callable[[Scalar, Operand], Bool]:
    return lambda a, b: Bool(getattr(calls(), operation)(a, b))


def _unary(operation: str) -> Callable[[Scalar], Scalar]:
    return lambda a: wrap(getattr(calls(), operation)(a))


class Scalar(Value):
    """A value that only the kernel will know: a Bool, an Int, a UInt or a Float.

    It has Python's operators, with `&`, `|` and `~` for `and`, `or` and `not`. Kinds
    never mix, and a Python number takes the kind and the width of what it meets.
    Integers wrap, `//` and `%` round down as Python's do, and `x // 0` is 0.
    """

    _recorded: object
    _extent: Extent | None = None

    def __init__(self, value: object) -> None:
        """A constant of this kind, as in `tl.Float(0.5)`."""
        self._recorded = getattr(calls(), type(self).__name__)(value)

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("subtract")
    __mul__, __rmul__ = _both_ways("multiply")
    __truediv__, __rtruediv__ = _both_ways(_divide)
    __floordiv__, __rfloordiv__ = _both_ways(_floor_divide)
    __mod__, __rmod__ = _both_ways(_modulo)
    __pow__, __rpow__ = _both_ways(_power)
    __and__, __rand__ = _both_ways("bitwise_and")
    __or__, __ror__ = _both_ways("bitwise_or")
    __xor__, __rxor__ = _both_ways("bitwise_xor")
    __lshift__, __rlshift__ = _both_ways("shift_left")
    __rshift__, __rrshift__ = _both_ways("shift_right")
    __eq__ = _comparison("eq")  # type: ignore[assignment]
    __ne__ = _comparison("ne")  # type: ignore[assignment]
    __lt__, __le__ = _comparison("lt"), _comparison("le")
    __gt__, __ge__ = _comparison("gt"), _comparison("ge")
    __neg__, __invert__, __abs__ = _unary("negate"), _unary("invert"), _unary("abs")

    def __pos__(self) -> Scalar:
        return self

    def __round__(self, digits: object = None) -> NoReturn:
        self._refuse_number()

    @property
    def width(self) -> int:
        """Its number of bits."""
        return int(calls().format_of(self)[0])

    @property
    def dtype(self) -> DType:
        """The type of an array that holds it."""
        return dtype_of(self._class, calls().format_of(self))

    def item(self) -> Scalar:
        """Itself. Beside one row, as under vmap, a row's own element is a scalar."""
        return self

    def like(self, number: float) -> Scalar:
        """A constant of this kind and width."""
        result: Scalar = wrap(calls().like(self, number))
        return result

    def to(self, dtype: DType) -> Scalar:
        """The value as an element of that type.

        A float is rounded; to become an integer it is clamped to int32, and rounded
        toward zero. An integer wraps. A kernel has no scalars of 8 bits, or integers of
        16, so a wider one holds the result. A float8's range applies on writing.
        """
        dtype = to_dtype(dtype)
        if dtype is _dtypes.bool:
            return self if isinstance(self, Bool) else self != 0
        held = _dtypes.in_kernel(dtype)
        if held.is_float:
            return to_float(
                self if held is dtype else _round_to_float8(self, dtype), held
            )
        integer = _to_integer(self, held)
        if held is dtype:
            return integer
        spare = 24 if dtype.name.endswith("8") else 16
        return (
            as_int(as_uint(integer) << spare >> spare)
            if dtype.name[0] == "u"
            else integer << spare >> spare
        )


def _round_to_float8(x: Scalar, dtype: DType) -> Scalar:
    digits, least = (3, 2**-6) if dtype is _dtypes.float8_e4m3fn else (2, 2**-14)
    x = to_float(x)
    power = float_from_bits(bits_of(x) & 0x7F800000)
    step = apply("min", apply("max", power, least), 2**20) * 2**-digits
    return apply("multiply", Float(calls().rint(x / step)), step)


def _to_integer(x: Scalar, dtype: DType) -> Scalar:
    """`dtype` has 32 or 64 bits."""
    if isinstance(x, Float):
        if dtype is not _dtypes.int32:
            fail(f"a Float converts to tl.int32, but not to {dtype}")
        return to_int(x)
    width, is_unsigned = int(dtype.name[-2:]), dtype.name[0] == "u"
    if isinstance(x, UInt):
        return resize(x, width) if is_unsigned else as_int(resize(x, width))
    x = select(x, 1, 0) if isinstance(x, Bool) else x
    signed = Int(calls().int32(x) if width == 32 else calls().int64(x))
    return as_uint(signed) if is_unsigned else signed


class Bool(Scalar):
    """A truth value, as a comparison gives."""


class Int(Scalar):
    """A signed integer of 32 or 64 bits."""


class UInt(Scalar):
    """An unsigned integer of 16 to 128 bits, such as a key."""


class Float(Scalar):
    """A float of 16 to 64 bits. The narrower ones compute as 32-bit ones."""


_CLASSES = {kind.__name__: kind for kind in (Bool, Int, UInt, Float)}

Operand: TypeAlias = Scalar | float
"""A scalar, or a Python number."""


def to_scalar(value: object) -> Scalar:
    """A scalar as it is, or a number in its own kind."""
    if isinstance(value, Scalar):
        return value
    for number, kind in ((bool, Bool), (int, Int), (float, Float)):
        if isinstance(value, number):
            return kind(value)
    wrong_type("Scalar", value)


def select(test: Operand, a: Operand, b: Operand) -> Scalar:
    """`a if test else b`, in the kernel. Both are computed. `tl.where` is the same."""
    result: Scalar = wrap(calls().select(test, a, b))
    return result


def to_float(x: Operand, dtype: DType = _dtypes.float32) -> Float:
    """The float of that type that is nearest to a scalar of any kind."""
    return Float(calls().to_float(x, to_dtype(dtype)))


def to_int(x: Operand, low: int = -(2**31), high: int = 2**31 - 1) -> Int:
    """A Float clamped to [low, high] and rounded toward zero. NaN gives `low`."""
    return Int(calls().to_int(x, low, high))


def resize(x: Operand, width: int) -> UInt:
    """A UInt extended with zeros, or truncated, to 16, 32, 64 or 128 bits."""
    return UInt(calls().resize(x, width))


def as_int(x: Operand) -> Int:
    """The bits of a UInt as an Int."""
    return Int(calls().as_int(x))


def as_uint(x: Operand) -> UInt:
    """The bits of an Int as a UInt."""
    return UInt(calls().as_uint(x))


def bits_of(x: Operand) -> UInt:
    """The bits of a Float."""
    return UInt(calls().bits_of(x))


def float_from_bits(bits: Operand, dtype: DType | None = None) -> Float:
    """The Float with these bits. One of 16 bits needs its type."""
    return Float(
        calls().float_from_bits(bits, None if dtype is None else to_dtype(dtype))
    )
