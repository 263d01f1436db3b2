"""Merge work that was thrown away back into a worktree, beside all that was done there since."""

import os
from dataclasses import dataclass, field

from loopctl.checkpoints.losses.held_elsewhere import committed_or_stashed
from loopctl.checkpoints.losses.line_edits import Edit, read_texts
from loopctl.checkpoints.losses.model import Loss, LostFile
from loopctl.checkpoints.model import Checkpoint, read_extras
from loopctl.checkpoints.restore.merge_entries import ConflictError, merge_keeping_both
from loopctl.checkpoints.restore.protect_unsaved import leave_unsaved_alone
from loopctl.checkpoints.restore.rebase_work import Carried, verbatim_entry
from loopctl.git.nested import is_populated, repository_around
from loopctl.git.objects import diff_trees, list_tree, read_blobs
from loopctl.git.plumbing import Git, join_fields, split_fields
from loopctl.git.status import id_of, is_regular


@dataclass
class Comeback(Carried):
    """The changes that undo one loss."""

    merged: list[str] = field(default_factory=list)
    """The files that were edited since, and get both edits."""
    with_markers: list[str] = field(default_factory=list)
    """Those of them in which both changed the same lines."""
    repositories: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Each path that can't be brought back, with the reason."""
    unsaved: dict[str, str] = field(default_factory=dict)
    """Each path that went too, and of which the checkpoint has no version or only an earlier one, with the reason."""

    @property
    def is_empty(self) -> bool:
        return not (any(self.files.values()) or self.repositories or self.skipped)


def plan_comeback(git: Git, loss: Loss, now: Checkpoint) -> Comeback:
    """Work out what is still lost, and what brings it back. `now` is the worktree as it is."""
    comeback = Comeback(repositories=[path for path in loss.repositories if not is_populated(git.work_tree, path)])
    present = list_tree(git, now.files)
    lost = _still_lost(git, loss, now, present)
    if loss.looks_like_build_output and _nearly_all_are_there_again(loss, present):
        return comeback

    for path in lost.keys() & read_extras(git, now).conflicts.keys():
        comeback.skipped[path] = "it has an unresolved conflict"
        del lost[path]

    _add_files(git, comeback, lost, present)
    _add_bytes_and_staging(git, comeback, loss.before, now)
    comeback.skipped |= dict.fromkeys(leave_unsaved_alone(git, now, comeback), "something else is in its place")
    _add_unsaved(git, comeback, loss)
    return comeback


def _add_files(git: Git, comeback: Comeback, lost: dict[str, LostFile], present: dict[str, str]) -> None:
    """Bring each file back whole, or merge it if it has been edited since."""
    edited_since = {path: file for path, file in lost.items() if present.get(path, "") not in ("", file.left)}
    texts = read_texts(git, [entry for path, file in edited_since.items() for entry in (present[path], *file)])
    for path, file in lost.items():
        if path not in edited_since or _is_start_of(git, present[path], file.lost):
            comeback.files[path] = file.lost
        elif file.lost and file.held_work and not _is_back(file, present[path], texts):
            _merge(git, comeback, path, file, present[path])


def _add_unsaved(git: Git, comeback: Comeback, loss: Loss) -> None:
    """Name what the checkpoint had left out, if it is still gone or comes back only in an earlier version."""
    for path, why in loss.unsaved.items():
        is_a_loops_file = os.path.isabs(path)
        is_still_gone = not is_a_loops_file and not _exists(git, path)
        if is_still_gone or path in comeback.files:
            comeback.unsaved[path] = why


def _still_lost(git: Git, loss: Loss, now: Checkpoint, present: dict[str, str]) -> dict[str, LostFile]:
    differing = {path: file for path, file in loss.files.items() if present.get(path, "") != file.lost}
    if not differing:
        return {}
    not_lost = committed_or_stashed(git, loss) | _out_of_sight(git, [path for path in differing if path not in present])
    # A committed file whose deletion was staged or committed afterwards was meant to go.
    in_index = list_tree(git, now.index)
    not_lost |= {path for path, file in differing.items() if not file.held_work and in_index.get(path) != file.lost}
    return {path: file for path, file in differing.items() if path not in not_lost}


def _out_of_sight(git: Git, paths: list[str]) -> set[str]:
    """Return the files that never went, and that saves only stopped seeing: they are ignored, or in a repository."""
    on_disk = [path for path in paths if _exists(git, path)]
    nested = {path for path in on_disk if repository_around(git.work_tree, path)}
    # The prefix keeps git from reading a name that starts with a colon as a pathspec's magic.
    others = [f"./{path}" for path in on_disk if path not in nested]
    ignored = git.start("check-ignore", "--no-index", "-z", "--stdin").finish(join_fields(others), check=False)
    return nested | {path.removeprefix("./") for path in split_fields(ignored)}


def _exists(git: Git, path: str) -> bool:
    return os.path.lexists(os.path.join(git.work_tree, path))


def _nearly_all_are_there_again(loss: Loss, present: dict[str, str]) -> bool:
    return len(loss.files.keys() & present.keys()) >= 0.9 * len(loss.files)


def _is_start_of(git: Git, present: str, lost: str) -> bool:
    """Tell whether a file holds only the start of the lost version, as an `undo` that was cut off leaves it."""
    if not is_regular(present) or not is_regular(lost):
        return False
    start, whole = read_blobs(git, [id_of(present), id_of(lost)])
    return whole.startswith(start)


def _is_back(file: LostFile, present: str, texts: dict[str, bytes]) -> bool:
    if not all(entry in texts for entry in (file.committed, file.lost, present)):
        return False
    return Edit(texts[file.committed], texts[file.lost]).is_wholly_in(texts[present])


def _merge(git: Git, comeback: Comeback, path: str, file: LostFile, present: str) -> None:
    try:
        entry, has_markers = merge_keeping_both(git, base=file.left or file.committed, earlier=file.lost, later=present)
    except ConflictError:
        comeback.skipped[path] = "it has changed since, and is no text that could be merged"
        return
    if entry == present:
        return
    comeback.files[path] = entry
    comeback.merged.append(path)
    if has_markers:
        comeback.with_markers.append(path)


def _add_bytes_and_staging(git: Git, comeback: Comeback, before: Checkpoint, now: Checkpoint) -> None:
    """Give the files that come back whole their very bytes, and stage again what was staged of them."""
    if not comeback.files:
        return
    extras = read_extras(git, before)
    in_index_then = list_tree(git, before.index)
    in_index_now = list_tree(git, now.index)
    staged_then = diff_trees(git, before.base, before.index)
    for path, entry in comeback.files.items():
        if entry and path not in comeback.merged:
            exact = verbatim_entry(extras, path, staged=in_index_then.get(path, ""), saved=entry)
            if exact:
                comeback.verbatim[path] = exact
        if path in staged_then:
            committed, staged = staged_then[path]
            if in_index_now.get(path, "") == committed:
                comeback.index[path] = staged
