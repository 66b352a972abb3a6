"""Sets of entries, and the views of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from ._dtypes import DType
from ._extents import Extent, extent_of
from ._functions import run_nested
from ._mistakes import fail
from ._recording import calls
from ._scalars import Int, Operand, Scalar, dtype_of, wrap
from ._values import Compound


class Entry(Compound):
    """One member of a set."""

    _advice = "use its .score or its .index"

    score: Scalar
    """A Float, an Int or a UInt."""
    index: Int
    """The column that it came from."""

    def __init__(self, score: object, index: object) -> None:
        self.score, self.index = wrap(score), wrap(index)


EntryFunction: TypeAlias = Callable[[Entry], Operand]
"""The kernel may evaluate it any number of times, on any entries. It can compute
scalars, and read matrices and tables."""


def of_entry(function: EntryFunction) -> Callable[[object, object], Operand]:
    """The function, as the recorder calls it."""
    return lambda score, index: run_nested(function, Entry(score, index))


def to_index(index: Operand) -> Operand:
    """Refuses what Python's own indexing would take in another sense."""
    if isinstance(index, (slice, tuple)):
        fail("an index is one integer; see .at, .load and .slice for the rest")
    if isinstance(index, int) and index < 0:
        fail("a negative index does not count from the end; subtract it from the size")
    return index


class Recorded(Compound):
    """An object of the recorder's that has scores or elements of one kind."""

    def __init__(self, recorded: Any) -> None:  # noqa: ANN401
        self._recorded = recorded

    @property
    def _class(self) -> str:
        return f"{type(self).__name__} of {self._recorded.kind}"


class Set(Recorded):
    """Entries with distinct indices, in no order.

    Making one costs nothing: the work is done by whatever consumes it.
    """

    _advice = "use .map or .filter with a function of an entry, as in lambda e: e.score"

    # What the host knows of it gives results their default widths. Every index is below
    # the span, and the set has at most `_bound` entries.
    _span: Extent | None = None
    _bound: Extent | None = None
    _fills_its_span = False

    @property
    def _class(self) -> str:
        return f"Set of {self._recorded.kind}"

    def _subset(self, recorded: object, bound: Extent | None) -> Set:
        subset = Set(recorded)
        subset._span, subset._bound = self._span, bound
        return subset

    def _with_same_indices(self, recorded: object) -> Set:
        twin = self._subset(recorded, self._bound)
        twin._fills_its_span = self._fills_its_span
        return twin

    @property
    def dtype(self) -> DType:
        """The type of an array that holds its scores."""
        return dtype_of(self._recorded.kind, calls().format_of_scores(self))

    def map(self, function: EntryFunction) -> Set:
        """The same indices, with the scores that the function gives for each entry."""
        return self._with_same_indices(calls().map(self, of_entry(function)))

    def filter(self, keep: EntryFunction) -> Set:
        """The entries for which `keep` gives a true Bool."""
        return self._subset(calls().filter(self, of_entry(keep)), self._bound)

    def slice(self, begin: Operand, end: Operand) -> Set:
        """The entries with an index in [begin, end). The others are not even read."""
        return self._subset(
            calls().slice(self, to_index(begin), to_index(end)), self._bound
        )


def whole(set: Set, span: Extent | None) -> Set:
    """Notes that the set has an entry for each index below `span`."""
    set._span = set._bound = span
    set._fills_its_span = True
    return set


def range(n: Operand) -> Set:
    """The indices from 0 up to n, each its own score."""
    return whole(Set(calls().range(n)), extent_of(n))


def compact(set: Set, expect: int = 0) -> Set:
    """The same set, kept on the chip if it fits, which saves reading the row again.

    If it is rarely larger than `expect`, saying so saves memory.
    """
    recorded = calls().compact(set, expect)
    return set._with_same_indices(recorded)


def segments(
    set: Set,
    begin: Operand,
    end: Operand,
    size: Operand,
    identity: Operand,
    combine: Callable[[Scalar, Scalar], Operand],
) -> Set:
    """An entry for each run of `size` indices in [begin, end), numbered from 0.

    Its score combines those of the run. `combine`, such as `tl.max`, should be
    associative and commutative, with this identity.
    """

    def record(a: object, b: object) -> Operand:
        return run_nested(combine, wrap(a), wrap(b))

    return Set(calls().segments(set, begin, end, size, identity, record))
