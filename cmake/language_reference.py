"""Prints the reference of the language, from the headers that DSL.h includes.

A public declaration is listed with the `///` comment above it, which the declarations
that directly follow it share. One under a `//` comment is the library's own business.
One under no comment is an error.
"""

import re
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HEADERS = Path(__file__).parents[1] / "include" / "topk" / "DSL"

# The order of the page. Any other header follows these.
FIRST = ("Kernel.h", "Set.h", "Reductions.h", "Table.h", "Control.h", "Scalar.h")

INTRODUCTION = """
# The language's calls

All are in the namespace `topk::dsl`, and `<topk/DSL/DSL.h>` declares them.
[The language](../language.md) is the manual. A parameter of type `Int::Arg`, say, takes
an `Int` or a C++ number. Most calls have a last, default parameter that is left out
here: the `SourceLocation` that their errors name.
"""

# What matters to nesting, and what must be skipped to see it.
TOKEN = re.compile(r'//.*|"(?:\\.|[^"\\])*"|[(){};]|^(?:public|private):', re.MULTILINE)


@dataclass
class Declaration:
    comment: list[str]
    head: str
    body: str
    is_adjacent: bool
    """Whether no blank line parts it from the one before."""


def parse(text: str, *, is_public: bool) -> Iterator[Declaration]:
    """The declarations of one scope, but for those that are private."""
    start = depth = 0
    opening = None
    for token in TOKEN.finditer(text):
        word = token[0]
        if depth == 0 and word == "{" and opening is None:
            opening = token.start()
        depth += (word in "({") - (word in ")}")
        if depth == 0 and word in ("public:", "private:"):
            start, opening, is_public = token.end(), None, word == "public:"
        elif depth == 0 and word in ";}":
            piece = text[start : opening or token.start()]
            lines = textwrap.dedent(piece.partition("\n")[2]).strip().splitlines()
            comment = [line for line in lines if line.startswith("//")]
            if is_public and (head := "\n".join(lines[len(comment) :])):
                body = text[opening + 1 : token.start()] if opening else ""
                yield Declaration(comment, head, body, "\n\n" not in piece)
            start, opening = token.end(), None


def signature(declaration: Declaration) -> str:
    head = re.sub(r"\)\s+: .*", ")", declaration.head, flags=re.DOTALL)
    head = re.sub(r",?\s*SourceLocation \w+ = SourceLocation::current\(\)", "", head)
    head = re.sub(r"\b(inline|TOPK_EXPORT|typename(?= \S+::)) |detail::", "", head)
    if re.search(r"^struct \w+$", head, re.MULTILINE):
        fields = re.sub(r".*(detail::|SourceLocation).*\n", "", declaration.body)
        return f"{head} {{{fields if fields.strip() else ''}}};"
    head = re.sub(r"\n +requires.*| : .*", "", head)
    # The continuation lines were aligned to words that are now gone.
    return re.sub(r"\n +", " ", head + ";")


def name_of(declaration: Declaration) -> str:
    head = re.sub(r"^(template| +requires).*", "", declaration.head, flags=re.MULTILINE)
    found = re.search(r"(?:class|struct) (\w+)|(\w+)(?:\(| =|$)", head)
    return found[found.lastindex or 0] if found else head


def prose(comment: list[str]) -> str:
    """Markdown would take a template's arguments for a tag."""
    text = "\n".join(line.lstrip("/").removeprefix(" ") for line in comment)
    return re.sub(r"(`[^`]*`)|\w+<\w+>", lambda x: x[1] or f"`{x[0]}`", text)


def document(scope: str, owner: str = "") -> Iterator[str]:
    groups: list[list[Declaration]] = []
    for declaration in parse(scope, is_public=not owner):
        if declaration.head.startswith("namespace"):
            continue
        if declaration.comment:
            groups.append([declaration])
        elif groups and declaration.is_adjacent:
            groups[-1].append(declaration)
        else:
            sys.exit(f"error: this needs a doc comment:\n{declaration.head}")
    for group in groups:
        first = group[0]
        if not first.comment[0].startswith("///"):
            continue
        names = dict.fromkeys(f"`{owner}{name_of(each)}`" for each in group)
        yield f"{'####' if owner else '###'} {', '.join(names)}"
        yield "\n".join(["```cpp", *map(signature, group), "```"])
        yield prose(first.comment)
        if re.search(r"^class ", first.head, re.MULTILINE):
            yield from document(first.body, f"{name_of(first)}::")


def main() -> None:
    included = re.findall(r'"topk/DSL/(.*)"', (HEADERS / "DSL.h").read_text())
    print(INTRODUCTION)
    for name in dict.fromkeys([*FIRST, *included]):
        text = (HEADERS / name).read_text()
        summary = text.partition("\n\n")[0].splitlines()
        scope = text.partition("namespace topk::dsl {")[2].rpartition("}")[0]
        scope = re.sub(r"^#(.*\\\n)*.*\n", "", scope, flags=re.MULTILINE)
        print(f"## {name}", prose(summary), *document(scope), sep="\n\n", end="\n\n")


if __name__ == "__main__":
    main()
