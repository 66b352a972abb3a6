"""What a selection returns, and what it takes as `out`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from . import _call
from ._frameworks.base import Array, Framework

A = TypeVar("A")


@dataclass
class Result(Generic[A]):
    """A selection's outputs. It unpacks as `values, indices`.

    An output that was not asked for is None.
    """

    values: A | Any
    """(..., k): the selected scores, with the input's own bits."""
    indices: A
    """(..., k), or wider with pools."""
    raw_indices: A | Any = None
    """Like `indices`, but before the table and the offsets apply."""
    counts: A | Any = None
    """(...): how many entries each row selected."""
    kth: A | Any = None
    """(...): each row's k-th best score."""
    trace: A | Any = None
    """(..., 4): each row's path, candidates, overflows and reads."""

    def __iter__(self) -> Iterator[A]:
        return iter((self.values, self.indices))


def require_mutable(framework: Framework, name: str) -> None:
    if not framework.has_mutable_arrays:
        raise TypeError(f"{name} cannot be used with JAX, whose arrays do not change")


def adopt(out: object, framework: Framework) -> Result[Array]:
    require_mutable(framework, "out")
    if isinstance(out, (tuple, list)) and len(out) == 2:
        out = Result(out[0], out[1])
    if not isinstance(out, Result) or out.indices is None:
        raise TypeError("out must be a topk.Result or a pair (values, indices)")
    if not framework.owns(out.indices):
        kind = type(out.indices).__name__
        raise TypeError(f"out.indices must be an array like the input, not {kind}")
    return out


def adopt_pair(
    out: object,
    framework: Framework,
    batch: tuple[int, ...],
    k: int,
    names: tuple[str, str] = ("out.values", "out.indices"),
) -> Result[Array]:
    """For a program that writes only values and indices, and finds k by their width."""
    result = adopt(out, framework)
    for name in ("raw_indices", "counts", "kth", "trace"):
        if getattr(result, name) is not None:
            raise ValueError(f"out.{name} must be None, since it would not be written")
    for name, array in zip(names, result, strict=True):
        if framework.owns(array):
            shape = tuple(array.shape)
            if shape[-1:] != (k,):
                raise ValueError(f"{name} must have {k} columns, but is {shape}")
            _call.check_batch(name, shape[:-1], batch)
    return result
