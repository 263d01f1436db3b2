"""Keep a restore from overwriting or deleting a file that no checkpoint holds."""

import os

from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.restore.rebase_work import Carried
from loopctl.git.objects import list_tree
from loopctl.git.plumbing import Git
from loopctl.git.relative_paths import prefixes

UNSAVED_IN_THE_WAY = "a file that no checkpoint holds is in the way"


def leave_unsaved_alone(git: Git, now: Checkpoint, changes: Carried, since_ns: int) -> dict[str, str]:
    """Take out of `changes.files` whatever would destroy something that `now` does not hold, and say why.

    `since_ns` is when the save of `now` began. A file that changed after that may be newer than its saved copy.
    """
    if not changes.files:
        return {}
    saved = list_tree(git, now.files).keys() - read_extras(git, now).left_out.keys()
    disk = _Disk(git.work_tree, expendable=saved.intersection(changes.files), since_ns=since_ns)
    skipped = {}
    for path, entry in changes.files.items():
        if not disk.can_change(path, is_deletion=not entry):
            skipped[path] = UNSAVED_IN_THE_WAY
    for path in skipped:
        del changes.files[path]
    return skipped


class _Disk:
    """The worktree's files. `expendable` names those that are saved, and that the restore means to change."""

    def __init__(self, top: str, expendable: set[str], since_ns: int) -> None:
        self._top = top
        self._expendable = expendable
        self._since_ns = since_ns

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
        if path not in self._expendable:
            return False
        return os.lstat(os.path.join(self._top, path)).st_ctime_ns < self._since_ns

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
