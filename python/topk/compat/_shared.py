"""What the engines' calls have in common."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeAlias, TypeVar

from .. import _call
from .._frameworks.base import Array, Arrays, Framework, Launch, Options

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
        if not hasattr(tensor, "ndim"):
            raise TypeError(f"{name} must be a tensor, not {type(tensor).__name__}")


def require_torch(**tensors: Tensor) -> None:
    """For the calls that need more of an array than DLPack gives."""
    for name, tensor in tensors.items():
        if not hasattr(tensor, "as_strided"):
            kind = type(tensor).__name__
            raise TypeError(f"{name} must be a torch.Tensor, not {kind}")


def width_of(name: str, out: Tensor) -> int:
    """For the calls whose k is the width of their output."""
    require(**{name: out})
    if out.ndim != 2:
        raise ValueError(f"{name} must have 2 dimensions")
    width: int = out.shape[1]
    return width


def launch_select(
    framework: Framework,
    inputs: Arrays,
    outputs: Arrays,
    options: Options,
    names: _call.Names,
    overwrites: bool = False,
) -> None:
    scores: Tensor = inputs["scores"]
    if scores.ndim > 2:
        batch, next_n = tuple(scores.shape)[:-1], options.get("next_n", 1)
        _call.match_batch(framework, batch, inputs, outputs, next_n, names)
    scalars = _call.USUAL_PADDING
    launch = Launch("select", options, inputs, outputs, scalars, None, overwrites, True)
    _call.launch(framework, launch, names)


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
    overwrites = out is not None or raw is not None
    if out is None:
        out = framework.empty(scores, (*scores.shape[:-1], width), "int32")
    outputs = {"indices": out, "raw_indices": raw}
    options["width"], options["relative_indices"] = width, 1
    launch_select(framework, inputs, outputs, options, names, overwrites)
    return outputs["indices"]
