"""What restoring a checkpoint would change in a worktree, and what it must leave alone. Reads only."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field

from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.restore.rebase_work import Carried, verbatim_entry
from loopctl.checkpoints.restore.write_files import write_files
from loopctl.checkpoints.save.exclusions import prefixes
from loopctl.git.objects import diff_trees, list_tree
from loopctl.git.plumbing import Git, join_fields, split_fields
from loopctl.git.status import GITLINK

UNSAVED_IN_THE_WAY = "a file that no checkpoint holds is in the way"


@dataclass
class Changes(Carried):
    skipped: dict[str, str] = field(default_factory=dict)
    head_moved: bool = False
    """Then the index is left alone, since the checkpoint's would stage the undoing of later commits."""


def changes_between(git: Git, now: Checkpoint, target: Checkpoint, paths: Sequence[str]) -> Changes:
    """`now` is the worktree as it is. No `paths` means all."""
    present, wanted = read_extras(git, now), read_extras(git, target)
    changes = Changes(head_moved=now.head != target.head)
    differing = diff_trees(git, now.files, target.files).items()
    files = {path: new for path, (old, new) in differing if GITLINK not in (old[:6], new[:6])}
    if other_bytes := {path for path, _ in present.exact.items() ^ wanted.exact.items()} - files.keys():
        files |= {path: entry for path, entry in list_tree(git, target.files).items() if path in other_bytes}
    for path in _ignored_then(git, now, target, files):
        del files[path]
    for path, entry in files.items():
        # The checkpoint has no word on a file that it left out.
        left_out = path in wanted.left_out or any(f"{folder}/" in wanted.left_out for folder in prefixes(path))
        if is_selected(path, paths) and not (left_out and (not entry or path in wanted.left_out)):
            changes.files[path] = entry
    unstaged = diff_trees(git, target.index, target.files)
    for path, entry in changes.files.items():
        if raw := verbatim_entry(wanted, path, unstaged.get(path, (entry, entry))[0], entry):
            changes.verbatim[path] = raw
    if not changes.head_moved:
        index = {path: new for path, (_, new) in diff_trees(git, now.index, target.index).items()}
        marked = {*present.conflicts, *present.intent_to_add} - {*wanted.intent_to_add} - index.keys()
        marked -= {path for path, stages in present.conflicts.items() if wanted.conflicts.get(path) == stages}
        if marked:
            in_target = list_tree(git, target.index)
            index |= {path: in_target.get(path, "") for path in marked}
        changes.index = {path: entry for path, entry in index.items() if is_selected(path, paths)}
        changes.conflicts = {
            path: stages
            for path, stages in wanted.conflicts.items()
            if is_selected(path, paths) and present.conflicts.get(path) != stages
        }
    return changes


def leave_unsaved_alone(git: Git, now: Checkpoint, changes: Carried, since_ns: int) -> dict[str, str]:
    """Takes out of `changes.files` whatever would destroy something that `now` does not hold, and says why."""
    if not changes.files:
        return {}
    saved = list_tree(git, now.files)
    for path in read_extras(git, now).left_out:
        saved.pop(path, None)

    def is_safe(name: str) -> bool:
        state = os.lstat(os.path.join(git.work_tree, name))
        return name in saved and name in changes.files and state.st_ctime_ns < since_ns

    def can_change(path: str) -> bool:
        for prefix in prefixes(path):
            if not os.path.lexists(full := os.path.join(git.work_tree, prefix)):
                return True
            if os.path.islink(full) or not os.path.isdir(full):
                return is_safe(prefix) or (prefix != path and not changes.files[path])
            if os.path.lexists(os.path.join(full, ".git")):
                return False
        return not changes.files[path] or all(map(is_safe, _files_below(git.work_tree, path)))

    skipped = {path: UNSAVED_IN_THE_WAY for path in changes.files if not can_change(path)}
    for path in skipped:
        del changes.files[path]
    return skipped


def is_selected(path: str, paths: Sequence[str]) -> bool:
    return not paths or any(chosen in (".", path) or path.startswith(f"{chosen}/") for chosen in paths)


def _ignored_then(git: Git, now: Checkpoint, target: Checkpoint, files: dict[str, str]) -> list[str]:
    """The untracked files that `target` lacks and ignores. They may well have been there, so they stay."""
    absent = [path for path, entry in files.items() if not entry]
    if not absent or not any(map(_is_ignore_file, files)):
        return []
    tracked = list_tree(git, now.index)
    untracked = join_fields([f"./{path}" for path in absent if path not in tracked])
    rules = {path: entry for path, entry in list_tree(git, target.files).items() if _is_ignore_file(path)}
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        then = git.using(GIT_WORK_TREE=folder)
        then.work_tree = folder
        write_files(then, rules, {})
        ignored = then.start("check-ignore", "--no-index", "-z", "--stdin").finish(untracked, check=False)
    return [path[2:] for path in split_fields(ignored)]


def _is_ignore_file(path: str) -> bool:
    return os.path.basename(path) == ".gitignore"


def _files_below(top: str, folder: str) -> list[str]:
    found = []
    with os.scandir(os.path.join(top, folder)) as entries:
        for entry in entries:
            inner = f"{folder}/{entry.name}"
            found += _files_below(top, inner) if entry.is_dir(follow_symlinks=False) else [inner]
    return found
