"""One loop's own loopctl process under `resume --all`, and the thread that passes its lines on."""

import signal
import subprocess
import sys
import threading
from collections.abc import Callable

from loopctl.config import Config
from loopctl.driver.liveness import live_loopctl
from loopctl.errors import LoopctlError, explained
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.record.holder import OurProcess
from loopctl.loops.record.store import load_record
from loopctl.remote.card import Card
from loopctl.remote.link import linked_keys
from loopctl.repository import Repository

OnLine = Callable[[str, str], None]
"""Takes a loop's ID and a line that its process printed."""


class Worker:
    """It starts at once."""

    def __init__(
        self,
        repo: Repository,
        config: Config,
        flags: list[str],
        on_line: OnLine,
        entry: LoopEntry,
        card: Card | None = None,
    ) -> None:
        """With `card`, the loop is the remote's, and `entry` has only its name."""
        self.entry = entry
        self.exit_code: int | None = None
        self._repo = repo
        self._tries = config.error_retries + 1
        self._card = card
        which = [f"--unattended={card.id}", f"--free-at={card.commit}"] if card else [f"--unattended={entry.id}"]
        self._argv = (sys.executable, "-P", "-m", "loopctl", "resume", *which, *flags)
        self._on_line = on_line
        self._child: subprocess.Popen[bytes] | None = None
        self._is_stopping = False
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def is_under_way(self, *, may_wait: bool) -> bool:
        """Whether the process has launched the agent or waits out a limit, or with `may_wait` at least holds it."""
        key = linked_keys(self._repo).get(self._card.id) if self._card else self.entry.record.key
        if not key:
            return False
        try:
            record = load_record(self._repo, key)
        except LoopctlError:
            return False  # The process meets the same error, and ends with it.
        driver = live_loopctl(record)
        if driver is None or self._child is None or driver.pid != self._child.pid:
            return False
        has_launched = isinstance(record.holder, OurProcess) and bool(record.holder.child)
        return may_wait or has_launched or bool(record.progress.waiting_until)

    def send_stop(self, number: signal.Signals) -> None:
        with self._lock:
            self._is_stopping = True
            if self._child:
                self._child.send_signal(number)

    def join(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        exit_code = LoopctlError.exit_code
        try:
            exit_code = self._run_until_it_exits()
        except OSError as error:
            self._on_line(self.entry.id, f"Error: {explained(error).message}")
        finally:
            self.exit_code = exit_code

    def _run_until_it_exits(self) -> int:
        """A driver that was killed is started again, a few times."""
        for _ in range(self._tries):
            exit_code = self._run_once()
            if exit_code >= 0:
                break
            self._on_line(self.entry.id, "its driver was killed")
        return exit_code

    def _run_once(self) -> int:
        with self._lock:
            if self._is_stopping:
                return 0
            self._child = child = subprocess.Popen(
                self._argv,
                cwd=self._repo.root,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        with child:
            assert child.stdout
            for line in child.stdout:
                self._on_line(self.entry.id, line.decode(errors="replace").rstrip())
        return child.returncode
