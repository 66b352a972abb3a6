"""Functions of scalars. docs/reference/language.md bounds their errors."""

from ._recording import calls
from ._scalars import Bool, Float, Operand, Scalar, UInt, apply, to_scalar, wrap


def abs(x: Operand) -> Scalar:
    """The magnitude. Python's own `abs` works too."""
    return to_scalar(x).__abs__()


def trunc_div(a: Operand, b: Operand) -> Scalar:
    """C++'s `/`. It rounds integers toward zero, and costs less than `//`."""
    return apply("divide", a, b)


def trunc_rem(a: Operand, b: Operand) -> Scalar:
    """C++'s `%`, which has the sign of `a`."""
    return apply("remainder", a, b)


def clamp(x: Operand, low: Operand, high: Operand) -> Scalar:
    """The nearest value to x in [low, high], for any kind of number. A NaN stays."""
    result: Scalar = wrap(calls().clamp(x, low, high))
    return result


def leading_zeros(x: Operand) -> Scalar:
    """The number of an integer's bits that lie above its highest 1."""
    result: Scalar = wrap(calls().leading_zeros(x))
    return result


def isnan(x: Operand) -> Bool:
    """Whether a Float is NaN."""
    return Bool(calls().isnan(x))


def isinf(x: Operand) -> Bool:
    """Whether a Float is an infinity."""
    return Bool(calls().isinf(x))


def isfinite(x: Operand) -> Bool:
    """Whether a Float is neither NaN nor an infinity."""
    return Bool(calls().isfinite(x))


def floor(x: Operand) -> Float:
    """The next whole number downward, as a Float."""
    return Float(calls().floor(x))


def ceil(x: Operand) -> Float:
    """The next whole number upward, as a Float."""
    return Float(calls().ceil(x))


def trunc(x: Operand) -> Float:
    """The next whole number toward zero, as a Float."""
    return Float(calls().trunc(x))


def rint(x: Operand) -> Float:
    """The nearest whole number, as a Float. A half goes to the even one."""
    return Float(calls().rint(x))


def round(x: Operand) -> Float:
    """The nearest whole number, as a Float. A half goes away from zero."""
    return Float(calls().round(x))


def exp(x: Operand) -> Float:
    """e^x, in 32 bits."""
    return Float(calls().exp(x))


def exp2(x: Operand) -> Float:
    """2^x, in 32 bits."""
    return Float(calls().exp2(x))


def expm1(x: Operand) -> Float:
    """e^x - 1, in 32 bits. It keeps its digits near 0."""
    return Float(calls().expm1(x))


def log(x: Operand) -> Float:
    """The natural logarithm, in 32 bits."""
    return Float(calls().log(x))


def log2(x: Operand) -> Float:
    """The logarithm to base 2, in 32 bits."""
    return Float(calls().log2(x))


def log10(x: Operand) -> Float:
    """The logarithm to base 10, in 32 bits."""
    return Float(calls().log10(x))


def log1p(x: Operand) -> Float:
    """log(1 + x), in 32 bits. It keeps its digits near 0."""
    return Float(calls().log1p(x))


def sqrt(x: Operand) -> Float:
    """The square root, in 32 bits."""
    return Float(calls().sqrt(x))


def rsqrt(x: Operand) -> Float:
    """1 / sqrt(x), in 32 bits."""
    return Float(calls().rsqrt(x))


def reciprocal(x: Operand) -> Float:
    """1 / x in less code, for a magnitude from 2^-126 to 2^126."""
    return Float(calls().reciprocal(x))


def sigmoid(x: Operand) -> Float:
    """1 / (1 + e^-x), in 32 bits."""
    return Float(calls().sigmoid(x))


def tanh(x: Operand) -> Float:
    """The hyperbolic tangent, in 32 bits."""
    return Float(calls().tanh(x))


def estimate_exp2(x: Operand) -> Float:
    """2^x in one instruction. It is for bounds: its last bits vary by device."""
    return Float(calls().estimate_exp2(x))


def pow(base: Operand, power: Operand) -> Float:
    """`base ** power`, in 32 bits. `x * x` and `sqrt` cost far less."""
    return Float(calls().pow(base, power))


def fma(a: Operand, b: Operand, c: Operand) -> Float:
    """`a * b + c`, rounded once. Nothing else is ever fused."""
    return Float(calls().fma(a, b, c))


def copysign(magnitude: Operand, sign: Operand) -> Float:
    """The magnitude of the first Float with the sign of the second."""
    return Float(calls().copysign(magnitude, sign))


def at_most(x: Operand, ceiling: Operand) -> Float:
    """x, capped. A pass for high scores computes x only where the ceiling is high."""
    return Float(calls().at_most(x, ceiling))


def philox(seed: Operand, counter: Operand, stream: Operand = 0) -> UInt:
    """64 random bits from three UInts. Rows that share a seed need a stream each."""
    return UInt(calls().philox(seed, counter, stream))
