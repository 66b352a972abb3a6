"""What topk needs of a framework."""

import abc
from typing import Any, TypeAlias

from .._native import Exporter
from .._runtime import find_device, preparing

Array: TypeAlias = Any
# By the names in native/SelectRequest.cpp, or by those of a program's parameters. None
# is an absent array. The first input says where a launch runs.
Arrays = dict[str, Array | None]
# A shipped program's. "float", "integer" and "number" stand for the type of the input
# that has the option's name, and say what it may be.
Options = dict[str, int | str]
Scalars = dict[str, float]


class Framework(abc.ABC):
    # Whether a launch must end before the framework goes on.
    waits = False
    has_mutable_arrays = True

    def __init__(self, usual_type: type | None = None) -> None:
        self._exporter = Exporter(self.export, usual_type)

    @abc.abstractmethod
    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None) -> Array:
        """A new array beside `like`, and by default of its type."""

    @abc.abstractmethod
    def export(self, array: Array) -> object:
        """A DLPack capsule."""

    @abc.abstractmethod
    def locate(self, array: Array) -> tuple[int, int]:
        """The array's GPU, or -1 for the host, and the current stream there."""

    @abc.abstractmethod
    def owns(self, array: object) -> bool:
        """Whether it is an array of this framework."""

    @abc.abstractmethod
    def draw_seeds(self, like: Array, rows: int) -> Array:
        """Random int64 beside `like`, from the framework's own generator."""

    @abc.abstractmethod
    def from_numbers(self, like: Array, numbers: list[float], dtype: str) -> Array:
        """A vector beside `like`."""

    @abc.abstractmethod
    def repeat(self, element: Array, rows: int) -> Array:
        """A vector that repeats an array's only element."""

    def with_dense_rows(self, array: Array) -> Array:
        """The array or a copy, whose last dimension has a stride of 1."""
        return array if array.strides[-1] == array.itemsize else array.copy(order="C")

    def as_signed(self, unsigned: Array) -> Array:
        """The bits of uint64, as int64."""
        return unsigned.view("int64")

    def widen(self, integers: Array) -> Array:
        return integers.astype("int64")

    def mark_written(self, outputs: Arrays) -> None:  # noqa: B027
        """Notes that a launch has changed arrays that the caller already had."""

    def select(
        self,
        inputs: Arrays,
        outputs: Arrays,
        options: dict[str, int],
        device: str | None,
    ) -> None:
        gpu, stream = self.locate(inputs["scores"])
        find_device("scores", gpu, device, self.waits).select(
            self._exporter, inputs, outputs, options, stream, preparing.get()
        )

    def run(
        self,
        source: str,
        options: Options | None,
        inputs: Arrays,
        outputs: Arrays,
        scalars: Scalars,
        device: str | None,
    ) -> None:
        """`source` names a shipped program or, without options, is a saved one."""
        name, first = next(iter((inputs or outputs).items()))
        gpu, stream = self.locate(first)
        find_device(name, gpu, device, self.waits).run(
            self._exporter,
            source,
            options,
            inputs,
            outputs,
            scalars,
            stream,
            preparing.get(),
        )


def require_instance(array: Array, kind: type, name: str) -> None:
    if not isinstance(array, kind):
        raise TypeError(f"it must be a {name}, as the first argument is")
