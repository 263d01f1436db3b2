"""File locks. Every wait has a time-out, and a lock file is never deleted: that would admit a second holder."""

import fcntl
import os
import time

from loopctl.errors import BusyError

_POLL_SECONDS = 0.01


class Lock:
    """Use as `with Lock(...)`. Raises BusyError, naming `what`, when `wait` seconds have passed."""

    def __init__(self, path: str, what: str, *, wait: float) -> None:
        self.path = path
        self.what = what
        self.wait = wait

    def __enter__(self) -> None:
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        if not self._acquire():
            raise BusyError(
                f"Another loopctl process holds {self.what}", "Try again when it has finished: `loopctl status`."
            )

    def __exit__(self, *exception: object) -> None:
        self._release()

    def _acquire(self) -> bool:
        import filelock

        self._held = filelock.FileLock(self.path)
        try:
            self._held.acquire(timeout=self.wait, poll_interval=_POLL_SECONDS)
        except filelock.Timeout:
            return False
        return True

    def _release(self) -> None:
        self._held.release()


class HookLock(Lock):
    """The same lock without filelock, whose import takes longer than a whole hook may."""

    def _acquire(self) -> bool:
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

    def _release(self) -> None:
        os.close(self.descriptor)
