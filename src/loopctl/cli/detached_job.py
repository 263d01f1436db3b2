"""`--detach`, as the detached process sees it: run as usual, and let go of the terminal once the loop is under way."""

import faulthandler
import os
import sys
import threading
import traceback
from contextlib import suppress
from typing import TYPE_CHECKING

from loopctl.agents.registry import AGENT_NAMES
from loopctl.cli import output
from loopctl.cli.detach import CATCH_UP_SECONDS, Job, UnderWay
from loopctl.cli.render.detached import all_under_way, loop_ended_at_once, loop_under_way
from loopctl.cli.render.progress import Terminal
from loopctl.cli.render.resume_all import show_line_of_loop, show_outcomes
from loopctl.cli.run_loop import announcement, drive, exit_code_after, report_plan, show_ending
from loopctl.config import Config, load_config
from loopctl.driver import events
from loopctl.driver.log import Log, log_files
from loopctl.errors import LoopctlError, UsageError
from loopctl.loops.discovery import find_loop
from loopctl.loops.model import Stop
from loopctl.loops.selection import NoLoopError
from loopctl.operations.resume_all import Outcomes, resume_all
from loopctl.operations.resume_plan import ResumePlan
from loopctl.repository import Repository, find_repository
from loopctl.worktrees.repair.receipt import Receipt

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_FIRST_SECONDS = 2.0
"""An agent that can't be run, or refuses its flags or its key, mostly says so within this time."""
_FAILED_STARTS = (Stop.ERROR, Stop.FAILED, Stop.STALLED, Stop.INTERRUPTED, Stop.PAUSED, Stop.CANCELLED)
_LOG_OF_ALL = "resume-all.log"


def do_detached_job(descriptor: int) -> int:
    from multiprocessing.connection import Connection

    try:
        os.set_inheritable(descriptor, False)  # The typed command takes its closing for our end.
        connection: Connection[UnderWay, Job] = Connection(descriptor)
        job = connection.recv()
    except (OSError, EOFError, ValueError):
        raise UsageError("--detached is for loopctl's own use", "Did you mean --detach?") from None
    repo = find_repository(job.directory)
    config = load_config(repo, AGENT_NAMES)
    caller = _Caller(repo, connection)
    if job.key:
        return _run_one(repo, config, job, caller)
    return _run_all(repo, config, job, caller)


class _Caller:
    """The command that the user typed, which waits for us."""

    def __init__(self, repo: Repository, connection: "Connection[UnderWay, Job]") -> None:
        self.has_left = False
        self._repo = repo
        self._connection = connection
        self._lock = threading.Lock()

    def let_go(self, under_way: UnderWay, log: str) -> None:
        """From now on errors go to `log`, and with them the traceback of a crash."""
        with self._lock:
            if self.has_left:
                return
            self.has_left = True
            output.wait_until_written(CATCH_UP_SECONDS)
            _redirect_output(log)
            faulthandler.enable()
            os.chdir(self._repo.root)  # The user may stand in a worktree that is about to be cleaned.
            with self._connection, suppress(OSError):  # Its terminal may have been closed meanwhile.
                self._connection.send(under_way)


def _redirect_output(path: str) -> None:
    try:
        target = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
    except OSError:
        target = os.open(os.devnull, os.O_WRONLY)  # A full disk loses lines, and stops nothing.
    os.dup2(target, sys.stdout.fileno())
    os.dup2(target, sys.stderr.fileno())
    os.close(target)


class _TerminalUntilUnderWay(Terminal):
    def __init__(self, repo: Repository, job: Job, caller: _Caller) -> None:
        super().__init__(announcement(job.options), as_json=job.as_json)
        self._repo = repo
        self._job = job
        self._caller = caller
        self._plan: ResumePlan | None = None
        self._repairs: list[Receipt] = []
        self._has_begun = False
        self._timer = threading.Timer(_FIRST_SECONDS, self._let_go)
        self._timer.daemon = True

    def report(self, plan: ResumePlan) -> list[str]:
        self._plan = plan
        return report_plan(self._repo, self._job.options, plan, as_json=self._job.as_json)

    def show(self, event: events.Event) -> None:
        if self._caller.has_left:
            return
        super().show(event)
        match event:
            case events.WorktreeRepaired(receipt):
                self._repairs.append(receipt)
            case events.AwaitsPredecessor():
                self._let_go(is_waiting=True)
            case events.WaitBegan() if not self._has_begun:
                self._let_go(is_waiting=True)
            case events.TurnBegan() if not self._has_begun:
                self._has_begun = True
                self._timer.start()
            case events.Released(ending) if ending.why in _FAILED_STARTS:
                self.stop_timer()
            case events.Released(ending) if self._has_begun:
                assert self._plan
                self._caller.let_go(loop_ended_at_once(self._plan, self._repairs, ending), self._log())

    def stop_timer(self) -> None:
        self._timer.cancel()
        if self._has_begun:
            self._timer.join()

    def _let_go(self, *, is_waiting: bool = False) -> None:
        assert self._plan
        self._caller.let_go(loop_under_way(self._plan, self._repairs, is_waiting=is_waiting), self._log())

    def _log(self) -> str:
        logs = log_files(self._repo, self._job.key)
        return logs[-1] if logs else os.devnull


def _run_one(repo: Repository, config: Config, job: Job, caller: _Caller) -> int:
    entry = find_loop(repo, job.key)
    if entry is None:
        raise NoLoopError("The loop has just been removed", "See `loopctl status`.")
    terminal = _TerminalUntilUnderWay(repo, job, caller)
    try:
        resumed = drive(repo, config, entry, job.options, terminal, terminal.report)
    except (LoopctlError, OSError):
        raise
    except Exception:
        if not caller.has_left:
            # The traceback goes to a terminal that may be closed by now.
            Log(repo, job.key).write(traceback.format_exc().splitlines())
        raise
    finally:
        terminal.stop_timer()
    if caller.has_left:
        return exit_code_after(resumed.outcome)  # The log says already how it ended.
    return show_ending(repo, resumed, job.options, as_json=job.as_json)


def _run_all(repo: Repository, config: Config, job: Job, caller: _Caller) -> int:
    log = repo.data(_LOG_OF_ALL)

    def on_line(loop_id: str, line: str) -> None:
        # Each loop's own log has its agent's lines, which are the indented ones.
        if not caller.has_left or not line.startswith(" "):
            show_line_of_loop(loop_id, line)

    def on_under_way(outcomes: Outcomes) -> None:
        with suppress(FileNotFoundError):
            os.unlink(log)
        caller.let_go(all_under_way(outcomes, repo.shown(log)), log)

    outcomes = resume_all(repo, config, job.options, on_line, jobs=job.jobs, dry_run=False, on_under_way=on_under_way)
    return show_outcomes(outcomes, dry_run=False, as_json=job.as_json)
