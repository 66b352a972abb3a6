"""What `Kernel.explain` gives, from the `topk explain` command."""

import subprocess
from pathlib import Path
from typing import Literal

from .._errors import Error


class Explanation:
    """How a call would run. Printing it shows all three parts.

    Attributes:
        plan: The program's arguments, and the threads and memory that the shape gets.
        reads: How often the kernel reads each row, and for which of your lines.
        ir: The program in the topk dialect, with its schedule.
    """

    def __init__(self, _text: str, _flags: list[str], /) -> None:
        self._text, self._flags = _text, _flags
        self.plan, _, self.reads = self._run().partition("\n\n")
        self.ir = self.emit("topk")

    def _run(self, *flags: str) -> str:
        command = Path(__file__).parents[1] / "bin" / "topk"
        done = subprocess.run(
            [command, "explain", "-", *self._flags, *flags],
            input=self._text,
            capture_output=True,
            encoding="utf-8",
        )
        if done.returncode != 0:
            raise Error(done.stderr.removeprefix("topk: error: ").rstrip())
        return done.stdout.rstrip()

    def emit(self, stage: Literal["topk", "simt", "nvvm", "llvm", "ptx"]) -> str:
        """The kernel at a stage of its compilation. A CPU's "ptx" is its assembly."""
        return self._run(f"--emit={stage}")

    def __repr__(self) -> str:
        return f"{self.plan}\n\n{self.reads}\n\n{self.ir}"
