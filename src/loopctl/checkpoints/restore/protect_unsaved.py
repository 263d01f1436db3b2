"""Keep a restore from overwriting or deleting a file that no checkpoint holds."""

import os
import tempfile

from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.restore.rebase_work import Carried
from loopctl.git.index import set_entries
from loopctl.git.objects import list_tree
from loopctl.git.plumbing import Git
from loopctl.git.relative_paths import is_file_at, prefixes
from loopctl.spelling import folded

UNSAVED_IN_THE_WAY = "a file that no checkpoint holds is in the way"


def leave_unsaved_alone(git: Git, now: Checkpoint, changes: Carried) -> dict[str, str]:
    """Take out of `changes.files` whatever would destroy something that `now` does not hold, and say why."""
    if not changes.files:
        return {}
    left_out = read_extras(git, now).left_out
    saved = {path: entry for path, entry in list_tree(git, now.files).items() if path in changes.files}
    at_stake = {
        path: entry for path, entry in saved.items() if path not in left_out and is_file_at(git.work_tree, path)
    }
    disk = _Disk(git.work_tree, expendable=at_stake.keys() - _differing_from(git, at_stake))
    skipped = {}
    for path, entry in changes.files.items():
        if not disk.can_change(path, is_deletion=not entry):
            skipped[path] = UNSAVED_IN_THE_WAY
    for path in skipped:
        del changes.files[path]
    return skipped


def _differing_from(git: Git, entries: dict[str, str]) -> set[str]:
    """Return the files whose content is not that of their entry, as when one was written after the save.

    File times could not tell: the clock may have been set back, and a write through mmap need not change them.
    """
    if not entries:
        return set()
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        # Entries that were made without a look at the disk have no times, so git reads each file.
        scratch = git.using(GIT_INDEX_FILE=os.path.join(folder, "index"))
        set_entries(scratch, entries)
        scratch.start("update-index", "-q", "--refresh").finish(check=False)
        return set(scratch.fields("diff-files", "--name-only", "-z"))


class _Disk:
    """The worktree's files. `expendable` names those that are saved, and that the restore means to change."""

    def __init__(self, top: str, expendable: set[str]) -> None:
        self._top = top
        self._expendable = expendable
        self._by_folded_name = {folded(path): path for path in expendable}

    def can_change(self, path: str, *, is_deletion: bool) -> bool:
        """Walk down to the path, and tell whether whatever stands in its way may go."""
        for prefix in prefixes(path):
            full_path = os.path.join(self._top, prefix)
            if not os.path.lexists(full_path):
                return True
            if os.path.islink(full_path) or not os.path.isdir(full_path):
                has_nothing_to_delete = is_deletion and prefix != path
                return has_nothing_to_delete or self._may_go(prefix)
            if os.path.lexists(os.path.join(full_path, ".git")):
                return False
        # A folder stands at the path. A deletion leaves it alone, but a file would replace all that is in it.
        return is_deletion or all(self._may_go(inner) for inner in self._files_below(path))

    def _may_go(self, path: str) -> bool:
        """Where the file system ignores case, the file at this path may be saved under another spelling."""
        if path in self._expendable:
            return True
        other = self._by_folded_name.get(folded(path))
        return other is not None and os.path.samestat(self._state_of(path), self._state_of(other))

    def _state_of(self, path: str) -> os.stat_result:
        return os.lstat(os.path.join(self._top, path))

    def _files_below(self, folder: str) -> list[str]:
        found = []
        with os.scandir(os.path.join(self._top, folder)) as entries:
            for entry in entries:
                inner = f"{folder}/{entry.name}"
                if entry.is_dir(follow_symlinks=False):
                    found += self._files_below(inner)
                else:
                    found.append(inner)
        return found
