"""Work out what restoring a checkpoint would change in a worktree. Nothing here changes the worktree."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field

from loopctl.checkpoints.model import Checkpoint, Extras, read_extras, was_left_out
from loopctl.checkpoints.restore.rebase_work import Carried, verbatim_entry
from loopctl.checkpoints.restore.write_files import write_files
from loopctl.git.objects import diff_trees, list_tree
from loopctl.git.plumbing import Git, join_fields, split_fields
from loopctl.git.status import GITLINK


@dataclass
class Changes(Carried):
    skipped: dict[str, str] = field(default_factory=dict)
    """Each path that was taken out of `files`, with the reason."""
    never_saved: dict[str, str] = field(default_factory=dict)
    """Each path that the checkpoint left out, with the reason."""
    repositories: list[str] = field(default_factory=list)
    """The nested repositories that were gone."""
    nested_files: dict[str, str] = field(default_factory=dict)
    """What changes inside those that are there, by its path from this worktree's top."""
    head_moved: bool = False
    """Then the index is left alone, since the checkpoint's would stage the undoing of later commits."""

    @property
    def written(self) -> list[str]:
        return sorted(
            [*self.repositories, *(path for path, entry in (self.files | self.nested_files).items() if entry)]
        )

    @property
    def deleted(self) -> list[str]:
        return sorted(path for path, entry in (self.files | self.nested_files).items() if not entry)

    @property
    def nothing_differs(self) -> bool:
        return not (self.written or self.deleted or self.index or self.conflicts or self.skipped)


def changes_between(git: Git, now: Checkpoint, target: Checkpoint, paths: Sequence[str]) -> Changes:
    """Return the changes that turn `now`, the worktree as it is, into `target`. No `paths` means all."""
    present = read_extras(git, now)
    wanted = read_extras(git, target)
    changes = Changes(head_moved=now.head != target.head)

    differing = _differing_files(git, now, target, present, wanted)
    ignored_then = _ignored_then(git, now, target, differing)
    for path, entry in differing.items():
        if not is_selected(path, paths) or path in ignored_then:
            continue
        # Of a file that was left out, the checkpoint may hold an earlier version, which is better than none.
        is_better_than_none = bool(entry) and not os.path.lexists(os.path.join(git.work_tree, path))
        if is_better_than_none or not was_left_out(wanted.left_out, path, entry):
            changes.files[path] = entry
    changes.never_saved = {path: why for path, why in wanted.left_out.items() if is_selected(path, paths)}
    changes.verbatim = _verbatim_files(git, target, wanted, changes.files)
    if changes.head_moved:
        return changes

    for path, entry in _differing_index_entries(git, now, target, present, wanted).items():
        if is_selected(path, paths):
            changes.index[path] = entry
    for path, stages in wanted.conflicts.items():
        if is_selected(path, paths) and present.conflicts.get(path) != stages:
            changes.conflicts[path] = stages
    return changes


def is_selected(path: str, paths: Sequence[str]) -> bool:
    if not paths:
        return True
    return any(chosen in (".", path) or path.startswith(f"{chosen}/") for chosen in paths)


def _differing_files(git: Git, now: Checkpoint, target: Checkpoint, present: Extras, wanted: Extras) -> dict[str, str]:
    """Return the target's entry for each file that differs. Submodules are never touched."""
    files = {}
    for path, (old, new) in diff_trees(git, now.files, target.files).items():
        if not old.startswith(GITLINK) and not new.startswith(GITLINK):
            files[path] = new
    # Two files can have one blob and yet differ in the bytes that git converts, such as their line endings.
    other_bytes = {path for path, _ in present.exact.items() ^ wanted.exact.items() if path not in files}
    if other_bytes:
        files |= {path: entry for path, entry in list_tree(git, target.files).items() if path in other_bytes}
    return files


def _verbatim_files(git: Git, target: Checkpoint, wanted: Extras, files: dict[str, str]) -> dict[str, str]:
    in_index = {path: old for path, (old, _) in diff_trees(git, target.index, target.files).items()}
    verbatim = {}
    for path, entry in files.items():
        exact = verbatim_entry(wanted, path, staged=in_index.get(path, entry), saved=entry)
        if exact:
            verbatim[path] = exact
    return verbatim


def _differing_index_entries(
    git: Git, now: Checkpoint, target: Checkpoint, present: Extras, wanted: Extras
) -> dict[str, str]:
    entries = {path: new for path, (_, new) in diff_trees(git, now.index, target.index).items()}
    # Trees show neither conflicts nor intent-to-add marks, so an entry is written anew to clear one that must go.
    to_clear = {*present.conflicts, *present.intent_to_add}
    to_clear.difference_update(wanted.intent_to_add, entries)
    to_clear.difference_update(
        path for path in present.conflicts if wanted.conflicts.get(path) == present.conflicts[path]
    )
    if to_clear:
        in_target = list_tree(git, target.index)
        entries |= {path: in_target.get(path, "") for path in to_clear}
    return entries


def _ignored_then(git: Git, now: Checkpoint, target: Checkpoint, differing: dict[str, str]) -> set[str]:
    """Return the untracked files that `target` lacks and ignores. They may well have been there, so they stay."""
    absent = [path for path, entry in differing.items() if not entry]
    rules_differ = any(_is_ignore_file(path) for path in differing)
    if not absent or not rules_differ:
        return set()
    tracked = list_tree(git, now.index)
    # The prefix keeps git from reading a name that starts with a colon as a pathspec's magic.
    untracked = [f"./{path}" for path in absent if path not in tracked]
    rules = {path: entry for path, entry in list_tree(git, target.files).items() if _is_ignore_file(path)}
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        git_then = git.elsewhere(folder)
        write_files(git_then, rules, {})
        asking = git_then.start("check-ignore", "--no-index", "-z", "--stdin")
        ignored = split_fields(asking.finish(join_fields(untracked), check=False))
    return {path.removeprefix("./") for path in ignored}


def _is_ignore_file(path: str) -> bool:
    return os.path.basename(path) == ".gitignore"
