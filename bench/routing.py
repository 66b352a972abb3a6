"""Checks and times the routing of tokens to experts, beside SGLang's and vLLM's."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

import peers
import torch
from measure import microseconds, require_right
from report import Comparison, shape_of

import topk

EXPERTS_PER_TOKEN = 8

# Each token's renormalised weights, and the experts that they belong to.
Routes = Iterable[torch.Tensor]
Router = Callable[[], Routes]


class Setting(NamedTuple):
    """A model's router. The sigmoid comes with a bias, and the softmax without."""

    name: str
    scoring: Literal["softmax", "sigmoid"]
    experts: int
    groups: int = 1
    kept_groups: int = 1


SETTINGS = (
    Setting("Sigmoid and bias, 4 of 8 groups", "sigmoid", 256, 8, 4),
    Setting("Sigmoid and bias", "sigmoid", 384),
    Setting("Softmax", "softmax", 128),
)


def _expected(
    logits: torch.Tensor, bias: torch.Tensor | None, setting: Setting
) -> Routes:
    logits = logits.double()
    scores = logits.softmax(1) if bias is None else logits.sigmoid()
    choices = scores if bias is None else scores + bias
    choices = choices.unflatten(1, (setting.groups, -1))
    group_scores = choices.amax(2) if bias is None else choices.topk(2).values.sum(2)
    kept = group_scores.topk(setting.kept_groups).indices
    is_kept = torch.zeros_like(group_scores, dtype=torch.bool).scatter(1, kept, True)
    choices = choices.where(is_kept[:, :, None], -torch.inf).flatten(1)
    ids = choices.topk(EXPERTS_PER_TOKEN).indices
    weights = scores.gather(1, ids)
    return (weights / weights.sum(1, keepdim=True)).float(), ids


def _by_expert(routes: Routes) -> Routes:
    weights, ids = routes
    ids, order = ids.long().sort()
    return weights.gather(1, order), ids


def _routes_alike(routes: Routes, expected: Routes) -> bool:
    """Rounding decides a near tie, so one token in a thousand may differ."""
    weights, ids = _by_expert(routes)
    expected_weights, expected_ids = _by_expert(expected)
    agrees = (ids == expected_ids) & ((weights - expected_weights).abs() <= 1e-5)
    return bool((~agrees.all(1)).float().mean() <= 1e-3)


def _sglang(
    logits: torch.Tensor, bias: torch.Tensor | None, setting: Setting
) -> dict[str, Router]:
    module = peers.load("sglang.kernels.ops.moe.moe_fused_gate")
    return {
        "moe_fused_gate": lambda: module.moe_fused_gate(
            logits,
            bias,
            EXPERTS_PER_TOKEN,
            scoring_func=setting.scoring,
            renormalize=True,
            num_expert_group=setting.groups,
            topk_group=setting.kept_groups,
        )
    }


def _vllm(
    logits: torch.Tensor, bias: torch.Tensor | None, setting: Setting
) -> dict[str, Router]:
    module = peers.load("vllm._custom_ops")
    weights = logits.new_empty(len(logits), EXPERTS_PER_TOKEN)
    ids, source_rows = (torch.empty_like(weights, dtype=torch.int32) for _ in range(2))
    ungrouped_name = f"topk_{setting.scoring}"

    def ungrouped() -> Routes:
        getattr(module, ungrouped_name)(
            weights,
            ids,
            source_rows,
            logits,
            renormalize=True,
            e_score_correction_bias=bias,
        )
        return weights, ids

    grouped = functools.partial(
        module.grouped_topk,
        logits,
        setting.groups,
        setting.kept_groups,
        EXPERTS_PER_TOKEN,
        renormalize=True,
        routed_scaling_factor=1.0,
        bias=bias,
        scoring_func=1,  # The sigmoid. This kernel has no softmax.
    )

    routers: dict[str, Router] = {}
    if setting.groups == 1:
        routers[ungrouped_name] = ungrouped
    if setting.scoring == "sigmoid":
        routers["grouped_topk"] = grouped
    return routers


_PEERS = {"SGLang": _sglang, "vLLM": _vllm}


def _compare(setting: Setting, tokens: int) -> Comparison:
    logits = torch.randn(tokens, setting.experts, device="cuda")
    bias = torch.randn_like(logits[0]) / 10 if setting.scoring == "sigmoid" else None
    expected = _expected(logits, bias, setting)
    drop_in = functools.partial(
        topk.compat.vllm.grouped_topk,
        hidden_states=logits,
        gating_output=logits,
        topk=EXPERTS_PER_TOKEN,
        renormalize=True,
        num_expert_group=setting.groups,
        topk_group=setting.kept_groups,
        scoring_func=setting.scoring,
        e_score_correction_bias=bias,
    )
    ours = functools.partial(
        topk.route,
        logits,
        EXPERTS_PER_TOKEN,
        scoring=setting.scoring,
        bias=bias,
        groups=setting.groups,
        kept_groups=setting.kept_groups,
        renormalize=True,
    )

    def is_right(router: Router) -> bool:
        return _routes_alike(router(), expected)

    require_right(is_right(ours) and is_right(drop_in), setting.name)
    theirs = {
        name: peers.best_time(
            f"{name}, {setting.name}, {shape_of(logits)}",
            functools.partial(routers, logits, bias, setting),
            is_right,
            microseconds,
        )
        for name, routers in _PEERS.items()
    }
    references = {"Our drop-in": microseconds(drop_in)}
    shape = shape_of(logits)
    return Comparison(setting.name, shape, microseconds(ours), theirs, references)


def routing() -> Iterator[Comparison]:
    for setting in SETTINGS:
        for tokens in (1, 128, 2048, 16_384):
            yield _compare(setting, tokens)
