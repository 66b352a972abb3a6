"""The selections of vLLM 0.35.0, as in `torch.ops._C` and `vllm._custom_ops`.

All but the calls for experts and the sampling filter fill their output with indices
that count from the row's start, in any order, and pad a short row with -1.
"""

# ruff: noqa: N803, N806

from .._call import to_count, to_integer
from ._grouping import vllm_align as moe_align_block_size
from ._shared import Tensor, also_spelled, require, require_torch, select_indices
from ._vllm_routing import grouped_topk, topk_sigmoid, topk_softmax
from ._vllm_sampling import apply_top_k_top_p

__all__ = [
    "apply_top_k_top_p",
    "cooperative_topk",
    "grouped_topk",
    "moe_align_block_size",
    "persistent_topk",
    "top_k_per_row_decode",
    "top_k_per_row_prefill",
    "topk_sigmoid",
    "topk_softmax",
]

_PREFILL_NAMES = {"scores": "logits", "starts": "rowStarts", "ends": "rowEnds"}
_DECODE_NAMES = {"scores": "logits", "lengths": "seqLens"}
_PERSISTENT_NAMES = {"scores": "logits", "indices": "output"}

# The keywords of the wrappers in vllm._custom_ops.
_WRAPPED = {"raw_topk_indices": "indices", "num_rows": "numRows", "topk_tokens": "topK"}


def _first(rows: int, tensor: Tensor) -> Tensor:
    return tensor[:rows] if tensor.ndim and tensor.shape[0] > rows else tensor


def _view(logits: Tensor, rows: int, stride0: int, stride1: int) -> Tensor:
    """The matrix that the engine's kernel would read."""
    if logits.ndim != 2:
        raise ValueError(f"logits must have 2 dimensions, but has {logits.ndim}")
    if not 0 <= rows <= logits.shape[0]:
        raise ValueError(f"numRows must be from 0 to {logits.shape[0]}, but is {rows}")
    logits = _first(rows, logits)
    stride0, stride1 = to_integer("stride0", stride0), to_integer("stride1", stride1)
    if logits.stride() == (stride0, stride1):
        return logits
    try:
        return logits.as_strided(logits.shape, (stride0, stride1))
    except RuntimeError as error:
        raise ValueError(f"stride0 and stride1 do not fit logits: {error}") from None


def _each_rows_length(lengths: Tensor, next_n: int) -> Tensor:
    """A launch shares lengths only among whole requests."""
    import torch

    steps = torch.arange(1 - next_n, 1, device=lengths.device)
    return (lengths.reshape(-1, 1).clamp(min=0) + steps).flatten()


@also_spelled(cu_seqlen_ks="rowStarts", cu_seqlen_ke="rowEnds", **_WRAPPED)
def top_k_per_row_prefill(
    logits: Tensor,
    rowStarts: Tensor,
    rowEnds: Tensor,
    indices: Tensor,
    numRows: int,
    stride0: int,
    stride1: int,
    topK: int,
) -> None:
    """Selects from the columns [rowStarts, rowEnds) of the first `numRows` rows."""
    require_torch(logits=logits, rowStarts=rowStarts, rowEnds=rowEnds, indices=indices)
    numRows = to_integer("numRows", numRows)
    inputs = {
        "scores": _view(logits, numRows, stride0, stride1),
        "starts": _first(numRows, rowStarts),
        "ends": _first(numRows, rowEnds),
    }
    width = to_count("topK", topK)
    select_indices(_PREFILL_NAMES, inputs, width, _first(numRows, indices))


@also_spelled(seq_lens="seqLens", **_WRAPPED)
def top_k_per_row_decode(
    logits: Tensor,
    next_n: int,
    seqLens: Tensor,
    indices: Tensor,
    numRows: int,
    stride0: int,
    stride1: int,
    topK: int,
) -> None:
    """Selects from the first columns of the first `numRows` rows.

    A row's length is `seqLens[row // next_n] - next_n + row % next_n + 1`. A `seqLens`
    of the shape (requests, next_n) holds each row's own.
    """
    require_torch(logits=logits, seqLens=seqLens, indices=indices)
    numRows = to_integer("numRows", numRows)
    scores = _view(logits, numRows, stride0, stride1)
    next_n = to_count("next_n", next_n)
    if seqLens.ndim == 2 and seqLens.numel() >= numRows:
        seqLens, next_n = seqLens.reshape(-1), 1
    elif numRows % next_n:
        seqLens, next_n = _each_rows_length(seqLens, next_n), 1
    select_indices(
        _DECODE_NAMES,
        {"scores": scores, "lengths": _first(numRows // next_n, seqLens)},
        to_count("topK", topK),
        _first(numRows, indices),
        next_n=next_n,
    )


def persistent_topk(
    logits: Tensor,
    lengths: Tensor,
    output: Tensor,
    workspace: Tensor | None,
    k: int,
    max_seq_len: int,
) -> None:
    """Selects from the first `min(lengths[row], max_seq_len)` columns of each row.

    It needs no workspace, and leaves that alone.
    """
    require(logits=logits, lengths=lengths, output=output)
    max_seq_len = to_integer("max_seq_len", max_seq_len)
    if max_seq_len < 0:
        raise ValueError(f"max_seq_len must be at least 0, but is {max_seq_len}")
    columns = logits.shape[-1] if logits.ndim else 0
    if max_seq_len < columns:
        logits = logits[..., :max_seq_len]
    inputs = {"scores": logits, "lengths": lengths}
    select_indices(
        _PERSISTENT_NAMES, inputs, to_count("k", k), output, prepare_columns=columns
    )


cooperative_topk = persistent_topk
