"""Allocates and launches in the framework that the arrays come from.

A framework's module is imported when its first array is seen.
"""

import sys
from collections.abc import Callable

from .._runtime import lock
from .base import Array, Framework

# For each type of array, what gives its framework. torch's depends on the active modes.
_choosers: dict[type, Callable[[Array], Framework]] = {}


def framework_of(array: Array, name: str) -> Framework:
    # torch.compile cannot safely trace a look at `sys.modules`.
    if hasattr(array, "__torch_function__"):
        import torch as pytorch

        if pytorch.compiler.is_dynamo_compiling():
            from .torch import THROUGH_OPERATOR

            return THROUGH_OPERATOR
    kind = type(array)
    if not (choose := _choosers.get(kind)):
        with lock:
            choose = _choosers[kind] = _recognise(kind, name)
    return choose(array)


def _always(framework: Framework) -> Callable[[Array], Framework]:
    return lambda _: framework


def _recognise(kind: type, name: str) -> Callable[[Array], Framework]:
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
    if "torch" in packages and issubclass(kind, sys.modules["torch"].Tensor):
        from .torch import choose_for

        return choose_for
    if not hasattr(kind, "__dlpack__"):
        packages.clear()
    if "numpy" in packages:
        from .numpy import NumPy

        return _always(NumPy())
    if "cupy" in packages:
        from .cupy import CuPy

        return _always(CuPy())
    if packages & {"jax", "jaxlib"}:
        from .jax import Jax

        return _always(Jax())
    raise TypeError(
        f"{name} must be a torch, CuPy, JAX or NumPy array, not {kind.__name__}"
    )
