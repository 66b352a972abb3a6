"""What the public calls share on the way to a launch."""

import math
import numbers
import operator
import re
from collections.abc import Mapping
from typing import NoReturn

from ._frameworks import framework_of
from ._frameworks.base import Array, Arrays, Framework, Options, Scalars

# The caller's word for each of ours that it spells differently.
Names = Mapping[str, str]

# The C API's word for the inputs that share a field there.
_FIELDS = {"lengths": "limits", "ends": "limits", "table_bounds": "table_rows"}

# As in topk_order.
ANY, BY_INDEX, BY_VALUE = range(3)


def to_integer(name: str, value: int) -> int:
    if type(value) is int:
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if str(getattr(value, "dtype", "")).endswith("bool"):
        raise TypeError(f"{name} must be an integer, not bool")
    try:
        return operator.index(value)
    except TypeError as error:
        raise TypeError(f"{name} must be an integer: {error}") from None


def to_count(name: str, value: int) -> int:
    if type(value) is not int:
        value = to_integer(name, value)
    if value < 1 or value >= 2**31:
        raise ValueError(f"{name} must be from 1 to 2**31 - 1, but is {value}")
    return value


def to_int64(name: str, value: int) -> int:
    value = to_integer(name, value)
    if value < -(2**63) or value >= 2**63:
        raise ValueError(f"{name} must fit int64, but is {value}")
    return value


def to_real(name: str, value: float) -> float:
    if type(value) is float:
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} must fit a float, but is {value}") from None


def choose(name: str, word: str, choices: tuple[str, ...]) -> int:
    """The word's place among the choices."""
    if word not in choices:
        raise ValueError(f"{name} must be one of {choices}, but is {word!r}")
    return choices.index(word)


def check_batch(name: str, leading: tuple[int, ...], batch: tuple[int, ...]) -> None:
    """A launch only counts rows, so it would take (3, 2) of them for (2, 3)."""
    if len(leading) > 1 and leading != batch:
        raise ValueError(f"{name} must have {batch} rows, but has {leading}")


def as_rows(array: Array) -> Array:
    """The array with its leading dimensions as one, which may take a copy."""
    if array.ndim <= 2:
        return array
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])


def as_column(
    framework: Framework, name: str, array: Array, batch: tuple[int, ...]
) -> Array:
    """An input with an element for each row. What is no array is refused later."""
    if len(batch) <= 1 or not framework.owns(array):
        return array
    shape = tuple(array.shape)
    check_batch(name, shape[:-1] if shape == (*batch, 1) else shape, batch)
    return array.reshape(-1)


def _explain(error: Exception, framework: Framework, arrays: Arrays) -> Exception:
    """A framework refuses to export what is not its array in words of its own."""
    for name, array in arrays.items():
        if array is not None and not framework.owns(array):
            first, kind = next(iter(arrays)), type(array).__name__
            return TypeError(f"{name} must be an array like {first}, not {kind}")
    return error


def _reword(error: Exception, names: Names) -> NoReturn:
    words = re.split(r"(\w+)", str(error))
    raise type(error)("".join(names.get(word, word) for word in words)) from None


def begin(scores: Array, name: str) -> Framework:
    """The scores' framework, once they are known to be an array of rows."""
    framework = framework_of(scores, name)
    if scores.ndim == 0:
        raise ValueError(f"{name} must have at least 1 dimension")
    return framework


def _match_bounds(framework: Framework, inputs: Arrays) -> None:
    """A kernel takes starts and limits of one type."""
    limits = "lengths" if inputs.get("ends") is None else "ends"
    starts, other = inputs["starts"], inputs.get(limits)
    kinds = getattr(starts, "dtype", None), getattr(other, "dtype", None)
    if kinds[0] is kinds[1]:
        return
    words = {str(kind).removeprefix("torch.") for kind in kinds}
    if words == {"int32", "int64"} and all(map(framework.owns, (starts, other))):
        inputs["starts"] = framework.widen(starts)
        inputs[limits] = framework.widen(other)


def select(
    framework: Framework,
    inputs: Arrays,
    outputs: Arrays,
    options: dict[str, int],
    names: Names,
    device: str | None = None,
) -> None:
    if inputs.get("starts") is not None:
        _match_bounds(framework, inputs)
    try:
        framework.select(inputs, outputs, options, device)
    except (TypeError, ValueError) as error:
        fields = {
            field: names.get(name, name)
            for name, field in _FIELDS.items()
            if inputs.get(name) is not None
        }
        _reword(_explain(error, framework, inputs | outputs), {**names, **fields})


def run(
    framework: Framework,
    program: str,
    options: Options,
    inputs: Arrays,
    outputs: Arrays,
    scalars: Scalars,
    names: Names,
    device: object = None,
) -> None:
    """Launches a shipped program."""
    where = None if device is None else str(device)
    try:
        framework.run(program, options, inputs, outputs, scalars, where)
    except (TypeError, ValueError) as error:
        _reword(_explain(error, framework, inputs | outputs), names)
