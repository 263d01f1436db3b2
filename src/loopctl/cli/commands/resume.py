"""`loopctl resume`."""

from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli import run_flags as flags
from loopctl.cli.common import DryRunFlag, JsonFlag, OfflineFlag, TakeOverFlag, open_repository
from loopctl.cli.detach import Job, run_detached
from loopctl.cli.detached_job import do_detached_job
from loopctl.cli.loop_argument import LoopId, choose_loop
from loopctl.cli.render.progress import Terminal
from loopctl.cli.render.resume_position import report_lines
from loopctl.cli.render.run_result import plan_json, planned_actions
from loopctl.cli.run_loop import run_all_loops, run_loop
from loopctl.config import Config
from loopctl.driver.options import Options
from loopctl.errors import UsageError
from loopctl.git.version import require_supported_git
from loopctl.loops.discovery import LoopEntry
from loopctl.loops.model import ResumeChoice
from loopctl.operations.resume_all import use_remembered_path
from loopctl.operations.resume_plan import plan_resume
from loopctl.remote.address import find_remote
from loopctl.repository import Repository

EXAMPLES = (
    "loopctl resume",
    "loopctl resume 1234 --from-task 3 -d",
    "loopctl resume dark-mode -m 'Use the staging database'",
    "loopctl resume dark-mode --approve --max-cost 5",
    "loopctl resume --headless -- --allowedTools 'Bash(npm test *)'",
    "loopctl resume --all --jobs 4",
    "loopctl resume --all --remote --accept-commands",
)


class Driver(StrEnum):
    LOOPCTL = "loopctl"
    PLUGIN = "ralph-loop"


def command(
    context: typer.Context,
    loop_id: LoopId = None,
    message: Annotated[
        str | None,
        typer.Option("--message", "-m", metavar="TEXT", help="Tell the agent this; for a done loop, a follow-up task."),
    ] = None,
    from_task: Annotated[
        int | None, typer.Option(metavar="N", help="Resume at the task that the report calls N: the first is 1.")
    ] = None,
    from_index: Annotated[
        int | None, typer.Option(metavar="N", help="The same, counted from 0 as currentTaskIndex is.")
    ] = None,
    reopen: Annotated[bool, typer.Option("--reopen", help="Continue a failed, cancelled or timed-out loop.")] = False,
    approve: Annotated[bool, typer.Option("--approve", help="Pass the one gate at which the loop waits.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Go on despite another driver, or an --after.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start a new conversation, not the last one again.")] = False,
    agent: flags.Agent = "",
    agent_command: flags.AgentCommand = "",
    fallback: flags.Fallback = None,
    review: flags.Review = None,
    no_review: flags.NoReview = False,
    driver: Annotated[Driver, typer.Option(help="ralph-loop hands the turns to that plugin.")] = Driver.LOOPCTL,
    headless: flags.Headless = False,
    detach: flags.Detach = False,
    here: Annotated[bool, typer.Option("--here", help="Bind the loop to the conversation that calls this.")] = False,
    no_launch: flags.NoLaunch = False,
    pr: flags.PullRequest = False,
    verify: flags.Verify = None,
    setup: flags.Setup = None,
    max_turns: flags.MaxTurns = None,
    max_duration: flags.MaxDuration = None,
    max_tokens: flags.MaxTokens = None,
    max_cost: flags.MaxCost = None,
    max_usage: flags.MaxUsage = None,
    every: Annotated[bool, typer.Option("--all", help="Continue, headless, every loop whose driver died.")] = False,
    jobs: Annotated[int, typer.Option(min=1, metavar="N", help="With --all: how many loops at once.")] = 4,
    shares_queue: Annotated[
        bool, typer.Option("--remote", help="With --all: share the remote's loops with other machines.")
    ] = False,
    take_over: TakeOverFlag = False,
    accept_commands: Annotated[
        bool, typer.Option("--accept-commands", help="Run the commands of a loop from another machine unasked.")
    ] = False,
    offline: OfflineFlag = False,
    free_at: Annotated[str, typer.Option(hidden=True)] = "",
    unattended: Annotated[str | None, typer.Option(hidden=True)] = None,
    detached: Annotated[int | None, typer.Option(hidden=True)] = None,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> int:
    """Repair a loop's worktree, report its position, and continue it."""
    if detached is not None:
        return do_detached_job(detached)
    flags.refuse_together(from_task=from_task, from_index=from_index, all=every)
    flags.refuse_together(agent=agent, agent_cmd=agent_command)
    flags.refuse_together(here=here, no_launch=no_launch, all=every)
    flags.refuse_together(here=here, headless=headless)
    flags.refuse_together(detach=detach, here=here, no_launch=no_launch)
    flags.refuse_together(all=every, approve=approve)
    flags.refuse_together(all=every, reopen=reopen)
    flags.refuse_together(all=every, force=force)
    flags.refuse_together(all=every, message=message is not None)
    flags.refuse_together(all=every, driver=driver is Driver.PLUGIN)
    flags.refuse_together(all=every, take_over=take_over)
    flags.refuse_together(offline=offline, take_over=take_over, remote=shares_queue)
    if shares_queue and not every:
        raise UsageError("--remote is for --all", "`loopctl resume ID` finds the remote's loops by itself.")
    if every and loop_id:
        raise UsageError("--all takes no ID", "Leave one out.")
    limits = flags.limits(max_turns, max_duration, max_tokens, max_cost)
    repo, config = open_repository()
    options = Options(
        choice=ResumeChoice(from_task, from_index, reopen),
        named=loop_id is not None,
        force=force,
        approve=approve,
        may_push=pr,
        fresh=fresh,
        message=message,
        verify=verify,
        setup=setup,
        limits=limits,
        agent=agent,
        agent_command=agent_command,
        arguments=context.obj,
        fallback=flags.fallback_agents(fallback),
        max_usage=flags.usage_share(max_usage),
        reviews=flags.wants_review(review, no_review=no_review),
        reviewer=flags.known_agent(review, "--review"),
        launch=not no_launch,
        interactive=flags.on_a_terminal() and not (headless or detach or as_json),
        here=here,
        plugin=driver is Driver.PLUGIN,
        unattended=unattended is not None,
        offline=offline,
        take_over=take_over,
        accept_commands=accept_commands,
        shares_queue=shares_queue,
        free_at=free_at,
    )
    if every and detach and not dry_run:
        return run_detached(Job(options, as_json, jobs=jobs), "--all")
    if every:
        return run_all_loops(repo, config, options, jobs=jobs, dry_run=dry_run, as_json=as_json)

    name = unattended or loop_id
    resume_here = partial(_resume_here, repo, config, options, detach=detach, dry_run=dry_run, as_json=as_json)
    remote = find_remote(repo, config)
    if remote is None or offline:
        return resume_here(choose_loop(repo, name))
    from loopctl.cli.resume_from_remote import resume_from_remote  # Without a remote, these imports are spared.

    return resume_from_remote(repo, config, remote, name, options, resume_here, dry_run=dry_run, as_json=as_json)


def _resume_here(
    repo: Repository, config: Config, options: Options, entry: LoopEntry, *, detach: bool, dry_run: bool, as_json: bool
) -> int:
    if options.unattended:
        use_remembered_path(entry)
    require_supported_git()
    if dry_run:
        _show_plan(repo, config, entry, options, as_json=as_json)
        return 0
    if detach and entry.record.key:
        return run_detached(Job(options, as_json, entry.record.key), entry.id)
    return run_loop(repo, config, entry, options, as_json=as_json)


def _show_plan(repo: Repository, config: Config, entry: LoopEntry, options: Options, *, as_json: bool) -> None:
    plan = plan_resume(repo, config, entry, options, Terminal())
    output.warn(*plan.warnings)
    for event in plan.news_of_plan:
        Terminal().show(event)
    actions = planned_actions(repo, plan, options)
    grants = plan.entry.record.grants
    if grants.waits_for:
        actions.insert(0, f"begin from the work of {grants.after_id}" + ("" if options.force else ", once it is done"))
    if as_json:
        output.emit_json({**plan_json(plan), "dry_run": True, "actions": actions})
    else:
        output.say(*report_lines(repo, plan.position), "")
        output.say(*(f"Would {action}" for action in actions))
