"""After a step, look at where its work really went. This only reports: it adds no turn and stops nothing."""

from contextlib import suppress

from loopctl.checkpoints.stored_format import KEPT_REFS
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.driver.run import Run
from loopctl.errors import LoopctlError
from loopctl.git.plumbing import Git
from loopctl.git.refs import change_refs
from loopctl.loops.history.at_a_glance import stamped
from loopctl.loops.history.findings import Finding, Kind, read_findings, write_findings
from loopctl.loops.history.present_findings import present_findings
from loopctl.loops.history.present_step import read_present_step
from loopctl.loops.history.step_changes import changed_between
from loopctl.loops.history.stray_work import StrayWork
from loopctl.loops.model import Step
from loopctl.loops.step_history import StepName


def check_work(run: Run, step: Step, name: StepName, checkpoint_id: str, *, completed: bool) -> tuple[Finding, ...]:
    """Store all that holds of the loop now, and return what is news. `checkpoint_id` is the one after the last turn."""
    with suppress(LoopctlError, OSError):
        return _check(run, step, name, checkpoint_id, completed=completed)
    return ()


def _check(run: Run, step: Step, name: StepName, checkpoint_id: str, *, completed: bool) -> tuple[Finding, ...]:
    repo, record = run.repo, run.record
    present = read_present_step(repo, record)
    changed = changed_between(WorktreeStore(repo, run.worktree), record, present.start.checkpoint, checkpoint_id)
    found = []
    if present.start.checkpoint:
        strays = StrayWork(repo, record)
        found = strays.from_worktree(present.start, present.surroundings)
        _keep_commits_on_no_branch(run, found)
        # Work that was stashed or left on another branch is something, and is reported as what it is.
        changed_nothing = changed == set() and not found and not step.documents and not step.only_reports
        if changed_nothing and completed:
            found.append(Finding(Kind.NO_CHANGE))
        found += strays.in_main_checkout(present.surroundings, step_changed_nothing=changed_nothing)
    found = [finding._replace(step_id=name.id, title=name.title) for finding in found]

    standing = [earlier for earlier in present_findings(repo, record) if not _is_replaced(earlier, name, found)]
    findings = [stamped(repo, record, finding) for finding in (*standing, *found)]
    if findings != read_findings(repo, record):
        write_findings(repo, record, findings)
    return (*found, *(finding for finding in standing if _is_news(finding, changed)))


def _keep_commits_on_no_branch(run: Run, found: list[Finding]) -> None:
    """Only the worktree's reflog knows of them, and that goes with the worktree."""
    left_behind = [finding for finding in found if finding.kind in (Kind.OTHER_BRANCH, Kind.DROPPED)]
    commits = [finding.commit for finding in left_behind if not finding.branch]
    change_refs(run.repo, Git(run.repo.common_dir), {f"{KEPT_REFS}detached/{commit}": commit for commit in commits})


def _is_replaced(earlier: Finding, name: StepName, found: list[Finding]) -> bool:
    """A step that ran again is judged by its last run, but what an earlier run left elsewhere is still there."""
    if earlier.step_id != name.id:
        return False
    is_found_again = any((new.kind, new.commit) == (earlier.kind, earlier.commit) for new in found)
    return is_found_again or earlier.kind is Kind.NO_CHANGE


def _is_news(finding: Finding, changed: set[str] | None) -> bool:
    """What earlier steps or the user left uncommitted is not laid at this step's door."""
    if finding.kind is Kind.UNCOMMITTED:
        return changed is None or any(path.removesuffix("/") in changed for path in finding.paths)
    return finding.kind is Kind.OFF_BRANCH
