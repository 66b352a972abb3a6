"""Runs the functions that a program gives to a branch, a loop or a set."""

from collections.abc import Callable
from typing import TypeVar

from .._watch import Watch
from ._mistakes import fail, wrong_type
from ._recording import current

T = TypeVar("T")


def run_nested(function: Callable[..., T], *arguments: object) -> T:
    """It runs once, however often the kernel will, so it must change no variable."""
    if not callable(function):
        wrong_type("function", function)
    recording, watch = current(), Watch([("its own object", function)])
    recording.depth += 1
    try:
        result = function(*arguments)
    finally:
        recording.depth -= 1
    if name := watch.find_change():
        fail(
            f"a function given here changes {name}. That happens once, while the "
            "kernel is recorded, and not when the kernel runs the function. Return "
            "the value instead: tl.choose and tl.loop give theirs back"
        )
    return result
