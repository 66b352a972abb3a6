"""Runs the functions that a program gives to a branch, a loop or a set.

Each runs once, while it is recorded, however often the kernel will run it. So a change
that it makes to Python's own variables would be a silent mistake.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from types import ModuleType
from typing import Any, TypeVar

from ._mistakes import fail, wrong_type
from ._recording import current
from ._values import Value

T = TypeVar("T")


def _list_variables(function: object) -> Iterator[tuple[str, object]]:
    """The variables of the surrounding functions and module that it mentions."""
    if code := getattr(function, "__code__", None):
        given: Any = function
        for name, cell in zip(code.co_freevars, given.__closure__ or (), strict=True):
            # The variable may have no value yet.
            with suppress(ValueError):
                yield name, cell.cell_contents
        for name in given.__globals__.keys() & code.co_names:
            yield name, given.__globals__[name]


def _with_contents(value: object) -> list[object]:
    if isinstance(value, (list, set)):
        return [value, *value]
    if callable(value) or isinstance(value, (Value, ModuleType)):
        return [value]
    items = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return [value, *items.values()]


def _look_around(function: object) -> dict[str, list[object]]:
    return {name: _with_contents(x) for name, x in _list_variables(function)}


def run_nested(function: Callable[..., T], *arguments: object) -> T:
    if not callable(function):
        wrong_type("function", function)
    recording, before = current(), _look_around(function)
    recording.depth += 1
    try:
        result = function(*arguments)
    finally:
        recording.depth -= 1
    for name, after in _look_around(function).items():
        if [*map(id, after)] != [*map(id, before.get(name, ()))]:
            fail(
                f"a function given here changes `{name}`. That happens once, while the "
                "kernel is recorded, and not when the kernel runs the function. Return "
                "the value instead: tl.choose and tl.loop give theirs back"
            )
    return result
