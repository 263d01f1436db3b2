"""Files from outside the working tree that a checkpoint also holds: loops' state, and git's unfinished operations."""

import os
import stat

from loopctl.checkpoints.save import exclusions
from loopctl.checkpoints.save.blobs import Blobs
from loopctl.config import Config
from loopctl.git.worktree_files import is_object_id, read_small

OPERATION_FILES = (
    *("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "MERGE_AUTOSTASH", "SQUASH_MSG"),
    *("CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "sequencer", "rebase-merge", "rebase-apply"),
)
_COMMIT_LISTS = (
    *("MERGE_HEAD", "MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "REVERT_HEAD"),
    *(f"rebase-{kind}/{name}" for kind in ("merge", "apply") for name in ("orig-head", "autostash")),
)
_MAX_BYTES = 128 * exclusions.MIB


def attach(config: Config, blobs: Blobs, sources: dict[str, str], left_out: dict[str, str]) -> dict[str, str]:
    """The entries of the named files and folders, as "name" or "name/sub/file"."""
    entries: dict[str, str] = {}
    room = _MAX_BYTES
    for name, source in sources.items():
        for inner, path in _files_at(source):
            try:
                state = os.lstat(path) if inner else os.stat(path)
                if not stat.S_ISREG(state.st_mode) or exclusions.git_refuses(name + inner, state):
                    left_out[path] = "not a regular file"
                elif inner and (why := exclusions.why_left_out(config, inner[1:], state)):
                    left_out[path] = why
                elif (room := room - state.st_size) < 0 or len(entries) >= Config.max_new_files:
                    left_out[source] = "too large to save in full"
                    break
                else:
                    entries[name + inner] = f"100644 {_blob_of(blobs, path, state)}"
            except (FileNotFoundError, NotADirectoryError):
                continue
            except PermissionError as error:
                left_out[path] = f"can't be read: {error.strerror}"
    return entries


def commits_needed(git_dir: str, attached: dict[str, str]) -> list[str]:
    """The commits that the operation names. gc would take them once the admin folder is pruned."""
    words = (word for name in _COMMIT_LISTS if name in attached for word in read_small(git_dir, name).split())
    return list(filter(is_object_id, words))


def _files_at(source: str) -> list[tuple[str, str]]:
    if not os.path.isdir(source):
        return [("", source)]
    source = source.rstrip("/")
    paths = []
    for parent, folders, files in os.walk(source):
        folders[:] = sorted(name for name in folders if name != ".git")
        paths += [os.path.join(parent, name) for name in sorted(files) if not name.endswith(".loopctl-tmp")]
        if len(paths) > Config.max_new_files:
            break
    return [(path[len(source) :], path) for path in paths]


def _blob_of(blobs: Blobs, path: str, state: os.stat_result) -> str:
    if not (ids := blobs.recall(path, state)):
        with open(path, "rb") as file:
            ids = [blobs.add(file.read())]
        blobs.remember(path, state, ids)
    return ids[0]
