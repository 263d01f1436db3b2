"""Tell from two checkpoints in a row what was thrown away between them. Entries are as in git/status.py."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from loopctl.checkpoints.deletions import MANY_FILES, are_many, not_moved
from loopctl.checkpoints.losses.line_edits import Edit, read_texts
from loopctl.checkpoints.model import Checkpoint, read_extras, was_left_out
from loopctl.checkpoints.nested_copy import read_copy
from loopctl.git.objects import Delta, diff_trees, list_tree
from loopctl.git.plumbing import Git
from loopctl.git.status import GITLINK, id_of


class LostFile(NamedTuple):
    lost: str
    """The version that was thrown away. It is empty where the work was to delete the file."""
    committed: str
    """The version that this work began from."""
    left: str
    """The version that later work began from, which is what the loss left in its place."""

    @property
    def held_work(self) -> bool:
        """A committed file that was deleted held none."""
        return self.lost != self.committed


@dataclass
class Loss:
    before: Checkpoint
    after: Checkpoint
    files: dict[str, LostFile] = field(default_factory=dict)
    repositories: list[str] = field(default_factory=list)
    """The submodules and other nested repositories that went with work in them."""
    overwritten: list[str] = field(default_factory=list)
    """The files whose work gave way to other content, with no sign of whether that was meant."""

    @property
    def is_certain(self) -> bool:
        return bool(self.files or self.repositories)

    @property
    def looks_like_build_output(self) -> bool:
        """Whether it is of many new files and nothing else."""
        only_new_files = not self.repositories and not any(file.committed for file in self.files.values())
        return only_new_files and len(self.files) >= MANY_FILES


def steps_between(checkpoints: list[Checkpoint]) -> Iterator[tuple[Checkpoint, Checkpoint]]:
    """Yield each checkpoint with the next, where none was dropped in between. The newest come first, in and out."""
    for after, before in pairwise(checkpoints):
        if after.previous in ("", before.commit) and not after.undid:
            yield before, after


def loss_between(git: Git, before: Checkpoint, after: Checkpoint) -> Loss:
    """Find what `before` holds and `after` lacks. That includes work which was stashed, or committed elsewhere."""
    loss = Loss(before, after, repositories=_lost_repositories(git, before, after))
    step = _changed_files(git, before, after)
    work = diff_trees(git, before.base, before.files) if step and before.changes else {}
    committed = {path: work[path][0] if path in work else old for path, (old, _) in step.items()}
    deleted = not_moved(step)
    changed_work = {path: (old, new) for path, (old, new) in step.items() if path in work}

    rewritten = {}
    staged = diff_trees(git, before.base, before.index) if changed_work else {}
    new_contents = {id_of(new) for path, (_, new) in step.items() if new != committed[path]}
    for path, (old, new) in changed_work.items():
        went_back = new == committed[path] or (path in staged and new == staged[path][1])
        was_renamed = not new and id_of(old) in new_contents
        if old and (went_back or not new):
            if not was_renamed:
                loss.files[path] = LostFile(old, committed[path], left=new)
        elif old:
            rewritten[path] = LostFile(old, committed[path], left=new)
    _judge_rewrites(git, loss, rewritten)

    _add_committed_files(git, loss, {path: step[path][0] for path in deleted if path not in work})
    if loss.files:
        # A deletion that was work, such as one half of a rename, comes back along with the rest.
        for path, (old, new) in changed_work.items():
            if not old and new == committed[path]:
                loss.files[path] = LostFile("", committed[path], left=new)
    return loss


def _changed_files(git: Git, before: Checkpoint, after: Checkpoint) -> Delta:
    """A file that `after` left out only seems to have gone."""
    changes = diff_trees(git, before.files, after.files)
    left_out = read_extras(git, after).left_out if changes else {}
    files = {}
    for path, (old, new) in changes.items():
        is_submodule = old.startswith(GITLINK) or new.startswith(GITLINK)
        if not is_submodule and not was_left_out(left_out, path, new):
            files[path] = (old, new)
    return files


def _judge_rewrites(git: Git, loss: Loss, rewritten: dict[str, LostFile]) -> None:
    """Among files that were edited before and after, find those that were reverted in between.

    An edit that is wholly gone may also just have been rewritten, so it takes a second sign.
    """
    if not rewritten:
        return
    others_were_reverted = any(file.committed and file.left for file in loss.files.values())
    git_reverted_files = loss.after.follows_reset or others_were_reverted
    texts = read_texts(git, [entry for file in rewritten.values() for entry in file])
    for path, file in rewritten.items():
        if not all(entry in texts for entry in file):
            loss.overwritten.append(path)
            continue
        edit = Edit(texts[file.committed], texts[file.lost])
        later = texts[file.left]
        if not edit.is_gone_from(later):
            continue
        if not later:
            loss.files[path] = file
        elif file.committed and (git_reverted_files or edit.is_apart_from(later)):
            loss.files[path] = file._replace(left=file.committed)
        else:
            loss.overwritten.append(path)


def _add_committed_files(git: Git, loss: Loss, deleted: dict[str, str]) -> None:
    """Add the committed files that were deleted along with work, or in bulk. One that `git rm` took was meant to go."""
    if not deleted:
        return
    in_index = list_tree(git, loss.after.index)
    unstaged = {path: entry for path, entry in deleted.items() if in_index.get(path) == entry}
    if loss.is_certain or are_many(len(unstaged), among=len(in_index)):
        loss.files |= {path: LostFile(entry, entry, left="") for path, entry in unstaged.items()}


def _lost_repositories(git: Git, before: Checkpoint, after: Checkpoint) -> list[str]:
    """Find those that are gone. Work that was thrown away inside one shows in that repository's own checkpoints."""
    if not before.has_nested_work:
        return []
    remaining = read_extras(git, after).nested
    gone = {path: blob for path, blob in read_extras(git, before).nested.items() if path not in remaining}
    still_there = set(remaining.values())
    return [path for path, blob in gone.items() if blob not in still_there and read_copy(git, blob).has_work]
