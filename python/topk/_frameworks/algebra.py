"""What the rules for derivatives and for `vmap` need of torch or of JAX."""

import abc
from collections.abc import Callable
from typing import Any, Literal

from .base import Array, Launch

Tensors = dict[str, Array]
# Runs a launch into new arrays like its outputs.
Run = Callable[[Launch], Tensors]


class Algebra(abc.ABC):
    """Operations that the two spell differently. Rows lie along the last dimension."""

    xp: Any
    """The module for those that they spell alike."""
    nn: Any
    """The module that has `softmax`, `log_softmax` and `softplus`."""
    index: object
    """The dtype of the columns that `gather` takes."""

    @abc.abstractmethod
    def constant(self, x: Array) -> Array:
        """The same values, without a derivative."""

    @abc.abstractmethod
    def without_derivative(self, name: str, result: Array, *sources: Array) -> Array:
        """The result, in a form that makes differentiating it an error."""

    @abc.abstractmethod
    def cast(self, x: Array, dtype: object) -> Array: ...

    @abc.abstractmethod
    def as_index(self, integers: Array) -> Array:
        """The integers as `index`. One that is too large saturates."""

    @abc.abstractmethod
    def empty_indices(self, like: Array, shape: tuple[int, ...]) -> Array: ...

    @abc.abstractmethod
    def columns_of(self, x: Array) -> Array:
        """A vector of the numbers of the columns."""

    @abc.abstractmethod
    def gather(self, x: Array, columns: Array) -> Array: ...

    @abc.abstractmethod
    def reduce_bins(
        self, x: Array, bins: Array, count: int, kind: Literal["max", "min"]
    ) -> Array:
        """The extreme of each row's elements in each bin. An empty bin has any."""

    @abc.abstractmethod
    def move_first(self, x: Array, dim: int) -> Array: ...

    @abc.abstractmethod
    def log_sigmoid(self, x: Array) -> Array: ...

    @abc.abstractmethod
    def map(self, function: Callable[[Any], Tensors], arrays: list[Tensors]) -> Tensors:
        """The function's stacked results for each slice along the first dimension."""
