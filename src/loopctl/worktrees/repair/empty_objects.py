"""Repair the empty object files that a power cut leaves. git takes one for the object and never writes it again."""

import os

from loopctl.checkpoints.save.private_index import copy_index
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git import admin_files
from loopctl.git.index import DRAFT, index_bytes, set_entries, swap_index
from loopctl.git.objects import index_entries
from loopctl.git.plumbing import Git
from loopctl.git.program import GitError
from loopctl.git.relative_paths import is_file_at
from loopctl.git.status import GITLINK, SYMLINK, id_of
from loopctl.system.printable import counted
from loopctl.worktrees.diagnose.branches import has_tip
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.diagnose.git_dir_damage import empty_objects
from loopctl.worktrees.diagnose.lost_tips import find_tip
from loopctl.worktrees.repair.broken_index import start_empty_draft
from loopctl.worktrees.repair.damaged_copies import keep_copy
from loopctl.worktrees.repair.head_and_branch import make_branch
from loopctl.worktrees.repair.receipt import Receipt


def rewrite_objects(store: WorktreeStore, diagnosis: Diagnosis, receipt: Receipt) -> None:
    """Move the empty objects aside, and write them again from the files that they stood for."""
    repo = store.repo
    store.note(repairing="objects")
    for file in empty_objects(repo):
        keep_copy(repo, file)
        os.unlink(file)
    # Objects are shared, so any checkout may have the file that an empty one stood for.
    for path in repo.checkouts():
        if git_dir := admin_files.git_dir_of(repo, path):
            _rewrite_from_checkout(store.git(git_dir, path), receipt, may_change_index=path == store.path)
    _step_back_from_lost_commit(store, diagnosis, receipt)
    store.note(repairing="")


def _rewrite_from_checkout(git: Git, receipt: Receipt, *, may_change_index: bool) -> None:
    index_before = index_bytes(git.git_dir)
    try:
        entries = index_entries(git)
    except GitError:
        return
    hashed = {path: _hash_file(git, path, entries[path]) for path in _files_without_blob(git, entries)}
    changed = {path: entry for path, entry in hashed.items() if entry != entries[path]}
    if rewritten := len(hashed) - len(changed):
        receipt.restored.append(f"{counted(rewritten, 'object')}, hashed again from {git.work_tree}")
    if changed and may_change_index:
        _stage(git, changed, index_before)
        entries.update(changed)
        for path in changed:
            receipt.add_not_restored(path, "its staged version is lost; the file is staged as it is")
    _rewrite_trees(git, entries)


def _files_without_blob(git: Git, entries: dict[str, str]) -> list[str]:
    """Return the paths whose staged content is missing from the repository, and whose file is there."""
    paths = [path for path, entry in entries.items() if not entry.startswith(GITLINK)]
    # With lazy fetching, a partial clone would download every blob that it never needed.
    blobs = git.using(GIT_NO_LAZY_FETCH="1").resolve([id_of(entries[path]) for path in paths])
    return [path for path, blob in zip(paths, blobs, strict=True) if not blob and is_file_at(git.work_tree, path)]


def _hash_file(git: Git, path: str, staged_entry: str) -> str:
    """Write the file's blob, and return an entry for it with the mode that was staged."""
    mode, _, _ = staged_entry.partition(" ")
    file = os.path.join(git.work_tree, path)
    if mode == SYMLINK and os.path.islink(file):
        blob = git.text("hash-object", "-w", "--stdin", input=os.readlink(os.fsencode(file)))
    else:
        blob = git.text("hash-object", "-w", "--", path)
    return f"{mode} {blob}"


def _stage(git: Git, entries: dict[str, str], index_before: bytes) -> None:
    draft = os.path.join(git.git_dir, DRAFT)
    copy_index(os.path.join(git.git_dir, "index"), draft)
    set_entries(git.using(GIT_INDEX_FILE=draft), entries)
    swap_index(git.git_dir, index_before)


def _rewrite_trees(git: Git, entries: dict[str, str]) -> None:
    """Write the index's trees, which are the last commit's for as long as nothing else is staged."""
    scratch = start_empty_draft(git)
    set_entries(scratch, entries)
    scratch.run("write-tree", "--missing-ok")
    os.unlink(os.path.join(git.git_dir, DRAFT))


def _step_back_from_lost_commit(store: WorktreeStore, diagnosis: Diagnosis, receipt: Receipt) -> None:
    """Put the branch at its last readable commit, if its tip was one of the empty objects."""
    branch = diagnosis.branch
    if not branch or not has_tip(store.repo, branch):
        return
    tip = find_tip(store.repo, branch, diagnosis.git_dir)
    if tip and tip.source:
        make_branch(store, branch, tip.commit)
        why = f"its object was an empty file; {branch} is at {tip.short_id}, and its changes are still staged"
        receipt.add_not_restored("the last commit", why)
