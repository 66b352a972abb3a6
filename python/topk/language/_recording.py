"""The recording that this thread is making, and the user's line that it is at."""

import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

from .._errors import Error, ProgramError
from .._runtime import lock
from ._declarations import Declarations

Line = tuple[str, int]

_OWN_PACKAGES = ("topk.language", "topk._jit")


@dataclass
class Recording:
    calls: Any
    """The module topk._recorder."""
    code: CodeType
    """Of the function that is being recorded."""
    caller: FrameType
    """The frame that started the recording. What lies beyond is not the program."""
    declarations: Declarations = field(default_factory=Declarations)
    depth: int = 0
    """The branches, loops and functions of an entry that are open."""

    def locate(self) -> Line:
        """The innermost line of the user's, or else the function's first."""
        code, number = self.code, self.code.co_firstlineno
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame is not self.caller:
            if frame.f_globals.get("__package__") not in _OWN_PACKAGES:
                code, number = frame.f_code, frame.f_lineno or 0
                break
            frame = frame.f_back
        return code.co_filename.encode(errors="backslashreplace").decode(), number


class _Thread(threading.local):
    recording: Recording | None = None


_thread = _Thread()


def is_recording() -> bool:
    return _thread.recording is not None


def current() -> Recording:
    if _thread.recording is None:
        raise ProgramError(
            "topk.language and its values can be used only while a function under "
            "@topk.jit is being called"
        )
    return _thread.recording


def calls() -> Any:  # noqa: ANN401
    """The recorder's calls, which are those of C++."""
    return current().calls


def record(name: str, code: CodeType, body: Callable[[], None]) -> str:
    """Runs `body`, and returns the text of the program that it has recorded."""
    try:
        with lock:
            from .. import _recorder
    except ImportError as error:
        raise Error(f"topk.jit cannot load the topk compiler: {error}") from None
    recording = Recording(_recorder, code, sys._getframe())
    outer, _thread.recording = _thread.recording, recording
    try:
        return _recorder.record(name, body, recording.locate)
    finally:
        _thread.recording = outer
