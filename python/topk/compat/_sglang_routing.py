"""SGLang's routers."""

from .. import _call
from .._route import SCORINGS, Routing
from ._shared import Tensor, require, require_torch, width_of

_NAMES = {
    "logits": "scores",
    "k": "topk, less num_fused_shared_experts,",
    "groups": "num_expert_group",
    "kept_groups": "topk_group",
    "soft_cap": "moe_softcapping",
    "epsilon": "renormalize_epsilon",
    "scale": "routed_scaling_factor",
    "shared_experts": "num_fused_shared_experts",
    "bias_rows": "input_ids",
}
_NAMES_IN_PLACE = {
    "logits": "gating_output",
    "k": "topk_ids's width",
    "soft_cap": "moe_softcapping",
    "bias": "correction_bias",
    "weights": "topk_weights",
    "ids": "topk_ids",
}
_SCORINGS = ("softmax", "sigmoid", "sqrtsoftplus")


def _to_cap(softcapping: float) -> float | None:
    """0 turns the cap off, and its sign makes no difference."""
    return abs(_call.to_real("moe_softcapping", softcapping)) or None


def _pack(weights: Tensor, ids: Tensor, packed_out: Tensor) -> None:
    import torch

    require_torch(packed_out=packed_out)
    if packed_out.dtype != torch.int32 or packed_out.shape != ids.shape:
        raise ValueError(f"packed_out must be int32, and {tuple(ids.shape)}")
    bits = weights.detach().bfloat16().view(torch.int16).int() & 0xFFFF
    packed_out.copy_(ids << 16 | bits)


def moe_fused_gate(
    scores: Tensor,
    bias: Tensor | None,
    topk: int,
    scoring_func: str = "sigmoid",
    num_fused_shared_experts: int = 0,
    renormalize: bool = True,
    routed_scaling_factor: float | None = 1.0,
    apply_routed_scaling_factor_on_output: bool = False,
    moe_softcapping: float = 0.0,
    num_expert_group: int | None = 1,
    topk_group: int | None = 1,
    *,
    bias_alt: Tensor | None = None,
    input_ids: Tensor | None = None,
    bias_alt_token_id: int | None = None,
    num_token_non_padded: Tensor | None = None,
    dp_real_rows: Tensor | None = None,
    renormalize_epsilon: float = 0.0,
    packed_out: Tensor | None = None,
    sqrtsoftplus_log1p: bool = False,
) -> tuple[Tensor, Tensor]:
    """Gives each token's float32 weights and int32 experts, best first.

    `scores` holds the logits. With "softmax", the soft cap and then the bias apply to
    them; otherwise the bias only steers the choice. The last `num_fused_shared_experts`
    of the `topk` slots go to the shared experts. Padding gets the weights 0 and the
    experts -1. `sqrtsoftplus_log1p` has no effect, since small scores always keep their
    digits.
    """
    import torch

    require_torch(scores=scores)
    if scores.ndim != 2:
        raise ValueError("scores must have 2 dimensions")
    counted = "num_token_non_padded" if dp_real_rows is None else "dp_real_rows"
    routing = Routing(scores, _NAMES | {"real_rows": counted})

    shared = _call.to_integer("num_fused_shared_experts", num_fused_shared_experts)
    is_grouped = (
        num_expert_group is not None
        and _call.to_integer("num_expert_group", num_expert_group) > 1
    )
    groups = (num_expert_group, topk_group) if is_grouped else (None, None)
    routing.choose(_call.to_integer("topk", topk) - shared, *groups)
    scoring = SCORINGS[
        _call.choose("scoring_func", str(scoring_func).lower(), _SCORINGS)
    ]
    is_softmax = scoring == "softmax"
    routing.score(scoring, _to_cap(moe_softcapping) if is_softmax else None)

    takes_alt = None
    if input_ids is not None:
        require_torch(bias=bias, bias_alt=bias_alt, input_ids=input_ids)
        if getattr(bias_alt, "shape", None) != getattr(bias, "shape", None):
            raise ValueError("bias_alt must have the shape of bias")
        if bias_alt_token_id is None:
            raise ValueError("input_ids needs bias_alt_token_id")
        token = _call.to_integer("bias_alt_token_id", bias_alt_token_id)
        bias, takes_alt = torch.stack((bias, bias_alt)), input_ids == token
    elif bias is None and is_grouped:
        # SGLang scores a group by its two best even so.
        bias = scores.new_zeros(scores.shape[1])
    routing.steer(bias, on_logits=is_softmax, bias_rows=takes_alt)

    factor = 1.0 if routed_scaling_factor is None else routed_scaling_factor
    factor = _call.to_real("routed_scaling_factor", factor)
    is_applied = apply_routed_scaling_factor_on_output
    if shared and not is_applied and factor == 0:
        raise ValueError("routed_scaling_factor cannot be 0 beside shared experts")
    epsilon = renormalize_epsilon if renormalize and renormalize_epsilon else None
    routing.weigh(renormalize, factor if is_applied else 1.0, epsilon)
    # An engine that applies the factor later applies it to the shared experts too.
    routing.share(shared, 1 / factor if shared and not is_applied else 1.0)

    if num_token_non_padded is not None:
        require_torch(num_token_non_padded=num_token_non_padded)
        if num_token_non_padded.numel() != 1:
            raise ValueError("num_token_non_padded must have one element")
    if dp_real_rows is None:
        routing.pad(None, num_token_non_padded)
    elif num_token_non_padded is None:
        routing.pad(None, dp_real_rows)
    else:
        rows = torch.arange(len(scores), device=scores.device)
        routing.pad(rows >= num_token_non_padded.reshape(-1), dp_real_rows)

    weights, ids = routing.run(is_drop_in=True)
    if packed_out is not None:
        _pack(weights, ids, packed_out)
    return weights, ids


def _route_in_place(
    routing: Routing, weights: Tensor, ids: Tensor, renormalize: bool
) -> None:
    require(topk_weights=weights)
    routing.choose(width_of("topk_ids", ids), None, None)
    routing.weigh(renormalize, 1.0)
    routing.run((weights, ids), is_drop_in=True)


def topk_softmax(
    topk_weights: Tensor,
    topk_ids: Tensor,
    gating_output: Tensor,
    renormalize: bool = False,
    moe_softcapping: float = 0.0,
    correction_bias: Tensor | None = None,
) -> None:
    """Like `moe_fused_gate` with "softmax", but fills its first two arguments."""
    routing = Routing(gating_output, _NAMES_IN_PLACE)
    routing.score("softmax", _to_cap(moe_softcapping))
    routing.steer(correction_bias, on_logits=True)
    _route_in_place(routing, topk_weights, topk_ids, renormalize)


def topk_sigmoid(
    topk_weights: Tensor,
    topk_ids: Tensor,
    gating_output: Tensor,
    renormalize: bool = False,
    correction_bias: Tensor | None = None,
) -> None:
    """Like `moe_fused_gate` with "sigmoid", but fills its first two arguments."""
    routing = Routing(gating_output, _NAMES_IN_PLACE)
    routing.score("sigmoid")
    routing.steer(correction_bias)
    _route_in_place(routing, topk_weights, topk_ids, renormalize)
