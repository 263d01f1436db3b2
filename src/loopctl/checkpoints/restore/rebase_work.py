"""Work out what a checkpoint's work becomes on today's tip, or on top of an index that git left behind."""

from dataclasses import dataclass, field
from functools import cached_property

from loopctl.checkpoints.model import Checkpoint, Extras
from loopctl.checkpoints.restore.merge_entries import ConflictError, merge_entries
from loopctl.git.objects import Delta, committed_versions, diff_index, diff_trees, index_conflicts
from loopctl.git.plumbing import Git
from loopctl.git.relative_paths import prefixes
from loopctl.git.status import is_regular

_NAMES_SHOWN = 5


@dataclass
class Carried:
    """Changes to make to a worktree whose files match its index. An empty entry deletes its path."""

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
    """Carry a checkpoint's work onto `tip`, which is empty before the first commit.

    With `leftover`, git's index is newer than the checkpoint. Without, it matches `tip`.
    """
    if not _descends_from(git, tip, checkpoint.head):
        return Carried(refusal="the branch was reset or rewritten after it")
    return _Carrier(git, checkpoint, extras, tip or checkpoint.base, leftover).carry()


def carry_to_any_commit(git: Git, checkpoint: Checkpoint, extras: Extras, commit: str) -> Carried:
    """Carry the work onto a commit that need not follow the checkpoint's, as `git stash apply` would."""
    carrier = _Carrier(git, checkpoint, extras, commit, leftover=False)
    carried = carrier.carry()
    if carried.refusal:
        return Carried(refusal=f"it conflicts in {_first_names(carrier.result.superseded)}")
    return carried


def verbatim_entry(extras: Extras, path: str, *, staged: str, saved: str) -> str:
    """Return the entry with a file's very bytes, or "" unless the save read that file and no filter applies to it."""
    if path in extras.exact:
        return extras.exact[path]
    was_read = saved != staged and is_regular(saved)
    if was_read and path not in extras.filtered:
        return saved
    return ""


def _descends_from(git: Git, tip: str, head: str) -> bool:
    if not head or tip == head:
        return True
    return bool(tip) and git.is_ancestor(head, tip)


@dataclass(frozen=True)
class _Versions:
    """The entries that one path has had."""

    original: str
    """In the commit that the checkpoint was made at."""
    staged: str
    """In the checkpoint's index."""
    saved: str
    """In the checkpoint's files."""
    now: str
    """In today's index."""


class _Carrier:
    def __init__(self, git: Git, checkpoint: Checkpoint, extras: Extras, tip: str, leftover: bool) -> None:
        self.git = git
        self.extras = extras
        self.base = checkpoint.base
        self.tip = tip
        self.tip_moved = tip != self.base
        self.leftover = leftover
        self.staged = diff_trees(git, self.base, checkpoint.index)
        self.saved = diff_trees(git, self.base, checkpoint.files)
        self.unmerged: dict[str, list[str]] = {}
        if leftover:
            self.since = diff_index(git, self.base)
            self.unmerged = index_conflicts(git)
        else:
            self.since = diff_trees(git, self.base, tip)
        self.result = Carried()

    def carry(self) -> Carried:
        result = self.result
        for path in sorted({*self.staged, *self.saved}):
            try:
                self._carry_path(path)
            except ConflictError:
                result.superseded.append(path)
        for path in self._file_and_folder_clashes():
            self._give_up(path)
        if self.tip_moved and result.superseded:
            return Carried(refusal=f"it conflicts with later commits in {_first_names(result.superseded)}")
        self._carry_unconverted_bytes()
        if not self.tip_moved and not self.leftover:
            result.conflicts = self.extras.conflicts
        return result

    def _carry_path(self, path: str) -> None:
        versions = self._versions_of(path)
        if path in self.unmerged:
            wanted = self._onto_leftover_conflict(path, versions)
        elif self._was_committed_since(path, versions.saved):
            return
        elif self.leftover:
            wanted = self._onto_leftover_index(versions)
        else:
            wanted = self._onto_tip(path, versions)

        is_as_saved = wanted == versions.saved
        needs_its_own_bytes = is_as_saved and path in self.extras.exact
        if wanted == versions.now and not needs_its_own_bytes:
            return
        self.result.files[path] = wanted
        exact = verbatim_entry(self.extras, path, staged=versions.staged, saved=versions.saved)
        if is_as_saved and exact:
            self.result.verbatim[path] = exact

    def _versions_of(self, path: str) -> _Versions:
        original, _ = self.staged.get(path) or self.saved[path]

        def version_after(delta: Delta) -> str:
            if path not in delta:
                return original
            _, new = delta[path]
            return new

        return _Versions(
            original=original,
            staged=version_after(self.staged),
            saved=version_after(self.saved),
            now=version_after(self.since),
        )

    def _onto_leftover_conflict(self, path: str, versions: _Versions) -> str:
        """Return the saved file, provided that it was an attempt at the conflict that the index has now."""
        if self.unmerged[path] != self.extras.conflicts.get(path):
            raise ConflictError
        return versions.saved

    def _onto_leftover_index(self, versions: _Versions) -> str:
        """Return the file with its unstaged edits applied to what the index has now."""
        if versions.now == versions.original:
            # An index that went back to HEAD was most likely reset, which leaves the file as it was.
            return versions.saved
        return merge_entries(self.git, base=versions.staged, ours=versions.now, theirs=versions.saved)

    def _onto_tip(self, path: str, versions: _Versions) -> str:
        """Carry the staged edits into the index, and return the file with the unstaged ones on top."""
        if self._was_committed_since(path, versions.staged):
            in_index = versions.now
        else:
            in_index = merge_entries(self.git, base=versions.original, ours=versions.now, theirs=versions.staged)
        on_disk = merge_entries(self.git, base=versions.staged, ours=in_index, theirs=versions.saved)
        if in_index != versions.now:
            self.result.index[path] = in_index
        return on_disk

    def _was_committed_since(self, path: str, entry: str) -> bool:
        """Tell whether a later commit holds this version. It is then no longer lost work, whatever became of it."""
        return self.tip_moved and (path, entry) in self._committed_since

    @cached_property
    def _committed_since(self) -> set[tuple[str, str]]:
        return committed_versions(self.git, "--first-parent", self.tip, f"^{self.base}")

    def _file_and_folder_clashes(self) -> list[str]:
        """Return the carried paths where one side has a file and the other a folder."""
        files = self.result.files
        ours = {path for path, entry in (self.result.index | files).items() if entry}
        theirs = {path for path, (_, new) in self.since.items() if new and path not in files}
        their_folders = {folder for path in theirs for folder in _folders_above(path)}
        clashes = []
        for path in sorted(ours):
            if path in their_folders or not theirs.isdisjoint(_folders_above(path)):
                clashes.append(path)
        return clashes

    def _give_up(self, path: str) -> None:
        self.result.superseded.append(path)
        self.result.index.pop(path, None)
        self.result.files.pop(path, None)
        self.result.verbatim.pop(path, None)

    def _carry_unconverted_bytes(self) -> None:
        """Add the files that nobody has changed but in the bytes that git converts, such as their line endings."""
        for path, entry in self.extras.exact.items():
            if path not in self.staged and path not in self.saved and path not in self.since:
                self.result.files[path] = entry
                self.result.verbatim[path] = entry


def _folders_above(path: str) -> list[str]:
    return prefixes(path)[:-1]


def _first_names(paths: list[str]) -> str:
    names = paths[:_NAMES_SHOWN]
    if len(paths) > _NAMES_SHOWN:
        names.append("...")
    return ", ".join(names)
