"""Makes it an error, under torch, to differentiate a result that has no derivative."""

from typing import NoReturn

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from ._frameworks.base import Array

_library = torch.library.Library("topk", "FRAGMENT")


def is_tracked(tensor: Array) -> bool:
    """Whether autograd follows the tensor, backward or forward."""
    return (tensor.requires_grad and torch.is_grad_enabled()) or (
        forward_ad.unpack_dual(tensor).tangent is not None
    )


def without_derivative(name: str, result: Array, *sources: Array) -> Array:
    """The result, in a form that makes differentiating it an error."""
    if not result.is_floating_point() or not any(map(is_tracked, sources)):
        return result
    return torch.ops.topk.undefined(name, result, sources)


def _refuse(subject: str) -> NoReturn:
    raise RuntimeError(
        f"{subject} has no derivative; detach its inputs, or gather from them by the "
        "indices that it gives"
    )


def _require_zeros(subject: str, gradient: Array) -> Array:
    if gradient.any():
        _refuse(subject)
    return gradient.new_zeros(())


# torch.compile traces a backward pass whether or not it will run, and passes zeros for
# the outputs that a loss ignores. So an operator refuses, once it sees the values.
_library.define("require_zeros(str subject, Tensor gradient) -> Tensor")
_library.impl("require_zeros", _require_zeros, "CompositeExplicitAutograd")
torch.library.register_fake(
    "topk::require_zeros", lambda _, gradient: gradient.new_empty(()), lib=_library
)
torch.library.register_vmap(
    "topk::require_zeros",
    lambda _, __, *arguments: (torch.ops.topk.require_zeros(*arguments), None),
    lib=_library,
)


class _Undefined(_SingleLevelFunction):  # type: ignore[misc]
    """Serves one transform of `torch.func`, and passes the mark on to those around it.

    An `autograd.Function` would serve them all, but cannot run inside an operator.
    """

    @staticmethod
    def forward(context: Array, name: str, result: Array, *sources: Array) -> Array:
        context.subject = name
        context.shapes = [x.shape for x in (result, *sources)]
        with (
            torch.enable_grad(),
            forward_ad._set_fwd_grad_enabled(True),
            torch._C._AutoDispatchBelowAutograd(),
        ):
            return torch.ops.topk.undefined(name, result, sources)

    @staticmethod
    def backward(context: Array, gradient: Array) -> tuple[Array, ...]:
        zero = torch.ops.topk.require_zeros(context.subject, gradient.detach())
        wanted = zip(context.shapes, context.needs_input_grad[1:], strict=True)
        return None, *[zero.expand(shape) if wants else None for shape, wants in wanted]

    @staticmethod
    def jvp(context: Array, *tangents: Array) -> NoReturn:
        _refuse(context.subject)


def _mark(name: str, result: Array, sources: list[Array]) -> Array:
    with enable_single_level_autograd_function():
        return _Undefined.apply(name, result, *sources)


_library.define("undefined(str name, Tensor result, Tensor[] sources) -> Tensor")
_library.impl("undefined", lambda _, x, __: x.clone(), "CompositeExplicitAutograd")
_library.impl("undefined", _mark, "Autograd")
torch.library.register_fake("topk::undefined", lambda _, x, __: x.clone(), lib=_library)
torch.library.register_vmap(
    "topk::undefined",
    lambda _, dims, *arguments: (torch.ops.topk.undefined(*arguments), dims[1]),
    lib=_library,
)
