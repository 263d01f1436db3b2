"""Mend the empty object files that a power cut leaves. git takes one for the object and never writes it again."""

import os

from loopctl.checkpoints.restore.write_files import is_file_at
from loopctl.checkpoints.save.private_index import copy_index
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git import worktree_files
from loopctl.git.index import DRAFT, index_bytes, set_entries, swap_index
from loopctl.git.plumbing import Git
from loopctl.git.program import GitError
from loopctl.git.status import GITLINK, SYMLINK, id_of
from loopctl.worktrees.diagnose import branches
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.diagnose.git_dir_damage import empty_objects
from loopctl.worktrees.repair.in_place import empty_draft, keep_aside, make_branch
from loopctl.worktrees.repair.receipt import Receipt, count


def rehash(place: WorktreeStore, found: Diagnosis, receipt: Receipt) -> None:
    repo = place.repo
    place.note(repairing="objects")
    for file in empty_objects(repo):
        keep_aside(repo, file)
        os.unlink(file)
    # Objects are shared, so any checkout may have the file that an empty one stood for.
    for path in repo.checkouts():
        if git_dir := worktree_files.git_dir_of(repo, path):
            _rehash_index(place.git(git_dir, path), receipt, is_ours=path == place.path)
    _mend_tip(place, found, receipt)
    place.note(repairing="")


def _rehash_index(git: Git, receipt: Receipt, *, is_ours: bool) -> None:
    before = index_bytes(git.git_dir)
    try:
        listed = [line.partition("\t") for line in git.fields("ls-files", "--stage", "-z")]
    except GitError:
        return
    entries = {path: header[:-2] for header, _, path in listed if header[-1] == "0" and header[:6] != GITLINK}
    # With lazy fetching, a partial clone would download every blob that it never needed.
    found = git.using(GIT_NO_LAZY_FETCH="1").resolve([id_of(entry) for entry in entries.values()])
    missing = [path for path, blob in zip(entries, found, strict=True) if not blob and is_file_at(git.work_tree, path)]
    hashed = {path: f"{entries[path][:6]} {_hash(git, path, entries[path])}" for path in missing}
    changed = {path: entry for path, entry in hashed.items() if entry != entries[path]}
    if len(hashed) > len(changed):
        receipt.restored.append(f"{count(len(hashed) - len(changed), 'object')}, hashed again from {git.work_tree}")
    if changed and is_ours:
        copy_index(os.path.join(git.git_dir, "index"), draft := os.path.join(git.git_dir, DRAFT))
        set_entries(git.using(GIT_INDEX_FILE=draft), changed)
        swap_index(git.git_dir, before)
        receipt.not_restored += [(path, "its staged version is lost; the file is staged as it is") for path in changed]
    _rewrite_trees(git, (entries | changed) if is_ours else entries)


def _hash(git: Git, path: str, entry: str) -> str:
    file = os.path.join(git.work_tree, path)
    if entry.startswith(SYMLINK) and os.path.islink(file):
        return git.text("hash-object", "-w", "--stdin", input=os.readlink(os.fsencode(file)))
    return git.text("hash-object", "-w", "--", path)


def _rewrite_trees(git: Git, entries: dict[str, str]) -> None:
    """A commit's trees can be made again while the index still matches it."""
    scratch = empty_draft(git)
    links_to_submodules = [line.partition("\t") for line in git.fields("ls-files", "--stage", "-z") if line[:2] == "16"]
    set_entries(scratch, entries | {path: header[:-2] for header, _, path in links_to_submodules})
    scratch.run("write-tree", "--missing-ok")
    os.unlink(os.path.join(git.git_dir, DRAFT))


def _mend_tip(place: WorktreeStore, found: Diagnosis, receipt: Receipt) -> None:
    if not found.branch or not branches.has_tip(place.repo, found.branch):
        return
    if (tip := branches.find_tip(place.repo, found.branch, found.git_dir)) and tip.source:
        make_branch(place, found.branch, tip.commit)
        why = f"its object was an empty file; {found.branch} is at {tip.commit[:10]}, and its changes are still staged"
        receipt.not_restored.append(("the last commit", why))
