"""The torch operators that the calls of topk are.

`topk::launch` writes its outputs. `topk::compute` returns new ones, for the transforms
of `torch.func`. A call registers them by itself. Import this module only to load a
saved graph, such as one from `torch.export`, before any call. The schemas are private.
"""

import functools
import urllib.parse
from typing import NoReturn

import torch

from . import _vmap
from ._frameworks.base import (
    FILL_THEIR_OUTPUTS,
    Array,
    Arrays,
    Launch,
    Options,
    Scalars,
    present,
)
from ._frameworks.torch_algebra import TorchAlgebra
from ._gradients import OWN_PROGRAM, Rules
from ._group import Groups
from ._result import Result
from ._sampling.outputs import Samples
from ._undefined import is_tracked

__all__: list[str] = []

_ALGEBRA = TorchAlgebra()
_library = torch.library.Library("topk", "FRAGMENT")
# `names` has a word for each element of the six lists that follow it, in order, and
# then `option=word` for each option that is no number.
_ARGUMENTS = (
    "str source, str names, Tensor[] inputs, {}[] outputs, SymInt[] integers, "
    "float[] reals, Tensor[] varying_reals, SymInt[] counts, bool is_saved, "
    "str? device, bool is_drop_in"
)
_library.define(f"launch({_ARGUMENTS.format('Tensor(a!)')}) -> ()")
_library.define(f"compute({_ARGUMENTS.format('Tensor')}) -> Tensor[]")


def _present(arrays: Arrays) -> dict[str, Array]:
    return present(arrays, torch.Tensor, "torch.Tensor")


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


def _pack(launch: Launch) -> tuple[Array, ...]:
    """The arguments of either operator."""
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
    return (
        _quote(launch.source),
        " ".join([name for each in (*lists, words) for name in each]),
        *[list(each.values()) for each in lists],
        launch.options is None,
        launch.device,
        launch.is_drop_in,
    )


def _compute(launch: Launch) -> dict[str, Array]:
    """What the outputs should become."""
    results = torch.ops.topk.compute(*_pack(launch))
    return dict(zip(_present(launch.outputs), results, strict=True))


def call(launch: Launch) -> None:
    """Passes a launch to an operator."""
    if not torch._C._are_functorch_transforms_active():
        torch.ops.topk.launch(*_pack(launch))
    elif launch.overwrites:
        outputs: dict[str, Array] = launch.outputs
        for name, result in _compute(launch).items():
            outputs[name].copy_(result)
    else:
        launch.outputs.update(_compute(launch))


def _unpack(source: str, names: str, *arguments: Array) -> Launch:
    """The inverse of `_pack`. The varying reals stay tensors."""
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


def _renew_outputs(*arguments: Array) -> list[Array]:
    """New tensors like the outputs, with their contents if the program needs those."""
    source, _, _, outputs, *_, is_saved, _, _ = arguments
    if is_saved or source not in FILL_THEIR_OUTPUTS:
        return [x.clone(memory_format=torch.contiguous_format) for x in outputs]
    return [x.new_empty(x.shape) for x in outputs]


def _run_anew(*arguments: Array) -> list[Array]:
    outputs = _renew_outputs(*arguments)
    _run(*arguments[:3], outputs, *arguments[4:])
    return outputs


def _needs_derivatives(*arguments: Array) -> bool:
    inputs, outputs = arguments[2:4]
    return any(output.is_floating_point() for output in outputs) and any(
        map(is_tracked, (*inputs, *outputs))
    )


def _compute_with_derivatives(*arguments: Array) -> list[Array]:
    launch, (inputs, outputs) = _unpack(*arguments), arguments[2:4]
    for name, tensor in zip(launch.inputs, inputs, strict=True):
        if tensor.itemsize == 1 and is_tracked(tensor):
            raise TypeError(f"{name} is {tensor.dtype}, so it cannot have a gradient")
    rules = Rules(_ALGEBRA, launch, _compute)
    if launch.options is None:
        # A leaf stands in for a reused buffer, whose history must not be kept alive.
        old = [x if x.grad_fn is None else x.detach().requires_grad_() for x in outputs]
        results = rules.refuse(OWN_PROGRAM, *old)
    else:
        results = rules.apply()
    return [results[name] for name in launch.outputs]


def _run_anew_with_autograd(*arguments: Array) -> list[Array]:
    if _needs_derivatives(*arguments):
        return _compute_with_derivatives(*arguments)
    with torch._C._AutoDispatchBelowAutograd():
        return list(torch.ops.topk.compute(*arguments))


def _refuse_leaves(outputs: dict[str, Array]) -> None:
    """`copy_` refuses them too, but by then it may have written another output."""
    for name, x in outputs.items():
        if x.requires_grad and (x._base if x._is_view() else x).is_leaf:
            raise RuntimeError(
                f"{name} is a leaf Variable that requires grad, or a view of one, so "
                "it cannot be written in place"
            )


def _run_with_autograd(*arguments: Array) -> None:
    """Writes the outputs with torch's own `copy_`, from tensors that have derivatives.

    Autograd then treats them as it does any tensor that is written in place: in both
    directions, to any order, and under each of torch's tracers.
    """
    if _needs_derivatives(*arguments):
        if torch.is_grad_enabled():
            _refuse_leaves(_unpack(*arguments).outputs)
        results = _compute_with_derivatives(*arguments)
        for output, result in zip(arguments[3], results, strict=True):
            # A reused buffer would otherwise keep every earlier step's graph alive.
            if output.grad_fn is not None and not output._is_view():
                output.detach_()
            output.copy_(result)
    else:
        with torch._C._AutoDispatchBelowAutograd():
            torch.ops.topk.launch(*arguments)


def _run_examples(batch: Array, dims: Array, *arguments: Array) -> tuple[Array, Array]:
    launch = _unpack(*arguments)
    results = _vmap.run_examples(
        _ALGEBRA,
        launch,
        batch.batch_size,
        dict(zip(launch.inputs, dims[2], strict=True)),
        dict(zip(launch.outputs, dims[3], strict=True)),
        _compute,
    )
    return list(results.values()), [0] * len(results)


def _refuse_tracing(*arguments: Array) -> NoReturn:
    raise RuntimeError("topk cannot run under torch.jit.trace; use torch.export")


_library.impl("launch", _run, "CompositeExplicitAutograd")
_library.impl("launch", _run_with_autograd, "Autograd")
_library.impl("launch", _refuse_tracing, "Tracer")
torch.library.register_fake("topk::launch", lambda *arguments: None, lib=_library)

_library.impl("compute", _run_anew, "CompositeExplicitAutograd")
_library.impl("compute", _run_anew_with_autograd, "Autograd")
_library.impl("compute", _refuse_tracing, "Tracer")
torch.library.register_fake("topk::compute", _renew_outputs, lib=_library)
torch.library.register_vmap("topk::compute", _run_examples, lib=_library)

# A transformed or exported function may then return them whole.
for _result in (Result, Samples, Groups):
    torch.export.register_dataclass(
        _result, serialized_type_name=f"topk.{_result.__name__}"
    )
