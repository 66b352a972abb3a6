"""The benchmark's results, as tables and as a chart."""

import dataclasses
import math
import statistics
from collections.abc import Iterable, Sequence


@dataclasses.dataclass
class Row:
    """Times are in microseconds. A peer without one has the reason instead."""

    case: str
    shape: str
    k: int
    ours: float
    floor: float
    peers: dict[str, float | str]

    def best_peer(self) -> float:
        return min(time for time in self.peers.values() if isinstance(time, float))

    def speedup(self) -> float:
        return self.best_peer() / self.ours


@dataclasses.dataclass
class Variation:
    name: str
    shape: str
    k: int
    plain: float
    changed: float


@dataclasses.dataclass
class Report:
    device: str
    rows: list[Row]
    variations: list[Variation]

    def speedup(self) -> float:
        return statistics.geometric_mean(row.speedup() for row in self.rows)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.1f}" if value < 100 else f"{value:,.0f}"
    return str(value)


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (heads, ["---"] * len(heads), *rows)
    return "".join(f"| {' | '.join(map(_cell, line))} |\n" for line in lines)


def tables(report: Report) -> str:
    shape = ("Rows x columns", "k")
    cases = table(
        (
            "Case",
            *shape,
            "topk",
            *report.rows[0].peers,
            "Read once",
            "Over the best peer",
        ),
        (
            (
                row.case,
                row.shape,
                row.k,
                row.ours,
                *row.peers.values(),
                row.floor,
                f"{row.speedup():.2f}x",
            )
            for row in report.rows
        ),
    )
    variations = table(
        ("Variation", *shape, "Plain", "Changed", "Ratio"),
        (
            (*dataclasses.astuple(row), f"{row.changed / row.plain:.2f}x")
            for row in report.variations
        ),
    )
    return (
        f"Microseconds on {report.device}.\n\n{cases}\n"
        f"The geometric mean over the best peer is {report.speedup():.2f}x.\n\n"
        f"{variations}"
    )


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def chart(report: Report) -> str:
    """An SVG with a bar for each case: our speed over its best peer's."""
    left, top, line, width = 330, 44, 20, 380
    unit = width / math.ceil(max(row.speedup() for row in report.rows))
    bottom = top + line * len(report.rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 130}" '
        f'height="{bottom + 24}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(left, 22, f"Speed over each case's best peer, on {report.device}"),
    ]
    for i, row in enumerate(report.rows):
        y, length = top + i * line, row.speedup() * unit
        label = f"{row.speedup():.2f}x ({_cell(row.ours)} µs)"
        parts += [
            _text(left - 8, y + 12, f"{row.case}, {row.shape}, k = {row.k}", "end"),
            f'<rect x="{left}" y="{y}" width="{length:.0f}" height="{line - 5}" '
            'fill="#3b7dd8"/>',
            _text(left + length + 6, y + 12, label),
        ]
    parts += [
        f'<path d="M{left + unit:.0f} {top - 4}V{bottom}" stroke="black" '
        'stroke-dasharray="3"/>',
        _text(left + unit, bottom + 14, "best peer", "middle"),
        "</svg>\n",
    ]
    return "\n".join(parts)
