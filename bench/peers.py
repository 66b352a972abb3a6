"""The public kernels that ours are timed beside.

Install any of flashinfer-python, sglang, vllm and tokenspeed-deepselect. The calls,
here and in the programs' sections, are written for their versions 0.7.8, 1.0.1,
0.36.0 and 1.0.0. sglang and vllm pin different versions of torch, so pip installs
them only into separate environments.
"""

import functools
import importlib
import importlib.util
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TypeVar
from unittest import mock

import torch
from measure import microseconds, same_scores

# Returns each row's k columns in any order, with -1 where a row is short.
Launch = Callable[[], torch.Tensor]
Peer = Callable[[torch.Tensor, int, torch.Tensor | None], Launch]

Call = TypeVar("Call")


class Missing(Exception):  # noqa: N818
    """The peer's package is not installed."""


class Unsupported(Exception):  # noqa: N818
    """The peer has no kernel for this case, or for this GPU."""


def load(name: str) -> ModuleType:
    """Imports a peer. One that is installed but broken is an error, not missing."""
    package = name.partition(".")[0]
    if importlib.util.find_spec(package) is None:
        raise Missing(package)
    return importlib.import_module(name)


def best_time(
    label: str,
    load_calls: Callable[[], dict[str, Call]],
    is_right: Callable[[Call], bool],
    time: Callable[[Call], float],
) -> float | str:
    """The time of a peer's fastest call that is right, or the reason that it has none.

    Each call's own time goes to stderr, after the label.
    """
    try:
        calls = load_calls()
    except Missing:
        return "missing"
    times = {name: time(call) for name, call in calls.items() if is_right(call)}
    for name in calls:
        outcome = f"{times[name]:.2f}" if name in times else "wrong"
        print(f"{label}, {name}: {outcome}", file=sys.stderr)
    return min(times.values(), default="wrong")


def _require(condition: bool, need: str) -> None:
    if not condition:
        raise Unsupported(f"needs {need}")


def time_peer(
    prepare: Callable[[], Launch],
    scores: torch.Tensor,
    expected: torch.Tensor,
    launches: int,
) -> float | str:
    """The peer's time in microseconds, or a word that says why it has none."""
    try:
        launch = prepare()
    except Missing:
        return "missing"
    except Unsupported:
        return "unsupported"
    # A peer may break ties as it likes.
    if not same_scores(scores, launch(), expected):
        return "wrong"
    return microseconds(launch, launches)


def _row_bytes(scores: torch.Tensor) -> int:
    return int(scores.stride(0) * scores.element_size())


def _ends(scores: torch.Tensor, lengths: torch.Tensor | None) -> torch.Tensor:
    rows, columns = scores.shape
    full = torch.full((rows,), columns, dtype=torch.int32, device=scores.device)
    return full if lengths is None else lengths


def _fastest(launches: list[Launch]) -> Launch:
    """Gives a peer with several ways to do a case the best of those that take it."""
    times = {}
    for launch in launches:
        try:
            launch()
        except RuntimeError as error:
            print(f"warning: a peer refused a case: {error}", file=sys.stderr)
        else:
            times[launch] = microseconds(launch, launches=8, replays=3)
    if not times:
        raise RuntimeError("every one of the peer's entry points failed")
    return min(times, key=times.__getitem__)


def _torch(scores: torch.Tensor, k: int, lengths: torch.Tensor | None) -> Launch:
    if lengths is None:
        return lambda: scores.topk(k, sorted=False).indices
    ends = lengths[:, None]
    inside = torch.arange(scores.shape[1], device=scores.device) < ends
    masked = scores.where(inside, -torch.inf)

    def launch() -> torch.Tensor:
        indices = masked.topk(k, sorted=False).indices
        # Only a check needs the padding, so it stays out of what is timed.
        if torch.cuda.is_current_stream_capturing():
            return indices
        return indices.where(indices < ends, -1)

    return launch


def _flashinfer(scores: torch.Tensor, k: int, lengths: torch.Tensor | None) -> Launch:
    flashinfer = load("flashinfer")
    ends = _ends(scores, lengths)
    offsets = torch.zeros_like(ends)
    # Given no starts, the sampled kernel would first launch a fill to make them.
    starts = {"sampled": offsets}

    def plain(_: str) -> torch.Tensor:
        return flashinfer.top_k(scores, k)[1]

    def ragged(backend: str) -> torch.Tensor:
        return flashinfer.top_k_ragged_transform(
            scores, offsets, ends, k, row_starts=starts.get(backend)
        )

    def launch(entry: Callable[[str], torch.Tensor], backend: str) -> torch.Tensor:
        with mock.patch.dict(os.environ, FLASHINFER_TOPK_ALGO=backend):
            return entry(backend)

    # Left to itself, FlashInfer may pick another backend in a graph than outside
    # one, and then what is timed is not what was checked.
    entries = [ragged, plain] if lengths is None else [ragged]
    ways = [(entry, backend) for entry in entries for backend in ("default", "cub")]
    ways.append((ragged, "sampled"))
    if torch.cuda.get_device_capability(scores.device)[0] == 10:
        ways += [(entry, "clusters") for entry in entries]
    return _fastest([functools.partial(launch, *way) for way in ways])


def _sglang(scores: torch.Tensor, k: int, lengths: torch.Tensor | None) -> Launch:
    """SGLang's top-k v2, in its default mode, which is exact."""
    topk = load("sglang.kernels.ops.attention.dsv4.topk")
    _require(scores.dtype in (torch.float32, torch.bfloat16), "float32 or bfloat16")
    _require(k <= 2048, "k <= 2048")
    _require(_row_bytes(scores) % 16 == 0, "rows aligned to 16 bytes")
    ends = _ends(scores, lengths)
    offsets = torch.zeros_like(ends)
    indices = ends.new_empty(len(scores), k)

    def ragged() -> torch.Tensor:
        topk.topk_transform_ragged_v2(
            scores, ends, out_offsets=offsets, out_indices=indices
        )
        return indices

    if scores.dtype != torch.float32:
        return ragged
    # The plan depends on the lengths alone, so a model's layers can share it.
    plan = topk.plan_topk_v2(ends)

    def paged(early: bool) -> torch.Tensor:
        topk.topk_transform_paged_v2(
            scores, ends, None, indices, 1, plan, trigger_at_entry=early
        )
        return indices

    return _fastest([ragged, lambda: paged(False), lambda: paged(True)])


def _deep_select(
    module: ModuleType, scores: torch.Tensor, k: int, lengths: torch.Tensor | None
) -> Launch:
    _require(scores.dtype in (torch.float32, torch.bfloat16), "float32 or bfloat16")
    _require(k <= 4096, "k <= 4096")
    return lambda: module.topk(
        scores,
        k,
        end=lengths,
        indices_type=torch.int32,
        idx_oob_fill_value=-1,
        return_value=False,
    )[1]


def _deep_select_wheel(
    scores: torch.Tensor, k: int, lengths: torch.Tensor | None
) -> Launch:
    module = load("deep_select")
    # The wheel holds machine code for these two, and no PTX.
    capability = torch.cuda.get_device_capability(scores.device)
    _require(capability in ((10, 0), (10, 3)), "sm_100 or sm_103")
    alignment, _ = module.get_stride_requirement()
    _require(_row_bytes(scores) % alignment == 0, f"rows aligned to {alignment} bytes")
    return _deep_select(module, scores, k, lengths)


def _deep_select_in_sglang(
    scores: torch.Tensor, k: int, lengths: torch.Tensor | None
) -> Launch:
    """SGLang ships DeepSelect's source, and builds it for Hopper too."""
    module = load("sglang.kernels.ops.attention.deep_select")
    _require(module.is_deep_select_supported(), "sm_90 or sm_10x")
    alignment = module.get_input_stride_alignment_bytes()
    _require(_row_bytes(scores) % alignment == 0, f"rows aligned to {alignment} bytes")
    step = module.get_output_stride_alignment_bytes() // torch.int32.itemsize
    _require(k % step == 0, f"k to be a multiple of {step}")
    return _deep_select(module, scores, k, lengths)


PEERS: dict[str, Peer] = {
    "torch.topk": _torch,
    "FlashInfer": _flashinfer,
    "SGLang": _sglang,
    "DeepSelect (in SGLang)": _deep_select_in_sglang,
    "DeepSelect": _deep_select_wheel,
}
