"""The selections of sglang 1.0.1 and sglang-kernel 0.4.10.

Indices count from the row's start, and come in any order unless a call says
otherwise. A row with no more than `topk` entries gives them in order, and then -1.
"""

from .._call import BY_INDEX, to_count
from ._grouping import sglang_align as moe_align_block_size
from ._sglang_routing import moe_fused_gate, topk_sigmoid, topk_softmax
from ._sglang_sampling import register_sampler
from ._sglang_v2 import (
    plan_topk_v2,
    topk_transform_kpool_ragged_v2,
    topk_transform_kpool_v2,
    topk_transform_packed_v2,
    topk_transform_paged_v2,
    topk_transform_ragged_v2,
    topk_v2_plan_is_written,
)
from ._shared import (
    Tensor,
    also_spelled,
    require,
    require_torch,
    select_indices,
    width_of,
)

__all__ = [
    "fast_kpool_topk_transform_fused",
    "fast_topk",
    "fast_topk_transform_fused",
    "fast_topk_transform_ragged_fused",
    "fast_topk_v2",
    "moe_align_block_size",
    "moe_fused_gate",
    "plan_topk_v2",
    "qsa_fast_topk",
    "register_sampler",
    "topk_sigmoid",
    "topk_softmax",
    "topk_transform_512",
    "topk_transform_kpool_ragged_v2",
    "topk_transform_kpool_v2",
    "topk_transform_packed_v2",
    "topk_transform_paged",
    "topk_transform_paged_v2",
    "topk_transform_ragged_v2",
    "topk_v2_plan_is_written",
]

_NAMES = {
    "scores": "score",
    "starts": "row_starts",
    "offsets": "topk_indices_offset",
    "tails": "seq_lens",
    "table": "page_table",
    "table_rows": "page_table_row_index",
}
_QSA_NAMES = {"scores": "logits", "starts": "row_starts", "ends": "row_ends"}
_FUSED_NAMES = _NAMES | {"table": "page_table_size_1", "table_bounds": "cu_seqlens_q"}
_PAGED_NAMES = {
    "lengths": "seq_lens",
    "table": "page_tables",
    "indices": "out_page_indices",
    "raw_indices": "out_raw_indices",
}


def fast_topk(
    score: Tensor, lengths: Tensor, topk: int, row_starts: Tensor | None = None
) -> Tensor:
    """The `topk` best indices of each row's window, as int32."""
    require(lengths=lengths)
    inputs = {"scores": score, "lengths": lengths, "starts": row_starts}
    return select_indices(_NAMES, inputs, to_count("topk", topk))


fast_topk_v2 = fast_topk


def qsa_fast_topk(
    logits: Tensor, row_starts: Tensor, row_ends: Tensor, topk: int
) -> Tensor:
    """Like `fast_topk`, for windows that are given by their ends.

    The indices ascend, since SGLang's batch-invariant mode relies on a fixed order.
    Bounds that are on another device than `logits` are copied there.
    """
    require_torch(logits=logits, row_starts=row_starts, row_ends=row_ends)
    if row_starts.device != logits.device or row_ends.device != logits.device:
        row_starts, row_ends = row_starts.to(logits.device), row_ends.to(logits.device)
    inputs = {"scores": logits, "starts": row_starts, "ends": row_ends}
    return select_indices(_QSA_NAMES, inputs, to_count("topk", topk), order=BY_INDEX)


def fast_topk_transform_fused(
    score: Tensor,
    lengths: Tensor,
    page_table_size_1: Tensor,
    cu_seqlens_q: Tensor,
    topk: int,
    row_starts: Tensor | None = None,
) -> Tensor:
    """Gives `page_table_size_1[request, i]` for each selected index i.

    Request r has the rows from `cu_seqlens_q[r]` to `cu_seqlens_q[r + 1]`. In decoding
    (no `row_starts`, and as many requests as rows), row r is request r.
    """
    require(
        score=score,
        lengths=lengths,
        page_table_size_1=page_table_size_1,
        cu_seqlens_q=cu_seqlens_q,
    )
    decodes = (
        row_starts is None
        and score.ndim == 2
        and cu_seqlens_q.shape == (score.shape[0] + 1,)
    )
    inputs = {
        "scores": score,
        "lengths": lengths,
        "starts": row_starts,
        "table": page_table_size_1,
        "table_bounds": None if decodes else cu_seqlens_q,
    }
    return select_indices(_FUSED_NAMES, inputs, to_count("topk", topk))


def fast_topk_transform_ragged_fused(
    score: Tensor,
    lengths: Tensor,
    topk_indices_offset: Tensor,
    topk: int,
    row_starts: Tensor | None = None,
) -> Tensor:
    """Gives `i + topk_indices_offset[row]` for each selected index i."""
    require(lengths=lengths, topk_indices_offset=topk_indices_offset)
    inputs = {
        "scores": score,
        "lengths": lengths,
        "starts": row_starts,
        "offsets": topk_indices_offset,
    }
    return select_indices(_NAMES, inputs, to_count("topk", topk))


@also_spelled(kpool="pool_size")
def fast_kpool_topk_transform_fused(
    score: Tensor,
    lengths: Tensor,
    pool_size: int,
    topk: int,
    page_table: Tensor | None = None,
    topk_indices_offset: Tensor | None = None,
    row_starts: Tensor | None = None,
    seq_lens: Tensor | None = None,
    page_table_row_index: Tensor | None = None,
) -> Tensor:
    """Selects `topk // pool_size` pools, and gives the tokens of each.

    With `seq_lens`, the result is `pool_size - 1` wider, and the tokens of the pool
    that is not yet full follow the others. Tokens then go through the page table, or
    get the offset. `pool_size` may be spelled `kpool`.
    """
    require(lengths=lengths)
    pool_size, topk = to_count("pool_size", pool_size), to_count("topk", topk)
    if topk % pool_size:
        raise ValueError(f"topk must be a multiple of {pool_size}, but is {topk}")
    if page_table is not None and topk_indices_offset is not None:
        raise ValueError("page_table and topk_indices_offset cannot both be given")
    inputs = {
        "scores": score,
        "lengths": lengths,
        "starts": row_starts,
        "table": page_table,
        "table_rows": page_table_row_index,
        "offsets": topk_indices_offset,
        "tails": seq_lens,
    }
    width = topk if seq_lens is None else topk + pool_size - 1
    return select_indices(_NAMES, inputs, width, pool_size=pool_size)


def topk_transform_512(
    scores: Tensor,
    seq_lens: Tensor,
    page_tables: Tensor,
    out_page_indices: Tensor,
    page_size: int,
    out_raw_indices: Tensor | None = None,
) -> None:
    """Writes the slot of each selected index in its row's pages.

    The width of `out_page_indices` is k, and need not be 512.
    """
    require(
        seq_lens=seq_lens, page_tables=page_tables, out_page_indices=out_page_indices
    )
    select_indices(
        _PAGED_NAMES,
        {"scores": scores, "lengths": seq_lens, "table": page_tables},
        width_of("out_page_indices", out_page_indices),
        out_page_indices,
        out_raw_indices,
        page_size=page_size,
    )


topk_transform_paged = topk_transform_512
