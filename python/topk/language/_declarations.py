"""The arguments of the program that is being recorded, and the layouts that they need.

A C++ program declares its layouts. Here they follow from how the matrices were used.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from ._dtypes import DType
from ._extents import Extent, position_of

# As a C++ Layout has them: a number, a name or a formula, or None for any number.
Required = int | str | None


@dataclass(eq=False)
class Declaration:
    """A matrix of the program."""

    name: str
    dtype: DType
    columns: Extent
    position: int | None = None
    """Its place among a call's arguments. A result has none."""
    ndim: int = 0
    is_column: bool | None = None
    """Whether the array lacks a dimension for its one column. Its first use decides."""
    has_own_rows: bool = False
    is_written: bool = False
    required: dict[str, Any] = field(default_factory=dict)
    """What `Matrix.require` has asked for."""
    recorded: object = None


def to_identifier(name: str, otherwise: str) -> str:
    """A name that a saved program can hold."""
    return (
        re.sub("^[^A-Za-z]+", "", re.sub(r"\W", "", name, flags=re.ASCII)) or otherwise
    )


def _take_unique(name: str, taken: set[str]) -> str:
    unique, number = name, 1
    while unique in taken:
        number += 1
        unique = f"{name}{number}"
    taken.add(unique)
    return unique


class Declarations:
    def __init__(self) -> None:
        self.matrices: list[Declaration] = []
        self.list_width: Extent | None = None
        """That of the first list, which is the planner's k."""
        self._names: set[str] = set()

    def take_name(self, wanted: str) -> str:
        return _take_unique(to_identifier(wanted, "argument"), self._names)

    def find_layouts(
        self, parameters: list[str]
    ) -> list[tuple[Required, Required, bool, bool]]:
        """Each matrix's rows and columns, and whether it is strided and optional."""
        names = self._name_extents(parameters)
        layouts = []
        for each in self.matrices:
            rows = "rows" if each.has_own_rows else None
            columns: Required = names.get(each.columns)
            if isinstance(each.columns, int):
                columns = each.columns
            get = each.required.get
            layouts.append(
                (
                    get("rows", rows),
                    get("columns", columns),
                    get("strided", False),
                    get("optional", False),
                )
            )
        return layouts

    def _name_extents(self, parameters: list[str]) -> dict[Extent, str]:
        """Extents that must be equal share a name, so that every launch checks them."""
        uses = Counter(each.columns for each in self.matrices)
        names: dict[Extent, str] = {}
        taken = {"rows"}
        if self.list_width is not None:
            names[self.list_width] = _take_unique("k", taken)
        for each in self.matrices:
            extent = each.columns
            if isinstance(extent, int) or extent in names:
                continue
            if (position := position_of(extent)) is not None:
                name = to_identifier(parameters[position], "width")
                names[extent] = _take_unique(name, taken)
            elif uses[extent] > 1:
                names[extent] = _take_unique(f"{each.name}_columns", taken)
        return names
