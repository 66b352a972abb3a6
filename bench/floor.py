"""The floor under any selection: one launch that reads the scores and keeps nothing."""

from collections.abc import Callable

import torch
import triton
import triton.language as tl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

# Scores are read as 32-bit words, four to a load, and each thread has four loads.
_WORDS_PER_LOAD = 4
_WARPS = 8
_WORDS_PER_BLOCK = _WARPS * 32 * 4 * _WORDS_PER_LOAD


@triton.jit  # type: ignore[untyped-decorator]
def _read(
    words: tl.tensor,
    spans: tl.tensor,
    sink: tl.tensor,
    total: tl.tensor,
    size: tl.constexpr,
    overlap: tl.constexpr,
) -> None:
    block = tl.program_id(0).to(tl.int64)
    # A span is counted in loads, so that Triton can see that it is aligned.
    if spans is None:
        first = block * (size // 4)
        count = tl.minimum(total - first, size // 4)
    else:
        first = tl.load(spans + 2 * block)
        count = tl.load(spans + 2 * block + 1)
    if overlap:
        gdc_wait()
        gdc_launch_dependents()
    offsets = tl.arange(0, size)
    inside = offsets < count.to(tl.int32) * 4
    loaded = tl.load(words + first * 4 + offsets, inside, 0, cache_modifier=".cg")
    # Without a store that depends on them, the loads would be removed.
    folded = tl.xor_sum(tl.reshape(loaded, (4, size // 16, 4)), 2)
    folded = tl.xor_sum(folded, 0)
    tl.store(sink + tl.arange(0, size // 16), folded, folded == 0x7FEDCBA9)


def _spans(scores: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    """The first load and the number of loads of each block, none of them empty."""
    step = _WORDS_PER_BLOCK // _WORDS_PER_LOAD
    per_load = 16 // scores.element_size()
    spans = []
    for row, length in enumerate(lengths.tolist()):
        start = row * scores.shape[1]
        end = triton.cdiv(start + length, per_load)
        for first in range(start // per_load, end, step):
            spans.append((first, min(step, end - first)))
    return torch.tensor(spans, device=scores.device)


def read_once(scores: torch.Tensor, lengths: torch.Tensor | None) -> Callable[[], None]:
    """Prepares a launch that reads each row, up to its length if it has one."""
    if not scores.is_contiguous() or scores.data_ptr() % 16 or scores.nbytes % 16:
        raise ValueError("the scores must fill whole, aligned 16-byte vectors")
    words = scores.view(-1).view(torch.int32)
    spans = None if lengths is None else _spans(scores, lengths)
    blocks = triton.cdiv(len(words), _WORDS_PER_BLOCK) if spans is None else len(spans)
    sink = words.new_empty(_WARPS * 32)
    loads = len(words) // _WORDS_PER_LOAD
    overlap = torch.cuda.get_device_capability(scores.device) >= (9, 0)

    def launch() -> None:
        _read[(blocks,)](
            words,
            spans,
            sink,
            loads,
            _WORDS_PER_BLOCK,
            overlap,
            num_warps=_WARPS,
            launch_pdl=overlap,
        )

    return launch
