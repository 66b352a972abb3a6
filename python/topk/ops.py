"""`topk::launch`, the torch operator that every call of topk is.

A call registers it by itself. Import this module only to load a saved graph, such as
one from `torch.export`, before any call. The operator's schema is private.
"""

import functools
import urllib.parse
from typing import NoReturn

import torch

from . import _gradients
from ._frameworks.base import Array, Arrays, Launch, Options, Scalars

__all__: list[str] = []

_library = torch.library.Library("topk", "FRAGMENT")
# `names` has a word for each element of the six lists that follow it, in order, and
# then `option=word` for each option that is no number.
_library.define(
    "launch(str source, str names, Tensor[] inputs, Tensor(a!)[] outputs, "
    "SymInt[] integers, float[] reals, Tensor[] varying_reals, SymInt[] counts, "
    "bool is_saved, str? device, bool is_drop_in) -> ()"
)


def _present(arrays: Arrays) -> dict[str, Array]:
    tensors = {name: x for name, x in arrays.items() if x is not None}
    for name, tensor in tensors.items():
        if not isinstance(tensor, torch.Tensor):
            raise TypeError(f"{name} must be a torch.Tensor")
    return tensors


def _quote(source: str) -> str:
    """Inductor pastes an operator's strings into its own code, without escapes."""
    for character in "%\"'\\\n\r":
        source = source.replace(character, f"%{ord(character):02x}")
    return source


_unquote = functools.cache(urllib.parse.unquote)


def _is_constant(real: float) -> bool:
    if type(real) is float and not torch.compiler.is_dynamo_compiling():
        return True
    # This import takes a second, which an eager program should not pay.
    from torch.fx.experimental.symbolic_shapes import has_static_value

    return bool(has_static_value(real))


def call(launch: Launch) -> None:
    """Passes a launch to the operator."""
    inputs, outputs = _present(launch.inputs), _present(launch.outputs)
    integers: Scalars = {}
    reals: Scalars = {}
    varying_reals: Arrays = {}
    for name, value in launch.scalars.items():
        if isinstance(value, torch.Tensor):
            varying_reals[name] = value
        elif not isinstance(value, (float, torch.SymFloat)):
            integers[name] = value
        elif _is_constant(value):
            reals[name] = value
        else:
            # torch.compile keeps a float symbolic only in arithmetic on tensors. As an
            # operator's argument, each new value would be compiled for.
            one = torch.ones((), dtype=torch.float64, device="cpu")
            varying_reals[name] = one * value
    options = (launch.options or {}).items()
    counts = {name: x for name, x in options if not isinstance(x, str)}
    words = [f"{name}={x}" for name, x in options if isinstance(x, str)]
    lists = (inputs, outputs, integers, reals, varying_reals, counts)
    torch.ops.topk.launch(
        _quote(launch.source),
        " ".join([name for each in (*lists, words) for name in each]),
        *[list(each.values()) for each in lists],
        launch.options is None,
        launch.device,
        launch.is_drop_in,
    )


def _unpack(source: str, names: str, *arguments: Array) -> Launch:
    """The inverse of `call`. The varying reals stay tensors."""
    *lists, is_saved, device, is_drop_in = arguments
    name = iter(names.split())
    inputs, outputs, integers, reals, varying_reals, counts = [
        {next(name): element for element in each} for each in lists
    ]
    options: Options = counts | dict(word.split("=") for word in name)
    scalars: Scalars = integers | reals | varying_reals
    return Launch(
        _unquote(source),
        None if is_saved else options,
        *(inputs, outputs, scalars, device),
        overwrites=True,
        is_drop_in=is_drop_in,
    )


def _run(*arguments: Array) -> None:
    from ._frameworks.torch import EAGER

    launch = _unpack(*arguments)
    for name, value in launch.scalars.items():
        if isinstance(value, torch.Tensor):
            launch.scalars[name] = value.item()
    EAGER.overwrite(launch)


def _run_with_autograd(*arguments: Array) -> None:
    """Writes the outputs with torch's own `copy_`, from tensors that have derivatives.

    Autograd then treats them as it does any tensor that is written in place: in both
    directions, to any order, and under each of torch's tracers.
    """
    inputs, outputs = arguments[2:4]
    if any(output.is_floating_point() for output in outputs) and any(
        map(_gradients.is_tracked, (*inputs, *outputs))
    ):
        results = _gradients.compute(_unpack(*arguments), call)
        for output, result in zip(outputs, results, strict=True):
            # A reused buffer would otherwise keep every earlier step's graph alive.
            if output.grad_fn is not None and not output._is_view():
                output.detach_()
            output.copy_(result)
    else:
        with torch._C._AutoDispatchBelowAutograd():
            torch.ops.topk.launch(*arguments)


def _refuse_tracing(*arguments: Array) -> NoReturn:
    raise RuntimeError("topk cannot run under torch.jit.trace; use torch.export")


_library.impl("launch", _run, "CompositeExplicitAutograd")
_library.impl("launch", _run_with_autograd, "Autograd")
_library.impl("launch", _refuse_tracing, "Tracer")
torch.library.register_fake("topk::launch", lambda *arguments: None, lib=_library)
