"""Tell which findings still hold without starting a process, for the table of all loops.

One whose branches or files have changed since it was confirmed is left out, since only git could say.
"""

import os
from copy import copy

from loopctl.git import admin_files
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.history.findings import Finding, Kind, read_findings
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository

_FILES_STAMPED = 5


def own_record(entry: LoopEntry) -> Record:
    """Return the entry's record, or an empty one where that is of an ended loop whose name this one has taken."""
    if not entry.loop or not entry.loop.began:
        return entry.record
    record = copy(entry.record)
    record.forget_earlier_loop(entry.loop)
    record.observe(entry.loop)
    return record


def findings_at_a_glance(repo: Repository, entry: LoopEntry) -> tuple[Finding, ...]:
    if not entry.record.progress.history:
        return ()
    return tuple(finding for finding in read_findings(repo, own_record(entry)) if _is_as_stamped(repo, entry, finding))


def stamped(repo: Repository, record: Record, finding: Finding) -> Finding:
    """Note in a finding that was just confirmed what would show that it may no longer hold."""
    if finding.kind in (Kind.NO_CHANGE, Kind.STASH, Kind.OFF_BRANCH):
        return finding
    worktree = repo.absolute(record.seen.worktree)
    git_dir = admin_files.git_dir_of(repo, worktree)
    checked_out = admin_files.branch_of(git_dir) if git_dir else ""
    tips = {branch: _tip(repo, branch) for branch in (record.seen.branch, checked_out, finding.branch) if branch}
    top = _top_of_paths(repo, worktree, finding)
    stamps = {path: _stamp(top, path) for path in finding.paths[:_FILES_STAMPED]}
    return finding._replace(tips=tips, stamps=stamps)


def _is_as_stamped(repo: Repository, entry: LoopEntry, finding: Finding) -> bool:
    if finding.kind is Kind.STASH:
        return f" {finding.commit} " in admin_files.read_small(repo.common_dir, "logs/refs/stash")
    if finding.kind is Kind.OFF_BRANCH:
        git_dir = admin_files.git_dir_of(repo, entry.worktree)
        head = admin_files.read_small(git_dir, "HEAD") if git_dir else ""
        return head not in ("", admin_files.REFTABLE_HEAD, f"ref: refs/heads/{entry.branch}")
    if any(_tip(repo, branch) != tip for branch, tip in finding.tips.items()):
        return False
    top = _top_of_paths(repo, entry.worktree, finding)
    return not finding.stamps or any(_stamp(top, path) == stamp for path, stamp in finding.stamps.items())


def _top_of_paths(repo: Repository, worktree: str, finding: Finding) -> str:
    return repo.root if finding.kind is Kind.MAIN_CHECKOUT_FILES else worktree


def _tip(repo: Repository, branch: str) -> str:
    """A reftable can't be read without git, so there a change to any ref counts."""
    if loose := admin_files.read_small(repo.common_dir, "refs/heads", branch):
        return loose
    before, found, _ = f"{admin_files.read_small(repo.common_dir, 'packed-refs')}\n".partition(
        f" refs/heads/{branch}\n"
    )
    if found:
        return before.rpartition("\n")[2]
    return admin_files.read_small(repo.common_dir, "reftable/tables.list")


def _stamp(top: str, path: str) -> str:
    try:
        state = os.lstat(os.path.join(top, path))
    except OSError:
        return "deleted" if os.path.isdir(top) else ""
    return f"{state.st_mtime_ns} {state.st_size}"
