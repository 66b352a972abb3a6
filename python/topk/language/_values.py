"""What all of the kernel's values share: the host can learn nothing from them."""

from typing import Any, NoReturn

from ._mistakes import fail


class Value:
    """Stands for something that only the kernel will know."""

    # NumPy then leaves `numpy.float32(2) * x` to us, and refuses `numpy.exp(x)`.
    __array_ufunc__ = None
    # Or else `x in {1, 2}` would be false, whatever x is.
    __hash__: Any = None

    @property
    def _class(self) -> str:
        """What a message calls it."""
        return type(self).__name__

    def __repr__(self) -> str:
        return f"<{self._class} of a kernel>"

    def __bool__(self) -> NoReturn:
        fail(
            f"only the kernel will know this {self._class}, so Python cannot test it. "
            "Write\n"
            "  a & b, a | b, ~a       for and, or, not, and a < b < c\n"
            "  tl.where(test, a, b)   for a if test else b\n"
            "  tl.min, tl.max         for min and max\n"
            "  tl.when, tl.choose     for if\n"
            "  tl.loop                for while\n"
            "or mark the parameter that it comes from as tl.constexpr"
        )

    def _refuse_number(self) -> NoReturn:
        fail(
            f"only the kernel will know this {self._class}, so Python cannot use it as "
            "a number. Use tl.loop for range, tl.to_int and tl.to_float for int and "
            "float, and the functions of topk.language for those of math; or mark the "
            "parameter that it comes from as tl.constexpr"
        )

    __index__ = __int__ = __float__ = _refuse_number


class Compound(Value):
    """A value that is no scalar, and so has no operators."""

    _advice = "take a scalar from it first"

    def _refuse_operator(self, *others: object) -> NoReturn:
        fail(
            f"this {self._class} has no operators, and no loop over it; {self._advice}"
        )

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse_operator
    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = _refuse_operator
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = _refuse_operator
    __neg__ = __abs__ = __iter__ = _refuse_operator
