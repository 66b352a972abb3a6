"""Control flow, which is the same for the whole row."""

from collections.abc import Callable
from types import EllipsisType
from typing import Any

from ._functions import run_nested
from ._mistakes import fail
from ._recording import calls
from ._scalars import Operand, wrap
from ._values import Compound

Block = Callable[[], object]


def _to_list(values: object) -> list[Any]:
    if isinstance(values, (tuple, list)):
        return list(values)
    return [] if values is None else [values]


def _shaped_like(model: object, recorded: list[object]) -> Any:  # noqa: ANN401
    scalars = tuple(map(wrap, recorded))
    if isinstance(model, (tuple, list)):
        return scalars
    return scalars[0] if scalars else None


def _branch(test: Operand, then: Block, otherwise: Block, both_are_usual: bool) -> Any:  # noqa: ANN401
    given: list[object] = []

    def record(function: Block) -> list[object]:
        given.append(run_nested(function))
        first, own = _to_list(given[0]), _to_list(given[-1])
        if len(first) != len(own):
            fail(f"one branch gives {len(first)} values, but the other {len(own)}")
        return own

    results = calls().branch(
        test, lambda: record(then), lambda: record(otherwise), both_are_usual
    )
    return _shaped_like(given[0], results)


class _Decorator(Compound):
    """What `tl.when(test)` gives. Python's `if` would take a function for true."""

    _class = "tl.when"

    def __init__(self, test: Operand) -> None:
        self._test = test

    def __call__(self, function: Block) -> None:
        when(self._test, function)


def when(
    test: Operand, then: Block | EllipsisType = ..., otherwise: Block | None = None
) -> Any:  # noqa: ANN401
    """The kernel's `if`, on functions without arguments. Put the likelier case first.

    With a test alone it is a decorator, which records the function below it at once.
    """
    if then is ... and otherwise is None:
        return _Decorator(test)
    if (
        _branch(
            test,
            (lambda: None) if then is ... else then,
            otherwise or (lambda: None),
            False,
        )
        is not None
    ):
        fail("tl.when gives no value; use tl.choose")
    return None


def choose(test: Operand, then: Block, otherwise: Block) -> Any:  # noqa: ANN401
    """What one of two functions returns: a scalar, or a tuple of them.

    Unlike `tl.where`, it runs only the chosen one, and that may consume sets.
    """
    return _branch(test, then, otherwise, False)


def either(test: Operand, then: Block, otherwise: Block) -> Any:  # noqa: ANN401
    """`when` or `choose`, for two cases that are both usual, so that both are fast."""
    return _branch(test, then, otherwise, True)


def loop(
    initial: Operand | tuple[Operand, ...],
    test: Callable[..., Operand],
    body: Callable[..., Operand | tuple[Operand, ...]],
) -> Any:  # noqa: ANN401
    """The kernel's `while test(*state): state = body(*state)`. Returns the last state.

    The state is a scalar or a tuple of them, whose kinds and widths the body must keep.
    It is for you to see that the loop ends.
    """

    def record_test(state: list[object]) -> Operand:
        return run_nested(test, *map(wrap, state))

    def record_body(state: list[object]) -> list[object]:
        given = _to_list(run_nested(body, *map(wrap, state)))
        if len(given) != len(state):
            fail(f"the loop has {len(state)} values, but its body gives {len(given)}")
        return given

    return _shaped_like(
        initial, calls().loop(_to_list(initial), record_test, record_body)
    )
