"""Times examples/python beside the same programs in C++, and beside torch."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import report
import torch
from measure import microseconds, require_right

import topk

_ROOT = Path(__file__).parents[1]
sys.path.append(str(_ROOT / "examples" / "python"))

import batch_top_k  # noqa: E402
import evict  # noqa: E402
import router  # noqa: E402
import top_n_sigma  # noqa: E402
import with_torch  # noqa: E402


class Case(NamedTuple):
    name: str
    shape: str
    kernel: topk.Kernel
    arguments: dict[str, Any]
    by_torch: Callable[[], Any]
    is_right: Callable[[Any], bool]


def _routing(rows: int) -> Case:
    logits = 2 * torch.randn(rows, 128)

    def is_right(result: tuple[torch.Tensor, torch.Tensor]) -> bool:
        weights, experts = with_torch.route(logits, 0.7, 8)
        # A row whose total lies within rounding of p may take one expert more.
        agrees = (result[1] == experts).all(1)
        is_close = torch.allclose(result[0][agrees], weights[agrees], atol=1e-5)
        return bool(is_close and agrees.float().mean() > 0.999)

    return Case(
        "Top-p routing",
        f"{rows:,} x 128, k = 8",
        router.route,
        {"logits": logits, "p": 0.7, "k": 8},
        lambda: with_torch.route(logits, 0.7, 8),
        is_right,
    )


def _sampling(rows: int) -> Case:
    logits = 3 * torch.randn(rows, 151_936)

    def is_right(tokens: torch.Tensor) -> bool:
        chances = with_torch.find_probabilities(logits, 1.001, 1.5)
        return bool(chances.gather(1, tokens[:, None].long()).all())

    return Case(
        "Top-n-sigma sampling",
        f"{rows:,} x 151,936",
        top_n_sigma.sample,
        {"logits": logits, "n": 1.0, "temperature": 1.5, "seed": 7},
        lambda: with_torch.sample(logits, 1.0, 1.5),
        is_right,
    )


def _eviction(rows: int, columns: int, budget: int) -> Case:
    attention = torch.rand(rows, columns).argsort().float()
    lengths = torch.randint(columns // 2, columns + 1, (rows,), dtype=torch.int32)
    arguments = {"budget": budget, "sinks": 4, "recent": 256}

    def by_torch() -> torch.Tensor:
        return with_torch.choose_survivors(attention, lengths, **arguments)

    return Case(
        "KV-cache eviction",
        f"{rows:,} x {columns:,}, k = {budget:,}",
        evict.choose_survivors,
        {"attention": attention, "lengths": lengths, **arguments},
        by_torch,
        lambda kept: bool(torch.equal(kept.long(), by_torch())),
    )


def _activation(rows: int, columns: int, k: int) -> Case:
    latents = torch.randn(rows, columns)

    def is_right(kept: torch.Tensor) -> bool:
        expected = with_torch.activate(latents, k).flatten()
        # torch may break a tie at the edge otherwise.
        return bool(
            torch.equal(kept.sort().values, expected.sort().values)
            and torch.equal(kept, latents.flatten() * (kept != 0))
        )

    return Case(
        "BatchTopK",
        f"{rows:,} x {columns:,}, k = {k}",
        batch_top_k.keep_highest,
        {"x": latents.flatten(), "count": k * rows},
        lambda: with_torch.activate(latents, k),
        is_right,
    )


def _list_cases() -> Iterator[Case]:
    yield from map(_routing, (64, 16_384))
    yield from map(_sampling, (1, 64))
    yield _eviction(32, 32_768, 2048)
    yield _eviction(512, 8192, 1024)
    yield _activation(256, 16_384, 32)
    yield _activation(4096, 32_768, 64)


def _load_twin(printer: Path, kernel: Any) -> topk.Program:  # noqa: ANN401
    with tempfile.NamedTemporaryFile(suffix=".mlir") as file:
        subprocess.run([printer, kernel.__name__], stdout=file, check=True)
        return topk.load(file.name)


def _time(case: Case, printer: Path) -> tuple[object, ...]:
    result = case.kernel(**case.arguments)
    require_right(case.is_right(result), case.name)
    outputs = list(result) if isinstance(result, tuple) else [result]
    twin = _load_twin(printer, case.kernel)
    arguments = [
        outputs.pop(0) if x.role == "output" else case.arguments[x.name]
        for x in twin.parameters
    ]
    ours = microseconds(lambda: case.kernel(**case.arguments, out=result))
    in_cpp = microseconds(lambda: twin(*arguments))
    require_right(case.is_right(result), f"{case.name} in C++")
    torch.compiler.reset()
    peers = [microseconds(f) for f in (case.by_torch, torch.compile(case.by_torch))]
    return case.name, case.shape, ours, in_cpp, *peers, f"{min(peers) / ours:.1f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=_ROOT / "build" / "bin")
    printer = parser.parse_args().bin / "topk-bench-examples"
    torch.set_default_device("cuda")
    print(f"Microseconds on {torch.cuda.get_device_name()}, torch {torch.__version__}:")
    heads = "Example", "Shape", "Python", "C++", "torch", "`torch.compile`"
    rows = (_time(case, printer) for case in _list_cases())
    print(report.table((*heads, "Over the best peer"), rows))


if __name__ == "__main__":
    main()
