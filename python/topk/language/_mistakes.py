"""Raises a program's mistakes, in Python's words. The recorder calls these too."""

import re
from typing import NoReturn

from .._errors import ProgramError
from ._recording import current

_KINDS_NEVER_MIX = (
    "kinds never mix, so convert with tl.to_float or tl.to_int, or annotate a "
    "parameter as float"
)
_KEY = "for a key, use tl.highest_first or tl.lowest_first"
_REINTERPRET = "use tl.as_int or tl.as_uint"
_COMPARE = "compare it, as in x != 0"
_WHERE = "write tl.where(test, 1, 0)"
_CONSTANT = "it must be known while recording, so mark the parameter tl.constexpr"

# What to write instead, by the first word of what was wanted and of what was given.
_ADVICE = {
    **{("Bool", given): _COMPARE for given in ("Int", "UInt", "Float", "float")},
    **{(wanted, "Bool"): _WHERE for wanted in ("Int", "UInt", "Float")},
    ("Float", "Int"): _KINDS_NEVER_MIX,
    ("Float", "UInt"): _KINDS_NEVER_MIX,
    ("Int", "Float"): _KINDS_NEVER_MIX,
    ("Int", "float"): _KINDS_NEVER_MIX,
    ("Int", "UInt"): _REINTERPRET,
    ("UInt", "Int"): f"{_REINTERPRET}; {_KEY}",
    ("UInt", "Float"): f"{_KEY}; or else convert it",
    ("int", "Int"): _CONSTANT,
    ("Scalar", "Entry"): "use its .score or its .index",
    ("Scalar", "Matrix"): "read an element with matrix[column] or matrix.item()",
    ("Scalar", "Set"): "work on its entries with .map, or reduce it, as with tl.sum",
    ("Scalar", "None"): "does a function lack its return?",
    ("Set", "Matrix"): "matrix.load() gives its row as a set",
    ("Set", "Set"): "convert the scores with .map",
    ("function", "str"): _KEY,
    ("function", "None"): "pass a function, such as a lambda, and not its result",
}


def fail(message: str) -> NoReturn:
    file, line = current().locate()
    raise ProgramError(f"{file}:{line}: error: {message}") from None


def _with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'AEIOaeio' else 'a'} {noun}"


def wrong_type(wanted: str, given: object) -> NoReturn:
    name = "None" if given is None else getattr(given, "_class", type(given).__name__)
    advice = _ADVICE.get((wanted.split()[0], name.split()[0]))
    if hasattr(given, "__dlpack__"):
        advice = "an array must be an argument of the function under @topk.jit"
    fail(
        f"expected {_with_article(wanted)}, but this is "
        + (name if given is None else _with_article(name))
        + (f"; {advice}" if advice else "")
    )


def wrong_operand(operation: str, kind: str) -> NoReturn:
    advice = f"; {_WHERE}" if kind == "Bool" else ""
    fail(f"{operation} does not take {_with_article(kind)}{advice}")


def out_of_range(wanted: str, given: object) -> NoReturn:
    fail(f"{given} does not fit {_with_article(wanted)}")


def wrong_word(given: object) -> NoReturn:
    fail(f'ties and nan must be "low" or "high", not {given!r}')


def bool_as_score() -> NoReturn:
    fail(f"a score cannot be a Bool; use .filter, or {_WHERE}")


def diagnosed(message: str) -> NoReturn:
    """Raises what the recorder or the verifier has found. It begins with the line."""

    def respell(name: re.Match[str]) -> str:
        return "tl." + re.sub("(?=[A-Z])", "_", name[0]).lower()

    names = r"(?<= )(toInt|toFloat|scoreOf|floatFromBits)(?= |$)"
    message = re.sub(names, respell, message)
    if found := re.search(
        r"expected a (32-bit integer|16-bit float|bfloat16), but|matrix takes", message
    ):
        dtype = "tl.int32" if found[1] == "32-bit integer" else "matrix.dtype"
        message += f"; convert it with .to({dtype})"
    raise ProgramError(message) from None
