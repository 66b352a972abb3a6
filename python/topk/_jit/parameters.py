"""What a function's parameters and a call's arguments say about the kernel."""

import inspect
import numbers
import typing
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from .. import _call, language
from ..language._dtypes import name_of

Arguments = tuple[Any, ...]

# The part of an argument that the kernel is compiled for: None for None, a scalar's
# type such as "int32", or an array's dtype, ndim, and columns if those are fixed.
Trait = Any


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    mark: str | None
    """The word "constant" or "fixed", or a scalar's type, as its annotation says."""
    is_by_name: bool
    place: int
    """Among those that go by position, counted back from -1 for the last."""


def _flatten(annotation: object) -> Iterator[object]:
    """The annotation, and the parts of any union or `Annotated` in it."""
    yield annotation
    for part in typing.get_args(annotation):
        yield from _flatten(part)


def _find_mark(name: str, annotation: object, scope: dict[str, Any]) -> str | None:
    if isinstance(annotation, str):
        try:
            annotation = eval(annotation, scope)
        except NameError:
            # The module's name is local, or is imported only for a type checker.
            word = annotation.rpartition(".")[2]
            annotation = getattr(language, word, None)
    parts = list(_flatten(annotation))
    if language.constexpr in parts:
        return "constant"
    for part in parts:
        if isinstance(part, language.DType):
            if part.name not in ("int32", "int64", "float32", "float64"):
                raise TypeError(f"{name} is a scalar, so it cannot be {part}")
            return part.name
    marks = {language.FixedMatrix: "fixed", float: "float32", language.Float: "float32"}
    return next((marks[x] for x in marks if x in parts), None)


def read_parameters(function: Callable[..., object]) -> tuple[Parameter, ...]:
    scope = inspect.unwrap(function).__globals__
    parameters = []
    listed = inspect.signature(function).parameters
    by_position = sum(x.kind != x.KEYWORD_ONLY for x in listed.values())
    for place, (name, each) in enumerate(listed.items(), -by_position):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            raise TypeError(f"a kernel names each of its parameters, so not {each}")
        mark = _find_mark(name, each.annotation, scope)
        is_by_name = each.kind == each.KEYWORD_ONLY
        parameters.append(Parameter(name, mark, is_by_name, place))
    return tuple(parameters)


def _find_default(function: FunctionType, parameter: Parameter) -> object:
    """Asks the function at each call, as Python does, since its defaults can change."""
    if parameter.is_by_name:
        if parameter.name in (by_name := function.__kwdefaults__ or {}):
            return by_name[parameter.name]
    elif -parameter.place <= len(by_position := function.__defaults__ or ()):
        return by_position[parameter.place]
    raise TypeError(f"{parameter.name} is missing from the call")


def bind(
    function: FunctionType,
    parameters: tuple[Parameter, ...],
    args: Arguments,
    kwargs: dict[str, Any],
) -> Arguments:
    """An argument for each parameter. Those given by name leave `kwargs`."""
    if len(args) > len(parameters) or (args and parameters[len(args) - 1].is_by_name):
        raise TypeError(f"the function does not take {len(args)} arguments by position")
    for each in parameters[len(args) :]:
        name = each.name
        args += (kwargs.pop(name) if name in kwargs else _find_default(function, each),)
    return args


def call(
    function: Callable[..., object],
    parameters: tuple[Parameter, ...],
    arguments: Sequence[object],
) -> object:
    """The inverse of `bind`."""
    each = list(zip(parameters, arguments, strict=True))
    return function(
        *[value for x, value in each if not x.is_by_name],
        **{x.name: value for x, value in each if x.is_by_name},
    )


def is_array(value: object) -> bool:
    """NumPy's numbers lack only a length."""
    is_number = type(value) is int or type(value) is float
    return not is_number and hasattr(value, "__dlpack__") and hasattr(value, "__len__")


def _find_number_trait(name: str, mark: str | None, value: Any) -> Trait:  # noqa: ANN401
    kind = type(value).__name__
    if value is None:
        return None
    if mark == "fixed":
        raise TypeError(f"{name} must be an array, not {kind}")
    if mark is not None:
        return mark
    if kind in ("bool", "bool_"):
        return "bool"
    if kind in ("int", "SymInt") or isinstance(value, numbers.Integral):
        return "int32" if -(2**31) <= value < 2**31 else "int64"
    if isinstance(value, numbers.Real) or _call.is_symbol(value):
        return "float32"
    raise TypeError(
        f"{name} must be an array, a number or None, not {kind}; "
        "mark it tl.constexpr to have a kernel compiled for each value"
    )


def find_traits(
    parameters: tuple[Parameter, ...], arguments: Arguments
) -> tuple[list[Trait], int | None]:
    """Each argument's, and the position of the first array with rows.

    A constant stands for itself here.
    """
    traits: list[Trait] = []
    first = None
    for position, value in enumerate(arguments):
        mark = parameters[position].mark
        if mark == "constant":
            traits.append(value)
        elif is_array(value):
            ndim = value.ndim
            traits.append(
                (
                    value.dtype,
                    ndim,
                    value.shape[-1] if mark == "fixed" and ndim else None,
                )
            )
            if first is None and ndim:
                first = position
        else:
            traits.append(_find_number_trait(parameters[position].name, mark, value))
    return traits, first


def spell(parameters: tuple[Parameter, ...], traits: list[Trait]) -> str:
    """The traits as a message gives them, such as "x: float32[*, *], k: int32"."""
    words = []
    for each, trait in zip(parameters, traits, strict=True):
        if each.mark == "constant" or trait is None:
            words.append(f"{each.name}={trait!r}")
        elif isinstance(trait, tuple):
            dtype, ndim, columns = trait
            extents = [*"*" * (ndim - 1), str(columns or "*")][:ndim]
            words.append(f"{each.name}: {name_of(dtype)}[{', '.join(extents)}]")
        else:
            words.append(f"{each.name}: {trait}")
    return ", ".join(words)


def identify(constant: object) -> object:
    """Differs between any two constants that could record different kernels.

    Equality would not do, as 1 == 1.0 == True and 0.0 == -0.0. An `id` stays unique for
    as long as the kernel is kept, since its traits hold the object.
    """
    kind = type(constant)
    if kind is int or kind is str or kind is bool or constant is None:
        return kind, constant
    if isinstance(constant, numbers.Number):
        return kind, repr(constant)
    if isinstance(constant, tuple):
        return kind, *map(identify, constant)
    return id(constant)
