"""Allocates and launches in the framework that the arrays come from.

A framework's module is imported when its first array is seen.
"""

import sys

from .base import Array, Framework

_by_type: dict[type, Framework] = {}


def framework_of(array: Array, name: str) -> Framework:
    # torch.compile cannot safely trace a look at `sys.modules`.
    if hasattr(array, "__torch_function__"):
        import torch as pytorch

        if pytorch.compiler.is_dynamo_compiling():
            from .torch import THROUGH_OPERATOR

            return THROUGH_OPERATOR
        # A trace would hold the outputs' allocation, and nothing that fills them.
        if pytorch._C._is_tracing() and isinstance(array, pytorch.Tensor):
            raise RuntimeError("topk cannot run under torch.jit.trace")
    kind = type(array)
    return _by_type.get(kind) or _by_type.setdefault(kind, _recognise(kind, name))


def _recognise(kind: type, name: str) -> Framework:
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
        f"{name} must be a torch, CuPy, JAX or NumPy array, not {kind.__name__}"
    )
