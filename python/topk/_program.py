"""`topk.load`, for users' own programs."""

import os
from dataclasses import dataclass
from typing import Any, Literal

from . import _call
from ._frameworks import framework_of
from ._frameworks.base import Array, Arrays, Framework, Launch, Scalars
from ._runtime import find_reader


@dataclass(frozen=True)
class Parameter:
    """What a program takes.

    An extent is the one number that is allowed, a name that it shares with the extents
    that it must equal, a formula such as "k * 4 + 3", or None for any number. A scalar
    has None for both.
    """

    name: str
    role: Literal["scalar", "input", "output", "inout"]
    """An "inout" array is read and then updated in place."""
    dtype: str
    """Such as "float32"."""
    rows: int | str | None
    columns: int | str | None
    strided: bool
    """Whether it reads a last dimension that is not contiguous without a copy."""
    optional: bool = False
    """Whether a call may leave the array out, or pass None."""

    def __str__(self) -> str:
        if self.role == "scalar":
            return f"{self.name}: {self.dtype}"
        rows, columns = ("*" if x is None else x for x in (self.rows, self.columns))
        default = " = None" if self.optional else ""
        return f"{self.name}: {self.role} {self.dtype}[{rows}, {columns}]{default}"


def _to_input(framework: Framework, parameter: Parameter, array: Array) -> Array:
    array = _call.as_rows(array)
    if parameter.strided or parameter.columns == 1 or array.ndim == 0:
        return array
    return framework.with_dense_rows(array)


class Program:
    """A saved program, as `load` returns it. Calling it is one launch.

    The arguments come by position or by name, and include the arrays to write. An
    array's last dimension gives its columns, and the others give its rows. One that
    must have a single column needs no dimension for it.

    A call returns the written arrays, in the order of the parameters, with None for one
    that was left out. JAX's arrays do not change, so there they are updated copies.

    Attributes:
        name: The name that its author gave it.
        parameters: What it takes, in order.
    """

    def __init__(self, _text: bytes, _device: str | None, /) -> None:
        name, parameters = find_reader().describe(_text)
        self.name = name
        self.parameters = tuple(Parameter(*fields) for fields in parameters)
        self._names = tuple(parameter.name for parameter in self.parameters)
        self._written = tuple(
            x.name for x in self.parameters if x.role in ("output", "inout")
        )
        self._text = _text.decode()
        self._device = _device

    def __repr__(self) -> str:
        return f"<topk.Program {self.name}({', '.join(map(str, self.parameters))})>"

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        if len(args) > len(self._names):
            raise TypeError(f"{self!r} got {len(args)} arguments")
        bound = {self._names[place]: value for place, value in enumerate(args)}
        for name, value in kwargs.items():
            if name in bound:
                raise TypeError(f"{name} is given twice")
            if name not in self._names:
                raise TypeError(f"{name} is no parameter of {self!r}")
            bound[name] = value
        for each in self.parameters:
            if each.name not in bound and not each.optional:
                raise TypeError(f"{each.name} is missing from the call of {self!r}")
        return bound

    def __call__(
        self, /, *args: Array | float, **kwargs: Array | float
    ) -> tuple[Array, ...]:
        bound = self._bind(args, kwargs)
        first = next(each.name for each in self.parameters if each.role != "scalar")
        framework = framework_of(bound[first], first)
        inputs: Arrays = {}
        outputs: Arrays = {}
        scalars: Scalars = {}
        for parameter in self.parameters:
            name = parameter.name
            value: Any = bound.get(name)
            if value is None and parameter.optional:
                continue
            if parameter.role == "scalar":
                scalars[name] = _call.to_number(name, value, parameter.dtype)
                continue
            _call.require_owned(framework, name, value, first)
            if parameter.role == "input":
                inputs[name] = _to_input(framework, parameter, value)
            else:
                outputs[name] = value
        framework.launch(
            Launch(
                self._text,
                None,
                inputs,
                outputs,
                scalars,
                self._device,
                overwrites=True,
            )
        )
        return tuple(outputs.get(name) for name in self._written)


def load(path: str | os.PathLike[str], *, device: str | None = None) -> Program:
    """Reads a program that the DSL has saved as a `.mlir` file.

    Its kernels are compiled, cached, prepared and frozen like those of `select`.

    Args:
        path: The file.
        device: As for `select`, in every call of the program.

    Raises:
        OSError: If the file cannot be read.
        ValueError: If it holds no valid program.
        topk.Error: If the compiler is missing, and no bundle holds the program.
    """
    with open(os.fspath(path), "rb") as file:
        text = file.read()
    try:
        return Program(text, _call.to_device(device))
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
