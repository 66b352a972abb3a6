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
    must_be_dense: bool
    is_column: bool
    """Whether it has an element for each row, and no dimension for the columns."""
    has_own_rows: bool


class GivenScalar(NamedTuple):
    position: int
    name: str
    dtype: str
    is_passed: bool
    """If not, it is a result's width, from which the kernel takes it."""


class NewArrays(NamedTuple):
    """The results of one width."""

    width: Extent | None
    """None for those of scalars, which have no dimension for the columns."""
    least: int
    """The least width: 1 for the program's k, and otherwise 0."""
    cause: str
    """What a refusal of the width names."""
    arrays: tuple[tuple[str, str], ...]
    """The name and the type of each, which for a bool is uint8."""


def flatten(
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
        if arrays.setdefault(template, out) is not out:
            raise ValueError(f"out has two arrays for {template}, which is one result")
        return
    parts = () if template is None else template[1]
    if not isinstance(out, (tuple, list)) or len(out) != len(parts):
        raise TypeError(
            f"out must have {len(parts)} items, as the function's result has"
        )
    for part, item in zip(parts, out, strict=True):
        _match(part, item, arrays)


def _build_result(template: Template, arrays: Arrays) -> Any:  # noqa: ANN401
    if type(template) is str:
        return arrays[template]
    if template is None:
        return None
    kind, parts = template
    items = [arrays[x] if type(x) is str else _build_result(x, arrays) for x in parts]
    return kind(items) if kind is tuple or kind is list else kind(*items)


@dataclass(frozen=True)
class Variant:
    text: str
    arrays: tuple[GivenArray, ...]
    """The first gives the launch its rows."""
    scalars: tuple[GivenScalar, ...]
    results: tuple[NewArrays, ...]
    template: Template
    k: Extent | None
    """What the planner takes for k, if the program names one."""
    bools: tuple[str, ...]
    """The arrays of bools that it writes. A kernel takes them as uint8."""
    lost_update: str | None
    """An argument that is written but not returned."""

    def convert(self, arguments: Arguments) -> tuple[Arguments, Scalars]:
        """The arguments with their numbers as Python's own, and those to pass on."""
        values, scalars = list(arguments), {}
        for position, name, dtype, is_passed in self.scalars:
            value = values[position]
            values[position] = (
                int(value) if dtype == "bool" else _call.to_number(name, value, dtype)
            )
            if is_passed:
                scalars[name] = values[position]
        return tuple(values), scalars

    def launch(
        self,
        framework: Framework,
        arguments: Arguments,
        out: object,
        device: str | None,
    ) -> Any:  # noqa: ANN401
        if self.lost_update is not None and not framework.has_mutable_arrays:
            raise TypeError(
                "JAX's arrays do not change, so the function must return "
                + self.lost_update
            )
        arguments, scalars = self.convert(arguments)
        like = arguments[self.arrays[0].position]
        batch = tuple(like.shape)[:-1]
        inputs: Arrays = {}
        outputs: Arrays = {}
        for given in self.arrays:
            position, name, is_written, must_be_dense, _, _ = given
            array = arguments[position]
            if array is not like:
                _call.require_owned(framework, name, array, self.arrays[0].name)
            if len(batch) > 1 or (array is not like and array.ndim > 2):
                array = flatten(given, array, framework, batch)
            if is_written:
                outputs[name] = array
            else:
                inputs[name] = (
                    framework.with_dense_rows(array) if must_be_dense else array
                )
        launch = Launch(self.text, None, inputs, outputs, scalars, device)

        if out is not None:
            self._read_out(framework, out, arguments, outputs)
        for width, least, cause, arrays in self.results:
            shape = batch
            if width is not None:
                columns = evaluate(width, arguments)
                if columns < least or columns >= 2**31:
                    raise ValueError(
                        f"{cause} must be from {least} to 2**31 - 1, but is {columns}"
                    )
                shape = (*batch, columns)
            for name, dtype in arrays:
                if name in outputs:
                    self._check_out(framework, name, outputs[name], shape)
                else:
                    outputs[name] = framework.empty(like, shape, dtype)

        launch.overwrites = out is not None or any([x.is_written for x in self.arrays])
        self.run(framework, launch)
        given_arrays = {x.name: arguments[x.position] for x in self.arrays}
        return _build_result(self.template, given_arrays | outputs)

    def run(self, framework: Framework, launch: Launch) -> None:
        """Launches with each output of bools as bytes, and leaves it as bools."""
        outputs: dict[str, Array] = launch.outputs
        theirs = {}
        for name in self.bools if launch.overwrites else ():
            if str(outputs[name].dtype).endswith("bool"):
                theirs[name] = outputs[name]
                outputs[name] = framework.view(theirs[name], "uint8")
        framework.launch(launch)
        for name in self.bools:
            is_kept = name in theirs and framework.has_mutable_arrays
            outputs[name] = (
                theirs[name] if is_kept else framework.view(outputs[name], "bool")
            )

    def _read_out(
        self, framework: Framework, out: object, arguments: Arguments, outputs: Arrays
    ) -> None:
        require_mutable(framework, "out")
        offered: Arrays = {}
        _match(self.template, out, offered)
        for given in self.arrays:
            own = arguments[given.position]
            if offered.pop(given.name, own) is not own:
                raise ValueError(
                    f"out cannot replace {given.name}, which is an argument"
                )
        outputs.update(offered)

    def _check_out(
        self, framework: Framework, name: str, array: Array, shape: tuple[int, ...]
    ) -> None:
        _call.require_owned(framework, f"out's {name}", array, self.arrays[0].name)
        if tuple(array.shape) != shape:
            raise ValueError(
                f"out's {name} must be {shape}, but is {tuple(array.shape)}"
            )
