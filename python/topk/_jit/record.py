"""Runs a function on the language's values, and makes a variant of what it does."""

import inspect
from collections.abc import Callable

from .. import language
from ..language import _dtypes, _recording
from ..language._declarations import Declaration, to_identifier
from ..language._extents import Extent, position_of
from ..language._matrices import FixedMatrix, Matrix
from ..language._mistakes import fail
from ..language._recording import calls, current
from ..language._results import declare
from ..language._scalars import Scalar, wrap
from .parameters import Parameter, Trait, call
from .variant import GivenArray, GivenScalar, NewArrays, Template, Variant


def _to_dtype(name: str, dtype: object) -> language.DType:
    spelled = _dtypes.name_of(dtype)
    if spelled not in _dtypes.BY_NAME:
        raise TypeError(f"{name} is {spelled}, which a kernel cannot take")
    return _dtypes.BY_NAME[spelled]


def _list_names(template: Template) -> list[str]:
    if isinstance(template, tuple):
        return [name for part in template[1] for name in _list_names(part)]
    return [] if template is None else [template]


class _Recorder:
    def __init__(
        self,
        function: Callable[..., object],
        parameters: tuple[Parameter, ...],
        traits: list[Trait],
    ) -> None:
        self._function, self._parameters, self._traits = function, parameters, traits
        self._k: Extent | None = None
        self._scalars: dict[int, tuple[GivenScalar, Scalar]] = {}

    def _declare_array(self, position: int, name: str) -> object:
        dtype, ndim, columns = self._traits[position]
        declaration = Declaration(
            name,
            _to_dtype(name, dtype),
            ("columns", position) if columns is None else columns,
            position,
            ndim,
            has_own_rows=not current().declarations.matrices,
        )
        matrix = (Matrix if columns is None else FixedMatrix)(declaration)
        if ndim > 0:
            return matrix
        # An array of no dimensions is a scalar, as jax.jit makes of every number.
        matrix._use_as(is_column=True)
        value = matrix._gather(0, 0, 0)
        mark = self._parameters[position].mark
        # No launch could check that it fits 32 bits.
        if mark in _dtypes.BY_NAME and mark != "int32":
            return value.to(_dtypes.BY_NAME[mark])
        return value

    def _declare_scalar(self, position: int, name: str) -> Scalar:
        trait = self._traits[position]
        dtype = _dtypes.int32 if trait == "bool" else _dtypes.BY_NAME[trait]
        scalar: Scalar = wrap(calls().argument(name, dtype))
        self._scalars[position] = GivenScalar(position, name, trait, True), scalar
        if trait.startswith("int"):
            scalar._extent = "value", position
        return scalar != 0 if trait == "bool" else scalar

    def _declare_arguments(self) -> dict[int, object]:
        values = {
            i: self._traits[i]
            for i, x in enumerate(self._parameters)
            if x.mark == "constant"
        }
        names = [current().declarations.take_name(x.name) for x in self._parameters]

        def has_no_dimensions(position: int) -> bool:
            trait = self._traits[position]
            return position not in values and isinstance(trait, tuple) and not trait[1]

        # The first matrix gives the launch its rows, so those that have none come last.
        for position in sorted(range(len(names)), key=has_no_dimensions):
            trait = self._traits[position]
            if position in values or trait is None:
                values.setdefault(position, None)
            elif isinstance(trait, tuple):
                values[position] = self._declare_array(position, names[position])
            else:
                values[position] = self._declare_scalar(position, names[position])
        return values

    def _to_template(self, result: object, name: str = "result") -> Template:
        if result is None:
            return None
        if isinstance(result, (tuple, list)):
            names = getattr(result, "_fields", [name] * len(result))
            return type(result), tuple(map(self._to_template, result, names))
        if isinstance(result, Scalar):
            declaration = declare(1, result.dtype, name)
            declaration.is_column = True
            Matrix(declaration).write(0, result)
            return declaration.name
        if isinstance(result, language.Set):
            fail("a set cannot be returned; pass it to tl.to_list or tl.to_row")
        if not isinstance(result, Matrix):
            fail(
                "a kernel returns matrices, scalars and tuples of them, not "
                + type(result).__name__
            )
        if result._declaration not in self._matrices:
            fail("this value belongs to another program")
        return result._declaration.name

    def _settle_layouts(self) -> None:
        names = [each.name for each in self._parameters]
        layouts = current().declarations.find_layouts(names)
        first = self._matrices[0]
        for each, layout in zip(self._matrices, layouts, strict=True):
            if each.has_own_rows and each.ndim > first.ndim:
                fail(
                    f"the kernel runs for each row of {first.name}, its first array, "
                    f"but {each.name} has more dimensions; put {each.name} first"
                )
            if each.position is None and not each.is_written:
                fail(f"the result {each.name} is never written")
            calls().set_layout(each.recorded, layout)
            self._take_from_width(each)
            if layout[1] == "k":
                self._k = each.columns

    def _take_from_width(self, matrix: Declaration) -> None:
        """Drops an argument that is a result's width, and so only repeats it."""
        if (position := position_of(matrix.columns)) is None:
            return
        given, scalar = self._scalars[position]
        if given.is_passed and given.dtype == "int32":
            calls().replace_by_columns(matrix.recorded, scalar)
            self._scalars[given.position] = given._replace(is_passed=False), scalar

    def _run(self) -> None:
        self._matrices = current().declarations.matrices
        values = self._declare_arguments()
        result = call(
            self._function, self._parameters, [values[i] for i in sorted(values)]
        )
        self._template = self._to_template(result)
        if not any(x.is_written for x in self._matrices):
            fail("the function neither returns a result nor writes to an argument")
        self._settle_layouts()

    def _describe_results(self) -> tuple[NewArrays, ...]:
        by_width: dict[Extent | None, list[tuple[str, str]]] = {}
        for x in self._matrices:
            if x.position is None:
                dtype = "uint8" if x.dtype is _dtypes.bool else x.dtype.name
                by_width.setdefault(None if x.is_column else x.columns, []).append(
                    (x.name, dtype)
                )
        results = []
        for width, arrays in by_width.items():
            cause = f"the width of {arrays[0][0]}"
            if (position := position_of(width)) is not None:
                cause = self._parameters[position].name
            least = int(width is not None and width == self._k)
            results.append(NewArrays(width, least, cause, tuple(arrays)))
        return tuple(results)

    def record(self) -> Variant:
        code = inspect.unwrap(self._function).__code__
        text = _recording.record(to_identifier(code.co_name, "kernel"), code, self._run)
        arrays = tuple(
            GivenArray(
                x.position,
                x.name,
                x.is_written,
                must_be_dense=x.columns != 1 and "strided" not in x.required,
                is_column=bool(x.is_column),
                has_own_rows=x.has_own_rows,
            )
            for x in self._matrices
            if x.position is not None
        )
        written = [x for x in self._matrices if x.is_written]
        returned = _list_names(self._template)
        lost = [x.name for x in arrays if x.is_written and x.name not in returned]
        bools = tuple(x.name for x in written if x.dtype is _dtypes.bool)
        return Variant(
            text,
            arrays,
            tuple(given for given, _ in self._scalars.values()),
            self._describe_results(),
            self._template,
            self._k,
            bools,
            lost_update=lost[0] if lost else None,
        )


def record(
    function: Callable[..., object],
    parameters: tuple[Parameter, ...],
    traits: list[Trait],
) -> Variant:
    return _Recorder(function, parameters, traits).record()
