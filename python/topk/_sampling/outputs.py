"""What a sampling call returns, and the launch that fills it."""

from dataclasses import dataclass
from typing import Any, Generic

from .. import _call
from .._frameworks.base import Array, Arrays, Launch, dtype_of
from .._result import A, require_mutable
from .numbers import round_up
from .settings import Settings

_MODES = ("raw", "processed")
_LIST_CLASSES = (64, 256, 1024)

# The dtype of each output. None stands for that of the tokens.
_DTYPES = {
    "tokens": None,
    "logprobs": "float32",
    "ranks": None,
    "top_tokens": None,
    "top_logprobs": "float32",
    "kept": "int32",
    "accepted": "int32",
}

PLAIN_NAMES: _call.Names = {"tokens": "out"}

Shapes = dict[str, tuple[int, ...]]


@dataclass
class Samples(Generic[A]):
    """The outputs of `sample` or `verify`. One that was not asked for is None."""

    tokens: A
    """(...), or (..., n) with `n`. A row with nothing to draw has -1."""
    logprobs: A | Any = None
    """Like `tokens`, of float32: each token's logprob."""
    ranks: A | Any = None
    """Like `tokens`: how many tokens are at least as likely, so 1 for the best."""
    top_tokens: A | Any = None
    """(..., N): the likeliest tokens, best first, padded with -1."""
    top_logprobs: A | Any = None
    """(..., N), of float32: their logprobs, padded with -inf."""
    kept: A | Any = None
    """(..., words), of int32: the tokens that the filters kept, as a bitmask."""
    accepted: A | Any = None
    """From `verify`, of int32: how many drafts of each sequence were accepted."""


def ask_for(
    settings: Settings,
    *,
    n: int | None = None,
    logprobs: int | None = None,
    logprobs_mode: str = "raw",
    kept: bool = False,
) -> Shapes:
    """Adds the options for these outputs, and gives the shape of each."""
    options, batch = settings.options, settings.batch
    shapes = {"tokens": batch}
    if n is not None:
        options["many"], shapes["tokens"] = "yes", (*batch, _call.to_count("n", n))
    _call.choose("logprobs_mode", logprobs_mode, _MODES)
    if logprobs is not None:
        count = _call.to_integer("logprobs", logprobs)
        if count < 0:
            raise ValueError(f"logprobs must be at least 0, but is {count}")
        options["logprobs"] = logprobs_mode
        options["top_logprobs"] = round_up("logprobs", count, _LIST_CLASSES)
        shapes["logprobs"] = shapes["ranks"] = shapes["tokens"]
        shapes["top_tokens"] = shapes["top_logprobs"] = (*batch, count)
    if not isinstance(kept, bool):
        raise TypeError(f"kept must be a bool, not {type(kept).__name__}")
    if kept:
        logits: Array = settings.inputs["logits"]
        options["kept"], shapes["kept"] = "yes", (*batch, (logits.shape[-1] + 31) // 32)
    return shapes


def _adopt(settings: Settings, name: str, array: Array, shape: tuple[int, ...]) -> None:
    """Checks what a launch would not: it only counts rows, and takes any width."""
    if not settings.framework.owns(array):
        kind = type(array).__name__
        raise TypeError(f"{name} must be an array like logits, not {kind}")
    given, batch = tuple(array.shape), settings.batch
    if len(shape) > len(batch):
        if given[-1:] != shape[-1:]:
            raise ValueError(f"{name} must have {shape[-1]} columns, but is {given}")
        given = given[:-1]
    if len(shape) < len(batch):
        # The counts of `verify`, whose second launch would refuse them too late.
        if given != shape:
            raise ValueError(f"{name} must be {shape}, but is {given}")
        if dtype_of(array) != "int32":
            raise TypeError(f"{name} must be int32, but is {dtype_of(array)}")
    elif len(batch) > 1:
        _call.check_batch(name, given, batch)


def names_in(out: object) -> _call.Names:
    """The caller's word for each output."""
    if isinstance(out, Samples):
        return {name: f"out.{name}" for name in _DTYPES}
    return PLAIN_NAMES


def allocate_tokens(settings: Settings, out: Array) -> Arrays:
    """A quicker `allocate`, for a call that has no other output."""
    framework, batch = settings.framework, settings.batch
    if out is None:
        return {"tokens": framework.empty(settings.inputs["logits"], batch, "int32")}
    if len(batch) > 1 or not framework.has_mutable_arrays or not framework.owns(out):
        return allocate(settings, {"tokens": batch}, out)
    if out.dtype is not framework.int32 and dtype_of(out) == "int64":
        settings.options["tokens"] = "i64"
    return {"tokens": out}


def allocate(
    settings: Settings, shapes: Shapes, out: object, dtype: str = "int32"
) -> Arrays:
    """The arrays of `out`, which may be the tokens alone, and new ones for the rest."""
    outputs: Arrays = {}
    if out is not None:
        require_mutable(settings.framework, "out")
        for name, word in names_in(out).items():
            array = getattr(out, name) if isinstance(out, Samples) else out
            if array is None:
                continue
            if name not in shapes:
                raise ValueError(f"{word} must be None, since it would not be written")
            _adopt(settings, word, array, shapes[name])
            outputs[name] = array
        if "tokens" in outputs and dtype_of(outputs["tokens"]) == "int64":
            dtype = "int64"
    if dtype == "int64":
        settings.options["tokens"] = "i64"
    empty, logits = settings.framework.empty, settings.inputs["logits"]
    for name, shape in shapes.items():
        if name not in outputs:
            outputs[name] = empty(logits, shape, _DTYPES[name] or dtype)
    return outputs


def launch(
    settings: Settings,
    outputs: Arrays,
    names: _call.Names,
    device: object = None,
    overwrites: bool = False,
    is_drop_in: bool = False,
) -> None:
    _call.launch(
        settings.framework,
        Launch(
            "sample",
            settings.options,
            settings.inputs,
            outputs,
            settings.scalars,
            None if device is None else str(device),
            overwrites,
            is_drop_in,
        ),
        names,
    )


def collect(outputs: Arrays, out: object) -> Samples[Array]:
    """The result, which is `out` itself if that is one."""
    result: Samples[Array] = out if isinstance(out, Samples) else Samples(None)
    for name, array in outputs.items():
        setattr(result, name, array)
    return result
