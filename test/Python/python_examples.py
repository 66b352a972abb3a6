"""The modules of examples/python."""

import sys
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "examples" / "python"
sys.path.append(str(FOLDER))

import batch_top_k  # noqa: E402
import evict  # noqa: E402
import router  # noqa: E402
import top_n_sigma  # noqa: E402
import with_torch  # noqa: E402

__all__ = ["FOLDER", "batch_top_k", "evict", "router", "top_n_sigma", "with_torch"]
