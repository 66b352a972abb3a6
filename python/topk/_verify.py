"""`topk.verify`."""

import math
from typing import Literal

from . import _call
from ._frameworks.base import Array, Arrays, Launch, Options
from ._result import A
from ._sampling import outputs
from ._sampling.outputs import Samples
from ._sampling.settings import Settings

_MOST_DRAFTS = 32


def begin(logits: Array, draft_tokens: Array, draft_probs: Array) -> Settings:
    """Settings that hold the drafts, once their shapes are known to match."""
    framework = _call.begin(logits, "logits")
    _call.require_array(framework, "draft_tokens", draft_tokens, "logits")
    drafts, vocabulary = tuple(draft_tokens.shape), logits.shape[-1]
    count = drafts[-1]
    if count < 1 or count > _MOST_DRAFTS:
        raise ValueError(
            f"draft_tokens must have from 1 to {_MOST_DRAFTS} columns, but has {count}"
        )

    def check_rows(name: str, array: Array, each: int) -> None:
        shape, given = (*drafts[:-1], each, vocabulary), tuple(array.shape)
        if given != shape and given != (math.prod(shape[:-1]), vocabulary):
            raise ValueError(
                f"{name} must be {shape}, beside {drafts} drafts, but is {given}"
            )

    check_rows("logits", logits, count + 1)
    settings = Settings(framework, logits, drafts)
    # A kernel's count of drafts is fixed, so it must not stay a tracer's symbol.
    settings.options["drafts"] = int(count)
    settings.add_matrix("draft_tokens", "index_type", draft_tokens, drafts[:-1])
    if draft_probs is not None:
        _call.require_array(framework, "draft_probs", draft_probs, "logits")
        check_rows("draft_probs", draft_probs, count)
        settings.add_matrix("draft_probs", "float", _call.as_rows(draft_probs), None)
    return settings


def accept(
    settings: Settings,
    tokens: Array,
    accepted: Array,
    names: _call.Names,
    device: object = None,
    overwrites: bool = False,
    is_drop_in: bool = False,
) -> Arrays:
    """The second launch, which cuts each chain after its first rejected draft."""
    options: Options = {
        "tokens": "index_type",
        "draft_tokens": "index_type",
        "prepare_divisor": settings.options["drafts"] + 1,
    }
    launch = Launch(
        "accept",
        options,
        {"draft_tokens": settings.inputs["draft_tokens"]},
        {"tokens": tokens, "accepted": accepted},
        {},
        _call.to_device(device),
        overwrites,
        is_drop_in,
    )
    _call.launch(settings.framework, launch, names)
    return launch.outputs


def verify(
    logits: A,
    draft_tokens: A,
    draft_probs: A | None = None,
    *,
    logprobs: int | None = None,
    logprobs_mode: Literal["raw", "processed"] = "raw",
    kept: bool = False,
    out: A | Samples[A] | None = None,
    device: str | None = None,
    **settings: Array,
) -> Samples[A]:
    """Verifies a chain of draft tokens for each sequence, in two launches.

    The result's `tokens` is (sequences, drafts + 1): the accepted drafts, one more
    token, and then -1. They have the distribution that `sample` would draw from.
    `accepted` counts the accepted drafts. The other outputs have a row for each
    position, of which those after the last token are to be ignored.

    Args:
        logits: The target model's, as (sequences, drafts + 1, vocabulary), or with the
            first two dimensions as one.
        draft_tokens: int32 or int64, as (sequences, drafts), with up to 32 drafts. A
            shorter chain is padded with -1.
        draft_probs: The distributions that the drafts were drawn from, as (sequences,
            drafts, vocabulary). Without them, a draft is accepted if it is the token
            that `sample` would give at its position.
        logprobs, logprobs_mode, kept, out, device: As for `sample`.
        settings: All other arguments of `sample`, except `n`. Each is given for a
            sequence, but `bitmask` and `bitmask_rows` may be for each position.
            `offsets` are those of the first position. A position's earlier drafts count
            as output for the penalties.

    Raises:
        TypeError, ValueError: For a bad argument, by name.
        topk.Error: If the device or the compiler fails.
    """
    chains = begin(logits, draft_tokens, draft_probs)
    shapes = outputs.ask_for(
        chains, logprobs=logprobs, logprobs_mode=logprobs_mode, kept=kept
    )
    arrays = outputs.allocate(chains, shapes | {"accepted": chains.batch[:-1]}, out)
    names = outputs.names_in(out)
    tokens: Array = arrays["tokens"]
    if tuple(tokens.shape) != chains.batch:
        given = tuple(tokens.shape)
        raise ValueError(f"{names['tokens']} must be {chains.batch}, but is {given}")
    chains.read_keywords(settings)
    drawn = {name: arrays[name] for name in shapes}
    overwrites = out is not None
    outputs.launch(chains, drawn, names, device, overwrites)
    cut = accept(chains, drawn["tokens"], arrays["accepted"], names, device, overwrites)
    return outputs.collect(drawn | cut, out)
