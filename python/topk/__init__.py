"""Exact top-k selection on NVIDIA GPUs.

`select` takes torch, CuPy, JAX and NumPy arrays. `compat` stands in for the calls of
SGLang, FlashInfer, vLLM and PyTorch.
"""

from . import compat
from ._errors import ContextLostError, Error, NotPreparedError
from ._native import version as __version__
from ._runtime import Counters, check_health, counters, freeze, prepare, unfreeze
from ._select import IndexMap, Result, select

__all__ = [
    "ContextLostError",
    "Counters",
    "Error",
    "IndexMap",
    "NotPreparedError",
    "Result",
    "__version__",
    "check_health",
    "compat",
    "counters",
    "freeze",
    "prepare",
    "select",
    "unfreeze",
]
