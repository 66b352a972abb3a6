"""`topk.sample`."""

import math
import numbers
from collections.abc import Sequence

from . import _call
from ._frameworks.base import (
    Array,
    Arrays,
    Framework,
    Launch,
    Options,
    Scalars,
    dtype_of,
)
from ._result import A, require_mutable

_NAMES = {"tokens": "out"}
_INTEGERS = ("top_k", "seeds", "offsets")


def _to_scalar(name: str, value: Array) -> float:
    if name == "top_k":
        count = _call.to_integer(name, value)
        if count < -1:
            raise ValueError(f"top_k must be positive, or 0 or -1, but is {count}")
        return count if count < 2**31 else 2**31 - 1
    if name in _INTEGERS:
        bits = _call.to_integer(name, value)
        if bits < -(2**63) or bits >= 2**64:
            raise ValueError(f"{name} must fit int64 or uint64, but is {bits}")
        return bits - 2**64 if bits >= 2**63 else bits
    real = _call.to_real(name, value)
    if name == "temperature":
        if not real >= 0:
            raise ValueError(f"temperature must be at least 0, but is {real}")
    elif not 0 <= real <= 1:
        raise ValueError(f"{name} must be from 0 to 1, but is {real}")
    return real


def _to_array(
    framework: Framework, name: str, values: Sequence[float], like: Array
) -> Array:
    dtype = "float32"
    if name in _INTEGERS:
        dtype = "int32" if name == "top_k" else "int64"
    return framework.from_numbers(like, [_to_scalar(name, x) for x in values], dtype)


def _to_column(
    framework: Framework, name: str, array: Array, batch: tuple[int, ...]
) -> Array:
    rows = math.prod(batch)
    if math.prod(array.shape) == 1 and rows != 1:
        return framework.broadcast(array.reshape(1), (rows,))
    return _call.as_column(framework, name, array, batch)


def _choose_seeds(
    framework: Framework,
    logits: Array,
    batch: tuple[int, ...],
    seeds: Array,
    has_offsets: bool,
    generator: object,
) -> Array:
    """Seeds that differ from step to step, unless the offsets do."""
    if seeds is None:
        return framework.draw_seeds(logits, math.prod(batch), generator)
    if generator is not None:
        raise ValueError("generator and seeds cannot both be given")
    is_array = framework.owns(seeds)
    if is_array and framework.is_key(seeds):
        if has_offsets and seeds.dtype == "uint32" and _call.fits(seeds.shape, batch):
            raise ValueError(
                "seeds could be keys from PRNGKey, or a seed for each row or request. "
                "Pass keys from jax.random.key, or seeds as int32"
            )
        return framework.seeds_of_key(seeds)
    if not has_offsets:
        raise ValueError(
            "seeds needs offsets, or every step would draw the same random number. "
            "Pass each token's position, as in sample(logits, seeds=33, offsets=step), "
            "or pass a generator in place of seeds"
        )
    if is_array and 0 in (strides := framework.strides(seeds)):
        # A broadcast seed is one that the rows share.
        return seeds[tuple(slice(None if stride else 1) for stride in strides)]
    return seeds


def sample(
    logits: A,
    *,
    top_k: A | Sequence[int] | int | None = None,
    top_p: A | Sequence[float] | float | None = None,
    min_p: A | Sequence[float] | float | None = None,
    temperature: A | Sequence[float] | float = 1.0,
    seeds: A | Sequence[int] | int | None = None,
    offsets: A | Sequence[int] | int | None = None,
    generator: object = None,
    out: A | None = None,
    device: str | None = None,
) -> A:
    """Draws one token from each row, as int32, in one launch.

    The temperature applies first, then `top_k`, `top_p` and `min_p`. A logit of -inf or
    NaN is never drawn, and a row that has no other gives -1.

    Each parameter is a number, or an array or a list with one element, one for each
    row, or one for each request of (requests, drafts, vocabulary) logits. A list is
    first copied to the device, which a CUDA graph cannot capture. A number out of range
    is refused, in a list too. In an array, such a value counts as the nearest in range,
    and NaN as 0 for the temperature and as no filter otherwise.

    A row with a seed of its own gets the same token in any batch. Rows that share one
    number or one element of `seeds` draw independently, each by its place among them.

    Args:
        logits: A torch, CuPy, JAX or NumPy array of floats, whose last dimension is
            the vocabulary.
        top_k: Keeps this many of the best, and the lower index of equals. 0 and -1 keep
            all.
        top_p: Of those, keeps the fewest best whose renormalised probabilities reach
            this sum, from 0 to 1, but at least one.
        min_p: Of those, keeps all that are at least this many times as likely as the
            best, from 0 to 1.
        temperature: What the logits are divided by. 0 gives the best token.
        seeds: The keys of the random numbers: integers, which need `offsets`, or JAX's
            own keys. By default, one more launch draws them from `generator`.
        offsets: Which of its key's numbers a row uses, such as the position of the
            token. It must change from step to step.
        generator: The framework's own, such as a `torch.Generator`. By default it is
            the global one.
        out: The int32 or int64 array to write and return.
        device: As for `select`.

    Raises:
        TypeError, ValueError: For a bad argument, by name, before topk's launch.
        topk.Error: If the device or the compiler fails.
    """
    rows: Array = logits
    framework = _call.begin(rows, "logits")
    batch = tuple(rows.shape)[:-1]
    options: Options = {"logits": "float"}
    inputs: Arrays = {"logits": _call.as_rows(rows)}
    scalars: Scalars = {}
    parameters = {
        "temperature": temperature,
        "top_k": top_k,
        "top_p": top_p,
        "min_p": min_p,
        "seeds": _choose_seeds(
            framework, rows, batch, seeds, offsets is not None, generator
        ),
        "offsets": 0 if offsets is None else offsets,
    }
    # A filter that is off by its value stays in, so a prepared kernel serves it too.
    for name, value in parameters.items():
        if value is None:
            continue
        if type(value) is float or type(value) is int:
            options[name], scalars[name] = "scalar", _to_scalar(name, value)
            continue
        if isinstance(value, (list, tuple, range)):
            value = _to_array(framework, name, value, rows)
        if framework.owns(value):
            options[name] = "integer" if name in _INTEGERS else "number"
            is_column = len(batch) == 1 and value.shape == batch
            inputs[name] = (
                value if is_column else _to_column(framework, name, value, batch)
            )
            if name == "seeds":
                options["shared_seeds"] = "yes"
                scalars["rows_per_seed"] = (
                    1 if is_column else _call.count_sharing_rows(name, value, batch)
                )
        elif isinstance(value, numbers.Number) or _call.is_symbol(value):
            options[name], scalars[name] = "scalar", _to_scalar(name, value)
        else:
            kind = type(value).__name__
            raise TypeError(
                f"{name} must be a number, a list or an array like logits, not {kind}"
            )

    tokens: Array = out
    if out is None:
        tokens = framework.empty(rows, batch, "int32")
    else:
        require_mutable(framework, "out")
        if framework.owns(out):
            if len(batch) > 1:
                _call.check_batch("out", tuple(tokens.shape), batch)
            if dtype_of(out) == "int64":
                options["tokens"] = "i64"
    outputs = {"tokens": tokens}
    where, overwrites = _call.to_device(device), out is not None
    launch = Launch("sample", options, inputs, outputs, scalars, where, overwrites)
    _call.launch(framework, launch, _NAMES)
    result: A = tokens
    return result
