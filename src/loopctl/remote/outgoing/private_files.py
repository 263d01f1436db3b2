"""Tell which files never leave the machine: those that look like secrets, and those of `always_save`."""

import os
import tempfile
from collections.abc import Iterable

from loopctl.checkpoints.save.exclusions import looks_secret
from loopctl.config import Config
from loopctl.git.plumbing import Git, as_lines, join_fields, split_fields
from loopctl.git.program import GitError
from loopctl.system.atomic_files import write_atomic


def private_among(config: Config, paths: Iterable[str], prefix: str = "") -> set[str]:
    """`prefix` leads to a nested repository. A pattern counts both from its top and from the outer worktree's."""
    spellings = {spelling: path for path in paths for spelling in (path, prefix + path)}
    matching = {spelling for spelling in spellings if looks_secret(config, spelling)}
    if config.always_save and spellings:
        matching |= _matching(config.always_save, list(spellings))
    return {spellings[spelling] for spelling in matching}


def _matching(patterns: tuple[str, ...], paths: list[str]) -> set[str]:
    """Ask git, in an empty repository, where no other ignore rule applies."""
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        Git(folder).run("init", "--quiet", "--bare", "--template=")
        write_atomic(os.path.join(folder, "info", "exclude"), as_lines(list(patterns)), durable=False)
        os.mkdir(top := os.path.join(folder, "top"))
        asking = Git(folder, top).start("-c", "core.excludesFile=", "check-ignore", "--no-index", "-z", "--stdin")
        # The prefix keeps git from reading a name that starts with a colon as a pathspec's magic.
        answer = asking.finish(join_fields([f"./{path}" for path in paths]), check=False)
    if asking.exit_code not in (0, 1):
        raise GitError("check-ignore", os.fsdecode(asking.stderr))
    return {path.removeprefix("./") for path in split_fields(answer)}


class PrivateCommits:
    """The commits on the way to `tips` that would give a private file away, by their own change or an ancestor's.

    What `shared` reaches is the project's own history, which is sent as it is.
    """

    def __init__(self, git: Git, config: Config, tips: list[str], shared: list[str], prefix: str = "") -> None:
        revisions = [*tips, *(f"^{commit}" for commit in shared)]
        listing = git.text("rev-list", "--topo-order", "--reverse", "--parents", "--stdin", input=as_lines(revisions))
        parents = {commit: rest for commit, *rest in map(str.split, listing.splitlines())}
        changes = _paths_by_commit(git, list(parents))
        self.paths = private_among(config, {path for paths in changes.values() for path in paths}, prefix)
        self._first_parents: dict[str, str] = {}
        for commit, its_parents in parents.items():
            inherits = any(parent in self._first_parents for parent in its_parents)
            if inherits or self.paths.intersection(changes.get(commit, ())):
                self._first_parents[commit] = its_parents[0] if its_parents else ""

    def __contains__(self, commit: str) -> bool:
        return commit in self._first_parents

    def last_before(self, commit: str) -> str:
        """Return the commit itself if it may be sent, or else its newest ancestor that may, if it has one."""
        while commit in self._first_parents:
            commit = self._first_parents[commit]
        return commit


def _paths_by_commit(git: Git, commits: list[str]) -> dict[str, list[str]]:
    """Return the paths to which each commit gives content that none of its parents has."""
    if not commits:
        return {}
    options = ("--stdin", "-r", "-c", "--root", "--raw", "-z", "--no-renames", "--no-abbrev")
    fields = iter(git.fields("diff-tree", *options, input=as_lines(commits)))
    changes: dict[str, list[str]] = {}
    paths: list[str] = []
    for field in fields:
        if not field.startswith(":"):
            paths = changes.setdefault(field, [])
            continue
        path = next(fields)
        *_, new_id, _status = field.split()
        if new_id.strip("0"):
            paths.append(path)
    return changes
