"""Commit the work that a loop left uncommitted, as the first step of a merge."""

from loopctl.driver.events import LeftoversCommitted
from loopctl.driver.leftovers import commit_subject, has_staged_changes, stage_leftovers
from loopctl.git.program import GitError
from loopctl.operations.merge.not_merged import NotMergedError, Why
from loopctl.operations.merge.workbench import Workbench


def commit_leftovers(bench: Workbench) -> None:
    """The user's hooks run, since this is code that none of them has seen."""
    leftovers = stage_leftovers(bench.store, bench.run.config, bench.as_user())
    if not leftovers.work or not has_staged_changes(bench.store):
        return
    try:
        bench.as_user().run("commit", "--quiet", f"--message={commit_subject(bench.run.record.id)}")
    except GitError as error:
        if error.disk_full:
            raise
        raise NotMergedError(
            Why.REFUSED,
            f"What the loop left uncommitted can't be committed:\n{error.stderr}",
            f"Mend that, or have the agent do it: `loopctl resume {bench.name} -m 'Commit your work'`.",
        ) from None
    bench.run.emit(LeftoversCommitted(tuple(leftovers.work)))
