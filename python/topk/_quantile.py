"""`topk.quantile`."""

from collections.abc import Sequence
from typing import Literal, get_args

from . import _call
from ._frameworks.base import Array, Framework, Options, dtype_of
from ._result import A
from ._statistics import Dims, Queries, Reduction, read_queries

Method = Literal[
    "linear",
    "lower",
    "higher",
    "nearest",
    "midpoint",
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "median_unbiased",
    "normal_unbiased",
]
_METHODS: tuple[str, ...] = get_args(Method)
# These give one of the row's own entries.
_PICKING = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")


def _to_share(q: float) -> float:
    q = _call.to_real("q", q)
    if not 0 <= q <= 1:
        raise ValueError(f"q must be in the range [0, 1], but is {q}")
    return q


def read_shares(framework: Framework, q: Array) -> Queries:
    return read_queries(framework, "q", q, _to_share, are_integers=False)


def quantile(
    scores: A,
    q: float | Sequence[float] | A,
    *,
    dim: Dims = None,
    method: Method = "linear",
    nan: Literal["keep", "skip"] = "keep",
    keepdims: bool = False,
    device: str | None = None,
) -> A:
    """The exact quantiles along `dim`, or of the whole array, as in `numpy.quantile`.

    The result has the dimensions of `q`, and then those that are not reduced. Its type
    is that of `scores`, but a method that interpolates takes integers to float64. A row
    with no numbers gives NaN.

    Args:
        scores: As for `select`.
        q: From 0 to 1: a number, a list or an array. The host does not read an array on
            the GPU, in which any other value gives NaN, or an integer result of 0.
        dim: One dimension or several, or None for all.
        method: Any of numpy's 13.
        nan: With "keep", every quantile of a row that has a NaN is NaN. "skip" leaves
            them out, as `numpy.nanquantile` does.
        keepdims: Whether the reduced dimensions stay, with an extent of 1.
        device: As for `select`.

    Raises:
        TypeError, ValueError: For a bad argument, by name, before any launch.
        topk.Error: If the device or the compiler fails.
    """
    rows = Reduction(scores, dim, keepdims, device)
    shares = read_shares(rows.framework, q)
    options: Options = {}
    if _call.choose("method", method, _METHODS):
        options["method"] = method
    if _call.choose("nan", nan, ("keep", "skip")):
        options["skip_nan"] = "yes"
    dtype = None
    if "int" in dtype_of(scores):
        if method not in _PICKING:
            dtype, options["values"] = rows.framework.widest_float(), "float"
        elif rows.columns == 0:
            raise ValueError(
                f"scores has empty rows, whose quantile no {dtype_of(scores)} can hold"
            )
    result: A = rows.launch("quantile", options, shares, {"values": dtype})[0]
    return result
