"""`topk.sample`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from . import _call
from ._frameworks.base import Array
from ._result import A
from ._sampling import outputs
from ._sampling.outputs import Samples
from ._sampling.settings import Settings

_Bias = Mapping[int, float]


def sample(
    logits: A,
    *,
    top_k: A | Sequence[int] | int | None = None,
    top_p: A | Sequence[float] | float | None = None,
    min_p: A | Sequence[float] | float | None = None,
    temperature: A | Sequence[float] | float = 1.0,
    convention: Literal["huggingface", "vllm", "sglang"] = "huggingface",
    keep_ties: Literal["none", "top_k", "all"] = "none",
    seeds: A | Sequence[int | None] | int | None = None,
    offsets: A | Sequence[int] | int | None = None,
    generator: object = None,
    allow_unseeded: bool = False,
    requests: A | Sequence[int] | int | None = None,
    bitmask: A | None = None,
    bitmask_rows: A | Sequence[int] | int | None = None,
    logit_bias: _Bias | Sequence[_Bias | None] | None = None,
    bias_ids: A | None = None,
    bias_values: A | None = None,
    bias_counts: A | Sequence[int] | int | None = None,
    repetition_penalty: A | Sequence[float] | float | None = None,
    frequency_penalty: A | Sequence[float] | float | None = None,
    presence_penalty: A | Sequence[float] | float | None = None,
    output_counts: A | None = None,
    prompt_mask: A | None = None,
    n: int | None = None,
    logprobs: int | None = None,
    logprobs_mode: Literal["raw", "processed"] = "raw",
    kept: bool = False,
    out: A | Samples[A] | None = None,
    device: str | None = None,
) -> A | Any:  # noqa: ANN401
    """Does an engine's sampling step on each row, in one launch.

    It returns an int32 token for each row. With `n`, `logprobs` or `kept`, it returns
    a `topk.Samples`. Differentiating its logprobs is an error.

    The bitmask applies first, then the bias, the penalties, the temperature and the
    filters. A logit of -inf or NaN is never drawn; a row that has no other gives -1.

    Each parameter is a number, or an array or a list with one element, one for each
    row, or one for each request of (requests, drafts, vocabulary) logits. A list or a
    dict is first copied to the device, which a CUDA graph cannot capture. A number out
    of range is refused, in a list too. In an array, any value has a harmless effect.

    A row with a seed of its own gets the same token in any batch. Rows that share one
    number or one element of `seeds` draw independently, each by its place among them.

    Args:
        logits: A torch, CuPy, JAX or NumPy array of floats, whose last dimension is
            the vocabulary.
        top_k: Keeps this many of the best, and the lower index of equals. 0 and -1 keep
            all.
        top_p: Keeps the fewest of the best whose share reaches this, from 0 to 1, but
            at least one.
        min_p: Keeps all that are at least this many times as likely as the best, from
            0 to 1.
        temperature: What the logits are divided by. 0 gives the best token.
        convention: What `top_p` is a share of: what `top_k` keeps ("huggingface"), what
            `top_k` and `min_p` keep ("vllm"), or the whole row ("sglang").
        keep_ties: The filters that keep every token that ties with their last: "none",
            "top_k", or "all" for `top_p` too.
        seeds: The keys of the random numbers: integers, which need `offsets`, or JAX's
            own keys. In a list, None marks a row without a seed. By default, one more
            launch draws them from `generator`.
        offsets: Which of its key's numbers a row uses, such as the position of the
            token. It must change from step to step.
        generator: Gives the rows without a seed theirs. It is the framework's own kind,
            such as a `torch.Generator` or a JAX key, and by default the global one.
        allow_unseeded: Whether a seed of -1 marks a row without a seed.
        requests: Each row's slot. The filters, `temperature`, `seeds`, the bias, the
            penalties and their histories then have a row for each slot.
        bitmask: int32 words, in which bit t % 32 of word t // 32 allows token t.
        bitmask_rows: The row of `bitmask` that each row takes, or -1 for none.
        logit_bias: What to add to the logits, as a dict by token id, or a list with a
            dict or None for each row.
        bias_ids, bias_values: The same as two arrays, up to 8,192 wide. An id of -1 is
            padding.
        bias_counts: How many of each row's `bias_ids` count.
        repetition_penalty: Divides the positive logits of the tokens in the prompt or
            the output, and multiplies their other ones. It must be above 0.
        frequency_penalty, presence_penalty: A token in the output loses its count times
            the first, plus the second.
        output_counts: How often each token is in the output, as int32 or int64.
        prompt_mask: Which tokens are in the prompt, in the form of `bitmask`.
        n: How many independent samples to draw from each row.
        logprobs: Asks for each sample's logprob and rank, and for this many of the
            likeliest tokens, from 0 to 1,024.
        logprobs_mode: "raw" for the logprobs of `logits` as they are, or "processed"
            for those of the distribution that is drawn from.
        kept: Asks for the tokens that the filters kept, in the form of `bitmask`.
        out: The int32 or int64 tokens to write, or a `topk.Samples` of arrays to write
            and return. The ranks and the top tokens have the tokens' type.
        device: As for `select`.

    Raises:
        TypeError, ValueError: For a bad argument, by name, before topk's launch.
        topk.Error: If the device or the compiler fails.
    """
    rows: Array = logits
    settings = Settings(_call.begin(rows, "logits"), rows)
    is_plain = n is logprobs is None and kept is False and not isinstance(out, Samples)
    if is_plain and logprobs_mode == "raw":
        arrays, names = outputs.allocate_tokens(settings, out), outputs.PLAIN_NAMES
    else:
        shapes = outputs.ask_for(
            settings, n=n, logprobs=logprobs, logprobs_mode=logprobs_mode, kept=kept
        )
        arrays, names = outputs.allocate(settings, shapes, out), outputs.names_in(out)
    # Passing this many by keyword would show in the call's host time.
    settings.read(
        top_k,
        top_p,
        min_p,
        temperature,
        convention,
        keep_ties,
        seeds,
        offsets,
        generator,
        allow_unseeded,
        requests,
        bitmask,
        bitmask_rows,
        logit_bias,
        bias_ids,
        bias_values,
        bias_counts,
        repetition_penalty,
        frequency_penalty,
        presence_penalty,
        output_counts,
        prompt_mask,
    )
    outputs.launch(settings, arrays, names, device, out is not None)
    return arrays["tokens"] if is_plain else outputs.collect(arrays, out)
