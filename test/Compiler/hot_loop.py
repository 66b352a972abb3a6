"""Checks the loop that makes the one pass, in the PTX on standard input."""

import re
import sys

WIDE_LOAD = re.compile(r"ld\.global\.(v4\.[bu]32|v2\.[bu]64)")


def outer_loops(ptx):
    """The text of each outermost loop, from the comments on its blocks."""
    loops, parents = {}, {}
    for block in re.split(r"^(?=\$L__BB|// %bb\.)", ptx, flags=re.MULTILINE):
        label = re.match(r"\$L__(BB\w+):", block)
        if "Loop Header" in block:
            parent = re.search(r"Parent Loop (BB\w+) Depth=1", block)
            parents[label[1]] = parent[1] if parent else label[1]
            loops.setdefault(label[1], []).append(block)
        elif header := re.search(r"in Loop: Header=(BB\w+)", block):
            loops.setdefault(header[1], []).append(block)
    merged = {}
    for header, blocks in loops.items():
        merged[parents[header]] = merged.get(parents[header], "") + "".join(blocks)
    return merged.values()


hot = [
    text for text in outer_loops(sys.stdin.read()) if len(WIDE_LOAD.findall(text)) > 1
]
assert len(hot) == 1, f"{len(hot)} loops have several 16-byte loads"
assert len(WIDE_LOAD.findall(hot[0])) == hot[0].count("ld.global"), "a narrow load"
assert not re.search(r"\bbar(rier)?\.", hot[0]), "a barrier"
assert ".local" not in hot[0], "local memory"
assert hot[0].count("atom.") == 1, "more than one atomic operation for a batch"
