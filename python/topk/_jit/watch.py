"""Notices a change in what a recorded function may have read besides its arguments.

It follows the globals, the closures and the attributes that the function's code names,
and then those of each helper that it finds. Each is read again before every launch.
"""

import dis
import enum
import gc
import importlib.util
import numbers
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

# Their functions are taken to depend on nothing but their arguments.
_LIBRARIES = {
    *sys.stdlib_module_names,
    "topk",
    "numpy",
    "torch",
    "jax",
    "jaxlib",
    "cupy",
}
_UNCHANGING = (numbers.Number, str, bytes, range, enum.Enum, type(None), CodeType)
# Code that calls these can read any global, whatever it names.
_REFLECTION = ("globals", "eval", "exec")
# Reading more would cost about as much as recording again.
_MOST_READINGS = 2000
_ABSENT = object()


def _is_library(module: object) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _is_same(a: Any, b: Any) -> bool:  # noqa: ANN401
    """Whether a reading gave the same as before, if perhaps as a new object."""
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if isinstance(a, (tuple, list)):
        return len(a) == len(b) and all(map(_is_same, a, b))
    if isinstance(a, _UNCHANGING):
        return repr(a) == repr(b)
    # Each look at a method makes a new one.
    return hasattr(a, "__self__") and a == b


def _list_contents(value: object) -> list[object]:
    """A container's items, or an object's fields and its class."""
    contents = gc.get_referents(value)
    return [*value, *contents] if isinstance(value, dict) else contents


def _read_cell(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return _ABSENT


def _list_paths(code: CodeType) -> Iterator[tuple[str, list[str]]]:
    """Each name that the code loads, with the attributes that follow, as in a.b.c."""
    path: list[str] = []
    operation = ""
    for each in dis.get_instructions(code):
        if path and each.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            path.append(each.argval)
        elif each.opname != "EXTENDED_ARG":
            if path:
                yield operation, path
            operation = each.opname
            is_root = operation == "IMPORT_NAME" or (
                operation.startswith("LOAD")
                and operation.endswith(("GLOBAL", "GLOBALS", "NAME", "DEREF"))
            )
            path = [each.argval] if is_root else []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _list_paths(constant)


class Watch:
    def __init__(
        self, function: object, constants: dict[int, object], names: list[str]
    ) -> None:
        """`constants` has some of the function's arguments, and `names` names all."""
        self.constants = constants
        self.blind_spot: str | None = None
        """Something that could change unseen. `has_changed` is then always true."""
        self._readings: dict[Hashable, tuple[Callable[[], object], object]] = {}
        # Keeping the objects keeps their ids their own.
        self._followed: dict[int, object] = {}
        self._waiting = [
            ("the function", function),
            *((names[i], x) for i, x in constants.items()),
        ]
        while self._waiting and self.blind_spot is None:
            name, value = self._waiting.pop()
            self._follow(name, value)
            if len(self._readings) > _MOST_READINGS:
                self.blind_spot = name
        if self.blind_spot is None and self.has_changed():
            self.blind_spot = "a property that gives a new object each time"

    def has_changed(self) -> bool:
        try:
            for read, expected in self._readings.values():
                if (value := read()) is not expected and not _is_same(value, expected):
                    return True
        except Exception:
            # Recording again will raise it if it matters.
            return True
        return self.blind_spot is not None

    def _read(self, read: Callable[..., object], *arguments: object) -> object:
        """`read(*arguments)`, which `has_changed` will repeat."""
        value = read(*arguments)
        key = read, id(arguments[0]), *arguments[1:]
        self._readings[key] = partial(read, *arguments), value
        return value

    def _follow(self, name: str, value: object) -> None:
        """Watches all that can be reached from a value."""
        if id(value) in self._followed:
            return
        self._followed[id(value)] = value
        parts: Iterable[object] = ()
        if isinstance(value, _UNCHANGING):
            pass
        elif isinstance(value, FunctionType):
            self._follow_function(name, value)
        elif isinstance(value, ModuleType):
            if not _is_library(value.__name__):
                self._read(len, vars(value))
                own = [x for x in vars(value) if not x.startswith("__")]
                parts = [self._read(dict.get, vars(value), x) for x in own]
        elif isinstance(value, type):
            parts = [vars(x) for x in value.__mro__ if not _is_library(x.__module__)]
        elif isinstance(value, (tuple, frozenset, MethodType)):
            parts = gc.get_referents(value)
        elif _is_library(type(value).__module__) and "__wrapped__" in getattr(
            value, "__dict__", ()
        ):
            # A kernel or a cache, whose own state changes no result.
            parts = [value.__dict__["__wrapped__"]]
        elif hasattr(value, "__dlpack__") or not (
            gc.is_tracked(value) or isinstance(value, (Hashable, dict))
        ):
            # Its contents are memory, and no objects.
            self.blind_spot = name
        else:
            # This gives the object a real __dict__, which has the fields' names too.
            getattr(value, "__dict__", None)
            parts = list(self._read(_list_contents, value))  # type: ignore[call-overload]
        self._waiting.extend((name, part) for part in parts)

    def _follow_function(self, name: str, function: FunctionType) -> None:
        cells = dict(
            zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        )
        scope = function.__globals__
        if _is_library(scope.get("__name__")):
            # A decorator or `highest_first` may hold a function of the user's.
            self._waiting.extend((name, _read_cell(cell)) for cell in cells.values())
            return
        self._read(getattr, function, "__code__")
        for field in ("__defaults__", "__kwdefaults__"):
            if getattr(function, field):
                self._waiting.append((name, self._read(getattr, function, field)))

        for operation, (root, *attributes) in _list_paths(function.__code__):
            if operation == "IMPORT_NAME":
                self._follow_import(root, scope)
            elif not operation.endswith("DEREF"):
                if root in _REFLECTION:
                    self.blind_spot = f"what {root}() reads"
                value = self._read(dict.get, scope, root, _ABSENT)
                self._follow_path(root, value, attributes)
            elif root in cells:
                self._follow_path(root, self._read(_read_cell, cells[root]), attributes)

    def _follow_import(self, name: str, scope: dict[str, Any]) -> None:
        """An import inside a function may be relative, so this follows both senses."""
        relative = importlib.util.resolve_name(
            f".{name}", scope.get("__package__") or "-"
        )
        for full in (name, relative):
            if not _is_library(full):
                self._waiting.append((name, self._read(dict.get, sys.modules, full)))

    def _follow_path(self, name: str, value: object, attributes: list[str]) -> None:
        """Watches `name.a.b` itself, and so not the rest of a large object."""
        for attribute in attributes:
            try:
                if isinstance(value, ModuleType) and _is_library(value.__name__):
                    value = getattr(value, attribute, _ABSENT)
                else:
                    value = self._read(getattr, value, attribute, _ABSENT)
            except Exception:
                # The recording cannot have come this way, or it caught the error.
                break
            name += f".{attribute}"
        self._waiting.append((name, value))
