"""A sparse autoencoder's BatchTopK: the batch keeps k activations a row on average."""

import torch

import topk
import topk.language as tl


@topk.jit
def keep_highest(x: tl.Matrix, count: int) -> tl.Matrix:
    """Zeroes all but the `count` highest of the positive scores."""
    return tl.to_row(tl.best(x.load().filter(lambda e: e.score > 0), count))


def activate(latents: torch.Tensor, k: int) -> torch.Tensor:
    """The whole batch is one row, which the planner shares among the whole GPU."""
    return keep_highest(latents.flatten(), k * len(latents)).view_as(latents)
