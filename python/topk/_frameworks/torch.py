"""torch's tensors, on its current stream.

A launch is the operator in `topk.ops`. torch's dispatcher takes longer than the launch
itself, so a call skips it where it would do nothing but pass the arguments on.
"""

import functools

import torch
from torch.autograd import forward_ad
from torch.utils.dlpack import to_dlpack

from .. import ops
from .._native import Device
from .._runtime import find_device
from ..language._dtypes import BY_NAME
from .base import Array, Arrays, Framework, Launch, refuse_generator

_DTYPES = {name: getattr(torch, name) for name in BY_NAME}


def _public_stream(gpu: int) -> int:
    return int(torch.cuda.current_stream(gpu).cuda_stream)


# Each of these, which Inductor's generated code uses too, saves microseconds.
_current_stream = getattr(torch._C, "_cuda_getCurrentRawStream", _public_stream)
_empty_on_current_gpu = torch._C._dynamo.guards._empty_strided_cuda
_current_gpu = getattr(torch._C, "_cuda_getDevice", torch.cuda.current_device)

_keys_of_thread = torch._C._dispatch_tls_local_include_set


def _all_keys_but(*keys: Array) -> int:
    return ~sum(int(torch._C.DispatchKeySet(key).raw_repr()) for key in keys)


# Every tracer and transform adds a dispatch key to the thread. Listing the keys that it
# has without one keeps a mode that torch adds later on the operator's path too.
_KEYS_OF_MODES = _all_keys_but(
    torch._C.DispatchKey.BackendSelect, torch._C.DispatchKey.ADInplaceOrView
)
_USUAL_TYPES = (torch.Tensor, torch.nn.Parameter)
_increment_version = torch._C._increment_version


def _are_only_memory(arrays: Arrays) -> bool:
    """Whether DLPack, which gives only the memory, says all that there is to know."""
    for x in arrays.values():
        if x is not None and (
            type(x) not in _USUAL_TYPES
            or x.is_neg()
            or (x.requires_grad and torch.is_grad_enabled())
        ):
            return False
    return True


class Torch(Framework):
    """Launches through the operator, whatever the tensors and the modes."""

    int32 = torch.int32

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

    def draw_seeds(self, like: Array, rows: int, generator: Array) -> Array:
        if generator is None:
            return torch.randint(2**62, (rows,), device=like.device)
        if not isinstance(generator, torch.Generator):
            raise refuse_generator(generator, "torch.Generator")
        where = generator.device
        seeds = torch.randint(2**62, (rows,), generator=generator, device=where)
        return seeds.to(like.device)

    def from_numbers(self, like: Array, numbers: list[float], dtype: str) -> Array:
        if dtype.startswith("float") and numbers and torch.compiler.is_compiling():
            # torch.tensor would fix each float, and so compile again for each value.
            one = like.new_ones((), dtype=_DTYPES[dtype])
            return torch.stack([one * number for number in numbers])
        return torch.tensor(numbers, dtype=_DTYPES[dtype], device=like.device)

    def is_compiling(self) -> bool:
        return bool(torch.compiler.is_dynamo_compiling())

    def view(self, array: Array, dtype: str) -> Array:
        return array.view(_DTYPES[dtype])

    def strides(self, array: Array) -> tuple[int, ...]:
        return tuple(array.stride())

    def broadcast(self, array: Array, shape: tuple[int, ...]) -> Array:
        return array.expand(shape)

    def permute(self, array: Array, axes: list[int]) -> Array:
        return array.permute(axes)

    def with_dense_rows(self, array: Array) -> Array:
        # A launch refuses a sparse tensor, by its name.
        is_kept = array.layout != torch.strided or array.stride(-1) == 1
        return array if is_kept else array.contiguous()

    def _to_int64(self, integers: Array) -> Array:
        return integers.long()

    def launch(self, launch: Launch) -> None:
        ops.call(launch)


class Eager(Torch):
    """For torch.Tensor itself, with no mode active. It skips the operator if it can."""

    enqueue = Framework.launch
    is_compiling = Framework.is_compiling

    def launch(self, launch: Launch) -> None:
        if not _are_only_memory(launch.inputs):
            ops.call(launch)
        elif not launch.overwrites:
            self.enqueue(launch)
        elif _are_only_memory(launch.outputs):
            self.overwrite(launch)
        else:
            ops.call(launch)

    def with_dense_rows(self, array: Array) -> Array:
        # This test is quicker, but on a traced tensor it would constrain the shape.
        return array if array.is_contiguous() else super().with_dense_rows(array)

    def peek(self, array: Array) -> list[float]:
        is_on_host = type(array) in _USUAL_TYPES and array.is_cpu
        return list(array.reshape(-1).tolist()) if is_on_host else []

    def overwrite(self, launch: Launch) -> None:
        self.enqueue(launch)
        # Autograd then refuses a backward pass that needs the old contents.
        _increment_version([x for x in launch.outputs.values() if x is not None])


class OnCurrentGpu(Eager):
    """The usual case, which need not ask each tensor where it is.

    A launch still refuses a tensor that is elsewhere.
    """

    def __init__(self, gpu: int) -> None:
        super().__init__(torch.Tensor)
        self._gpu = gpu
        self._devices: dict[bool, Device] = {}

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None) -> Array:
        kind = _DTYPES[dtype] if dtype else like.dtype
        if len(shape) == 2:
            rows, columns = shape
            return _empty_on_current_gpu((rows, columns), (columns or 1, 1), kind)
        if len(shape) == 1:
            return _empty_on_current_gpu((shape[0],), (1,), kind)
        return like.new_empty(shape, dtype=kind)

    def place(self, launch: Launch) -> tuple[Device, int]:
        if launch.device is not None:
            return super().place(launch)
        if not (device := self._devices.get(launch.is_drop_in)):
            device = find_device("", self._gpu, None, self.waits, launch.is_drop_in)
            self._devices[launch.is_drop_in] = device
        return device, _current_stream(self._gpu)


EAGER = Eager(torch.Tensor)
THROUGH_OPERATOR = Torch()
_on_current_gpu = functools.cache(OnCurrentGpu)


def choose_for(tensor: Array) -> Framework:
    if (
        type(tensor) not in _USUAL_TYPES
        or _keys_of_thread().raw_repr() & _KEYS_OF_MODES
        # Forward-mode autograd is the one mode that has no key.
        or forward_ad._current_level >= 0
    ):
        return THROUGH_OPERATOR
    if tensor.is_cuda and (gpu := tensor.get_device()) == _current_gpu():
        return _on_current_gpu(gpu)
    return THROUGH_OPERATOR if tensor.is_meta else EAGER
