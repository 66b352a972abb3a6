"""Checks and times our kernels beside their peers, and writes a report."""

import argparse
import dataclasses
import json
import sys
from functools import partial
from pathlib import Path

import numpy
import report
import torch
from cases import CASES, Case
from floor import read_once
from measure import (
    expected_indices,
    microseconds,
    require_right,
    same_sets,
)
from ours import Selection
from peers import PEERS, time_peer
from variations import VARIATIONS, time_file


def time_case(case: Case) -> report.Row:
    scores, lengths = case.make()
    expected = expected_indices(scores, case.k, lengths)
    ours = Selection(scores, case.k, lengths=lengths)
    ours()
    require_right(same_sets(ours.indices, expected), case)
    return report.Row(
        case=case.name,
        shape=report.shape_of(scores),
        k=case.k,
        ours=microseconds(ours, case.launches),
        floor=microseconds(read_once(scores, lengths), case.launches),
        peers={
            name: time_peer(
                partial(peer, scores, case.k, lengths), scores, expected, case.launches
            )
            for name, peer in PEERS.items()
        },
        in_mean=case.in_mean,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    results = Path(__file__).parents[1] / "build" / "bench-results"
    parser.add_argument("--out", type=Path, default=results, help="the report's folder")
    parser.add_argument(
        "--scores", type=Path, nargs="*", default=[], help=".npy files of real scores"
    )
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("error: the benchmark needs a GPU, and torch finds none")

    rows = []
    for case in CASES:
        rows.append(time_case(case))
        print(case, f"{rows[-1].ours:.2f}", rows[-1].peers, file=sys.stderr)
    variations = [row for measure in VARIATIONS for row in measure()]
    for path in arguments.scores:
        variations += time_file(path.stem, torch.from_numpy(numpy.load(path)).cuda())
    result = report.Report(torch.cuda.get_device_name(), rows, variations)

    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "results.json").write_text(
        json.dumps(dataclasses.asdict(result), indent=1)
    )
    (arguments.out / "results.md").write_text(report.tables(result))
    (arguments.out / "results.svg").write_text(report.chart(result))
    print(report.tables(result))


if __name__ == "__main__":
    main()
