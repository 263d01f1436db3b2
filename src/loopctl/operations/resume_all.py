"""`resume --all`: give each loop that may go on unattended a loopctl process of its own."""

import os
import signal
import time
from collections.abc import Callable, Iterable
from enum import StrEnum
from functools import partial

from loopctl.config import Config
from loopctl.driver.agent_choice import with_absolute_program
from loopctl.driver.liveness import Drivers
from loopctl.driver.options import Options
from loopctl.driver.predecessor_text import why_it_waits
from loopctl.errors import EXIT_UNFINISHED, BusyError, NotResumableError
from loopctl.loops.discovery import LoopEntry, find_loops
from loopctl.loops.predecessor import predecessor_of
from loopctl.operations.loop_queue import LoopQueue, in_order
from loopctl.operations.loop_worker import OnLine, Worker
from loopctl.operations.status import present_situation
from loopctl.remote.address import require_remote
from loopctl.repository import Repository
from loopctl.system.locks import Lock
from loopctl.system.signals import Interrupt, signals_raise

_POLL_SECONDS = 0.1
_EXITS_AFTER_SIGNAL = (128 + signal.SIGHUP, 128 + signal.SIGINT, 128 + signal.SIGTERM)


class LoopOutcome(StrEnum):
    DONE = "done"
    UNFINISHED = "unfinished"
    SKIPPED = "skipped"
    ERROR = "error"
    WOULD_RESUME = "would resume"
    # `resume --all --detach` reports these for the loops that go on after it has returned.
    RUNNING = "running"
    QUEUED = "queued"


Outcomes = dict[str, LoopOutcome]


def resume_all(
    repo: Repository,
    config: Config,
    options: Options,
    on_line: OnLine,
    *,
    jobs: int,
    dry_run: bool,
    on_under_way: Callable[[Outcomes], None] | None = None,
) -> Outcomes:
    """`on_under_way` is called once, when every loop that can run by now has launched its agent or ended."""
    drivers = Drivers(repo)
    entries = [entry for entry in find_loops(repo) if present_situation(repo, entry, drivers).may_resume_unattended]
    start_worker = partial(Worker, repo, config, flags_for_each(options), on_line)
    if not options.shares_queue:
        if dry_run:
            return _foreseen_outcomes(repo, entries, on_line)
        return _run_queue(repo, LoopQueue(repo, entries, jobs, start_worker), on_line, on_under_way)

    from loopctl.operations.remote.shared_queue import SharedQueue  # Without --remote, these imports are spared.

    queue = SharedQueue(repo, require_remote(repo, config), entries, jobs, start_worker, on_line)
    if dry_run:
        outcomes = dict.fromkeys(queue.foreseen(), LoopOutcome.WOULD_RESUME)
        outcomes |= _foreseen_outcomes(repo, queue.pending, on_line)
    else:
        # It may stay for hours, and cron must not add another every few minutes.
        with Lock(repo.data("locks", "shared-queue"), "this clone's place at the remote's queue", wait=0):
            outcomes = _run_queue(repo, queue, on_line, on_under_way)
    for loop_id, reason in queue.held_up().items():
        if loop_id not in outcomes:
            on_line(loop_id, reason)
            outcomes[loop_id] = LoopOutcome.SKIPPED
    return outcomes


def _run_queue(
    repo: Repository, queue: LoopQueue, on_line: OnLine, on_under_way: Callable[[Outcomes], None] | None
) -> Outcomes:
    with signals_raise():
        try:
            while queue.advance():
                if on_under_way and queue.is_under_way():
                    on_under_way(_outcomes(queue, not_begun=LoopOutcome.QUEUED))
                    on_under_way = None
                time.sleep(_POLL_SECONDS)
        except BaseException as error:
            queue.stop(error.signal if isinstance(error, Interrupt) else signal.SIGTERM)
            raise
    _say_why_not_begun(repo, queue.pending, on_line)
    return _outcomes(queue, not_begun=LoopOutcome.SKIPPED)


def _outcomes(queue: LoopQueue, *, not_begun: LoopOutcome) -> Outcomes:
    outcomes = {}
    for worker in queue.workers:
        outcomes[worker.entry.id] = LoopOutcome.RUNNING if worker.exit_code is None else outcome_of(worker.exit_code)
    return outcomes | {entry.id: not_begun for entry in queue.pending}


def _foreseen_outcomes(repo: Repository, entries: list[LoopEntry], on_line: OnLine) -> Outcomes:
    ordered, held_up = in_order(repo, entries)
    _say_why_not_begun(repo, held_up, on_line)
    outcomes = {entry.id: LoopOutcome.WOULD_RESUME for entry in ordered}
    return outcomes | {entry.id: LoopOutcome.SKIPPED for entry in held_up}


def _say_why_not_begun(repo: Repository, entries: list[LoopEntry], on_line: OnLine) -> None:
    for entry in entries:
        on_line(entry.id, why_it_waits(predecessor_of(repo, entry.record)))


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
    if options.fallback is not None:
        flags.append(f"--fallback={','.join(options.fallback)}")
    if options.max_usage is not None:
        flags.append(f"--max-usage={(options.max_usage or 1) * 100:.15g}%")
    if options.reviews is not None:
        flags.append(f"--review={options.reviewer}" if options.reviews else "--no-review")
    if options.may_push:
        flags.append("--pr")
    if options.fresh:
        flags.append("--fresh")
    if options.offline:
        flags.append("--offline")
    if options.accept_commands:
        flags.append("--accept-commands")
    if options.arguments is not None:
        flags += ["--", *options.arguments]
    return flags
