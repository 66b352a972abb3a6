"""Notices a change in what a function can reach besides its arguments.

It follows the globals, the closures and the attributes that the function's code names,
and then those of each helper that it finds. It keeps each reading, to repeat it later.
"""

import array
import dis
import enum
import functools
import gc
import importlib.util
import mmap
import numbers
import sys
import sysconfig
from collections.abc import Callable, Hashable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

_FRAMEWORKS = ("topk", "numpy", "torch", "jax", "jaxlib", "cupy")
_UNCHANGING = (numbers.Number, str, bytes, range, type(None), CodeType)
_RAW_MEMORY = (array.array, bytearray, memoryview, mmap.mmap)
# Code that calls these can read any global, whatever it names.
_REFLECTION = ("globals", "eval", "exec")
# Reading more would cost about as much as recording again.
_MOST_READINGS = 2000
_ABSENT = object()


def _is_library(module: object) -> bool:
    """Whether we take its functions to depend on nothing but their arguments."""
    package = str(module).partition(".")[0]
    if package not in sys.stdlib_module_names:
        return package in _FRAMEWORKS
    # A module of the user's may have taken the name.
    file = getattr(sys.modules.get(package), "__file__", None)
    return file is None or file.startswith(_find_standard_library())


@functools.cache
def _find_standard_library() -> str:
    return sysconfig.get_path("stdlib")


def _is_inert(value: object) -> bool:
    """Whether it is the language's own, or a logger, whose state changes no kernel."""
    return str(type(value).__module__).startswith(("topk.language", "logging"))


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


@functools.lru_cache(maxsize=1024)
def _list_paths(code: CodeType) -> list[tuple[str, list[str]]]:
    """Each outer name that the code uses, with the attributes that follow, as in a.b.

    Beside each is the instruction that uses the name.
    """
    paths: list[tuple[str, list[str]]] = []
    is_open = False
    for each in dis.get_instructions(code):
        if is_open and each.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            paths[-1][1].append(each.argval)
        elif each.opname != "EXTENDED_ARG":
            is_open = each.opname.endswith(("GLOBAL", "GLOBALS", "NAME", "DEREF"))
            if is_open:
                paths.append((each.opname, [each.argval]))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            paths += _list_paths(constant)
    return paths


@dataclass(frozen=True, slots=True)
class Reading:
    read: "functools.partial[object]"
    value: object
    name: str
    """What the user calls it, or the thing that holds it."""

    def has_changed(self) -> bool:
        try:
            value = self.read()
            return value is not self.value and not _is_same(value, self.value)
        except Exception:
            # Running the function again will raise it, if it matters.
            return True


class Watch:
    def __init__(self, roots: Iterable[tuple[str, object]]) -> None:
        """Each root is a function or any other value, beside its name."""
        self.blind_spot: str | None = None
        """Something that could change unseen."""
        self._readings: dict[Hashable, Reading] = {}
        # Keeping the objects keeps their ids their own.
        self._followed: dict[int, object] = {}
        self._waiting = list(roots)
        while self._waiting:
            self._name, value = self._waiting.pop()
            if len(self._readings) > _MOST_READINGS:
                self.blind_spot = self._name
                break
            self._follow(value)
        self.readings: list[Reading] = []
        for reading in self._readings.values():
            # A property may give a new object each time.
            if reading.has_changed():
                self.blind_spot = reading.name
            else:
                self.readings.append(reading)

    def find_change(self) -> str | None:
        """The name of something that has changed."""
        # A generator would show in the host time of a kernel's call.
        for each in self.readings:
            if each.has_changed():
                return each.name
        return None

    def _read(self, read: Callable[..., object], *arguments: object) -> Any:  # noqa: ANN401
        """`read(*arguments)`, which `find_change` will repeat."""
        value = read(*arguments)
        key = read, id(arguments[0]), *arguments[1:]
        self._readings[key] = Reading(
            functools.partial(read, *arguments), value, self._name
        )
        return value

    def _follow(self, value: object) -> None:
        """Watches all that can be reached from a value."""
        if id(value) not in self._followed:
            self._followed[id(value)] = value
            name = self._name
            self._waiting.extend([(name, part) for part in self._take_apart(value)])

    def _take_apart(self, value: object) -> Iterable[object]:
        """The objects that a value holds. If it could hold others, it is watched."""
        if isinstance(value, (tuple, frozenset, MethodType)):
            return gc.get_referents(value)
        if isinstance(value, enum.Enum):
            members = vars(type(value)).values()
            return [
                value.value,
                *[x for x in members if isinstance(x, (FunctionType, property))],
            ]
        if isinstance(value, _UNCHANGING) or _is_inert(value):
            return ()
        if isinstance(value, FunctionType):
            return self._take_function_apart(value)
        if isinstance(value, ModuleType):
            if _is_library(value.__name__):
                return ()
            self._read(len, vars(value))
            own = [x for x in vars(value) if not x.startswith("__")]
            return [self._read(dict.get, vars(value), x) for x in own]
        if isinstance(value, type):
            return [vars(x) for x in value.__mro__ if not _is_library(x.__module__)]
        if isinstance(value, ContextVar):
            return [self._read(ContextVar.get, value, _ABSENT)]
        if isinstance(value, _RAW_MEMORY) or hasattr(type(value), "__dlpack__"):
            self.blind_spot = self._name
            return ()
        # This gives the object a real __dict__, which has its fields' names too.
        fields = getattr(value, "__dict__", {})
        if "__wrapped__" in fields and _is_library(type(value).__module__):
            # A kernel or a cache, whose own state changes no result.
            return [fields["__wrapped__"]]
        if not gc.get_referents(value) and isinstance(value, Hashable):
            return ()
        return list(self._read(_list_contents, value))

    def _take_function_apart(self, function: FunctionType) -> list[object]:
        code, scope = function.__code__, function.__globals__
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        if _is_library(scope.get("__name__")):
            # A decorator or `highest_first` may hold a function of the user's.
            return [*map(_read_cell, cells.values())]
        self._read(getattr, function, "__code__")
        fields = "__defaults__", "__kwdefaults__", "__dict__"
        parts = [
            self._read(getattr, function, x) for x in fields if getattr(function, x)
        ]

        for operation, (root, *attributes) in _list_paths(code):
            self._name = root
            if operation == "IMPORT_NAME":
                self._follow_import(root, scope.get("__package__"))
            elif not operation.endswith("DEREF"):
                if root in _REFLECTION:
                    self.blind_spot = f"what {root}() reads"
                self._follow_path(
                    self._read(dict.get, scope, root, _ABSENT), attributes
                )
            elif root in cells:
                self._follow_path(self._read(_read_cell, cells[root]), attributes)
        return parts

    def _follow_import(self, name: str, package: str | None) -> None:
        """An import inside a function may be relative, so this follows both senses."""
        relative = [importlib.util.resolve_name(f".{name}", package)] if package else []
        for full in (name, *relative):
            if not _is_library(full):
                self._waiting.append((name, self._read(dict.get, sys.modules, full)))

    def _follow_path(self, value: object, attributes: list[str]) -> None:
        """Watches `value.a.b` itself, and so not the rest of a large object."""
        for attribute in attributes:
            if _is_inert(value):
                break
            self._name += f".{attribute}"
            try:
                if isinstance(value, ModuleType) and _is_library(value.__name__):
                    value = getattr(value, attribute, _ABSENT)
                else:
                    value = self._read(getattr, value, attribute, _ABSENT)
            except Exception:
                # The function cannot have come this way, or it caught the error.
                break
        self._waiting.append((self._name, value))
