"""vLLM's routers."""

from .. import _call
from .._route import Routing
from ._shared import Tensor, require, require_torch, width_of

_NAMES = {
    "logits": "gating_output",
    "k": "topk",
    "groups": "num_expert_group",
    "kept_groups": "topk_group",
    "scoring": "scoring_func",
    "bias": "e_score_correction_bias",
    "scale": "routed_scaling_factor",
    "padding": "is_padding",
    "weights": "topk_weights",
    "ids": "topk_ids",
    "sources": "token_expert_indices",
}
_NAMES_IN_PLACE = _NAMES | {"k": "topk_ids's width"}


def _begin(logits: Tensor, is_padding: Tensor, names: _call.Names) -> Routing:
    routing = Routing(logits, names)
    if logits.ndim != 2:
        raise ValueError("gating_output must have 2 dimensions")
    if is_padding is None:
        return routing
    require_torch(gating_output=logits, is_padding=is_padding)
    if str(is_padding.dtype) != "torch.bool":
        raise TypeError(f"is_padding must be bool, but is {is_padding.dtype}")
    if is_padding.shape != logits.shape[:1] or is_padding.device != logits.device:
        raise ValueError(f"is_padding must have one for each token, on {logits.device}")
    routing.pad(is_padding)
    return routing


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
    routing = _begin(gating_output, is_padding, _NAMES)
    tokens = gating_output.shape[0]
    require(hidden_states=hidden_states)
    if tuple(hidden_states.shape)[:1] != (tokens,):
        raise ValueError(f"hidden_states must have {tokens} rows, as gating_output has")
    if num_expert_group or topk_group:
        routing.choose(topk, num_expert_group or 0, topk_group or 0)
    else:
        routing.choose(topk, None, None)
    _call.choose("scoring_func", scoring_func, ("softmax", "sigmoid"))
    routing.score(scoring_func)
    routing.steer(e_score_correction_bias)
    routing.weigh(renormalize, routed_scaling_factor)
    weights, ids = routing.run(is_drop_in=True)
    return weights, ids


def _route_in_place(
    routing: Routing, weights: Tensor, ids: Tensor, sources: Tensor
) -> None:
    require(topk_weights=weights, token_expert_indices=sources)
    routing.choose(width_of("topk_ids", ids), None, None)
    routing.list_sources(sources)
    if str(ids.dtype) == "torch.uint32":
        import torch

        ids = ids.view(torch.int32)
    routing.run((weights, ids), is_drop_in=True)


def topk_softmax(
    topk_weights: Tensor,
    topk_ids: Tensor,
    token_expert_indices: Tensor,
    gating_output: Tensor,
    renormalize: bool = False,
    e_score_correction_bias: Tensor | None = None,
    is_padding: Tensor | None = None,
) -> None:
    """Like `grouped_topk` with no groups, but fills its first three arguments.

    `token_expert_indices[token, slot]` becomes `slot * tokens + token`.
    """
    routing = _begin(gating_output, is_padding, _NAMES_IN_PLACE)
    routing.steer(e_score_correction_bias)
    routing.weigh(renormalize, 1.0)
    _route_in_place(routing, topk_weights, topk_ids, token_expert_indices)


def topk_sigmoid(
    topk_weights: Tensor,
    topk_ids: Tensor,
    token_expert_indices: Tensor,
    gating_output: Tensor,
    renormalize: bool = False,
    e_score_correction_bias: Tensor | None = None,
    routed_scaling_factor: float = 1.0,
    is_padding: Tensor | None = None,
) -> None:
    """Like `topk_softmax`, but scores each expert by its own logit's sigmoid."""
    routing = _begin(gating_output, is_padding, _NAMES_IN_PLACE)
    routing.score("sigmoid")
    routing.steer(e_score_correction_bias)
    routing.weigh(renormalize, routed_scaling_factor)
    _route_in_place(routing, topk_weights, topk_ids, token_expert_indices)
