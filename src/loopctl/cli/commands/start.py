"""`loopctl start`: begin a loop from a prompt, a plan or an idea."""

from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli import run_flags as flags
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.cli.detach import Job, run_detached
from loopctl.cli.loop_argument import complete_id
from loopctl.cli.render.new_worktree import what_it_lacks
from loopctl.cli.render.start_report import dry_run_json, dry_run_lines, started_lines
from loopctl.cli.run_loop import run_loop
from loopctl.driver.options import Options
from loopctl.errors import UsageError
from loopctl.loops.discovery import find_loop
from loopctl.operations.start import check_agent, create_loop, draft_loop, outlook_for
from loopctl.operations.start_after import find_earlier
from loopctl.operations.start_request import queued_after, read_request, with_plan_commands

EXAMPLES = (
    "loopctl start \"Fix the flaky login test\" --verify 'npm test'",
    "loopctl start plan.md --name auth --max-duration 8h -d",
    "loopctl start plan.md --agent claude --fallback codex --max-usage 80% --review codex -d",
    'loopctl start "Document the new login" --after auth -d',
    'loopctl start --phases "Add dark mode"',
)


def command(
    context: typer.Context,
    what: Annotated[
        str, typer.Argument(metavar="PROMPT|PLAN", help="One task, a plan file, or the folder that holds one.")
    ],
    phases: Annotated[bool, typer.Option("--phases", help="Take an idea from challenge and spec to review.")] = False,
    name: Annotated[str, typer.Option(show_default=False, help="The loop's ID; its branch is loop/NAME.")] = "",
    base: Annotated[str, typer.Option(metavar="REV", show_default=False, help="Branch from here, not HEAD.")] = "",
    after: Annotated[
        str | None,
        typer.Option(metavar="ID", autocompletion=complete_id, help="Wait for that loop, and begin from its work."),
    ] = None,
    with_changes: Annotated[bool, typer.Option("--with-changes", help="Bring your uncommitted work along.")] = False,
    agent: flags.Agent = "",
    agent_command: flags.AgentCommand = "",
    fallback: flags.Fallback = None,
    review: flags.Review = None,
    headless: flags.Headless = False,
    detach: flags.Detach = False,
    no_launch: flags.NoLaunch = False,
    pr: flags.PullRequest = False,
    verify: flags.Verify = None,
    setup: flags.Setup = None,
    max_turns: flags.MaxTurns = None,
    max_duration: flags.MaxDuration = None,
    max_tokens: flags.MaxTokens = None,
    max_cost: flags.MaxCost = None,
    max_usage: flags.MaxUsage = None,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> int | None:
    """Begin a loop in a new worktree and branch, and drive it."""
    flags.refuse_together(agent=agent, agent_cmd=agent_command)
    flags.refuse_together(detach=detach, no_launch=no_launch)
    flags.refuse_together(after=after, base=base)
    if phases and review is not None:
        raise UsageError("--review is for a loop of tasks", "Leave it out: --phases ends with a review of its own.")
    flags.refuse_together(after=after, with_changes=with_changes)
    options = Options(
        starting=True,
        may_push=pr,
        verify=verify,
        setup=setup,
        limits=flags.limits(max_turns, max_duration, max_tokens, max_cost),
        agent=agent,
        agent_command=agent_command,
        arguments=context.obj,
        fallback=flags.fallback_agents(fallback),
        max_usage=flags.usage_share(max_usage),
        reviews=flags.wants_review(review),
        reviewer=flags.known_agent(review, "--review"),
        launch=not no_launch,
        interactive=flags.on_a_terminal() and not (headless or detach or as_json),
    )
    repo, config = open_repository()
    request = read_request(repo, what, is_idea=phases, name=name, base=base)
    if after is not None:
        request = queued_after(request, find_earlier(repo, after))
    options = with_plan_commands(options, request)
    check_agent(config, options, dry_run=dry_run)
    outlook = outlook_for(repo, config, request, options, with_changes=with_changes, dry_run=dry_run)
    for warning in request.plan.warnings:
        output.note(f"Warning: {warning}")

    if dry_run:
        draft = draft_loop(repo, request, options, outlook)
        if as_json:
            output.emit_json(dry_run_json(draft))
        else:
            output.say(*dry_run_lines(repo, draft))
        output.note(*what_it_lacks(outlook))
        return None

    new = create_loop(repo, config, request, options, outlook)
    # With --json, stdout holds only the run's result.
    tell = output.note if as_json else output.say
    tell(*started_lines(repo, new))
    output.note(*what_it_lacks(outlook))
    entry = find_loop(repo, new.loop.key)
    assert entry
    if detach:
        return run_detached(Job(options, as_json, entry.record.key), entry.id)
    return run_loop(repo, config, entry, options, as_json=as_json)
