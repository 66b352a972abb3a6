"""The selections and the samplers of flashinfer-python 0.7.8.

The selected set is always the same, so `deterministic` only fixes its order, by index.
Without a `tie_break` the lower index wins. Every call can be captured in a CUDA graph,
so `dsa_graph_safe` has no effect.
"""

import enum
import math

from .. import _call
from .._call import to_count
from ._flashinfer_sampling import (
    chain_speculative_sampling,
    min_p_sampling_from_probs,
    sampling_from_logits,
    sampling_from_probs,
    top_k_sampling_from_probs,
    top_k_top_p_sampling_from_logits,
    top_k_top_p_sampling_from_probs,
    top_p_renorm_prob,
    top_p_renorm_probs,
    top_p_sampling_from_probs,
)
from ._shared import Tensor, launch_select, require, select_indices

__all__ = [
    "TopKTieBreak",
    "chain_speculative_sampling",
    "min_p_sampling_from_probs",
    "sampling_from_logits",
    "sampling_from_probs",
    "top_k",
    "top_k_mask_logits",
    "top_k_page_table_transform",
    "top_k_ragged_transform",
    "top_k_renorm_prob",
    "top_k_renorm_probs",
    "top_k_sampling_from_probs",
    "top_k_top_p_sampling_from_logits",
    "top_k_top_p_sampling_from_probs",
    "top_k_varlen",
    "top_p_renorm_prob",
    "top_p_renorm_probs",
    "top_p_sampling_from_probs",
    "topk",
]

_NAMES = {
    "scores": "input",
    "starts": "row_starts",
    "table": "src_page_table",
    "table_rows": "row_to_batch",
    "table_starts": "page_table_row_starts",
    "indices": "out",
    "raw_indices": "out_raw_indices",
}
_VARLEN_NAMES = {
    "scores": "logits",
    "starts": "row_starts",
    "lengths": "seq_lens",
    "divisor": "compress_ratio",
    "table": "page_table",
    "indices": "out_indices",
    "values": "out_values",
}


class TopKTieBreak(enum.IntEnum):
    """Which index wins among equal scores."""

    NONE = 0
    SMALL = 1
    LARGE = 2


def _ordering(deterministic: bool, tie_break: int) -> dict[str, int]:
    if tie_break not in (0, 1, 2):
        raise ValueError(f"tie_break must be 0, 1 or 2, but is {tie_break!r}")
    # In older versions a tie_break implies a fixed order, and callers rely on it.
    return {
        "order": _call.BY_INDEX if deterministic or tie_break else _call.ANY,
        "ties_high": 1 if tie_break == 2 else 0,
    }


def _check_page_size(size: int) -> int:
    size = _call.to_integer("page_size", size)
    if size < 1 or size > 2**30 or size & (size - 1):
        raise ValueError(
            f"page_size must be a positive power of two up to 2**30, but is {size}"
        )
    return size


def top_k(
    input: Tensor,
    k: int,
    sorted: bool = False,
    deterministic: bool = False,
    tie_break: int = TopKTieBreak.NONE,
    dsa_graph_safe: bool = False,
) -> tuple[Tensor, Tensor]:
    """The k largest scores of each row, and their int64 indices."""
    framework = _call.begin(input, "input")
    options = {"width": to_count("k", k), **_ordering(deterministic, tie_break)}
    if sorted:
        options["order"] = _call.BY_VALUE
    shape = (*input.shape[:-1], options["width"])
    values = framework.empty(input, shape, None)
    indices = framework.empty(input, shape, "int64")
    outputs = {"indices": indices, "values": values}
    launch_select(framework, {"scores": input}, outputs, options, _NAMES)
    return outputs["values"], outputs["indices"]


topk = top_k


def top_k_page_table_transform(
    input: Tensor,
    src_page_table: Tensor,
    lengths: Tensor,
    k: int,
    row_to_batch: Tensor | None = None,
    deterministic: bool = False,
    tie_break: int = TopKTieBreak.NONE,
    dsa_graph_safe: bool = False,
    row_starts: Tensor | None = None,
    page_table_row_starts: Tensor | None = None,
    *,
    page_size: int = 1,
    out: Tensor | None = None,
    out_raw_indices: Tensor | None = None,
) -> Tensor:
    """Gives the slot of each selected index in the pages of its row's request.

    A row's first page is at `page_table_row_starts`, which defaults to `row_starts`.
    """
    require(src_page_table=src_page_table, lengths=lengths)
    page_size = _check_page_size(page_size)
    if page_table_row_starts is None:
        if page_size > 1 and row_starts is not None:
            raise ValueError(
                "page_table_row_starts is required if pages are longer than 1, "
                "since row_starts does not count pages"
            )
        page_table_row_starts = row_starts
    inputs = {
        "scores": input,
        "lengths": lengths,
        "starts": row_starts,
        "table": src_page_table,
        "table_rows": row_to_batch,
        "table_starts": page_table_row_starts,
    }
    return select_indices(
        _NAMES,
        inputs,
        to_count("k", k),
        out,
        out_raw_indices,
        page_size=page_size,
        **_ordering(deterministic, tie_break),
    )


def top_k_ragged_transform(
    input: Tensor,
    offsets: Tensor,
    lengths: Tensor,
    k: int,
    deterministic: bool = False,
    tie_break: int = TopKTieBreak.NONE,
    dsa_graph_safe: bool = False,
    row_starts: Tensor | None = None,
) -> Tensor:
    """Gives `i + offsets[row]` for each selected index i, from the row's start."""
    require(offsets=offsets, lengths=lengths)
    inputs = {
        "scores": input,
        "lengths": lengths,
        "starts": row_starts,
        "offsets": offsets,
    }
    return select_indices(
        _NAMES, inputs, to_count("k", k), **_ordering(deterministic, tie_break)
    )


def _refuse_given(reason: str, **arguments: object) -> None:
    given = [name for name, value in arguments.items() if value is not None]
    if given:
        raise ValueError(f"{', '.join(given)} {reason}")


def _as_rows(name: str, out: Tensor, shape: tuple[int, ...]) -> Tensor:
    """An output may be flat."""
    require(**{name: out})
    is_flat = out.ndim == 1 and out.shape[0] == math.prod(shape)
    return out.reshape(shape) if is_flat else out


def top_k_varlen(
    logits: Tensor,
    seq_lens: Tensor,
    top_k: int,
    *,
    row_starts: Tensor | None = None,
    max_window_len: int | None = None,
    absolute_indices: bool = False,
    page_table: Tensor | None = None,
    page_size: int | None = None,
    compress_ratio: int | None = None,
    next_n: int | None = None,
    pre_idx: Tensor | None = None,
    return_values: bool = False,
    out_indices: Tensor | None = None,
    out_values: Tensor | None = None,
    backend: str = "auto",
    load_balance: bool = True,
    workspace: dict[str, Tensor] | None = None,
    skip_check: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """Gives `(indices, values)`; the values are None unless `return_values`.

    Row t of a request has `(seq_lens[request] - next_n + t + 1) // compress_ratio`
    columns. With `row_starts`, `seq_lens` holds the length of each row's window. The
    arguments that tune FlashInfer's kernels have no effect: `max_window_len`,
    `pre_idx`, `backend`, `load_balance`, `workspace` and `skip_check`.
    """
    require(seq_lens=seq_lens)
    if row_starts is None:
        _refuse_given(
            "requires row_starts",
            max_window_len=max_window_len,
            absolute_indices=absolute_indices or None,
        )
    else:
        _refuse_given(
            "cannot be combined with row_starts",
            next_n=next_n,
            compress_ratio=compress_ratio,
            pre_idx=pre_idx,
            page_table=page_table,
        )
    if page_table is None:
        _refuse_given("requires page_table", page_size=page_size)
    if max_window_len is not None:
        to_count("max_window_len", max_window_len)

    framework = _call.begin(logits, "logits")
    options = {
        "width": to_count("top_k", top_k),
        "relative_indices": 0 if absolute_indices else 1,
        "next_n": 1 if next_n is None else next_n,
        "divisor": 1 if compress_ratio is None else compress_ratio,
        "page_size": 1 if page_size is None else _check_page_size(page_size),
    }
    shape = (*logits.shape[:-1], options["width"])
    overwrites = out_indices is not None or out_values is not None
    if out_indices is None:
        out_indices = framework.empty(logits, shape, "int32")
    if return_values and out_values is None:
        out_values = framework.empty(logits, shape, None)
    indices = _as_rows("out_indices", out_indices, shape)
    values = _as_rows("out_values", out_values, shape) if return_values else None
    inputs = {
        "scores": logits,
        "lengths": seq_lens,
        "starts": row_starts,
        "table": page_table,
    }
    outputs = {"indices": indices, "values": values}
    launch_select(framework, inputs, outputs, options, _VARLEN_NAMES, overwrites)
    return outputs["indices"], outputs["values"]


def _mask(
    name: str, scores: Tensor, top_k: Tensor | int, *, renormalize: bool
) -> Tensor:
    names = {"scores": name, "ks": "top_k"}
    framework = _call.begin(scores, name)
    is_per_row = not isinstance(top_k, int) and getattr(top_k, "ndim", 0) > 0
    most = max(scores.shape[-1], 1)
    k = 0 if is_per_row else _call.to_integer("top_k", top_k)
    outputs = {"masked": framework.empty(scores, scores.shape, None)}
    inputs = {"scores": scores, "ks": top_k if is_per_row else None}
    options = {
        "width": k if 0 < k < most else most,
        "renormalize": int(renormalize),
        "prepare_k": most,
    }
    launch_select(framework, inputs, outputs, options, names)
    return outputs["masked"]


def top_k_mask_logits(logits: Tensor, top_k: Tensor | int) -> Tensor:
    """A copy in which logits below their row's `top_k`-th best are -inf.

    A `top_k` of 0 or less keeps the whole row.
    """
    return _mask("logits", logits, top_k, renormalize=False)


def top_k_renorm_probs(
    probs: Tensor, top_k: Tensor | int, is_deterministic: bool = False
) -> Tensor:
    """A copy in which those below the `top_k`-th best are 0, and the rest sum to 1.

    A `top_k` of 0 or less keeps the whole row. It is always deterministic.
    """
    return _mask("probs", probs, top_k, renormalize=True)


top_k_renorm_prob = top_k_renorm_probs
