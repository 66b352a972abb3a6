"""Checks and times the grouping of tokens by expert, beside SGLang's and vLLM's."""

import functools
from collections.abc import Callable, Iterable, Iterator

import peers
import torch
from measure import microseconds, require_right
from report import Comparison, shape_of

import topk

EXPERTS_PER_TOKEN = 8

# Gives the sorted positions, each block's expert, and the padded count.
Aligner = Callable[[], Iterable[torch.Tensor]]


def _is_right(align: Aligner, ids: torch.Tensor, size: int, *, in_order: bool) -> bool:
    """The peers' order within an expert is that of their atomics."""
    positions, labels, total = align()
    flat = ids.flatten()
    blocks = (flat.bincount() + size - 1) // size
    experts = torch.arange(len(blocks), device="cuda").repeat_interleave(blocks)
    if total.item() != len(experts) * size:
        return False
    used = positions[: len(experts) * size].long()
    is_real = used != len(flat)
    owners, listed = experts.repeat_interleave(size)[is_real], used[is_real]
    if not in_order:
        listed = (owners * len(flat) + listed).sort().values % len(flat)
    return bool(
        torch.equal(labels[: len(experts)].long(), experts)
        and torch.equal(listed, flat.argsort(stable=True))
        and torch.equal(flat[listed].long(), owners)
    )


def _sglang(ids: torch.Tensor, experts: int, size: int) -> dict[str, Aligner]:
    """Each of the kernels among which SGLang chooses, where it takes the shape."""
    general = peers.load("sglang.kernels.ops.moe.moe_align")
    small = peers.load("sglang.kernels.ops.moe.moe_align_small_numel")
    single = peers.load("sglang.kernels.ops.moe.moe_align_single_token")
    count, buckets = ids.numel(), experts + 1
    slots = count + min(count, buckets) * (size - 1)
    out = [ids.new_empty(n) for n in (-(-slots // 4) * 4, -(-slots // size), 1)]
    scratch = ids.new_empty(buckets + 1)

    def filling(kernel: Callable[..., None], *more: object) -> Aligner:
        def align() -> list[torch.Tensor]:
            kernel(ids, buckets, size, *out, *more)
            return out

        return align

    calls = {"moe_align": filling(general.moe_align_block_size, scratch, True)}
    if count <= small.SMALL_NUMEL_LIMIT:
        calls["small_numel"] = filling(small.moe_align_small_numel)
    if len(ids) == 1:
        calls["single_token"] = lambda: single.moe_align_single_token(ids, size)
    return calls


def _vllm(ids: torch.Tensor, experts: int, size: int) -> dict[str, Aligner]:
    module = peers.load("vllm.model_executor.layers.fused_moe.moe_align_block_size")
    return {"moe_align": lambda: module.moe_align_block_size(ids, size, experts)}


_PEERS = {"SGLang": _sglang, "vLLM": _vllm}


def _compare(tokens: int, experts: int, size: int) -> Comparison:
    choices = torch.rand(tokens, experts, device="cuda").topk(EXPERTS_PER_TOKEN)
    ids, name = choices.indices.int(), f"{experts} experts, blocks of {size}"
    ours = functools.partial(topk.group, ids, experts, size)
    drop_in = functools.partial(
        topk.compat.sglang.moe_align_block_size, ids, size, experts
    )
    for align in (ours, drop_in):
        require_right(_is_right(align, ids, size, in_order=True), name)
    theirs = {
        peer: peers.best_time(
            f"{peer}, {name}, {shape_of(ids)}",
            functools.partial(aligners, ids, experts, size),
            lambda align: _is_right(align, ids, size, in_order=False),
            microseconds,
        )
        for peer, aligners in _PEERS.items()
    }
    references = {"Our drop-in": microseconds(drop_in)}
    return Comparison(name, shape_of(ids), microseconds(ours), theirs, references)


def grouping() -> Iterator[Comparison]:
    for experts in (8, 128, 256, 896):
        for tokens in (1, 8, 32, 128, 512, 2048, 16_384):
            for size in (16, 128):
                yield _compare(tokens, experts, size)
