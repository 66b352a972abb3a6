"""JAX's arrays. It lends no stream, so a call waits before and after its launch."""

import jax

from .base import Array, Framework, require_instance


def _device_of(array: Array) -> Array:
    if isinstance(array, jax.core.Tracer):
        raise TypeError("scores is being traced, but topk cannot run under jax.jit")
    if len(array.devices()) != 1:
        raise ValueError("scores must be on one device")
    return next(iter(array.devices()))


class Jax(Framework):
    waits = True
    has_mutable_arrays = False

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None) -> Array:
        return jax.numpy.empty(shape, dtype or like.dtype, device=_device_of(like))

    def export(self, array: Array) -> object:
        require_instance(array, jax.Array, "JAX array")
        return array.block_until_ready().__dlpack__()

    def owns(self, array: object) -> bool:
        return isinstance(array, jax.Array)

    def locate(self, array: Array) -> tuple[int, int]:
        device = _device_of(array)
        return -1 if device.platform == "cpu" else device.local_hardware_id, 0
