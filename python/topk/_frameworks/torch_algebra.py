"""torch's form of the operations in `algebra`."""

from collections.abc import Callable
from typing import Any, Literal

import torch

from .. import _undefined
from .algebra import Algebra, Tensors
from .base import Array, saturate


class TorchAlgebra(Algebra):
    xp, nn, index = torch, torch.nn.functional, torch.int64

    def constant(self, x: Array) -> Array:
        return x.detach()

    def without_derivative(self, name: str, result: Array, *sources: Array) -> Array:
        return _undefined.without_derivative(name, result, *sources)

    def cast(self, x: Array, dtype: object) -> Array:
        return x.to(dtype)

    def as_index(self, integers: Array) -> Array:
        return saturate(integers.long(), integers)

    def empty_indices(self, like: Array, shape: tuple[int, ...]) -> Array:
        return like.new_empty(shape, dtype=self.index)

    def columns_of(self, x: Array) -> Array:
        return torch.arange(x.shape[-1], device=x.device)

    def gather(self, x: Array, columns: Array) -> Array:
        return x.gather(-1, columns)

    def reduce_bins(
        self, x: Array, bins: Array, count: int, kind: Literal["max", "min"]
    ) -> Array:
        zeros = x.new_zeros((x.shape[0], count))
        return zeros.scatter_reduce(1, bins, x, f"a{kind}", include_self=False)

    def move_first(self, x: Array, dim: int) -> Array:
        return x.movedim(dim, 0)

    def log_sigmoid(self, x: Array) -> Array:
        return self.nn.logsigmoid(x)

    def map(self, function: Callable[[Any], Tensors], arrays: list[Tensors]) -> Tensors:
        count = len(next(iter(arrays[-1].values())))
        each = [
            function([{name: x[i] for name, x in some.items()} for some in arrays])
            for i in range(count)
        ]
        return {name: torch.stack([one[name] for one in each]) for name in each[0]}
