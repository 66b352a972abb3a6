"""A mistake in a function under `topk.jit` names its line, and what to write."""

import math
import re
import subprocess
import sys

import numpy
import pytest

import topk
import topk.language as tl

X = numpy.ones((2, 9), "float32")
TESTED = "Python cannot test it"
NUMBER = "cannot use it as a number"


def leak(x):
    made = []
    tl.when(x[0] > 0, lambda: made.append(1))


def rebind(x):
    total = 0

    def add(e):
        nonlocal total
        total += 1
        return e.score

    return x.load().map(add)


class Counter:
    def __init__(self):
        self.counts = [0]

    def bump(self):
        self.counts[0] += 1


def spin(x):
    while x[0] > 0:
        pass


MISTAKES = [
    (lambda x: 1 if x[0] > 0 else 2, TESTED),
    (lambda x: x[0] > 0 and x[1] > 0, TESTED),
    (lambda x: x[0] > 0 or x[1] > 0, TESTED),
    (lambda x: not x[0] > 0, TESTED),
    (lambda x: 0 < x[0] < 1, TESTED),
    (lambda x: max(x[0], x[1]), TESTED),
    (lambda x: x[0] in (1, 2), TESTED),
    (lambda x: x.load() and 1, TESTED),
    (lambda x: x.load().filter(lambda e: e and 1), TESTED),
    (lambda x: range(x.columns), NUMBER),
    (lambda x: math.exp(x[0]), NUMBER),
    (lambda x: [1, 2][tl.row()], NUMBER),
    (lambda x: x == 0, r"no operators.*load\(\)"),
    (lambda x: sum(x.load()), "no loop over it"),
    (lambda x: x.load().filter(lambda e: e > 0), "use its .score"),
    (lambda x: x[-1], "does not count from the end"),
    (lambda x: x.load(0, -1), "does not count from the end"),
    (lambda x: x.shape, "use its .rows"),
    (lambda x: x[tl.row().to(tl.int64)], r"convert it with .to\(tl.int32\)"),
    (lambda x: 1 if tl.when(x[0] > 0) else 2, TESTED),
    (lambda x: tl.when(x[0] > 0, x.write(0, 1)), "not its result"),
    (lambda x: tl.when(x[0] > 0, Counter().bump), "changes its own object"),
    (lambda x: tl.to_indices(x.load(), dtype=tl.int8), "must be tl.int32 or"),
    (
        lambda x: tl.to_row(tl.range(3), 4, fill=0.5),
        "expected an Int, but this is a float",
    ),
    (lambda x: x[0, 1], "one integer"),
    (lambda x: x[0] + x.columns, "expected a Float, but this is an Int; kinds never"),
    (lambda x: x.columns * 0.5, "expected an Int, but this is a float"),
    (lambda x: x.columns / 2, "write a // b"),
    (lambda x: x[0] % 2, "remainder does not take a Float"),
    (lambda x: (x[0] > 0) + 1, "does not take a Bool; write tl.where"),
    (lambda x: x[0] + X, "an array must be an argument"),
    (lambda x: x.columns + 2**31, "2147483648 does not fit a 32-bit integer"),
    (lambda x: x.columns + 2**64, "does not fit an Int"),
    (lambda x: tl.best(x, 3), r"expected a Set, but this is a Matrix of Float; matrix"),
    (lambda x: tl.best(x.load(), 3, lambda e: e.score), "tl.highest_first"),
    (lambda x: tl.best(x.load(), 3, tl.highest_first), "call it to get a key"),
    (lambda x: tl.best(x.load(), 3, ties="first"), '"low" or "high"'),
    (
        lambda x: tl.mean(tl.range(3)),
        "expected a Set of Float, but this is a Set of Int",
    ),
    (lambda x: x.load().filter(lambda e: e.score), "expected a Bool.*x != 0"),
    (lambda x: x.load().map(lambda e: e.score > 0), "a score cannot be a Bool"),
    (lambda x: x.load().map(lambda e: None), "lack its return"),
    (lambda x: x.load().map(lambda e: tl.count(x.load())), "concerns the whole row"),
    (lambda x: tl.tabulate(x.load(), x.columns), "tl.constexpr"),
    (lambda x: tl.histogram(x.load(), 0, lambda e: 0), "1 to 1024 bins"),
    (lambda x: tl.to_float(1, tl.int32), "tl.to_float needs the type of a float"),
    (lambda x: x[0].to("float"), "a type such as tl.float32"),
    (lambda x: tl.empty(tl.count(x.load()), tl.int32), "known before the launch"),
    (lambda x: tl.full(1, 0, tl.int32)[0], "a result cannot be read"),
    (lambda x: tl.when(x[0] > 0, lambda: tl.empty(1, tl.int32)), "cannot be made in a"),
    (lambda x: tl.when(x[0] > 0, lambda: 1, lambda: 2), "use tl.choose"),
    (lambda x: tl.choose(x[0] > 0, lambda: 1, lambda: (1, 2)), "gives 1 values"),
    (lambda x: tl.choose(x[0] > 0, lambda: 0.5, tl.row), "expected an Int"),
    (lambda x: tl.loop(0, lambda n: n < 2, lambda n: x[0]), "expected an Int"),
    (lambda x: x.load(), "tl.to_list or tl.to_row"),
    (lambda x: 3, "not int"),
    (lambda x: None, "neither returns a result nor writes"),
    (lambda x: tl.empty(1, tl.int32), "neither returns a result nor writes"),
    (lambda x: (tl.row(), tl.empty(1, tl.int32)), "result is never written"),
    # The verifier finds these.
    (lambda x: (x.require(columns="k *"), x[0]), "k \\*"),
    (lambda x: x.write(0, x.at(tl.row() + 1, 0)), "in place"),
]


def check(function, words, line):
    with pytest.raises(topk.ProgramError) as raised:
        topk.jit(function)(X)
    assert re.match(
        f"{re.escape(__file__)}:{line}: error: .*{words}", str(raised.value)
    )


@pytest.mark.parametrize(("function", "words"), MISTAKES)
def test_a_mistake_names_its_line(function, words):
    check(function, words, function.__code__.co_firstlineno)


@pytest.mark.parametrize(
    ("function", "words", "offset"),
    [(leak, "changes made", 2), (rebind, "changes total", 8), (spin, TESTED, 1)],
)
def test_nothing_happens_silently_on_the_host(function, words, offset):
    check(function, words, function.__code__.co_firstlineno + offset)


def test_a_helpers_line_is_named():
    check(lambda x: spin(x), TESTED, spin.__code__.co_firstlineno + 1)


def test_a_value_cannot_outlive_its_recording():
    kept = []
    topk.jit(lambda x: kept.append(x[0]) or x[0])(X)
    with pytest.raises(topk.ProgramError, match="belongs to another program"):
        topk.jit(lambda x: x[0] + kept[0])(X)
    with pytest.raises(topk.ProgramError, match="only while a function under"):
        kept[0] + 1


def test_pythons_own_error_comes_through_and_leaves_no_trace():
    with pytest.raises(ZeroDivisionError):
        topk.jit(lambda x: x.load().map(lambda e: 1 // 0))(X)
    assert topk.jit(lambda x: x[0])(X).tolist() == [1, 1]


def test_a_recording_without_end_is_stopped():
    def endless(x):
        while True:
            x[0] + 1

    with pytest.raises(topk.ProgramError, match=r"100,?000"):
        topk.jit(endless)(X)


def test_the_emulators_code_has_todays_lines(tmp_path):
    """Its reports take their lines from there, so a moved function needs its own."""
    source = "\ndef total(x):\n    return tl.sum(x.load())"
    compiles = []
    for name in ("first.py", "second.py"):
        scope = {"tl": tl}
        exec(compile(source, str(tmp_path / name), "exec"), scope)
        kernel = topk.jit(scope["total"], device="emulator")
        before = topk.counters().compiles
        assert kernel(X).tolist() == [9, 9]
        compiles.append(topk.counters().compiles - before)
        assert f"{name}:3: read 1" in kernel.explain(X).reads
    assert compiles == [1, 1]


def test_at_the_prompt():
    typed = """
import numpy, topk, topk.language as tl
BAR = 1
f = topk.jit(lambda x: tl.count(x.load().filter(lambda e: e.score > BAR)))
print(f(numpy.arange(5.0)))
BAR = 2
print(f(numpy.arange(5.0)))
@topk.jit
def g(x):
    return x[0] or 1

g(numpy.arange(5.0))
"""
    command = [sys.executable, "-i"]
    done = subprocess.run(command, input=typed, capture_output=True, text=True)
    assert done.stdout == "3\n2\n"
    assert re.search("<stdin.*>:3: error: only the kernel", done.stderr)
