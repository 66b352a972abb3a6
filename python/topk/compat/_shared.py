"""What the engines' calls have in common."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeAlias, TypeVar

from .. import _call
from .._frameworks.base import Array, Arrays

# A torch.Tensor. Naming that class would import torch.
Tensor: TypeAlias = Array

P = ParamSpec("P")
T = TypeVar("T")


def also_spelled(**names: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Accepts each keyword in place of the parameter that it names."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @functools.wraps(function)
        def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
            for other in [key for key in kwargs if key in names]:
                if names[other] in kwargs:
                    raise TypeError(f"{other} and {names[other]} are one argument")
                kwargs[names[other]] = kwargs.pop(other)
            return function(*args, **kwargs)

        return wrapper

    return decorate


def require(**tensors: Tensor) -> None:
    """None would otherwise pass for an absent argument."""
    for name, tensor in tensors.items():
        if not hasattr(tensor, "shape"):
            raise TypeError(f"{name} must be a tensor, not {type(tensor).__name__}")


def require_torch(**tensors: Tensor) -> None:
    """For the calls that need more of an array than DLPack gives."""
    for name, tensor in tensors.items():
        if not hasattr(tensor, "as_strided"):
            kind = type(tensor).__name__
            raise TypeError(f"{name} must be a torch.Tensor, not {kind}")


def select_indices(
    names: _call.Names,
    inputs: Arrays,
    width: int,
    out: Tensor | None = None,
    raw: Tensor | None = None,
    **options: int,
) -> Tensor:
    """Selects int32 indices that count from each window's begin."""
    scores: Tensor = inputs["scores"]
    framework = _call.begin(scores, names.get("scores", "scores"))
    is_new = out is None and raw is None
    if out is None:
        out = framework.empty(scores, (*scores.shape[:-1], width), "int32")
    outputs = {"indices": out, "raw_indices": raw}
    options = {"width": width, "relative_indices": 1, **options}
    _call.select(framework, inputs, outputs, options, names)
    if not is_new:
        framework.mark_written(outputs)
    return out
