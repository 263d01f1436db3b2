"""`resume --all`: give each loop that may go on unattended a loopctl process of its own."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from enum import StrEnum

from loopctl.config import Config
from loopctl.driver.agent_choice import with_absolute_program
from loopctl.driver.liveness import Drivers
from loopctl.driver.options import Options
from loopctl.errors import EXIT_UNFINISHED, BusyError, NotResumableError
from loopctl.loops.discovery import LoopEntry, find_loops
from loopctl.operations.status import present_situation
from loopctl.repository import Repository
from loopctl.system.signals import Interrupt, signals_raise

_POLL_SECONDS = 0.2
_EXITS_AFTER_SIGNAL = (128 + signal.SIGHUP, 128 + signal.SIGINT, 128 + signal.SIGTERM)

OnLine = Callable[[str, str], None]
"""Takes a loop's ID and a line that its process printed."""


class LoopOutcome(StrEnum):
    DONE = "done"
    UNFINISHED = "unfinished"
    SKIPPED = "skipped"
    ERROR = "error"
    WOULD_RESUME = "would resume"


def resume_all(
    repo: Repository, config: Config, options: Options, on_line: OnLine, *, jobs: int, dry_run: bool
) -> dict[str, LoopOutcome]:
    drivers = Drivers(repo)
    entries = [entry for entry in find_loops(repo) if present_situation(repo, entry, drivers).may_resume_unattended]
    if dry_run:
        return {entry.id: LoopOutcome.WOULD_RESUME for entry in entries}
    with signals_raise():
        exit_codes = _Workers(repo, config, flags_for_each(options), on_line).run(entries, jobs)
    return {loop_id: outcome_of(exit_code) for loop_id, exit_code in exit_codes.items()}


def use_remembered_path(entry: LoopEntry) -> None:
    """Put the user's PATH first, or cron's /usr/bin would hide the project's own python or node."""
    paths = (entry.record.grants.search_path, os.environ.get("PATH"))
    os.environ["PATH"] = os.pathsep.join(path for path in paths if path)


def outcome_of(exit_code: int) -> LoopOutcome:
    if exit_code == 0:
        return LoopOutcome.DONE
    if exit_code in (NotResumableError.exit_code, BusyError.exit_code):
        return LoopOutcome.SKIPPED
    if exit_code == EXIT_UNFINISHED or exit_code in _EXITS_AFTER_SIGNAL:
        return LoopOutcome.UNFINISHED
    return LoopOutcome.ERROR


def exit_code_of(outcomes: Iterable[LoopOutcome]) -> int:
    seen = set(outcomes)
    if LoopOutcome.ERROR in seen:
        return 1
    if LoopOutcome.UNFINISHED in seen:
        return EXIT_UNFINISHED
    return 0


def flags_for_each(options: Options) -> list[str]:
    """Return the flags that each loop's own `resume` gets."""
    flags = []
    if options.agent:
        flags.append(f"--agent={options.agent}")
    if options.agent_command:
        flags.append(f"--agent-cmd={with_absolute_program(options.agent_command)}")
    if options.verify is not None:
        flags.append(f"--verify={options.verify}")
    if options.setup is not None:
        flags.append(f"--setup={options.setup}")
    for limit, amount in options.limits.items():
        unit = "s" if limit == "duration" else ""
        flags.append(f"--max-{limit}={amount:.15g}{unit}")
    if options.may_push:
        flags.append("--pr")
    if options.fresh:
        flags.append("--fresh")
    if options.arguments is not None:
        flags += ["--", *options.arguments]
    return flags


class _Workers:
    def __init__(self, repo: Repository, config: Config, flags: list[str], on_line: OnLine) -> None:
        self._repo = repo
        self._config = config
        self._flags = flags
        self._on_line = on_line
        self._children: list[subprocess.Popen[bytes]] = []
        self._stopping = False
        self._lock = threading.Lock()

    def run(self, entries: list[LoopEntry], jobs: int) -> dict[str, int]:
        """Returns each loop's exit code. Loops that share a worktree go one after the other."""
        by_worktree: dict[str, list[str]] = {}
        for entry in entries:
            by_worktree.setdefault(entry.worktree, []).append(entry.id)
        with ThreadPoolExecutor(jobs) as pool:
            futures = [pool.submit(self._run_in_turn, loop_ids) for loop_ids in by_worktree.values()]
            try:
                # A signal that lands on another thread is handled only when this one wakes.
                while wait(futures, timeout=_POLL_SECONDS).not_done:
                    pass
            except BaseException as error:
                self._stop_all(error.signal if isinstance(error, Interrupt) else signal.SIGTERM)
                raise
        exit_codes: dict[str, int] = {}
        for future in futures:
            exit_codes |= future.result()
        return exit_codes

    def _run_in_turn(self, loop_ids: list[str]) -> dict[str, int]:
        return {loop_id: self._run_until_it_exits(loop_id) for loop_id in loop_ids}

    def _run_until_it_exits(self, loop_id: str) -> int:
        """A driver that was killed is started again, a few times."""
        for _ in range(self._config.error_retries + 1):
            exit_code = self._run_once(loop_id)
            if exit_code >= 0:
                break
            self._on_line(loop_id, "its driver was killed")
        return exit_code

    def _run_once(self, loop_id: str) -> int:
        argv = (sys.executable, "-P", "-m", "loopctl", "resume", f"--unattended={loop_id}", *self._flags)
        with self._lock:
            if self._stopping:
                return 0
            child = subprocess.Popen(
                argv, cwd=self._repo.root, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            self._children.append(child)
        with child:
            assert child.stdout
            for line in child.stdout:
                with self._lock:
                    self._on_line(loop_id, line.decode(errors="replace").rstrip())
        return child.returncode

    def _stop_all(self, number: signal.Signals) -> None:
        with self._lock:
            self._stopping = True
            for child in self._children:
                child.send_signal(number)
