"""Checks and times the programs other than `select`."""

import argparse
import sys

import report
import torch
from grouping import grouping
from newcomers import lessons, plain_best
from routing import routing
from sampling import sampling
from selections import blocks, merging

SECTIONS = {
    each.__name__: each
    for each in (sampling, routing, grouping, merging, blocks, plain_best, lessons)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("error: the benchmark needs a GPU, and torch finds none")

    print(f"Microseconds on {torch.cuda.get_device_name()}.\n")
    for name in arguments.only:
        rows = list(SECTIONS[name]())
        title = name.replace("_", " ").capitalize()
        print(report.comparison_table(title, rows), flush=True)


if __name__ == "__main__":
    main()
