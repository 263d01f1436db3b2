"""Put back the files that an unfinished `rm -rf`, or the like, took from a worktree. No other file is touched.

Saves may have fallen inside the deletion, so each file is taken from the last checkpoint that had it.
"""

import os
from dataclasses import dataclass, field
from itertools import pairwise

from loopctl.checkpoints import history, pins
from loopctl.checkpoints.deletions import are_many, deleted_by, not_moved
from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.restore.nested_folders import fill_missing
from loopctl.checkpoints.restore.rebase_work import verbatim_entry
from loopctl.checkpoints.restore.write_files import write_files, write_index_files
from loopctl.checkpoints.stored_format import DURING_TURN
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git.folders import move_missing
from loopctl.git.objects import diff_trees, index_entries, list_tree, untracked_files
from loopctl.git.plumbing import Git
from loopctl.git.status import GITLINK, id_of
from loopctl.repository import STAGING_PREFIX
from loopctl.system.folder_removal import remove_tree
from loopctl.system.printable import counted
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.diagnose.missing_files import PUTTING_BACK, missing_files
from loopctl.worktrees.excused_files import excuse
from loopctl.worktrees.repair.receipt import Receipt

_CHECKPOINTS_SEARCHED = 200


@dataclass
class _Sources:
    """Where the missing files come from."""

    checkpoints: dict[Checkpoint, set[str]] = field(default_factory=dict)
    """The newest comes first."""
    index: set[str] = field(default_factory=set)


def put_back_files(store: WorktreeStore, diagnosis: Diagnosis, receipt: Receipt) -> None:
    git = store.git(diagnosis.git_dir, store.path)
    _put_back(store, git, _trace(store, git, set(diagnosis.missing)), receipt)


def put_back_what_went_with_the_link(store: WorktreeStore, admin: str, receipt: Receipt) -> None:
    """A folder that has lost both its `.git` and saved files was being deleted, however few those are."""
    git = store.git(admin, store.path)
    newest = history.newest(store)
    if newest and _gone_since(git, newest):
        _put_back(store, git, _trace(store, git, missing_files(git)), receipt)


def put_back_what_the_last_save_missed(store: WorktreeStore, receipt: Receipt) -> bool:
    """Call this after recreating a worktree. Return whether its checkpoint may have been saved inside the deletion.

    The driver's timer saves at any moment, and a hook or a person only when no command of theirs is running.
    """
    if receipt.checkpoint is None or receipt.checkpoint.reason != DURING_TURN:
        return False
    git = store.worktree_git()
    _put_back(store, git, _trace(store, git, missing_files(git), doubts_last_step=True), receipt)
    return True


def _trace(store: WorktreeStore, git: Git, missing: set[str], *, doubts_last_step: bool = False) -> _Sources:
    """Go back through the checkpoints for as long as they show the deletion under way.

    Say that an agent edits, and then `rm -rf` takes `docs/` by one save, `new/` by the next and `src/` after that. The
    last step is part of the deletion because it deletes tracked files that are `missing`, the one before because it
    only deletes, and so on back to the step with the edit, where this stops. While many missing files are not yet
    accounted for, it goes on past such a step, since the agent may have worked on in the damaged worktree.
    """
    sources = _Sources()
    checkpoints = history.read_checkpoints(store.repo, store.refs, limit=_CHECKPOINTS_SEARCHED)
    if not checkpoints:
        return _Sources(index=missing)
    sources.checkpoints[checkpoints[0]] = _gone_since(git, checkpoints[0])
    untraced = missing - sources.checkpoints[checkpoints[0]]
    tracked = len(index_entries(git))
    oldest_seen = checkpoints[0]
    for after, before in pairwise(checkpoints):
        step = diff_trees(git, before.files, after.files)
        deleted = deleted_by(step)
        only_deletes = len(deleted) == len(step)
        is_doubted = doubts_last_step and after is checkpoints[0]
        if only_deletes or is_doubted or deleted & untraced:
            sources.checkpoints[before] = {path for path in deleted if not _exists(git, path)}
            untraced -= deleted
        elif not are_many(len(untraced), among=tracked):
            break
        oldest_seen = before
    # The few that were deleted before all this began were meant to go.
    were_meant = not are_many(len(untraced), among=tracked)
    deleted_earlier = diff_trees(git, oldest_seen.index, oldest_seen.files).keys() if were_meant else set()
    sources.index = untraced - deleted_earlier
    return sources


def _gone_since(git: Git, checkpoint: Checkpoint) -> set[str]:
    saved = list_tree(git, checkpoint.files)
    gone = {path: id_of(entry) for path, entry in saved.items() if not _exists(git, path)}
    if not gone:
        return set()
    return not_moved(gone, untracked_files(git, except_for=saved))


def _exists(git: Git, path: str) -> bool:
    return os.path.lexists(os.path.join(git.work_tree, path))


@dataclass
class _Versions:
    """What to write for each missing path."""

    from_index: set[str]
    files: dict[str, str] = field(default_factory=dict)
    """The entries of those that had uncommitted work."""
    verbatim: dict[str, str] = field(default_factory=dict)
    repositories: dict[str, str] = field(default_factory=dict)


def _choose_versions(git: Git, sources: _Sources, in_index: dict[str, str]) -> _Versions:
    """Take a checkpoint's version of a file, unless the index has changed there since."""
    versions = _Versions(from_index=set(sources.index))
    # The newest come last, so that their versions win.
    for checkpoint, paths in reversed(sources.checkpoints.items()):
        extras = read_extras(git, checkpoint)
        versions.repositories |= extras.nested
        if not paths:
            continue
        saved = list_tree(git, checkpoint.files)
        staged = list_tree(git, checkpoint.index)
        for path in paths:
            is_still_current = staged.get(path) == in_index.get(path) or path in extras.intent_to_add
            if is_still_current and saved[path] != in_index.get(path):
                versions.files[path] = saved[path]
                versions.verbatim[path] = verbatim_entry(extras, path, staged=staged.get(path, ""), saved=saved[path])
            elif path in in_index:
                versions.files.pop(path, None)
                versions.from_index.add(path)
    versions.from_index -= versions.files.keys()
    return versions


def _put_back(store: WorktreeStore, git: Git, sources: _Sources, receipt: Receipt) -> None:
    in_index = index_entries(git)
    versions = _choose_versions(git, sources, in_index)
    submodules = {path: "" for path in versions.from_index if in_index[path].startswith(GITLINK)}

    store.note(repairing=PUTTING_BACK)
    failures = _write_beside_and_move_in(git, versions, in_index)
    nested = fill_missing(store, git, submodules | versions.repositories)
    with_work = len(versions.files)
    if written := len(versions.from_index) + with_work - len(failures):
        receipt.restored.append(f"{counted(written, 'file')} that had been deleted, {with_work} with uncommitted work")
        receipt.notes.append("To delete those files after all, stage that: `git rm`")
    receipt.add_nested(nested)
    receipt.add_left_out(failures)
    if failures:
        excuse(store, failures)
    elif (pinned := pins.pinned_before_mass_deletion(store)) in {source.commit for source in sources.checkpoints}:
        pins.unpin(store, pinned)
    store.note(repairing="")


def _write_beside_and_move_in(git: Git, versions: _Versions, in_index: dict[str, str]) -> dict[str, str]:
    """Return the files that failed, with the reason. A kill leaves no file cut short, which would pass for work."""
    staging = git.elsewhere(os.path.join(git.work_tree, f"{STAGING_PREFIX}files"))
    if os.path.lexists(staging.work_tree):
        remove_tree(staging.work_tree)
    if not versions.files and not versions.from_index:
        return {}
    os.mkdir(staging.work_tree)
    try:
        # The attributes say how the other files are written.
        attributes = {path for path in in_index if os.path.basename(path) == ".gitattributes"}
        failures = write_index_files(staging, versions.from_index | attributes)
        verbatim = {path: entry for path, entry in versions.verbatim.items() if entry}
        failures |= write_files(staging, versions.files, verbatim)
        move_missing(staging.work_tree, git.work_tree)
    finally:
        remove_tree(staging.work_tree)
    return failures
