"""`topk.jit`, and the kernel that it makes of a function."""

import functools
import inspect
import math
import os
import warnings
import weakref
from collections.abc import Callable
from typing import Any, overload

from .. import _call
from .._frameworks import framework_of
from .._frameworks.base import Framework
from .._runtime import choose_host
from ..language._extents import evaluate
from ..language._recording import is_recording
from .explanation import Explanation
from .parameters import Arguments, Trait, bind, find_trait, identify, read_parameters
from .record import record
from .variant import Variant
from .watch import Watch

# A constant may be a new object at each call, as a lambda is, and each gets a variant.
_MOST_VARIANTS = 256

# torch.compile can pass a string to code that it does not trace, but not a kernel.
KERNELS: "weakref.WeakValueDictionary[str, Kernel]" = weakref.WeakValueDictionary()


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
        self._parameters = read_parameters(_function)
        self._variants: dict[tuple[Trait, ...], tuple[Variant, Watch]] = {}
        self._token = str(id(self))
        KERNELS[self._token] = self

    def __repr__(self) -> str:
        return f"<topk.Kernel {self._function.__qualname__}>"

    def __reduce__(self) -> str:
        """Like a function, it is pickled by its name, and a copy is itself."""
        return self._function.__qualname__

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:  # noqa: ANN401
        arguments = bind(self._parameters, args, kwargs)
        out, device = self._take_options(kwargs) if kwargs else (None, self._device)
        framework = self._find_framework(arguments)
        if framework is None:
            return self._run_as_helper(arguments)
        if framework.is_compiling():
            from . import dynamo

            variant = dynamo.find_variant(self, arguments)
        else:
            variant = self._find(arguments)
        return variant.launch(framework, arguments, out, device)

    def save(self, path: str | os.PathLike[str], /, *args: Any, **kwargs: Any) -> None:  # noqa: ANN401
        """Writes the program as a `.mlir` file, for C engines and `topk compile`.

        The other arguments are those of a call, and give the types and the constants.
        They can be left out if all calls so far have had the same ones.
        """
        if args or kwargs:
            variant = self._prepare_call(args, kwargs)[0]
        elif len(self._variants) == 1:
            traits, (_, watch) = next(iter(self._variants.items()))
            variant = self._refresh(traits, watch.constants)
        else:
            raise TypeError(
                f"{self!r} has {len(self._variants)} variants, so save needs the "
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

    def _take_options(self, kwargs: dict[str, Any]) -> tuple[object, str | None]:
        out, device = kwargs.pop("out", None), kwargs.pop("device", self._device)
        for name in kwargs:
            is_known = name in [each.name for each in self._parameters]
            problem = "is given twice" if is_known else "is not a parameter"
            raise TypeError(f"{name} {problem}")
        return out, _call.to_device(device)

    def _find_framework(self, arguments: Arguments) -> Framework | None:
        """That of the first array with rows, if there is one."""
        for parameter, value in zip(self._parameters, arguments, strict=True):
            if (
                parameter.mark != "constant"
                and hasattr(value, "__dlpack__")
                and value.ndim
            ):
                return framework_of(value, parameter.name)
        return None

    def _run_as_helper(self, arguments: Arguments) -> object:
        if not is_recording():
            raise TypeError(f"{self!r} needs an array of at least 1 dimension")
        each = list(zip(self._parameters, arguments, strict=True))
        return self._function(
            *[value for x, value in each if not x.is_by_name],
            **{x.name: value for x, value in each if x.is_by_name},
        )

    def _prepare_call(
        self, args: Arguments, kwargs: dict[str, Any]
    ) -> tuple[Variant, Framework, Arguments, str | None]:
        arguments = bind(self._parameters, args, kwargs)
        _, device = self._take_options(kwargs)
        if (framework := self._find_framework(arguments)) is None:
            raise TypeError(f"{self!r} needs an array of at least 1 dimension")
        return self._find(arguments), framework, arguments, device

    def _find(self, arguments: Arguments) -> Variant:
        traits, constants = [], {}
        for position, parameter in enumerate(self._parameters):
            if parameter.mark == "constant":
                constants[position] = arguments[position]
                traits.append(identify(arguments[position]))
            else:
                traits.append(find_trait(parameter, arguments[position]))
        return self._refresh(tuple(traits), constants)

    def _find_for_traits(self, given: tuple[Any, ...]) -> Variant:
        """Like `_find`, from traits among which each constant stands for itself."""
        marks = enumerate(each.mark for each in self._parameters)
        constants = {i: given[i] for i, mark in marks if mark == "constant"}
        traits = [identify(x) if i in constants else x for i, x in enumerate(given)]
        return self._refresh(tuple(traits), constants)

    def _refresh(
        self, traits: tuple[Trait, ...], constants: dict[int, object]
    ) -> Variant:
        """The variant, which is recorded again if what it has read has changed."""
        known = self._variants.get(traits)
        if known is not None and not known[1].has_changed():
            return known[0]
        variant = record(self._function, self._parameters, traits, constants)
        watch = Watch(self._function, constants, [x.name for x in self._parameters])
        if watch.blind_spot is not None and known is None:
            code = inspect.unwrap(self._function).__code__
            warnings.warn_explicit(
                f"{code.co_name} is recorded again at each call, which is slow, since "
                f"{watch.blind_spot} could change unseen; pass it as an argument, or "
                "make it a tuple of numbers",
                RuntimeWarning,
                code.co_filename,
                code.co_firstlineno,
            )
        if known is None and len(self._variants) >= _MOST_VARIANTS:
            self._variants = {}
        self._variants[traits] = variant, watch
        return variant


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
