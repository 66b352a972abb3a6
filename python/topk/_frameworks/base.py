"""What topk needs of a framework."""

import abc
from typing import Any, TypeAlias

from .._native import Exporter
from .._runtime import find_device, preparing

Array: TypeAlias = Any
# By the names in native/Request.cpp. None is an absent array.
Arrays = dict[str, Array | None]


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

    def widen(self, integers: Array) -> Array:
        return integers.astype("int64")

    def mark_written(self, outputs: Arrays) -> None:  # noqa: B027
        """Notes that a launch has changed arrays that the caller already had."""

    def launch(
        self,
        inputs: Arrays,
        outputs: Arrays,
        options: dict[str, int],
        device: str | None,
    ) -> None:
        gpu, stream = self.locate(inputs["scores"])
        find_device(gpu, device, self.waits).launch(
            self._exporter, inputs, outputs, options, stream, preparing.get()
        )


def require_instance(array: Array, kind: type, name: str) -> None:
    if not isinstance(array, kind):
        raise TypeError(f"it must be a {name}, as the first argument is")
