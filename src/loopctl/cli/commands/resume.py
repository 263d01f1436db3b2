"""`loopctl resume`."""

import os
from enum import StrEnum
from typing import Annotated

import typer

from loopctl.cli import run_flags as flags
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.cli.loop_argument import LoopId, choose_loop
from loopctl.cli.resume_all import resume_all
from loopctl.cli.running import preview, run_loop
from loopctl.driver.options import Options
from loopctl.errors import UsageError
from loopctl.loops.model import Choice

EXAMPLES = (
    "loopctl resume",
    "loopctl resume 1234 --from-task 3",
    "loopctl resume dark-mode --approve --max-cost 5",
    "loopctl resume --headless -- --allowedTools 'Bash(npm test *)'",
    "loopctl resume --all --jobs 4",
)


class Driver(StrEnum):
    LOOPCTL = "loopctl"
    PLUGIN = "ralph-loop"


def command(
    context: typer.Context,
    loop_id: LoopId = None,
    from_task: Annotated[
        int | None, typer.Option(metavar="N", help="Resume at the task that the report calls N: the first is 1.")
    ] = None,
    from_index: Annotated[
        int | None, typer.Option(metavar="N", help="The same, counted from 0 as currentTaskIndex is.")
    ] = None,
    reopen: Annotated[bool, typer.Option("--reopen", help="Continue a failed, cancelled or timed-out loop.")] = False,
    approve: Annotated[bool, typer.Option("--approve", help="Pass the one gate at which the loop waits.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Go on although something else may be driving.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start a new conversation, not the last one again.")] = False,
    agent: flags.Agent = "",
    agent_command: flags.AgentCommand = "",
    driver: Annotated[Driver, typer.Option(help="ralph-loop hands the turns to that plugin.")] = Driver.LOOPCTL,
    headless: flags.Headless = False,
    here: Annotated[bool, typer.Option("--here", help="Bind the loop to the conversation that calls this.")] = False,
    no_launch: flags.NoLaunch = False,
    pr: flags.PullRequest = False,
    verify: flags.Verify = None,
    setup: flags.Setup = None,
    max_turns: flags.MaxTurns = None,
    max_duration: flags.MaxDuration = None,
    max_tokens: flags.MaxTokens = None,
    max_cost: flags.MaxCost = None,
    every: Annotated[bool, typer.Option("--all", help="Continue, headless, every loop whose driver died.")] = False,
    jobs: Annotated[int, typer.Option(min=1, metavar="N", help="With --all: how many loops at once.")] = 4,
    unattended: Annotated[str | None, typer.Option(hidden=True)] = None,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> int | None:
    """Repair a loop's worktree, report its position, and continue it."""
    flags.refuse_together(from_task=from_task, from_index=from_index, all=every)
    flags.refuse_together(agent=agent, agent_cmd=agent_command)
    flags.refuse_together(here=here, no_launch=no_launch, all=every)
    flags.refuse_together(here=here, headless=headless)
    for name, value in {
        "approve": approve,
        "reopen": reopen,
        "force": force,
        "driver": driver is Driver.PLUGIN,
    }.items():
        flags.refuse_together(all=every, **{name: value})
    if every and loop_id:
        raise UsageError("--all takes no ID", "Leave one out.")
    limits = flags.limits(max_turns, max_duration, max_tokens, max_cost)
    repo, config = open_repository()
    options = Options(
        choice=Choice(from_task, from_index, reopen),
        named=loop_id is not None,
        force=force,
        approve=approve,
        may_push=pr,
        fresh=fresh,
        verify=verify,
        setup=setup,
        limits=limits,
        agent=agent,
        agent_command=agent_command,
        arguments=context.obj,
        launch=not no_launch,
        interactive=flags.on_a_terminal() and not (headless or as_json),
        here=here,
        plugin=driver is Driver.PLUGIN,
        unattended=unattended is not None,
    )
    if every:
        return resume_all(repo, config, options, jobs, dry_run=dry_run, as_json=as_json)
    entry = choose_loop(repo, unattended or loop_id)
    if unattended:
        # The user's goes first, or cron's /usr/bin would hide the project's own python or node.
        os.environ["PATH"] = os.pathsep.join(filter(None, (entry.record.search_path, os.environ.get("PATH"))))
    if dry_run:
        preview(repo, config, entry, options, as_json=as_json)
        return None
    return run_loop(repo, config, entry, options, as_json=as_json)
