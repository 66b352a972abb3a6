"""Checks the settings that the host can see: numbers, lists and dicts."""

import math
from collections.abc import Callable, Mapping, Sequence

from .. import _call
from .._frameworks.base import Array, Framework

LISTS = (list, tuple, range)


def _to_bits(name: str, value: Array) -> int:
    bits = value if type(value) is int else _call.to_integer(name, value)
    if bits < -(2**63) or bits >= 2**64:
        raise ValueError(f"{name} must fit int64 or uint64, but is {bits}")
    return bits - 2**64 if bits >= 2**63 else bits


def _to_top_k(name: str, value: Array) -> int:
    count = value if type(value) is int else _call.to_integer(name, value)
    if count < -1:
        raise ValueError(f"{name} must be positive, or 0 or -1, but is {count}")
    return count if count < 2**31 else 2**31 - 1


def _to_index(name: str, value: Array) -> int:
    index, least = _call.to_integer(name, value), -1 if name == "bitmask_rows" else 0
    if index < least or index >= 2**31:
        raise ValueError(f"{name} must be from {least} to 2**31 - 1, but is {index}")
    return index


def _to_temperature(name: str, value: Array) -> float:
    real = value if type(value) is float else _call.to_real(name, value)
    if not real >= 0:
        raise ValueError(f"{name} must be at least 0, but is {real}")
    return real


def _to_share(name: str, value: Array) -> float:
    real = value if type(value) is float else _call.to_real(name, value)
    if not 0 <= real <= 1:
        raise ValueError(f"{name} must be from 0 to 1, but is {real}")
    return real


def _to_factor(name: str, value: Array) -> float:
    real = _call.to_real(name, value)
    if not 2.0**-126 <= real < 2.0**127:
        raise ValueError(f"{name} must be a float32 above 0, but is {real}")
    return real


def _to_finite(name: str, value: Array) -> float:
    real = _call.to_real(name, value)
    if not -(2.0**127) < real < 2.0**127:
        raise ValueError(f"{name} must be a finite float32, but is {real}")
    return real


# For each parameter: what checks one value of it, and the dtype that a list takes.
PARAMETERS: dict[str, tuple[Callable[[str, Array], float], str]] = {
    "temperature": (_to_temperature, "float32"),
    "top_k": (_to_top_k, "int32"),
    "top_p": (_to_share, "float32"),
    "min_p": (_to_share, "float32"),
    "seeds": (_to_bits, "int64"),
    "spare_seeds": (_to_bits, "int64"),
    "offsets": (_to_bits, "int64"),
    "requests": (_to_index, "int32"),
    "bitmask_rows": (_to_index, "int32"),
    "bias_counts": (_to_index, "int32"),
    "repetition_penalty": (_to_factor, "float32"),
    "frequency_penalty": (_to_finite, "float32"),
    "presence_penalty": (_to_finite, "float32"),
}

# What None stands for in a list: the value that leaves a request's row alone.
_NEUTRAL = {
    "temperature": 1,
    "top_k": 0,
    "top_p": 1,
    "min_p": 0,
    "bitmask_rows": -1,
    "repetition_penalty": 1,
    "frequency_penalty": 0,
    "presence_penalty": 0,
}


def to_array(
    framework: Framework, name: str, values: Sequence[float | None], like: Array
) -> Array:
    check, dtype = PARAMETERS[name]
    checked = [check(name, _NEUTRAL.get(name) if x is None else x) for x in values]
    return framework.from_numbers(like, checked, dtype)


def round_up(name: str, size: int, classes: tuple[int, ...]) -> int:
    """The least class that holds a size. A kernel is compiled for each class."""
    for most in classes:
        if size <= most:
            return most
    raise ValueError(f"{name} must be at most {classes[-1]}, but is {size}")


def flatten_biases(
    biases: Sequence[Mapping[int, float] | None], vocabulary: int | None
) -> tuple[list[float], list[float], int]:
    """The ids and the values of all rows, padded to one width, and that width."""
    for bias in biases:
        if bias is not None and not isinstance(bias, Mapping):
            kind = type(bias).__name__
            raise TypeError(f"logit_bias must be a dict or a list of them, not {kind}")
    width = max([1, *[len(bias) for bias in biases if bias]])
    end = 2**31 if vocabulary is None else vocabulary
    ids: list[float] = []
    values: list[float] = []
    for bias in biases:
        for key, value in (bias or {}).items():
            token = _call.to_integer("logit_bias's key", key)
            if token < 0 or token >= end:
                raise ValueError(
                    f"logit_bias's key must be from 0 to {end - 1}, but is {token}"
                )
            real = _call.to_real("logit_bias's value", value)
            if abs(real) != math.inf:
                _to_finite("logit_bias's value", real)
            ids.append(token)
            values.append(real)
        padding = width - len(bias or {})
        ids += [-1] * padding
        values += [0.0] * padding
    return ids, values, width
