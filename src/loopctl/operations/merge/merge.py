"""Land a loop's work: commit what is left, bring the base in, verify the result, and only then move the base."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.driver import events
from loopctl.driver.conflict_turn import take_conflict_turn
from loopctl.driver.ending import Stopped
from loopctl.driver.ensure_worktree import ensure_folder, set_up_worktree
from loopctl.driver.event_listener import Listener
from loopctl.driver.lease import Lease
from loopctl.driver.log import begin_attempt
from loopctl.driver.release import end_started_processes, report_left_running
from loopctl.driver.remote_lease import keeping_lease_if_published
from loopctl.driver.remote_watch import pause_while_lapsed, renew
from loopctl.driver.run import Run
from loopctl.driver.turn_hooks import HookCommands
from loopctl.driver.user_commands import run_user_command
from loopctl.errors import BusyError, LoopctlError
from loopctl.loops.base import tip_of
from loopctl.loops.discovery import LoopEntry, find_loop, find_loops
from loopctl.loops.locked_editing import editing_record
from loopctl.loops.selection import NoLoopError
from loopctl.loops.untrusted_values import fold
from loopctl.operations.clean import apply_clean
from loopctl.operations.clean_plan import Kept, plan_clean
from loopctl.operations.merge import submodules
from loopctl.operations.merge.bring_in import AskAgent, bring_base_in, conclude_merge
from loopctl.operations.merge.commit_leftovers import commit_edits_of_commands, commit_leftovers
from loopctl.operations.merge.conflicts import with_markers
from loopctl.operations.merge.landing_commit import merge_commit, note_squash_on_branch, squash_commit
from loopctl.operations.merge.move_base import move_base, take_back_unfinished_move
from loopctl.operations.merge.not_merged import NotMergedError, Why
from loopctl.operations.merge.plan import MergeOptions, MergePlan, plan_merge
from loopctl.operations.merge.workbench import Workbench
from loopctl.repository import Repository
from loopctl.system.locks import Lock
from loopctl.system.process_identity import RUN_MARK
from loopctl.system.signals import signals_raise
from loopctl.worktrees.repair.repair import repair

_ROUNDS = 3
"""How often the base is brought in and tested, should it move each time."""
_QUEUE_SECONDS = 4 * 3600
_LINES_SHOWN = 20


@dataclass(frozen=True)
class Merged:
    plan: MergePlan
    commit: str
    """The one that the base was moved to. It is empty if there was nothing to land."""
    cleaned: bool = False
    kept: list[Kept] = field(default_factory=list)
    """What cleaning up had to leave."""


def merge(
    repo: Repository,
    config: Config,
    chosen: LoopEntry,
    options: MergeOptions,
    listener: Listener,
    hook_commands: HookCommands,
) -> Merged:
    with signals_raise(), Lease(repo, chosen) as lease, _turn_to_merge(repo, listener) as lock:
        keeper = lease.extend_to(keeping_lease_if_published(repo, config, chosen, listener, offline=options.offline))
        take_back_unfinished_move(repo, config)
        plan = _plan_in_sound_worktree(repo, config, chosen, options, listener)
        commit = ""
        if plan.has_work:
            bench = _open_workbench(repo, config, plan, listener, lock)
            bench.run.keeper = keeper
            commit = _land_and_log(bench, plan, options, hook_commands)
        if options.into:
            # `status` and `clean` ask of the base whether the work has landed.
            with editing_record(repo, chosen.record.key) as record:
                record.grant(record.grants._replace(base_branch=plan.base))
    merged = Merged(plan, commit)
    return _clean_up(repo, config, merged) if plan.cleans_up else merged


@contextmanager
def _turn_to_merge(repo: Repository, listener: Listener) -> Iterator[int]:
    """Wait for other merges, each of which would make this one's test run void. Gives the lock's descriptor."""
    lock = Lock(repo.data("locks", "merge"), "the right to merge", wait=0)
    with ExitStack() as held:
        try:
            held.enter_context(lock)
        except BusyError:
            listener.show(events.WaitingForOtherMerge())
            lock.wait = _QUEUE_SECONDS
            held.enter_context(lock)
        yield lock.descriptor


def _plan_in_sound_worktree(
    repo: Repository, config: Config, chosen: LoopEntry, options: MergeOptions, listener: Listener
) -> MergePlan:
    """Plan again, since things may have changed while the user read the plan or the merge waited."""
    entry = _read_again(repo, chosen)
    plan = plan_merge(repo, config, entry, options)
    end_started_processes(entry.record)
    if not plan.repair:
        return plan
    receipt = repair(repo, config, plan.repair, progress=lambda text: listener.show(events.RepairProgressed(text)))
    listener.show(events.WorktreeRepaired(receipt))
    with editing_record(repo, entry.record.key) as record:
        record.require_set_up()
    plan = plan_merge(repo, config, _read_again(repo, chosen), options)
    if plan.repair:
        raise LoopctlError(f"The worktree of {entry.id} has moved to {receipt.path}", "`loopctl resume` notes that.")
    return plan


def _read_again(repo: Repository, chosen: LoopEntry) -> LoopEntry:
    entry = find_loop(repo, chosen.record.key)
    if entry is None:
        raise NoLoopError(f"Loop {chosen.id} has just been removed", "See `loopctl status`.")
    return entry


def _open_workbench(repo: Repository, config: Config, plan: MergePlan, listener: Listener, lock: int) -> Workbench:
    with editing_record(repo, plan.entry.record.key) as record:
        if plan.entry.loop:
            record.observe(plan.entry.loop)
        mark = record.mark_for_commands(os.urandom(8).hex())
    begin_attempt(repo, record.key)
    run = Run(repo, config, record, listener)
    return Workbench(run, WorktreeStore(repo, run.worktree).worktree_git(), plan.branch, plan.base, lock, mark)


def _land_and_log(bench: Workbench, plan: MergePlan, options: MergeOptions, hook_commands: HookCommands) -> str:
    run = bench.run
    ask_agent = partial(take_conflict_turn, run, bench.base, options.advice, bench.mark, hook_commands)
    try:
        commit = _land(bench, plan, options, ask_agent)
    except Stopped as stopped:
        raise NotMergedError(
            Why.REFUSED, f"Not merged: {stopped.ending.reason}", "Mend that, then merge again."
        ) from None
    except LoopctlError as error:
        run.log.write(f"Not merged: {error.message}".split("\n"))
        raise
    finally:
        report_left_running(run)
    run.log.write([f"Merged into {bench.base} at {commit}" if commit else f"{bench.base} has all of this work"])
    return commit


def _land(bench: Workbench, plan: MergePlan, options: MergeOptions, ask_agent: AskAgent) -> str:
    """Return the commit that the base was moved to, or nothing if the work would not change it."""
    bench.run.checkpoint("merge")
    if bench.is_merging:
        conclude_merge(bench, ask_agent)
    commit_leftovers(bench)
    for _ in range(_ROUNDS):
        base_tip = tip_of(bench.run.repo, bench.base)
        tip_before = bench.head
        if not bench.git.is_ancestor(base_tip, "HEAD"):
            bring_base_in(bench, base_tip, ask_agent)
            commit_leftovers(bench)
        _refuse_conflict_markers(bench, base_tip)
        if options.squash and bench.git.ask("diff-tree", "--quiet", base_tip, "HEAD") is not None:
            return ""
        landing = _tested_commit(bench, plan, options, base_tip, tip_before)
        if plan.verify and commit_edits_of_commands(bench):
            # Once is enough: a command that edits files each time writes reports, and would never let the work land.
            landing = _tested_commit(bench, plan, options, base_tip, tip_before)
        renew(bench.run, insists=True)
        if move_base(bench, base_tip, landing):
            if options.squash and not plan.cleans_up:
                note_squash_on_branch(bench, landing)
            return landing
        bench.run.emit(events.BaseMovedMeanwhile(bench.base))
    raise NotMergedError(
        Why.BASE_KEPT_MOVING,
        f"{bench.base} moved during each of {_ROUNDS} test runs",
        f"Run `loopctl merge {bench.name}` again once it rests.",
    )


def _tested_commit(bench: Workbench, plan: MergePlan, options: MergeOptions, base_tip: str, tip_before: str) -> str:
    if options.squash:
        landing = squash_commit(bench, plan.entry, base_tip)
    else:
        landing = merge_commit(bench, plan.entry, base_tip, tip_before)
    _verify(bench, plan)
    return landing


def _refuse_conflict_markers(bench: Workbench, base_tip: str) -> None:
    if paths := with_markers(bench, base_tip):
        raise NotMergedError(
            Why.CONFLICT,
            f"A merge left conflict markers in {', '.join(paths)}",
            f"Remove them in {bench.run.worktree}, or have the agent do it: `loopctl resume {bench.name} -m MESSAGE`.",
        )


def _verify(bench: Workbench, plan: MergePlan) -> None:
    run = bench.run
    tested = bench.head
    submodules.follow_pointers(bench)
    if plan.verify:
        set_up_worktree(run)
    for command, step_name in plan.verify.items():
        run.emit(events.VerifyBegan(command))
        environment = {**run.environment(), RUN_MARK: bench.mark, "LOOPCTL_STEP": step_name}
        failure = run_user_command(
            command, ensure_folder(run), environment, run.config.command_seconds, lambda: pause_while_lapsed(run)
        )
        if failure:
            run.emit(events.CommandFailed(failure.last_lines(_LINES_SHOWN)))
            raise NotMergedError(
                Why.VERIFY_FAILED,
                f"`{fold(command)}` failed with {failure.how} on the merged work, so {bench.base} is as it was",
                f"Have the agent mend it with `loopctl resume {bench.name} -m MESSAGE`, then merge again.",
            )
    if bench.head != tested:
        message = f"{bench.branch} moved while it was being tested, so {bench.base} is as it was"
        raise NotMergedError(Why.REFUSED, message, f"Run `loopctl merge {bench.name}` again.")


def _clean_up(repo: Repository, config: Config, merged: Merged) -> Merged:
    """The work has landed, so nothing that goes wrong here is the merge's failure."""
    entry = merged.plan.entry
    try:
        plan = plan_clean(repo, config, find_loops(repo), [_read_again(repo, entry)])
        kept = [*plan.kept, *apply_clean(repo, config, plan)]
    except (LoopctlError, OSError) as error:
        kept = [Kept(entry.id, str(error))]
    return replace(merged, cleaned=find_loop(repo, entry.record.key) is None, kept=kept)
