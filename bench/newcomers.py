"""Checks and times programs as a newcomer writes them, beside the same in torch."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch
from cases import CASES, Case
from floor import read_once
from measure import (
    expected_indices,
    microseconds,
    require_right,
    same_scores,
    same_sets,
)
from ours import Selection
from report import Comparison, shape_of

import topk


def _load(executable: str, *arguments: str) -> topk.Program:
    """The program that one of the build's executables prints."""
    build = os.environ.get("TOPK_BUILD_DIR", Path(__file__).parents[1] / "build")
    with tempfile.NamedTemporaryFile(suffix=".mlir") as file:
        command = [str(Path(build) / "bin" / executable), *arguments]
        subprocess.run(command, stdout=file, check=True)
        return topk.load(file.name)


def _plain_best(case: Case) -> Comparison:
    scores, lengths = case.make()
    score_type = "bf16" if scores.dtype == torch.bfloat16 else "f32"
    windows = {} if lengths is None else {"lengths": lengths[:, None]}
    program = _load("topk-bench-plain-best", score_type, *windows)
    select = Selection(scores, case.k, lengths=lengths)

    def ours() -> None:
        program(scores, select.indices, **windows)

    ours()
    expected = expected_indices(scores, case.k, lengths)
    require_right(same_sets(select.indices, expected), case)
    return Comparison(
        f"{case.name}, k = {case.k}",
        shape_of(scores),
        microseconds(ours, case.launches),
        {"select": microseconds(select, case.launches)},
    )


def plain_best() -> Iterator[Comparison]:
    return map(_plain_best, CASES)


def _compare(case: str, scores: torch.Tensor, ours: float, peer: float) -> Comparison:
    floor = microseconds(read_once(scores, None))
    return Comparison(
        case, shape_of(scores), ours, {"torch": peer}, {"Read once": floor}
    )


def _trimmed_mean(rows: int, columns: int) -> Comparison:
    case, cut = "Median and trimmed mean", columns // 10
    program = _load("lesson_2_trimmed_mean", "save")
    scores = torch.randn(rows, columns, device="cuda")
    results = scores.new_empty(rows, 2)

    def peer() -> torch.Tensor:
        ordered = scores.sort().values
        median = ordered[:, (columns - 1) // 2]
        return torch.stack([median, ordered[:, cut:-cut].mean(1)], 1)

    ours = microseconds(lambda: program(scores, results))
    require_right(torch.allclose(results, peer(), rtol=0, atol=1e-6), case)
    return _compare(case, scores, ours, microseconds(peer))


def _beam_step(rows: int, vocabulary: int, k: int) -> Comparison:
    case, beams = f"Beam step, 4 beams, k = {k}", 4
    program = _load("lesson_3_beam_search", "save")
    logits = torch.randn(rows, beams * vocabulary, device="cuda")
    priors = torch.randn(rows, beams, device="cuda")
    scores = logits.new_empty(rows, k)
    choices = torch.empty_like(scores, dtype=torch.int32)

    def peer() -> torch.Tensor:
        sums = logits.view(rows, beams, -1).log_softmax(2) + priors[:, :, None]
        return sums.view(rows, -1).topk(k).values

    ours = microseconds(lambda: program(logits, priors, choices, scores))
    ordered = scores.sort(descending=True).values
    require_right(torch.allclose(ordered, peer(), rtol=0, atol=1e-5), case)
    return _compare(case, logits, ours, microseconds(peer))


def _take_largest(columns: int) -> Comparison:
    case, k = "The largest 0.1%, in place", columns // 1000
    program = _load("lesson_4_gradient", "save")
    original = torch.randn(1, columns, device="cuda")
    gradient, values = original.clone(), original.new_empty(1, k)
    indices = torch.empty_like(values, dtype=torch.int32)

    def peer() -> torch.Tensor:
        top = gradient.abs().topk(k, sorted=False).indices
        taken = gradient.gather(1, top)
        gradient.scatter_(1, top, 0)
        return taken

    program(gradient, indices, values)
    magnitudes = original.abs()
    require_right(same_scores(magnitudes, indices, magnitudes.topk(k).indices), case)
    require_right(gradient.scatter(1, indices.long(), values).equal(original), case)
    # Each launch takes another 0.1%, so both start from the same gradient.
    ours = microseconds(lambda: program(gradient, indices, values))
    gradient.copy_(original)
    return _compare(case, gradient, ours, microseconds(peer))


def lessons() -> Iterator[Comparison]:
    yield _trimmed_mean(1024, 32_768)
    yield _beam_step(16, 128_256, 8)
    yield _take_largest(2**25)
