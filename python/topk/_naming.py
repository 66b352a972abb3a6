"""Names a shipped program from a call's options and its arrays' types.

The native module asks once for each kind of call, so nothing here need be quick.
"""

from ._call import ORDERS, PARAMETERS, to_count
from ._frameworks.base import Options

# The name of each array's dtype, by the array's name.
Dtypes = dict[str, str]

_FLOATS = {
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
    "float8_e4m3fn": "f8e4m3",
    "float8_e5m2": "f8e5m2",
}
_INTEGERS = {
    f"{kind}{bits}": f"{kind[0]}{bits}"
    for kind in ("int", "uint")
    for bits in (8, 16, 32, 64)
}
_ANY_FLOAT = "float16, bfloat16, float32, float64, float8_e4m3fn or float8_e5m2"
# For each kind of array, the words for its dtypes, and what a refusal calls them. A
# kind stands in an option, so it must not be a value of one, such as "index".
_KINDS = {
    "float": (_FLOATS, _ANY_FLOAT),
    "integer": (_INTEGERS, "integers"),
    "flags": (_INTEGERS | {"bool8": "u8"}, "bools or integers"),
    "index_type": ({"int32": "i32", "int64": "i64"}, "int32 or int64"),
    "number": (_FLOATS | _INTEGERS, f"integers, {_ANY_FLOAT}"),
}

# For an array of `select`: the option that holds its type, and one that it sets.
_SELECT_ARRAYS = {
    "scores": ("score_type", None),
    "indices": ("index_type", None),
    "values": (None, "values"),
    "starts": ("bound_type", "windows"),
    "lengths": ("bound_type", "windows"),
    "ends": ("bound_type", "windows"),
    "table_bounds": ("table_rows_type", "table_rows_are_bounds"),
    "raw_indices": (None, "raw_indices"),
    "masked": (None, "mask"),
    "kth": (None, "kth_score"),
    "counts": (None, "reports"),
    "trace": (None, "reports"),
}


def _type_word(name: str, kind: str, dtypes: Dtypes) -> str:
    if name not in dtypes:
        raise TypeError(f"{name} must be an array")
    words, wanted = _KINDS[kind]
    if dtypes[name] not in words:
        raise TypeError(f"{name} must be {wanted}, but is {dtypes[name]}")
    return words[dtypes[name]]


def _select_words(options: Options, dtypes: Dtypes) -> Options:
    """The options of `select` are integers, and its arrays imply the rest."""
    words: Options = {}
    for name, value in options.items():
        if name == "order":
            words[name] = ORDERS[value]
        elif name in ("next_n", "divisor", "page_size", "pool_size"):
            words[name] = to_count(name, value)
        elif value and name not in ("width", "prepare_columns", "prepare_k"):
            words[name] = "yes"
    for name in dtypes:
        type_option, flag = _SELECT_ARRAYS.get(name, (f"{name}_type", None))
        if type_option:
            kind = "number" if name == "scores" else "index_type"
            words.setdefault(type_option, _type_word(name, kind, dtypes))
        if flag:
            words[flag] = "yes"
    if "ends" in dtypes:
        words["limits_are_ends"] = "yes"
    if "values" in dtypes and words.get("pool_size", 1) > 1:
        raise ValueError("values cannot be written with pools")
    return words


def name_program(
    source: str, options: Options, dtypes: Dtypes, is_strided: bool, is_stacked: bool
) -> tuple[str, dict[str, str]]:
    """The program's name, and the parameter of each array whose name is another."""
    if source == "select":
        words, renamed = _select_words(options, dtypes), PARAMETERS
        strided = "strided_columns"
    else:
        words = {
            name: _type_word(name, value, dtypes) if value in _KINDS else value
            for name, value in options.items()
            if name != "prepare_divisor"
        }
        renamed, strided = {}, "strided"
    if is_strided:
        words[strided] = "yes"
    if is_stacked:
        words["stacked"] = "yes"
    listed = ", ".join(f"{name}={word}" for name, word in words.items())
    return f"{source}({listed})", renamed
