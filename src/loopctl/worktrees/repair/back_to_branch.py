"""Bring a loop's worktree back onto the loop's branch, with the commits that were made away from it.

The loop's branch only ever moves forward, and no other branch is moved or deleted.
"""

from typing import NamedTuple

from loopctl.checkpoints.restore.merge_entries import ConflictError
from loopctl.checkpoints.worktree_store import WorktreeStore
from loopctl.errors import LoopctlError
from loopctl.git.head_log import Move, recent_moves
from loopctl.git.plumbing import Git, as_lines
from loopctl.git.program import GitError
from loopctl.system.printable import argument, counted
from loopctl.worktrees.diagnose.damage import Diagnosis
from loopctl.worktrees.diagnose.lost_tips import find_tip
from loopctl.worktrees.repair.combine_commits import copy_commits, make_commit, merge_commits
from loopctl.worktrees.repair.head_and_branch import make_branch
from loopctl.worktrees.repair.receipt import Receipt


class CannotReturnError(LoopctlError):
    """The worktree and its work are as they were."""


class _Excursion(NamedTuple):
    """What the worktree's HEAD has that the loop's branch lacks."""

    own: list[str]
    """The commits that are the loop's work, the oldest first."""
    has_others_work: bool
    """Whether they stand on commits that are neither the loop's nor its base's, such as a branch of the user's."""
    only_rewrote: bool
    """Whether HEAD went on from the branch's tip, so that whatever it lacks was amended or rebased on purpose."""


def return_to_branch(store: WorktreeStore, diagnosis: Diagnosis, receipt: Receipt) -> None:
    git = store.worktree_git()
    branch = diagnosis.asked_branch
    head = git.commit_of("HEAD")
    if not head:
        raise _cannot_return(store, diagnosis, "has no commit", f"Run `{_switch_command(diagnosis)}`.")
    tip = _ensure_branch(store, diagnosis, head, receipt)
    excursion = _excursion(git, branch, tip, head, _base_tip(store, diagnosis.loops_base))
    source = diagnosis.branch or head[:10]
    try:
        target = _tip_with_the_work(git, excursion, tip, head, f"Merge {source} into {branch}")
    except ConflictError:
        raise _cannot_return(
            store, diagnosis, "their commits conflict", _by_hand(diagnosis, excursion, source)
        ) from None
    if not _can_switch(git, head, target):
        hint = "Commit them there, then run the command again."
        raise _cannot_return(store, diagnosis, "its uncommitted changes collide with that branch", hint)

    # The branch moves first. After a kill it then holds the work, and the next try has only to switch.
    if target != tip:
        reason = f"loopctl: take in the work on {source}"
        git.start("update-ref", "-m", reason, f"refs/heads/{branch}", target, tip, sheltered=True).finish()
    git.start("switch", "--quiet", "--no-guess", "--", branch, sheltered=True).finish()
    _write_receipt(receipt, diagnosis, excursion)


def _ensure_branch(store: WorktreeStore, diagnosis: Diagnosis, head: str, receipt: Receipt) -> str:
    """Return the tip of the loop's branch, which is made again if it was renamed or deleted."""
    branch = diagnosis.asked_branch
    known = find_tip(store.repo, branch)
    if known and not known.source:
        return known.commit
    commit = known.commit if known else head
    try:
        make_branch(store, branch, commit)
    except GitError as error:
        raise _cannot_return(store, diagnosis, f"that can't be made again: {error.last_line}", error.hint) from None
    receipt.restored.append(f"the branch {branch}")
    return commit


def _base_tip(store: WorktreeStore, base_branch: str | None) -> str:
    """Where the loop has no base branch, or that is gone, the main checkout's stands in."""
    git = store.git()
    return (base_branch and git.commit_of(f"refs/heads/{base_branch}")) or git.commit_of("HEAD")


def _excursion(git: Git, branch: str, tip: str, head: str, base: str) -> _Excursion:
    moves = recent_moves(git)
    made_here = {move.commit for move in moves if move.made_commit}
    since_leaving, left_at = _since_leaving(moves, branch)
    # HEAD was put at these commits, so it only found what they hold.
    visited = [move.commit for move in since_leaving if move.left or move.is_reset]

    ahead = _commits(git, [head], without=[tip])
    beyond_base = set(_commits(git, [head], without=[tip, base]))
    others = beyond_base.intersection(_commits(git, visited, without=[tip, base])) - made_here
    loops_work = made_here | (beyond_base - others)
    own = [commit for commit in ahead if commit in loops_work]
    only_rewrote = left_at == tip and set(visited) == {tip}
    return _Excursion(own, has_others_work=bool(others), only_rewrote=only_rewrote)


def _since_leaving(moves: list[Move], branch: str) -> tuple[list[Move], str]:
    """Return the moves from the one that left the branch on, and the commit that it was left at."""
    for index, move in enumerate(moves[:-1]):
        was_renamed = move.message.startswith(f"Branch: renamed refs/heads/{branch} to ")
        if move.left == branch or was_renamed:
            return moves[: index + 1], moves[index + 1].commit
    return moves, ""


def _commits(git: Git, tips: list[str], *, without: list[str]) -> list[str]:
    revisions = [*tips, *(f"^{commit}" for commit in without if commit)]
    return git.text("rev-list", "--reverse", "--topo-order", "--stdin", input=as_lines(revisions)).split()


def _tip_with_the_work(git: Git, excursion: _Excursion, tip: str, head: str, subject: str) -> str:
    if git.is_ancestor(tip, head) and not excursion.has_others_work:
        return head
    if not excursion.own:
        return tip
    if excursion.has_others_work:
        return copy_commits(git, excursion.own, tip)  # A merge would send the others to the base with the loop.
    if excursion.only_rewrote:
        return make_commit(git, f"{head}^{{tree}}", [tip, head], subject)
    return merge_commits(git, tip, head, subject)


def _can_switch(git: Git, head: str, target: str) -> bool:
    if head == target:
        return True
    git.start("update-index", "-q", "--refresh", sheltered=True).finish(check=False)
    trial = git.start("read-tree", "-m", "-u", "--dry-run", head, target, sheltered=True)
    trial.finish(check=False)
    return trial.exit_code == 0


def _by_hand(diagnosis: Diagnosis, excursion: _Excursion, source: str) -> str:
    take = f"merge {argument(source)}"
    if excursion.has_others_work:
        take = f"cherry-pick {excursion.own[0][:10]}^..{argument(source)}"
    return f"Run `{_switch_command(diagnosis)}`, then `git {take}` there, and settle the conflicts."


def _switch_command(diagnosis: Diagnosis) -> str:
    return f"git -C {argument(diagnosis.path)} switch -- {argument(diagnosis.asked_branch)}"


def _cannot_return(store: WorktreeStore, diagnosis: Diagnosis, problem: str, hint: str) -> CannotReturnError:
    return CannotReturnError(f"{store.repo.shown(store.path)}: {diagnosis.summary}, and {problem}", hint)


def _write_receipt(receipt: Receipt, diagnosis: Diagnosis, excursion: _Excursion) -> None:
    source = diagnosis.branch or "the detached HEAD"
    came_back = f"its place on {diagnosis.asked_branch}"
    if excursion.own:
        came_back += f", which now has the {counted(len(excursion.own), 'commit')} made on {source}"
    receipt.restored.append(came_back)
    if excursion.own and excursion.has_others_work:
        receipt.notes.append(f"They were copied, without the other commits of {source}")
    if excursion.own and diagnosis.branch:
        receipt.notes.append(f"The branch {diagnosis.branch} stays as it is")
