"""Tables and histograms: small arrays on the chip."""

from typing import NamedTuple

from ._recording import calls
from ._scalars import Int, Operand, Scalar, wrap
from ._selections import End, Key, of_key
from ._sets import EntryFunction, Recorded, Set, of_entry, to_index


class Table(Recorded):
    """Scalars by index, which a function of an entry can read too."""

    _advice = "read an element with table[index]"

    def at(self, index: Operand, otherwise: Operand = 0) -> Scalar:
        """An element, or `otherwise` if there is none."""
        result: Scalar = wrap(calls().element(self, index, otherwise))
        return result

    def __getitem__(self, index: Operand) -> Scalar:
        """An element, or 0 if there is none."""
        return self.at(to_index(index))

    def find(self, value: Operand) -> Int:
        """The lowest index of a 32-bit integer, or -1. It takes only a few steps."""
        return Int(calls().find(self, value))


def tabulate(set: Set, size: int) -> Table:
    """A table of up to 8192 elements, each the score with its index, or else 0."""
    return Table(calls().tabulate(set, size))


class Ranking(NamedTuple):
    """Entries in order. The tables hold 0 from `count` on."""

    scores: Table
    indices: Table
    count: Int  # type: ignore[assignment]


def ranking(
    set: Set,
    n: Operand,
    key: Key | None = None,
    ties: End = "low",
    *,
    size: int | None = None,
) -> Ranking:
    """What `best` chooses, in order, but no more than `size` entries, up to 1024.

    `size` is a constant. It is needed only if n is not.
    """
    most = n if size is None else size
    scores, indices, count = calls().ranking(set, n, most, of_key(key), ties)
    return Ranking(Table(scores), Table(indices), Int(count))


class Histogram(Recorded):
    """A total for each bin, which `scan` and `totals` take."""


class Sums(Recorded):
    """A histogram's running totals, which `search` takes."""


def histogram(
    set: Set, bins: int, bin: EntryFunction, weight: EntryFunction | None = None
) -> Histogram:
    """Counts the entries in each of up to 1024 bins, or sums an Int for each.

    `bin` gives an Int, and an entry outside [0, bins) is left out. A weight must not be
    negative, nor the total overflow.
    """
    weigh = None if weight is None else of_entry(weight)
    return Histogram(calls().histogram(set, bins, of_entry(bin), weigh))


def totals(bins: Histogram) -> Table:
    """The total of each bin."""
    return Table(calls().totals(bins))


def scan(bins: Histogram) -> Sums:
    """The running totals, from bin 0 up."""
    return Sums(calls().scan(bins))


class Boundary(NamedTuple):
    """What `search` finds."""

    bin: Int
    before: Int
    """The total of the bins before it."""
    inside: Int
    """Its own total."""


def search(sums: Sums, target: Operand) -> Boundary:
    """The first bin whose running total reaches `target`, or else one past the last."""
    return Boundary(*map(Int, calls().search(sums, target)))
