"""NumPy's arrays, for the emulator."""

import numpy

from .base import Array, Framework, require_instance

# Only DLPack 1 can carry a read-only array.
_HAS_DLPACK_1 = numpy.lib.NumpyVersion(numpy.__version__) >= "2.1.0"


class NumPy(Framework):
    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None) -> Array:
        return numpy.empty(shape, dtype or like.dtype)

    def export(self, array: Array) -> object:
        require_instance(array, numpy.ndarray, "NumPy array")
        if _HAS_DLPACK_1:
            return array.__dlpack__(max_version=(1, 0))
        return array.__dlpack__()

    def owns(self, array: object) -> bool:
        return isinstance(array, numpy.ndarray)

    def draw_seeds(self, like: Array, rows: int) -> Array:
        return numpy.random.randint(0, 2**63, rows, dtype="int64")

    def from_numbers(self, like: Array, numbers: list[float], dtype: str) -> Array:
        return numpy.array(numbers, dtype)

    def repeat(self, element: Array, rows: int) -> Array:
        return numpy.repeat(element, rows)

    def locate(self, array: Array) -> tuple[int, int]:
        return -1, 0
