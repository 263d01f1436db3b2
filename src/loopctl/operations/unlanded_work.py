"""Find out whether a loop's work is in its base yet.

Asking git costs processes, so each answer is kept with the facts that it rests on, which are read from files.
"""

import os
from contextlib import suppress
from functools import cached_property

from loopctl.agents.registry import AGENT_NAMES
from loopctl.checkpoints.history import holds_lost_work
from loopctl.checkpoints.newest_cache import read_newest_cache
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.config import load_config
from loopctl.errors import LoopctlError
from loopctl.git.admin_files import git_dir_of, head_branch, local_branches, read_small
from loopctl.git.program import try_git
from loopctl.loops.base import branch_with_work
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.history.at_a_glance import findings_at_a_glance
from loopctl.loops.pull_request import what_is_published
from loopctl.operations.situation import Work
from loopctl.repository import Repository
from loopctl.system.versioned_json import read_cache, write_cache


class WorkSurvey:
    """One look at the branches, for any number of loops.

    A file that was edited by hand since the last checkpoint shows only `afresh`, which costs a process for each loop.
    """

    def __init__(self, repo: Repository, *, afresh: bool = False, remember: bool = True) -> None:
        self._repo = repo
        self._afresh = afresh
        self._remember = remember

    def work_of(self, entry: LoopEntry) -> Work | None:
        """Return None for a loop that has no branch of its own, and so nothing that `merge` could land."""
        branch = branch_with_work(self._repo, entry.record)
        tip = self._tips.get(branch)
        if not tip:
            return None
        base = self._base_of(entry)
        if base == branch:
            return None
        base_tip = self._tips.get(base, "") if base else read_small(self._repo.common_dir, "HEAD")
        published = what_is_published(self._repo, entry)
        first_commit = entry.record.grants.first_commit

        answers = _Answers(self._repo, entry, afresh=self._afresh)
        has_unlanded_commits = tip not in (first_commit, base_tip) and not answers.has_landed(tip, base_tip)
        has_uncommitted = answers.has_uncommitted(tip, self._marks_of(entry.worktree))
        is_pushed = bool(published.url) and has_unlanded_commits and answers.is_pushed(branch, tip, published.pushed)
        if self._remember:
            answers.save()

        git_dir = git_dir_of(self._repo, entry.worktree)
        stored_base = entry.record.grants.base_branch
        return Work(
            base=base or "HEAD",
            made_commits=bool(first_commit) and tip != first_commit,
            has_unlanded_commits=has_unlanded_commits,
            has_uncommitted=has_uncommitted,
            wants_pull_request=entry.record.grants.may_push,
            pull_request=published.url,
            is_pushed=is_pushed,
            missing_base="" if stored_base == base else stored_base,
            is_in_mid_merge=git_dir is not None and os.path.exists(os.path.join(git_dir, "MERGE_HEAD")),
            commit_elsewhere=self._commit_elsewhere(entry),
        )

    def _commit_elsewhere(self, entry: LoopEntry) -> str:
        findings = findings_at_a_glance(self._repo, entry)
        return next((finding.commit for finding in findings if finding.is_work_elsewhere), "")

    def _base_of(self, entry: LoopEntry) -> str:
        """Choose as `loops/base.py` does: where the stored base is gone, the main checkout's branch stands in."""
        stored = entry.record.grants.base_branch
        return stored if stored in self._tips else self._main_branch

    def _marks_of(self, worktree: str) -> str:
        """Return a text that changes with each checkpoint of the worktree, its index, and the names at its top."""
        newest = read_newest_cache(WorktreeStore(self._repo, worktree))
        git_dir = git_dir_of(self._repo, worktree)
        index_written = _written_at(os.path.join(git_dir, "index")) if git_dir else 0
        return f"{newest.commit if newest else ''} {index_written} {_written_at(worktree)}"

    @cached_property
    def _tips(self) -> dict[str, str]:
        return local_branches(self._repo)

    @cached_property
    def _main_branch(self) -> str:
        return head_branch(self._repo.common_dir)


def has_uncommitted_work(repo: Repository, worktree: str) -> bool:
    """Of a worktree that is gone, its last checkpoint is asked."""
    from loopctl.worktrees.furnish.lend import uncommitted_work  # `status` seldom gets here, and is spared the import.

    if os.path.isdir(worktree):
        return bool(uncommitted_work(worktree))
    try:
        return holds_lost_work(WorktreeStore(repo, worktree))
    except LoopctlError:
        return True


def _has_work_to_commit(repo: Repository, worktree: str) -> bool:
    """Secrets and generated files don't count, since `merge` leaves them out and would be offered for good."""
    from loopctl.driver.leftovers import find_leftovers  # `status` seldom gets here, and is spared the import.

    if git_dir_of(repo, worktree):
        with suppress(LoopctlError, OSError):
            return bool(find_leftovers(WorktreeStore(repo, worktree), load_config(repo, AGENT_NAMES)).work)
    return has_uncommitted_work(repo, worktree)


def forget_answers(repo: Repository, key: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(_answers_file(repo, key))


class _Answers:
    """The cache of one loop: for each question, the facts under which it was last asked, and the answer."""

    def __init__(self, repo: Repository, entry: LoopEntry, *, afresh: bool) -> None:
        self._repo = repo
        self._worktree = entry.worktree
        self._afresh = afresh
        self._path = _answers_file(repo, entry.record.key)
        self._stored = read_cache(self._path)
        self._present = dict(self._stored)

    def has_landed(self, tip: str, base_tip: str) -> bool:
        """The two commits settle this, so it is never asked afresh."""
        if not self._is_known("landed", f"{tip} {base_tip}"):
            self._present["landed"] = _has_landed(self._repo, tip, base_tip)
        return bool(self._present["landed"])

    def has_uncommitted(self, tip: str, marks: str) -> bool:
        if not self._is_known("uncommitted", f"{tip} {marks}") or self._afresh:
            self._present["uncommitted"] = _has_work_to_commit(self._repo, self._worktree)
        return bool(self._present["uncommitted"])

    def is_pushed(self, branch: str, tip: str, last_pushed: str) -> bool:
        if not self._is_known("pushed", f"{tip} {last_pushed}") or self._afresh:
            self._present["pushed"] = tip == last_pushed or _is_on_a_remote(self._repo, branch, tip)
        return bool(self._present["pushed"])

    def _is_known(self, question: str, facts: str) -> bool:
        """Tell whether the stored answer holds under these facts, and note them for the answer that is saved."""
        self._present[f"{question}_facts"] = facts
        return self._stored.get(f"{question}_facts") == facts and isinstance(self._stored.get(question), bool)

    def save(self) -> None:
        # `status` must work in a repository that it can't write to, and leaves no trace in one that loopctl never used.
        if self._present != self._stored and os.path.isdir(self._repo.data()):
            with suppress(OSError):
                write_cache(self._path, self._present)


def _answers_file(repo: Repository, key: str) -> str:
    return repo.data("landed", f"{key}.json")


def _has_landed(repo: Repository, tip: str, base_tip: str) -> bool:
    from loopctl.git.landed import landed_at  # It imports tempfile, which is slow.

    return bool(landed_at(repo, tip, base_tip))


def _is_on_a_remote(repo: Repository, branch: str, tip: str) -> bool:
    return bool(try_git(repo.root, "for-each-ref", f"--contains={tip}", f"refs/remotes/*/{branch}"))


def _written_at(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
