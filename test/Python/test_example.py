"""The example that decodes from GPT-2."""

import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "decode_gpt2.py"


def test_gpt2_gives_the_tokens_of_a_stable_sort():
    command = [sys.executable, EXAMPLE, "--tokens", "8"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "A stable sort gives the same 8 tokens" in done.stdout
