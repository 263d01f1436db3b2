"""A loop's logs: one file for each attempt, which is each time that it is started or resumed."""

import os
import time
from collections.abc import Iterable

from loopctl.driver.event_text import lines_for
from loopctl.driver.events import Event
from loopctl.loops.default_places import list_folder
from loopctl.loops.record.store import logs_folder
from loopctl.repository import Repository
from loopctl.system import printable

_MAX_AGENT_BYTES = 32 * 2**20


def log_files(repo: Repository, key: str) -> list[str]:
    """Return the paths of the loop's logs, oldest first."""
    folder = logs_folder(repo, key)
    return [os.path.join(folder, name) for name in list_folder(folder) if name.endswith(".log")]


def begin_attempt(repo: Repository, key: str) -> None:
    folder = logs_folder(repo, key)
    os.makedirs(folder, exist_ok=True)
    number = len(log_files(repo, key)) + 1
    with open(os.path.join(folder, f"{number:05}.log"), "a") as file:
        file.write(f"== Attempt {number}, {time.strftime('%Y-%m-%d %H:%M:%S %Z')} ==\n")


class Log:
    """Appends to the newest attempt's log."""

    def __init__(self, repo: Repository, key: str) -> None:
        files = log_files(repo, key)
        self._path = files[-1] if files else os.devnull
        self._bytes_written = 0

    @property
    def has_room_for_agent(self) -> bool:
        """A large log takes only loopctl's own lines."""
        return self._bytes_written < _MAX_AGENT_BYTES

    def show(self, event: Event) -> None:
        self.write(lines_for(event))

    def write(self, lines: Iterable[str]) -> None:
        for line in lines:
            data = f"{time.strftime('%H:%M:%S')} {printable.line(line)}\n".encode()
            self._bytes_written += len(data)
            try:
                with open(self._path, "ab") as file:
                    file.write(data)
            except OSError:
                pass  # A full disk loses lines, and stops nothing.
