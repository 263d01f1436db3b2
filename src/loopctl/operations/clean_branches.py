"""Judge whether `clean` may delete a branch, and delete it only as it was judged."""

from dataclasses import dataclass

from loopctl.errors import BusyError
from loopctl.git.admin_files import branch_of as branch_in_git_dir
from loopctl.git.landed import landed_at
from loopctl.git.plumbing import Git
from loopctl.git.program import try_git
from loopctl.loops.base import branch_of, is_ancestor, tip_of
from loopctl.repository import Repository
from loopctl.system.versioned_json import read_cache, write_cache

_BASES_FILE = "kept-branches.json"
"""The base of each branch that outlived its loop. Without it, such a branch is judged by the main checkout's."""


@dataclass(frozen=True)
class JudgedBranch:
    name: str
    tip: str
    base: str
    """A branch, or "HEAD" where the main checkout is on none."""
    landed_at: str
    """Empty if the base lacks some of its work."""

    @property
    def was_rewritten(self) -> bool:
        """Whether it landed by a squash or a rebase, so that the base has its changes and not its commits."""
        return self.landed_at not in ("", self.tip)


def judge_branch(repo: Repository, name: str, stored_base: str) -> JudgedBranch:
    """`stored_base` is its loop's, if it has a loop and that has one."""
    base = stored_base or _remembered_bases(repo).get(name, "")
    if base == name or not tip_of(repo, base):
        base = branch_of(repo.root) or "HEAD"
    tip = tip_of(repo, name)
    return JudgedBranch(name, tip, base, landed_at(repo, tip, _commit_of_base(repo, base)))


def delete_branch(repo: Repository, branch: JudgedBranch) -> None:
    tip = tip_of(repo, branch.name)
    if not tip:
        return
    if tip != branch.tip:
        raise BusyError("it moved after the plan was made")
    if not is_ancestor(repo, branch.landed_at, _commit_of_base(repo, branch.base)):
        raise BusyError(f"{branch.base} no longer holds its work")
    git_dirs = [repo.common_dir, *repo.linked_worktrees().values()]
    if any(branch_in_git_dir(git_dir) == branch.name for git_dir in git_dirs):
        raise BusyError("it is checked out")
    # git compares the tip again, under the ref's lock.
    deletion = ("update-ref", "--no-deref", "-d", f"refs/heads/{branch.name}", branch.tip)
    Git(repo.common_dir).start(*deletion, sheltered=True).finish()
    try_git(repo.root, "config", "--local", "--remove-section", f"branch.{branch.name}")
    remember_base(repo, branch.name, "")


def remember_base(repo: Repository, name: str, base: str) -> None:
    """Keep a branch's base for when its loop is gone. An empty base forgets it."""
    bases = _remembered_bases(repo)
    if bases.get(name, "") == base:
        return
    bases[name] = base
    write_cache(repo.data(_BASES_FILE), {"bases": {branch: its_base for branch, its_base in bases.items() if its_base}})


def _remembered_bases(repo: Repository) -> dict[str, str]:
    bases = read_cache(repo.data(_BASES_FILE)).get("bases")
    if not isinstance(bases, dict):
        return {}
    return {name: base for name, base in bases.items() if isinstance(base, str)}


def _commit_of_base(repo: Repository, base: str) -> str:
    if base == "HEAD":
        return try_git(repo.root, "rev-parse", "--verify", "--quiet", "HEAD") or ""
    return tip_of(repo, base)
