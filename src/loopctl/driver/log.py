"""One log for each attempt at a loop."""

import os
import time

from loopctl.loops.places import list_folder
from loopctl.loops.record import loop_folder
from loopctl.repository import Repository
from loopctl.system import printable

MAX_AGENT_BYTES = 32 * 2**20
"""Past this a log takes only loopctl's own lines."""


def log_files(repo: Repository, key: str) -> list[str]:
    """Oldest first."""
    folder = loop_folder(repo, key, "logs")
    return [os.path.join(folder, name) for name in list_folder(folder) if name.endswith(".log")]


def begin_attempt(repo: Repository, key: str) -> None:
    os.makedirs(folder := loop_folder(repo, key, "logs"), exist_ok=True)
    number = len(log_files(repo, key)) + 1
    with open(os.path.join(folder, f"{number:05}.log"), "a") as file:
        file.write(f"== Attempt {number}, {time.strftime('%Y-%m-%d %H:%M:%S %Z')} ==\n")


class Log:
    """Appends to the newest attempt's log. A full disk loses lines, and stops nothing."""

    def __init__(self, repo: Repository, key: str) -> None:
        self._path = next(reversed(log_files(repo, key)), os.devnull)
        self.size = 0

    def write(self, line: str) -> None:
        data = f"{time.strftime('%H:%M:%S')} {printable.line(line)}\n".encode()
        self.size += len(data)
        try:
            with open(self._path, "ab") as file:
                file.write(data)
        except OSError:
            pass
