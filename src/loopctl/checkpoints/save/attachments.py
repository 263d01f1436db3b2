"""Files from outside the working tree that a checkpoint also holds: loops' state, and git's unfinished operations."""

import os
import stat

from loopctl.checkpoints.save import exclusions
from loopctl.checkpoints.save.blobs import Blobs
from loopctl.config import Config
from loopctl.git.admin_files import is_object_id, read_small

_FILES_THAT_NAME_COMMITS = (
    "MERGE_HEAD",
    "MERGE_AUTOSTASH",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "rebase-merge/orig-head",
    "rebase-merge/autostash",
    "rebase-apply/orig-head",
    "rebase-apply/autostash",
)
_MAX_BYTES = 128 * exclusions.MIB
_MAX_FILES = Config().max_new_files


class LoopCopy:
    """One loop's files as a checkpoint holds them."""

    def __init__(self, on_disk: dict[str, str], entries: dict[str, str], *, changed: bool) -> None:
        self.on_disk = on_disk
        """The entries of the files that are there now."""
        self.entries = entries
        """Those, and the last copy of the files that are missing."""
        self.changed = changed
        """Whether `entries` differs from the last copy."""


def attach(config: Config, blobs: Blobs, sources: dict[str, str], left_out: dict[str, str]) -> dict[str, str]:
    """Read the named files and folders, and return their entries by "name" or "name/sub/file".

    What can't be saved is added to `left_out`, and what is missing is passed over.
    """
    entries: dict[str, str] = {}
    room = _MAX_BYTES
    for name, source in sources.items():
        for inner, path in _files_at(source).items():
            saved_as = f"{name}/{inner}" if inner else name
            try:
                # A source may itself be a link, but links inside a folder are not followed.
                state = os.lstat(path) if inner else os.stat(path)
                why = _why_left_out(config, saved_as, inner, state)
                if why:
                    left_out[path] = why
                    continue
                room -= state.st_size
                if room < 0 or len(entries) >= _MAX_FILES:
                    left_out[source] = "too large to save in full"
                    break
                entries[saved_as] = f"100644 {blobs.of_attachment(path, state)}"
            except (FileNotFoundError, NotADirectoryError):
                continue
            except PermissionError as error:
                left_out[path] = exclusions.why_unreadable(error)
    return entries


def commits_needed(git_dir: str, attached: dict[str, str]) -> list[str]:
    """Return the commits that an unfinished operation names. gc would take them once the git dir is pruned."""
    commits = []
    for name in _FILES_THAT_NAME_COMMITS:
        if name in attached:
            commits += [word for word in read_small(git_dir, name).split() if is_object_id(word)]
    return commits


def _files_at(source: str) -> dict[str, str]:
    """Return each file's full path by its path inside `source`, which is "" if `source` is no folder."""
    if not os.path.isdir(source):
        return {"": source}
    top = source.rstrip("/")
    paths = []
    for parent, folders, files in os.walk(top):
        folders[:] = sorted(name for name in folders if name != ".git")
        paths += [os.path.join(parent, name) for name in sorted(files) if not name.endswith(".loopctl-tmp")]
        if len(paths) > _MAX_FILES:
            break
    return {path.removeprefix(f"{top}/"): path for path in paths}


def _why_left_out(config: Config, saved_as: str, inner: str, state: os.stat_result) -> str:
    if not stat.S_ISREG(state.st_mode) or exclusions.git_refuses(saved_as, state):
        return exclusions.NOT_A_FILE
    if inner:
        return exclusions.why_left_out(config, inner, state)
    return ""  # A file that was asked for by name is saved whatever it is called.
