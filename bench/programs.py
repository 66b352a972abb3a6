"""Checks and times the programs other than `select`."""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import report
import torch
from grouping import grouping
from newcomers import lessons, plain_best
from quantiles import quantiles
from routing import routing
from sampling import sampling
from selections import blocks, merging
from steps import REAL_LOGITS, steps

SECTIONS = (
    sampling,
    steps,
    routing,
    grouping,
    merging,
    blocks,
    quantiles,
    plain_best,
    lessons,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sections: dict[str, Callable[[], Iterable[report.Comparison]]] = {
        each.__name__: each for each in SECTIONS
    }
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    parser.add_argument(
        "--logits", type=Path, default=REAL_LOGITS, help="a model's, for the steps"
    )
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("error: the benchmark needs a GPU, and torch finds none")

    sections["steps"] = lambda: steps(arguments.logits)
    print(f"Microseconds on {torch.cuda.get_device_name()}.\n")
    for name in arguments.only:
        rows = list(sections[name]())
        title = name.replace("_", " ").capitalize()
        print(report.comparison_table(title, rows), flush=True)


if __name__ == "__main__":
    main()
