"""Write a missing or damaged index again, from HEAD and a checkpoint."""

import os

from loopctl.checkpoints import history
from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.restore.write_files import set_marks
from loopctl.checkpoints.save.private_index import copy_index
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git import sparse
from loopctl.git.index import DRAFT, replace_index, set_entries
from loopctl.git.objects import changed_entries
from loopctl.git.plumbing import Git
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.repair.damaged_copies import keep_copy
from loopctl.worktrees.repair.receipt import Receipt


def rewrite_index(store: WorktreeStore, diagnosis: Diagnosis, receipt: Receipt) -> None:
    keep_copy(store.repo, os.path.join(diagnosis.git_dir, "index"))
    write_index(store.git(diagnosis.git_dir, store.path), history.newest(store), receipt)


def write_index(git: Git, saved: Checkpoint | None, receipt: Receipt) -> None:
    """Replace the index with HEAD's tree, and what the checkpoint had staged if it was made at that commit."""
    draft = start_empty_draft(git)
    head = draft.commit_of("HEAD")
    draft.run("read-tree", head or "--empty")
    if saved and saved.head == head:
        _stage_as_saved(draft, saved)
        receipt.restored.append(f"its index, from checkpoint {saved.id}")
    else:
        receipt.restored.append("its index, from HEAD")
        receipt.add_not_restored("what was staged", "those changes now show as unstaged")
    if sparse.sparse_mode(draft):
        draft.run("sparse-checkout", "reapply")
    replace_index(git.git_dir)


def start_empty_draft(git: Git) -> Git:
    """Discard any draft of the index, and return a git that works on a new one."""
    draft = os.path.join(git.git_dir, DRAFT)
    copy_index("", draft)
    return git.using(GIT_INDEX_FILE=draft)


def _stage_as_saved(git: Git, saved: Checkpoint) -> None:
    extras = read_extras(git, saved)
    staged = changed_entries(git, saved.base, saved.index)
    set_entries(git, staged, extras.conflicts)
    set_marks(git, extras)
