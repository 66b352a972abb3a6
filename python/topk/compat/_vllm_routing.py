"""vLLM's `grouped_topk`."""

from .. import _call
from .._frameworks.base import Arrays, Launch, Options
from ._shared import Tensor, require, require_torch

_NAMES = {
    "logits": "gating_output",
    "bias": "e_score_correction_bias",
    "scale": "routed_scaling_factor",
}

# As in lib/Programs/Route.cpp, whose messages would not be in vLLM's words.
_MOST_EXPERTS = 8192
_MOST_GROUPS = _MOST_K = 1024


def _up_to(name: str, value: int, most: int) -> int:
    value = _call.to_integer(name, value)
    if value < 1 or value > most:
        raise ValueError(f"{name} must be from 1 to {most}, but is {value}")
    return value


def _sizes(experts: int, groups: int, kept: int, k: int) -> Options:
    _up_to("gating_output's number of experts", experts, _MOST_EXPERTS)
    if groups == 0 and kept == 0:
        groups = kept = 1
    groups = _up_to("num_expert_group", groups, min(experts, _MOST_GROUPS))
    if experts % groups:
        raise ValueError(f"num_expert_group must divide {experts}, but is {groups}")
    kept = _up_to("topk_group", kept, groups)
    k = _up_to("topk", k, min(kept * (experts // groups), _MOST_K))
    return {"experts": experts, "groups": groups, "kept_groups": kept, "k": k}


def _check_padding(is_padding: Tensor, logits: Tensor) -> None:
    require_torch(gating_output=logits, is_padding=is_padding)
    if str(is_padding.dtype) != "torch.bool":
        raise TypeError(f"is_padding must be bool, but is {is_padding.dtype}")
    if is_padding.shape != logits.shape[:1] or is_padding.device != logits.device:
        raise ValueError(f"is_padding must have one for each token, on {logits.device}")


def grouped_topk(
    hidden_states: Tensor,
    gating_output: Tensor,
    topk: int,
    renormalize: bool,
    num_expert_group: int | None = 0,
    topk_group: int | None = 0,
    scoring_func: str = "softmax",
    routed_scaling_factor: float = 1.0,
    e_score_correction_bias: Tensor | None = None,
    is_padding: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Routes each token to the `topk` best experts of its `topk_group` best groups.

    Gives float32 weights and int32 experts, best first. The bias steers the choice but
    not the weights. A group scores by the sum of its two best with a bias, and else by
    its best. Without groups, all experts compete. A token that `is_padding` gets the
    weights 0 and the experts -1. The weights are finite for any logits, and carry their
    gradient.
    """
    framework = _call.begin(gating_output, "gating_output")
    if gating_output.ndim != 2:
        raise ValueError("gating_output must have 2 dimensions")
    tokens, experts = gating_output.shape
    require(hidden_states=hidden_states)
    if tuple(hidden_states.shape)[:1] != (tokens,):
        raise ValueError(f"hidden_states must have {tokens} rows, as gating_output has")
    if is_padding is not None:
        _check_padding(is_padding, gating_output)

    options = _sizes(experts, num_expert_group or 0, topk_group or 0, topk)
    options["logits"] = "float"
    if _call.choose("scoring_func", scoring_func, ("softmax", "sigmoid")):
        options["sigmoid"] = "yes"
    if renormalize:
        options["renormalize"] = "yes"
    inputs: Arrays = {"logits": gating_output}
    if e_score_correction_bias is not None:
        options["bias"], inputs["bias"] = "float", e_score_correction_bias
    scale = _call.to_real("routed_scaling_factor", routed_scaling_factor)

    shape = (tokens, _call.to_integer("topk", topk))
    weights = framework.empty(gating_output, shape, "float32")
    ids = framework.empty(gating_output, shape, "int32")
    outputs = {"weights": weights, "ids": ids}
    launch = Launch(
        "route", options, inputs, outputs, {"scale": scale}, is_drop_in=True
    )
    _call.launch(framework, launch, _NAMES)
    if is_padding is not None:
        weights.masked_fill_(is_padding[:, None], 0)
        ids.masked_fill_(is_padding[:, None], -1)
    return weights, ids
