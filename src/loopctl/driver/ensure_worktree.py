"""Make sure that a loop's worktree and state are there, and set up, before an agent goes in."""

import os
from contextlib import suppress

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.driver.ending import Stopped
from loopctl.driver.events import (
    CommandFailed,
    RepairProgressed,
    SetupBegan,
    SetupLeftFiles,
    StateRestored,
    WorktreeRepaired,
)
from loopctl.driver.remote_watch import pause_while_lapsed
from loopctl.driver.run import Run
from loopctl.driver.user_commands import run_user_command
from loopctl.driver.verify_check import check_verify_commands
from loopctl.git.admin_files import branch_of, git_dir_of
from loopctl.git.plumbing import split_fields
from loopctl.git.program import GitError, run_git
from loopctl.loops.discovery import Loss
from loopctl.loops.locked_editing import LostStateError, recorded_class, reread
from loopctl.loops.model import Loop, Stop
from loopctl.loops.restore_state import recall_documents, restore_state
from loopctl.worktrees.diagnose.damage import Damage, Diagnosis
from loopctl.worktrees.diagnose.diagnose import diagnose, verify_worktree
from loopctl.worktrees.diagnose.git_dir_damage import looks_sound
from loopctl.worktrees.excused_files import excuse, note_put_back, were_put_back_last
from loopctl.worktrees.furnish.lend import put_back_guards, put_back_loans
from loopctl.worktrees.repair.back_to_branch import CannotReturnError
from loopctl.worktrees.repair.repair import bring_back_to_branch, repair
from loopctl.worktrees.same_worktree import ensure_identity, is_same_worktree

MAIN_CHECKOUT = "LOOPCTL_MAIN_CHECKOUT"
"""The variable that tells the setup command where to copy or link things from."""

_SETUP_LINES_SHOWN = 20
_FILES_WERE_PUT_BACK = (
    "{count} tracked files were gone from the worktree, so loopctl put them back. "
    "If the step needs them deleted, delete them with `git rm`."
)


def ensure_worktree(run: Run, *, plugin_drove: bool = False) -> bool:
    """Repair the worktree and restore the state, where either was lost in mid-run. Returns whether it repaired.

    With `plugin_drove`, a missing state file is no news: the plugin deletes it however its turns end.
    A worktree that left the loop's branch has lost nothing. It is brought back if it can be, and counts as no repair.
    """
    diagnosis = _diagnose(run)
    path = run.worktree
    if not diagnosis.healthy:
        receipt = repair(run.repo, run.config, diagnosis, progress=lambda text: run.emit(RepairProgressed(text)))
        run.emit(WorktreeRepaired(receipt))
        path = receipt.path

    loop = _ensure_state(run, worktree_was_damaged=not diagnosis.healthy, plugin_drove=plugin_drove)
    lacks_documents = loop.documents is not None and not os.path.isdir(loop.documents.folder)
    if path != run.worktree or lacks_documents:
        with run.edit() as (loop, _):
            loop.move_worktree(path)
            recall_documents(run.repo, loop)
    if diagnosis.damage is Damage.HALF_DELETED:
        with run.edit_record() as record:
            record.note_files_put_back(_FILES_WERE_PUT_BACK.format(count=len(diagnosis.missing)))
    verify_worktree(run.repo, path, "")
    # The turn is judged wherever its work lies, so that a finished step does not run again.
    with suppress(CannotReturnError):
        ensure_branch(run)
    return not diagnosis.healthy


def ensure_branch(run: Run) -> None:
    """Bring the worktree back onto the loop's branch if it has left that. Raises CannotReturnError if it can't be."""
    branch = run.record.seen.branch
    git_dir = git_dir_of(run.repo, run.worktree)
    if not branch or not git_dir or branch_of(git_dir) == branch:
        return  # This is nearly every turn, which is spared a second diagnosis.
    if receipt := bring_back_to_branch(run.repo, run.config, run.worktree, branch, run.record.grants.base_branch):
        run.emit(WorktreeRepaired(receipt))


def set_up_worktree(run: Run) -> None:
    """Run the setup command if the worktree is new, or anyone has recreated it since the last time."""
    identity = ensure_identity(run.worktree)
    store = WorktreeStore(run.repo, run.worktree)
    ensure_folder(run)
    if identity == run.record.local.set_up_for:
        put_back_guards(store)
        return
    put_back_loans(store)
    # A worktree that loopctl meets for the first time is the user's, and is set up already.
    if run.record.local.set_up_for and was_recreated(run):
        _run_setup_command(run)
    with run.edit_record() as record:
        record.finish_set_up(identity)


def ensure_folder(run: Run) -> str:
    """Return the path of the loop's folder. git keeps no empty one, so it may have to be made."""
    if not run.folder:
        return run.worktree
    path = os.path.join(run.worktree, run.folder)
    if os.path.isdir(run.worktree):
        os.makedirs(path, exist_ok=True)
    return path


def was_recreated(run: Run) -> bool:
    """Whether the worktree is gone, or is another than the one in which the turn began."""
    return not is_same_worktree(run.repo, run.worktree, run.record.local.set_up_for)


def _diagnose(run: Run) -> Diagnosis:
    """Diagnose the worktree. An agent that repeats a deletion after being told means it, unless most files go."""
    # The branch is needed only to make a worktree again. `ensure_branch` sees to one that is on another.
    branch = "" if _is_on_another_branch(run) else run.record.seen.branch
    base = run.record.grants.base_branch
    # After a deletion, the agent's next write makes a plain folder at the worktree's path, which is ours to claim.
    diagnosis = diagnose(run.repo, run.worktree, branch, claim=True, check_files=True, loops_base=base)
    if diagnosis.damage is not Damage.HALF_DELETED:
        return diagnosis
    store = WorktreeStore(run.repo, run.worktree)
    if were_put_back_last(store, diagnosis.missing) and not diagnosis.lacks_most_files:
        excuse(store, diagnosis.missing)
        return diagnose(run.repo, run.worktree, branch)
    note_put_back(store, diagnosis.missing)
    return diagnosis


def _is_on_another_branch(run: Run) -> bool:
    git_dir = git_dir_of(run.repo, run.worktree)
    return git_dir is not None and looks_sound(run.repo, git_dir) and branch_of(git_dir) != run.record.seen.branch


def _ensure_state(run: Run, *, worktree_was_damaged: bool, plugin_drove: bool) -> Loop:
    try:
        return reread(run.repo, run.record)
    except LostStateError as lost:
        a_person_deleted_it = lost.loss is Loss.VANISHED and not worktree_was_damaged and not plugin_drove
        if lost.loss is Loss.OVERWRITTEN or (a_person_deleted_it and recorded_class(run.record).deleting_cancels):
            raise Stopped(Stop.PAUSED, lost.message) from None
    restored = restore_state(run.repo, run.record)
    if not plugin_drove:
        run.emit(StateRestored(run.repo.shown(restored.path), restored.displaced_to))
    return reread(run.repo, run.record)


def _run_setup_command(run: Run) -> None:
    """The loop's own command runs in its folder, and the setting, which serves all loops, at the top."""
    command = run.record.grants.setup or run.config.setup
    if not command:
        return
    folder = ensure_folder(run) if run.record.grants.setup else run.worktree
    environment = {**run.environment(), MAIN_CHECKOUT: run.repo.root}
    before = _uncommitted(run.worktree)
    run.emit(SetupBegan(command))
    seconds = run.config.command_seconds
    if failure := run_user_command(command, folder, environment, seconds, lambda: pause_while_lapsed(run)):
        run.emit(CommandFailed(failure.last_lines(_SETUP_LINES_SHOWN)))
        raise Stopped(Stop.ERROR, f"the setup command failed with {failure.how}")
    if left := _uncommitted(run.worktree) - before:
        run.emit(SetupLeftFiles(tuple(sorted(left))))
    check_verify_commands(run)


def _uncommitted(worktree: str) -> set[str]:
    """An untracked folder is one entry."""
    try:
        listing = run_git(worktree, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    except GitError:
        return set()
    return {entry[len("?? ") :] for entry in split_fields(listing)}
