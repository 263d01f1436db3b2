"""Carry out an `undo`, as safely as a restore: the worktree is saved first, and no unsaved file is touched."""

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.losses.model import Loss
from loopctl.checkpoints.model import read_extras
from loopctl.checkpoints.restore.apply_changes import LOCK_WAIT_SECONDS, apply_changes
from loopctl.checkpoints.restore.bring_back import Comeback, plan_comeback
from loopctl.checkpoints.restore.nested_folders import fill_missing
from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.save.save import save_locked
from loopctl.checkpoints.stored_format import BEFORE_UNDO, UNDONE
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.git.index import clear_or_refuse_lock


def undo_loss(store: WorktreeStore, config: Config, loss: Loss) -> tuple[Comeback, str]:
    """Return what was done, and the commit of the checkpoint that has the worktree as it was.

    The changes are worked out anew, since an agent may have gone on while the user was reading the plan.
    """
    with store.lock(LOCK_WAIT_SECONDS):
        git = store.worktree_git()
        clear_or_refuse_lock(git.git_dir)
        now = history.find_checkpoint(store.repo, save_locked(store, config, Occasion(BEFORE_UNDO)).commit)
        comeback = plan_comeback(git, loss, now)
        comeback.skipped |= apply_changes(git, now, comeback, marks=None)

        copies = read_extras(git, loss.before).nested
        report = fill_missing(store, git, {path: copies[path] for path in comeback.repositories})
        comeback.repositories = [path for path in comeback.repositories if path in report.restored]
        comeback.skipped |= report.not_restored

        save_locked(store, config, Occasion(UNDONE, undid=loss.before.commit))
        if not comeback.skipped and pins.pinned_before_mass_deletion(store) == loss.before.commit:
            pins.unpin(store, loss.before.commit)
    return comeback, now.commit
