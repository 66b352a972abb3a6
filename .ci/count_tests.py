#!/usr/bin/env python3
"""Counts the cases of a CTest run, and fails if one failed or none ran.

The directory holds CTest's JUnit report, ctest.xml. A test NAME that has cases
of its own lists them in NAME.xml; any other test counts as one case.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    skipped = case.find("skipped")
    if skipped is None:
        return "skipped" if case.get("status") in {"notrun", "disabled"} else "passed"
    # CTest reports a program that is missing as skipped.
    return "failed" if "Unable to find" in skipped.get("message", "") else "skipped"


def read_cases(report: Path) -> list[ElementTree.Element]:
    """A test that crashed leaves no report, or half of one."""
    try:
        return list(ElementTree.parse(report).iter("testcase"))
    except (OSError, ElementTree.ParseError):
        return []


def count(directory: Path) -> Counter[str]:
    totals: Counter[str] = Counter()
    for test in read_cases(directory / "ctest.xml"):
        cases = read_cases(directory / f"{test.get('name')}.xml") or [test]
        outcomes = Counter(map(outcome, cases))
        # A program can fail after all of its cases have passed.
        if outcome(test) == "failed" and not outcomes["failed"]:
            outcomes["failed"] = 1
        totals += outcomes
    return totals


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    totals = count(parser.parse_args().directory)
    if not totals["passed"] and not totals["failed"]:
        print("error: no test was executed", file=sys.stderr)
    print(", ".join(f"{totals[key]} {key}" for key in ("passed", "failed", "skipped")))
    return 0 if totals["passed"] and not totals["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
