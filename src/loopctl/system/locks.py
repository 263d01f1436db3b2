"""Lock files against other loopctl processes. Every wait has a time-out.

A lock file is never deleted, since that would admit a second holder.
"""

import fcntl
import os
import time

from loopctl.errors import BusyError

_POLL_SECONDS = 0.01

_in_hook = False


def lock_without_filelock() -> None:
    """Make this process call `flock` itself, as filelock would. Hooks do so, since its import outlasts a whole hook."""
    global _in_hook
    _in_hook = True


class Lock:
    """A lock for a `with` block. Entering raises BusyError, naming `what`, once `wait` seconds have passed."""

    def __init__(self, path: str, what: str, *, wait: float) -> None:
        self.path = path
        self.what = what
        self.wait = wait
        self.descriptor = -1
        """The open lock file while it is held, for child processes that must hold the lock too."""

    def __enter__(self) -> None:
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        acquired = self._acquire_with_flock() if _in_hook else self._acquire_with_filelock()
        if not acquired:
            raise BusyError(
                f"Another loopctl process holds {self.what}", "Try again when it has finished: `loopctl status`."
            )

    def __exit__(self, *exception: object) -> None:
        if _in_hook:
            # Closing alone would leave the lock with any daemon that inherited the descriptor.
            fcntl.flock(self.descriptor, fcntl.LOCK_UN)
            os.close(self.descriptor)
        else:
            self._file_lock.release()

    def _acquire_with_filelock(self) -> bool:
        import filelock

        self._file_lock = filelock.FileLock(self.path, preserve_lock_file=True, on_acquired=self._keep_descriptor)
        try:
            self._file_lock.acquire(timeout=self.wait, poll_interval=_POLL_SECONDS)
        except filelock.Timeout:
            return False
        return True

    def _keep_descriptor(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def _acquire_with_flock(self) -> bool:
        self.descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o666)
        deadline = time.monotonic() + self.wait
        while True:
            try:
                fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    os.close(self.descriptor)
                    return False
                time.sleep(_POLL_SECONDS)
            else:
                return True
