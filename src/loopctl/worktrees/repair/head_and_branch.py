"""Write a damaged HEAD again, and recreate a branch that was deleted or damaged."""

import os

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git import admin_files
from loopctl.git.refs import remove_stale_locks
from loopctl.system.atomic_files import write_atomic
from loopctl.worktrees.diagnose.branches import has_ref_file
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.diagnose.git_dir_damage import lacks_commondir
from loopctl.worktrees.repair.damaged_copies import keep_copy
from loopctl.worktrees.repair.receipt import Receipt


def rewrite_head(store: WorktreeStore, diagnosis: Diagnosis, receipt: Receipt) -> None:
    repo = store.repo
    if lacks_commondir(repo, diagnosis.git_dir):
        write_atomic(os.path.join(diagnosis.git_dir, "commondir"), b"../..\n")
    if admin_files.uses_reftable(repo):
        head = admin_files.REFTABLE_HEAD
    elif diagnosis.tip:
        head = diagnosis.tip.commit
    else:
        head = f"ref: refs/heads/{diagnosis.branch}"
    file = os.path.join(diagnosis.git_dir, "HEAD")
    keep_copy(repo, file)
    write_atomic(file, os.fsencode(f"{head}\n"))
    receipt.restored.append("its HEAD")


def recreate_branch(store: WorktreeStore, diagnosis: Diagnosis, receipt: Receipt) -> None:
    tip = diagnosis.tip
    assert tip
    make_branch(store, diagnosis.branch, tip.commit)
    receipt.restored.append(f"the branch {diagnosis.branch} at {tip.short_id}, from {tip.source}")


def make_branch(store: WorktreeStore, branch: str, commit: str) -> None:
    """Create the branch, or replace its damaged file. This fails if it has a tip, so no branch is ever moved."""
    repo = store.repo
    ref = f"refs/heads/{branch}"
    if store.record().repairing == ref:
        remove_stale_locks(repo, [ref])  # An earlier try was killed, so a lock on the branch is ours.
    store.note(repairing=ref)
    if has_ref_file(repo, branch) and not store.git().commit_of(ref):
        file = os.path.join(repo.common_dir, ref)
        keep_copy(repo, file)
        write_atomic(file, f"{commit}\n".encode())  # Deleting it would uncover an older tip in packed-refs.
    else:
        store.git().start("update-ref", "-m", "loopctl: create branch", ref, commit, "", sheltered=True).finish()
    store.note(repairing="")
