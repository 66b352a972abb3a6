"""JAX's form of the operations in `algebra`. They need `jax.enable_x64`."""

from collections.abc import Callable
from typing import Any, Literal

import jax

from .algebra import Algebra, Tensors
from .base import Array, saturate

jnp = jax.numpy


class JaxAlgebra(Algebra):
    xp, nn, index = jnp, jax.nn, jnp.int64

    def constant(self, x: Array) -> Array:
        return jax.lax.stop_gradient(x)

    def without_derivative(self, name: str, result: Array, *sources: Array) -> Array:
        if not jnp.issubdtype(result.dtype, jnp.floating):
            return result

        def backward(_: None, gradient: Array) -> tuple[None, None]:
            if not isinstance(gradient, jax.custom_derivatives.SymbolicZero):
                raise TypeError(
                    f"{name} has no derivative; stop its inputs' gradients, or gather "
                    "from them by the indices that it gives"
                )
            return None, None

        mark = jax.custom_vjp(lambda x, _: x)
        mark.defvjp(lambda x, _: (x.value, None), backward, symbolic_zeros=True)
        return mark(result, sources)

    def cast(self, x: Array, dtype: object) -> Array:
        return x.astype(dtype)

    def as_index(self, integers: Array) -> Array:
        return saturate(integers.astype(self.index), integers)

    def empty_indices(self, like: Array, shape: tuple[int, ...]) -> Array:
        return jnp.empty(shape, self.index)

    def columns_of(self, x: Array) -> Array:
        return jnp.arange(x.shape[-1], dtype=self.index)

    def gather(self, x: Array, columns: Array) -> Array:
        return jnp.take_along_axis(x, columns, -1)

    def reduce_bins(
        self, x: Array, bins: Array, count: int, kind: Literal["max", "min"]
    ) -> Array:
        reduce = jax.ops.segment_max if kind == "max" else jax.ops.segment_min
        return jax.vmap(lambda row, own: reduce(row, own, count))(x, bins)

    def move_first(self, x: Array, dim: int) -> Array:
        return jnp.moveaxis(x, dim, 0)

    def log_sigmoid(self, x: Array) -> Array:
        return self.nn.log_sigmoid(x)

    def map(self, function: Callable[[Any], Tensors], arrays: list[Tensors]) -> Tensors:
        return dict(jax.lax.map(function, arrays))
