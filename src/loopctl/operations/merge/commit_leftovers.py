"""Commit the work that a loop left uncommitted, and what a merge's own commands add to it."""

from loopctl.driver.events import CommandsEditedFiles, LeftoversCommitted
from loopctl.driver.leftovers import commit_subject, find_leftovers, has_staged_changes, stage, stage_leftovers
from loopctl.git.program import GitError
from loopctl.operations.merge.not_merged import NotMergedError, Why
from loopctl.operations.merge.workbench import Workbench


def commit_leftovers(bench: Workbench) -> None:
    """The user's hooks run, since this is code that none of them has seen."""
    leftovers = stage_leftovers(bench.store, bench.run.config, bench.as_user())
    if not leftovers.work or not has_staged_changes(bench.store):
        return
    _commit(bench, commit_subject(bench.run.record.id))
    bench.run.emit(LeftoversCommitted(tuple(leftovers.work)))


def commit_edits_of_commands(bench: Workbench) -> bool:
    """Commit what setup and verify did to tracked files, such as a lock file or a formatter's edits, if anything.

    New files are left alone, since those are mostly reports.
    """
    tracked = set(bench.git.fields("ls-files", "-z"))
    edited = [path for path in find_leftovers(bench.store, bench.run.config).unstaged if path in tracked]
    stage(bench.as_user(), edited)
    if not edited or not has_staged_changes(bench.store):
        return False
    _commit(bench, "Commit what the setup and verify commands changed")
    bench.run.emit(CommandsEditedFiles(tuple(edited)))
    return True


def _commit(bench: Workbench, subject: str) -> None:
    try:
        bench.as_user().run("commit", "--quiet", f"--message={subject}")
    except GitError as error:
        if error.disk_full:
            raise
        raise NotMergedError(
            Why.REFUSED,
            f"What the loop left uncommitted can't be committed:\n{error.stderr}",
            f"Mend that, or have the agent do it: `loopctl resume {bench.name} -m 'Commit your work'`.",
        ) from None
