"""A kernel's arrays. No access leaves one, and a kernel writes only its own row."""

from __future__ import annotations

from typing import NoReturn

from . import _dtypes
from ._declarations import Declaration
from ._dtypes import DType
from ._extents import Extent, extent_of
from ._mistakes import fail
from ._recording import calls, current
from ._scalars import Int, Operand, Scalar, select, to_scalar, wrap
from ._sets import Recorded, Set, to_index, whole

_LAST_COLUMN = 2**63 - 1


def row() -> Int:
    """The number of the row that the kernel works on."""
    return Int(calls().row())


def _known_on_host(recorded: object, extent: Extent) -> Int:
    scalar = Int(recorded)
    scalar._extent = extent
    return scalar


def _first() -> Declaration:
    return current().declarations.matrices[0]


class Window(Set):
    """The columns [begin, end) of a row, as `Matrix.load` gives them."""

    begin: Int
    """Like `end`, it is clamped to the row."""
    end: Int


class Matrix(Recorded):
    """An array, whose last dimension gives its columns and the others its rows.

    The kernel runs once for each row of its first array. All of those rows share a
    vector, unless it is read with `item` or written: then each has one element of it.
    """

    _advice = "matrix.load() gives its row as a set, which has .map and .filter"

    def __init__(self, declaration: Declaration) -> None:
        declaration.recorded = calls().matrix(declaration.name, declaration.dtype)
        super().__init__(declaration.recorded)
        self._declaration = declaration
        current().declarations.matrices.append(declaration)

    @property
    def _class(self) -> str:
        return f"Matrix of {self._recorded.kind}"

    @property
    def dtype(self) -> DType:
        """The type of its elements."""
        return self._declaration.dtype

    @property
    def rows(self) -> Int:
        """Its number of rows in this launch."""
        own = self._declaration
        position = _first().position if own.position is None else own.position
        self._use_as(is_column=False)
        return _known_on_host(calls().rows(self), ("rows", position))

    @property
    def columns(self) -> Int:
        """Its number of columns in this launch."""
        self._use_as(is_column=False)
        return _known_on_host(calls().columns(self), self._declaration.columns)

    @property
    def shape(self) -> NoReturn:
        """An error: a kernel sees only `rows` and `columns`."""
        fail("a matrix has no shape; use its .rows and .columns")

    def require(
        self,
        *,
        rows: int | str | None = None,
        columns: Int | int | str | None = None,
        strided: bool = False,
        optional: bool = False,
    ) -> None:
        """Has every launch check the shape of an argument.

        Args:
            rows: A number, or a name or a formula as in docs/language.md.
            columns: The same, or another argument's `columns`.
            strided: Whether its columns need not be adjacent, which is slower.
                Otherwise such an input is copied, and such an output refused.
            optional: Whether a launch of the saved program may leave it out.
        """
        own = self._declaration
        if own.position is None:
            fail("only an argument can have requirements, and this is a result")
        if not isinstance(rows, (int, str, type(None))):
            fail("rows must be a number, a name or a formula")
        if isinstance(columns, str):
            own.required["columns"] = columns
        elif columns is not None:
            extent = extent_of(columns)
            if extent is None or not (
                isinstance(extent, int) or extent[0] == "columns"
            ):
                fail("columns must be a number, a name, or another argument's columns")
            own.columns = extent
        flags = {"strided": bool(strided), "optional": bool(optional)}
        own.required |= {name: True for name, is_set in flags.items() if is_set}
        if rows is not None:
            own.required["rows"] = rows

    def _use_as(self, is_column: bool) -> None:
        own = self._declaration
        if own.is_column is None:
            own.is_column = is_column
        if own.is_column != is_column:
            fail(
                f"{own.name} is used both as a row and as an element for each row; "
                "give it as many dimensions as the first array has"
            )
        if is_column:
            own.columns = 1

    def _require_readable(self) -> None:
        if self._declaration.position is None:
            fail(
                "a result cannot be read; keep the set or the scalar that went into it"
            )

    def _own_row(self) -> Operand:
        self._use_as(is_column=False)
        if self._declaration.ndim == 1 < _first().ndim:
            return 0
        self._declaration.has_own_rows = True
        return row()

    def _write(self) -> None:
        own = self._declaration
        if own.position is not None:
            # Rows cannot share what they write, so a vector must be a column. An array
            # of more dimensions is one unless it has been read as a matrix.
            lacks_columns = own.ndim == _first().ndim - 1
            self._use_as(
                lacks_columns and (own.ndim == 1 or own.is_column is not False)
            )
        own.is_written = own.has_own_rows = True

    def _to_element(self, value: Operand) -> Operand:
        """A bool's byte must be 0 or 1."""
        if self.dtype is not _dtypes.bool:
            return value
        return select(to_scalar(value).to(_dtypes.bool), 1, 0)

    def _gather(self, row: Operand, column: Operand, otherwise: Operand) -> Scalar:
        self._require_readable()
        value: Scalar = wrap(calls().at(self, row, column, otherwise))
        return value != 0 if self.dtype is _dtypes.bool else value

    def at(self, row: Operand, column: Operand, otherwise: Operand = 0) -> Scalar:
        """An element of any row, or `otherwise` if there is none."""
        self._use_as(is_column=False)
        return self._gather(row, column, otherwise)

    def __getitem__(self, column: Operand) -> Scalar:
        """An element of the kernel's row, or 0 if there is none."""
        return self._gather(self._own_row(), to_index(column), 0)

    def item(self) -> Scalar:
        """The kernel's own element of an array that has one for each row."""
        own = self._declaration
        self._use_as(is_column=own.ndim < _first().ndim)
        own.columns, own.has_own_rows = 1, True
        return self._gather(row(), 0, 0)

    def load(
        self,
        begin: Operand | None = None,
        end: Operand | None = None,
        *,
        row: Operand | None = None,
    ) -> Window:
        """The kernel's row, or another, as a set. Its bounds are clamped to the row."""
        self._require_readable()
        self._use_as(is_column=False)
        entries, *bounds = calls().load(
            self,
            self._own_row() if row is None else row,
            0 if begin is None else to_index(begin),
            _LAST_COLUMN if end is None else to_index(end),
        )
        window = Window(entries)
        window.begin, window.end = map(Int, bounds)
        whole(window, self._declaration.columns)
        window._fills_its_span = begin is None and end is None and row is None
        return window

    def store(self, set: Set) -> None:
        """Writes each entry's score to its column of the kernel's row.

        The scores must have the matrix's type. The other columns keep their contents.
        """
        self._write()
        if self.dtype is _dtypes.bool and isinstance(set, Set):
            set = set.map(lambda e: self._to_element(e.score))
        calls().store(self, set)

    def write(self, column: Operand, value: Operand) -> None:
        """Writes one column of the kernel's row, if the matrix has it."""
        self._write()
        calls().write(self, column, self._to_element(value))

    def __setitem__(self, where: Operand | Set, value: Operand) -> None:
        """Writes a scalar to one column, or to the column of each entry of a set."""
        if not isinstance(where, Set):
            self.write(to_index(where), value)
            return
        if not isinstance(value, Scalar):
            value = wrap(getattr(calls(), self._recorded.kind)(value))
        self.store(where.map(lambda _: self._to_element(value)))


class FixedMatrix(Matrix):
    """As a parameter's annotation, has a kernel compiled for each number of columns.

    That makes short rows, such as a router's, much faster.
    """

    @property
    def columns(self) -> int:  # type: ignore[override]
        """Its number of columns, which is a constant."""
        self._use_as(is_column=False)
        assert isinstance(self._declaration.columns, int)
        return self._declaration.columns
