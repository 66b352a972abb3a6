"""`jax.lax.top_k`."""

from .. import _call
from .._frameworks.base import Array
from .._select import select

__all__ = ["top_k"]


def top_k(operand: Array, k: int, *, axis: int = -1) -> tuple[Array, Array]:
    """The k largest along `axis`, best first, and their int32 indices.

    Of equal scores the lower index wins. Unlike in XLA's total order, -0 equals +0, and
    a NaN is the highest score whatever its sign.
    """
    import jax

    scores = jax.numpy.asarray(operand)
    if scores.ndim == 0:
        raise TypeError("operand must have at least 1 dimension")
    axis = _call.between("axis", axis, -scores.ndim, scores.ndim - 1)
    k = _call.between("k", k, 0, scores.shape[axis])
    if k == 0:
        values = jax.lax.slice_in_dim(scores, 0, 0, axis=axis)
        return values, values.astype("int32")
    is_bool = scores.dtype == bool
    values, indices = select(scores.astype("uint8") if is_bool else scores, k, dim=axis)
    return values.astype(bool) if is_bool else values, indices
