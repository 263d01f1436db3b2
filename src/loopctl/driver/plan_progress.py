"""Write a loop's progress into the worktree's copy of its plan, and commit that on the loop's branch."""

import os

from loopctl.driver import events
from loopctl.driver.run import Run
from loopctl.errors import BadFileError
from loopctl.git.program import GitError, GitProcess, clean_environment, run_git, try_git
from loopctl.loops.live_plan.copies import Copy, keep_copy, read_copy
from loopctl.loops.live_plan.present_plan import plan_path
from loopctl.loops.live_plan.ticking import count_unknown_tasks, up_to_date
from loopctl.loops.locked_editing import reread
from loopctl.loops.model import TurnResult
from loopctl.loops.planned_tasks import PlannedTask
from loopctl.loops.plans.reader import plan_in
from loopctl.repository import real_path
from loopctl.system.atomic_files import write_atomic
from loopctl.system.printable import line
from loopctl.system.text_files import TextFile, read_text, read_undecoded

_COMMIT_SECONDS = 60
"""Signing a commit may wait for a passphrase that nobody is there to give."""


def write_progress(run: Run, *, finishing: str = "") -> None:
    """`finishing` names a step that counts as complete already: like its work, its tick is saved before the state.

    A failure is reported and stops no work, and the next call makes up for it.
    """
    followed = read_copy(run.repo, run.record.key, Copy.FOLLOWED)
    if not run.config.tick_plan or not followed:
        return
    plan_name = run.record.grants.plan_in_checkout
    try:
        if _has_tracked_copy(run):
            _tick_and_commit(run, followed, finishing)
        elif read_copy(run.repo, run.record.key, Copy.CARRIED):
            run.emit_once(events.ProgressNotWritten(plan_name, "the worktree's copy was moved or deleted"))
    except BadFileError as error:
        run.emit_once(events.ProgressNotWritten(plan_name, f"the worktree's copy {error.problem}"))
    except (GitError, OSError) as error:
        run.emit_once(events.ProgressNotWritten(plan_name, str(error)))


def _tick_and_commit(run: Run, users: bytes, finishing: str) -> None:
    plan_name = run.record.grants.plan_in_checkout
    if not plan_in(TextFile(plan_name, users)).can_tick:
        return
    loop = reread(run.repo, run.record)
    subject = f"Bring {plan_name} up to date"
    if finishing:
        loop.complete_step(TurnResult("", {}))  # In memory only.
    known = loop.planned_tasks()
    for task in known:
        if task.step_name == finishing and task.is_done_as_worded:
            subject = f'Tick off "{task.name}" in {plan_name}'

    was_changed = _update_copy(run, known, users)
    # After a kill, the tick may be in the file and not yet in a commit.
    if was_changed or finishing:
        _commit(run, subject)
    if finishing and (count := count_unknown_tasks(read_text(copy_in_worktree(run)), known)):
        run.emit_once(events.AgentAddedTasks(plan_name, count))


def copy_in_worktree(run: Run) -> str:
    """Return the path of the worktree's own copy of the plan, if it has one. A link could lead to the user's."""
    path = os.path.join(run.worktree, run.record.grants.plan_in_checkout)
    is_its_own = os.path.isfile(path) and real_path(path) == path and path != plan_path(run.repo, run.record)
    return path if is_its_own else ""


def _has_tracked_copy(run: Run) -> bool:
    return bool(copy_in_worktree(run) and try_git(run.worktree, "ls-files", "--", _pathspec(run)))


def _pathspec(run: Run) -> str:
    return f":(literal){run.record.grants.plan_in_checkout}"


def _update_copy(run: Run, known: list[PlannedTask], users: bytes) -> bool:
    path = copy_in_worktree(run)
    before = read_undecoded(path)
    common = read_copy(run.repo, run.record.key, Copy.CARRIED) or _as_at_branch_point(run) or before
    after = up_to_date(path, known, in_worktree=before, users=users, common=common)
    if after != before:
        write_atomic(path, after)
    if users != common:
        run.emit_once(events.PlanEditsCarried(run.record.grants.plan_in_checkout, run.record.seen.branch))
    keep_copy(run.repo, run.record.key, Copy.CARRIED, users)
    return after != before


def _as_at_branch_point(run: Run) -> bytes | None:
    users_head = try_git(os.path.dirname(plan_path(run.repo, run.record)), "rev-parse", "HEAD")
    branch_point = users_head and try_git(run.worktree, "merge-base", "HEAD", users_head)
    if not branch_point:
        return None
    try:
        return run_git(run.worktree, "cat-file", "--filters", f"{branch_point}:{run.record.grants.plan_in_checkout}")
    except GitError:
        return None


def _commit(run: Run, subject: str) -> None:
    """Commit the plan alone. The user's hooks are for code, and one that pushes or reformats must not run here."""
    is_on_its_branch = try_git(run.worktree, "symbolic-ref", "HEAD") == f"refs/heads/{run.record.seen.branch}"
    if not is_on_its_branch or not try_git(run.worktree, "status", "--porcelain", "--", _pathspec(run)):
        return
    commit = ("commit", "--no-verify", "--quiet", "--only", f"--message={line(subject)}", "--", _pathspec(run))
    arguments = ("-c", "core.hooksPath=/dev/null", *commit)
    GitProcess(run.worktree, arguments, clean_environment(), sheltered=True).finish(seconds=_COMMIT_SECONDS)
