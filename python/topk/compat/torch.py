"""`torch.topk` and torch's order statistics, as in torch 2.11."""

from .. import _call
from ._shared import Tensor, also_spelled, launch_select
from ._torch_shared import BadValueError, check_arguments, write
from ._torch_statistics import kthvalue, median, nanmedian, nanquantile, quantile

__all__ = ["kthvalue", "median", "nanmedian", "nanquantile", "quantile", "topk"]

_NAMES = {"scores": "input"}


def _select(rows: Tensor, k: int, largest: bool) -> tuple[Tensor, Tensor]:
    """Selects along the last dimension."""
    framework = _call.begin(rows, "input")
    if k == 0:
        return rows[..., :0].clone(), framework.empty(
            rows, (*rows.shape[:-1], 0), "int64"
        )
    scores = _call.as_scores(framework, rows)
    shape = (*scores.shape[:-1], k)
    outputs = {
        "indices": framework.empty(rows, shape, "int64"),
        "values": framework.empty(rows, shape, None),
    }
    launch_select(
        framework,
        {"scores": scores},
        outputs,
        {"width": k, "order": _call.BY_VALUE, "smallest": 0 if largest else 1},
        _NAMES,
    )
    values, indices = outputs["values"], outputs["indices"]
    if rows.ndim <= 2:
        return values, indices
    return values.view(*rows.shape[:-1], k), indices.view(*rows.shape[:-1], k)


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

    Of equal scores the lower index wins, and comes first. The result is sorted even
    with `sorted=False`, where torch also gives the same order on every run. `dim` may
    be spelled `axis`.
    """
    import torch

    check_arguments(input, largest=largest, sorted=sorted)
    dim = _call.to_integer("dim", dim)
    is_plain = input.ndim > 0 and dim in (-1, input.ndim - 1)
    source = input if is_plain else torch.atleast_1d(input)
    rows = input if is_plain else source.movedim(dim, -1)
    k = _call.to_integer("k", k)
    if k < 0 or k > rows.shape[-1]:
        raise BadValueError(
            f"selected index k out of range: it is {k}, of {rows.shape[-1]} entries"
        )

    if input.ndim == 0:
        # torch gives a scalar back, even for k = 0.
        k = 1

    values, indices = _select(rows, k, largest)
    if not is_plain:
        values, indices = (x.movedim(-1, dim).contiguous() for x in (values, indices))
    if input.ndim == 0:
        values, indices = values.squeeze(0), indices.squeeze(0)
    if out is not None:
        write((values, indices), out)
        values, indices = out
    return torch.return_types.topk((values, indices))
