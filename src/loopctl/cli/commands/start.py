"""`loopctl start`."""

from typing import Annotated

import typer

from loopctl.cli import output
from loopctl.cli import run_flags as flags
from loopctl.cli.common import DryRunFlag, JsonFlag, open_repository
from loopctl.cli.running import run_loop
from loopctl.driver.agent_choice import choose_agent, require_program
from loopctl.driver.options import Options
from loopctl.loops.discovery import find_loops
from loopctl.operations.start import create_loop, draft_loop, read_request, with_plan_commands

EXAMPLES = (
    "loopctl start \"Fix the flaky login test\" --verify 'npm test'",
    "loopctl start plan.md --name auth --max-duration 8h",
    'loopctl start --phases "Add dark mode"',
)


def command(
    context: typer.Context,
    what: Annotated[
        str, typer.Argument(metavar="PROMPT|PLAN", help="One task, or a .toml, .yaml or .md file of tasks.")
    ],
    phases: Annotated[bool, typer.Option("--phases", help="Take an idea from challenge and spec to review.")] = False,
    name: Annotated[str, typer.Option(show_default=False, help="The loop's ID; its branch is loop/NAME.")] = "",
    base: Annotated[str, typer.Option(metavar="REV", show_default=False, help="Branch from here, not HEAD.")] = "",
    agent: flags.Agent = "",
    agent_command: flags.AgentCommand = "",
    headless: flags.Headless = False,
    no_launch: flags.NoLaunch = False,
    pr: flags.PullRequest = False,
    verify: flags.Verify = None,
    setup: flags.Setup = None,
    max_turns: flags.MaxTurns = None,
    max_duration: flags.MaxDuration = None,
    max_tokens: flags.MaxTokens = None,
    max_cost: flags.MaxCost = None,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> int | None:
    """Begin a loop in a new worktree and branch, and drive it."""
    flags.refuse_together(agent=agent, agent_cmd=agent_command)
    options = Options(
        starting=True,
        may_push=pr,
        verify=verify,
        setup=setup,
        limits=flags.limits(max_turns, max_duration, max_tokens, max_cost),
        agent=agent,
        agent_command=agent_command,
        arguments=context.obj,
        launch=not no_launch,
        interactive=flags.on_a_terminal() and not (headless or as_json),
    )
    repo, config = open_repository()
    request = read_request(repo, what, phases=phases, name=name, base=base)
    options = with_plan_commands(options, request)
    chosen = choose_agent(config, options)
    if options.launch and not dry_run:
        require_program(chosen)
    output.note(*(f"Warning: {warning}" for warning in (request.tasks.warnings if request.tasks else ())))

    loop = draft_loop(repo, request) if dry_run else create_loop(repo, config, request, options)
    facts = {"id": loop.id, "progress": loop.progress, "worktree": loop.worktree, "branch": loop.branch}
    facts |= {"base": request.base, "verify": options.verify or "", "setup": options.setup or ""}
    if dry_run and as_json:
        tasks = request.tasks.tasks if request.tasks else []
        output.emit_json({**facts, "tasks": tasks, "dry_run": True})
        return None
    (output.note if as_json else output.say)(
        f"{'Would start' if dry_run else 'Started'} {loop.id} ({loop.progress})",
        f"Worktree: {repo.shown(loop.worktree)}",
        f"Branch:   {loop.branch}, from {request.base[:12]}",
        *(f"{key.capitalize() + ':':9} {facts[key]}" for key in ("setup", "verify") if facts[key]),
    )
    if dry_run:
        tasks = request.tasks.tasks if request.tasks else []
        output.say(*(f"Task {number}: {task['name']} ({task['status']})" for number, task in enumerate(tasks, 1)))
        return None
    entry = next(entry for entry in find_loops(repo) if entry.record.key == loop.key)
    return run_loop(repo, config, entry, options, as_json=as_json)
