"""Ask git which of a loop's findings hold now. Nothing here writes."""

from loopctl.errors import LoopctlError
from loopctl.git.admin_files import git_dir_of
from loopctl.git.plumbing import Git
from loopctl.loops.history.findings import Finding, Kind, read_findings
from loopctl.loops.history.stray_work import StrayWork
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.worktrees.furnish.lend import uncommitted_work
from loopctl.worktrees.generated_files import without_generated

_SEEN_AFRESH = (Kind.UNCOMMITTED, Kind.OFF_BRANCH)


def present_findings(repo: Repository, record: Record) -> list[Finding]:
    """Where git can't answer, what was stored stands, since a report must not fail the command that makes it."""
    try:
        return _confirmed(repo, record)
    except (LoopctlError, OSError):
        return read_findings(repo, record)


def _confirmed(repo: Repository, record: Record) -> list[Finding]:
    strays = StrayWork(repo, record)
    of_steps = [finding for finding in read_findings(repo, record) if finding.kind not in _SEEN_AFRESH]
    findings = [*strays.still_there(of_steps), *strays.off_branch()]
    worktree = repo.absolute(record.seen.worktree)
    # Asked in a folder that has lost its link, git would answer for the checkout around it.
    git_dir = git_dir_of(repo, worktree)
    if git_dir and (paths := without_generated(Git(git_dir), "HEAD", uncommitted_work(worktree))):
        findings.append(Finding(Kind.UNCOMMITTED, paths=tuple(paths)))
    return findings
