"""`topk.distributed.sample`. Importing this does not import torch."""

import math
from typing import Any, Literal

from .. import _call
from .._collectives import Group, all_gather, locate, width_of
from .._frameworks.base import Array, Arrays, Options
from . import outputs
from .numbers import round_up
from .settings import Settings
from .stages import MOST_RANKED, SEEDS, Stages

_MOST_TOKEN_BITS = 28
_CANDIDATE_CLASSES = (64, 512, 8192)
_OUTPUT_OPTIONS = ("many", "logprobs", "top_logprobs", "tokens")
# What the draw among the candidates needs of the settings, without and with filters.
_OF_DRAW = (*SEEDS, "requests", "temperature", "vocabulary")
_OF_FILTERED_DRAW = (*_OF_DRAW, "top_k", "top_p", "min_p", "convention")


def _place_shard(
    settings: Settings, offset: int | None, vocabulary: int | None, group: Group
) -> None:
    """Adds the parameters that say where the shard lies in the row."""
    shard: Array = settings.inputs["logits"]
    rank, _ = locate("logits", shard, group)
    if offset is None or vocabulary is None:
        widths = all_gather([width_of(shard)], group)[0][:, 0]
    first = widths[:rank].sum() if offset is None else offset
    whole = widths.sum() if vocabulary is None else vocabulary
    for name, value in (("first_token", first), ("vocabulary", whole)):
        if isinstance(value, int):
            settings.options[name], settings.scalars[name] = "scalar", value
        else:
            settings.options[name] = "integer"
            settings.inputs[name] = value.expand(math.prod(settings.batch))


def _check_extent(
    width: int, ranks: int, offset: int | None, vocabulary: int | None
) -> tuple[int | None, int | None]:
    most = 2**_MOST_TOKEN_BITS
    if vocabulary is not None:
        vocabulary = _call.to_integer("vocabulary", vocabulary)
        least = max(width, 1)
        if not least <= vocabulary <= most:
            raise ValueError(
                f"vocabulary must be from {least} to {most}, but is {vocabulary}"
            )
    elif width * ranks > most:
        raise ValueError(f"vocabulary is needed for {ranks} shards of {width} tokens")
    if offset is not None:
        offset, last = _call.to_integer("offset", offset), (vocabulary or most) - width
        if not 0 <= offset <= last:
            raise ValueError(f"offset must be from 0 to {last}, but is {offset}")
    return offset, vocabulary


def _share_drawn_seeds(settings: Settings, has_seeds: bool, group: Group) -> None:
    """Each rank's generator has drawn its own, and all must use the first rank's."""
    name = "spare_seeds" if "spare_seeds" in settings.inputs else "seeds"
    if name == "spare_seeds" or not has_seeds:
        drawn: Array = settings.inputs[name]
        settings.inputs[name] = all_gather([drawn], group)[0][0]


def _count_best(settings: Settings, ranks: int) -> int | None:
    """How many of each shard's best tokens are all that the filters need, if few."""
    k, options = int(settings.scalars.get("top_k", 0)), settings.options
    counts_all = options.get("convention") == "sglang" and "top_p" in options
    is_few = 0 < k <= min(MOST_RANKED, _CANDIDATE_CLASSES[-1] // ranks)
    return k if is_few and not counts_all and "keep_ties" not in options else None


def _draw(
    settings: Settings,
    names: tuple[str, ...],
    offers: list[Array],
    options: Options,
    arrays: Arrays,
    device: str | None,
) -> None:
    """Samples from the candidates, with those of the settings that have these names."""
    ids, logits = offers
    own = Settings(settings.framework, logits)
    own.options |= options | {
        "ids": "i32",
        "candidates": round_up("n times the ranks", ids.shape[1], _CANDIDATE_CLASSES),
    }
    own.inputs["ids"] = ids
    own.options |= {name: x for name, x in settings.options.items() if name in names}
    own.inputs |= {name: x for name, x in settings.inputs.items() if name in names}
    own.scalars |= {name: x for name, x in settings.scalars.items() if name in names}
    outputs.launch(own, arrays, {}, device, overwrites=True)


def sample(
    logits: Array,
    *,
    offset: int | None = None,
    vocabulary: int | None = None,
    group: Group = None,
    n: int | None = None,
    logprobs: int | None = None,
    logprobs_mode: Literal["raw", "processed"] = "raw",
    device: str | None = None,
    **keywords: Array,
) -> Any:  # noqa: ANN401
    """Gives every rank what `topk.sample` would give for the whole rows.

    The ranks exchange candidates and sums, and never the logits. The host waits for
    nothing on a GPU, so a CUDA graph can hold the call. All ranks must make it, with
    the same arguments but for their shards and offsets. Rows without a seed take theirs
    from the first rank's generator.

    With no filter, or a `top_k` that is a number up to 1,024, it takes one all-gather.
    Any other `top_k`, and a `top_p` without such a number, take up to six all-reduces
    each. Logprobs take three more collectives.

    Args:
        logits: A torch tensor with this rank's tokens of every row. Shards follow one
            another in the order of the ranks, and may have any width, even 0.
        offset, vocabulary: The shard's first token, and the tokens of all shards, up to
            2**28. Without both, one more all-gather finds them.
        group: The process group. By default it is that of all ranks.
        n, logprobs, logprobs_mode, device: As for `topk.sample`. n times the ranks must
            be at most 8,192.
        keywords: Its settings. Masks, biases and counts are for the whole vocabulary.

    Raises:
        TypeError, ValueError: For a bad argument, by name.
        topk.Error: If the device or the compiler fails.
    """
    _, ranks = locate("logits", logits, group)
    shard = logits.detach()
    offset, vocabulary = _check_extent(shard.shape[-1], ranks, offset, vocabulary)
    settings = Settings(_call.begin(shard, "logits"), shard)
    settings.vocabulary = vocabulary
    shapes = outputs.ask_for(
        settings, n=n, logprobs=logprobs, logprobs_mode=logprobs_mode
    )
    round_up("n times the ranks", (n or 1) * ranks, _CANDIDATE_CLASSES)
    arrays = outputs.allocate(settings, shapes, None)
    wanted = {
        x: settings.options.pop(x) for x in _OUTPUT_OPTIONS if x in settings.options
    }
    settings.read_keywords(keywords)
    result = (
        arrays["tokens"] if n is logprobs is None else outputs.collect(arrays, None)
    )
    if math.prod(settings.batch) == 0:
        return result

    _share_drawn_seeds(settings, keywords.get("seeds") is not None, group)
    _place_shard(settings, offset, vocabulary, group)
    token_bits = max(vocabulary - 1, 1).bit_length() if vocabulary else _MOST_TOKEN_BITS
    where = _call.to_device(device)
    stages = Stages(settings, token_bits, group, where)
    k = _count_best(settings, ranks)
    offers = stages.offer_best(k) if k else stages.offer_first(n or 1)
    names = _OF_FILTERED_DRAW if k else _OF_DRAW
    if logprobs is None or (k and logprobs_mode == "processed"):
        _draw(settings, names, offers, wanted, arrays, where)
        return result
    of_tokens = {"many": wanted.pop("many")} if n else {}
    _draw(settings, names, offers, of_tokens, {"tokens": arrays["tokens"]}, where)
    stages.report(arrays, wanted)
    return result
