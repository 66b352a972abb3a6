"""CuPy's arrays, on its current stream."""

import cupy

from .base import Array, Framework, require_instance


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

    def draw_seeds(self, like: Array, rows: int) -> Array:
        # CuPy's integers come by rejection, which can wait for the GPU.
        with like.device:
            return cupy.random.random(rows).view("int64")

    def from_numbers(self, like: Array, numbers: list[float], dtype: str) -> Array:
        with like.device:
            return cupy.array(numbers, dtype)

    def repeat(self, element: Array, rows: int) -> Array:
        return cupy.broadcast_to(element.reshape(1), (rows,))

    def locate(self, array: Array) -> tuple[int, int]:
        with array.device as device:
            return device.id, cupy.cuda.get_current_stream().ptr
