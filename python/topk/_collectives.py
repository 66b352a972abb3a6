"""What the calls of `topk.distributed` share. Importing this does not import torch."""

from typing import Any, TypeAlias

from . import _call
from ._frameworks.base import Array

# A torch.distributed.ProcessGroup. Naming that class would import torch.
Group: TypeAlias = Any


def locate(name: str, shard: Array, group: Group) -> tuple[int, int]:
    """Checks a shard, and gives this process's rank and the number of ranks."""
    import torch
    import torch.distributed as dist

    if not isinstance(shard, torch.Tensor):
        raise TypeError(f"{name} must be a torch.Tensor, not {type(shard).__name__}")
    _call.begin(shard, name)
    rank, ranks = dist.get_rank(group), dist.get_world_size(group)
    if rank < 0:
        raise ValueError("group must include this process")
    return rank, ranks


def width_of(shard: Array) -> Array:
    """The shard's width, to be gathered."""
    import torch

    # Twice, since Inductor cannot view a lone element as bytes.
    return torch.full((2,), shard.shape[-1], dtype=torch.int32, device=shard.device)


def all_gather(tensors: list[Array], group: Group) -> list[Array]:
    """Each tensor from all ranks, along a new first dimension, in one collective.

    They travel as bytes, so that every backend keeps every type's bits.
    """
    import torch
    import torch.distributed as dist

    pieces, spans, size = [], [], 0
    for tensor in tensors:
        piece = tensor.reshape(-1).view(torch.uint8)
        spans.append((size, size + piece.numel()))
        gap = -piece.numel() % 8
        pieces += [piece, piece.new_empty(gap)]
        size += piece.numel() + gap
    packet = torch.cat(pieces)
    ranks = dist.get_world_size(group)
    packets = packet.new_empty(ranks * size)
    # Newer versions of torch deprecate the older name.
    if hasattr(dist, "all_gather_single"):
        dist.all_gather_single(packets, packet, group=group)
    else:
        dist.all_gather_into_tensor(packets, packet, group=group)
    packets = packets.view(ranks, size)
    return [
        packets[:, begin:end].view(tensor.dtype).view(ranks, *tensor.shape)
        for tensor, (begin, end) in zip(tensors, spans, strict=True)
    ]
