"""Merge the base's new commits into the loop's branch, inside its worktree."""

import os
from collections.abc import Callable
from contextlib import suppress

from loopctl.checkpoints.restore.write_files import write_files
from loopctl.driver.events import BringingBaseIn
from loopctl.driver.leftovers import stage_leftovers
from loopctl.errors import LoopctlError
from loopctl.git.landed import landed_at
from loopctl.git.objects import diff_trees, index_conflicts, index_entries
from loopctl.git.program import GitError
from loopctl.loops.history.not_work import unchanged_loans
from loopctl.operations.merge.conflicts import merge_plan_file, unresolved
from loopctl.operations.merge.not_merged import NotMergedError, Why
from loopctl.operations.merge.workbench import Workbench
from loopctl.system.printable import argument, line
from loopctl.system.signals import hold_signals

AskAgent = Callable[[list[str]], str]
"""Gives the agent a turn at these conflicts, and returns what went wrong with that turn, if anything did."""

# The user's settings must not turn this into another kind of merge.
_PLAIN_MERGE = ("--no-ff", "--commit", "--no-squash", "--no-autostash", "--no-rerere-autoupdate", "--no-edit")


def bring_base_in(bench: Workbench, base_tip: str, ask_agent: AskAgent) -> None:
    """End with the base in the branch, or raise with the branch as it was."""
    bench.run.emit(BringingBaseIn(bench.base, int(bench.git.text("rev-list", "--count", f"HEAD..{base_tip}"))))
    _hand_back_lent_files(bench, base_tip)
    with bench.run.edit_record() as record:
        record.require_new_set_up()  # The base may bring new dependencies.
    before = bench.head
    try:
        if not _merge_cleanly(bench, _with_squashed_history(bench, base_tip)):
            conclude_merge(bench, ask_agent)
        if not (bench.is_on_its_branch and all(bench.git.is_ancestor(side, "HEAD") for side in (before, base_tip))):
            raise _conflict(bench, "The agent gave up the merge instead of resolving its conflicts")
    except BaseException:
        hold_signals()
        with suppress(LoopctlError, OSError):
            _go_back(bench, before)
        raise


def conclude_merge(bench: Workbench, ask_agent: AskAgent) -> None:
    """Resolve and commit the merge that is under way in the worktree, whoever began it."""
    merge_plan_file(bench)
    if conflicts := unresolved(bench):
        trouble = ask_agent(conflicts)
        if trouble or (conflicts := unresolved(bench)):
            raise _conflict(bench, f"{bench.base} conflicts in {', '.join(conflicts)}", trouble)
    # The agent may have committed the merge itself.
    if bench.is_merging:
        stage_leftovers(bench.store, bench.run.config, bench.as_user())
        bench.as_user().run("commit", "--quiet", "--no-edit", "--cleanup=strip")


def _merge_cleanly(bench: Workbench, commit: str) -> bool:
    subject = line(f"Merge branch '{bench.base}' into {bench.branch}")
    try:
        bench.as_user().run("merge", "--quiet", *_PLAIN_MERGE, f"--message={subject}", commit)
    except GitError:
        if not index_conflicts(bench.git):
            raise
        return False
    return True


def _with_squashed_history(bench: Workbench, base_tip: str) -> str:
    """Return the commit to merge. Where the loop began from work that was squashed into the base, it says so.

    git would otherwise take that work for new on both sides, and call each line that this loop edited a conflict.
    """
    first = bench.run.record.grants.first_commit
    if not first or not bench.git.commit_of(first) or not bench.git.is_ancestor(first, "HEAD"):
        return base_tip
    if landed_at(bench.run.repo, first, base_tip) in ("", first):
        return base_tip
    subject = line(f"Note that {bench.base} holds the work that {bench.branch} began from")
    return commit_tree(bench, base_tip, [base_tip, first], subject)


def commit_tree(bench: Workbench, like: str, parents: list[str], message: str) -> str:
    """Write a commit with the files of the commit `like`, signed if the user's commits are."""
    git = bench.as_user()
    arguments = [word for parent in parents for word in ("-p", parent)]
    if git.run("config", "--type=bool", "--default=false", "commit.gpgSign") == "true":
        arguments.append("--gpg-sign")
    return git.run("commit-tree", *arguments, f"{like}^{{tree}}", input=os.fsencode(f"{message}\n"))


def _hand_back_lent_files(bench: Workbench, base_tip: str) -> None:
    """Take out the unchanged copies that the user has committed since. git would refuse to merge over them."""
    unchanged = unchanged_loans(bench.store, set(diff_trees(bench.git, "HEAD", base_tip)))
    if not unchanged:
        return
    committed = index_entries(bench.git, *unchanged)
    write_files(bench.git, {path: committed.get(path, "") for path in unchanged}, {})
    bench.git.start("update-index", "-q", "--refresh", sheltered=True).finish(check=False)


def _go_back(bench: Workbench, tip: str) -> None:
    """Leave no half-made merge for a later turn to commit, provided that a checkpoint holds the agent's attempt."""
    has_changed = bench.is_merging or bench.head != tip
    if has_changed and bench.is_on_its_branch and bench.run.checkpoint("conflict"):
        bench.git.start("reset", "--quiet", "--merge", tip, sheltered=True).finish()


def _conflict(bench: Workbench, problem: str, trouble: str = "") -> NotMergedError:
    worktree = bench.run.repo.shown(bench.run.worktree)
    return NotMergedError(
        Why.CONFLICT,
        f"{problem}: {trouble}" if trouble else problem,
        f"`loopctl merge {bench.name} -m ADVICE` gives the agent another turn.\n"
        f"Or run `git merge {argument(bench.base)}` in {worktree}, resolve them, and `loopctl merge {bench.name}`.",
    )
