"""The filter of `vllm.v1.sample.ops.topk_topp_sampler`."""

import math

from .. import _call
from ._sampling import begin, draw, find_dropped
from ._shared import Tensor

_NAMES = {"top_k": "k", "top_p": "p"}


def apply_top_k_top_p(logits: Tensor, k: Tensor | None, p: Tensor | None) -> Tensor:
    """Sets the logits that the filters drop to -inf, in place, and returns them.

    As in vLLM's GPU kernel, a tie is cut, and the lower index stays.
    """
    settings = begin("logits", logits)
    if k is None and p is None:
        return logits
    try:
        settings.read(top_k=k, top_p=p, temperature=None, seeds=0, offsets=0)
    except (TypeError, ValueError) as error:
        _call.reword(error, _NAMES)
    kept = draw(settings, _NAMES, kept=True)["kept"]
    return logits.masked_fill_(find_dropped(kept, logits.shape[-1]), -math.inf)
