"""What `kth` and `quantile` share: the rows to reduce, and the queries for each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import _call
from ._frameworks import framework_of
from ._frameworks.base import Array, Arrays, Framework, Launch, Options, Scalars
from ._select import select

Dims: TypeAlias = int | Sequence[int] | None

# So many numbers are a launch's own arguments, and need no copy to the device.
_MOST_SCALARS = 16
# A kernel for so few queries has no loop. One kernel serves any more.
_MOST_IN_A_PASS = 5


@dataclass
class Queries:
    """The values of k or of q, as numbers or as an array of the framework's."""

    name: str
    are_integers: bool
    shape: tuple[int, ...]
    numbers: list[float] | None = None
    array: Array | None = None


def read_queries(
    framework: Framework,
    name: str,
    given: Array,
    check: Callable[[Any], float],
    are_integers: bool,
) -> Queries:
    """`check` takes each number that the host can read without a wait."""
    if framework.owns(given):
        for number in framework.peek(given):
            check(number)
        return Queries(name, are_integers, tuple(given.shape), array=given)
    shape: tuple[int, ...]
    if isinstance(given, (list, tuple, range)):
        shape, numbers = (len(given),), given
    elif not isinstance(given, (int, float)) and hasattr(given, "__array_interface__"):
        shape, numbers = tuple(given.shape), given.reshape(-1).tolist()
    else:
        shape, numbers = (), [given]
    return Queries(name, are_integers, shape, [check(number) for number in numbers])


def _needs_sort(queries: int, columns: int) -> bool:
    """Whether passes, whose time grows with the queries, would take longer than a sort.

    A pass has a fixed cost, which counts for less on a long row.
    """
    if queries <= 16 or columns == 0:
        return False
    return queries > 512 or queries * 2**17 > columns


def _list_dims(dim: Dims, rank: int) -> list[int]:
    if dim is None:
        return list(range(rank))
    # As in torch, an array of no dimensions takes the `dim` of a vector.
    most = max(rank, 1)
    given: Any = dim if isinstance(dim, (list, tuple, range)) else [dim]
    dims = [_call.between("dim", each, -most, most - 1) % most for each in given]
    if len(set(dims)) != len(dims):
        raise ValueError(f"dim must not repeat a dimension, but is {dim}")
    return dims if rank else []


class Reduction:
    """An array as rows, each of which runs over the dimensions in `dim`."""

    def __init__(
        self,
        scores: Array,
        dim: Dims,
        keepdims: bool,
        device: object = None,
        *,
        is_drop_in: bool = False,
    ) -> None:
        keepdims = _call.to_flag("keepdims", keepdims)
        # A drop-in has torch's names for the arguments.
        self._name = "input" if is_drop_in else "scores"
        self.framework = framework_of(scores, self._name)
        self.scores, shape = scores, tuple(scores.shape)
        self._device, self._is_drop_in = _call.to_device(device), is_drop_in
        dims = _list_dims(dim, len(shape))
        others = [axis for axis in range(len(shape)) if axis not in dims]
        self._axes = others + dims
        self.rows = math.prod([shape[axis] for axis in others])
        self.columns = math.prod([shape[axis] for axis in dims])
        if self.rows >= 2**31 or self.columns >= 2**31:
            raise ValueError(
                f"{self._name} must have fewer than 2**31 rows, of fewer than 2**31 "
                f"entries, but has {self.rows} of {self.columns}"
            )
        self._batch = [
            1 if axis in dims else extent
            for axis, extent in enumerate(shape)
            if keepdims or axis not in dims
        ]

    def launch(
        self,
        source: str,
        options: Options,
        queries: Queries,
        dtypes: dict[str, str | None],
    ) -> list[Array]:
        """Gives an output for each of `dtypes`, with the queries' dimensions first."""
        framework, count = self.framework, math.prod(queries.shape)
        scores = self.scores
        if self._axes != list(range(len(self._axes))):
            scores = framework.permute(scores, self._axes)
        scores = scores.reshape(self.rows, self.columns)
        inputs: Arrays = {"scores": scores}
        options = {"scores": "number", **options}
        scalars = self._pass_queries(queries, count, options, inputs)
        if _needs_sort(count, self.columns):
            options["sorted"] = "yes"
            inputs["sorted"] = self._sort(source, scores, options)
        outputs: Arrays = {
            name: framework.empty(scores, (self.rows, count), dtype)
            for name, dtype in dtypes.items()
        }
        launch = Launch(source, options, inputs, outputs, scalars, self._device)
        launch.is_drop_in = self._is_drop_in
        _call.launch(framework, launch, {"scores": self._name})
        shape = (*queries.shape, *self._batch)
        return [framework.permute(outputs[x], [1, 0]).reshape(shape) for x in dtypes]

    def _pass_queries(
        self, queries: Queries, count: int, options: Options, inputs: Arrays
    ) -> Scalars:
        """Gives the queries as scalars, or else adds them to the inputs."""
        name, numbers, array = queries.name, queries.numbers, queries.array
        if numbers is not None and 0 < len(numbers) <= _MOST_SCALARS:
            options.update({name: "scalar", "count": len(numbers)})
            return {f"{name}{slot}": number for slot, number in enumerate(numbers)}
        if array is None:
            dtype = "int32" if queries.are_integers else "float64"
            array = self.framework.from_numbers(self.scores, numbers or [], dtype)
        options[name] = "integer" if queries.are_integers else "number"
        if 0 < count <= _MOST_IN_A_PASS:
            options["count"] = int(count)
        inputs[name] = array.reshape(1, count)
        return {}

    def _sort(self, source: str, scores: Array, options: Options) -> Array:
        """Each row's columns, in the order that the program's options give."""
        largest = source == "kth" and "smallest" not in options
        is_nan_low = largest if "skip_nan" in options else "nan_low" in options
        return select(
            scores,
            self.columns,
            largest=largest,
            ties="high" if "ties_high" in options else "low",
            nan="low" if is_nan_low else "high",
            values=False,
            device=self._device,
        ).indices
