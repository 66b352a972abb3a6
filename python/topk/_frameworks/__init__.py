"""Allocates and launches in the framework that the scores come from.

A framework's module is imported when its first array is seen.
"""

import sys

from .base import Array, Framework

_by_type: dict[type, Framework] = {}


def framework_of(scores: Array) -> Framework:
    torch = sys.modules.get("torch")
    if torch is not None and torch.compiler.is_dynamo_compiling():
        from .torch import THROUGH_OPERATOR

        return THROUGH_OPERATOR
    kind = type(scores)
    return _by_type.get(kind) or _by_type.setdefault(kind, _recognise(kind))


def _recognise(kind: type) -> Framework:
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
    if "torch" in packages and issubclass(kind, sys.modules["torch"].Tensor):
        from .torch import for_class

        return for_class(kind)
    if not hasattr(kind, "__dlpack__"):
        packages.clear()
    if "numpy" in packages:
        from .numpy import NumPy

        return NumPy()
    if "cupy" in packages:
        from .cupy import CuPy

        return CuPy()
    if packages & {"jax", "jaxlib"}:
        from .jax import Jax

        return Jax()
    raise TypeError(
        f"scores must be a torch, CuPy, JAX or NumPy array, not {kind.__name__}"
    )
