"""JAX's arrays. It lends no stream, so a call waits before and after its launch."""

import jax

from .base import Array, Framework, refuse_generator, require_instance


def _device_of(array: Array) -> Array:
    if isinstance(array, jax.core.Tracer):
        raise TypeError("topk cannot run under jax.jit, or on other traced arrays")
    if len(array.devices()) != 1:
        raise ValueError("topk cannot run on an array that spans several devices")
    return next(iter(array.devices()))


class Jax(Framework):
    waits = True
    has_mutable_arrays = False

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None) -> Array:
        with jax.enable_x64(True):
            return jax.numpy.empty(shape, dtype or like.dtype, device=_device_of(like))

    def export(self, array: Array) -> object:
        require_instance(array, jax.Array, "JAX array")
        return array.block_until_ready().__dlpack__()

    def owns(self, array: object) -> bool:
        return isinstance(array, jax.Array)

    def draw_seeds(self, like: Array, rows: int, generator: object) -> Array:
        if generator is None:
            raise TypeError(
                "seeds must be given with JAX, which has no global generator; pass a "
                "new key at each step, as in seeds=jax.random.fold_in(key, step), or "
                "as generator if only some rows have a seed"
            )
        if not self.owns(generator) or not self.is_key(generator):
            raise refuse_generator(generator, "JAX key")
        with jax.enable_x64(True):
            return self.seeds_of_key(jax.random.split(generator, rows)).view("int64")

    def is_key(self, seeds: Array) -> bool:
        # jax.random.PRNGKey gives two plain words.
        is_pair = seeds.dtype == "uint32" and seeds.shape[-1:] == (2,)
        return bool(is_pair or jax.dtypes.issubdtype(seeds.dtype, jax.dtypes.prng_key))

    def seeds_of_key(self, keys: Array) -> Array:
        if keys.dtype == "uint32":
            keys = jax.random.wrap_key_data(keys)
        with jax.enable_x64(True):
            draw = jax.vmap(lambda key: jax.random.bits(key, dtype="uint64"))
            return draw(keys.reshape(-1)).reshape(keys.shape)

    def strides(self, array: Array) -> tuple[int, ...]:
        return (1,) * int(array.ndim)

    def from_numbers(self, like: Array, numbers: list[float], dtype: str) -> Array:
        # By default JAX would cut int64 to 32 bits.
        with jax.enable_x64(True):
            return jax.numpy.asarray(numbers, dtype, device=_device_of(like))

    def broadcast(self, array: Array, shape: tuple[int, ...]) -> Array:
        with jax.enable_x64(True):
            return jax.numpy.broadcast_to(array, shape)

    def widen(self, integers: Array) -> Array:
        with jax.enable_x64(True):
            return super().widen(integers)

    def with_dense_rows(self, array: Array) -> Array:
        return array

    def locate(self, array: Array) -> tuple[int, int]:
        device = _device_of(array)
        return -1 if device.platform == "cpu" else device.local_hardware_id, 0
