"""A quicker way through a call whose arguments are like those of an earlier one.

Each step of Python shows in a call's host time. So this writes out the steps for one
variant as a function without loops. That function leaves any other call, and most
mistaken ones, to `Variant.launch`.
"""

from collections.abc import Callable
from typing import Any

from .. import _call
from .._frameworks.base import Framework, Launch
from .._watch import Watch
from ..language._extents import evaluate, position_of
from .parameters import Arguments, Parameter, Trait, identify, is_array
from .variant import GivenArray, NewArrays, Template, Variant, flatten

# What a shortcut returns, having launched nothing, for a call that it does not serve.
MISSED = object()

# It takes the arguments, `out` and the device.
Shortcut = Callable[[Framework, Arguments, object, str | None], Any]


def _fits(x: str, bits: int) -> str:
    return f"{-(2 ** (bits - 1))} <= {x} < {2 ** (bits - 1)}"


def _as_tuple(items: list[str]) -> str:
    return f"({''.join(f'{x}, ' for x in items)})"


def _as_dict(items: dict[str, str]) -> str:
    return f"{{{', '.join(f'{name!r}: {x}' for name, x in items.items())}}}"


class _Writer:
    """Its function calls the arguments a0, a1 and so on, and the new results r0, r1."""

    def __init__(self, variant: Variant, given: Arguments) -> None:
        self._variant, self._given = variant, given
        self._arguments = _as_tuple([f"a{i}" for i in range(len(given))])
        self._arrays = {x.name: f"a{x.position}" for x in variant.arrays}
        new = [name for each in variant.results for name, _ in each.arrays]
        self._results = {name: f"r{i}" for i, name in enumerate(new)}
        self._written = [x.name for x in variant.arrays if x.is_written]
        self._first = variant.arrays[0].position
        self._scope: dict[str, Any] = {"MISSED": MISSED}
        self._lines = [f"{self._arguments} = arguments"]

    def _refer(self, value: object) -> str:
        """A global that holds the value, which so need not be written as code."""
        name = f"c{len(self._scope)}"
        self._scope[name] = value
        return name

    def _require(self, test: str) -> None:
        self._lines.append(f"if not ({test}): return MISSED")

    def check_argument(self, position: int, parameter: Parameter, trait: Trait) -> None:
        x, given, refer = f"a{position}", self._given[position], self._refer
        if parameter.mark == "constant" or trait is None:
            is_equal = f"{refer(identify)}({x}) == {refer(identify(trait))}"
            self._require(f"{x} is {refer(trait)} or {is_equal}")
            return
        self._require(f"type({x}) is {refer(type(given))}")
        if is_array(given):
            dtype, ndim, columns = trait
            self._require(f"{x}.dtype == {refer(dtype)} and {x}.ndim == {ndim}")
            if columns is not None:
                self._require(f"{x}.shape[-1] == {refer(columns)}")
        elif trait == "bool":
            self._lines.append(f"{x} = int({x})")
        else:
            is_integer = trait.startswith("int")
            if type(given) is not (int if is_integer else float):
                convert, name = refer(_call.to_number), refer(parameter.name)
                self._lines.append(f"{x} = {convert}({name}, {x}, {trait!r})")
            if is_integer:
                self._require(_fits(x, 32 if trait == "int32" else 64))
            # Without an annotation, an integer has 64 bits only if it needs them.
            if trait == "int64" and parameter.mark is None:
                self._require(f"not {_fits(x, 32)}")

    def check_watch(self, watch: Watch) -> None:
        self._require(f"not {self._refer(watch.find_change)}()")

    def _take_apart(self, template: Template, out: str) -> None:
        """Sets each new result's variable to its array in `out`, or to None."""
        if isinstance(template, tuple):
            kind, parts = template
            items = [f"{out}_{i}" for i in range(len(parts))]
            kinds = self._refer((tuple, list, kind))
            self._lines.append(f"if {out} is None: {out} = {(None,) * len(parts)}")
            self._require(f"type({out}) in {kinds} and len({out}) == {len(parts)}")
            self._lines.append(f"{_as_tuple(items)} = {out}")
            for part, item in zip(parts, items, strict=True):
                self._take_apart(part, item)
        elif template in self._results:
            # A function may return one result twice.
            x = self._results[template]
            self._lines.append(f"if {x} is None: {x} = {out}")
            self._require(f"{out} is None or {out} is {x}")
        else:
            self._require(f"{out} is None or {out} is {self._arrays.get(template)}")

    def _provide(self, new: NewArrays, batch: list[str]) -> None:
        """Allocates those of the results that `out` lacks, and checks the others."""
        if new.width is None:
            self._lines.append(f"shape = {_as_tuple(batch)}")
        else:
            width = f"{self._refer(evaluate)}({new.width}, {self._arguments})"
            if (position := position_of(new.width)) is not None:
                width = f"a{position}"
            self._require(f"{new.least} <= (width := {width}) < {2**31}")
            self._lines.append(f"shape = {_as_tuple([*batch, 'width'])}")
        like = f"a{self._first}"
        for name, dtype in new.arrays:
            x = self._results[name]
            self._lines += [
                f"if {x} is None: {x} = framework.empty({like}, shape, {dtype!r})",
                f"elif type({x}) is not type({like}) or {x}.shape != shape:",
                "    return MISSED",
            ]

    def _pass_on(self, array: GivenArray, batch: list[str]) -> str:
        x = self._arrays[array.name]
        if max(len(batch) + 1, self._given[array.position].ndim) > 2:
            form = self._refer(array)
            x = f"{self._refer(flatten)}({form}, {x}, framework, {_as_tuple(batch)})"
        is_copied = array.must_be_dense and not array.is_written
        return f"framework.with_dense_rows({x})" if is_copied else x

    def _build_result(self, template: Template) -> str:
        if isinstance(template, tuple):
            kind, parts = template
            items = _as_tuple([self._build_result(x) for x in parts])
            if kind is list:
                return f"list({items})"
            return items if kind is tuple else self._refer(kind) + items
        if template in self._results or template in self._written:
            return f"outputs[{template!r}]"
        return self._arrays.get(template, "None")

    def finish(self) -> Shortcut:
        """Adds the steps that follow the checks of the arguments."""
        variant, lines = self._variant, self._lines
        batch = [f"batch[{i}]" for i in range(self._given[self._first].ndim - 1)]
        lines.append(f"batch = a{self._first}.shape")
        lines.append(" = ".join([*self._results.values(), "None"]))
        lines.append(f"overwrites = out is not None or {bool(self._written)}")
        lines.append("if out is not None:")
        begin = len(lines)
        self._require("framework.has_mutable_arrays")
        self._take_apart(variant.template, "out")
        lines[begin:] = [f"    {x}" for x in lines[begin:]]
        for new in variant.results:
            self._provide(new, batch)

        inputs = {x.name: self._pass_on(x, batch) for x in variant.arrays}
        outputs = {name: inputs.pop(name) for name in self._written} | self._results
        scalars = {x.name: f"a{x.position}" for x in variant.scalars if x.is_passed}
        launch = (
            f"{self._refer(Launch)}({self._refer(variant.text)}, None, "
            f"{_as_dict(inputs)}, outputs, {_as_dict(scalars)}, device, overwrites)"
        )
        lines.append(f"outputs = {_as_dict(outputs)}")
        lines.append(
            f"{self._refer(variant.run)}(framework, {launch})"
            if variant.bools
            else f"framework.launch({launch})"
        )
        lines.append(f"return {self._build_result(variant.template)}")

        head = "def shortcut(framework, arguments, out, device):"
        code = compile("\n    ".join([head, *lines]), "<topk.jit>", "exec")
        exec(code, self._scope)
        shortcut: Shortcut = self._scope["shortcut"]
        return shortcut


def write_shortcut(
    variant: Variant,
    watch: Watch,
    parameters: tuple[Parameter, ...],
    traits: list[Trait],
    given: Arguments,
) -> Shortcut:
    """`given` are the arguments of a call that the variant has just launched."""
    writer = _Writer(variant, given)
    for position, trait in enumerate(traits):
        writer.check_argument(position, parameters[position], trait)
    writer.check_watch(watch)
    return writer.finish()
