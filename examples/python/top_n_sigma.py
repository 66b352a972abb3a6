"""Top-n-sigma sampling: draws among the logits within n deviations of the highest."""

import topk
import topk.language as tl


@topk.jit
def sample(logits: tl.Matrix, n: float, temperature: float, seed: tl.Int) -> tl.Int:
    """Returns a token for each row. Give each step a new seed."""
    allowed = logits.load().filter(lambda e: tl.isfinite(e.score))
    peak, mean = tl.max(allowed), tl.mean(allowed)
    square = tl.mean(allowed.map(lambda e: e.score**2))
    floor = peak - n * tl.sqrt(tl.max(square - mean**2, 0))
    kept = tl.compact(allowed.filter(lambda e: e.score >= floor))

    # The highest logit after Gumbel's noise is a draw from the softmax.
    def with_noise(e: tl.Entry) -> tl.Scalar:
        bits = tl.philox(*map(tl.as_uint, (seed, e.index, tl.row())))
        uniform = (tl.to_float(bits >> 41) + 0.5) * 2**-23
        return e.score / temperature - tl.log(-tl.log(uniform))

    return tl.kth(kept, 1, tl.highest_first(with_noise)).index
