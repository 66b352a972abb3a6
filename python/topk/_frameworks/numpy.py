"""NumPy's arrays."""

import numpy
import numpy.ma

from .base import Array, Framework, refuse_generator, require_instance

# Only DLPack 1 can carry a read-only array.
_HAS_DLPACK_1 = numpy.lib.NumpyVersion(numpy.__version__) >= "2.1.0"

# NumPy cannot export the types that ml_dtypes adds. These are DLPack's codes for them.
_ADDED_TYPES = {"bfloat16": 4, "float8_e4m3fn": 10, "float8_e5m2": 12}


class NumPy(Framework):
    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None) -> Array:
        return numpy.empty(shape, dtype or like.dtype)

    def export(self, array: Array) -> object:
        require_instance(array, numpy.ndarray, "NumPy array")
        if isinstance(array, numpy.ma.MaskedArray):
            raise TypeError(
                "its mask would be ignored; pass array.filled(x), with an x that "
                "loses, such as -numpy.inf, or for a quantile NaN and nan='skip'"
            )
        if code := _ADDED_TYPES.get(array.dtype.type.__name__):
            return self.export(array.view(f"u{array.itemsize}")), code
        if _HAS_DLPACK_1:
            return array.__dlpack__(max_version=(1, 0))
        return array.__dlpack__()

    def owns(self, array: object) -> bool:
        return isinstance(array, numpy.ndarray)

    def draw_seeds(self, like: Array, rows: int, generator: object) -> Array:
        if isinstance(generator, numpy.random.Generator):
            return generator.integers(2**63, size=rows)
        source: Array = numpy.random if generator is None else generator
        if generator is not None and not isinstance(source, numpy.random.RandomState):
            raise refuse_generator(generator, "numpy.random.Generator")
        return source.randint(0, 2**63, rows, dtype="int64")

    def from_numbers(self, like: Array, numbers: list[float], dtype: str) -> Array:
        return numpy.array(numbers, dtype)

    def broadcast(self, array: Array, shape: tuple[int, ...]) -> Array:
        # The view is read-only, which NumPy before 2.1 cannot export.
        return numpy.broadcast_to(array, shape, subok=True).copy()

    def peek(self, array: Array) -> list[float]:
        return list(array.reshape(-1).tolist())

    def locate(self, array: Array) -> tuple[int, int]:
        return -1, 0
