"""What the drop-ins for torch's own calls have in common."""

from ._shared import Tensor


class BadValueError(ValueError, RuntimeError):
    """torch raises the second, and the rest of topk the first."""


def check_arguments(input: Tensor, **flags: bool) -> None:
    import torch

    if not isinstance(input, torch.Tensor):
        raise TypeError(f"input must be a tensor, not {type(input).__name__}")
    for name, flag in flags.items():
        if not isinstance(flag, bool):
            raise TypeError(f"{name} must be a bool, not {type(flag).__name__}")


def write(results: tuple[Tensor, ...], out: tuple[Tensor, ...]) -> None:
    """Copies the values, and the indices if there are any, into `out`."""
    import torch

    if not isinstance(out, tuple | list) or len(out) != len(results):
        raise TypeError("out must be a pair (values, indices)")
    for result, target in zip(results, out, strict=True):
        if getattr(target, "dtype", None) != result.dtype:
            dtypes = " and ".join(str(each.dtype) for each in results)
            raise TypeError(f"out must hold tensors of {dtypes}")
        if target.device != result.device:
            raise ValueError(f"out must be on {result.device}, not {target.device}")
    if results[0].requires_grad:
        raise RuntimeError("out cannot be used with an input that requires grad")
    if torch.is_grad_enabled() and any(target.requires_grad for target in out):
        raise RuntimeError("out cannot hold a tensor that requires grad")
    for result, target in zip(results, out, strict=True):
        target.resize_(result.shape).copy_(result)
