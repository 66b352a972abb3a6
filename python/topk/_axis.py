"""Turns a selection along any dimension into one along the last."""

from dataclasses import fields, replace

from . import _call
from ._frameworks.base import Array, Framework
from ._result import Result, adopt

# The outputs that have the selected dimension.
_LISTS = ("values", "indices", "raw_indices")
_FIELDS = tuple(field.name for field in fields(Result))


class Axis:
    def __init__(self, framework: Framework, dim: int, rank: int) -> None:
        dim = _call.to_integer("dim", dim)
        if dim < -rank or dim >= rank:
            raise ValueError(f"dim must be from {-rank} to {rank - 1}, but is {dim}")
        dim %= rank
        self.is_last = dim == rank - 1
        self._framework = framework
        self._to_last = [*range(dim), *range(dim + 1, rank), dim]
        self._back = [*range(dim), rank - 1, *range(dim, rank - 1)]

    def move_last(self, array: Array) -> Array:
        return self._framework.permute(array, self._to_last)

    def stand_in(self, out: object) -> Result[Array]:
        """`out`, with new arrays for its lists, since a kernel writes dense rows."""
        given, lists = adopt(out, self._framework), {}
        for name in _LISTS:
            if (array := getattr(given, name)) is None:
                continue
            if not self._framework.owns(array):
                kind = type(array).__name__
                raise TypeError(f"out.{name} must be an array like scores, not {kind}")
            if array.ndim != len(self._back):
                raise ValueError(
                    f"out.{name} must have {len(self._back)} dimensions, as scores "
                    f"has, but has {array.ndim}"
                )
            if not getattr(getattr(array, "flags", None), "writeable", True):
                raise ValueError(f"out.{name} is read-only")
            shape = tuple(array.shape[axis] for axis in self._to_last)
            lists[name] = self._framework.empty(array, shape, None)
        return replace(given, **lists)

    def move_back(self, result: Result[Array], out: object) -> Result[Array]:
        """The result with its lists along the caller's dimension, and in any `out`."""
        final = result if out is None else adopt(out, self._framework)
        for name in _FIELDS:
            if (array := getattr(result, name)) is None:
                continue
            if name not in _LISTS:
                setattr(final, name, array)
            elif out is None or getattr(final, name) is None:
                setattr(final, name, self._framework.permute(array, self._back))
            else:
                getattr(final, name)[...] = self._framework.permute(array, self._back)
        return final
