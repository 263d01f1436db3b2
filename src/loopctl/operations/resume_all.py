"""`resume --all`: each loop whose driver died gets a loopctl process of its own."""

import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from loopctl.config import Config
from loopctl.driver.liveness import Drivers
from loopctl.loops.discovery import Entry, find_loops
from loopctl.operations.status import situation_of
from loopctl.repository import Repository


def loops_to_resume(repo: Repository) -> list[Entry]:
    drivers = Drivers(repo)
    return [entry for entry in find_loops(repo) if situation_of(repo, entry, drivers).driver_died]


class Fleet:
    def __init__(
        self, repo: Repository, config: Config, arguments: Sequence[str], on_line: Callable[[str], None]
    ) -> None:
        self._repo, self._config, self._arguments, self._on_line = repo, config, arguments, on_line
        self._children: list[subprocess.Popen[bytes]] = []
        self._stopping = False
        self._lock = threading.Lock()

    def run(self, entries: list[Entry], jobs: int) -> dict[str, int]:
        """Each loop's exit code. Loops that share a worktree go one after the other."""
        lanes: dict[str, list[str]] = {}
        for entry in entries:
            lanes.setdefault(entry.worktree, []).append(entry.id)
        with ThreadPoolExecutor(jobs) as pool:
            futures = [pool.submit(self._run_lane, ids) for ids in lanes.values()]
            try:
                # A signal that lands on another thread is handled only when this one wakes.
                while wait(futures, timeout=0.2).not_done:
                    pass
            except BaseException as error:
                self._pass_on(getattr(error, "signal", 15))
                raise
        return {loop_id: code for future in futures for loop_id, code in future.result().items()}

    def _run_lane(self, ids: list[str]) -> dict[str, int]:
        codes = {}
        for loop_id in ids:
            for _ in range(self._config.error_retries + 1):
                codes[loop_id] = self._run_one(loop_id)
                if codes[loop_id] >= 0:
                    break
                self._on_line(f"{loop_id}: its driver was killed")
        return codes

    def _run_one(self, loop_id: str) -> int:
        argv = (sys.executable, "-P", "-m", "loopctl", "resume", f"--unattended={loop_id}", *self._arguments)
        with self._lock:
            if self._stopping:
                return 0
            pipe, null = subprocess.PIPE, subprocess.DEVNULL
            child = subprocess.Popen(argv, cwd=self._repo.root, stdin=null, stdout=pipe, stderr=subprocess.STDOUT)
            self._children.append(child)
        with child:
            for line in child.stdout or ():
                with self._lock:
                    self._on_line(f"{loop_id}: {line.decode(errors='replace').rstrip()}")
        return child.returncode

    def _pass_on(self, signal_number: int) -> None:
        with self._lock:
            self._stopping = True
            for child in self._children:
                child.send_signal(signal_number)
