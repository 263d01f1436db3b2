"""Failures that a person can act on. Scripts rely on each one's `kind` and exit code."""

EXIT_UNFINISHED = 5
"""The exit code when a loop ran and stopped before its end, which is an outcome and no error."""


class LoopctlError(Exception):
    """An error whose `message` gives the cause, and whose `hint` says what to do next."""

    exit_code = 1
    kind = "error"

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class BadFileError(LoopctlError):
    kind = "bad_file"

    def __init__(self, path: str, problem: str, *, line: int | None = None, hint: str = "") -> None:
        location = f"{path}:{line}" if line else path
        super().__init__(f"{location}: {problem}", hint)
        self.path = path
        self.problem = problem
        self.line = line


class UsageError(LoopctlError):
    exit_code = 2
    kind = "usage"


class NotResumableError(LoopctlError):
    exit_code = 3
    kind = "not_resumable"


class BusyError(LoopctlError):
    exit_code = 4
    kind = "busy"


def explained(error: LoopctlError | OSError) -> LoopctlError:
    """Give an error of the operating system a message and a hint, as our own have."""
    if isinstance(error, LoopctlError):
        return error
    import errno  # Hooks import this module, and seldom fail.

    cause = error.strerror or str(error)
    if error.filename:
        cause = f"{error.filename}: {cause}"
    remedy = "Free some disk space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Mend that"
    return LoopctlError(cause, f"{remedy}, then run the command again.")
