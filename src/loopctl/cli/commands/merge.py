"""`loopctl merge`."""

import sys
from functools import partial
from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli.common import DryRunFlag, JsonFlag, OfflineFlag, open_repository, working_directory
from loopctl.cli.loop_argument import LoopId, choose_finished_loop
from loopctl.cli.render.merge import plan_json, plan_lines, result_json, show_result
from loopctl.cli.render.progress import Terminal
from loopctl.driver.finding_text import finding_lines
from loopctl.driver.remote_lease import refuse_if_moved
from loopctl.errors import UsageError
from loopctl.install.shims import prepare_conversation_hooks
from loopctl.operations.merge.merge import Merged, merge
from loopctl.operations.merge.plan import MergeOptions, plan_merge

EXAMPLES = ("loopctl merge", "loopctl merge auth --squash --yes", "loopctl merge auth --dry-run")


def command(
    loop_id: LoopId = None,
    squash: Annotated[bool, typer.Option("--squash", help="Land the work as one commit.")] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Keep the loop, its worktree and its branch.")] = False,
    into: Annotated[
        str, typer.Option(metavar="BRANCH", show_default=False, help="Merge into this, not the loop's base.")
    ] = "",
    verify: Annotated[
        str | None, typer.Option(metavar="CMD", help="Test the result with this, not the loop's verify commands.")
    ] = None,
    advice: Annotated[
        str, typer.Option("--message", "-m", metavar="ADVICE", show_default=False, help="For the agent, at conflicts.")
    ] = "",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")] = False,
    offline: OfflineFlag = False,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Test a loop's work together with its base, land it there, and clean up."""
    repo, config = open_repository()
    stood_in = working_directory()
    entry = choose_finished_loop(repo, loop_id)
    options = MergeOptions(squash=squash, keep=keep, into=into, verify=verify, advice=advice, offline=offline)
    if not offline:
        refuse_if_moved(repo, config, entry)
    plan = plan_merge(repo, config, entry, options)
    output.say_unless_json(*plan_lines(repo, plan, options), as_json=as_json)
    output.warn(*finding_lines(plan.findings))

    merged = Merged(plan, commit="")
    applies = (plan.has_work or plan.cleans_up) and not dry_run and (yes or _ask_to_go_ahead())
    if applies:
        merged = merge(repo, config, entry, options, Terminal(), partial(prepare_conversation_hooks, repo))
    if as_json:
        output.emit_json({**plan_json(merged.plan, options), "applied": applies, **result_json(merged)})
    elif applies:
        show_result(repo, merged, stood_in)


def _ask_to_go_ahead() -> bool:
    if not sys.stdin.isatty():
        raise UsageError("Nothing was merged, because there is no terminal to ask on", "Add --yes.")
    output.wait_until_written()
    return output.confirm("Go ahead?")
