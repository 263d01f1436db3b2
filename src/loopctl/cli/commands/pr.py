"""`loopctl pr`."""

from loopctl.cli import output
from loopctl.cli.changing_loop import pushing_loop
from loopctl.cli.common import DryRunFlag, JsonFlag, OfflineFlag, open_repository
from loopctl.cli.loop_argument import LoopId, choose_finished_loop
from loopctl.cli.render.pr import plan_lines, result_json, result_lines, warnings, what_is_left
from loopctl.operations.pr.plan import plan_pr
from loopctl.operations.pr.publish import expected_result, publish

EXAMPLES = ("loopctl pr", "loopctl pr dark-mode --dry-run")


def command(
    loop_id: LoopId = None, offline: OfflineFlag = False, dry_run: DryRunFlag = False, as_json: JsonFlag = False
) -> None:
    """Push a loop's branch, and open or update its pull request with gh."""
    repo, config = open_repository()
    entry = choose_finished_loop(repo, loop_id)
    with pushing_loop(repo, config, entry, offline=offline, dry_run=dry_run):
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
