"""Finds a call's variant while torch.compile traces the call.

The recording cannot be traced, and a graph must not outlive it. So the traced code
takes its variant as an attribute of a module. torch then guards the graph by reading
that attribute before each run, which records the function again if it has changed.
"""

import types
from typing import Any

import torch
from torch._dynamo.source import GlobalSource
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch.fx.experimental.symbolic_shapes import guard_scalar

from .._watch import Watch
from ..language._dtypes import BY_NAME, DType
from .kernel import KERNELS, Kernel
from .parameters import Trait
from .variant import Variant

# torch cannot pass a DType out of the traced code, so this and its name stand for it.
_DTYPE = "topk.language.DType"

_requests: dict[str, tuple[str, list[Trait]]] = {}


def _find(name: str) -> Variant:
    if name not in _requests or _requests[name][0] not in KERNELS:
        raise AttributeError(name)
    kernel, traits = _requests[name]
    return KERNELS[kernel]._variants.find(traits).variant


_variants = types.ModuleType("topk._jit.variants_for_dynamo")
vars(_variants)["__getattr__"] = _find


def _has_pending_change(watch: Watch) -> bool:
    """Whether the traced code has changed what the watch reads.

    torch makes such a change only after the graph has run.
    """
    effects = InstructionTranslator.current_tx().output.side_effects
    held = {id(reading.read.args[0]) for reading in watch.readings}
    names = {reading.name for reading in watch.readings}
    for key, variable in effects.id_to_variable.items():
        source = variable.source
        is_global = isinstance(source, GlobalSource) and source.global_name in names
        if (key in held or is_global) and effects.is_modified(variable):
            return True
    return False


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _register(kernel: str, fixed: tuple[Trait, ...]) -> str:
    """Returns the name of the attribute, or nothing if the graph must end first."""
    traits = list(_restore(fixed))
    if _has_pending_change(KERNELS[kernel]._variants.find(traits).watch):
        return ""
    name = f"variant{len(_requests)}"
    _requests[name] = kernel, traits
    return name


def _is_plain(trait: object) -> bool:
    """Whether torch guards a graph by its value. It checks only a function's code."""
    if type(trait) is tuple:
        return all([_is_plain(x) for x in trait])
    return trait is None or type(trait) in (int, float, bool, str, DType, torch.dtype)


def _fix(trait: Any) -> Any:  # noqa: ANN401
    """Has the graph compiled for these values of numbers that torch lets vary."""
    if type(trait) is tuple:
        return tuple([_fix(x) for x in trait])
    if type(trait) is DType:
        return _DTYPE, trait.name
    return guard_scalar(trait) if type(trait) in (int, float) else trait


def _restore(fixed: Any) -> Any:  # noqa: ANN401
    if type(fixed) is not tuple:
        return fixed
    return BY_NAME[fixed[1]] if fixed[:1] == (_DTYPE,) else tuple(map(_restore, fixed))


def find_variant(kernel: Kernel, traits: list[Trait]) -> Variant | None:
    """None if the call cannot be part of the graph."""
    name = (
        _register(kernel._token, _fix(tuple(traits)))
        if _is_plain(tuple(traits))
        else ""
    )
    return getattr(_variants, name) if name else None


@torch.compiler.disable(  # type: ignore[untyped-decorator]
    reason="a topk.jit function is part of a graph only if its constants are numbers, "
    "strings, dtypes or tuples, and the graph's code changes nothing that it reads"
)
def call_outside_graph(kernel: Kernel, *rest: Any) -> Any:  # noqa: ANN401
    return kernel._launch(*rest)
