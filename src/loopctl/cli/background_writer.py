"""Write to a terminal or pipe from a thread, so that a reader who stalls holds up nothing else."""

import os
import select
import signal
import threading
from collections import deque
from typing import NamedTuple

_MAX_BACKLOG_BYTES = 4 * 2**20
_BYTES_PER_ENTRY = 128
"""About what Python needs to keep an entry, beside its text."""


class _Entry(NamedTuple):
    data: bytes
    is_result: bool


class BackgroundWriter:
    """Writes in the order given. When too much waits, the oldest commentary is dropped, and a result never is."""

    def __init__(self, descriptor: int) -> None:
        self.failure: OSError | None = None
        """Why a result could not be written, if one could not."""
        self._descriptor = descriptor
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        self._backlog: deque[_Entry] = deque()
        self._backlog_bytes = 0
        self._overdue_results: list[_Entry] = []
        """The results from the part of the backlog that was dropped."""
        self._dropped_lines = 0
        self._is_writing = False
        threading.Thread(target=self._write_forever, daemon=True).start()

    def write(self, data: bytes, *, is_result: bool) -> None:
        with self._lock:
            while self._backlog_bytes > _MAX_BACKLOG_BYTES:
                self._drop_oldest()
            self._backlog.append(_Entry(data, is_result))
            self._backlog_bytes += len(data) + _BYTES_PER_ENTRY
            self._changed.notify_all()

    def wait_until_written(self, seconds: float | None) -> bool:
        """Return whether all was written in that time."""
        with self._lock:
            return self._changed.wait_for(lambda: not self._backlog and not self._is_writing, seconds)

    def _drop_oldest(self) -> None:
        oldest = self._backlog.popleft()
        self._backlog_bytes -= len(oldest.data) + _BYTES_PER_ENTRY
        if oldest.is_result:
            self._overdue_results.append(oldest)
        else:
            self._dropped_lines += oldest.data.count(b"\n")

    def _write_forever(self) -> None:
        # Python handles signals in the main thread, and one that was delivered here would not wake it.
        signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
        while True:
            entries = self._take_all()
            try:
                self._write_whole(b"".join(entry.data for entry in entries))
            except OSError as error:
                if any(entry.is_result for entry in entries):
                    self.failure = error
            with self._lock:
                self._is_writing = False
                self._changed.notify_all()

    def _take_all(self) -> list[_Entry]:
        with self._lock:
            self._changed.wait_for(lambda: self._backlog)
            entries = self._overdue_results
            if self._dropped_lines:
                notice = f"[{self._dropped_lines} lines were not read in time and are left out; see `loopctl logs`]\n"
                entries.append(_Entry(notice.encode(), is_result=False))
            entries += self._backlog
            self._backlog.clear()
            self._backlog_bytes = 0
            self._overdue_results = []
            self._dropped_lines = 0
            self._is_writing = True
        return entries

    def _write_whole(self, data: bytes) -> None:
        unwritten = memoryview(data)
        while unwritten:
            try:
                unwritten = unwritten[os.write(self._descriptor, unwritten) :]
            except BlockingIOError:
                # Another program that shares the descriptor has made it non-blocking, as Node does.
                select.select([], [self._descriptor], [])
