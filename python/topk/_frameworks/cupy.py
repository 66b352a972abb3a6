"""CuPy's arrays, on its current stream."""

import cupy

from .base import Array, Framework, refuse_generator, require_instance


class CuPy(Framework):
    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None) -> Array:
        with like.device:
            return cupy.empty(shape, dtype or like.dtype)

    def export(self, array: Array) -> object:
        require_instance(array, cupy.ndarray, "CuPy array")
        # The launch is on the same stream, so it asks for no wait.
        return array.__dlpack__(stream=-1)

    def owns(self, array: object) -> bool:
        return isinstance(array, cupy.ndarray)

    def draw_seeds(self, like: Array, rows: int, generator: object) -> Array:
        source: Array = cupy.random if generator is None else generator
        if isinstance(source, cupy.random.Generator):
            draw = source.random
        elif generator is None or isinstance(source, cupy.random.RandomState):
            draw = source.random_sample
        else:
            raise refuse_generator(generator, "cupy.random.Generator")
        # CuPy's integers come by rejection, which can wait for the GPU.
        with like.device:
            return draw(rows).view("int64")

    def from_numbers(self, like: Array, numbers: list[float], dtype: str) -> Array:
        with like.device:
            return cupy.array(numbers, dtype)

    def broadcast(self, array: Array, shape: tuple[int, ...]) -> Array:
        return cupy.broadcast_to(array, shape)

    def locate(self, array: Array) -> tuple[int, int]:
        with array.device as device:
            return device.id, cupy.cuda.get_current_stream().ptr
