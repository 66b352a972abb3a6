"""The pages' Python runs as it stands."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/jit.md"])
def test_a_pages_blocks_run_in_order(page, capsys):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert blocks
    scope = {"__name__": "__main__"}
    for block in blocks:
        exec(block, scope)
        printed = re.findall(r"^print\(.*# (.*)", block, re.M)
        assert capsys.readouterr().out.splitlines() == printed
