"""Change the files and the index of a live worktree that has just been saved."""

import os

from loopctl.checkpoints.model import Checkpoint, Extras
from loopctl.checkpoints.restore.protect_unsaved import leave_unsaved_alone
from loopctl.checkpoints.restore.rebase_work import Carried
from loopctl.checkpoints.restore.write_files import set_marks, write_files
from loopctl.checkpoints.save.private_index import copy_index
from loopctl.git.index import DRAFT, index_bytes, set_entries, swap_index
from loopctl.git.objects import list_tree
from loopctl.git.plumbing import Git
from loopctl.git.status import GITLINK, id_of

LOCK_WAIT_SECONDS = 30


def apply_changes(git: Git, now: Checkpoint, changes: Carried, marks: Extras | None) -> dict[str, str]:
    """Make the changes that can be made, and take the others out of `changes`. Return those, with the reason.

    `now` is the checkpoint that was just saved.
    """
    skipped = leave_unsaved_alone(git, now, changes)
    failures = write_files(git, changes.files, changes.verbatim)
    if failures:
        _put_back(git, now, list(failures))
    for path in failures:
        del changes.files[path]
    drop_lost_entries(git, changes.index)
    has_marks = marks is not None and marks.has_marks
    if changes.index or changes.conflicts or has_marks:
        _change_index(git, changes, marks)
    return skipped | failures


def drop_lost_entries(git: Git, entries: dict[str, str]) -> None:
    """Take out the entries whose content is missing from the repository, since git could commit no such index."""
    files = {path: entry for path, entry in entries.items() if entry and not entry.startswith(GITLINK)}
    for path, blob in zip(files, git.resolve([id_of(entry) for entry in files.values()]), strict=True):
        if not blob:
            del entries[path]


def _put_back(git: Git, now: Checkpoint, paths: list[str]) -> None:
    """Write again the files that git deleted before it failed to write their replacements."""
    saved = list_tree(git, now.files)
    gone = [path for path in paths if path in saved and not os.path.lexists(os.path.join(git.work_tree, path))]
    write_files(git, {path: saved[path] for path in gone}, {})


def _change_index(git: Git, changes: Carried, marks: Extras | None) -> None:
    before = index_bytes(git.git_dir)
    draft = os.path.join(git.git_dir, DRAFT)
    copy_index(os.path.join(git.git_dir, "index"), draft)
    drafting = git.using(GIT_INDEX_FILE=draft)
    set_entries(drafting, changes.index, changes.conflicts)
    if marks:
        set_marks(drafting, marks)
    swap_index(git.git_dir, before)
