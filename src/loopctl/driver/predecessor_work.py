"""Work out the commit that holds a predecessor's work, making one of what it left uncommitted."""

import os
import tempfile
from typing import NamedTuple

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.driver import events
from loopctl.driver.finding_text import finding_line
from loopctl.driver.git_ceiling import ceiling_variable
from loopctl.driver.leftovers import commit_subject, has_staged_changes, stage_leftovers
from loopctl.driver.lending_text import some_of
from loopctl.driver.run import Run
from loopctl.errors import LoopctlError
from loopctl.git.as_user import UsersGit
from loopctl.git.index import set_entries
from loopctl.git.landed import landed_at
from loopctl.git.objects import diff_trees
from loopctl.git.plumbing import Git
from loopctl.loops.base import base_branch, base_tip, tip_of
from loopctl.loops.cleaned_loops import read_cleaned
from loopctl.loops.history.present_findings import present_findings
from loopctl.loops.predecessor import awaited_record
from loopctl.loops.record.transitions import Record
from loopctl.loops.saved_work import SavedWork, saved_work
from loopctl.worktrees.diagnose.diagnose import as_error, diagnose
from loopctl.worktrees.furnish.lend import uncommitted_work
from loopctl.worktrees.generated_files import without_generated

_COMMIT_SECONDS = 600
"""The user's hooks run, and signing may wait for a passphrase that nobody is there to give."""


class Beginning(NamedTuple):
    commit: str
    branch: str
    """The branch on which that commit was found."""


def finished_work(run: Run) -> Beginning:
    """The caller holds the predecessor's lock, if that loop is still there."""
    if earlier := awaited_record(run.repo, run.record):
        commit = _last_commit_of(run, earlier)
        for finding in present_findings(run.repo, earlier):
            if finding.is_work_elsewhere:
                run.emit(events.NotTakenOver(f"some work of {earlier.id}", finding_line(finding)))
        return _in_base_if_landed(run, Beginning(commit, earlier.seen.branch))
    cleaned = read_cleaned(run.repo, run.record.grants.waits_for)
    assert cleaned
    work = SavedWork(cleaned.tip, cleaned.saved_files, cleaned.uncommitted)
    return _in_base_if_landed(run, Beginning(_commit_from_checkpoint(run, work), cleaned.branch))


def unfinished_work(run: Run) -> Beginning:
    """Return what the predecessor has committed so far. One removed unfinished was given up, and leaves the base."""
    earlier = awaited_record(run.repo, run.record)
    if earlier and (tip := tip_of(run.repo, earlier.seen.branch)):
        return _in_base_if_landed(run, Beginning(tip, earlier.seen.branch))
    cleaned = read_cleaned(run.repo, run.record.grants.waits_for)
    if cleaned and cleaned.was_done and Git(run.repo.common_dir).commit_of(cleaned.tip):
        return _in_base_if_landed(run, Beginning(cleaned.tip, cleaned.branch))
    return _base(run)


def _base(run: Run) -> Beginning:
    return Beginning(base_tip(run.repo, run.record), base_branch(run.repo, run.record) or "HEAD")


def _in_base_if_landed(run: Run, own: Beginning) -> Beginning:
    """After a squash or a rebase, the loop's own commits would conflict with their copies in the base."""
    base = _base(run)
    return base if landed_at(run.repo, own.commit, base.commit) else own


def _last_commit_of(run: Run, earlier: Record) -> str:
    worktree = run.repo.absolute(earlier.seen.worktree)
    if not os.path.lexists(worktree):
        return _commit_from_checkpoint(run, saved_work(run.repo, earlier))
    diagnosis = diagnose(run.repo, worktree, earlier.seen.branch, check_files=True)
    if not diagnosis.healthy:
        raise as_error(run.repo, diagnosis)
    _commit_in_worktree(run, WorktreeStore(run.repo, worktree))
    return tip_of(run.repo, earlier.seen.branch)


def _commit_in_worktree(run: Run, store: WorktreeStore) -> None:
    """Commit on the predecessor's own branch, since a copy of the work would conflict with it once both are merged."""
    after_id = run.record.grants.after_id
    if store.worktree_git().run("ls-files", "--unmerged"):
        raise LoopctlError("its worktree has an unresolved conflict")
    git = UsersGit(store.path, ceiling_variable(run.repo, store.path), seconds=_COMMIT_SECONDS)
    leftovers = stage_leftovers(store, run.config, git)
    if leftovers.work and has_staged_changes(store):
        git.run("commit", "--quiet", f"--message={commit_subject(after_id)}")
        run.emit(events.EarlierWorkCommitted(after_id, tuple(leftovers.work)))
    if left := without_generated(store.worktree_git(), "HEAD", uncommitted_work(store.path)):
        cause = "they are ignored, secret, too large, or in a repository of their own"
        run.emit(events.NotTakenOver(f"the changes of {after_id} to {some_of(left)}", cause))


def _commit_from_checkpoint(run: Run, work: SavedWork) -> str:
    """Return the work's tip, or a new commit on top of it that only the follower's branch will hold."""
    git = Git(run.repo.common_dir)
    if not work.tip or not git.commit_of(work.tip):
        raise LoopctlError("git no longer has its commits")
    paths = tuple(without_generated(git, work.tip, work.uncommitted))
    if not paths:
        return work.tip
    if not git.commit_of(work.files):
        raise LoopctlError("no checkpoint holds what it left uncommitted any more")
    changes = diff_trees(git, work.tip, work.files)
    with tempfile.TemporaryDirectory(prefix="loopctl-") as folder:
        drafting = git.elsewhere(folder).using(GIT_INDEX_FILE=os.path.join(folder, "index"))
        drafting.run("read-tree", work.tip)
        set_entries(drafting, {path: saved for path, (_, saved) in changes.items() if path in paths})
        tree = drafting.text("write-tree")
    after_id = run.record.grants.after_id
    commit = UsersGit(run.repo.root, {}).run("commit-tree", "-p", work.tip, "-m", commit_subject(after_id), tree)
    run.emit(events.EarlierWorkCommitted(after_id, paths))
    return commit
