"""Runs a launch for each example of a batch, as `torch.vmap` asks.

Where it gives the same result, the examples' rows are joined into one launch.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import torch

from ._frameworks.base import Array, Launch

Tensors = dict[str, Array]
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


def _examples_first(tensor: Array, dim: int | None, count: int) -> Array:
    if dim is None:
        return tensor.expand(count, *tensor.shape)
    return tensor.movedim(dim, 0)


def _join(tensor: Array, rows: int) -> Array:
    """The examples' rows, one after another. Beside one row, a vector is a row too."""
    is_one_row = tensor.ndim == 1 or (tensor.ndim == 2 and rows == 1)
    return tensor if is_one_row else tensor.flatten(0, 1)


def run_examples(
    launch: Launch,
    count: int,
    input_dims: Dims,
    output_dims: Dims,
    run: Callable[[Launch], Tensors],
) -> Tensors:
    """The outputs of all examples, along a first dimension. `run` makes new ones."""
    inputs, outputs = [
        {name: _examples_first(x, dims[name], count) for name, x in arrays.items()}
        for arrays, dims in ((launch.inputs, input_dims), (launch.outputs, output_dims))
    ]
    if count == 0:
        return {name: x.clone() for name, x in outputs.items()}
    first = next(iter(inputs or outputs))
    rows = math.prod((inputs or outputs)[first].shape[1:-1])
    lookups = _find_lookups(launch)

    if _depends_on_row_numbers(launch, rows) or any(
        input_dims[name] is not None for name in lookups
    ):

        def take(tensors: Tensors, example: int) -> Tensors:
            return {name: x[example] for name, x in tensors.items()}

        each = [
            run(replace(launch, inputs=take(inputs, i), outputs=take(outputs, i)))
            for i in range(count)
        ]
        return {name: torch.stack([one[name] for one in each]) for name in outputs}

    joined = {
        name: launch.inputs[name] if name in lookups else _join(x, rows)
        for name, x in inputs.items()
    }
    joined[first] = inputs[first].flatten(0, -2)
    like = {name: _join(x, rows) for name, x in outputs.items()}
    results = run(replace(launch, inputs=joined, outputs=like))
    return {name: results[name].view(x.shape) for name, x in outputs.items()}
