"""KV-cache eviction: keeps the first tokens, the latest, and the most attended to."""

import math

import topk
import topk.language as tl


@topk.jit
def choose_survivors(
    attention: tl.Matrix, lengths: tl.Matrix, budget: int, sinks: int, recent: int
) -> tl.Matrix:
    """Returns `budget` positions for each head, in order, and then -1 if it is short.

    `attention` has what each position has received so far, and `lengths` how many
    positions each head has.
    """
    cache = attention.load(end=lengths.item())

    def worth(e: tl.Entry) -> tl.Scalar:
        is_pinned = (e.index < sinks) | (e.index >= cache.end - recent)
        return tl.where(is_pinned, math.inf, e.score)

    kept = tl.best(cache, budget, tl.highest_first(worth))
    return tl.to_indices(kept, sort_by=lambda e: tl.as_uint(e.index))
