"""JAX's arrays and tracers.

Under a transform such as `jax.jit`, a launch becomes a part of XLA's program. Outside
one, JAX lends no stream, so a call waits before and after its launch.
"""

from dataclasses import fields, replace

import jax
import numpy

from .._errors import Error
from .._group import Groups
from .._result import Result
from .._sampling.outputs import Samples
from . import xla
from .base import (
    Array,
    Framework,
    Launch,
    present,
    refuse_generator,
    require_instance,
)

if jax.__version_info__ < (0, 8):
    raise Error(
        f"topk needs JAX 0.8 or later, but this is {jax.__version__}; upgrade it, "
        "which takes Python 3.11 or later"
    )

# A transformed function may then return them whole.
for _result in (Result, Samples, Groups):
    jax.tree_util.register_dataclass(_result, [x.name for x in fields(_result)], [])


def _device_of(array: Array) -> Array:
    if isinstance(array, jax.core.Tracer):
        return None
    if len(array.devices()) != 1:
        raise ValueError("topk cannot run on an array that spans several devices")
    return next(iter(array.devices()))


def _join_halves(halves: Array, dtype: str = "int64") -> Array:
    """Makes 64 bits of each pair of uint32, of which the low half comes first.

    By default JAX has no 64-bit types. `enable_x64` allows them for now, but a
    transform may later cut a 64-bit constant, or a 64-bit random number, to 32 bits.
    """
    with jax.enable_x64(True):
        return jax.lax.bitcast_convert_type(halves, dtype)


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
        return self.seeds_of_key(jax.random.split(generator, rows))

    def peek(self, array: Array) -> list[float]:
        if isinstance(array, jax.core.Tracer) or self.locate(array)[0] >= 0:
            return []
        return list(numpy.asarray(array).reshape(-1).tolist())

    def widest_float(self) -> str:
        return str(jax.dtypes.canonicalize_dtype("float64"))

    def is_key(self, seeds: Array) -> bool:
        # jax.random.PRNGKey gives two plain words.
        is_pair = seeds.dtype == "uint32" and seeds.shape[-1:] == (2,)
        return bool(is_pair or jax.dtypes.issubdtype(seeds.dtype, jax.dtypes.prng_key))

    def seeds_of_key(self, keys: Array) -> Array:
        if keys.dtype == "uint32":
            keys = jax.random.wrap_key_data(keys)
        draw = jax.vmap(lambda key: jax.random.bits(key, (2,), "uint32"))
        return _join_halves(draw(keys.reshape(-1)).reshape(*keys.shape, 2))

    def strides(self, array: Array) -> tuple[int, ...]:
        return (1,) * int(array.ndim)

    def from_numbers(self, like: Array, numbers: list[float], dtype: str) -> Array:
        if not dtype.endswith("64"):
            return jax.numpy.asarray(numbers, dtype, device=_device_of(like))
        halves = numpy.array(numbers, dtype).view("uint32").reshape(-1, 2)
        return _join_halves(jax.numpy.asarray(halves, device=_device_of(like)), dtype)

    def broadcast(self, array: Array, shape: tuple[int, ...]) -> Array:
        with jax.enable_x64(True):
            return jax.numpy.broadcast_to(array, shape)

    def widen(self, integers: Array) -> Array:
        with jax.enable_x64(True):
            return super().widen(integers)

    def with_dense_rows(self, array: Array) -> Array:
        return array

    def launch(self, launch: Launch) -> None:
        arrays = (*launch.inputs.values(), *launch.outputs.values())
        # The caller's arrays must not change, so XLA first copies any that are written.
        if not launch.overwrites and not any(
            isinstance(x, jax.core.Tracer) for x in arrays
        ):
            return super().launch(launch)
        inputs = present(launch.inputs, jax.Array, "JAX array")
        outputs = present(launch.outputs, jax.Array, "JAX array")
        launch.outputs.update(
            xla.trace(replace(launch, inputs=inputs, outputs=outputs))
        )

    def locate(self, array: Array) -> tuple[int, int]:
        device = _device_of(array)
        return -1 if device.platform == "cpu" else device.local_hardware_id, 0
