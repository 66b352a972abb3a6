"""What the public calls share on the way to a launch."""

import math
import numbers
import operator
import re
from collections.abc import Mapping
from typing import NoReturn

from ._frameworks import framework_of
from ._frameworks.base import Array, Arrays, Framework, Launch, Scalars, dtype_of

# The caller's word for each of ours that it spells differently.
Names = Mapping[str, str]

# The parameter of `select` that each of these inputs is.
PARAMETERS = {"lengths": "limits", "ends": "limits", "table_bounds": "table_rows"}

# The scalars of a selection that pads with -1. Nothing may change them.
USUAL_PADDING: Scalars = {"pad_index": -1}

_BOUNDS = ("starts", "lengths", "ends")
_OTHER_INTEGERS = ("int8", "int16", "uint8", "uint16", "uint32", "uint64")

# As in topk_order.
ORDERS = ("any", "index", "value")
ANY, BY_INDEX, BY_VALUE = range(3)


def is_symbol(value: object) -> bool:
    """Whether a torch tracer passes it for a number. Converting it would fix it."""
    return type(value).__name__ in ("SymInt", "SymFloat")


def to_integer(name: str, value: int) -> int:
    if type(value) is int or type(value).__name__ == "SymInt":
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


def between(name: str, value: int, least: int, most: int) -> int:
    value = to_integer(name, value)
    if value < least or value > most:
        raise ValueError(f"{name} must be from {least} to {most}, but is {value}")
    return value


def to_int64(name: str, value: int) -> int:
    value = to_integer(name, value)
    if value < -(2**63) or value >= 2**63:
        raise ValueError(f"{name} must fit int64, but is {value}")
    return value


def to_real(name: str, value: float) -> float:
    if type(value) is float:
        return value
    if is_symbol(value):
        return 1.0 * value
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} must fit a float, but is {value}") from None


def to_number(name: str, value: Array, dtype: str) -> float:
    """The value for a program's scalar of that type, such as "int32"."""
    return to_int64(name, value) if dtype.startswith("int") else to_real(name, value)


def to_flag(name: str, value: object) -> bool:
    """Refuses what Python would take for true or false by accident, such as "no"."""
    if value is None or isinstance(value, str):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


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


def as_scores(framework: Framework, array: Array) -> Array:
    """Like `as_rows`, for a selection that has no mask and no pools.

    Where a dense array's middle dimension has been moved last, no one stride leads from
    row to row. A selection can still read it in place, as three dimensions.
    """
    if array.ndim <= 2:
        return array
    *batch, columns = array.shape
    *steps, across = framework.strides(array)
    # The extent and the stride of each run of dimensions that can be merged.
    runs: list[tuple[int, int]] = []
    for extent, step in zip(batch, steps, strict=True):
        if extent == 1:
            continue
        if runs and runs[-1][1] == step * extent:
            extent *= runs.pop()[0]
        runs.append((extent, step))
    if len(runs) == 2 and columns > 1:
        (outer, step), (inner, _) = runs
        if step == across * columns and 0 < outer * columns < 2**31:
            return array.reshape(outer, inner, columns)
    return as_rows(array)


def as_column(
    framework: Framework, name: str, array: Array, batch: tuple[int, ...]
) -> Array:
    """An input with an element for each row. What is no array is refused later.

    Beside a batch of (requests, drafts), one for each request serves all its drafts.
    """
    if len(batch) <= 1 or not framework.owns(array):
        return array
    shape = tuple(array.shape)
    if shape == (math.prod(batch),):
        return array
    padded = _align(shape, batch)
    if padded is None:
        raise ValueError(f"{name} must have {batch} rows, but has {shape}")
    if padded != batch:
        array = framework.broadcast(array.reshape(padded), batch)
    return array.reshape(-1)


def _refuse_foreign(name: str, array: Array, first: str) -> TypeError:
    kind = type(array).__name__
    return TypeError(f"{name} must be an array like {first}, not {kind}")


def require_owned(framework: Framework, name: str, array: Array, first: str) -> None:
    """Refuses what is not an array like the one named `first`."""
    if not framework.owns(array):
        raise _refuse_foreign(name, array, first)


def require_array(framework: Framework, name: str, array: Array, first: str) -> None:
    """Like `require_owned`, and refuses one that has no columns too."""
    require_owned(framework, name, array, first)
    if array.ndim == 0:
        raise ValueError(f"{name} must have at least 1 dimension")


def as_matrix(
    framework: Framework, name: str, array: Array, batch: tuple[int, ...]
) -> Array:
    """Like `as_column`, for an input with a row of its own for each row."""
    *given, width = array.shape
    leading, rows = tuple(given), math.prod(batch)
    if leading == (rows,):
        return array
    padded = _align(leading, batch)
    if padded is None:
        raise ValueError(f"{name} must have {batch} rows, but has {leading}")
    if padded != batch:
        array = framework.broadcast(array.reshape(*padded, width), (*batch, width))
    return array.reshape(rows, width)


def _align(shape: tuple[int, ...], batch: tuple[int, ...]) -> tuple[int, ...] | None:
    """The shape with the batch's rank, if it repeats to the batch from the left."""
    if len(shape) == len(batch) + 1 and shape[-1] == 1:
        shape = shape[:-1]
    shape = (*shape, *[1] * (len(batch) - len(shape)))
    fits = len(shape) == len(batch) and all(
        extent == wanted or extent == 1
        for extent, wanted in zip(shape, batch, strict=True)
    )
    return shape if fits else None


def fits(shape: tuple[int, ...], batch: tuple[int, ...]) -> bool:
    """Whether `as_column` takes an array of this shape."""
    return shape == (math.prod(batch),) or _align(shape, batch) is not None


def count_sharing_rows(name: str, array: Array, batch: tuple[int, ...]) -> int:
    """How many adjacent rows `as_column` gives each of the array's elements."""
    elements, rows = math.prod(array.shape), math.prod(batch)
    if elements == rows or elements == 0 or rows == 0:
        return 1
    padded = _align(tuple(array.shape), batch) or batch
    for place, extent in enumerate(padded):
        if extent != batch[place] and math.prod(padded[place:]) != 1:
            raise ValueError(
                f"{name} can be shared only along the last of the {batch} rows, but "
                f"is {tuple(array.shape)}"
            )
    return max(rows // elements, 1)


def match_batch(
    framework: Framework,
    batch: tuple[int, ...],
    inputs: Arrays,
    outputs: Arrays,
    next_n: int,
    names: Names,
) -> None:
    """Checks the arrays beside scores of 3 or more dimensions, and flattens inputs."""
    arrays: dict[str, Array] = {**inputs, **outputs}
    for name, array in arrays.items():
        if name in ("scores", "table", "table_bounds") or not framework.owns(array):
            continue
        shape = tuple(array.shape)
        if name in outputs:
            leading = shape if name in ("counts", "kth") else shape[:-1]
            check_batch(names.get(name, name), leading, batch)
        elif next_n != 1 and name in ("lengths", "ends"):
            inputs[name] = array.reshape(-1)
        else:
            inputs[name] = as_column(framework, names.get(name, name), array, batch)


def as_index(framework: Framework, array: Array) -> Array:
    """Integers in a type that every kernel takes. Anything else is refused later."""
    if framework.owns(array) and dtype_of(array) in _OTHER_INTEGERS:
        return framework.widen(array)
    return array


def _explain(error: Exception, framework: Framework, arrays: Arrays) -> Exception:
    """A framework refuses to export what is not its array in words of its own."""
    for name, array in arrays.items():
        if array is not None and not framework.owns(array):
            return _refuse_foreign(name, array, next(iter(arrays)))
    return error


def reword(error: Exception, names: Names) -> NoReturn:
    """Raises the error again, in the caller's words."""
    words = re.split(r"(\w+)", str(error))
    raise type(error)("".join(names.get(word, word) for word in words)) from None


def begin(scores: Array, name: str) -> Framework:
    """The scores' framework, once they are known to be an array of rows."""
    framework = framework_of(scores, name)
    if scores.ndim == 0:
        raise ValueError(f"{name} must have at least 1 dimension")
    return framework


def _match_integers(framework: Framework, inputs: Arrays) -> None:
    """A selection takes int32 or int64 beside its scores, and bounds of one type."""
    has_wide_bound = False
    for name, array in inputs.items():
        if name == "scores" or array is None:
            continue
        if getattr(array, "dtype", None) is framework.int32:
            continue
        if framework.owns(array):
            array = inputs[name] = as_index(framework, array)
            has_wide_bound |= name in _BOUNDS and dtype_of(array) == "int64"
    if has_wide_bound:
        for name in _BOUNDS:
            bound = inputs.get(name)
            if framework.owns(bound) and dtype_of(bound) == "int32":
                inputs[name] = framework.widen(bound)


def launch(framework: Framework, launch: Launch, names: Names) -> None:
    """Launches a shipped program, and puts a refusal in the caller's words."""
    inputs = launch.inputs
    if len(inputs) > 1 and launch.source == "select":
        _match_integers(framework, inputs)
    try:
        framework.launch(launch)
    except (TypeError, ValueError) as error:
        fields = {
            field: names.get(name, name)
            for name, field in PARAMETERS.items()
            if inputs.get(name) is not None
        }
        explained = _explain(error, framework, inputs | launch.outputs)
        reword(explained, {**names, **fields})


def to_device(device: object) -> str | None:
    return None if device is None else str(device)
