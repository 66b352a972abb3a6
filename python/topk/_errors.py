"""The exceptions for all but bad arguments, which raise ValueError or TypeError."""


class Error(RuntimeError):
    """A driver, a GPU or a library is missing or has failed, or a program is wrong."""


class NotPreparedError(Error):
    """A call after `freeze` needs a kernel that is not loaded."""


class ContextLostError(Error):
    """A fault has lost the CUDA context. The process must restart."""


class ProgramError(Error):
    """A function under `jit` has a mistake. The message begins with its line."""
