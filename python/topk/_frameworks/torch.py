"""torch's tensors, on its current stream, and our operators."""

import functools
import urllib.parse

import torch
from torch.autograd.graph import increment_version
from torch.utils.dlpack import to_dlpack

from .base import Array, Arrays, Framework, Options, Scalars

_DTYPES = {"float32": torch.float32, "int32": torch.int32, "int64": torch.int64}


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

    def draw_seeds(self, like: Array, rows: int) -> Array:
        return torch.randint(2**62, (rows,), device=like.device)

    def from_numbers(self, like: Array, numbers: list[float], dtype: str) -> Array:
        return torch.tensor(numbers, dtype=_DTYPES[dtype], device=like.device)

    def repeat(self, element: Array, rows: int) -> Array:
        return element.reshape(1).expand(rows)

    def with_dense_rows(self, array: Array) -> Array:
        return array if array.stride(-1) == 1 else array.contiguous()

    def as_signed(self, unsigned: Array) -> Array:
        return unsigned.view(torch.int64)

    def widen(self, integers: Array) -> Array:
        return integers.long()

    def mark_written(self, outputs: Arrays) -> None:
        # Autograd then refuses a backward pass that needs the old contents.
        increment_version([x for x in outputs.values() if x is not None])


def _resolve_signs(inputs: Arrays) -> None:
    """A view such as `z.conj().imag` negates lazily, which DLPack cannot say."""
    for name, array in inputs.items():
        if isinstance(array, torch.Tensor) and array.is_neg():
            inputs[name] = array.resolve_neg()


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

    def select(
        self,
        inputs: Arrays,
        outputs: Arrays,
        options: dict[str, int],
        device: str | None,
    ) -> None:
        # Of a selection's inputs, only these can come from complex numbers.
        scores: Array = inputs["scores"]
        if scores.is_neg():
            _resolve_signs(inputs)
        Framework.select(self, inputs, outputs, options, device)

    def run(
        self,
        source: str,
        options: Options | None,
        inputs: Arrays,
        outputs: Arrays,
        scalars: Scalars,
        device: str | None,
    ) -> None:
        _resolve_signs(inputs)
        Framework.run(self, source, options, inputs, outputs, scalars, device)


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


class ThroughOperator(Torch):
    """For tracers, and for subclasses, which may have no memory of their own."""

    def mark_written(self, outputs: Arrays) -> None:
        # A compiled graph knows from the operator's schema.
        if not torch.compiler.is_compiling():
            super().mark_written(outputs)

    def select(
        self,
        inputs: Arrays,
        outputs: Arrays,
        options: dict[str, int],
        device: str | None,
    ) -> None:
        read, written = _present(inputs), _present(outputs)
        torch.ops.topk.select(
            [tensor.detach() for tensor in read.values()],
            list(written.values()),
            list(options.values()),
            " ".join([*read, *written, *options]),
            device,
        )

    def run(
        self,
        source: str,
        options: Options | None,
        inputs: Arrays,
        outputs: Arrays,
        scalars: Scalars,
        device: str | None,
    ) -> None:
        read, written = _present(inputs), _present(outputs)
        given = (options or {}).items()
        words = {name: x for name, x in given if isinstance(x, str)}
        counts = {name: x for name, x in given if name not in words}
        reals = {name: x for name, x in scalars.items() if isinstance(x, float)}
        integers = {name: x for name, x in scalars.items() if name not in reals}
        torch.ops.topk.run(
            _quote(source),
            [tensor.detach() for tensor in read.values()],
            list(written.values()),
            list(integers.values()),
            list(reals.values()),
            list(counts.values()),
            None if options is None else " ".join(words.values()),
            " ".join([*read, *written, *integers, *reals, *counts, *words]),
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
    _DIRECT.select(
        {next(words): tensor for tensor in inputs},
        {next(words): tensor for tensor in outputs},
        {next(words): value for value in options},
        device,
    )


def _run(
    source: str,
    inputs: list[Array],
    outputs: list[Array],
    integers: list[int],
    reals: list[float],
    counts: list[int],
    words: str | None,
    names: str,
    device: str | None,
) -> None:
    """`names` has a word for each element of the lists, and then for each of `words`.

    The options are `counts` and `words`. A saved program has None for the second.
    """
    name = iter(names.split())
    read = {next(name): tensor for tensor in inputs}
    written = {next(name): tensor for tensor in outputs}
    scalars = {next(name): value for value in (*integers, *reals)}
    options: Options | None = None
    if words is not None:
        options = dict(zip(name, [*counts, *words.split()], strict=True))
    _DIRECT.run(_unquote(source), options, read, written, scalars, device)


_library = torch.library.Library("topk", "FRAGMENT")
_library.define(
    "select(Tensor[] inputs, Tensor(a!)[] outputs, SymInt[] options, str names, "
    "str? device) -> ()"
)
_library.define(
    "run(str source, Tensor[] inputs, Tensor(a!)[] outputs, SymInt[] integers, "
    "float[] reals, SymInt[] counts, str? words, str names, str? device) -> ()"
)
_library.impl("select", _select, "CompositeExplicitAutograd")
_library.impl("run", _run, "CompositeExplicitAutograd")
_library.impl("select", lambda *arguments: None, "Meta")
_library.impl("run", lambda *arguments: None, "Meta")
