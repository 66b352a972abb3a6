"""`moe_align_block_size` of vLLM and of SGLang.

Each engine has two calls of that name: a kernel that fills its arguments, and a wrapper
that allocates them, with `block_size` before `num_experts`. One call here is both.
"""

from typing import Any, TypeAlias

from .. import _call
from .._group import MOST_EXPERTS, Grouping
from ._shared import Tensor, require

# What a wrapper returns, or a kernel's None.
Aligned: TypeAlias = Any

_NAMES = {
    "ids": "topk_ids",
    "experts": "num_experts",
    "positions": "sorted_token_ids",
    "labels": "experts_ids",
    "total": "num_tokens_post_pad",
    "listed": "scatter_idx",
}


def _begin(topk_ids: Tensor, experts: int, block_size: int) -> Grouping:
    # Widening these would take a launch. Those that turn negative are no experts.
    if str(getattr(topk_ids, "dtype", None)) == "torch.uint32":
        import torch

        topk_ids = topk_ids.view(torch.int32)
    return Grouping(topk_ids, experts, block_size, _NAMES)


def _round_up(number: int, step: int) -> int:
    return (number + step - 1) // step * step


def _is_in_place(args: tuple[object, ...], kwargs: dict[str, object]) -> bool:
    """Whether there is a `num_tokens_post_pad`, which is each kernel's sixth."""
    return "num_tokens_post_pad" in kwargs or (
        len(args) > 5 and getattr(args[5], "ndim", 0) > 0
    )


def _vllm_wrapper(
    topk_ids: Tensor,
    block_size: int,
    num_experts: int,
    expert_map: Tensor | None = None,
    pad_sorted_ids: bool = False,
    ignore_invalid_experts: bool = False,
    return_scatter_idx: bool = False,
) -> tuple[Tensor, ...]:
    if return_scatter_idx and expert_map is not None and not ignore_invalid_experts:
        raise ValueError(
            "return_scatter_idx needs ignore_invalid_experts, beside an expert_map"
        )
    grouping = _begin(topk_ids, num_experts, block_size)
    grouping.map(expert_map, only_labels=not ignore_invalid_experts)
    count, size = grouping.count, grouping.block_size
    slots = count + min(count, grouping.experts) * (size - 1)
    lists = grouping.allocate(_round_up(slots, size) if pad_sorted_ids else slots)
    if return_scatter_idx:
        grouping.add_output("listed", grouping.empty(count), count)
    results: list[Tensor] = list(grouping.run(lists, is_drop_in=True).values())
    if return_scatter_idx:
        results[-1] = results[-1].reshape(count, 1)
    return tuple(results)


def _vllm_kernel(
    topk_ids: Tensor,
    num_experts: int,
    block_size: int,
    sorted_token_ids: Tensor,
    experts_ids: Tensor,
    num_tokens_post_pad: Tensor,
    expert_map: Tensor | None = None,
    scatter_idx: Tensor | None = None,
) -> None:
    grouping = _begin(topk_ids, num_experts, block_size)
    grouping.map(expert_map)
    if scatter_idx is not None:
        require(scatter_idx=scatter_idx)
        is_column = tuple(scatter_idx.shape)[1:] == (1,)
        listed = scatter_idx[:, 0] if is_column else scatter_idx
        grouping.add_output("listed", listed, grouping.count)
    lists = sorted_token_ids, experts_ids, num_tokens_post_pad
    grouping.run(lists, overwrites=True, is_drop_in=True)


def vllm_align(*args: Tensor, **kwargs: Tensor) -> Aligned:
    """Groups tokens by expert as `topk.group` does, by either of vLLM's signatures.

    `(topk_ids, block_size, num_experts, expert_map=None, pad_sorted_ids=False,
    ignore_invalid_experts=False, return_scatter_idx=False)` returns the sorted ids,
    each block's expert and the padded count, and on request `scatter_idx`. Without
    `ignore_invalid_experts`, the map changes only the blocks' experts.

    `(topk_ids, num_experts, block_size, sorted_token_ids, experts_ids,
    num_tokens_post_pad, expert_map=None, scatter_idx=None)` fills those arrays.
    """
    if _is_in_place(args, kwargs):
        return _vllm_kernel(*args, **kwargs)
    return _vllm_wrapper(*args, **kwargs)


def _list_strays(grouping: Grouping, ignored: bool, counted: bool, flag: str) -> None:
    """`flag` is the caller's name for `counted`."""
    if not ignored:
        grouping.list_strays(counted=counted)
    elif counted:
        raise ValueError(f"{flag} excludes ignore_invalid_expert")


def _sglang_wrapper(
    topk_ids: Tensor,
    block_size: int,
    num_experts: int,
    ignore_invalid_expert: bool = False,
    *,
    return_inactive_prefix_count: bool = False,
    pad_expert_ids: bool = False,
) -> tuple[Tensor, Tensor, Tensor]:
    grouping = _begin(topk_ids, num_experts, block_size)
    flag = "return_inactive_prefix_count"
    _list_strays(grouping, ignore_invalid_expert, return_inactive_prefix_count, flag)
    count, size = grouping.count, grouping.block_size
    slots = _round_up(count + min(count, grouping.experts + 1) * (size - 1), 4)
    lists = grouping.allocate(slots, 2 if return_inactive_prefix_count else 1)
    positions, labels, total = grouping.run(lists, is_drop_in=True).values()
    return positions, labels, total


def _sglang_kernel(
    topk_ids: Tensor,
    num_experts: int,
    block_size: int,
    sorted_token_ids: Tensor,
    experts_ids: Tensor,
    num_tokens_post_pad: Tensor,
    cumsum_buffer: Tensor,
    pad_sorted_token_ids: bool = False,
    ignore_invalid_expert: bool = False,
    *,
    write_inactive_prefix_count: bool = False,
    map_invalid_experts_to_sentinel: bool = False,
    pad_expert_ids: bool = False,
) -> None:
    buckets = _call.between("num_experts", num_experts, 2, MOST_EXPERTS + 1)
    grouping = _begin(topk_ids, buckets - 1, block_size)
    flag = "write_inactive_prefix_count"
    _list_strays(grouping, ignore_invalid_expert, write_inactive_prefix_count, flag)
    lists = sorted_token_ids, experts_ids, num_tokens_post_pad
    grouping.run(lists, overwrites=True, is_drop_in=True)


def sglang_align(*args: Tensor, **kwargs: Tensor) -> Aligned:
    """Groups tokens by expert as `topk.group` does, by either of SGLang's signatures.

    Ids that are no expert's come first, in blocks of the expert -1, unless
    `ignore_invalid_expert`. Both lists are always padded.

    `(topk_ids, block_size, num_experts, ignore_invalid_expert=False, *,
    return_inactive_prefix_count=False, pad_expert_ids=False)` returns the sorted ids,
    each block's expert and the padded count, which those first blocks' number follows
    on request.

    `(topk_ids, num_experts, block_size, sorted_token_ids, experts_ids,
    num_tokens_post_pad, cumsum_buffer, pad_sorted_token_ids=False,
    ignore_invalid_expert=False)` fills those arrays, but for the scratch buffer. Here
    `num_experts` counts the expert -1 too.
    """
    if _is_in_place(args, kwargs):
        return _sglang_kernel(*args, **kwargs)
    return _sglang_wrapper(*args, **kwargs)
