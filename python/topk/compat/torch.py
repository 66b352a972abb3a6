"""`torch.topk`, as in torch 2.11."""

from .. import _call
from ._shared import Tensor, also_spelled

__all__ = ["topk"]

_NAMES = {"scores": "input"}


class _OutOfRangeError(ValueError, RuntimeError):
    """torch raises the second, and the rest of topk the first."""


def _select(
    rows: Tensor, k: int, largest: bool, ordered: bool
) -> tuple[Tensor, Tensor]:
    """Selects along the last dimension."""
    framework = _call.begin(rows, "input")
    shape = (*rows.shape[:-1], k)
    values = framework.empty(rows, shape, None)
    indices = framework.empty(rows, shape, "int64")
    if k > 0:
        _call.select(
            framework,
            {"scores": rows.flatten(0, -2) if rows.ndim > 2 else rows},
            {"indices": indices, "values": values},
            {
                "width": k,
                "order": _call.BY_VALUE if ordered else _call.ANY,
                "smallest": 0 if largest else 1,
            },
            _NAMES,
        )
    return values, indices


def _write(results: tuple[Tensor, Tensor], out: tuple[Tensor, Tensor]) -> None:
    if not isinstance(out, tuple | list) or len(out) != 2:
        raise TypeError("out must be a pair (values, indices)")
    for result, target in zip(results, out, strict=True):
        if getattr(target, "dtype", None) != result.dtype:
            raise TypeError(f"out must hold tensors of {results[0].dtype} and int64")
        if target.device != result.device:
            raise ValueError(f"out must be on {result.device}, not {target.device}")
    for result, target in zip(results, out, strict=True):
        target.resize_(result.shape).copy_(result)


@also_spelled(axis="dim")
def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    out: tuple[Tensor, Tensor] | None = None,
) -> Tensor:
    """The k best along `dim`, as the named pair `(values, indices)`.

    Of equal scores the lower index wins, and comes first. Gradients flow to the values.
    `dim` may be spelled `axis`.
    """
    import torch

    if not isinstance(input, torch.Tensor):
        raise TypeError(f"input must be a tensor, not {type(input).__name__}")
    dim = _call.to_integer("dim", dim)
    for name, flag in (("largest", largest), ("sorted", sorted)):
        if not isinstance(flag, bool):
            raise TypeError(f"{name} must be a bool, not {type(flag).__name__}")
    is_plain = input.ndim > 0 and dim in (-1, input.ndim - 1)
    source = input if is_plain else torch.atleast_1d(input)
    rows = input if is_plain else source.movedim(dim, -1)
    k = _call.to_integer("k", k)
    if k < 0 or k > rows.shape[-1]:
        raise _OutOfRangeError(
            f"selected index k out of range: it is {k}, of {rows.shape[-1]} entries"
        )

    if input.ndim == 0:
        # torch gives a scalar back, even for k = 0.
        k = 1

    is_narrow = input.dtype in (torch.uint8, torch.int8, torch.int16)
    values, indices = _select(rows.int() if is_narrow else rows, k, largest, sorted)
    if not is_plain:
        indices = indices.movedim(-1, dim).contiguous()
    if not is_plain or is_narrow or (input.requires_grad and torch.is_grad_enabled()):
        values = source.gather(dim, indices)
    if input.ndim == 0:
        values, indices = values.squeeze(0), indices.squeeze(0)
    if out is not None:
        _write((values, indices), out)
        values, indices = out
    return torch.return_types.topk((values, indices))
