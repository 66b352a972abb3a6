"""Orders, and the calls that select by them."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

from . import _dtypes
from ._dtypes import DType
from ._extents import extent_of
from ._mistakes import fail
from ._recording import calls
from ._scalars import Bool, Float, Int, Operand, UInt, to_dtype, to_scalar
from ._sets import Entry, EntryFunction, Recorded, Set, of_entry

End: TypeAlias = Literal["low", "high"]
"""For `ties`, the index that wins among equal keys. For `nan`, where NaN lies."""

Key: TypeAlias = Callable[[Entry], Operand]
"""Gives a UInt for each entry. The lowest comes first."""

UNIT_WEIGHT = 1 << 30
"""The weight of a probability of 1."""

INDEX_BITS = 31
"""The bits that `rank` adds below a key."""


def key(score: Operand, nan: End = "high") -> UInt:
    """A UInt that rises with a number of any kind, and is as wide.

    The two zeros share a key, and so do all NaNs.
    """
    scalar = to_scalar(score)
    if isinstance(scalar, Bool):
        fail("a Bool has no order; write tl.where(test, 1, 0)")
    if isinstance(scalar, Float):
        return UInt(calls().key(scalar, nan))
    return UInt(calls().key_of_int(scalar) if isinstance(scalar, Int) else scalar)


def score_of(key: Operand, dtype: DType = _dtypes.float32) -> Float:
    """The inverse of `key`: a Float of that type that has this key."""
    return Float(calls().score_of(key, to_dtype(dtype)))


def rank(key: Operand, index: Operand, ties: End = "low") -> UInt:
    """Joins a key and an index into one UInt. No two entries have the same rank."""
    return UInt(calls().rank(key, index, ties))


def lowest_first(measure: EntryFunction | None = None, nan: End = "high") -> Key:
    """The order of the scores, or of what `measure` gives for each entry."""
    if isinstance(measure, Entry):
        fail("call it to get a key, as in tl.best(set, k, tl.highest_first())")
    return lambda e: key(e.score if measure is None else measure(e), nan)


def highest_first(measure: EntryFunction | None = None, nan: End = "high") -> Key:
    """The reverse of `lowest_first`, as in `highest_first(lambda e: abs(e.score))`."""
    rising = lowest_first(measure, nan)
    return lambda e: ~to_scalar(rising(e))


def of_key(key: Key | None) -> Callable[[object, object], Operand]:
    """The key, or else the default one, as the recorder calls it."""
    return of_entry(highest_first() if key is None else key)


def best(set: Set, n: Operand, key: Key | None = None, ties: End = "low") -> Set:
    """The first n entries in an order, or all if there are fewer.

    By default they are the highest. From a row, it nearly always takes one read.
    """
    recorded = calls().best(set, n, of_key(key), ties)
    return set._subset(recorded, extent_of(n))


def first(set: Set, n: Operand, ties: End = "low") -> Set:
    """The n entries of lowest index, or of highest for "high"."""
    recorded = calls().first(set, n, ties)
    return set._subset(recorded, extent_of(n))


def kth(set: Set, n: Operand, key: Key | None = None, ties: End = "low") -> Entry:
    """The entry in the n-th place of an order, by default the highest, counting from 1.

    If there is none, its index is -1, and its score NaN or 0. Consecutive calls with
    one set and order share a read.
    """
    return Entry(*calls().kth(set, n, of_key(key), ties))


class Estimate(NamedTuple):
    """A guess. A program must be right whatever it is."""

    threshold: Float
    """Probably n scores or a few more lie above it."""
    low: Float
    """Most of those lie in [low, high]."""
    high: Float


def estimate(set: Set, n: Operand) -> Estimate:
    """Guesses, from a sample, a score that about n entries beat."""
    return Estimate(*map(Float, calls().estimate(set, n)))


def to_weight(probability: Operand) -> Int:
    """A probability as the nearest weight. Weights add up alike in any order."""
    return Int(calls().to_weight(probability))


class Reached(NamedTuple):
    """Where a running total reaches a target."""

    entry: Entry
    """If there is none, its index is -1, and its score NaN or 0."""
    total: Int
    """The running total, with the entry's own weight."""


class RunningTotal(Recorded):
    """A set in an order, with the running total of its weights, in 64 bits."""

    total: Int
    """The weight of the whole set."""

    def __init__(self, set: Set, recorded: object, total: object) -> None:
        super().__init__(recorded)
        self._set, self.total = set, Int(total)

    def prefix(self, target: Operand) -> Set:
        """The fewest first entries whose weights reach `target`, or else all."""
        return self._set._subset(calls().prefix(self, target), self._set._bound)

    def reach(self, target: Operand) -> Reached:
        """The last entry of that prefix. There is none unless 1 <= target <= total."""
        score, index, total = calls().reach(self, target)
        return Reached(Entry(score, index), Int(total))


def running_total(
    set: Set, key: Key, weight: EntryFunction, ties: End = "low"
) -> RunningTotal:
    """Orders a set and adds up an Int for each entry, such as `to_weight` gives."""
    recorded = calls().running_total(set, of_entry(key), of_entry(weight), ties)
    return RunningTotal(set, *recorded)
