"""Checks and times merging and block selection, beside the same steps in torch."""

from collections.abc import Iterator

import torch
from measure import expected_indices, microseconds, require_right, same_sets
from report import Comparison, shape_of

import topk


def _merge(rows: int, parts: int, k: int) -> Comparison:
    values = torch.randn(rows, parts * k, device="cuda")
    indices = 3 * torch.arange(parts * k, device="cuda").int().repeat(rows, 1)
    case = f"{parts} parts, k = {k}, sorted"

    def ours() -> torch.Tensor:
        return topk.merge(values, indices, k, order="value").indices

    require_right(torch.equal(ours().long(), 3 * expected_indices(values, k)), case)
    peer = microseconds(lambda: indices.gather(1, values.topk(k).indices))
    select = microseconds(lambda: topk.select(values, k, order="value"))
    return Comparison(
        case,
        shape_of(values),
        microseconds(ours),
        peers={"torch": peer},
        references={"Our top-k": select},
    )


def merging() -> Iterator[Comparison]:
    for k in (50, 2048):
        for rows in (1, 64):
            yield _merge(rows, 8, k)


def _select_blocks(rows: int, columns: int, size: int, k: int) -> Comparison:
    scores = torch.randn(rows, columns, device="cuda")
    case = f"Blocks of {size}, k = {k}"

    def maxima() -> torch.Tensor:
        best = scores.view(rows, -1, size).amax(2)
        best[:, :: best.shape[1] - 1] = torch.inf
        return best

    def ours() -> torch.Tensor:
        return topk.select_blocks(scores, k, size, order="any", values=False).indices

    require_right(same_sets(ours(), expected_indices(maxima(), k)), case)
    peer = microseconds(lambda: maxima().topk(k, sorted=False))
    return Comparison(case, shape_of(scores), microseconds(ours), {"torch": peer})


def blocks() -> Iterator[Comparison]:
    for size, k in ((64, 32), (16, 128)):
        for rows in (1, 64):
            yield _select_blocks(rows, 131_072, size, k)
