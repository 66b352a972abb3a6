"""`topk.sample`."""

import math
import numbers
from collections.abc import Sequence

from . import _call
from ._frameworks.base import Array, Arrays, Framework, Options, Scalars
from ._result import A, require_mutable

_NAMES = {"tokens": "out"}
_INTEGERS = ("top_k", "seeds", "offsets")


def _to_scalar(name: str, value: Array) -> float:
    if name == "top_k":
        count = _call.to_integer(name, value)
        if count < -1:
            raise ValueError(f"top_k must be positive, or 0 or -1, but is {count}")
        return min(count, 2**31 - 1)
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
    if name in ("seeds", "offsets") and str(array.dtype).endswith("uint64"):
        array = framework.as_signed(array)
    rows = math.prod(batch)
    if math.prod(array.shape) == 1 and rows != 1:
        return framework.repeat(array, rows)
    return _call.as_column(framework, name, array, batch)


def sample(
    logits: A,
    *,
    top_k: A | Sequence[int] | int | None = None,
    top_p: A | Sequence[float] | float | None = None,
    min_p: A | Sequence[float] | float | None = None,
    temperature: A | Sequence[float] | float = 1.0,
    seeds: A | Sequence[int] | int | None = None,
    offsets: A | Sequence[int] | int | None = None,
    out: A | None = None,
    device: str | None = None,
) -> A:
    """Draws one token from each row, as int32, in one launch.

    The temperature applies first, then `top_k`, `top_p` and `min_p`. A logit of -inf or
    NaN is never drawn, and a row that has no other gives -1.

    Each parameter is a number, or an array or a list with one element or one for each
    row. A list is first copied to the device, which a CUDA graph cannot capture. A
    number out of range is refused, in a list too. In an array, such a value counts as
    the nearest in range, and NaN as 0 for the temperature and as no filter otherwise.

    A token depends only on its row's logits, parameters, seed and offset. Rows that are
    equal in these get the same token, so one seed for a whole batch needs an offset for
    each row.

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
        seeds: The keys of the random numbers, as int32, int64 or uint64. By default,
            one more launch draws them from the framework's global generator.
        offsets: Which of its key's numbers a row uses, such as the position of the
            token. By default it is 0.
        out: The int32 array to write and return.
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
        "seeds": seeds,
        "offsets": offsets,
    }
    # A filter that is off by its value stays in, so a prepared kernel serves it too.
    for name, value in parameters.items():
        if value is None:
            continue
        if isinstance(value, (list, tuple, range)):
            value = _to_array(framework, name, value, rows)
        if isinstance(value, (int, float, numbers.Number)):
            options[name], scalars[name] = "scalar", _to_scalar(name, value)
        elif framework.owns(value):
            options[name] = "integer" if name in _INTEGERS else "float"
            inputs[name] = _to_column(framework, name, value, batch)
        else:
            kind = type(value).__name__
            raise TypeError(
                f"{name} must be a number, a list or an array like logits, not {kind}"
            )
    if top_k is None and scalars.get("temperature") == 0:
        # The token is the same, from one pass over the row.
        options["top_k"], scalars["top_k"] = "scalar", 1

    tokens: Array = out
    if out is None:
        tokens = framework.empty(rows, batch, "int32")
    else:
        require_mutable(framework, "out")
        if len(batch) > 1 and framework.owns(out):
            _call.check_batch("out", tuple(tokens.shape), batch)
    if seeds is None:
        options["seeds"] = "integer"
        inputs["seeds"] = framework.draw_seeds(rows, math.prod(batch))
    outputs = {"tokens": tokens}
    _call.run(framework, "sample", options, inputs, outputs, scalars, _NAMES, device)
    if out is not None:
        framework.mark_written(outputs)
    result: A = tokens
    return result
