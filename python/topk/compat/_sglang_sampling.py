"""A back end for `sglang.srt.layers.sampler`, of sglang 1.0.1."""

import importlib
from typing import Any, TypeAlias

from ._sampling import begin, draw, find_dropped
from ._shared import Tensor

# An object of one of SGLang's classes. Naming them would import SGLang.
Theirs: TypeAlias = Any

_NAMES = {
    "temperature": "temperatures",
    "top_k": "top_ks",
    "top_p": "top_ps",
    "min_p": "min_ps",
    "seeds": "sampling_seeds",
    "offsets": "positions",
}


def _draw(logits: Tensor, info: Theirs, positions: Tensor) -> tuple[Tensor, Tensor]:
    """The tokens, and the kept set if a request has asked for its own."""
    settings, is_seeded = begin("logits", logits), info.sampling_seeds is not None
    settings.read(
        temperature=info.temperatures,
        top_k=info.top_ks,
        top_p=info.top_ps,
        min_p=info.min_ps,
        convention="sglang",
        # SGLang gives a batch with seeds to a sort, which cuts ties, and any other to
        # FlashInfer, which keeps them.
        keep_ties="none" if is_seeded else "all",
        seeds=info.sampling_seeds,
        offsets=positions if is_seeded else None,
    )
    arrays = draw(settings, _NAMES, kept=info.sampling_mask_batch_indices is not None)
    tokens: Tensor = arrays["tokens"]
    # The engine indexes with every token, and FlashInfer gives an empty row 0.
    return tokens.clamp_(min=0), arrays.get("kept")


def register_sampler(backend: str = "topk") -> None:
    """Registers our sampler with SGLang, for `--sampling-backend topk`.

    Each of SGLang's processes must call it before it makes its sampler.
    """
    sglang: Theirs = importlib.import_module("sglang.srt.layers.sampler")

    class Sampler(sglang.Sampler):  # type: ignore[misc]
        """Draws from the logits in one launch. SGLang's own code reports logprobs."""

        def forward(
            self,
            logits_output: Theirs,
            sampling_info: Theirs,
            return_logprob: bool,
            top_logprobs_nums: list[int],
            token_ids_logprobs: list[list[int]],
            positions: Tensor,
            *,
            logprob_logits: Tensor | None = None,
        ) -> Tensor:
            if not sampling_info.facts.all_greedy:
                # The draw comes before SGLang turns the logits into probabilities, so
                # that a token does not depend on what other requests ask for.
                logits = logits_output.next_token_logits
                self._drawn = tokens, kept = _draw(logits, sampling_info, positions)
                if not (
                    return_logprob or kept is not None or self.use_log_softmax_logprob
                ):
                    self._sync_token_ids_across_tp(tokens, sampling_info)
                    return tokens
            return super().forward(
                logits_output,
                sampling_info,
                return_logprob,
                top_logprobs_nums,
                token_ids_logprobs,
                positions,
                logprob_logits=logprob_logits,
            )

        def _sample_from_probs(
            self,
            probs: Tensor,
            sampling_info: Theirs,
            positions: Tensor,
            simple_sampling_case: bool,
        ) -> tuple[Tensor, Theirs]:
            tokens, kept = self._drawn
            if kept is None:
                return tokens, None
            rows = sampling_info.sampling_mask_batch_indices
            dropped = find_dropped(kept[rows], probs.shape[-1])
            weights = probs[rows].masked_fill_(dropped, 0)
            return tokens, sglang._SamplingMaskCapture(weights, None, None, rows)

    sglang.register_sampler_backend(backend, Sampler)
