"""Work out what a checkpoint's work becomes on today's tip, or on top of an index that git left behind."""

import os
import tempfile
from dataclasses import dataclass, field
from functools import cached_property

from loopctl.checkpoints.model import Checkpoint, Extras
from loopctl.checkpoints.save.exclusions import prefixes
from loopctl.git.objects import committed_versions, diff_index, diff_trees, index_conflicts, read_blobs
from loopctl.git.plumbing import Git
from loopctl.git.status import id_of, is_regular


@dataclass
class Carried:
    """Changes to make to a worktree whose files match its index."""

    index: dict[str, str] = field(default_factory=dict)
    conflicts: dict[str, list[str]] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    verbatim: dict[str, str] = field(default_factory=dict)
    """The files whose very bytes are known."""
    superseded: list[str] = field(default_factory=list)
    """Paths where the leftover index has a newer version, which stays."""
    refusal: str = ""
    """Why nothing was carried."""


def carry(git: Git, checkpoint: Checkpoint, extras: Extras, tip: str, *, leftover: bool) -> Carried:
    """With `leftover`, git's index is newer than the checkpoint. Without, it matches `tip`."""
    if checkpoint.head and tip != checkpoint.head and not (tip and git.is_ancestor(checkpoint.head, tip)):
        return Carried(refusal="the branch was reset or rewritten after it")
    return _Carrier(git, checkpoint, extras, tip or checkpoint.base, leftover).carry()


class _ConflictError(Exception):
    pass


class _Carrier:
    def __init__(self, git: Git, checkpoint: Checkpoint, extras: Extras, tip: str, leftover: bool) -> None:
        self.git, self.extras, self.tip, self.leftover = git, extras, tip, leftover
        self.base = checkpoint.base
        self.moved = tip != self.base
        self.staged = diff_trees(git, self.base, checkpoint.index)
        self.saved = diff_trees(git, self.base, checkpoint.files)
        self.since = diff_index(git, self.base) if leftover else diff_trees(git, self.base, tip)
        self.unmerged = index_conflicts(git) if leftover else {}
        self.result = Carried()

    def carry(self) -> Carried:
        result, extras = self.result, self.extras
        for path in sorted({*self.staged, *self.saved}):
            try:
                self._carry_path(path)
            except _ConflictError:
                result.superseded.append(path)
        for path in self._in_each_others_way():
            result.superseded.append(path)
            for changes in (result.index, result.files, result.verbatim):
                changes.pop(path, None)
        if self.moved and result.superseded:
            names = ", ".join(result.superseded[:5]) + (", ..." if result.superseded[5:] else "")
            return Carried(refusal=f"it conflicts with later commits in {names}")
        for path in extras.exact.keys() - self.staged.keys() - self.saved.keys() - self.since.keys():
            result.files[path] = result.verbatim[path] = extras.exact[path]
        if not self.moved and not self.leftover:
            result.conflicts = extras.conflicts
        return result

    def _carry_path(self, path: str) -> None:
        original = (self.staged.get(path) or self.saved[path])[0]
        staged, saved, now = (delta.get(path, ("", original))[1] for delta in (self.staged, self.saved, self.since))
        if path in self.unmerged:
            if self.unmerged[path] != self.extras.conflicts.get(path):
                raise _ConflictError
            wanted = saved
        elif self.moved and (path, saved) in self._committed:
            return
        elif self.leftover:
            # An index that went back to HEAD was most likely reset, which leaves the file as it was.
            wanted = saved if now == original else self._merge(staged, now, saved)
        else:
            in_index = now if self.moved and (path, staged) in self._committed else self._merge(original, now, staged)
            wanted = self._merge(staged, in_index, saved)
            if in_index != now:
                self.result.index[path] = in_index
        if wanted != now or (wanted == saved and path in self.extras.exact):
            self.result.files[path] = wanted
            if wanted == saved and (raw := verbatim_entry(self.extras, path, staged, saved)):
                self.result.verbatim[path] = raw

    @cached_property
    def _committed(self) -> set[tuple[str, str]]:
        """Versions that later commits hold. They are no longer leftover work, whatever became of them."""
        return committed_versions(self.git, "--first-parent", self.tip, f"^{self.base}")

    def _merge(self, base: str, ours: str, theirs: str) -> str:
        if theirs in (base, ours) or ours == base:
            return theirs if ours == base else ours
        if not all(map(is_regular, (base, ours, theirs))):
            raise _ConflictError
        mode = theirs[:6] if ours[:6] == base[:6] else ours[:6]
        with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
            names = [os.path.join(folder, name) for name in ("ours", "base", "theirs")]
            for name, content in zip(names, read_blobs(self.git, list(map(id_of, (ours, base, theirs)))), strict=True):
                with open(name, "wb") as file:
                    file.write(content)
            merging = self.git.start("merge-file", "--stdout", "--quiet", *names)
            merged = merging.finish(check=False)
        if merging.exit_code:
            raise _ConflictError
        return f"{mode} {self.git.text('hash-object', '-w', '--stdin', input=merged)}"

    def _in_each_others_way(self) -> list[str]:
        """Where one side has a file and the other a folder."""
        ours = {path for changes in (self.result.index, self.result.files) for path in changes if changes[path]}
        theirs = {path for path, (_, new) in self.since.items() if new and path not in self.result.files}
        their_folders = {folder for path in theirs for folder in prefixes(path)[:-1]}
        in_the_way = (path for path in ours if path in their_folders or not theirs.isdisjoint(prefixes(path)[:-1]))
        return sorted(path for path in in_the_way if self.result.files.get(path, "only staged"))


def verbatim_entry(extras: Extras, path: str, staged: str, saved: str) -> str:
    """The blob with the file's very bytes, if the save read that file and no filter applies to it."""
    if path in extras.exact:
        return extras.exact[path]
    return saved if saved != staged and is_regular(saved) and path not in extras.filtered else ""
