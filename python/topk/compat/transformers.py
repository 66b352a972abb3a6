"""Sampling inside Hugging Face's `generate`."""

import math

from .._sample import sample
from .._sampling.settings import check_keywords
from ._shared import Tensor, require_torch

__all__ = ["Sampler"]


class Sampler:
    """A logits processor that draws each token with `topk.sample`.

    It leaves only that token's score finite, so `generate` must then take it.

    >>> model.generate(**inputs, do_sample=False, logits_processor=[Sampler(top_p=0.9)])

    Args:
        device: As for `topk.sample`.
        settings: The settings of `topk.sample`, except `offsets`: a token's offset is
            its column in `input_ids`. As in Hugging Face, top-k keeps ties by default.
    """

    def __init__(self, *, device: str | None = None, **settings: Tensor) -> None:
        check_keywords(settings)
        if "offsets" in settings:
            raise TypeError("offsets cannot be given, since each step has its own")
        self._settings = {"keep_ties": "top_k", "device": device, **settings}

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        require_torch(input_ids=input_ids, scores=scores)
        tokens = sample(scores, offsets=input_ids.shape[-1], **self._settings)
        tokens = tokens.unsqueeze(-1).long()
        # A row with nothing to draw stays so, for `generate` to treat as usual.
        own = scores.new_zeros(tokens.shape).masked_fill_(tokens < 0, -math.inf)
        others = scores.new_full(scores.shape, -math.inf)
        return others.scatter_(-1, tokens.clamp(min=0), own)
