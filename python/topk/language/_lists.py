"""Lists: outputs that hold a set's entries side by side."""

from collections.abc import Sequence
from typing import NamedTuple

from . import _dtypes
from ._dtypes import DType
from ._matrices import Matrix
from ._mistakes import fail, wrong_type
from ._recording import calls, current
from ._results import declare, require_set, to_width
from ._scalars import Int, Operand
from ._selections import End, Key, best
from ._sets import EntryFunction, Recorded, Set, of_entry
from ._tables import Table


class Output(NamedTuple):
    """One array of a list. A plain tuple of these three serves too."""

    matrix: Matrix
    element: EntryFunction
    """What an entry writes to it."""
    padding: Operand
    """What fills the slots that no entry takes."""


Outputs = Sequence[tuple[Matrix, EntryFunction, Operand]]


def _record_output(output: object) -> tuple[object, object, object]:
    if not isinstance(output, tuple) or len(output) != 3:
        fail("an output is a tuple of a matrix, a function of an entry, and padding")
    matrix, element, padding = output
    if not isinstance(matrix, Matrix):
        wrong_type("Matrix", matrix)
    matrix._write()
    if matrix.dtype is _dtypes.bool:
        convert = matrix._to_element
        return matrix, of_entry(lambda e: convert(element(e))), convert(padding)
    return matrix, of_entry(element), padding


class Sink(Recorded):
    """A list that can be filled in several steps.

    It is as long as its first output is wide. It drops what comes later, and pads what
    remains. If only some entries of one append fit, which ones is unspecified.
    """

    def __init__(self, whole: Set, outputs: Outputs) -> None:
        """An empty list, which takes subsets of `whole`. Make it outside any branch."""
        super().__init__(calls().sink(whole, [*map(_record_output, outputs)]))
        declarations, width = current().declarations, outputs[0][0]._declaration.columns
        if declarations.list_width is None and not isinstance(width, int):
            declarations.list_width = width

    def sort_by(self, key: Key, ties: End = "low") -> None:
        """Has the list written in an order. It comes before any append.

        The first output must hold int32 or int64.
        """
        calls().sort_by(self, of_entry(key), ties)

    def expand(self, factor: Operand, begin: Operand = 0, end: Operand = 0) -> None:
        """Makes the entry of index i stand for the `factor` indices from i * factor.

        The indices [begin, end) follow the last. It comes before any append.
        """
        calls().expand(self, factor, begin, end)

    def append(self, set: Set) -> None:
        """Adds a set's entries after those already there."""
        calls().append(self, set)


def write_list(
    set: Set,
    indices: Matrix,
    values: Matrix | None = None,
    *,
    padding: Operand = 0,
    sort_by: Key | None = None,
) -> None:
    """Lists a set's indices, padded with -1, and its scores, padded with `padding`.

    Without `sort_by`, such as `tl.highest_first()`, the order may vary between runs,
    and so may the entries that a list too short for them keeps. With it, such a list
    keeps the first in that order.
    """
    require_set(set)
    if not isinstance(indices, Matrix):
        wrong_type("Matrix", indices)
    if indices.dtype not in (_dtypes.int32, _dtypes.int64):
        fail(f"indices must be tl.int32 or tl.int64, not {indices.dtype}")
    if sort_by is not None and set._bound != indices._declaration.columns:
        set = best(set, indices.columns, sort_by)
    outputs = [Output(indices, lambda e: e.index, -1)]
    if values is not None:
        outputs.append(Output(values, lambda e: e.score, padding))
    sink = Sink(set, outputs)
    if sort_by is not None:
        sink.sort_by(sort_by)
    sink.append(set)


class List(NamedTuple):
    """What `to_list` gives. When it is returned, the caller gets one of arrays."""

    values: Matrix
    indices: Matrix


def to_list(
    set: Set,
    width: Operand | None = None,
    *,
    padding: Operand = 0,
    sort_by: Key | None = None,
    index_dtype: DType = _dtypes.int32,
) -> List:
    """New arrays of a set's scores and indices, as `write_list` fills them.

    By default they are as wide as the set can be large, such as the n of its `best`.
    """
    require_set(set)
    columns = to_width(width, set._bound)
    indices = Matrix(declare(columns, index_dtype, "indices"))
    values = Matrix(declare(columns, set.dtype, "values"))
    write_list(set, indices, values, padding=padding, sort_by=sort_by)
    return List(values, indices)


def to_indices(
    set: Set,
    width: Operand | None = None,
    *,
    sort_by: Key | None = None,
    dtype: DType = _dtypes.int32,
) -> Matrix:
    """`to_list`, for the indices alone."""
    require_set(set)
    indices = Matrix(declare(to_width(width, set._bound), dtype, "indices"))
    write_list(set, indices, sort_by=sort_by)
    return indices


class Groups(NamedTuple):
    """Where `write_groups` has put the bins, whether or not the outputs have room."""

    size: Int
    """The slots that all bins take, padding included."""
    starts: Table
    """Each bin's first slot, and then `size`."""


def write_groups(
    set: Set,
    bins: int,
    bin: EntryFunction,
    block_size: Operand,
    outputs: Outputs,
    heads: Outputs = (),
) -> Groups:
    """Lists the entries of bin 0 in order of index, then of bin 1, for up to 4096 bins.

    Each bin is padded to whole blocks of `block_size` slots. Each of `heads` has a
    column for each block, which the block's first entry fills.
    """
    lists = [[*map(_record_output, each)] for each in (outputs, heads)]
    size, starts = calls().write_groups(set, bins, of_entry(bin), block_size, *lists)
    return Groups(Int(size), Table(starts))
