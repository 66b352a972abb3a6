"""The derivatives of the shipped programs' float outputs, for torch.

Each program's rule runs the kernel, and then expresses its float outputs in operations
that torch can differentiate. Their values stay the kernel's. Which entries were chosen
counts as a constant, as it does for `torch.topk`.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import torch

from ._call import ANY, BY_INDEX, BY_VALUE, USUAL_PADDING
from ._frameworks.base import Array, Launch, Options
from ._undefined import is_tracked, without_derivative

Tensors = dict[str, Array]
# Runs a launch apart from autograd, into new tensors like its outputs.
Run = Callable[[Launch], Tensors]

_ORDERING = ("smallest", "nan_low", "ties_high")


def _with_derivative_of(formula: Array, result: Array) -> Array:
    change = formula - formula.detach()
    change = change.where(formula.isfinite(), 0).to(result.dtype)
    return result + change.view(result.shape)


def _gather(scores: Array, columns: Array, result: Array) -> Array:
    """The scores in the columns; where a column is -1, the result's padding."""
    if scores.numel() == 0:
        return result + scores.sum()
    columns = columns.reshape(*scores.shape[:-1], -1).long()
    found = scores.gather(-1, columns.clamp(min=0))
    return found.where(columns >= 0, result.view(columns.shape)).view(result.shape)


def _find_columns(
    launch: Launch, run: Run, inputs: Tensors, options: Options, width: int
) -> Array:
    """The columns that a plain selection gives, with -1 as padding."""
    scores = inputs["scores"]
    like = {"indices": scores.new_empty((*scores.shape[:-1], width), dtype=torch.int64)}
    options = options | {"width": width}
    plain = Launch("select", options, inputs, like, USUAL_PADDING, launch.device)
    return run(replace(plain, is_drop_in=launch.is_drop_in))["indices"]


def _only(names: tuple[str, ...], mapping: Tensors) -> Tensors:
    return {name: value for name, value in mapping.items() if name in names}


def _mask(launch: Launch, run: Run, options: Options, scores: Array) -> Tensors:
    filled = run(replace(launch, options=options | {"renormalize": 0}))["masked"]
    survives = filled != -torch.inf
    if not options.get("renormalize"):
        return {"masked": scores.where(survives, filled)}
    kept = scores.where(survives, 0).to(torch.promote_types(scores.dtype, torch.float))
    total = kept.where((kept >= 0) & kept.isfinite(), 0).sum(-1, keepdim=True)
    shares = kept.where(kept.isfinite(), 0) / total.where(total > 0, 1)
    return {"masked": _with_derivative_of(shares, run(launch)["masked"])}


def _select(launch: Launch, run: Run, options: Tensors, inputs: Tensors) -> Tensors:
    scores, width = inputs["scores"], options["width"]
    if "masked" in launch.outputs:
        return _mask(launch, run, options, scores)
    window = _only(("scores", "starts", "lengths", "ends", "ks"), inputs)
    rules = _only((*_ORDERING, "order", "next_n", "divisor"), options)
    gives_columns = (
        len(window) == len(inputs)
        and not options.get("relative_indices")
        and launch.scalars["pad_index"] < 0
    )
    if not gives_columns and options.get("order", ANY) == ANY:
        # A second launch finds the columns, and must list them in the same order.
        rules["order"] = BY_INDEX
    results = run(replace(launch, options=options | rules))
    if "values" in results:
        columns = results["indices"]
        if not gives_columns:
            columns = _find_columns(launch, run, window, rules, width)
        results["values"] = _gather(scores, columns, results["values"])
    if "kth" in results:
        k = width // options.get("pool_size", 1)
        ranked = _find_columns(launch, run, window, rules | {"order": BY_VALUE}, k)
        last = ranked[..., -1]
        if "ks" in inputs:
            places = inputs["ks"].reshape(*last.shape, 1).long().clamp(1, k) - 1
            last = ranked.gather(-1, places)
        results["kth"] = _gather(scores, last, results["kth"])
    return results


def _merge(launch: Launch, run: Run, options: Tensors, inputs: Tensors) -> Tensors:
    order = options.get("order", "index")
    results = run(replace(launch, options=options | {"order": order}))
    # In order of index, and without the padding, the pairs are a row like any other.
    labels, pairs = inputs["indices"].sort(stable=True)
    row = {"scores": inputs["values"].gather(-1, pairs), "starts": (labels < 0).sum(-1)}
    rules: Options = {name: 1 for name in _ORDERING if name in options}
    rules["order"] = BY_INDEX if order == "index" else BY_VALUE
    values = results["out_values"]
    columns = _find_columns(launch, run, row, rules, values.shape[-1])
    return results | {"out_values": _gather(row["scores"], columns, values)}


def _blocks(launch: Launch, run: Run, options: Tensors, inputs: Tensors) -> Tensors:
    results = run(launch)
    scores = inputs["scores"].unsqueeze(0).flatten(0, -2)
    columns, size = scores.shape[-1], options["block_size"]
    column = torch.arange(columns, device=scores.device)
    start = column.new_zeros(1, 1)
    if "starts" in inputs:
        start = inputs["starts"].reshape(-1, 1).long()
    is_inside = column >= start
    if "lengths" in inputs:
        # This is `column < start + length`, whose sum could wrap.
        length = inputs["lengths"].reshape(-1, 1).long().clamp(min=0)
        is_inside = is_inside & (column - length < start)
    # One more block than the row has takes the columns outside the window.
    outside = (columns + size - 1) // size
    block = ((column - start.clamp(0, columns)) // size).where(is_inside, outside)
    block, plain = block.expand(scores.shape), scores.detach()
    maxima = plain.new_full((scores.shape[0], outside + 1), -torch.inf)
    maxima = maxima.scatter_reduce(1, block, plain, "amax")
    # The first column that holds its block's maximum takes the derivative.
    is_maximum = (plain == maxima.gather(1, block)) | plain.isnan()
    holders = block.new_full(maxima.shape, columns).scatter_reduce(
        1, block, column.where(is_maximum, columns), "amin"
    )
    chosen = results["indices"].reshape(scores.shape[0], results["indices"].shape[-1])
    held = holders.gather(1, chosen.long().clamp(min=0)).where(chosen >= 0, -1)
    # Adding 0 makes a maximum of -0 the kernel's +0.
    values = _gather(scores + 0, held, results["values"])
    return results | {"values": values}


def _adjust_logits(launch: Launch, options: Tensors, inputs: Tensors) -> Array:
    """The logits that a router scores, all finite."""
    lowest = torch.finfo(torch.float32).min
    logits = inputs["logits"].float()
    # A NaN would spread to the derivatives of the other entries.
    is_nan = logits.isnan()
    logits = logits.where(~is_nan, 0)
    if (cap := launch.scalars.get("soft_cap")) is not None:
        # An infinite cap has no effect, and nor has one this large.
        cap = torch.as_tensor(cap).clamp(max=1e18).float()
        logits = cap * (logits / cap).tanh()
    if "bias_on_logits" in options:
        bias = inputs["bias"].float()
        if "bias_rows" in inputs:
            rows = inputs["bias_rows"].reshape(logits.shape[:-1]).long()
            rows = rows.where((rows >= 0) & (rows < len(bias)), len(bias))
            bias = torch.nn.functional.pad(bias, (0, 0, 0, 1))[rows]
        logits = logits + bias.reshape(-1, logits.shape[-1]).squeeze(0)
    return logits.where(~is_nan, lowest).nan_to_num(lowest)


def _log_scores(logits: Array, options: Tensors) -> Array:
    """The scores' logarithms, but for a constant that renormalising cancels."""
    if "sigmoid" in options:
        return torch.nn.functional.logsigmoid(logits)
    if "sqrt_softplus" not in options:
        is_relative = "renormalize" in options and "epsilon" not in options
        return logits if is_relative else logits.log_softmax(-1)
    # Below this, a softplus is e^x, which may underflow.
    tail = -17
    softplus = torch.nn.functional.softplus(logits.clamp(min=tail))
    return softplus.log().where(logits > tail, logits) / 2


def _route(launch: Launch, run: Run, options: Tensors, inputs: Tensors) -> Tensors:
    results = run(launch)
    logarithms = _log_scores(_adjust_logits(launch, options, inputs), options)
    weights, k = results["weights"], options["k"]
    shape = (*logarithms.shape[:-1], weights.shape[-1])
    ids = results["ids"].reshape(shape)[..., :k].long()
    is_real = ids >= 0
    chosen = logarithms.gather(-1, ids.where(is_real, 0))
    scores = chosen.exp()
    if "epsilon" in options:
        total = scores.sum(-1, keepdim=True) + launch.scalars["epsilon"]
        scores = scores / total.clamp(min=torch.finfo(torch.float32).tiny)
    elif "renormalize" in options:
        scores = chosen.softmax(-1)
    scores = (scores * launch.scalars["scale"]).where(is_real, 0)
    scores = torch.nn.functional.pad(scores, (0, shape[-1] - k))
    return results | {"weights": _with_derivative_of(scores, weights)}


def _sample(launch: Launch, run: Run, options: Tensors, inputs: Tensors) -> Tensors:
    return {
        name: without_derivative("a logprob", result, *inputs.values())
        for name, result in run(launch).items()
    }


_RULES = {
    "select": _select,
    "merge": _merge,
    "select_blocks": _blocks,
    "route": _route,
    "sample": _sample,
}


def compute(launch: Launch, run_tracked: Run) -> list[Array]:
    """What each output should become. The launch has no absent arrays."""

    def run(launch: Launch) -> Tensors:
        inputs, outputs = [
            {name: x.detach() for name, x in cast(Tensors, arrays).items()}
            for arrays in (launch.inputs, launch.outputs)
        ]
        return run_tracked(replace(launch, inputs=inputs, outputs=outputs))

    inputs: Tensors = launch.inputs
    for name, tensor in inputs.items():
        if tensor.itemsize == 1 and is_tracked(tensor):
            raise TypeError(f"{name} is {tensor.dtype}, so it cannot have a gradient")
    if launch.options is None:
        # A leaf stands in for a reused buffer, whose history must not be kept alive.
        old = [
            x if x.grad_fn is None else x.detach().requires_grad_()
            for x in cast(Tensors, launch.outputs).values()
        ]
        results = {
            name: without_derivative("a loaded program", result, *inputs.values(), *old)
            for name, result in run(launch).items()
        }
    else:
        results = _RULES[launch.source](launch, run, launch.options, inputs)
    return [results[name] for name in launch.outputs]
