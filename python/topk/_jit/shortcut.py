"""A quicker way through a call whose arguments are like those of the last.

Each step of Python shows in a call's host time. This does only what the usual call
needs, in one function. Anything else, a mistake included, is left to `Variant.launch`.
"""

from collections.abc import Callable
from typing import Any

from .._frameworks.base import Framework, Launch
from ..language._extents import evaluate, position_of
from .parameters import Arguments, Parameter
from .variant import build_result
from .variants import Known

# What a shortcut returns, having done nothing, for a call that it does not serve.
MISSED = object()

Shortcut = Callable[[Framework, Arguments, str | None], Any]

_NUMBER_TYPES = {"int32": int, "float32": float, "float64": float}


def make_shortcut(
    known: Known, parameters: tuple[Parameter, ...], given: Arguments
) -> Shortcut | None:
    """`given` are the arguments of a call that has just taken this variant."""
    variant, watch, traits = known
    if (
        not variant.is_plain
        or watch.blind_spot
        or variant.arrays[0].position != 0
        or any(given[x.position].ndim > 2 for x in variant.arrays)
        or any(x.dtype not in _NUMBER_TYPES for x in variant.scalars)
    ):
        return None
    # Python takes a plain tuple apart much more quickly than a named one.
    arrays: list[tuple[Any, ...]] = [
        (
            x.position,
            x.name,
            x.must_be_dense,
            type(given[x.position]),
            *traits[x.position],
        )
        for x in variant.arrays
    ]
    numbers: list[tuple[Any, ...]] = [
        (x.position, x.name, x.is_passed, _NUMBER_TYPES[x.dtype])
        for x in variant.scalars
    ]
    constants = [
        (i, x)
        for i, x in enumerate(traits)
        if x is None or parameters[i].mark == "constant"
    ]
    readings = [(x.read, x.value) for x in watch.readings]
    results = [(x.width, position_of(x.width), x.arrays) for x in variant.results]
    text, template = variant.text, variant.template

    def launch(framework: Framework, arguments: Arguments, device: str | None) -> Any:  # noqa: ANN401
        inputs, scalars, outputs = {}, {}, {}
        batch: tuple[int, ...] = ()
        for position, name, must_be_dense, kind, dtype, ndim, columns in arrays:
            x = arguments[position]
            if (
                type(x) is not kind
                or x.dtype is not dtype
                or len(shape := x.shape) != ndim
            ):
                return MISSED
            if columns is not None and shape[-1] != columns:
                return MISSED
            if position == 0 and ndim == 2:
                batch = (shape[0],)
            inputs[name] = framework.with_dense_rows(x) if must_be_dense else x
        for position, name, is_passed, number in numbers:
            x = arguments[position]
            if type(x) is not number or (number is int and not -(2**31) <= x < 2**31):
                return MISSED
            if is_passed:
                scalars[name] = x
        for position, constant in constants:
            if arguments[position] is not constant:
                return MISSED
        try:
            for read, value in readings:
                if read() is not value:
                    if watch.find_change():
                        return MISSED
                    break
        except Exception:
            return MISSED

        for width, position, each in results:
            shape = batch
            if width is not None:
                columns = (
                    arguments[position] if position else evaluate(width, arguments)
                )
                if not 0 <= columns < 2**31:
                    return MISSED
                shape += (columns,)
            for name, dtype in each:
                outputs[name] = framework.empty(arguments[0], shape, dtype)
        framework.launch(Launch(text, None, inputs, outputs, scalars, device))
        return build_result(template, outputs)

    return launch
