"""The samplers of `flashinfer.sampling` 0.7.8.

Every draw is repeatable, so `deterministic` has no effect, and nor has `top_k_max`.
"""

import math
from typing import Any, TypeAlias

from .. import _call, _verify
from .._frameworks.base import Arrays, dtype_of
from .._sampling.settings import Settings
from ._sampling import begin, draw, find_dropped
from ._shared import Tensor, require_torch

# A torch.Generator. Naming that class would import torch.
Generator: TypeAlias = Any
# A call's `generator`, `seed` and `offset`.
_Keys: TypeAlias = tuple[Generator, Tensor, Tensor]

_NAMES = {"seeds": "seed", "offsets": "offset", "tokens": "out"}
_CHAIN_NAMES = {
    "logits": "target_probs",
    "draft_tokens": "draft_token_ids",
    "seeds": "seed",
    "offsets": "offset",
}
_ORDERS = ("top_k_first", "joint")
_INDEX_TYPES = ("int32", "int64")


def _read(
    settings: Settings,
    names: _call.Names,
    generator: Generator,
    seed: Tensor | int | None,
    offset: Tensor | int | None,
    is_invariant: bool,
    **filters: Tensor,
) -> None:
    """FlashInfer takes both numbers from the generator unless it is given both."""
    keys: dict[str, Tensor] = {"seeds": seed, "offsets": offset}
    if seed is None or offset is None:
        keys = {"generator": generator}
    if is_invariant and math.prod(settings.batch) > 1:
        sizes = [key.numel() for key in keys.values() if hasattr(key, "numel")]
        if len(sizes) < 2 or sizes == [1, 1]:
            raise ValueError(
                "seed and offset must be tensors with a pair for each row, under "
                "batch_invariant"
            )
    try:
        settings.read(**keys, **filters)
    except (TypeError, ValueError) as error:
        _call.reword(error, names)
    if "rows_per_seed" in settings.scalars:
        # Unless it is batch-invariant, even a row with its own seed draws by its place.
        settings.scalars["rows_per_seed"] = 1 if is_invariant else 0


class _Draw:
    """One call of a sampler. `filters` are the settings of `topk.sample`."""

    def __init__(
        self,
        name: str,
        scores: Tensor,
        indices: Tensor | None,
        check_nan: bool,
        is_invariant: bool,
        **filters: Tensor,
    ) -> None:
        require_torch(**{name: scores})
        if check_nan and scores.isnan().any():
            raise ValueError(f"{name} contains NaN")
        for each, value in filters.items():
            if value is None:
                raise TypeError(f"{each} must be a number or a tensor, not None")
        self._name, self._scores, self._filters = name, scores, filters
        self._is_invariant = is_invariant
        self._dtype, self._is_outside = "int32", None
        if indices is not None:
            self._gather(indices)

    def _gather(self, indices: Tensor) -> None:
        require_torch(indices=indices)
        self._dtype = dtype_of(indices)
        if self._dtype not in _INDEX_TYPES:
            raise TypeError(f"indices must be int32 or int64, but is {self._dtype}")
        rows = _call.as_rows(self._scores)
        if indices.ndim != 1 or rows.ndim != 2 or indices.device != rows.device:
            raise ValueError(f"indices must be a vector, beside rows of {self._name}")
        if len(indices) and not len(rows):
            raise ValueError(f"indices needs {self._name} to have a row")
        inside = indices.clamp(0, max(len(rows) - 1, 0))
        self._scores, self._is_outside = rows[inside], inside != indices
        for name, value in self._filters.items():
            if hasattr(value, "numel") and value.numel() != 1:
                if value.numel() != len(rows):
                    raise ValueError(
                        f"{name} must have one for each row of {self._name}"
                    )
                self._filters[name] = value.reshape(-1)[inside]

    def _launch(self, keys: _Keys, filters: Arrays, **outputs: Tensor) -> Arrays:
        are_probabilities = self._name == "probs"
        settings = begin(self._name, self._scores, are_probabilities=are_probabilities)
        names = _NAMES | {"logits": self._name}
        generator, seed, offset = keys
        _read(settings, names, generator, seed, offset, self._is_invariant, **filters)
        return draw(settings, names, dtype=self._dtype, **outputs)

    def _draw(self, keys: _Keys, temperature: Tensor, **outputs: Tensor) -> Arrays:
        cuts = "top_k" in self._filters or "top_p" in self._filters
        ties = {"keep_ties": "all"} if cuts else {}
        filters = self._filters | ties | {"temperature": temperature}
        arrays = self._launch(keys, filters, **outputs)
        if self._is_outside is not None:
            tokens: Tensor = arrays["tokens"]
            tokens.masked_fill_(self._is_outside, -1)
        return arrays

    def _finish(self, tokens: Tensor) -> Tensor:
        """A row with nothing to draw gives 0, but -1 if it is batch-invariant."""
        return tokens if self._is_invariant else tokens.clamp_(min=0)

    def from_probs(self, keys: _Keys, return_valid: bool, out: Tensor | None) -> Tensor:
        tokens: Tensor = self._draw(keys, None, out=out)["tokens"]
        if not return_valid:
            return self._finish(tokens)
        is_valid = tokens >= 0
        return self._finish(tokens), is_valid

    def _unfiltered_logprobs(
        self, keys: _Keys, temperature: Tensor, tokens: Tensor
    ) -> Tensor:
        """From the best token's, which one more launch finds."""
        best: dict[str, Tensor] = self._launch(
            keys, {"temperature": temperature}, logprobs=1
        )

        def logit_of(ids: Tensor) -> Tensor:
            ids = ids.reshape(*tokens.shape, 1).clamp(min=0).long()
            return self._scores.detach().gather(-1, ids).squeeze(-1).float()

        depth = logit_of(tokens) - logit_of(best["top_tokens"])
        if hasattr(temperature, "numel"):
            depth = depth.flatten() / temperature.flatten().float()
        elif temperature is not None:
            depth = depth / temperature
        # A greedy row's token is a best one, so its quotient is 0 / 0.
        depth = depth.view(tokens.shape).nan_to_num(0, math.inf, -math.inf)
        return best["top_logprobs"].squeeze(-1) + depth

    def from_logits(
        self,
        keys: _Keys,
        temperature: Tensor | float | None,
        out: Tensor | None,
        **wanted: tuple[bool, Tensor | None],
    ) -> Tensor:
        """`wanted` has each logprob's flag and buffer, by the buffer's name."""
        buffers = {n: x for n, (flag, x) in wanted.items() if flag or x is not None}
        batch = tuple(self._scores.shape)[:-1]
        for name, buffer in buffers.items():
            if buffer is not None:
                require_torch(**{name: buffer})
                if buffer.shape != batch or dtype_of(buffer) != "float32":
                    raise ValueError(f"{name} must be {batch} of float32")
        arrays = self._draw(keys, temperature, out=out, logprobs=0 if buffers else None)
        tokens: Tensor = arrays["tokens"]
        results = []
        for name, buffer in buffers.items():
            logprobs: Tensor = arrays["logprobs"]
            if name == "logprob_out" and self._filters:
                logprobs = self._unfiltered_logprobs(keys, temperature, tokens)
            logprobs = logprobs.where(tokens >= 0, math.nan)
            results.append(logprobs if buffer is None else buffer.copy_(logprobs))
        return (self._finish(tokens), *results) if results else self._finish(tokens)


def _both(top_k: Tensor | int, top_p: Tensor | float, order: str) -> Arrays:
    is_joint = _call.choose("filter_apply_order", order, _ORDERS) == 1
    convention = "sglang" if is_joint else "huggingface"
    return {"top_k": top_k, "top_p": top_p, "convention": convention}


def sampling_from_logits(
    logits: Tensor,
    indices: Tensor | None = None,
    deterministic: bool = True,
    generator: Generator | None = None,
    check_nan: bool = False,
    seed: Tensor | int | None = None,
    offset: Tensor | int | None = None,
    *,
    batch_invariant: bool = False,
    temperature: Tensor | float | None = None,
    return_logprob: bool = False,
    out: Tensor | None = None,
    logprob_out: Tensor | None = None,
) -> Tensor:
    """A token from each row, or each that `indices` names, and perhaps its logprob."""
    call = _Draw("logits", logits, indices, check_nan, batch_invariant)
    return call.from_logits(
        (generator, seed, offset),
        temperature,
        out,
        logprob_out=(return_logprob, logprob_out),
    )


def sampling_from_probs(
    probs: Tensor,
    indices: Tensor | None = None,
    deterministic: bool = True,
    generator: Generator | None = None,
    check_nan: bool = False,
    seed: Tensor | int | None = None,
    offset: Tensor | int | None = None,
    return_valid: bool = False,
    *,
    batch_invariant: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """A token from each row, and with `return_valid` whether the row had any."""
    call = _Draw("probs", probs, indices, check_nan, batch_invariant)
    return call.from_probs((generator, seed, offset), return_valid, out)


def top_p_sampling_from_probs(
    probs: Tensor,
    top_p: Tensor | float,
    indices: Tensor | None = None,
    deterministic: bool = True,
    generator: Generator | None = None,
    check_nan: bool = False,
    seed: Tensor | int | None = None,
    offset: Tensor | int | None = None,
    return_valid: bool = False,
    *,
    batch_invariant: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Draws from the nucleus, with all that tie with its last token."""
    call = _Draw("probs", probs, indices, check_nan, batch_invariant, top_p=top_p)
    return call.from_probs((generator, seed, offset), return_valid, out)


def top_k_sampling_from_probs(
    probs: Tensor,
    top_k: Tensor | int,
    indices: Tensor | None = None,
    deterministic: bool = True,
    generator: Generator | None = None,
    check_nan: bool = False,
    seed: Tensor | int | None = None,
    offset: Tensor | int | None = None,
    return_valid: bool = False,
    *,
    batch_invariant: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Draws from the `top_k` likeliest, with all that tie with the last."""
    call = _Draw("probs", probs, indices, check_nan, batch_invariant, top_k=top_k)
    return call.from_probs((generator, seed, offset), return_valid, out)


def min_p_sampling_from_probs(
    probs: Tensor,
    min_p: Tensor | float,
    indices: Tensor | None = None,
    deterministic: bool = True,
    generator: Generator | None = None,
    check_nan: bool = False,
    seed: Tensor | int | None = None,
    offset: Tensor | int | None = None,
    return_valid: bool = False,
    *,
    batch_invariant: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Draws from those at least `min_p` times as likely as the best."""
    call = _Draw("probs", probs, indices, check_nan, batch_invariant, min_p=min_p)
    return call.from_probs((generator, seed, offset), return_valid, out)


def top_k_top_p_sampling_from_logits(
    logits: Tensor,
    top_k: Tensor | int,
    top_p: Tensor | float,
    indices: Tensor | None = None,
    filter_apply_order: str = "top_k_first",
    deterministic: bool = True,
    generator: Generator | None = None,
    check_nan: bool = False,
    seed: Tensor | int | None = None,
    offset: Tensor | int | None = None,
    top_k_max: int | None = None,
    *,
    batch_invariant: bool = False,
    temperature: Tensor | float | None = None,
    return_logprob: bool = False,
    return_kept_logprob: bool = False,
    out: Tensor | None = None,
    logprob_out: Tensor | None = None,
    kept_logprob_out: Tensor | None = None,
) -> Tensor:
    """The tokens and, if asked, their logprobs in the whole row and in the kept set."""
    filters = _both(top_k, top_p, filter_apply_order)
    call = _Draw("logits", logits, indices, check_nan, batch_invariant, **filters)
    return call.from_logits(
        (generator, seed, offset),
        temperature,
        out,
        logprob_out=(return_logprob, logprob_out),
        kept_logprob_out=(return_kept_logprob, kept_logprob_out),
    )


def top_k_top_p_sampling_from_probs(
    probs: Tensor,
    top_k: Tensor | int,
    top_p: Tensor | float,
    indices: Tensor | None = None,
    filter_apply_order: str = "top_k_first",
    deterministic: bool = True,
    generator: Generator | None = None,
    check_nan: bool = False,
    seed: Tensor | int | None = None,
    offset: Tensor | int | None = None,
    return_valid: bool = False,
    top_k_max: int | None = None,
    *,
    batch_invariant: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """`top_p` is a share of what `top_k` keeps or, if "joint", of the whole row."""
    filters = _both(top_k, top_p, filter_apply_order)
    call = _Draw("probs", probs, indices, check_nan, batch_invariant, **filters)
    return call.from_probs((generator, seed, offset), return_valid, out)


def top_p_renorm_probs(
    probs: Tensor, top_p: Tensor | float, is_deterministic: bool = False
) -> Tensor:
    """A float32 copy in which the nucleus sums to 1, and the rest are 0."""
    if top_p is None:
        raise TypeError("top_p must be a number or a tensor, not None")
    settings = begin("probs", probs, are_probabilities=True)
    settings.read(top_p=top_p, temperature=None, keep_ties="all", seeds=0, offsets=0)
    kept = draw(settings, {"logits": "probs"}, kept=True)["kept"]
    nucleus = probs.float().masked_fill(find_dropped(kept, probs.shape[-1]), 0)
    total = nucleus.sum(-1, keepdim=True)
    return nucleus / total.where(total > 0, 1)


top_p_renorm_prob = top_p_renorm_probs


def _require_counts(sequences: int, **tensors: Tensor | None) -> None:
    for name, counts in tensors.items():
        if counts is not None:
            require_torch(**{name: counts})
            if counts.shape != (sequences,) or dtype_of(counts) not in _INDEX_TYPES:
                raise ValueError(f"{name} must be {sequences} of int32 or int64")


def chain_speculative_sampling(
    draft_probs: Tensor,
    draft_token_ids: Tensor,
    target_probs: Tensor,
    maybe_output_accepted_token_num: Tensor | None = None,
    maybe_output_emitted_draft_token_num: Tensor | None = None,
    deterministic: bool = True,
    generator: Generator | None = None,
    seed: Tensor | int | None = None,
    offset: Tensor | int | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The verified tokens, padded with -1, and two counts for each chain.

    The first counts the drafts that pass, even after one that does not, and the second
    those that are emitted. Each is added to its tensor, if that is given.
    """
    require_torch(
        draft_probs=draft_probs,
        draft_token_ids=draft_token_ids,
        target_probs=target_probs,
    )
    if draft_token_ids.ndim != 2:
        raise ValueError("draft_token_ids must have 2 dimensions")
    totals = (maybe_output_accepted_token_num, maybe_output_emitted_draft_token_num)
    _require_counts(
        len(draft_token_ids),
        maybe_output_accepted_token_num=totals[0],
        maybe_output_emitted_draft_token_num=totals[1],
    )
    try:
        chains = _verify.begin(target_probs, draft_token_ids, draft_probs)
    except (TypeError, ValueError) as error:
        _call.reword(error, _CHAIN_NAMES)
    chains.options["probabilities"] = "yes"
    _read(chains, _CHAIN_NAMES, generator, seed, offset, False, temperature=None)
    tokens: Tensor = draw(chains, _CHAIN_NAMES)["tokens"]
    passes = (tokens[:, :-1] == draft_token_ids) & (draft_token_ids >= 0)
    passed, emitted = passes.sum(1, dtype=tokens.dtype), tokens.new_empty(len(tokens))
    cut = _verify.accept(chains, tokens, emitted, _CHAIN_NAMES, is_drop_in=True)
    tokens, emitted = cut["tokens"], cut["accepted"]
    return (
        tokens,
        passed if totals[0] is None else totals[0].add_(passed),
        emitted if totals[1] is None else totals[1].add_(emitted),
    )
