"""A program records the same IR from Python as from C++."""

import hashlib
import inspect
import math
import os
import re
import subprocess
from pathlib import Path

import numpy
import pytest
from python_examples import batch_top_k, evict, router, top_n_sigma

import topk
import topk.language as tl

ROOT = Path(__file__).parents[2]
BIN = Path(os.environ.get("TOPK_BIN", ROOT / "build" / "bin"))
SCORES = numpy.zeros((2, 128), "float32")


@topk.jit
def top_k(scores, k):
    return tl.to_list(tl.best(scores.load(), k), padding=-math.inf)


@topk.jit
def trimmed_mean(scores):
    results, row = tl.empty(2, tl.float32, name="results"), scores.load()
    n = tl.count(row)
    cut = tl.trunc_div(n, 10)
    low = tl.kth(row, cut + 1, tl.lowest_first()).score
    median = tl.kth(row, tl.trunc_div(n + 1, 2), tl.lowest_first()).score
    high = tl.kth(row, n - cut, tl.lowest_first()).score
    clamped = row.map(lambda e: tl.min(tl.max(e.score, low), high))
    kept = tl.sum(clamped) - tl.to_float(cut) * (low + high)
    results[0] = median
    results[1] = kept / tl.to_float(n - 2 * cut)
    return results


@topk.jit
def beam_step(logits, priors: tl.FixedMatrix, k):
    choices = tl.empty(k, tl.int32, name="choices")
    scores = tl.empty(k, tl.float32, name="scores")
    row = sums = logits.load()
    for beam in range(priors.columns):
        size = tl.trunc_div(logits.columns, priors.columns)
        begin = beam * size
        end = begin + size
        add = priors[beam] - tl.log_sum_exp(row.slice(begin, end))

        def with_prior(e, begin=begin, end=end, add=add):
            is_own = (e.index >= begin) & (e.index < end)
            return tl.where(is_own, e.score + add, e.score)

        sums = sums.map(with_prior)
    tl.write_list(tl.best(sums, k), choices, scores)
    return choices, scores


@topk.jit
def take_largest(gradient, k):
    top = tl.best(gradient.load(), k, tl.highest_first(lambda e: abs(e.score)))
    gradient[top] = 0
    return tl.to_list(top)


@topk.jit
def top_k_by_hand(scores, k):
    indices = tl.empty(k, tl.int32, name="indices")
    left, needed = scores.load().map(tl.highest_first()), k
    out = tl.Sink(left, [(indices, lambda e: e.index, -1)])
    for shift in (24, 16, 8, 0):

        def digit(e, shift=shift):
            return tl.as_int(e.score >> shift & 255)

        edge = tl.search(tl.scan(tl.histogram(left, 256, digit)), needed)
        out.append(left.filter(lambda e, edge=edge: digit(e) < edge.bin))
        needed -= edge.before
        left = tl.compact(left.filter(lambda e, edge=edge: digit(e) == edge.bin))
    out.append(tl.first(left, needed))
    return indices


def lesson(name):
    return [BIN / f"lesson_{name}", "save"]


def example(name):
    return [BIN / "topk-bench-examples", name]


TWINS = [
    (lesson("1_top_k"), top_k, (SCORES, 8)),
    (lesson("2_trimmed_mean"), trimmed_mean, (SCORES,)),
    (lesson("3_beam_search"), beam_step, (SCORES, SCORES[:, :4], 8)),
    (lesson("4_gradient"), take_largest, (SCORES, 8)),
    (lesson("5_by_hand"), top_k_by_hand, (SCORES, 8)),
    (example("route"), router.route, (SCORES, 0.5, 8)),
    (example("sample"), top_n_sigma.sample, (SCORES, 1, 1, 1)),
    (
        example("choose_survivors"),
        evict.choose_survivors,
        (SCORES, numpy.zeros(2, "int32"), 8, 1, 1),
    ),
    (example("keep_highest"), batch_top_k.keep_highest, (SCORES, 8)),
]


def normalize(text):
    """The program's lines, without locations or names of values.

    C++ evaluates a call's arguments in any order. So each scalar op is dropped, and its
    uses get a hash of it and its operands.
    """
    scalar = re.compile(
        r"(%\S+) = ((arith|math)\..*|topk\.(row|columns|gather|element)\b.*)"
    )
    value = r"%[\w.$-]+"
    names, lines = {}, []

    def rename(line):
        return re.sub(value, lambda name: names[name[0]], line)

    for line in re.sub(r' loc\(".*?":\d+:\d+\)', "", text).splitlines():
        line = line.strip()
        if found := scalar.fullmatch(line):
            names[found[1]] = hashlib.sha1(rename(found[2]).encode()).hexdigest()
            continue
        results, _, rest = line.partition(" = ") if line[:1] == "%" else ("", "", line)
        made = re.findall(value, results) + re.findall(f"({value})(?::| = )", rest)
        names |= {name: f"v{len(lines)}.{i}" for i, name in enumerate(made)}
        lines.append(rename(line))
    return lines


def save(kernel, arguments, folder):
    kernel.save(folder / "kernel.mlir", *arguments)
    return (folder / "kernel.mlir").read_text()


@pytest.mark.parametrize(
    ("command", "kernel", "arguments"), TWINS, ids=[x[1].__name__ for x in TWINS]
)
def test_both_record_the_same(command, kernel, arguments, tmp_path):
    in_cpp = subprocess.check_output(command, text=True)
    assert normalize(save(kernel, arguments, tmp_path)) == normalize(in_cpp)


def test_every_lesson_has_a_twin():
    lessons = (ROOT / "examples" / "tutorial").glob("*.cpp")
    assert all(lesson(x.stem) in [twin[0] for twin in TWINS] for x in lessons)


def test_the_comparison_sees_a_changed_constant(tmp_path):
    text = save(top_k, (SCORES, 8), tmp_path)
    changed = text.replace("arith.constant -1 ", "arith.constant -2 ", 1)
    assert normalize(changed) != normalize(text)


def test_every_call_of_cpp_is_there():
    otherwise = {
        "argument": "constexpr",
        "save": "constexpr",
        "int32": "int32",
        "floor_div": "Scalar",
        "floor_mod": "Scalar",
        "key_of_int": "key",
        "as_u_int": "as_uint",
    }
    names = set()
    for header in re.findall(
        r'"(topk/DSL/.*)"', (ROOT / "include/topk/DSL/DSL.h").read_text()
    ):
        text = (ROOT / "include" / header).read_text()
        text = re.sub(
            r"namespace detail \{.*?\} // namespace detail", "", text, flags=re.S
        )
        names |= set(re.findall(r"^(?=\w)(?!template).*?\b([a-z]\w*)\(", text, re.M))
    assert len(names) > 70
    snake = {re.sub("(?=[A-Z])", "_", name).lower() for name in names}
    assert {otherwise.get(name, name) for name in snake} <= set(tl.__all__)


def test_every_call_has_hints_and_a_docstring():
    public = [getattr(tl, name) for name in tl.__all__]
    classes = [x for x in public if inspect.isclass(x) and "topk" in x.__module__]
    methods = [x for c in classes for name, x in vars(c).items() if name[0] != "_"]
    functions = [x for x in public + methods if inspect.isfunction(x)]
    assert len(functions) > 100
    assert [x for x in functions + classes if not x.__doc__] == []
    for function in functions:
        wanted = {*inspect.signature(function).parameters, "return"} - {"self"}
        assert function.__annotations__.keys() == wanted, function
