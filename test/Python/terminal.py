"""A process that believes that a person is watching."""

import os
import pty
import select
import signal
import subprocess
import time


class Terminal:
    """Runs a command with a terminal as all three of its streams."""

    def __init__(self, *arguments):
        self.screen, device = pty.openpty()
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], device)
        self.process = subprocess.Popen(
            arguments,
            # A job in the background inherits that Ctrl-C is ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **streams,
        )
        os.close(device)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.screen)

    def wait_for(self, text):
        shown = b""
        deadline = time.monotonic() + 30
        while text.encode() not in shown:
            assert time.monotonic() < deadline, shown
            assert select.select([self.screen], [], [], 30)[0], shown
            shown += os.read(self.screen, 4096)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(timeout=1) == -signal.SIGINT
