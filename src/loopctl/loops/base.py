"""A loop's base: the branch that its work is for, and the commit at which its own work begins."""

from loopctl.git import admin_files
from loopctl.git.head_log import recent_moves
from loopctl.git.plumbing import Git
from loopctl.git.program import try_git
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository

_BRANCHES = "refs/heads/"
_REMOTE_BRANCHES = "refs/remotes/"


def branch_meant_by(checkout: str, revision: str) -> str:
    """Return the local branch that work begun from `revision` belongs on, or nothing if there is none.

    A remote's branch stands for the local one of its name. A tag, a commit or no revision stands for the checkout's.
    """
    ref = ""
    if revision:
        ref = try_git(checkout, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision) or ""
    if ref.startswith(_BRANCHES):
        return ref.removeprefix(_BRANCHES)
    if ref.startswith(_REMOTE_BRANCHES):
        _remote, _, branch = ref.removeprefix(_REMOTE_BRANCHES).partition("/")
        return branch
    return branch_of(checkout)


def branch_of(checkout: str) -> str:
    """Return the branch that is checked out there, or nothing if HEAD is detached."""
    ref = try_git(checkout, "symbolic-ref", "--quiet", "HEAD") or ""
    return ref.removeprefix(_BRANCHES)


def tip_of(repo: Repository, branch: str) -> str:
    """Return the local branch's commit, or nothing if there is no such branch."""
    if not branch:
        return ""
    return try_git(repo.root, "rev-parse", "--verify", "--quiet", f"{_BRANCHES}{branch}^{{commit}}") or ""


def base_branch(repo: Repository, record: Record) -> str:
    """Return the branch that `start` stored, which may be gone by now, or else the main checkout's."""
    return record.grants.base_branch or branch_of(repo.root)


def base_tip(repo: Repository, record: Record) -> str:
    """Return the commit to compare the loop's work with. Where the base is gone, the main checkout's stands in."""
    return tip_of(repo, base_branch(repo, record)) or try_git(repo.root, "rev-parse", "--verify", "HEAD") or ""


def where_work_begins(repo: Repository, record: Record, tip: str) -> str:
    """Return the commit against which `tip` shows the loop's own work and nobody else's, or nothing if none does."""
    first = record.grants.first_commit
    shared = try_git(repo.root, "merge-base", tip, base_tip(repo, record)) or ""
    if not first or not is_ancestor(repo, first, tip):
        return shared
    if shared == tip and tip != first:
        shared = _shared_before_landing(repo, base_branch(repo, record), tip)
    took_in_newer_base = bool(shared) and not is_ancestor(repo, shared, first)
    return shared if took_in_newer_base else first


def _shared_before_landing(repo: Repository, base: str, tip: str) -> str:
    """Return what the base had in common with `tip` before it held all of it, as far as its reflog remembers."""
    ref = f"{_BRANCHES}{base}"
    holding_tip = {tip, *(try_git(repo.root, "rev-list", "--ancestry-path", f"{tip}..{ref}", "--") or "").split()}
    for move in recent_moves(Git(repo.common_dir), ref):
        if move.commit == tip and move.made_commit:
            return tip  # It is the base's own commit, which the loop only caught up with.
        if move.commit not in holding_tip:
            return try_git(repo.root, "merge-base", tip, move.commit) or ""
    return ""


def is_ancestor(repo: Repository, older: str, newer: str) -> bool:
    """A commit counts as its own ancestor."""
    return try_git(repo.root, "merge-base", "--is-ancestor", older, newer) is not None


def branch_with_work(repo: Repository, record: Record) -> str:
    """A plugin's loop may name no branch, and then has that of the linked worktree in which it ran, if any."""
    if record.seen.branch:
        return record.seen.branch
    worktree = repo.absolute(record.seen.worktree)
    git_dir = admin_files.git_dir_of(repo, worktree) if worktree != repo.root else None
    return admin_files.branch_of(git_dir) if git_dir else ""
