"""Restore a branch's lost work in a worktree that the user has just added for it."""

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.restore.rebase_work import carry
from loopctl.checkpoints.restore.restore import apply_carried
from loopctl.checkpoints.save.occasion import Occasion
from loopctl.checkpoints.save.save import save_locked
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.git import admin_files
from loopctl.git.plumbing import Git
from loopctl.repository import Repository
from loopctl.worktrees.diagnose.checkpoint_choice import checkpoint_for
from loopctl.worktrees.repair.receipt import Receipt


def restore_lost_work(repo: Repository, config: Config, path: str, *, wait: float = 30.0) -> Receipt | None:
    """Give a worktree that the user made with `git worktree add` the work that its branch's last one lost."""
    store = WorktreeStore(repo, path)
    with store.lock(wait):
        git = store.worktree_git()
        branch = admin_files.head_branch(git.git_dir)
        saved = _work_that_it_lacks(store, git, branch)
        if saved is None:
            return None
        receipt = Receipt(store.path, branch, wrong=["the branch's earlier worktree was lost with uncommitted work"])
        pins.pin(store, saved.ref, saved.commit)
        if saved.key != store.key:
            pins.move_history(WorktreeStore(repo, history.worktree_of(repo, saved)), store)
        extras = read_extras(git, saved)
        carried = carry(git, saved, extras, git.commit_of("HEAD"), leftover=False)
        if carried.refusal:
            save_locked(store, config, Occasion("new worktree"))
            receipt.add_pinned_work(saved, carried.refusal)
            return receipt
        skipped = apply_carried(store, config, saved, extras, carried)
        receipt.add_restored_work(saved, saved.changes - len(skipped))
        receipt.add_left_out(skipped)
        receipt.add_left_out(extras.left_out)
        return receipt


def _work_that_it_lacks(store: WorktreeStore, git: Git, branch: str) -> Checkpoint | None:
    """Return the branch's lost work, provided that this worktree was never saved and has no changes of its own."""
    if not branch or store.record().birth == admin_files.birth_of(git.git_dir):
        return None
    saved = checkpoint_for(store, branch)
    if not saved or not saved.changes:
        return None
    if git.run("status", "--porcelain", "--untracked-files=no"):
        return None
    return saved
