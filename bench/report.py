"""The benchmark's results, as tables and as a chart."""

import dataclasses
import math
import statistics
from collections.abc import Iterable, Sequence

import torch

_FOOTNOTE = "* No peer was made for this shape, so the mean leaves it out."


def _times(peers: dict[str, float | str]) -> list[float]:
    return [time for time in peers.values() if isinstance(time, float)]


@dataclasses.dataclass
class Row:
    """Times are in microseconds. A peer without one has the reason instead."""

    case: str
    shape: str
    k: int
    ours: float
    floor: float
    peers: dict[str, float | str]
    in_mean: bool

    def name(self) -> str:
        return self.case if self.in_mean else f"{self.case}*"

    def speedup(self) -> float:
        return min(_times(self.peers)) / self.ours


@dataclasses.dataclass
class Comparison:
    """A case of sampling or another program, with times as in a Row.

    The references do other work than the program, and are there to give a scale.
    """

    case: str
    shape: str
    ours: float
    peers: dict[str, float | str]
    references: dict[str, float] = dataclasses.field(default_factory=dict)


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

    def counted_speedups(self) -> list[float]:
        return [row.speedup() for row in self.rows if row.in_mean]


def shape_of(scores: torch.Tensor) -> str:
    return " x ".join(f"{extent:,}" for extent in scores.shape)


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    decimals = 2 if value < 10 else 1 if value < 100 else 0
    return f"{value:,.{decimals}f}"


def _over_best_peer(row: Row | Comparison) -> str:
    times = _times(row.peers)
    return f"{min(times) / row.ours:.2f}x" if times else "no peer"


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (heads, ["---"] * len(heads), *rows)
    return "".join(f"| {' | '.join(map(_cell, line))} |\n" for line in lines)


def comparison_table(title: str, rows: Sequence[Comparison]) -> str:
    others = (*rows[0].peers, *rows[0].references)
    return table(
        (title, "Rows x columns", "topk", *others, "Over the best peer"),
        (
            (
                row.case,
                row.shape,
                row.ours,
                *row.peers.values(),
                *row.references.values(),
                _over_best_peer(row),
            )
            for row in rows
        ),
    )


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
                row.name(),
                row.shape,
                row.k,
                row.ours,
                *row.peers.values(),
                row.floor,
                _over_best_peer(row),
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
    speedups = report.counted_speedups()
    # Without the backslash, Markdown would take the footnote's star for a bullet.
    return (
        f"Microseconds on {report.device}.\n\n{cases}\n\\{_FOOTNOTE}\n\n"
        f"The geometric mean over the best peer, in the other {len(speedups)} cases, "
        f"is {statistics.geometric_mean(speedups):.2f}x.\n\n"
        f"{variations}"
    )


def _begin_svg(width: int, height: int) -> list[str]:
    return [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def chart(report: Report) -> str:
    """An SVG with a bar for each case: our speed over its best peer's.

    A case that the mean leaves out is grey, and is cut off at the others' scale.
    """
    left, top, line, width = 330, 44, 20, 380
    unit = width / math.ceil(max(report.counted_speedups()))
    bottom = top + line * len(report.rows)
    parts = [
        *_begin_svg(left + width + 130, bottom + 44),
        _text(left, 22, f"Speed over each case's best peer, on {report.device}"),
    ]
    for i, row in enumerate(report.rows):
        y, length = top + i * line, min(row.speedup() * unit, width)
        colour = "#3b7dd8" if row.in_mean else "#b0b0b0"
        label = f"{row.speedup():.2f}x ({_cell(row.ours)} µs)"
        parts += [
            _text(left - 8, y + 12, f"{row.name()}, {row.shape}, k = {row.k}", "end"),
            f'<rect x="{left}" y="{y}" width="{length:.0f}" height="{line - 5}" '
            f'fill="{colour}"/>',
            _text(left + length + 6, y + 12, label),
        ]
    parts += [
        f'<path d="M{left + unit:.0f} {top - 4}V{bottom}" stroke="black" '
        'stroke-dasharray="3"/>',
        _text(left + unit, bottom + 14, "best peer", "middle"),
        _text(left, bottom + 34, _FOOTNOTE),
        "</svg>\n",
    ]
    return "\n".join(parts)


def scatter(
    title: str, points: Sequence[tuple[int, float, str]], kinds: Sequence[str]
) -> str:
    """An SVG with a dot for each (columns, ratio, kind), on logarithmic axes."""
    colours = ("#3b7dd8", "#d1495b", "#edae49", "#2e9e6b", "#808080")
    left, top, per_octave, per_doubling, octaves = 50, 40, 24, 70, range(2, 29)
    doublings = range(-1, max(math.ceil(math.log2(p[1])) for p in points) + 1)
    bottom = top + per_doubling * (len(doublings) - 1)
    right = left + per_octave * (len(octaves) - 1)

    def x(columns: float) -> float:
        return left + per_octave * (math.log2(columns) - octaves[0])

    def y(ratio: float) -> float:
        return bottom - per_doubling * (math.log2(ratio) - doublings[0])

    def dot(at: float, height: float, kind: str) -> str:
        colour = colours[kinds.index(kind)]
        return f'<circle cx="{at:.0f}" cy="{height:.0f}" r="4" fill="{colour}"/>'

    parts = [
        *_begin_svg(right + 240, bottom + 50),
        _text(left, 22, title),
        _text((left + right) / 2, bottom + 38, "Columns", "middle"),
    ]
    for ratio in (2.0**doubling for doubling in doublings):
        parts += [
            f'<path d="M{left} {y(ratio):.0f}H{right}" stroke="#dddddd"/>',
            _text(left - 8, y(ratio) + 4, f"{ratio:g}x", "end"),
        ]
    parts += [_text(x(2**i), bottom + 18, f"2^{i}", "middle") for i in octaves[::2]]
    parts += [dot(x(columns), y(ratio), kind) for columns, ratio, kind in points]
    for i, kind in enumerate(kinds):
        height = top + 20 * i
        parts += [dot(right + 20, height, kind), _text(right + 30, height + 4, kind)]
    return "\n".join([*parts, "</svg>\n"])
