"""Look for work that a step put anywhere but on the loop's branch, and tell later whether it is still there."""

import os
from contextlib import suppress
from functools import cached_property

from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.git import admin_files
from loopctl.git.head_log import Move, moves_since, recent_moves
from loopctl.git.objects import changed_entries, diff_trees, list_tree
from loopctl.git.plumbing import Git
from loopctl.git.refs import stash_commits
from loopctl.loops.base import base_branch, tip_of
from loopctl.loops.history.findings import Finding, Kind
from loopctl.loops.history.present_step import StepStart, Surroundings
from loopctl.loops.record.transitions import Record
from loopctl.repository import Repository
from loopctl.worktrees.furnish.lend import uncommitted_work

_DETACHED = "(no branch)"
"""What the message of a stash has in place of a branch."""
_LOG_BYTES_SEARCHED = 4 * 2**20


class StrayWork:
    """The worktree must be there to look for it, but not to confirm what was found."""

    def __init__(self, repo: Repository, record: Record) -> None:
        self._repo = repo
        self._record = record
        self._git = Git(repo.common_dir)
        self._worktree = repo.absolute(record.seen.worktree)
        git_dir = admin_files.git_dir_of(repo, self._worktree)
        self._head = Git(git_dir).commit_of("HEAD") if git_dir else tip_of(repo, record.seen.branch)
        self._checked_out = admin_files.branch_of(git_dir) if git_dir else record.seen.branch

    def from_worktree(self, start: StepStart, surroundings: Surroundings) -> list[Finding]:
        """Find what was done in the loop's own worktree, and so by nobody else."""
        moves = moves_since(WorktreeStore(self._repo, self._worktree).worktree_git(), start.head_mark)
        found = [*self._left_behind(moves), *self._stashed(moves, start.stash), *self._dropped(start.head)]
        found += self._also_on_base(moves, surroundings.base_tip)
        return self.still_there(found)

    def in_main_checkout(self, surroundings: Surroundings, *, step_changed_nothing: bool) -> list[Finding]:
        """The user works there too, so a change counts only if the step has nothing else to show, or named the file."""
        if self._repo.bare or self._worktree == self._repo.root or not surroundings.time:
            return []
        said = self._logged_since(surroundings)
        if not step_changed_nothing and not self._names_main_checkout(said):
            return []

        def is_suspect(path: str) -> bool:
            is_plan = path in (self._record.grants.plan_file, self._record.grants.plan_in_checkout)
            return not is_plan and (step_changed_nothing or os.path.join(self._repo.root, path) in said)

        branch = admin_files.branch_of(self._repo.common_dir)
        found = []
        # A merge is the user's, or another loop's landing.
        commits = [move for move in moves_since(self._git, surroundings.main_mark) if _is_plain_commit(move)]
        if suspects := [move.commit for move in commits if any(map(is_suspect, self._paths_of(move.commit)))]:
            found.append(Finding(Kind.MAIN_CHECKOUT_COMMITS, branch=branch, commit=suspects[-1]))
        written = [path for path in self._uncommitted_in_main if self._is_newer(path, surroundings.time)]
        if paths := tuple(sorted(filter(is_suspect, written))):
            found.append(Finding(Kind.MAIN_CHECKOUT_FILES, branch=branch, paths=paths))
        return self.still_there(found)

    def still_there(self, findings: list[Finding]) -> list[Finding]:
        narrowed = [self._without_settled_files(finding) for finding in findings]
        return [finding for finding in narrowed if self._is_still_there(finding)]

    def off_branch(self) -> list[Finding]:
        if self._record.seen.branch in ("", self._checked_out):
            return []
        return [Finding(Kind.OFF_BRANCH, branch=self._checked_out, commit=self._head)]

    def _is_still_there(self, finding: Finding) -> bool:
        match finding.kind:
            case Kind.STASH:
                is_listed = finding.commit in stash_commits(self._git)
                return is_listed and not self._has_content_of_stash(finding.commit)
            case Kind.DROPPED:
                return bool(self._dropped(finding.commit))
            case Kind.ALSO_ON_BASE:
                return self._is_on_its_branch(finding)
            case Kind.OTHER_BRANCH | Kind.MAIN_CHECKOUT_COMMITS:
                return self._is_on_its_branch(finding) and not self._has_work_of(finding.commit)
            case Kind.MAIN_CHECKOUT_FILES:
                return bool(finding.paths)
        return True

    def _without_settled_files(self, finding: Finding) -> Finding:
        if finding.kind is not Kind.MAIN_CHECKOUT_FILES:
            return finding
        return finding._replace(paths=tuple(path for path in finding.paths if path in self._uncommitted_in_main))

    @cached_property
    def _uncommitted_in_main(self) -> set[str]:
        return set(uncommitted_work(self._repo.root))

    def _left_behind(self, moves: list[Move]) -> list[Finding]:
        """Find each place that was committed on and then switched away from."""
        tips = {}
        last_commit = ""
        for move in moves:
            if move.left:
                if last_commit and move.left != self._record.seen.branch:
                    tips[move.left] = last_commit
                last_commit = ""
            elif move.made_commit or last_commit:
                last_commit = move.commit
        return [
            Finding(Kind.OTHER_BRANCH, branch="" if admin_files.is_object_id(place) else place, commit=commit)
            for place, commit in tips.items()
        ]

    def _stashed(self, moves: list[Move], newest_before: str) -> list[Finding]:
        """All checkouts share the stashes, but each one names the branch and the commit that it was made on."""
        branches = {self._checked_out, *(move.left for move in moves)}
        commits = {self._head, *(move.commit for move in moves)}
        was_detached = not self._checked_out or any(map(admin_files.is_object_id, branches))
        found = []
        for stash in recent_moves(self._git, "refs/stash"):
            if stash.commit == newest_before:
                break
            made_on = stash.message.partition(":")[0].removeprefix("WIP on ").removeprefix("On ")
            if made_on == _DETACHED:
                is_ours = was_detached and self._git.commit_of(f"{stash.commit}^") in commits
            else:
                is_ours = made_on in branches
            if is_ours:
                found.append(Finding(Kind.STASH, commit=stash.commit))
        return found

    def _dropped(self, tip_before: str) -> list[Finding]:
        """An amend, a rebase or a soft reset loses commits and keeps their changes, so files are compared."""
        is_on_own_branch = self._checked_out == self._record.seen.branch
        shared = is_on_own_branch and tip_before and self._head and self._git.ask("merge-base", self._head, tip_before)
        if not shared or shared == tip_before:
            return []
        lost = diff_trees(self._git, shared, tip_before).keys() - diff_trees(self._git, shared, self._head).keys()
        lost -= {self._record.grants.plan_in_checkout, *uncommitted_work(self._worktree)}
        return [Finding(Kind.DROPPED, commit=tip_before, paths=tuple(sorted(lost)))] if lost else []

    def _also_on_base(self, moves: list[Move], tip_before: str) -> list[Finding]:
        made_here = [move.commit for move in moves if move.made_commit]
        base = base_branch(self._repo, self._record)
        if not made_here or not tip_before or self._record.seen.branch in ("", base):
            return []
        tip = tip_of(self._repo, base)
        if tip in ("", tip_before):
            return []
        arrived = set(self._git.text("rev-list", tip, f"^{tip_before}").split())
        ours = [commit for commit in made_here if commit in arrived]
        return [Finding(Kind.ALSO_ON_BASE, branch=base, commit=ours[-1])] if ours else []

    def _is_on_its_branch(self, finding: Finding) -> bool:
        if not self._git.commit_of(finding.commit):
            return False
        if not finding.branch:
            return True
        tip = tip_of(self._repo, finding.branch)
        return bool(tip) and self._git.is_ancestor(finding.commit, tip)

    def _has_work_of(self, commit: str) -> bool:
        """Tell whether the loop has the commit, or copies of it and those before it, or all their changes in one."""
        shared = self._head and self._git.ask("merge-base", self._head, commit)
        if not shared:
            return False
        if shared == commit or self._git.text("cherry", self._head, commit, f"{commit}^").startswith("-"):
            return True
        return diff_trees(self._git, shared, commit).keys().isdisjoint(diff_trees(self._git, commit, self._head))

    def _has_content_of_stash(self, stash: str) -> bool:
        """`git stash apply` leaves the stash in the list. Its third parent holds the untracked files."""
        if not self._head:
            return False
        wanted = changed_entries(self._git, f"{stash}^", stash)
        if untracked := self._git.commit_of(f"{stash}^3"):
            wanted |= list_tree(self._git, untracked)
        committed = list_tree(self._git, self._head, *wanted)
        return all(committed.get(path, "") == entry for path, entry in wanted.items())

    def _paths_of(self, commit: str) -> list[str]:
        return self._git.fields("diff-tree", "-r", "-z", "--name-only", "--no-commit-id", "--root", commit)

    def _is_newer(self, path: str, moment: float) -> bool:
        with suppress(OSError):
            return os.lstat(os.path.join(self._repo.root, path)).st_mtime >= moment
        return False

    def _logged_since(self, surroundings: Surroundings) -> str:
        with suppress(OSError), open(self._repo.absolute(surroundings.log_file), "rb") as log:
            log.seek(surroundings.log_bytes)
            return os.fsdecode(log.read(_LOG_BYTES_SEARCHED))
        return ""

    def _names_main_checkout(self, said: str) -> bool:
        return f"{self._repo.root}/" in said.replace(self._worktree, "")


def _is_plain_commit(move: Move) -> bool:
    return move.message.startswith(("commit:", "commit (amend):"))
