"""torch's tensors, on its current stream, and the operator `topk::select`."""

import torch
from torch.autograd.graph import increment_version
from torch.utils.dlpack import to_dlpack

from .base import Array, Arrays, Framework

_DTYPES = {"int32": torch.int32, "int64": torch.int64}


def _public_stream(gpu: int) -> int:
    return int(torch.cuda.current_stream(gpu).cuda_stream)


# Each of these, which Inductor's generated code uses too, saves microseconds.
_current_stream = getattr(torch._C, "_cuda_getCurrentRawStream", _public_stream)
_empty_on_current_gpu = getattr(torch._C._dynamo.guards, "_empty_strided_cuda", None)


class Torch(Framework):
    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None) -> Array:
        return like.new_empty(shape, dtype=_DTYPES[dtype] if dtype else None)

    # Unlike __dlpack__, it takes a tensor that requires grad, and waits for nothing.
    export = staticmethod(to_dlpack)

    def owns(self, array: object) -> bool:
        return isinstance(array, torch.Tensor)

    def locate(self, array: Array) -> tuple[int, int]:
        if not array.is_cuda:
            return -1, 0
        gpu = array.get_device()
        return gpu, _current_stream(gpu)

    def widen(self, integers: Array) -> Array:
        return integers.long()

    def mark_written(self, outputs: Arrays) -> None:
        # Autograd then refuses a backward pass that needs the old contents.
        increment_version([x for x in outputs.values() if x is not None])


class Direct(Torch):
    """For plain tensors in eager mode, where the dispatcher would only cost time."""

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None) -> Array:
        if (
            len(shape) == 2
            and like.is_cuda
            and _empty_on_current_gpu is not None
            and like.get_device() == torch._C._cuda_getDevice()
        ):
            rows, columns = shape
            kind = _DTYPES[dtype] if dtype else like.dtype
            return _empty_on_current_gpu((rows, columns), (columns or 1, 1), kind)
        return super().empty(like, shape, dtype)

    def launch(
        self,
        inputs: Arrays,
        outputs: Arrays,
        options: dict[str, int],
        device: str | None,
    ) -> None:
        # A trace would hold the outputs' allocation, and nothing that fills them.
        if torch._C._is_tracing():
            raise RuntimeError("topk cannot run under torch.jit.trace")
        scores: Array = inputs["scores"]
        # A view such as `z.conj().imag` negates lazily, which DLPack cannot say.
        if scores.is_neg():
            inputs["scores"] = scores.resolve_neg()
        Framework.launch(self, inputs, outputs, options, device)


class ThroughOperator(Torch):
    """For tracers, and for subclasses, which may have no memory of their own."""

    def mark_written(self, outputs: Arrays) -> None:
        # A compiled graph knows from the operator's schema.
        if not torch.compiler.is_compiling():
            super().mark_written(outputs)

    def launch(
        self,
        inputs: Arrays,
        outputs: Arrays,
        options: dict[str, int],
        device: str | None,
    ) -> None:
        read = {name: x for name, x in inputs.items() if x is not None}
        written = {name: x for name, x in outputs.items() if x is not None}
        for name, tensor in (*read.items(), *written.items()):
            if not isinstance(tensor, torch.Tensor):
                raise TypeError(f"{name} must be a torch.Tensor")
        torch.ops.topk.select(
            [tensor.detach() for tensor in read.values()],
            list(written.values()),
            list(options.values()),
            " ".join([*read, *written, *options]),
            device,
        )


_DIRECT = Direct(torch.Tensor)
THROUGH_OPERATOR = ThroughOperator()


def for_class(kind: type) -> Framework:
    return _DIRECT if kind in (torch.Tensor, torch.nn.Parameter) else THROUGH_OPERATOR


def _select(
    inputs: list[Array],
    outputs: list[Array],
    options: list[int],
    names: str,
    device: str | None,
) -> None:
    """`names` has a word for each element of the three lists."""
    words = iter(names.split())
    _DIRECT.launch(
        {next(words): tensor for tensor in inputs},
        {next(words): tensor for tensor in outputs},
        {next(words): value for value in options},
        device,
    )


_library = torch.library.Library("topk", "FRAGMENT")
_library.define(
    "select(Tensor[] inputs, Tensor(a!)[] outputs, SymInt[] options, str names, "
    "str? device) -> ()"
)
_library.impl("select", _select, "CompositeExplicitAutograd")
_library.impl("select", lambda *arguments: None, "Meta")
