"""torch's order statistics."""

from .. import _call
from .._frameworks.base import Options
from .._quantile import read_shares
from .._statistics import Queries, Reduction
from ._shared import Tensor, also_spelled
from ._torch_shared import BadValueError, check_arguments, write

Pair = tuple[Tensor, Tensor]

_INTERPOLATIONS = ("linear", "lower", "higher", "midpoint", "nearest")
_HALF = Queries("q", are_integers=False, shape=(), numbers=[0.5])

_with_numpy_spellings = also_spelled(axis="dim", keepdims="keepdim")


class _DimError(IndexError, ValueError):
    """torch raises the first, and the rest of topk the second."""


def _reduce(input: Tensor, dim: int | None, keepdim: bool) -> Reduction:
    check_arguments(input, keepdim=keepdim)
    if dim is not None:
        dim, rank = _call.to_integer("dim", dim), max(input.ndim, 1)
        if dim < -rank or dim >= rank:
            raise _DimError(f"dim must be from {-rank} to {rank - 1}, but is {dim}")
    return Reduction(input, dim, keepdim, is_drop_in=True)


def _require_entries(rows: Reduction, dim: int) -> None:
    if rows.columns == 0:
        raise _DimError(f"the reduction's dim {dim} must have a non-zero size")


def _find_entries(
    rows: Reduction, source: str, options: Options, query: Queries, out: Pair | None
) -> Pair:
    dtypes = {"values": None, "indices": "int64"}
    values, indices = rows.launch(source, options | {"indices": "i64"}, query, dtypes)
    if out is None:
        return values, indices
    write((values, indices), out)
    return out[0], out[1]


@_with_numpy_spellings
def kthvalue(
    input: Tensor,
    k: int,
    dim: int = -1,
    keepdim: bool = False,
    *,
    out: Pair | None = None,
) -> Tensor:
    """The k-th smallest along `dim`, as the named pair `(values, indices)`.

    The index is the one that a stable sort gives.
    """
    import torch

    rows = _reduce(input, _call.to_integer("dim", dim), keepdim)
    _require_entries(rows, dim)
    k = _call.to_integer("k", k)
    if k < 1 or k > rows.columns:
        raise BadValueError(
            f"selected number k out of range: it is {k}, of {rows.columns} entries"
        )
    query = Queries("k", are_integers=True, shape=(), numbers=[k])
    found = _find_entries(rows, "kth", {"smallest": "yes"}, query, out)
    return torch.return_types.kthvalue(found)


def _share_derivative(input: Tensor, median: Tensor) -> Tensor:
    """The median, whose derivative all the entries that equal it share evenly."""
    import torch

    median = median.detach()
    is_equal = (input == median) | (input.isnan() & median.isnan())
    wide = torch.promote_types(input.dtype, torch.float32)
    equal = torch.where(is_equal, input, 0).to(wide)
    # Subtracting the median makes a finite one's terms 0, and keeps any other's.
    change = equal - torch.where(is_equal & median.isfinite(), median, 0).to(wide)
    mean = change.sum() / is_equal.sum().clamp(min=1)
    # Adding a zero would turn -0 into +0.
    return median - (0 - mean).to(input.dtype)


def _median(
    input: Tensor, dim: int | None, keepdim: bool, out: Pair | None, options: Options
) -> Tensor:
    import torch

    from .._undefined import is_tracked

    rows, options = _reduce(input, dim, keepdim), options | {"method": "lower"}
    if dim is not None:
        _require_entries(rows, dim)
        found = _find_entries(rows, "quantile", options, _HALF, out)
        types = torch.return_types
        return (types.nanmedian if "skip_nan" in options else types.median)(found)
    if keepdim or out is not None:
        raise TypeError("keepdim and out need a dim")
    if rows.columns == 0 and not input.is_floating_point():
        raise BadValueError(f"input is empty, so no {input.dtype} is its median")
    constant = _reduce(input.detach(), None, keepdim=False)
    [median] = constant.launch("quantile", options, _HALF, {"values": None})
    # Under torch.func, a tensor does not show whether an outer transform tracks it.
    may_be_tracked = is_tracked(input) or torch._C._are_functorch_transforms_active()
    if may_be_tracked and input.is_floating_point():
        return _share_derivative(input, median)
    return median


@_with_numpy_spellings
def median(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    out: Pair | None = None,
) -> Tensor:
    """The lower median of all of `input`, or along `dim` the pair `(values, indices)`.

    If a row has a NaN, its first is the median. Any other index is the one that a
    stable sort gives.
    """
    return _median(input, dim, keepdim, out, {})


@_with_numpy_spellings
def nanmedian(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    out: Pair | None = None,
) -> Tensor:
    """Like `median`, but it leaves out NaN, unless a row has nothing else."""
    return _median(input, dim, keepdim, out, {"skip_nan": "yes"})


def _quantile(
    rows: Reduction, q: Tensor, interpolation: str, out: Tensor, options: Options
) -> Tensor:
    input = rows.scores
    if not input.is_floating_point():
        raise BadValueError(f"input must hold floats, but is {input.dtype}")
    try:
        shares = read_shares(rows.framework, q)
        _call.choose("interpolation", interpolation, _INTERPOLATIONS)
    except ValueError as error:
        raise BadValueError(str(error)) from None
    if len(shares.shape) > 1:
        raise BadValueError(f"q must be a scalar or a vector, but is {shares.shape}")
    if input.numel() == 0:
        raise BadValueError("input must be non-empty")
    options = options | {"method": interpolation, "convention": "torch"}
    [result] = rows.launch("quantile", options, shares, {"values": None})
    if out is None:
        return result.contiguous()
    write((result,), (out,))
    return out


@_with_numpy_spellings
def quantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
    out: Tensor | None = None,
) -> Tensor:
    """The quantiles along `dim`, or of all of `input`, in torch's own arithmetic.

    Unlike torch's, it takes rows of over 2**24 entries, and every type of float.
    """
    return _quantile(_reduce(input, dim, keepdim), q, interpolation, out, {})


@_with_numpy_spellings
def nanquantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
    out: Tensor | None = None,
) -> Tensor:
    """Like `quantile`, but it leaves out NaN, unless a row has nothing else."""
    rows = _reduce(input, dim, keepdim)
    return _quantile(rows, q, interpolation, out, {"skip_nan": "yes"})
