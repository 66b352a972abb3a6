"""A launch as a call through XLA's foreign function interface, for JAX's tracers."""

from dataclasses import replace

import jax
import numpy

from .. import _naming, _native, _runtime, _vmap
from .._errors import Error
from .._gradients import OWN_PROGRAM, Rules
from .algebra import Run, Tensors
from .base import FILL_THEIR_OUTPUTS, Array, Launch, Options
from .jax_algebra import JaxAlgebra

_TARGET = "topk_launch"
_ALGEBRA = JaxAlgebra()

jax.ffi.register_ffi_target(_TARGET, _native.xla_host_handler, platform="cpu")
jax.ffi.register_ffi_target(_TARGET, _native.xla_gpu_handler, platform="CUDA")


def _offer_devices(launch: Launch) -> None:
    """Opens each device that the launch may run on, since XLA chooses one later."""
    first, asked = next(iter(launch.inputs or launch.outputs)), launch.device
    gpus = [x.local_hardware_id for x in jax.local_devices() if x.platform == "gpu"]
    for gpu in (None, *gpus):
        try:
            if gpu is None:
                device = _runtime.find_device(first, -1, asked, True, False)
            else:
                # As a drop-in, since XLA does not expect its kernels to start early.
                device = _runtime.find_device(first, gpu, asked, False, True)
            device.offer_to_xla(gpu, asked or "")
        except (ValueError, Error) as error:
            _native.deny_to_xla(gpu, asked or "", str(error))


def _call(launch: Launch) -> Tensors:
    """The call itself. python/native/XlaHandler.h describes its attributes."""
    inputs: Tensors = launch.inputs
    outputs: Tensors = launch.outputs
    options: Options = launch.options or {}
    dtypes = {
        name: "bool8" if x.dtype == bool else x.dtype.name
        for name, x in (inputs | outputs).items()
    }
    is_saved = launch.options is None
    program, renamed = (
        (launch.source, {})
        if is_saved
        else _naming.name_program(launch.source, options, dtypes, False, False)
    )
    if "masked" in outputs and not is_saved:
        # A mask's k is the width of indices that have no rows.
        outputs = outputs | {"indices": numpy.empty((0, options["width"]), "int32")}
    kept = {} if launch.source in FILL_THEIR_OUTPUTS else outputs
    call = jax.ffi.ffi_call(
        _TARGET,
        [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in outputs.values()],
        input_output_aliases={len(inputs) + i: i for i in range(len(kept))},
    )
    buffers = *inputs, *kept, *outputs
    results = call(
        *inputs.values(),
        *kept.values(),
        **{
            "topk.kind": "saved" if is_saved else "shipped",
            "topk.program": program,
            "topk.device": launch.device or "",
            "topk.arrays": "".join(f"{renamed.get(x, x)} " for x in buffers),
        },
        **{
            name: (numpy.float64 if isinstance(x, float) else numpy.int64)(x)
            for name, x in launch.scalars.items()
        },
    )
    return dict(zip(launch.outputs, results, strict=False))


def _with_arrays(launch: Launch, inputs: Tensors, outputs: Tensors) -> Launch:
    """JAX sorts a dictionary's keys, and a launch's first array must stay first."""
    return replace(
        launch,
        inputs={name: inputs[name] for name in launch.inputs},
        outputs={name: outputs[name] for name in launch.outputs},
    )


def _emptied(launch: Launch) -> Launch:
    """A rule may run after its trace has ended, so it must hold none of its arrays."""
    inputs, outputs = dict.fromkeys(launch.inputs), dict.fromkeys(launch.outputs)
    return replace(launch, inputs=inputs, outputs=outputs)


def _call_with_vmap(launch: Launch) -> Tensors:
    form = _emptied(launch)

    def call(*arrays: Tensors) -> Tensors:
        with jax.enable_x64(True):
            return _call(_with_arrays(form, *arrays))

    def batch(count: int, are_batched: Array, *arrays: Tensors) -> Array:
        inputs, outputs = [
            {name: 0 if is_batched else None for name, is_batched in each.items()}
            for each in are_batched
        ]
        with jax.enable_x64(True):
            results = _vmap.run_examples(
                _ALGEBRA,
                _with_arrays(form, *arrays),
                *(count, inputs, outputs, _call_with_vmap),
            )
        return results, dict.fromkeys(results, True)

    mappable = jax.custom_batching.custom_vmap(call)
    mappable.def_vmap(batch)
    return dict(mappable(launch.inputs, launch.outputs))


def _call_with_derivatives(launch: Launch) -> Tensors:
    form = _emptied(launch)

    def through(run: Run) -> Array:
        return lambda *arrays: run(_with_arrays(form, *arrays))

    def tangents(primals: Array, changes: Array) -> Array:
        formulas = through(lambda x: Rules(_ALGEBRA, x, _call_with_vmap).apply())
        with jax.enable_x64(True):
            return jax.jvp(formulas, primals, changes)

    # The rules' own operations then run only where a derivative is taken.
    differentiable = jax.custom_jvp(through(_call_with_vmap))
    differentiable.defjvp(tangents)
    return dict(differentiable(launch.inputs, launch.outputs))


def trace(launch: Launch) -> Tensors:
    """What the outputs become. The launch has no absent arrays."""
    _offer_devices(launch)
    outputs: Tensors = launch.outputs
    if not any(
        jax.numpy.issubdtype(x.dtype, jax.numpy.floating) for x in outputs.values()
    ):
        inputs = {name: _ALGEBRA.constant(x) for name, x in launch.inputs.items()}
        return _call_with_vmap(replace(launch, inputs=inputs))
    if launch.options is None:
        rules = Rules(_ALGEBRA, launch, _call_with_vmap)
        return rules.refuse(OWN_PROGRAM, *outputs.values())
    if launch.source == "sample":
        return Rules(_ALGEBRA, launch, _call_with_vmap).apply()
    return _call_with_derivatives(launch)
