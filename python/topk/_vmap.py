"""Runs a launch for each example of a batch, as `torch.vmap` and `jax.vmap` ask.

Where it gives the same result, the examples' rows are joined into one launch.
"""

import math
from dataclasses import replace

from ._call import as_rows
from ._frameworks.algebra import Algebra, Run, Tensors
from ._frameworks.base import Array, Launch

# For each array, the dimension that has the examples, or None if all share the array.
Dims = dict[str, int | None]

# What `sample` has for each row even with `requests`. It keeps the rest by slot.
_NOT_BY_SLOT = (
    *("logits", "requests", "offsets", "bitmask", "bitmask_rows"),
    *("draft_tokens", "draft_probs"),
)


def _depends_on_row_numbers(launch: Launch, rows: int) -> bool:
    """Whether a row's result could change if other examples' rows came before it."""
    inputs, options = launch.inputs, launch.options or {}
    if launch.options is None or launch.source == "sample_shard":
        return True
    if launch.source == "select":
        finds_request = "table" in inputs and "table_rows" not in inputs
        return finds_request or rows % options.get("next_n", 1) != 0
    if launch.source == "route":
        return "real_rows" in inputs or "sources" in launch.outputs
    if launch.source == "sample":
        # Rows that all share a seed, or that have a spare one, draw by their numbers.
        return "spare_seeds" in inputs or not launch.scalars.get("rows_per_seed")
    return False


def _find_lookups(launch: Launch) -> set[str]:
    """The inputs that any row may read any part of, and that so cannot be joined."""
    lookups = {"table", "bias", "expert_map"}
    if "bitmask_rows" in (options := launch.options or {}):
        lookups.add("bitmask")
    if "requests" in options:
        lookups |= launch.inputs.keys() - _NOT_BY_SLOT
    return lookups & launch.inputs.keys()


def _join(array: Array, rows: int) -> Array:
    """The examples' rows, one after another. Beside one row, a vector is a row too."""
    if array.ndim == 1 or (array.ndim == 2 and rows == 1):
        return array
    count, each, *rest = array.shape
    return array.reshape(count * each, *rest)


def run_examples(
    algebra: Algebra,
    launch: Launch,
    count: int,
    input_dims: Dims,
    output_dims: Dims,
    run: Run,
) -> Tensors:
    """The outputs of all examples, along a first dimension."""

    def examples_first(arrays: Tensors, dims: Dims) -> Tensors:
        return {
            name: algebra.xp.broadcast_to(x, (count, *x.shape))
            if (dim := dims[name]) is None
            else algebra.move_first(x, dim)
            for name, x in arrays.items()
        }

    inputs = examples_first(launch.inputs, input_dims)
    outputs = examples_first(launch.outputs, output_dims)
    if count == 0:
        return {name: algebra.xp.zeros_like(x) for name, x in outputs.items()}
    first = next(iter(inputs or outputs))
    rows = math.prod((inputs or outputs)[first].shape[1:-1])
    lookups = _find_lookups(launch)

    if _depends_on_row_numbers(launch, rows) or any(
        input_dims[name] is not None for name in lookups
    ):
        own = {name: x for name, x in inputs.items() if input_dims[name] is not None}

        def run_one(arrays: list[Tensors]) -> Tensors:
            given, like = launch.inputs | arrays[0], launch.outputs | arrays[1]
            return run(replace(launch, inputs=given, outputs=like))

        return algebra.map(run_one, [own, outputs])

    joined = {
        name: launch.inputs[name] if name in lookups else _join(x, rows)
        for name, x in inputs.items()
    }
    joined[first] = as_rows(inputs[first])
    like = {name: _join(x, rows) for name, x in outputs.items()}
    results = run(replace(launch, inputs=joined, outputs=like))
    return {name: results[name].reshape(x.shape) for name, x in outputs.items()}
