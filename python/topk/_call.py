"""What `select` and the engines' calls share on the way to a launch."""

import operator
import re
from collections.abc import Mapping
from typing import NoReturn

from ._frameworks import framework_of
from ._frameworks.base import Array, Arrays, Framework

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


def _reword(error: Exception, names: Names) -> NoReturn:
    words = re.split(r"(\w+)", str(error))
    raise type(error)("".join(names.get(word, word) for word in words)) from None


def begin(scores: Array, names: Names) -> Framework:
    """The scores' framework, once they are known to be an array of rows."""
    try:
        framework = framework_of(scores)
        if scores.ndim == 0:
            raise ValueError("scores must have at least 1 dimension")
    except (TypeError, ValueError) as error:
        _reword(error, names)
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


def launch(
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
        framework.launch(inputs, outputs, options, device)
    except (TypeError, ValueError) as error:
        fields = {
            field: names.get(name, name)
            for name, field in _FIELDS.items()
            if inputs.get(name) is not None
        }
        _reword(error, {**names, **fields})
