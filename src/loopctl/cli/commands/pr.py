"""`loopctl pr`."""

from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository, working_directory
from loopctl.cli.loop_argument import LoopId, choose_loop
from loopctl.cli.render.pr import plan_lines, result_json, result_lines, warnings, what_is_left
from loopctl.loops.discovery import LoopEntry, find_loops
from loopctl.loops.model import Standing
from loopctl.operations.pr.plan import plan_pr
from loopctl.operations.pr.publish import expected_result, publish
from loopctl.repository import Repository, is_inside, real_path

EXAMPLES = ("loopctl pr", "loopctl pr dark-mode --dry-run")


def command(loop_id: LoopId = None, dry_run: DryRunFlag = False, as_json: JsonFlag = False) -> None:
    """Push a loop's branch, and open or update its pull request with gh."""
    repo, _ = open_repository()
    entries = find_loops(repo)
    entry = choose_loop(repo, loop_id, _likely(repo, entries) if loop_id is None else entries)
    plan = plan_pr(repo, entry)
    result = expected_result(repo, plan) if dry_run else publish(repo, plan)

    output.warn(*warnings(plan, result))
    if as_json:
        output.emit_json(result_json(plan, result, applied=not dry_run))
    elif dry_run:
        output.say(*plan_lines(plan, result))
        if result.body:
            output.say_block(f"\n{result.body}")
    else:
        output.say(*result_lines(plan, result))
    output.note(*what_is_left(plan, result))


def _likely(repo: Repository, entries: list[LoopEntry]) -> list[LoopEntry]:
    """Other commands take the unfinished loop when given no ID, which here would publish half-done work."""
    place = real_path(working_directory())
    with_branch = [entry for entry in entries if entry.branch and entry.loop]
    here = [entry for entry in with_branch if entry.worktree != repo.root and is_inside(place, entry.worktree)]
    done = [entry for entry in with_branch if entry.record.seen.standing is Standing.DONE]
    return here or done or entries
