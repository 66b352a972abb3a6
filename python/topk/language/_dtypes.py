"""The types of elements."""

import builtins
from typing import NamedTuple


def name_of(dtype: object) -> str:
    """Such as "float32", for a type of any framework's."""
    name = getattr(dtype, "name", None) or getattr(dtype, "__name__", dtype)
    return str(name).removeprefix("torch.")


class DType(NamedTuple):
    """The type of an array's elements, or of a scalar."""

    name: str
    """As NumPy and torch spell it."""
    code: int
    """As in C++'s ElementType."""

    def __repr__(self) -> str:
        return f"tl.{self.name}"

    def __eq__(self, other: object) -> builtins.bool:
        """It equals the same type of torch's, NumPy's or JAX's too."""
        return self.name == name_of(other)

    def __ne__(self, other: object) -> builtins.bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def is_float(self) -> builtins.bool:
        """Whether its elements are Floats."""
        return "float" in self.name


float16 = DType("float16", 0)
bfloat16 = DType("bfloat16", 1)
float32 = DType("float32", 2)
float64 = DType("float64", 3)
int32 = DType("int32", 4)
int64 = DType("int64", 5)
int8 = DType("int8", 6)
int16 = DType("int16", 7)
uint8 = DType("uint8", 8)
uint16 = DType("uint16", 9)
uint32 = DType("uint32", 10)
uint64 = DType("uint64", 11)
float8_e4m3fn = DType("float8_e4m3fn", 12)
float8_e5m2 = DType("float8_e5m2", 13)
bool = DType("bool", uint8.code)

BY_NAME = {x.name: x for x in list(globals().values()) if isinstance(x, DType)}


def in_kernel(dtype: DType) -> DType:
    """The type in which a kernel holds such an element. Writing narrows it again."""
    if dtype in (int8, int16, uint8, uint16, bool):
        return int32
    return {float8_e4m3fn: float32, float8_e5m2: float16}.get(dtype, dtype)


def holding(kind: str, width: int, is_bfloat16: builtins.bool) -> DType | None:
    """The narrowest type that a kernel holds such a scalar in, if there is one."""
    if kind == "Bool":
        return bool
    if kind == "Float":
        return bfloat16 if is_bfloat16 else BY_NAME[f"float{width}"]
    return BY_NAME.get(f"{kind.lower()}{max(width, 32)}")
