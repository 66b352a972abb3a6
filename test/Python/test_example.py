"""The example that decodes from GPT-2."""

import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "decode_gpt2.py"


def test_gpt2_writes_a_text_for_each_seed():
    command = [sys.executable, EXAMPLE, "--tokens", "8", "--seeds", "33", "34", "33"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    first, other, again = (line[4:] for line in done.stdout.splitlines())
    assert first == again != other
