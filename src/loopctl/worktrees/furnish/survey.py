"""Work out how a new worktree would differ from the user's checkout, and what it is to get."""

import os
from dataclasses import dataclass, field

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import Config
from loopctl.git.nested import is_populated, submodule_names
from loopctl.git.relative_paths import prefixes
from loopctl.git.sparse import sparse_mode
from loopctl.repository import Repository
from loopctl.worktrees.furnish.changes import Changes, changes_of
from loopctl.worktrees.furnish.citations import Citing
from loopctl.worktrees.furnish.cited_files import select_cited
from loopctl.worktrees.furnish.commit_guards import CommitGuards
from loopctl.worktrees.furnish.ignore_rules import ignore_files_needed
from loopctl.worktrees.furnish.selection import Refusal, Selection
from loopctl.worktrees.furnish.users_checkout import UsersCheckout
from loopctl.worktrees.furnish.worktreeinclude import included_files


@dataclass(frozen=True)
class Needs:
    """What a loop asks of its worktree. Paths are from the top of the user's checkout."""

    texts: list[Citing]
    plan_file: str = ""
    """It is brought in another way, so no citation brings it."""
    with_changes: bool = False
    worth_missing: tuple[str, ...] = ()
    """The ignored files and folders whose absence the user should be told of."""

    @property
    def are_commands(self) -> bool:
        return all(citing.is_command for citing in self.texts)


@dataclass
class Furnishings:
    """What a new worktree gets and lacks. Making the worktree corrects this where it turns out otherwise."""

    checkout: UsersCheckout | None = None
    changes: Changes | None = None
    cited: set[str] = field(default_factory=set)
    withheld: set[str] = field(default_factory=set)
    lent: list[str] = field(default_factory=list)
    refused: dict[str, Refusal] = field(default_factory=dict)
    guards: list[str] = field(default_factory=list)
    hooks_path: str = ""
    included: list[str] = field(default_factory=list)
    """The files that `.worktreeinclude` names."""
    submodules: list[str] = field(default_factory=list)
    is_sparse: bool = False
    left_behind: list[str] = field(default_factory=list)
    """The user's uncommitted files that it doesn't get."""
    missing: list[str] = field(default_factory=list)
    """Those of `Needs.worth_missing` that the user has and it doesn't get."""
    failures: dict[str, str] = field(default_factory=dict)
    """What could not be written or filled, with the reason."""
    refused_settings: list[str] = field(default_factory=list)
    """The keys of the user's git settings that it could not be given."""

    def has(self, path: str) -> bool:
        """Tell whether the worktree will have this file or folder."""
        if self.checkout is None:
            return False
        if self.changes and path in self.changes.carried.files:
            return bool(self.changes.carried.files[path])
        if any(path in prefixes(given) for given in self.given):
            return True
        if any(submodule in prefixes(path) for submodule in self.submodules):
            return os.path.lexists(self.checkout.full_path(path))
        return self.checkout.is_in_base(path)

    @property
    def given(self) -> set[str]:
        return {*self.lent, *self.guards, *self.included, *(self.changes.paths if self.changes else ())}


def survey(repo: Repository, config: Config, checkout: UsersCheckout, needs: Needs, *, dry_run: bool) -> Furnishings:
    found = Furnishings(checkout, is_sparse=bool(sparse_mode(checkout.git)))
    found.included = list(included_files(repo, checkout.top))
    found.submodules = [path for path in submodule_names(checkout.git) if is_populated(checkout.top, path)]
    if needs.with_changes:
        found.changes = changes_of(WorktreeStore(repo, checkout.top), config, checkout, keep_objects=not dry_run)
        found.failures |= found.changes.left_out

    guards = CommitGuards(checkout, config, repo.common_dir)
    found.hooks_path = guards.hooks_path
    found.guards = sorted(set(guards.files) - found.given)
    _add_cited(found, Selection(checkout, config), needs)
    found.lent += [path for path in ignore_files_needed(checkout, found.given) if path not in found.given]

    if not needs.with_changes:
        found.left_behind = sorted(checkout.uncommitted - found.given - {needs.plan_file})
    found.missing = [path for path in needs.worth_missing if _is_ignored_there(checkout, path) and not found.has(path)]
    return found


def _add_cited(found: Furnishings, selection: Selection, needs: Needs) -> None:
    found.cited = select_cited(selection, needs.texts, except_for=[needs.plan_file])
    found.withheld = selection.withheld
    given = found.given
    found.lent = sorted(selection.files.keys() - given - {needs.plan_file})
    given_with_folders = {prefix for path in given for prefix in prefixes(path)}
    for path, refusal in selection.refused.items():
        if path.rstrip("/") not in given_with_folders and path not in found.failures:
            found.refused[path] = refusal


def _is_ignored_there(checkout: UsersCheckout, path: str) -> bool:
    is_there = os.path.lexists(checkout.full_path(path))
    return is_there and checkout.is_ignored(path) and checkout.is_ignored_folder(path)
