"""`topk.jit`, and the kernel that it makes of a function."""

import functools
import inspect
import itertools
import math
import os
import types
import weakref
from collections.abc import Callable
from typing import Any, overload

from .. import _call
from .._errors import NotPreparedError
from .._frameworks import framework_of
from .._frameworks.base import Framework
from .._runtime import choose_host
from ..language._extents import evaluate
from ..language._recording import is_recording
from .explanation import Explanation
from .parameters import Arguments, bind, call, find_traits, read_parameters, spell
from .shortcut import MISSED
from .variant import Variant
from .variants import Variants

# torch.compile can pass a string to code that it does not trace, but not a kernel.
KERNELS: "weakref.WeakValueDictionary[str, Kernel]" = weakref.WeakValueDictionary()
_numbers = itertools.count()


class Kernel:
    """A function under `topk.jit`. Calling it is one launch.

    Besides the function's own arguments, a call takes `out`, which has arrays to write
    in the place of those that it returns, and `device`, as `topk.select` does. Called
    from another kernel's function, it is a plain helper.
    """

    def __init__(
        self, _function: Callable[..., object], _device: str | None, /
    ) -> None:
        if not inspect.isfunction(_function):
            kind = type(_function).__name__
            raise TypeError(f"topk.jit takes a Python function, not {kind}")
        functools.update_wrapper(self, _function)
        self._function, self._device = _function, _device
        # Below any decorators. It has the signature.
        self._innermost = inspect.unwrap(_function)
        self._parameters = read_parameters(_function)
        self._variants = Variants(_function, self._parameters)
        by_position = not any(x.is_by_name for x in self._parameters)
        # A call with so many arguments, and none by name, needs no binding.
        self._count = len(self._parameters) if by_position else None
        marks = [x.mark for x in self._parameters]
        # The first parameter that can be an array. Shortcuts serve calls where it is.
        self._first = next(
            (i for i, x in enumerate(marks) if x in (None, "fixed")), None
        )
        self._token = str(next(_numbers))
        KERNELS[self._token] = self

    def __repr__(self) -> str:
        return f"<topk.Kernel {self._function.__qualname__}>"

    def __reduce__(self) -> str:
        """Like a function, it is pickled by its name, and a copy is itself."""
        return self._function.__qualname__

    def __get__(self, instance: object, owner: object = None) -> Callable[..., Any]:
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:  # noqa: ANN401
        out, device = None, self._device
        if kwargs or len(args) != self._count:
            args, out, device = self._bind(args, kwargs)
        if (first := self._first) is not None and hasattr(args[first], "__dlpack__"):
            framework = framework_of(args[first], self._parameters[first].name)
            if not framework.is_compiling():
                for shortcut in self._variants.recent:
                    if (result := shortcut(framework, args, out, device)) is not MISSED:
                        return result
        return self._launch(args, out, device)

    def _launch(self, arguments: Arguments, out: object, device: str | None) -> Any:  # noqa: ANN401
        try:
            traits, first = find_traits(self._parameters, arguments)
        except TypeError:
            if not is_recording():
                raise
            first = None
        if first is None and is_recording():
            return call(self._function, self._parameters, arguments)
        framework = self._find_framework(arguments, first)
        if not framework.is_compiling():
            known = self._variants.find(traits)
            try:
                result = known.variant.launch(framework, arguments, out, device)
            except NotPreparedError as error:
                # The runtime has only the saved text, which names no function.
                name = (
                    f"{self._function.__qualname__}({spell(self._parameters, traits)})"
                )
                raise NotPreparedError(f"{name}: {error}") from None
            if first == self._first:
                self._variants.add_recent(known, arguments)
            return result

        from . import dynamo

        if variant := dynamo.find_variant(self, traits):
            return variant.launch(framework, arguments, out, device)
        return dynamo.call_outside_graph(self, arguments, out, device)

    def save(self, path: str | os.PathLike[str], /, *args: Any, **kwargs: Any) -> None:  # noqa: ANN401
        """Writes the program as a `.mlir` file, for C engines and `topk compile`.

        The other arguments are those of a call, and give the types and the constants.
        They can be left out if all calls so far have had the same ones.
        """
        if args or kwargs:
            variant = self._prepare_call(args, kwargs)[0]
        elif len(known := list(self._variants.known.values())) == 1:
            variant = self._variants.find(known[0].traits).variant
        else:
            raise TypeError(
                f"{self!r} has {len(known)} variants, so save needs the "
                "arguments of a call after the path"
            )
        with open(os.fspath(path), "w", encoding="utf-8") as file:
            file.write(variant.text)

    def explain(self, /, *args: Any, **kwargs: Any) -> Explanation:  # noqa: ANN401
        """The plan, the reads and the IR that a call with these arguments would get."""
        variant, framework, arguments, device = self._prepare_call(args, kwargs)
        first = variant.arrays[0]
        *batch, columns = arguments[first.position].shape
        flags = [f"--rows={math.prod(batch)}", f"--cols={columns}"]
        if variant.k is not None:
            flags += ["-k", str(evaluate(variant.k, variant.convert(arguments)[0]))]
        gpu, _ = framework.locate(arguments[first.position])
        if gpu >= 0:
            flags.append(f"--gpu={gpu}")
        elif (host := choose_host(first.name, device)) == "cpu":
            flags.append("--cpu")
        elif ":" in host:
            flags.append(f"--arch={host.partition(':')[2]}")
        return Explanation(variant.text, flags)

    def _bind(
        self, args: Arguments, kwargs: dict[str, Any]
    ) -> tuple[Arguments, object, str | None]:
        """The function's own arguments, `out` and the device."""
        if len(args) != self._count:
            args = bind(self._innermost, self._parameters, args, kwargs)
        out, device = kwargs.pop("out", None), kwargs.pop("device", self._device)
        for name in kwargs:
            is_known = name in [each.name for each in self._parameters]
            problem = "is given twice" if is_known else "is not a parameter"
            raise TypeError(f"{name} {problem}")
        return args, out, _call.to_device(device)

    def _find_framework(self, arguments: Arguments, first: int | None) -> Framework:
        if first is None:
            raise TypeError(f"{self!r} needs an array of at least 1 dimension")
        return framework_of(arguments[first], self._parameters[first].name)

    def _prepare_call(
        self, args: Arguments, kwargs: dict[str, Any]
    ) -> tuple[Variant, Framework, Arguments, str | None]:
        arguments, _, device = self._bind(args, kwargs)
        traits, first = find_traits(self._parameters, arguments)
        framework = self._find_framework(arguments, first)
        return self._variants.find(traits).variant, framework, arguments, device


@overload
def jit(function: Callable[..., object], /, *, device: str | None = None) -> Kernel: ...
@overload
def jit(*, device: str | None = None) -> Callable[[Callable[..., object]], Kernel]: ...
def jit(
    function: Callable[..., object] | None = None, /, *, device: str | None = None
) -> Kernel | Callable[[Callable[..., object]], Kernel]:
    """Makes a kernel of a function about one row, written in `topk.language`.

    >>> @topk.jit
    ... def largest_magnitudes(x, k):
    ...     top = tl.best(x.load(), k, tl.highest_first(lambda e: abs(e.score)))
    ...     return tl.to_list(top)
    >>> values, indices = largest_magnitudes(torch.randn(4, 1000), 8)

    The first call with some types and constants runs the function once, to record it,
    and compiles. Later calls only launch. docs/jit.md is the guide.

    Args:
        function: Its arrays arrive as `tl.Matrix`, and its numbers as scalars, except
            for a parameter that is annotated `tl.constexpr`.
        device: As for `select`, in every call that does not give its own.

    Raises:
        topk.ProgramError: From a call, for a mistake in the function, with its line.
    """
    where = _call.to_device(device)
    if function is None:
        return lambda given: Kernel(given, where)
    return Kernel(function, where)
