"""Finds a call's variant while torch.compile traces the call.

The recording cannot be traced, and a graph must not outlive it. So the traced code
takes its variant as an attribute of a module. torch then guards the graph by reading
that attribute before each run, which records the function again if it has changed.
"""

import types
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_scalar

from .parameters import Arguments, find_trait
from .variant import Variant

if TYPE_CHECKING:
    from .kernel import Kernel

_finders: dict[str, Callable[[], Variant]] = {}


def _find(name: str) -> Variant:
    if name not in _finders:
        raise AttributeError(name)
    return _finders[name]()


_variants = types.ModuleType("topk._jit.variants")
vars(_variants)["__getattr__"] = _find


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _register(kernel: str, traits: tuple[Any, ...]) -> str:
    """Returns the name of the attribute. Here a constant is its own trait."""
    from .kernel import KERNELS

    name = f"variant{len(_finders)}"
    _finders[name] = partial(KERNELS[kernel]._find_for_traits, traits)
    return name


def _fix(value: Any) -> Any:  # noqa: ANN401
    """Has the graph compiled for this value of a number that torch lets vary."""
    return guard_scalar(value) if type(value) in (int, float) else value


def find_variant(kernel: "Kernel", arguments: Arguments) -> Variant:
    traits = []
    for parameter, value in zip(kernel._parameters, arguments, strict=True):
        if parameter.mark == "constant":
            traits.append(_fix(value))
        elif isinstance(trait := find_trait(parameter, value), tuple):
            traits.append((trait[0], trait[1], _fix(trait[2])))
        else:
            traits.append(trait)
    variant: Variant = getattr(_variants, _register(kernel._token, tuple(traits)))
    return variant
