#!/usr/bin/env python3
"""Feeds corrupted IR to topk-opt, which must succeed or give a diagnostic.

The IR comes from the lit tests and from the top-k program, in both the custom
and the generic form. A crash, a hang or a silent failure is shrunk and printed.
"""

import argparse
import random
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

SEPARATOR = "// -----\n"
BATCH = 40
FOR_CPU = ["--topk-set-schedule=threads=1 capacity=16 loads=1 cpu"]
SCHEDULES = [
    [],
    FOR_CPU,
    ["--topk-set-schedule=threads=64 capacity=16 loads=1"],
    ["--topk-set-schedule=threads=64 capacity=16 loads=1 cluster"],
    ["--topk-set-schedule=threads=32 loads=1 registers rows-per-block=2"],
]
# A token that is replaced by another of its kind mostly gets past the parser.
TOKEN = re.compile(
    # MLIR's own parser cannot handle `array<index: 1>`. With that type left alone,
    # whatever else it cannot handle counts as a crash of ours.
    r"(?P<array>array<i32)|"
    r"(?P<value>%[\w#]+)|(?P<type>![\w.]+<[^<>]*>|\b(?:i|f|bf)\d+\b)"
    r"|(?P<op>\b\w+\.[a-z_.]+\b)|(?P<number>-?\b\d+\b)|(?P<word>\w+)|(?P<mark>\S)"
)
EXTREMES = {
    "number": ["0", "1", "-1", "33", "2147483647", "-2147483648", str(2**63 - 1)],
    "type": ["i0", "i1", "i7", "i128", "si32", "f80", "index", "vector<2xi32>"],
}


def run(command: list[str], text: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, input=text, capture_output=True, errors="replace", timeout=30
    )


def collect_kernels(opt: str, topk: str, tests: Path) -> list[str]:
    kernels = []
    for path in sorted(tests.rglob("*.mlir")):
        code = re.sub(r"(?m)^\s*//.*\n", "", path.read_text())
        kernels += re.findall(r"(?ms)^topk\.kernel.*?^}$", code)
    for shape in ("--cols 248320 -k 16", "--cols 100 -k 8 --order value"):
        command = [topk, "explain", "--rows", "8", *shape.split(), "--emit", "topk"]
        command += ["--windows", "--values", "--reports"]
        kernels.append(subprocess.check_output(command, text=True))
    printed = run(
        [opt, "--split-input-file", "--mlir-print-op-generic"], join(kernels)
    ).stdout
    # The tests' invalid kernels print nothing.
    pairs = zip(kernels, printed.split(SEPARATOR), strict=True)
    return [text for pair in pairs if pair[1].strip() for text in pair]


def list_accepted(command: list[str], kernels: list[str]) -> list[str]:
    outputs = run([*command, "--split-input-file"], join(kernels)).stdout
    pairs = zip(kernels, outputs.split(SEPARATOR), strict=True)
    return [kernel for kernel, output in pairs if output.strip()]


def list_passes(opt: str) -> list[str]:
    found = re.findall(
        r"(?m)^ {6}(--(?:topk|simt|convert)-\S+)", run([opt, "--help"]).stdout
    )
    return ["--canonicalize", *found] if found else []


def join(texts: list[str]) -> str:
    return SEPARATOR.join(text + "\n" for text in texts)


def corrupt_token(text: str, dice: random.Random) -> str:
    tokens = list(TOKEN.finditer(text))
    victim = dice.choice(tokens)
    while victim.lastgroup == "mark" and dice.random() < 0.9:
        victim = dice.choice(tokens)
    others = [token[0] for token in tokens if token.lastgroup == victim.lastgroup]
    extremes = EXTREMES.get(victim.lastgroup or "", [""])
    new = dice.choice(extremes if dice.random() < 0.3 else others)
    if dice.random() < 0.2:
        return TOKEN.sub(lambda token: new if token[0] == victim[0] else token[0], text)
    return text[: victim.start()] + new + text[victim.end() :]


def corrupt_lines(text: str, dice: random.Random) -> str:
    """Deletes, copies or moves a few lines."""
    lines = text.splitlines()
    begin = dice.randrange(len(lines))
    span = slice(begin, begin + dice.choice([1, 1, 1, 2, 3, 4]))
    taken = lines[span]
    action = dice.choice(["delete", "copy", "move"])
    if action != "copy":
        del lines[span]
    if action != "delete":
        position = dice.randint(0, len(lines))
        lines[position:position] = taken
    return "\n".join(lines)


def corrupt(text: str, dice: random.Random) -> str:
    for _ in range(dice.choice([1, 1, 1, 1, 2, 3])):
        if text.strip():
            text = dice.choice([corrupt_token, corrupt_lines])(text, dice)
    return text


def judge(command: list[str], texts: list[str]) -> tuple[str | None, int]:
    """Returns what went wrong, if anything, and how many inputs were refused."""
    joined = join(texts)
    try:
        result = run([*command, "--split-input-file"], joined)
    except subprocess.TimeoutExpired:
        return "hang", 0
    died = re.search("LLVM ERROR|parser cannot handle", result.stderr)
    if result.returncode not in (0, 1) or died:
        return "crash", 0
    outputs = result.stdout.split(SEPARATOR)
    refused = sum(not output.strip() for output in outputs)
    lines = joined.splitlines(keepends=True)
    explained = {
        lines[: int(number) - 1].count(SEPARATOR)
        for number in re.findall(r"(?m)^<stdin>:(\d+):\d+: error: ", result.stderr)
    }
    # Some diagnostics have no location.
    unplaced = len(re.findall(r"(?m)^(?:<unknown>:0: )?error: ", result.stderr))
    return "no diagnostic" if len(explained) + unplaced < refused else None, refused


def shrink(command: list[str], text: str, fault: str) -> str:
    lines = text.splitlines()
    for size in (16, 4, 3, 2, 1):
        for begin in reversed(range(len(lines))):
            fewer = lines[:begin] + lines[begin + size :]
            if judge(command, ["\n".join(fewer)])[0] == fault:
                lines = fewer
    return "\n".join(lines)


def report(command: list[str], texts: list[str], fault: str) -> None:
    text = next((t for t in texts if judge(command, [t])[0] == fault), join(texts))
    if fault != "hang":
        text = shrink(command, text, fault)
    print(f"error: {fault} in\n{shlex.join(command)} <<'END'\n{text}\nEND")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opt", required=True, help="the path of topk-opt")
    parser.add_argument("--topk", required=True, help="the path of topk")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--batches", type=int, default=150, help=f"of {BATCH} inputs")
    options = parser.parse_args()

    kernels = collect_kernels(options.opt, options.topk, Path(__file__).parent.parent)
    passes = list_passes(options.opt)
    if not passes:
        sys.exit(f"error: {options.opt} --help lists no passes")
    dice = random.Random(options.seed)
    accepted: Counter[str] = Counter()
    for batch in range(options.batches):
        name = passes[batch % len(passes)]
        command = [options.opt, "--mlir-disable-threading"]
        if name == "--convert-simt-to-llvm":
            # It takes so few of the kernels that a draw from all would find none.
            command += [*FOR_CPU, name]
            pool = list_accepted(command, kernels)
        else:
            command += [*dice.choice(SCHEDULES), name]
            pool = kernels
        texts = [corrupt(dice.choice(pool), dice) for _ in range(BATCH)]
        fault, refused = judge(command, texts)
        if fault:
            report(command, texts, fault)
            return 1
        accepted[name] += BATCH - refused

    print(f"{options.batches * BATCH} inputs, of which {accepted.total()} passed")
    if idle := [name for name in passes if accepted[name] <= 0]:
        sys.exit(f"error: no input got through {' '.join(idle)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
