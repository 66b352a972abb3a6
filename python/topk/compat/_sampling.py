"""What the engines' sampling calls have in common."""

from .. import _call
from .._frameworks.base import Arrays
from .._sampling import outputs
from .._sampling.settings import Settings
from ._shared import Tensor, require_torch


def begin(name: str, scores: Tensor, *, are_probabilities: bool = False) -> Settings:
    require_torch(**{name: scores})
    settings = Settings(_call.begin(scores, name), scores.detach())
    if are_probabilities:
        settings.options["probabilities"] = "yes"
    return settings


def draw(
    settings: Settings,
    names: _call.Names,
    *,
    logprobs: int | None = None,
    kept: bool = False,
    out: Tensor | None = None,
    dtype: str = "int32",
) -> Arrays:
    """One launch, whose logprobs are the processed ones."""
    shapes = outputs.ask_for(
        settings, logprobs=logprobs, logprobs_mode="processed", kept=kept
    )
    arrays = outputs.allocate(settings, shapes, out, dtype)
    outputs.launch(settings, arrays, names, None, out is not None, is_drop_in=True)
    return arrays


def find_dropped(kept: Tensor, columns: int) -> Tensor:
    """A bool for each token, which is true if the bitmask `kept` lacks it."""
    import torch

    # As bytes, the bits take a quarter of the memory while they are spread out.
    shifts = torch.arange(8, dtype=torch.uint8, device=kept.device)
    bits = kept.view(torch.uint8).unsqueeze(-1) >> shifts & 1
    return bits.flatten(-2)[..., :columns] == 0
