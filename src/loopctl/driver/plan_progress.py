"""Write a loop's progress into the worktree's copy of its plan, and commit that on the loop's branch."""

import os

from loopctl.driver.events import ProgressNotWritten
from loopctl.driver.run import Run
from loopctl.errors import BadFileError
from loopctl.git.program import GitError, GitProcess, clean_environment, run_git, try_git
from loopctl.loops.live_plan.copies import Copy, keep_copy, read_copy
from loopctl.loops.live_plan.reading import plan_path
from loopctl.loops.live_plan.ticking import up_to_date
from loopctl.loops.locked_editing import reread
from loopctl.loops.planned_tasks import PlannedTask
from loopctl.loops.plans.reader import plan_in
from loopctl.repository import real_path
from loopctl.system.atomic_files import write_atomic
from loopctl.system.printable import line
from loopctl.system.text_files import TextFile, read_undecoded

_COMMIT_SECONDS = 60
"""Signing a commit may wait for a passphrase that nobody is there to give."""


def write_progress(run: Run, *, finishing: str = "") -> None:
    """`finishing` names a step that counts as complete already: like its work, its tick is saved before the state.

    A failure is reported and stops no work, and the next call makes up for it.
    """
    followed = read_copy(run.repo, run.record.key, Copy.FOLLOWED)
    if not run.config.tick_plan or not followed or not _has_tracked_copy(run):
        return
    plan_name = run.record.grants.plan_in_checkout
    known = reread(run.repo, run.record).planned_tasks()
    subject = f"Bring {plan_name} up to date"
    for index, task in enumerate(known):
        if task.step_name == finishing:
            known[index] = task._replace(is_open=False, is_complete=True)
            subject = f'Tick off "{task.name}" in {plan_name}'
    try:
        if not plan_in(TextFile(plan_name, followed)).can_tick:
            return
        was_changed = _update_copy(run, known, followed)
        # After a kill, the tick may be in the file and not yet in a commit.
        if was_changed or finishing:
            _commit(run, subject)
    except BadFileError as error:
        run.emit_once(ProgressNotWritten(plan_name, f"the worktree's copy {error.problem}"))
    except (GitError, OSError) as error:
        run.emit_once(ProgressNotWritten(plan_name, str(error)))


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
    without_hooks = ("-c", "core.hooksPath=/dev/null", "commit", "--no-verify")
    arguments = (*without_hooks, "--quiet", "--only", f"--message={line(subject)}", "--", _pathspec(run))
    GitProcess(run.worktree, arguments, clean_environment(), sheltered=True).finish(seconds=_COMMIT_SECONDS)
