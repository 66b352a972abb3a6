"""A function under `topk.jit` never runs a kernel that it would no longer record."""

import contextvars
import dataclasses
import enum
import functools
import sys
import types

import numpy
import pytest
import torch

import topk
import topk.language as tl

X = numpy.zeros(1, "int32")

# Each defines `value()`, which gives 1 until the second text has run, and then 2.
CHANGES = {
    "global": ("A = 1\ndef value(): return A", "A = 2"),
    "helper": ("def one(): return 1\ndef value(): return one()", "def one(): return 2"),
    "code": ("def value(): return 1", "value.__code__ = (lambda: 2).__code__"),
    "default": ("def value(a=[1]): return a[0]", "value.__defaults__[0][0] = 2"),
    "builtin": ("def value(): return abs(-1)", "abs = lambda x: 2"),
    "closure": (
        "def make():\n a = 1\n def change():\n  nonlocal a; a = 2\n"
        " return lambda: a, change\nvalue, change = make()",
        "change()",
    ),
    "nested": ("A = 1\ndef value(): return [A for _ in 'a'][0]", "A = 2"),
    "dict": ("A = {'a': [1]}\ndef value(): return A['a'][0]", "A['a'][0] = 2"),
    "key": ("A = {'a': 2}\ndef value(): return A.get('b', 1)", "A['b'] = A.pop('a')"),
    "set": ("A = {5}\ndef value(): return len(A)", "A.add(6)"),
    "attribute": ("A = types.SimpleNamespace(a=1)\ndef value(): return A.a", "A.a = 2"),
    "passed on": (
        "A = types.SimpleNamespace(a=1)\ndef value(): return getattr(A, 'a')",
        "A.a = 2",
    ),
    "method": (
        "class C:\n a = 1\n def get(self): return self.a\nvalue = C().get",
        "C.a = 2",
    ),
    "slots": (
        "@dataclasses.dataclass(slots=True)\nclass C: a: int\n"
        "A = C(1)\ndef value(): return (lambda c: c.a)(A)",
        "A.a = 2",
    ),
    "property": (
        "B = 1\nclass C:\n a = property(lambda self: B)\nA = C()\n"
        "def value(): return A.a",
        "B = 2",
    ),
    "module": ("import settings\ndef value(): return settings.A", "settings.A = 2"),
    "import": (
        "def value():\n from settings import A\n return A",
        "import settings; settings.A = 2",
    ),
    "partial": ("A = [1]\nvalue = functools.partial(min, A)", "A[0] = 2"),
    "kernel": ("A = 1\nvalue = topk.jit(lambda: A)", "A = 2"),
    "enum": (
        "B = 1\nclass C(enum.IntEnum):\n A = 0\n def get(self): return B\n"
        "def value(a=C.A): return a.get()",
        "B = 2",
    ),
    "context": (
        "A = contextvars.ContextVar('a')\ndef value(): return A.get(1)",
        "A.set(2)",
    ),
    "function's attribute": (
        "def g(): pass\ng.a = 1\ndef value(): return (lambda f: f.a)(g)",
        "g.a = 2",
    ),
    "module of torch": (
        "A = torch.nn.Linear(1, 1)\ndef value(): return A.in_features",
        "A.in_features = 2",
    ),
}
UNSEEN = {
    "array": ("A = numpy.ones(1, int)\ndef value(): return int(A[0])", "A[0] = 2"),
    "tensor": ("A = torch.ones(1)\ndef value(): return int(A.item())", "A[0] = 2"),
    "bytes": ("A = bytearray([1])\ndef value(): return A[0]", "A[0] = 2"),
    "typed array": (
        "import array\nA = array.array('i', [1])\ndef value(): return A[0]",
        "A[0] = 2",
    ),
    "globals": ("A = 1\ndef value(): return globals()['A']", "A = 2"),
}


@pytest.fixture
def scope(monkeypatch):
    monkeypatch.setitem(sys.modules, "settings", types.ModuleType("settings"))
    sys.modules["settings"].A = 1
    modules = contextvars, dataclasses, enum, functools, numpy, tl, topk, torch, types
    return {
        "__name__": __name__,
        **{x.__name__.replace("topk.language", "tl"): x for x in modules},
    }


def define(scope, text):
    exec(f"{text}\nruns = []\ndef f(x): runs.append(0); return x[0] + value()", scope)
    return topk.jit(scope["f"])


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_seen_and_nothing_else_records_again(scope, name):
    kernel = define(scope, CHANGES[name][0])
    assert [kernel(X), kernel(X), len(scope["runs"])] == [1, 1, 1]
    exec(CHANGES[name][1], scope)
    assert [kernel(X), kernel(X), len(scope["runs"])] == [2, 2, 2]


@pytest.mark.parametrize("name", UNSEEN)
def test_what_cannot_be_watched_is_read_at_each_call(scope, name):
    kernel = define(scope, UNSEEN[name][0])
    with pytest.warns(RuntimeWarning, match="recorded again at each call"):
        assert kernel(X) == 1
    exec(UNSEEN[name][1], scope)
    assert kernel(X) == 2


def test_a_constant_that_changes_inside():
    @topk.jit
    def f(x, amounts: tl.constexpr, combine: tl.constexpr):
        return x[0] + combine(amounts)

    amounts = [1]
    assert f(X, amounts, sum) == 1
    amounts.append(1)
    assert [f(X, amounts, sum), f(X, amounts, max)] == [2, 1]
    assert [f(X, [n], lambda a, n=n: n) for n in (1, 2)] == [1, 2]


def test_a_compiled_graph_sees_a_change_too(scope):
    kernel, x = define(scope, CHANGES["dict"][0]), torch.from_numpy(X)
    torch.compiler.reset()
    compiled = torch.compile(lambda x: kernel(x) * 3, fullgraph=True, backend="eager")
    assert compiled(x) == 3
    exec(CHANGES["dict"][1], scope)
    assert compiled(x) == 6


@pytest.mark.parametrize(
    "text",
    [
        "A = types.SimpleNamespace(a=0)\ndef value(): return A.a\ndef put(n): A.a = n",
        "A = 0\ndef value(): return A\ndef put(n):\n global A; A = n",
        "A = {'a': 0}\ndef value(): return A['a']\ndef put(n): A['a'] = n",
    ],
)
def test_and_one_that_its_own_code_makes(scope, text):
    scope["kernel"], x = define(scope, text), torch.from_numpy(X)
    exec("def step(x, n): put(n); return kernel(x)", scope)
    torch.compiler.reset()
    compiled = torch.compile(scope["step"], backend="eager")
    assert [compiled(x, n) for n in (1, 2, 3)] == [1, 2, 3]


def test_a_compiled_graph_tells_constants_apart():
    @topk.jit
    def f(x, c: tl.constexpr):
        if isinstance(c, tl.DType):
            return x[0] + x[0].to(c).width
        return x[0] + (c() if callable(c) else c[0])

    def giving(n):
        return lambda: n

    torch.compiler.reset()
    x, options = torch.from_numpy(X), {"backend": "eager"}
    compiled = torch.compile(lambda x, c: f(x, c), **options)
    assert [compiled(x, giving(n)) for n in (1, 2, 3)] == [1, 2, 3]
    compiled = torch.compile(lambda x, c: f(x, c), fullgraph=True, **options)
    assert [compiled(x, c) for c in ((1,), (2,), tl.int32, tl.int64)] == [1, 2, 32, 64]
