"""Prints the reference of topk.language, from its source."""

import ast
from collections.abc import Iterator
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "python" / "topk" / "language"

# The order of the page.
MODULES = (
    *("matrices", "sets", "selections", "reductions", "results", "lists", "tables"),
    *("control", "scalars", "math", "dtypes"),
)

INTRODUCTION = """
# The language's calls in Python

All are in `topk.language`, and [Kernels in Python](../jit.md) is the manual. They
record what [C++'s calls](language.md) do, whose page has the error bounds.
"""


def _spell(node: ast.stmt) -> tuple[str, str] | None:
    """A definition's name and its heading."""
    match node:
        case ast.FunctionDef(name, arguments, _, decorators, result):
            marks = [ast.unparse(x) for x in decorators]
            if "overload" in marks or result is None:
                return None
            listed = ast.unparse(arguments).removeprefix("self").removeprefix(", ")
            call = ": " if "property" in marks else f"({listed}) -> "
            return name, (name + call + ast.unparse(result)).replace("_dtypes.", "")
        case ast.ClassDef(name):
            return name, name
        case ast.AnnAssign(ast.Name(name), annotation, value):
            if value is None:
                return name, f"{name}: {ast.unparse(annotation)}"
            return name, f"{name} = {ast.unparse(value)}"
        case ast.Assign([ast.Name(name)], ast.Call()):
            return name, name
        case ast.Assign([ast.Name(name)]):
            return name, ast.unparse(node)
    return None


def _list(body: list[ast.stmt]) -> Iterator[tuple[ast.stmt, str, str, str]]:
    """Each definition, with its name, its heading and its docstring."""
    for node, following in zip(body, [*body[1:], None], strict=True):
        if spelled := _spell(node):
            text = None
            if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
                text = ast.get_docstring(node)
            elif isinstance(following, ast.Expr):
                text = ast.literal_eval(following.value)
            yield node, *spelled, text or ""


def _print_members(definition: ast.ClassDef) -> None:
    for _, name, heading, text in _list(definition.body):
        is_documented_operator = name.startswith("__") and text
        if not name.startswith("_") or is_documented_operator:
            print(f"- `{heading}`{' ' if text else ''}{' '.join(text.split())}")


def main() -> None:
    exports = ast.parse((PACKAGE / "__init__.py").read_text()).body
    public = {
        (node.module, alias.name)
        for node in exports
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    print(INTRODUCTION)
    for module in MODULES:
        tree = ast.parse((PACKAGE / f"_{module}.py").read_text())
        print(f"## {module.capitalize()}\n\n{ast.get_docstring(tree)}\n")
        for node, name, heading, text in _list(tree.body):
            if (f"_{module}", name) not in public:
                continue
            print(f"### `{heading}`\n\n{text}\n" if text else f"- `{heading}`")
            if isinstance(node, ast.ClassDef):
                _print_members(node)
                print()


if __name__ == "__main__":
    main()
