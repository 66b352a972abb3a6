"""A function's program for some types and constants, and how a call launches it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from .. import _call
from .._frameworks.base import Array, Arrays, Framework, Launch, Scalars
from .._result import require_mutable
from ..language._extents import Extent, evaluate
from .parameters import Arguments

# What the function returns: None, an array's name, or a type such as tuple with a
# template for each of its items.
Template = Any


class GivenArray(NamedTuple):
    position: int
    name: str
    is_written: bool
    is_column: bool
    """Whether it has an element for each row, and no dimension for the columns."""
    has_own_rows: bool
    must_be_dense: bool


class GivenScalar(NamedTuple):
    position: int
    name: str
    dtype: str
    is_passed: bool
    """If not, it is a result's width, from which the kernel takes it."""


class NewArray(NamedTuple):
    name: str
    dtype: str
    width: Extent | None
    """None for a scalar's array, which has no dimension for the columns."""
    cause: str
    """What a refusal of the width names."""


def _flatten(
    given: GivenArray, array: Array, framework: Framework, batch: tuple[int, ...]
) -> Array:
    """Checks an array beside a batch of several dimensions, and flattens an input."""
    if given.is_column and not given.is_written:
        return (
            _call.as_column(framework, given.name, array, batch)
            if given.has_own_rows
            else array
        )
    if given.has_own_rows:
        shape = tuple(array.shape)
        _call.check_batch(given.name, shape if given.is_column else shape[:-1], batch)
    return array if given.is_written else _call.as_rows(array)


def _match(template: Template, out: object, arrays: Arrays) -> None:
    """Adds the arrays of `out`, by name."""
    if out is None:
        return
    if isinstance(template, str):
        arrays[template] = out
        return
    parts = () if template is None else template[1]
    if not isinstance(out, (tuple, list)) or len(out) != len(parts):
        raise TypeError(
            f"out must have {len(parts)} items, as the function's result has"
        )
    for part, item in zip(parts, out, strict=True):
        _match(part, item, arrays)


def _build(template: Template, arrays: Arrays) -> Any:  # noqa: ANN401
    if type(template) is str:
        return arrays[template]
    if template is None:
        return None
    kind, parts = template
    items = [_build(part, arrays) for part in parts]
    return kind(items) if kind is tuple or kind is list else kind(*items)


@dataclass(frozen=True)
class Variant:
    text: str
    arrays: tuple[GivenArray, ...]
    """The first gives the launch its rows."""
    scalars: tuple[GivenScalar, ...]
    results: tuple[NewArray, ...]
    template: Template
    k: Extent | None
    """What the planner takes for k, if the program names one."""
    bools: tuple[str, ...]
    """The arrays of bools that it writes. A kernel takes them as uint8."""
    lost_update: str | None
    """An argument that is written but not returned."""

    def convert(self, arguments: Arguments) -> tuple[list[Any], Scalars]:
        """The arguments with their numbers as Python's own, and those to pass on."""
        values, scalars = list(arguments), {}
        for position, name, dtype, is_passed in self.scalars:
            value = values[position]
            if dtype == "bool":
                value = int(value)
            elif dtype[0] == "i":
                value = values[position] = _call.to_int64(name, value)
            else:
                value = _call.to_real(name, value)
            if is_passed:
                scalars[name] = value
        return values, scalars

    def launch(
        self,
        framework: Framework,
        arguments: Arguments,
        out: object,
        device: str | None,
    ) -> Any:  # noqa: ANN401
        values, scalars = self.convert(arguments)
        like = values[self.arrays[0].position]
        batch = tuple(like.shape)[:-1]
        inputs: Arrays = {}
        outputs: Arrays = {}
        returned: Arrays = {}
        for given in self.arrays:
            position, name, is_written, _, _, must_be_dense = given
            array = returned[name] = values[position]
            if array is not like:
                self._require_array(framework, name, array)
            if len(batch) > 1 or array.ndim > 2:
                array = _flatten(given, array, framework, batch)
            if is_written:
                outputs[name] = (
                    framework.view(array, "uint8") if name in self.bools else array
                )
            else:
                inputs[name] = (
                    framework.with_dense_rows(array) if must_be_dense else array
                )
        overwrites = bool(outputs) or out is not None
        if self.lost_update is not None and not framework.has_mutable_arrays:
            raise TypeError(
                "JAX's arrays do not change, so the function must return "
                + self.lost_update
            )

        offered = {} if out is None else self._read_out(framework, out, returned)
        for name, dtype, width, cause in self.results:
            shape = batch
            if width is not None:
                shape = (
                    *batch,
                    _call.between(cause, evaluate(width, values), 0, 2**31 - 1),
                )
            if name in offered:
                outputs[name] = self._adopt(
                    framework, name, offered[name], shape, dtype
                )
            else:
                outputs[name] = framework.empty(
                    like, shape, "uint8" if dtype == "bool" else dtype
                )

        passed = dict(outputs)
        framework.launch(
            Launch(self.text, None, inputs, outputs, scalars, device, overwrites)
        )
        returned.update(offered)
        for name, array in outputs.items():
            # The caller's own array stands, unless the launch has made another.
            if name not in returned or array is not passed[name]:
                returned[name] = (
                    framework.view(array, "bool") if name in self.bools else array
                )
        return _build(self.template, returned)

    def _require_array(self, framework: Framework, name: str, array: Array) -> None:
        if not framework.owns(array):
            first, kind = self.arrays[0].name, type(array).__name__
            raise TypeError(f"{name} must be an array like {first}, not {kind}")

    def _read_out(self, framework: Framework, out: object, given: Arrays) -> Arrays:
        require_mutable(framework, "out")
        offered: Arrays = {}
        _match(self.template, out, offered)
        for name, array in offered.items():
            if name in given and array is not given[name]:
                raise ValueError(f"out cannot replace {name}, which is an argument")
        return offered

    def _adopt(
        self,
        framework: Framework,
        name: str,
        array: Array,
        shape: tuple[int, ...],
        dtype: str,
    ) -> Array:
        """Checks an array of `out`."""
        self._require_array(framework, f"out's {name}", array)
        if tuple(array.shape) != shape:
            raise ValueError(
                f"out's {name} must be {shape}, but is {tuple(array.shape)}"
            )
        if dtype != "bool":
            return array
        if not str(array.dtype).endswith("bool"):
            raise TypeError(f"out's {name} must be bool, but is {array.dtype}")
        return framework.view(array, "uint8")
