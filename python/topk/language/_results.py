"""The arrays that a call allocates and returns."""

from typing import Any

from . import _dtypes, _sets
from ._declarations import Declaration
from ._dtypes import DType
from ._extents import Extent, extent_of
from ._matrices import Matrix
from ._mistakes import fail, wrong_type
from ._recording import calls, current
from ._scalars import Operand, to_dtype
from ._sets import Set


def to_width(columns: Operand | None, default: Extent | None = None) -> Extent:
    width = default if columns is None else extent_of(columns)
    if width is None:
        fail(
            "a result needs a width that is known before the launch. Make it from "
            "constants, int arguments and an array's .columns or .rows, with +, -, *, "
            "//, tl.min and tl.max. Under jax.jit, such an int must be static"
        )
    if isinstance(width, int) and not 0 <= width < 2**31:
        fail(f"a result cannot have {width} columns")
    return width


def declare(width: Extent, dtype: DType, name: str) -> Declaration:
    if current().depth:
        fail("a result cannot be made in a branch, a loop or a function of an entry")
    unique = current().declarations.take_name(name)
    return Declaration(unique, to_dtype(dtype), width, is_column=False)


def require_set(set: object) -> None:
    if not isinstance(set, Set):
        wrong_type("Set", set)


def empty(columns: Operand, dtype: DType, *, name: str = "result") -> Matrix:
    """A new array, with a row for each of the kernel's, for the function to return.

    What the kernel does not write is unspecified. A saved program calls it `name`.
    """
    return Matrix(declare(to_width(columns), dtype, name))


def _fill(matrix: Matrix, value: Operand) -> None:
    matrix[_sets.range(matrix.columns)] = value


def full(
    columns: Operand, value: Operand, dtype: DType, *, name: str = "result"
) -> Matrix:
    """Like `empty`, but the kernel first fills it with a value."""
    matrix = empty(columns, dtype, name=name)
    _fill(matrix, value)
    return matrix


def to_row(
    set: Set,
    columns: Operand | None = None,
    *,
    fill: Operand = 0,
    dtype: DType | None = None,
    name: str = "result",
) -> Matrix:
    """A new array, with each entry's score in its column, and `fill` in the others.

    By default it is as wide as the array or the range that the set came from, and has
    the type of the scores.
    """
    require_set(set)
    width, own = to_width(columns, set._span), set.dtype
    wanted = own if dtype is None else to_dtype(dtype)
    matrix = Matrix(declare(width, wanted, name))
    if not (set._fills_its_span and width == set._span):
        _fill(matrix, fill)
    # A key of 16 bits has no type of its own, so it is widened too.
    if wanted is not own or own is _dtypes.uint32:
        set = set.map(lambda e: matrix._to_element(e.score.to(wanted)))
    matrix.store(set)
    return matrix


class Trace(Matrix):
    """A result of four int32 that tells which way each row went.

    They are its last label or 0, the size of its largest compacted set, how many such
    sets overflowed, and how many sweeps read the row.
    """

    def __init__(self) -> None:
        super().__init__(declare(4, _dtypes.int32, "trace"))
        self._write()
        self._trace: Any = calls().trace(self)

    def note(self, label: int) -> None:
        """Labels the path that the row takes. The last label stands."""
        calls().note(self._trace, label)

    def follow_selections(self) -> None:
        """Has each selection label the path that it takes; see docs/contract.md."""
        calls().follow_selections(self._trace)
