"""Find the loop that `start --after` names, which may have been cleaned by now."""

from dataclasses import dataclass

from loopctl.errors import LoopctlError, NotResumableError
from loopctl.git.landed import landed_at
from loopctl.git.program import try_git
from loopctl.loops.base import base_branch, base_tip, branch_of, tip_of
from loopctl.loops.cleaned_loops import CleanedLoop, has_own_branch, last_cleaned, link_of, new_instance
from loopctl.loops.discovery import LoopEntry, find_loops
from loopctl.loops.locked_editing import editing
from loopctl.loops.selection import select
from loopctl.repository import Repository

_USE_BASE = "Leave out --after, and give --base the branch or commit to begin from."


@dataclass(frozen=True)
class Earlier:
    loop: LoopEntry | CleanedLoop
    base_branch: str
    commit_to_wait_at: str
    """Its work will most likely descend from this one, and none of it is in there until it has landed."""

    @property
    def id(self) -> str:
        return self.loop.id


def find_earlier(repo: Repository, wanted: str) -> Earlier:
    """A whole ID goes before a prefix, and a present loop before a cleaned one. Nothing here writes."""
    entries = find_loops(repo)
    if not any(entry.id == wanted for entry in entries) and (cleaned := last_cleaned(repo, wanted)):
        return _after_cleaned(repo, cleaned)
    entry = select(repo, entries, wanted, pick=lambda candidates: None)
    if problem := entry.state_problem or entry.record_problem:
        raise problem
    if not has_own_branch(entry.record):
        raise LoopctlError(f"Loop {entry.id} has no branch and worktree of its own to begin from", _USE_BASE)
    tip = tip_of(repo, entry.branch)
    commit = _commit_to_wait_at(repo, tip, base_tip(repo, entry.record), is_over=entry.finished)
    return Earlier(entry, base_branch(repo, entry.record), commit)


def link_to(repo: Repository, earlier: Earlier) -> str:
    """Return the name by which a follower knows the loop, which gets one now if it has none."""
    if isinstance(earlier.loop, CleanedLoop):
        return earlier.loop.link
    with editing(repo, earlier.loop.record) as (loop, record):
        record.forget_earlier_loop(loop)
        if not record.local.instance:
            record.name_instance(new_instance())
    return link_of(record.key, record.local.instance)


def _after_cleaned(repo: Repository, cleaned: CleanedLoop) -> Earlier:
    if not cleaned.was_done:
        raise NotResumableError(f"Loop {cleaned.id} was cleaned before it was done", _USE_BASE)
    if not cleaned.tip or try_git(repo.root, "cat-file", "-e", "--end-of-options", cleaned.tip) is None:
        raise LoopctlError(f"Loop {cleaned.id} was cleaned, and git no longer has its commits", _USE_BASE)
    branch = cleaned.base_branch or branch_of(repo.root)
    base = tip_of(repo, branch) or try_git(repo.root, "rev-parse", "--verify", "HEAD") or cleaned.tip
    return Earlier(cleaned, branch, _commit_to_wait_at(repo, cleaned.tip, base, is_over=True))


def _commit_to_wait_at(repo: Repository, tip: str, base: str, *, is_over: bool) -> str:
    if not tip or (is_over and landed_at(repo, tip, base)):
        return base
    return try_git(repo.root, "merge-base", tip, base) or tip
