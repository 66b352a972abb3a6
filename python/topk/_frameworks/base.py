"""What topk needs of a framework."""

import abc
from dataclasses import dataclass
from typing import Any, TypeAlias

from .._native import Device, Exporter
from .._runtime import find_device, preparing

Array: TypeAlias = Any
# By the names of a program's parameters, or those in `_call.PARAMETERS`. None is an
# absent array.
Arrays = dict[str, Array | None]
# A shipped program's. A kind in `_naming`, such as "float", stands for the type of the
# array that has the option's name, and says what it may be.
Options = dict[str, Any]
Scalars = dict[str, float]

# Any other program may read what it writes, or write only a part of it.
FILL_THEIR_OUTPUTS = (
    "select",
    "kth",
    "quantile",
    "merge",
    "select_blocks",
    "route",
    "sample",
)


@dataclass(slots=True)
class Launch:
    """One run of a program. The first input, or else output, says where it runs.

    Running it may put other arrays in `outputs`: under JAX, and under `torch.vmap`
    unless it `overwrites`. So take the results from there afterwards.
    """

    source: str
    """A shipped program's name or, without `options`, a saved program's text."""
    options: Options | None
    inputs: Arrays
    outputs: Arrays
    scalars: Scalars
    device: str | None = None
    overwrites: bool = False
    """Whether any output is the caller's own, and not a new array."""
    is_drop_in: bool = False
    """Whether it replaces another library's kernel. The next kernel may then rely on
    that one's timing, so ours must not let it start early."""


class Framework(abc.ABC):
    # Whether a launch must end before the framework goes on.
    waits = False
    has_mutable_arrays = True
    # The dtype, if it is one object, for a check that is quicker than `dtype_of`.
    int32: object = None

    def __init__(self, usual_type: type | None = None) -> None:
        self._exporter = Exporter(self.export, usual_type)

    @abc.abstractmethod
    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None) -> Array:
        """A new array beside `like`, and by default of its type."""

    @abc.abstractmethod
    def export(self, array: Array) -> object:
        """A DLPack capsule, or a pair of one and the type code that it should have."""

    @abc.abstractmethod
    def locate(self, array: Array) -> tuple[int, int]:
        """The array's GPU, or -1 for the host, and the current stream there."""

    @abc.abstractmethod
    def owns(self, array: object) -> bool:
        """Whether it is an array of this framework."""

    @abc.abstractmethod
    def draw_seeds(self, like: Array, rows: int, generator: object) -> Array:
        """Random int64 beside `like`, by default from the framework's own generator."""

    @abc.abstractmethod
    def from_numbers(self, like: Array, numbers: list[float], dtype: str) -> Array:
        """A vector beside `like`."""

    @abc.abstractmethod
    def broadcast(self, array: Array, shape: tuple[int, ...]) -> Array:
        """The array, repeated along its dimensions of extent 1."""

    def is_compiling(self) -> bool:
        """Whether torch.compile is tracing this Python, and not running it."""
        return False

    def view(self, array: Array, dtype: str) -> Array:
        """The same memory as another type of that size."""
        return array.view(dtype)

    def peek(self, array: Array) -> list[float]:
        """The array's elements if the host can read them at once, or else none."""
        return []

    def widest_float(self) -> str:
        return "float64"

    def is_key(self, seeds: Array) -> bool:
        """Whether the array may be the framework's keys for random numbers."""
        return False

    def seeds_of_key(self, keys: Array) -> Array:
        """A 64-bit seed for each of those keys."""
        raise NotImplementedError

    def strides(self, array: Array) -> tuple[int, ...]:
        """In any unit."""
        return tuple(array.strides)

    def permute(self, array: Array, axes: list[int]) -> Array:
        return array.transpose(axes)

    def with_dense_rows(self, array: Array) -> Array:
        """The array or a copy, whose last dimension has a stride of 1."""
        return array if array.strides[-1] == array.itemsize else array.copy(order="C")

    def widen(self, integers: Array) -> Array:
        """The integers as int64. One that is too large saturates."""
        return saturate(self._to_int64(integers), integers)

    def _to_int64(self, integers: Array) -> Array:
        return integers.astype("int64")

    def place(self, launch: Launch) -> tuple[Device, int]:
        """Where a launch runs: the device, and the stream there."""
        arrays = launch.inputs or launch.outputs
        name = next(iter(arrays))
        gpu, stream = self.locate(arrays[name])
        device = find_device(name, gpu, launch.device, self.waits, launch.is_drop_in)
        return device, stream

    def make_workspace(self, inputs: Arrays, outputs: Arrays, size: int) -> Array:
        """At least `size` bytes for one launch, which drops them once it is enqueued.

        That is safe because the launch either waits for its kernel, or runs on the
        stream to which the framework's allocator ties the array.
        """
        return self.empty(
            next(iter((inputs or outputs).values())), (-(-size // 4),), "int32"
        )

    def launch(self, launch: Launch) -> None:
        device, stream = self.place(launch)
        device.launch(
            self._exporter,
            launch.source,
            launch.options,
            launch.inputs,
            launch.outputs,
            launch.scalars,
            stream,
            preparing.get(),
            self,
        )


def dtype_of(array: Array) -> str:
    """Such as "int32", in any framework."""
    dtype = array.dtype
    # NumPy's own `str` takes microseconds.
    kind = getattr(dtype, "type", None)
    return kind.__name__ if kind else str(dtype).removeprefix("torch.")


def saturate(wide: Array, integers: Array) -> Array:
    """`wide`, the integers cast to int64, with the greatest for each that wrapped."""
    if dtype_of(integers) != "uint64":
        return wide
    return (wide | wide >> 63) & 2**63 - 1


def present(arrays: Arrays, kind: type, word: str) -> dict[str, Array]:
    """The arrays that are not absent. Each must be a `kind`, which is called `word`."""
    given = {name: x for name, x in arrays.items() if x is not None}
    for name, array in given.items():
        if not isinstance(array, kind):
            raise TypeError(f"{name} must be a {word}")
    return given


def require_instance(array: Array, kind: type, name: str) -> None:
    if not isinstance(array, kind):
        raise TypeError(f"it must be a {name}, as the first argument is")


def refuse_generator(generator: object, wanted: str) -> TypeError:
    kind = f"{type(generator).__module__}.{type(generator).__name__}"
    return TypeError(f"generator must be a {wanted}, to match logits, not {kind}")
