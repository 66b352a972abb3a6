"""Checks the loop that makes the one pass, in the PTX on standard input.

The argument is a file with the plan that `topk explain` printed for the kernel.
"""

import re
import sys
from pathlib import Path

loads = int(re.search(r"loads in flight +(\d)", Path(sys.argv[1]).read_text())[1])
assert loads >= 2, "a single load in flight"
lines = [line.strip() for line in sys.stdin]
labels = {line[:-1]: i for i, line in enumerate(lines) if line.endswith(":")}


def successors(i):
    if branch := re.search(r"\bbra(?:\.uni)?\s+(\S+);", lines[i]):
        yield labels[branch[1]]
    if not lines[i].startswith(("bra", "ret")) and i + 1 < len(lines):
        yield i + 1


edges = [(i, j) for i in range(len(lines)) for j in successors(i)]


def reachable(start, edges):
    following = {}
    for i, j in edges:
        following.setdefault(i, []).append(j)
    seen, pending = set(), [start]
    while pending:
        fresh = set(following.get(pending.pop(), [])) - seen
        seen |= fresh
        pending += fresh
    return seen


def loop_around(i):
    return frozenset(reachable(i, edges) & reachable(i, [edge[::-1] for edge in edges]))


wide = {
    i for i, line in enumerate(lines) if re.search(r"ld\.global\.v(4.b32|2.b64)", line)
}
loops = [loop for loop in set(map(loop_around, wide)) if len(loop & wide) == loads]
assert loops, f"no loop has {loads} 16-byte loads"
# The others recover from a bad guess, and so come after it.
hot = max(loops, key=lambda loop: len(reachable(min(loop), edges)))
text = "\n".join(lines[i] for i in hot)
assert text.count("ld.global") == len(hot & wide), "a narrow load"
assert not re.search(r"\bbar(rier)?\.", text), "a barrier"
assert ".local" not in text, "local memory"
assert text.count("atom.") == 1, "more than one atomic operation for a batch"
