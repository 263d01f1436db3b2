"""Merge the base's new commits into the loop's branch, inside its worktree."""

import os
from collections.abc import Callable
from contextlib import suppress

from loopctl.checkpoints.restore.write_files import write_files
from loopctl.driver.events import BringingBaseIn
from loopctl.driver.leftovers import stage_leftovers
from loopctl.driver.lending_text import some_of
from loopctl.errors import LoopctlError
from loopctl.git.landed import newest_landed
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
_GAVE_UP = "The agent gave up the merge instead of resolving its conflicts"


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
            raise _conflict(bench, _GAVE_UP)
    except BaseException:
        hold_signals()
        with suppress(LoopctlError, OSError):
            _go_back(bench, before)
        raise


def conclude_merge(bench: Workbench, ask_agent: AskAgent) -> None:
    """Resolve and commit the merge that is under way in the worktree, whoever began it."""
    merge_plan_file(bench)
    if conflicts := unresolved(bench):
        _have_agent_resolve(bench, conflicts, ask_agent)
    # The agent may have committed the merge itself.
    if bench.is_merging:
        stage_leftovers(bench.store, bench.run.config, bench.as_user())
        bench.as_user().run("commit", "--quiet", "--no-edit", "--cleanup=strip")


def _have_agent_resolve(bench: Workbench, conflicts: list[str], ask_agent: AskAgent) -> None:
    ours, theirs = bench.git.resolve(["HEAD", "MERGE_HEAD"])
    # git has merged these by itself. One that is as on a single side afterwards has lost the other side's change.
    merged_by_git = {side: _differing_from(bench, side) - index_conflicts(bench.git).keys() for side in (ours, theirs)}

    trouble = ask_agent(conflicts)
    if trouble or (conflicts := unresolved(bench)):
        raise _conflict(bench, f"{bench.base} conflicts in {', '.join(conflicts)}", trouble)
    if not bench.is_merging and not (bench.is_on_its_branch and bench.git.is_ancestor(theirs, "HEAD")):
        raise _conflict(bench, _GAVE_UP)
    stage_leftovers(bench.store, bench.run.config, bench.as_user())
    taken_back = {path for side, paths in merged_by_git.items() for path in paths - _differing_from(bench, side)}
    if taken_back:
        raise _conflict(bench, f"The agent took back changes that had no conflict, in {some_of(sorted(taken_back))}")


def _differing_from(bench: Workbench, commit: str) -> set[str]:
    return set(bench.git.fields("diff-index", "--cached", "--name-only", "-z", commit, "--"))


def _merge_cleanly(bench: Workbench, commit: str) -> bool:
    subject = line(f"Merge branch '{bench.base}' into {bench.branch}")
    try:
        bench.as_user().run("merge", "--quiet", *_PLAIN_MERGE, f"--message={subject}", commit)
    except GitError as error:
        if index_conflicts(bench.git):
            return False
        if error.disk_full or not bench.is_merging:
            raise
        # git has merged the files, so a hook or the signing key refused the commit.
        problem = f"The merge of {bench.base} into {bench.branch} can't be committed:\n{error.stderr}"
        raise NotMergedError(Why.REFUSED, problem, f"Mend that. {_by_hand(bench, 'commit it your way')}") from None
    return True


def _with_squashed_history(bench: Workbench, base_tip: str) -> str:
    """Return the commit to merge. Where earlier work of the branch was squashed into the base, it says so.

    git would otherwise take that work for new on both sides. It would call each line that was edited since a conflict,
    and bring back each file that was deleted since.
    """
    landed = newest_landed(bench.run.repo, bench.head, base_tip, bench.run.record.grants.first_commit)
    if not landed:
        return base_tip
    subject = line(f"Note that {bench.base} holds the earlier work of {bench.branch}")
    return commit_tree(bench, base_tip, [base_tip, landed], subject)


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
    return NotMergedError(
        Why.CONFLICT,
        f"{problem}: {trouble}" if trouble else problem,
        f"`loopctl merge {bench.name} -m ADVICE` gives the agent another turn.\n{_by_hand(bench, 'resolve them')}",
    )


def _by_hand(bench: Workbench, what_to_do: str) -> str:
    worktree = bench.run.repo.shown(bench.run.worktree)
    return f"Or run `git merge {argument(bench.base)}` in {worktree}, {what_to_do}, and `loopctl merge {bench.name}`."
