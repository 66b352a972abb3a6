"""Checks the length and the wording of a C++ compiler's error for each mistake.

usage: ill_typed.py COMPILER INCLUDE-FOLDER
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

# Most of these lines quote the source, and point into it.
MOST_LINES = 14


def find_fault(report, line, wording, most_lines):
    if report.count("error: ") != 1:
        return "expected one error"
    if wording not in report:
        return f"expected it to say {wording!r}"
    if f"mistake.cpp:{line}:" not in report:
        return f"expected it to name line {line}"
    if report.count("\n") > most_lines:
        return f"expected at most {most_lines} lines"
    return None


def main(compiler, include):
    head, body = Path(__file__).with_name("IllTyped.txt").read_text().split(" {\n", 1)
    failures = longest = 0
    with tempfile.TemporaryDirectory() as folder:
        command = [compiler, "-std=c++20", "-w", f"-I{include}"]
        # A precompiled header makes each compilation ten times as quick.
        header, source = Path(folder, "all.h"), Path(folder, "mistake.cpp")
        header.write_text('#include "topk/DSL/DSL.h"\n')
        subprocess.run(
            [*command, "-xc++-header", header, f"-o{header}.gch"], check=True
        )
        for statement in filter(None, map(str.strip, body.splitlines()[:-1])):
            if statement.startswith("//"):
                wording = statement.removeprefix("// ")
                continue
            source.write_text(f"{head} {{\n{statement}\n}}\n")
            report = subprocess.run(
                [*command, "-fsyntax-only", "-include", header, source],
                capture_output=True,
                text=True,
                check=False,
            ).stderr
            longest = max(longest, report.count("\n"))
            stated = re.search(r"up to (\d+) lines", statement)
            most_lines = int(stated[1]) if stated else MOST_LINES
            if fault := find_fault(report, head.count("\n") + 2, wording, most_lines):
                print(f"{statement}\n{fault}, but got:\n{report}")
                failures += 1
    print(f"{failures} failed; the longest error has {longest} lines")
    return failures != 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
