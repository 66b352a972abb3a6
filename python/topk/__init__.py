"""Exact top-k selection on NVIDIA GPUs.

`select`, `kth`, `quantile`, `sample`, `verify`, `route`, `group`, `merge` and
`select_blocks` take torch, CuPy, JAX and NumPy arrays, and `load` reads a program of
your own. `distributed` serves rows that are split across ranks. `compat` stands in for
the calls of SGLang, FlashInfer, vLLM, Hugging Face and PyTorch.
"""

# The native module uses _naming, whose import in a launch could race with a fork.
from . import _naming, compat, distributed, language  # noqa: F401
from ._blocks import select_blocks
from ._errors import ContextLostError, Error, NotPreparedError, ProgramError
from ._group import Groups, group
from ._jit.explanation import Explanation
from ._jit.kernel import Kernel, jit
from ._kth import kth
from ._merge import merge
from ._native import version as __version__
from ._program import Parameter, Program, load
from ._quantile import quantile
from ._result import Result
from ._route import route
from ._runtime import (
    Counters,
    check_health,
    counters,
    freeze,
    load_bundle,
    prepare,
    unfreeze,
)
from ._sample import sample
from ._sampling.outputs import Samples
from ._select import IndexMap, select
from ._verify import verify

__all__ = [
    "ContextLostError",
    "Counters",
    "Error",
    "Explanation",
    "Groups",
    "IndexMap",
    "Kernel",
    "NotPreparedError",
    "Parameter",
    "Program",
    "ProgramError",
    "Result",
    "Samples",
    "__version__",
    "check_health",
    "compat",
    "counters",
    "distributed",
    "freeze",
    "group",
    "jit",
    "kth",
    "language",
    "load",
    "load_bundle",
    "merge",
    "prepare",
    "quantile",
    "route",
    "sample",
    "select",
    "select_blocks",
    "unfreeze",
    "verify",
]
