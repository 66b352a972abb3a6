"""Top-p routing: a token gets the fewest of its k best experts that hold a share p."""

from itertools import accumulate

import topk
import topk.language as tl


@topk.jit
def route(logits: tl.FixedMatrix, p: float, k: tl.constexpr) -> tuple[tl.Matrix, ...]:
    """Returns k weights that add up to 1, and k experts. Spare slots hold 0 and -1."""
    top = tl.ranking(logits.load(), k)

    def weigh(place: tl.Operand) -> tl.Float:
        return tl.exp(top.scores[place] - top.scores[0])

    totals = list(accumulate(map(weigh, range(k))))
    total: tl.Scalar = totals[-1]
    for each in reversed(totals[:-1]):
        total = tl.where(each >= p * totals[-1], each, total)
    last = sum(tl.where(each < total, 1, 0) for each in totals)
    slots = tl.range(k)
    weights = slots.map(lambda e: tl.where(e.index <= last, weigh(e.index) / total, 0))
    experts = slots.map(lambda e: tl.where(e.index <= last, top.indices[e.index], -1))
    return tl.to_row(weights, name="weights"), tl.to_row(experts, name="experts")
