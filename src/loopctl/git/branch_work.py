"""What a branch did to each file since it forked, and whether another commit holds all of that."""

from collections.abc import Iterator
from typing import NamedTuple

from loopctl.git.plumbing import Git
from loopctl.git.status import entry
from loopctl.git.three_way import holds_change

_RAW_DIFF = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-commit-id", "--ignore-submodules=none")


class FileChange(NamedTuple):
    path: str
    before: str
    """An entry as in `git/status.py`. For a renamed file, it is the one under the old name."""
    after: str


class BranchWork:
    def __init__(self, git: Git, fork: str, tip: str) -> None:
        self._git = git
        self._tip = tip
        self._verdicts: dict[tuple[str, str, str], bool] = {}
        self.changes = list(_read_changes(git.fields(*_RAW_DIFF, "--find-renames", fork, tip)))
        self._written = {change.path for change in self.changes if change.after}
        # The work is more than its sum: a commit that takes back part of what was squashed leaves no trace there. So
        # the way to the tip must be in from every version that the branch wrote, too.
        self._earlier_versions: dict[str, list[str]] = {change.path: [change.before] for change in self.changes}
        own_commits = git.run("rev-list", "--no-merges", f"{fork}..{tip}")
        for change in _read_changes(git.fields(*_RAW_DIFF, "--no-renames", "--root", "--stdin", input=own_commits)):
            self._earlier_versions.setdefault(change.path, []).append(change.after)

    @property
    def paths(self) -> list[str]:
        """Every path that one of the branch's commits touched."""
        return list(self._earlier_versions)

    def is_all_in(self, commit: str) -> bool:
        for difference in _read_changes(self._git.fields(*_RAW_DIFF, "--no-renames", commit, self._tip)):
            if difference.path in self._written and not difference.before:
                return False
            for earlier in self._earlier_versions.get(difference.path, ()):
                if not self._holds(difference.before, earlier, difference.after):
                    return False
        return True

    def _holds(self, version: str, before: str, after: str) -> bool:
        question = (version, before, after)
        if question not in self._verdicts:
            self._verdicts[question] = holds_change(self._git, version, before, after)
        return self._verdicts[question]


def _read_changes(raw_diff: list[str]) -> Iterator[FileChange]:
    fields = iter(raw_diff)
    for header in fields:
        old_mode, new_mode, old_id, new_id, status = header.removeprefix(":").split(" ")
        before = entry(old_mode, old_id)
        if status.startswith("R"):
            yield FileChange(next(fields), before, "")
        yield FileChange(next(fields), before, entry(new_mode, new_id))
