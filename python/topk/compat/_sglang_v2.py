"""SGLang's second generation of selections, which it calls by default.

Each writes as many indices as its output is wide, and never changes `scores`. The
selected set is always the same; `deterministic` also fixes its order, by index.
"""

from .._call import ANY, BY_INDEX, to_count
from ._shared import Tensor, require, require_torch, select_indices, width_of

_NAMES = {
    "starts": "row_starts",
    "lengths": "seq_lens",
    "offsets": "out_offsets",
    "table": "page_tables",
    "table_rows": "row_to_batch",
    "indices": "out_page_indices",
    "raw_indices": "out_raw_indices",
}
_RAGGED_NAMES = _NAMES | {"indices": "out_indices"}
_POOL_NAMES = _NAMES | {
    "lengths": "pool_lens",
    "tails": "token_seq_lens",
    "table": "page_table",
    "table_rows": "page_table_row_index",
    "indices": "out",
}


def plan_topk_v2(
    seq_lens: Tensor, static_threshold: int = -1, *, out: Tensor | None = None
) -> Tensor:
    """Gives the plan that sends no row to SGLang's clusters.

    Our calls need no plan. This one is valid for any call that is left to SGLang.
    """
    require_torch(seq_lens=seq_lens)
    if out is None:
        out = seq_lens.new_empty(seq_lens.shape[0] + 1, 2)
    require_torch(out=out)
    # Its first row holds the length above which a row is listed, and how many are.
    out.zero_()[0, 0].fill_(2**31 - 1)
    return out


def topk_v2_plan_is_written(seq_lens: Tensor) -> bool:
    """Whether `plan_topk_v2` fills its output, as ours always does."""
    return True


def topk_transform_paged_v2(
    scores: Tensor,
    seq_lens: Tensor,
    page_tables: Tensor | None,
    out_page_indices: Tensor,
    page_size: int,
    metadata: Tensor | None,
    out_raw_indices: Tensor | None = None,
    *,
    deterministic: bool = False,
    trigger_at_entry: bool = False,
) -> None:
    """Writes each selected index's slot in its row's pages, or without them the index.

    `metadata` and `trigger_at_entry` have no effect.
    """
    require(seq_lens=seq_lens)
    select_indices(
        _NAMES,
        {"scores": scores, "lengths": seq_lens, "table": page_tables},
        width_of("out_page_indices", out_page_indices),
        out_page_indices,
        out_raw_indices,
        page_size=1 if page_tables is None else page_size,
        order=BY_INDEX if deterministic else ANY,
    )


def topk_transform_ragged_v2(
    scores: Tensor,
    seq_lens: Tensor,
    *,
    out_offsets: Tensor,
    out_indices: Tensor,
    row_starts: Tensor | None = None,
    deterministic: bool = False,
) -> None:
    """Writes `i + out_offsets[row]` for each selected index i, from the row's start."""
    require(seq_lens=seq_lens, out_offsets=out_offsets)
    inputs = {
        "scores": scores,
        "lengths": seq_lens,
        "starts": row_starts,
        "offsets": out_offsets,
    }
    width = width_of("out_indices", out_indices)
    order = BY_INDEX if deterministic else ANY
    select_indices(_RAGGED_NAMES, inputs, width, out_indices, order=order)


def topk_transform_packed_v2(
    scores: Tensor,
    seq_lens: Tensor,
    page_tables: Tensor,
    out_page_indices: Tensor,
    page_size: int,
    *,
    row_starts: Tensor,
    row_to_batch: Tensor | None = None,
    deterministic: bool = False,
) -> None:
    """Writes the slot of each selected index i, from the row's start, in its pages.

    A row's pages are those of the request `row_to_batch[row]`, or by default its own.
    """
    require(seq_lens=seq_lens, page_tables=page_tables, row_starts=row_starts)
    inputs = {
        "scores": scores,
        "lengths": seq_lens,
        "starts": row_starts,
        "table": page_tables,
        "table_rows": row_to_batch,
    }
    select_indices(
        _NAMES,
        inputs,
        width_of("out_page_indices", out_page_indices),
        out_page_indices,
        page_size=page_size,
        order=BY_INDEX if deterministic else ANY,
    )


def topk_transform_kpool_ragged_v2(
    scores: Tensor,
    pool_lens: Tensor,
    out: Tensor,
    pool_size: int,
    *,
    row_starts: Tensor | None = None,
    token_seq_lens: Tensor | None = None,
    page_table: Tensor | None = None,
    page_table_row_index: Tensor | None = None,
    page_size: int = 1,
    out_offsets: Tensor | None = None,
) -> None:
    """Selects pools, and writes their tokens through the table or with the offset.

    With `token_seq_lens`, `out` is `pool_size - 1` wider, for the tokens of the pool
    that is not yet full.
    """
    require(pool_lens=pool_lens)
    if page_table is not None and out_offsets is not None:
        raise ValueError("page_table and out_offsets cannot both be given")
    inputs = {
        "scores": scores,
        "lengths": pool_lens,
        "starts": row_starts,
        "table": page_table,
        "table_rows": None if page_table is None else page_table_row_index,
        "offsets": out_offsets,
        "tails": token_seq_lens,
    }
    select_indices(
        _POOL_NAMES,
        inputs,
        width_of("out", out),
        out,
        pool_size=to_count("pool_size", pool_size),
        page_size=1 if page_table is None else page_size,
    )


def topk_transform_kpool_v2(
    scores: Tensor,
    pool_lens: Tensor,
    out: Tensor,
    pool_size: int,
    metadata: Tensor | None,
    *,
    token_seq_lens: Tensor | None = None,
    page_table: Tensor | None = None,
    page_size: int = 1,
    out_offsets: Tensor | None = None,
) -> None:
    """The ragged call, for rows that start at 0. `metadata` has no effect."""
    topk_transform_kpool_ragged_v2(
        *(scores, pool_lens, out, pool_size),
        token_seq_lens=token_seq_lens,
        page_table=page_table,
        page_size=page_size,
        out_offsets=out_offsets,
    )
