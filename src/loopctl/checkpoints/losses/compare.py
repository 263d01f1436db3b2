"""Tell from two checkpoints in a row what was thrown away between them. docs/undo.md has the rules as a table."""

from collections.abc import Iterator
from itertools import pairwise

from loopctl.checkpoints.deletions import are_many, deleted_by
from loopctl.checkpoints.losses.line_edits import Edit, has_conflict_markers, read_texts
from loopctl.checkpoints.losses.model import Loss, LostFile
from loopctl.checkpoints.model import Checkpoint, read_extras, was_left_out
from loopctl.checkpoints.nested_copy import read_copy
from loopctl.git import sparse
from loopctl.git.objects import Delta, diff_trees, list_tree
from loopctl.git.plumbing import Git
from loopctl.git.status import GITLINK, id_of

_NEW_FILES_READ = 50


def steps_between(checkpoints: list[Checkpoint]) -> Iterator[tuple[Checkpoint, Checkpoint]]:
    """Yield each checkpoint with the next, where none was dropped in between. The newest come first, in and out."""
    for after, before in pairwise(checkpoints):
        if after.previous in ("", before.commit) and not after.undid:
            yield before, after


def loss_between(git: Git, before: Checkpoint, after: Checkpoint) -> Loss:
    """Find what `before` holds and `after` lacks. That includes work which was stashed, or committed elsewhere."""
    return _Comparison(git, before, after).find_loss()


def leaves_commits_behind(git: Git, before: Checkpoint, after: Checkpoint) -> bool:
    """Tell whether HEAD left commits that no branch has, as at `git reset --hard HEAD~3` or an amend."""
    if before.head in ("", after.head):
        return False
    return bool(git.text("rev-list", "-1", before.head, "--not", after.base, "--branches", "--tags", "--remotes"))


class _Comparison:
    def __init__(self, git: Git, before: Checkpoint, after: Checkpoint) -> None:
        self.git = git
        self.before = before
        self.after = after
        self.loss = Loss(before, after)
        self.extras_before = read_extras(git, before)
        self.extras_after = read_extras(git, after)
        self.step = self._changed_files()
        """Each file that differs, with its entry in `before` and in `after`."""
        self.work = diff_trees(git, before.base, before.files) if before.changes else {}
        """Each file that had uncommitted work, with its committed entry and that in `before`."""
        self.staged = diff_trees(git, before.base, before.index) if before.changes else {}

    def find_loss(self) -> Loss:
        self._add_repositories()
        changed_work = self._changed_work()
        rewritten = {}
        for path, file in changed_work.items():
            if file.lost and self._is_deleted_or_reverted(path, file):
                self.loss.files[path] = file
            elif file.lost:
                rewritten[path] = file
        self._excuse_renames()
        self._add_rewrites(rewritten)
        self._add_staged_versions()
        self._excuse_gits_own_changes()
        self._add_committed_files()
        if self.loss.is_certain:
            self._add_what_went_along(changed_work)
        return self.loss

    def _changed_files(self) -> Delta:
        """A file that `after` left out only seems to have gone."""
        files = {}
        for path, (old, new) in diff_trees(self.git, self.before.files, self.after.files).items():
            is_submodule = old.startswith(GITLINK) or new.startswith(GITLINK)
            if not is_submodule and not was_left_out(self.extras_after.left_out, path, new):
                files[path] = (old, new)
        return files

    def _changed_work(self) -> dict[str, LostFile]:
        changed = {}
        for path in self.step.keys() & self.work.keys():
            committed, _ = self.work[path]
            old, new = self.step[path]
            changed[path] = LostFile(lost=old, committed=committed, left=new)
        return changed

    def _is_deleted_or_reverted(self, path: str, file: LostFile) -> bool:
        _, staged = self.staged.get(path, ("", file.committed))
        return file.left in ("", file.committed, staged)

    def _excuse_renames(self) -> None:
        """Take out the deleted files whose work is in a file that is new."""
        deleted = {path: file for path, file in self.loss.files.items() if not file.left}
        # A file that `work` lists was deleted earlier, and has only come back.
        new_entries = [new for path, (old, new) in self.step.items() if not old and path not in self.work]
        if not deleted or not new_entries:
            return
        new_contents = set(map(id_of, new_entries))
        candidates = new_entries[:_NEW_FILES_READ]
        texts = read_texts(self.git, [*candidates, *(entry for file in deleted.values() for entry in file)])
        new_texts = [texts[entry] for entry in candidates if entry in texts]
        for path, file in deleted.items():
            edit = _edit_in(file, texts)
            if id_of(file.lost) in new_contents or (edit and any(map(edit.is_wholly_in, new_texts))):
                del self.loss.files[path]

    def _add_rewrites(self, rewritten: dict[str, LostFile]) -> None:
        """Among files that had edits before and have others after, find those that were reverted in between.

        An edit that is gone may also just have been rewritten, so it takes a second sign.
        """
        others_were_reverted = any(file.committed and file.left for file in self.loss.files.values())
        git_reverted_files = self.after.follows_reset or others_were_reverted
        texts = read_texts(self.git, [entry for file in rewritten.values() for entry in file])
        for path, file in rewritten.items():
            self._add_rewrite(path, file, texts, git_reverted_files=git_reverted_files)

    def _add_rewrite(self, path: str, file: LostFile, texts: dict[str, bytes], *, git_reverted_files: bool) -> None:
        edit = _edit_in(file, texts)
        later = texts.get(file.left)
        if edit is None or later is None:
            self.loss.overwritten.append(path)
            return
        share_gone = edit.share_gone_from(later)
        was_reset = git_reverted_files and share_gone >= 0.5
        was_replaced_by_another_edit = share_gone == 1 and edit.is_apart_from(later)
        if not later:
            self.loss.files[path] = file
        elif file.committed and (was_reset or was_replaced_by_another_edit):
            self.loss.files[path] = file._replace(left=file.committed)
        elif share_gone:
            self.loss.overwritten.append(path)

    def _add_staged_versions(self) -> None:
        """Find the work that was only in the index. Where the file had a version of its own, that one counts."""
        if not self.staged:
            return
        for path, (old, new) in diff_trees(self.git, self.before.index, self.after.index).items():
            committed, staged = self.staged.get(path, ("", ""))
            if not staged or new != committed or old.startswith(GITLINK):
                continue
            if path not in self.work:
                self.loss.files[path] = LostFile(lost=staged, committed=committed, left=committed)
            elif self.work[path] != self.staged[path]:
                self.loss.overwritten.append(path)

    def _excuse_gits_own_changes(self) -> None:
        """Take out what a merge or rebase had put there: the staged files, and those that still had markers."""
        if not self.extras_before.admin.keys() - {sparse.PATTERNS} and not self.extras_before.conflicts:
            return
        texts = read_texts(self.git, [file.lost for file in self.loss.files.values()])
        for path, file in list(self.loss.files.items()):
            is_as_staged = self.staged.get(path) == (file.committed, file.lost)
            is_unresolved = path in self.extras_before.conflicts and has_conflict_markers(texts.get(file.lost, b""))
            if is_as_staged or is_unresolved:
                del self.loss.files[path]
                self.loss.overwritten.append(path)

    def _add_committed_files(self) -> None:
        """Add those that were deleted along with work, or in bulk. One that `git rm` took was meant to go."""
        deleted = deleted_by(self.step) - self.work.keys()
        if not deleted:
            return
        in_index = list_tree(self.git, self.after.index)
        unstaged = {path: in_index[path] for path in deleted if in_index.get(path) == self.step[path][0]}
        if self.loss.is_certain or are_many(len(unstaged), among=len(in_index)):
            self.loss.files |= {path: LostFile(entry, entry, left="") for path, entry in unstaged.items()}

    def _add_what_went_along(self, changed_work: dict[str, LostFile]) -> None:
        """Add what is no loss by itself: a deletion that was reverted, such as half a rename, and unsaved files."""
        for path, file in changed_work.items():
            if not file.lost and file.left == file.committed:
                self.loss.files[path] = file
        for path, why in self.extras_before.left_out.items():
            if path not in self.extras_after.left_out:
                self.loss.unsaved[path] = why

    def _add_repositories(self) -> None:
        """Add those that are gone. Work that was thrown away inside one shows in that repository's own checkpoints."""
        remaining = self.extras_after.nested
        for path, copy_id in self.extras_before.nested.items():
            is_gone = path not in remaining and copy_id not in remaining.values()
            if is_gone and read_copy(self.git, copy_id).has_work:
                self.loss.repositories.append(path)


def _edit_in(file: LostFile, texts: dict[str, bytes]) -> Edit | None:
    """Return None for a file that is no text."""
    if file.committed in texts and file.lost in texts:
        return Edit(texts[file.committed], texts[file.lost])
    return None
